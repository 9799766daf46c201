package serving

import (
	"bytes"
	"context"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// Load reads a single server's history. If the live run is damaged it serves an earlier one, and reports that a new
// run is needed.
func (s *Store) Load(ctx context.Context) (needsRun bool, _ error) {
	if err := s.RefreshHidden(ctx); err != nil {
		return false, err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	encoded, err := s.options.Records.Get(ctx, historyRecord)
	if err != nil {
		return false, err
	}
	history, err := s.decode(encoded)
	if err != nil {
		return false, err
	}
	// A shift has not been seen to last while the server was down.
	for name := range history.Shifted {
		history.Shifted[name] += max(s.options.Env.WallTime()-history.Runs[0].Created, 0)
	}
	var scope refcount.Scope
	defer scope.Release()
	live, err := s.openLive(history, &scope)
	for storage.IsLoss(err) {
		s.options.Env.ReportDamage("an earlier run is served in its place, if there is one", err)
		dropLive(history)
		needsRun = true
		live, err = s.openLive(history, &scope)
	}
	if err != nil {
		return false, err
	}
	s.install(history, live)
	s.adopted = encoded
	return needsRun, nil
}

// dropLive makes the published run before the live one live.
// A later one may be the very run that a pin was set against.
func dropLive(history *run.History) {
	at := slices.IndexFunc(history.Runs, func(r run.Record) bool { return r.ID == history.Live })
	history.Runs = slices.Delete(history.Runs, at, at+1)
	history.Live = ""
	older := history.Runs[at:]
	if earlier := slices.IndexFunc(older, func(r run.Record) bool { return r.State == run.Published }); earlier >= 0 {
		history.Live = older[earlier].ID
	}
	history.Pinned = history.Pinned && history.Live != ""
}

// decode reads a stored history. If the record is damaged it returns the current one, which is empty at the start.
func (s *Store) decode(encoded []byte) (*run.History, error) {
	var history run.History
	if len(encoded) == 0 {
		return &history, nil
	}
	err := record.Decode(historyRecord, encoded, &history)
	if storage.IsLoss(err) {
		s.options.Env.ReportDamage("the runs that only it names are set aside, and a new one is made", err)
		return s.History(), nil
	}
	return &history, err
}

// Change stores what edit makes of a copy of the history, and then serves the run that is live in it. edit is also
// given the run that is live until then, or nil. The coordinator passes the records that came with its lease.
func (s *Store) Change(
	ctx context.Context, shared storage.SharedRecords, edit func(history *run.History, live *Served) error,
) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	var scope refcount.Scope
	defer scope.Release()
	var history run.History
	var next *Served
	var encoded []byte
	err := shared.Exclusive(ctx, historyRecord, func(records storage.Records) (err error) {
		if err := s.reload(ctx, records); err != nil {
			return err
		}
		history = *s.History()
		history.Runs = slices.Clone(history.Runs)
		if err := edit(&history, s.Live()); err != nil {
			return err
		}
		next, err = s.openLiveIfSound(&history, &scope)
		if err != nil {
			return err
		}
		encoded, err = record.Encode(history)
		if err != nil {
			return err
		}
		return records.Put(ctx, historyRecord, encoded)
	})
	if err != nil {
		return err
	}
	s.install(&history, next)
	s.adopted = encoded
	s.options.Env.ReportFailure(env.FollowTask, s.saveCopy(context.WithoutCancel(ctx)))
	return nil
}

// The callers of the functions from here to Publish hold s.changing.

// reload takes on the stored history, if another server has changed it.
func (s *Store) reload(ctx context.Context, records storage.Records) error {
	encoded, err := records.Get(ctx, historyRecord)
	if err != nil || bytes.Equal(encoded, s.adopted) {
		return err
	}
	if err := s.adopt(encoded); err != nil {
		return err
	}
	s.CloseUnkept()
	return s.saveCopy(ctx)
}

func (s *Store) adopt(encoded []byte) error {
	history, err := s.decode(encoded)
	if err != nil {
		return err
	}
	var scope refcount.Scope
	defer scope.Release()
	next, err := s.openLiveIfSound(history, &scope)
	if err != nil {
		return err
	}
	s.install(history, next)
	s.adopted = encoded
	return nil
}

func (s *Store) saveCopy(ctx context.Context) error {
	if s.options.Copies == nil {
		return nil
	}
	return s.options.Copies.Put(ctx, historyCopyRecord, s.adopted)
}

// openLive returns what is to be served under a history. It returns nil if there is nothing, or that is served already.
func (s *Store) openLive(history *run.History, scope *refcount.Scope) (*Served, error) {
	wanted := history.Find(history.Live)
	if wanted == nil {
		return nil, nil
	}
	held := history.HeldBoards()
	if live := s.Live(); live != nil && live.ID == wanted.ID && slices.Equal(live.heldBoards, held) {
		return nil, nil
	}
	next, err := s.OpenRecord(wanted, scope)
	if err != nil {
		return nil, err
	}
	next.markHeld(held)
	return next, nil
}

// openLiveIfSound also returns nil for a damaged run.
func (s *Store) openLiveIfSound(history *run.History, scope *refcount.Scope) (*Served, error) {
	next, err := s.openLive(history, scope)
	if storage.IsLoss(err) {
		s.options.Env.ReportDamage("the run before it is served until there is a new one", err)
		return nil, nil
	}
	return next, err
}

// install serves a history and its live run. If next is nil, the live run stays as it is.
func (s *Store) install(history *run.History, next *Served) {
	previous := s.Live()
	if next == nil {
		s.history.Store(history)
	} else {
		next.Warm(previous)
		next.Generation = 1
		if previous != nil {
			next.Generation += previous.Generation
		}
		var scope refcount.Scope
		scope.Retain(next.references)
		s.history.Store(history)
		s.live.Store(next)
		s.liveScope.Replace(&scope)
	}
	// Readers who are paging through the previous run will be back for it.
	if previous != nil {
		s.noteRead(previous.runs(), 0)
	}
}

// Publish makes a kept run live, and pins it. One that has been live is served as it was then, and one that is held is
// served whatever its checks said.
func (s *Store) Publish(ctx context.Context, id string) (published *run.Record, _ error) {
	var scope refcount.Scope
	defer scope.Release()
	err := s.Change(ctx, s.options.Records, func(history *run.History, _ *Served) error {
		if _, err := s.openKept(history.Find(id), &scope); err != nil {
			return err
		}
		history.Pin(id)
		published = history.Find(id)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.options.Env.Logger.WarnContext(ctx, "run published by hand, and pinned", "run", id)
	s.Announce(string(run.Published), &published.Manifest, nil)
	s.LetOthersFollow()
	return published, nil
}

// Resume lifts a pin, so that runs which pass their checks go live again.
func (s *Store) Resume(ctx context.Context) error {
	return s.Change(ctx, s.options.Records, func(history *run.History, _ *Served) error {
		if history.Pinned {
			s.options.Env.Logger.InfoContext(ctx, "pin lifted", "run", history.Live)
		}
		history.Pinned = false
		return nil
	})
}
