package ranking

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// runShelf holds the kept runs. Readers of the live one take no lock.
type runShelf struct {
	live    atomic.Pointer[Served]
	history atomic.Pointer[run.History]
	// changing guards changes of the two.
	changing sync.Mutex

	mutex  sync.Mutex
	opened map[string]func() (*run.Run, error)
	// read lists the runs whose lists may be derived, the one that was read last first.
	read []*run.Run
}

// History returns the kept runs. It must not be changed.
func (s *Service) History() *run.History { return s.runs.history.Load() }

// Live returns the live run, or nil if there is none yet.
func (s *Service) Live() *Served { return s.runs.live.Load() }

func (s *Service) loadRuns(ctx context.Context) error {
	var history run.History
	if err := getRecord(ctx, s.files.Records, runsRecord, &history); IsLoss(err) {
		s.damaged("the kept runs are set aside, and a new one is made", err)
		history = run.History{}
	} else if err != nil {
		return err
	}
	// A shift has not been seen to last while the server was down.
	for name := range history.Shifted {
		history.Shifted[name] += max(s.wallTime()-history.Runs[0].Created, 0)
	}
	s.runs.history.Store(&history)
	for record := history.Find(history.Live); record != nil; record = history.Find(history.Live) {
		served, err := s.serve(record)
		if err == nil {
			served.markHeld(history.HeldBoards())
			served.warm(nil)
			s.runs.live.Store(served)
		}
		if !IsLoss(err) {
			return err
		}
		s.damaged("an earlier run is served in its place, if there is one", err)
		// A later run may be the very one that a pin was set against.
		at := slices.IndexFunc(history.Runs, func(r run.Record) bool { return r.ID == history.Live })
		history.Runs, history.Live = slices.Delete(history.Runs, at, at+1), ""
		if earlier := slices.IndexFunc(history.Runs[at:], func(r run.Record) bool { return r.State == run.Published }); earlier >= 0 {
			history.Live = history.Runs[at+earlier].ID
		}
		history.Pinned = history.Pinned && history.Live != ""
		s.needsRun.send()
	}
	return nil
}

// openRun opens a run's file, once.
func (s *Service) openRun(id string) (*run.Run, error) {
	shelf := &s.runs
	shelf.mutex.Lock()
	open := shelf.opened[id]
	if open == nil {
		open = sync.OnceValues(func() (*run.Run, error) {
			return openAs(s.files.Blobs, run.FileName(id), func(file *stored.File) (*run.Run, error) { return run.Open(file, s.catalogs.edition) })
		})
		shelf.opened[id] = open
	}
	shelf.mutex.Unlock()
	opened, err := open()
	if err != nil && !IsLoss(err) {
		shelf.mutex.Lock()
		defer shelf.mutex.Unlock()
		delete(shelf.opened, id)
	}
	return opened, err
}

// Open returns a kept run, or the live one for an empty id.
func (s *Service) Open(id string) (*Served, error) {
	live := s.Live()
	if live != nil && (id == "" || id == live.ID) {
		return live, nil
	} else if id == "" || s.off != nil {
		return nil, cmp.Or(s.off, refusal.New(refusal.NoRun, "no run has been published yet; try again shortly"))
	}
	record := s.History().Find(id)
	if record == nil && s.member != nil {
		// The caller may have the id from a server that is a moment ahead.
		s.awaitRefresh()
		record = s.History().Find(id)
	}
	return s.openRecord(record)
}

func (s *Service) openRecord(record *run.Record) (*Served, error) {
	if record == nil {
		return nil, ErrUnknownRun
	}
	served, err := s.serve(record)
	if IsLoss(err) {
		return nil, refusal.New(refusal.UnknownRun, "the run is no longer kept, or its file is damaged; choose another")
	} else if err != nil {
		return nil, fmt.Errorf("open run %s: %w", record.ID, err)
	}
	s.runs.noteRead(spareWeight, served)
	return served, nil
}

