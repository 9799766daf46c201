// Package serving holds the runs that a server reads from: the live one, and the others that are kept.
//
// One record, the history, lists the runs and names the live one. Any server may change it, while no other does, and
// every server follows it. Reading the live run takes no lock, and never touches a store.
//
// Hidden products are taken out of every run as it is served, so hiding one never waits for a new run.
package serving

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// ErrUnknownRun is the refusal of an id that no kept run has.
var ErrUnknownRun = refusal.New(refusal.UnknownRun,
	"the run is unknown, or no longer kept; GET /v1/runs lists those that are")

const (
	historyRecord = "runs"
	// historyCopyRecord is among a server's Copies.
	historyCopyRecord = "copy-of-runs"
)

// Notice is news of a run.
type Notice struct {
	// Type is run.published, run.held or run.stale.
	Type      string      `json:"-"`
	RunID     string      `json:"run_id"`
	CreatedAt string      `json:"created_at"`
	Failed    []run.Check `json:"failed_checks,omitempty"`
}

// Options describe a Store.
type Options struct {
	Env     *env.Env
	Records storage.SharedRecords
	Blobs   storage.Blobs
	Catalog *catalogs.Store
	// Copies, if not nil, are the server's own records. They let it serve its last run with nothing else in reach.
	Copies storage.Records
	// FollowEvery is how often each server looks for the others' changes. It is 0 for a single server.
	FollowEvery time.Duration
	// Stopping ends when the server begins to stop.
	Stopping context.Context
	// Announce, if not nil, is given each notice.
	Announce func(Notice)
	// Unavailable, if not nil, is the refusal of every read.
	Unavailable error
}

// Store is one server's view of the kept runs.
type Store struct {
	options Options
	cache   runCache
	history atomic.Pointer[run.History]
	live    atomic.Pointer[Served]
	// hidden is nil until the hidden products are known.
	hidden atomic.Pointer[run.Hidden]

	// changing guards changes of history, live and hidden, and the next two fields.
	changing  sync.Mutex
	liveScope refcount.Scope
	// adopted is the stored record that history was last read from or written as.
	adopted []byte

	hiding    refresher
	following refresher
	// hidingMutex lets one search for hidden products run at a time. It guards hidingMark, which is nil before the first.
	hidingMutex sync.Mutex
	hidingMark  *catalogs.HidingMark
}

// New reads nothing.
func New(options Options) *Store {
	s := &Store{options: options}
	s.cache.blobs = options.Blobs
	s.cache.editions = options.Catalog.Editions
	s.cache.kept = map[string]*refcount.Scope{}
	s.cache.losses = map[string]error{}
	s.history.Store(&run.History{})
	s.hiding.init()
	s.following.init()
	return s
}

// History returns the kept runs. It must not be changed.
func (s *Store) History() *run.History { return s.history.Load() }

// Live returns the live run, or nil if there is none yet. To read its lists, use Open or Served.TryRetain.
func (s *Store) Live() *Served { return s.live.Load() }

// Open returns a kept run, or the live one for an empty id.
func (s *Store) Open(id string, scope *refcount.Scope) (*Served, error) {
	if s.options.Unavailable != nil {
		return nil, s.options.Unavailable
	}
	// A run is closed only after another has taken its place.
	for live := s.Live(); live != nil && (id == "" || id == live.ID); live = s.Live() {
		if live.TryRetain(scope) {
			return live, nil
		}
	}
	if id == "" {
		return nil, refusal.New(refusal.NoRun, "no run has been published yet; try again shortly")
	}
	if s.History().Find(id) == nil && s.options.FollowEvery > 0 {
		// The caller may have the id from a server that is a moment ahead.
		s.following.await(s.options.Stopping, readerTimeout)
	}
	return s.openKept(s.History().Find(id), scope)
}

// openKept takes nil for a run that the history lacks.
func (s *Store) openKept(kept *run.Record, scope *refcount.Scope) (*Served, error) {
	if kept == nil {
		return nil, ErrUnknownRun
	}
	served, err := s.OpenRecord(kept, scope)
	if storage.IsLoss(err) {
		return nil, refusal.New(refusal.UnknownRun, "the run is no longer kept, or its file is damaged; choose another")
	}
	if err != nil {
		return nil, fmt.Errorf("open run %s: %w", kept.ID, err)
	}
	s.noteRead(served.runs(), spareWeight)
	return served, nil
}

// OpenRecord opens a run that need not be in the history yet.
func (s *Store) OpenRecord(of *run.Record, scope *refcount.Scope) (*Served, error) {
	served, err := s.cache.openServed(of, scope)
	if err != nil {
		return nil, err
	}
	return served.without(s.hidden.Load()), nil
}

// OpenFile returns a kept run as it was made, without the others that its boards are served from.
func (s *Store) OpenFile(id string, scope *refcount.Scope) (*run.Run, error) {
	opened, err := s.cache.open(id, scope)
	if err != nil {
		return nil, err
	}
	s.noteRead([]*run.Run{opened}, spareWeight)
	return opened, nil
}

func (s *Store) noteRead(wanted []*run.Run, spare int) {
	if live := s.Live(); live != nil {
		wanted = append(wanted, live.runs()...)
	}
	s.cache.noteRead(wanted, spare)
}

// CloseUnkept lets go of the runs that the history does not name.
func (s *Store) CloseUnkept() { s.cache.keepOnly(s.History().Files()) }

// Close lets go of all runs. Those that are being read stay open until their readers are done.
func (s *Store) Close() {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.live.Store(nil)
	s.liveScope.Release()
	s.cache.keepOnly(nil)
}

// Announce tells of a run that has gone live, is held, or has grown stale.
func (s *Store) Announce(kind string, manifest *run.Manifest, failed []run.Check) {
	if s.options.Announce != nil {
		s.options.Announce(Notice{
			Type:      "run." + kind,
			RunID:     manifest.ID,
			CreatedAt: manifest.Created.String(),
			Failed:    failed,
		})
	}
}

// FilesInUse returns the files that the stored history names.
func FilesInUse(ctx context.Context, records storage.Records) ([]string, error) {
	var history run.History
	err := record.Get(ctx, records, historyRecord, &history)
	return history.Files(), err
}
