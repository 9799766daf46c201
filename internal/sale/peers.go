package sale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// logRefreshEvery spaces the log's lines about a store that stays away.
const logRefreshEvery = 30 * time.Second

func (s *Service) hasPeers() bool { return s.stores.Peers != nil }

// Allocate makes this server, among its peers, the one that makes and ends holds and checks payments, until the context ends.
// Two at once would only double the rate.
func (s *Service) Allocate(ctx context.Context) {
	s.isAllocator.Store(true)
	defer s.isAllocator.Store(false)
	s.runPayments(ctx)
}

// IsAllocator reports whether this server makes the holds.
func (s *Service) IsAllocator() bool { return s.isAllocator.Load() }

// followPeers takes on what other servers change: within a step for the sales that are going on, and within a second for the rest.
func (s *Service) followPeers(ctx context.Context) {
	ticker := time.NewTicker(stepEvery)
	defer ticker.Stop()
	var loggedAt time.Time
	for tick := 0; ctx.Err() == nil; tick++ {
		live := s.appendLive(nil)
		var err error
		if tick%int(restEvery/stepEvery) == 0 {
			err = s.refresh()
		} else if len(live) > 0 {
			err = s.refreshSome(ctx, live)
		}
		if now := s.now(); err != nil && ctx.Err() == nil && hasPassed(logRefreshEvery, loggedAt, now) {
			loggedAt = now
			s.logger.Error("the sales cannot be read, so changes by other servers are missed", "error", err)
		}
		for _, r := range live {
			s.failed(r, err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// refresh takes on all that other servers have changed before the call.
func (s *Service) refresh() error {
	if !s.hasPeers() {
		return nil
	}
	return s.refreshed.Do(func() error { return s.refreshSome(context.Background(), nil) })
}

// refreshSome takes nil for all sales, new ones included.
func (s *Service) refreshSome(ctx context.Context, some []*running) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	var ids []string
	for _, r := range some {
		ids = append(ids, r.id)
	}
	marks, err := s.stores.Peers.Marks(ctx, ids)
	if err != nil {
		return err
	}
	known := *s.sales.Load()
	if some == nil {
		ids = slices.AppendSeq(slices.Collect(maps.Keys(known)), maps.Keys(marks))
		ids = append(ids, s.unreadable.ids()...)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		switch mark, isStored := marks[id]; {
		case !isStored:
			s.remove(id)
			s.unreadable.remove(id)
		case !s.unreadable.isDue(id, s.now()):
		case known[id] == nil || known[id].isBehind(mark):
			if failure := s.adopt(ctx, id, mark); isUnreadable(failure) {
				s.setAside(id, failure)
			} else if failure != nil && !errors.Is(failure, ledger.ErrUnknownSale) {
				err = errors.Join(err, fmt.Errorf("sale %s: %w", id, failure))
			}
		}
	}
	return err
}

// isBehind reports whether the stored sale differs from the one that was loaded. It needs refreshing.
func (r *running) isBehind(mark ledger.Mark) bool {
	return r.state.Load().QueueKey != mark.QueueKey || r.loadedVersion < mark.Version || r.rulesEdition != mark.RulesVersion
}

// adopt takes a sale from the ledger. It needs refreshing.
func (s *Service) adopt(ctx context.Context, id string, mark ledger.Mark) error {
	r := s.known(id)
	if r != nil && r.state.Load().QueueKey == mark.QueueKey && r.rulesEdition == mark.RulesVersion {
		state, err := s.ledger.State(ctx, id)
		if err == nil && state.QueueKey == mark.QueueKey {
			s.noteChange(state)
			r.loadedVersion = mark.Version
		}
		return err
	}
	state, rules, err := loadSale(ctx, s.ledger, id)
	if err != nil {
		return err
	}
	if r == nil {
		r = s.add(state, rules)
	} else if old := r.state.Load().QueueKey; old == state.QueueKey {
		r.rules.Store(rules)
		s.noteChange(state)
	} else {
		// Another line has other items, so no request may see half of the change.
		r.editing.Lock()
		r.rules.Store(rules)
		r.state.Store(state)
		r.editing.Unlock()
		s.stores.Intake.Unload(old)
	}
	r.loadedVersion, r.rulesEdition = mark.Version, mark.RulesVersion
	return nil
}

// define runs work, which makes, changes or deletes a sale, while no server does another.
func (s *Service) define(ctx context.Context, work func() error) error {
	if !s.hasPeers() {
		return work()
	}
	return s.stores.Peers.Define(ctx, func() error {
		if err := s.refresh(); err != nil {
			return err
		}
		err := work()
		// The work stands even if this fails, and followPeers tries again.
		if failure := s.refresh(); failure != nil {
			s.logger.Warn("a change to a sale cannot be read back yet", "error", failure)
		}
		return err
	})
}

// renewLine gives a sale another line in the place of a sealed one. edit goes into the same transaction.
func (s *Service) renewLine(ctx context.Context, r *running, old int64, book *queue.State, rules []byte, edit func(*ledger.Sale)) error {
	if err := s.ledger.AmendIfQueue(ctx, r.id, old, rules, onNewLine(edit, book.Drawn() != nil)); err != nil {
		return err
	}
	return s.stores.Intake.Delete(ctx, old)
}

// mendSeal renews a line that a server has sealed and then left.
func (s *Service) mendSeal(ctx context.Context, r *running) error {
	key := r.state.Load().QueueKey
	book, err := s.book(ctx, r)
	if err != nil || !book.IsSealed() || !s.defining.TryLock() {
		return err
	}
	defer s.defining.Unlock()
	return s.define(ctx, func() error {
		if s.known(r.id) != r || r.state.Load().QueueKey != key {
			return nil
		}
		return s.renewLine(ctx, r, key, book, nil, func(*ledger.Sale) {})
	})
}

// syncedLines brings a book up to date once the ledger has the sale's turn, so that whoever has left by then gets no hold.
type syncedLines struct {
	*queue.State
	sync     func() error
	isSynced bool
	// err is why the book could not be brought up to date. Nobody is next then.
	err error
}

func (l *syncedLines) Next(item, after int) (queue.Shopper, bool) {
	if !l.isSynced {
		l.isSynced, l.err = true, l.sync()
	}
	if l.err != nil {
		return queue.Shopper{}, false
	}
	return l.State.Next(item, after)
}