// spareWeight is how many products' worth of other runs may stay derived, beside the two read last: about 400 MB.
const spareWeight = 10_000_000

// noteRead closes the runs read longest ago, so that asking for each kept run cannot exhaust memory.
// That also frees their categories, which each may have its own copy of.
func (r *runShelf) noteRead(spare int, served *Served) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	kept := served.runs()
	if live := r.live.Load(); live != nil {
		kept = append(kept, live.runs()...)
	}
	for _, other := range r.read {
		if slices.Contains(kept, other) {
			continue
		}
		if spare -= other.Weight(); spare >= 0 {
			kept = append(kept, other)
		} else {
			other.Forget()
			delete(r.opened, other.ID)
		}
	}
	r.read = kept
}

// changeRuns stores what change makes of a copy of the history. It then serves the run that is live in it.
func (s *Service) changeRuns(ctx context.Context, records storage.Records, change func(*run.History) error) error {
	if s.off != nil {
		return s.off
	}
	s.runs.changing.Lock()
	defer s.runs.changing.Unlock()
	var history run.History
	var next *Served
	err := exclusively(ctx, records, runsRecord, func(records storage.Records) (err error) {
		if s.member != nil {
			if err := s.reloadRuns(ctx, records); err != nil {
				return err
			}
		}
		history = *s.History()
		history.Runs = slices.Clone(history.Runs)
		if err := change(&history); err != nil {
			return err
		}
		if next, err = s.nextLive(&history); err != nil {
			return err
		}
		return putRecord(ctx, records, runsRecord, history)
	})
	if err == nil {
		s.install(&history, next)
	}
	return err
}

// nextLive returns what is to be served under a history, or nil if that is served already. It needs runs.changing.
func (s *Service) nextLive(history *run.History) (*Served, error) {
	record, live, held := history.Find(history.Live), s.Live(), history.HeldBoards()
	if record == nil || live != nil && live.ID == record.ID && slices.Equal(live.heldBoards, held) {
		return nil, nil
	}
	next, err := s.serve(record)
	if IsLoss(err) {
		s.damaged("the run before it is served until there is a new one", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	next.markHeld(held)
	return next, nil
}

// install needs runs.changing. A nil next leaves the live run as it is.
func (s *Service) install(history *run.History, next *Served) {
	shelf, previous := &s.runs, s.Live()
	if next != nil {
		s.prepare(next)
	}
	shelf.history.Store(history)
	if next != nil {
		shelf.live.Store(next)
	}
	// Readers who are paging through the previous run will be back for it.
	if previous != nil {
		shelf.noteRead(0, previous)
	}
}

// closeUnkept lets go of the runs that the history does not name. No run may be in the making.
func (s *Service) closeUnkept() {
	files := s.History().Files()
	s.runs.mutex.Lock()
	defer s.runs.mutex.Unlock()
	maps.DeleteFunc(s.runs.opened, func(id string, _ func() (*run.Run, error)) bool { return !slices.Contains(files, run.FileName(id)) })
}

// Publish makes a kept run live, and pins it. One that has been live is served as it was then, and one that is held is
// served whatever its checks said.
func (s *Service) Publish(ctx context.Context, id string) (record *run.Record, _ error) {
	err := s.changeRuns(ctx, s.files.Records, func(history *run.History) error {
		if _, err := s.openRecord(history.Find(id)); err != nil {
			return err
		}
		history.Pin(id)
		record = history.Find(id)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.logger.Warn("run published by hand, and pinned", "run", id)
	s.announce(string(run.Published), &record.Manifest, nil)
	s.letOthersFollow()
	return record, nil
}

// Resume lifts a pin, so that runs which pass their checks go live again.
func (s *Service) Resume(ctx context.Context) error {
	return s.changeRuns(ctx, s.files.Records, func(history *run.History) error {
		if history.Pinned {
			s.logger.Info("pin lifted", "run", history.Live)
		}
		history.Pinned = false
		return nil
	})
}
