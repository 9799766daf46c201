// Package retention deletes what Brisk knows of shoppers: all of a sale's personal data once it is no longer needed,
// one buyer on request, or a whole sale.
package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// keepCutoff returns the last moment at which a sale may have been active for its personal data to be due for deletion.
func (s *Service) keepCutoff() order.Time {
	keep := s.Sales.Policy().Keep
	return order.TimeOf(s.Sales.Clock.Settled(s.Sales.Now(), keep).Add(-keep))
}

// lastActive returns from when Keep counts for a sale that is not over.
func lastActive(state *ledger.Sale, rules *rule.Rules) order.Time {
	return max(state.ActiveAt(), order.TimeOf(rules.OpensAt))
}

// CloseIfIdle ends a sale that has stock left but has been idle for Keep, since its personal data would stay for ever.
// It leaves one that will close by itself, and one that knows nobody.
func (s *Service) CloseIfIdle(ctx context.Context, r *live.Sale) error {
	state := r.State()
	rules := r.Rules()
	willEnd := !state.IsPaused && state.Total().Held > 0 || rules.ClosesAt != nil && !state.IsClosed
	hasPersonalData := state.Tally.Passes > 0 || state.Holds > 0 || len(rules.Invited) > 0 || state.Mail.HasContacts
	if willEnd || !hasPersonalData || state.IsRestored() || !s.Allocator.IsActive.Load() {
		return nil
	}
	cutoff := s.keepCutoff()
	if lastActive(state, rules) > cutoff {
		return nil
	}
	// A shopper may have come since the last audit.
	if err := s.Audits.SaveTally(ctx, r); err != nil || r.State().ActiveAt() > cutoff {
		return err
	}
	s.Sales.Logger.Info("a sale has been idle for sales.keep, so it is closed", "sale", r.ID)
	return s.Sales.Ledger.CloseIdle(ctx, r.ID, cutoff)
}

// RetireLeftBehind deletes in time the personal data of the sales in Stores.LeftBehind, until the context ends.
func (s *Service) RetireLeftBehind(ctx context.Context) {
	for s.Sales.Stores.LeftBehind != nil {
		if err := eraseUnserved(ctx, s.Sales.Stores.LeftBehind, s.keepCutoff()); err != nil && ctx.Err() == nil {
			s.Sales.Logger.Error("the personal data of a sale that stayed in the data folder cannot be deleted", "error", err)
		}
		next := time.NewTimer(max(min(s.Sales.Policy().Keep, leftBehindEvery), time.Second))
		select {
		case <-ctx.Done():
			return
		case <-next.C:
		}
	}
}

// eraseUnserved deletes the personal data of the sales that were last active by a time, in stores that no server runs.
func eraseUnserved(ctx context.Context, stores *live.Stores, cutoff order.Time) error {
	sales := &ledger.Ledger{Store: stores.Ledger}
	eraseIfDue := func(id string) error {
		state, rules, err := live.LoadSale(ctx, sales, id)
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
		text, err := rules.Encode()
		if err != nil {
			return err
		}
		dropQueue := func() error { return stores.Intake.Delete(ctx, state.QueueKey) }
		return sales.Erase(ctx, id, ledger.Erasing{Rules: text, DropQueue: dropQueue, IsUnserved: true})
	}
	ids, failures := stores.Ledger.Sales(ctx)
	for _, id := range ids {
		if err := eraseIfDue(id); err != nil {
			failures = errors.Join(failures, fmt.Errorf("sale %s: %w", id, err))
		}
	}
	return failures
}

// leftBehindEvery is how often the sales that no server runs are looked at, unless Keep is shorter.
const leftBehindEvery = 10 * time.Minute

// Retire frees what a sale that is over no longer needs: its memory, and in time its personal data.
func (s *Service) Retire(ctx context.Context, r *live.Sale) error {
	state := r.State()
	if r.IsQueueIdle(s.Sales.Now()) {
		s.Sales.Stores.Intake.Unload(state.QueueKey)
	}
	isNeeded := state.ChangedAt > s.keepCutoff() || state.IsRestored() && !state.IsClosed
	if !state.IsErased && isNeeded || !s.Allocator.IsActive.Load() {
		return nil
	}
	return s.Sales.TryDefine(ctx, r, func() error {
		return r.Edit(func() error { return s.erase(ctx, r, false) })
	})
}
