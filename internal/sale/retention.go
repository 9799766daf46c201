package sale

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/ledger"
)

const (
	// idleBook is how long a sale that is over keeps its book in memory after its last use.
	idleBook = time.Hour
	// leftBehindEvery is how often the sales that no server runs are looked at, unless Keep is shorter.
	leftBehindEvery = 10 * time.Minute
)

// keepCutoff returns the last moment at which a sale may have been active for its personal data to be due for deletion.
func (s *Service) keepCutoff() order.Time {
	keep := s.policy.Load().Keep
	return order.TimeOf(s.clock.Settled(s.now(), keep).Add(-keep))
}

// lastActive returns from when Keep counts for a sale that is not over.
func lastActive(state *ledger.Sale, rules *Rules) order.Time {
	return max(state.ActiveAt(), order.TimeOf(rules.OpensAt))
}

// closeIfIdle ends a sale that has stock left but has been idle for Keep, since its personal data would stay for ever.
// It leaves one that will close by itself, and one that knows nobody.
func (s *Service) closeIfIdle(ctx context.Context, r *running) error {
	state, rules := r.state.Load(), r.rules.Load()
	willEnd := !state.IsPaused && state.Total().Held > 0 || rules.ClosesAt != nil && !state.IsClosed
	hasPersonalData := state.Tally.Passes > 0 || state.Holds > 0 || len(rules.Invited) > 0
	if willEnd || !hasPersonalData || state.IsRestored() || !s.IsAllocator() {
		return nil
	}
	cutoff := s.keepCutoff()
	if lastActive(state, rules) > cutoff {
		return nil
	}
	// A shopper may have come since the last audit.
	if err := s.saveTally(ctx, r); err != nil || r.state.Load().ActiveAt() > cutoff {
		return err
	}
	s.logger.Info("a sale has been idle for sales.keep, so it is closed", "sale", r.id)
	return s.ledger.CloseIdle(ctx, r.id, cutoff)
}

// retire frees what a sale that is over no longer needs: its memory, and in time its personal data.
func (s *Service) retire(ctx context.Context, r *running) error {
	state := r.state.Load()
	if s.now().Sub(time.UnixMilli(r.usedAt.Load())) > idleBook {
		s.stores.Intake.Unload(state.QueueKey)
	}
	isNeeded := state.ChangedAt > s.keepCutoff() || state.IsRestored() && !state.IsClosed
	if !state.IsErased && isNeeded || !s.IsAllocator() || !s.defining.TryLock() {
		return nil
	}
	defer s.defining.Unlock()
	return s.define(ctx, func() error {
		if s.known(r.id) != r {
			return nil
		}
		return s.erase(ctx, r, false)
	})
}

// RetireLeftBehind deletes in time the personal data of the sales in Stores.LeftBehind, until the context ends.
func (s *Service) RetireLeftBehind(ctx context.Context) {
	for s.stores.LeftBehind != nil {
		if err := eraseUnserved(ctx, s.stores.LeftBehind, s.keepCutoff()); err != nil && ctx.Err() == nil {
			s.logger.Error("the personal data of a sale that stayed in the data folder cannot be deleted", "error", err)
		}
		next := time.NewTimer(max(min(s.policy.Load().Keep, leftBehindEvery), time.Second))
		select {
		case <-ctx.Done():
			return
		case <-next.C:
		}
	}
}

// eraseUnserved deletes the personal data of the sales that were last active by a time, in stores that no server runs.
func eraseUnserved(ctx context.Context, stores *Stores, cutoff order.Time) error {
	books := &ledger.Ledger{Store: stores.Ledger}
	eraseIfDue := func(id string) error {
		state, rules, err := loadSale(ctx, books, id)
		if err != nil || state.QueueKey == 0 {
			return err
		}
		last := state.ChangedAt
		if !state.IsOver() {
			last = lastActive(state, rules)
		}
		if last > cutoff && !state.IsErased {
			return nil
		}
		rules.Invited = nil
		text, err := rules.stored()
		if err != nil {
			return err
		}
		dropLine := func() error { return stores.Intake.Delete(ctx, state.QueueKey) }
		return books.Erase(ctx, id, ledger.Erasing{Rules: text, DropQueue: dropLine, IsUnserved: true})
	}
	ids, failures := stores.Ledger.Sales(ctx)
	for _, id := range ids {
		if err := eraseIfDue(id); err != nil {
			failures = errors.Join(failures, fmt.Errorf("sale %s: %w", id, err))
		}
	}
	return failures
}
