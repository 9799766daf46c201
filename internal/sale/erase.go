package sale

import (
	"context"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/refusal"
)

// idleBook is how long a sale that is over keeps its book in memory after its last use.
const idleBook = time.Hour

// Delete removes a sale that is closed or sold out, and has no open holds, with all its data. Without force, it must have refused no payment.
func (s *Service) Delete(ctx context.Context, id string, force bool) error {
	s.defining.Lock()
	defer s.defining.Unlock()
	ctx = context.WithoutCancel(ctx)
	return s.define(ctx, func() error {
		r := s.known(id)
		if r == nil {
			return ledger.ErrUnknownSale
		} else if !force && r.state.Load().RefundsRequired > 0 {
			return refusal.New(refusal.SaleInUse, "the sale has the only record of payments that got no unit; check its refused-payments, and then delete it with force")
		}
		err := s.erase(ctx, r, true)
		if err == nil && !s.hasPeers() {
			s.remove(id)
		}
		return err
	})
}

// retire frees what a sale that is over no longer needs: its memory, and in time its personal data.
func (s *Service) retire(ctx context.Context, r *running, now time.Time) error {
	state := r.state.Load()
	if now.Sub(time.UnixMilli(r.usedAt.Load())) > idleBook {
		s.stores.Intake.Unload(state.Line)
	}
	keep := s.policy.Load().Keep
	if !state.IsErased && s.clock.Settled(now, keep).Sub(state.ChangedAt.UTC()) < keep || !s.IsAllocator() || !s.defining.TryLock() {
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

// erase needs defining.
func (s *Service) erase(ctx context.Context, r *running, isWhole bool) error {
	r.editing.Lock()
	defer r.editing.Unlock()
	for _, other := range s.all() {
		if slices.Contains(other.rules.Load().ExcludeWinnersOf, r.id) && !other.state.Load().IsClosed {
			return refusal.New(refusal.SaleInUse, "sale %s excludes this one's winners, and is not closed", other.id)
		}
	}
	rules := *r.rules.Load()
	rules.Invited = nil
	text, err := rules.stored()
	if err != nil {
		return err
	}
	key := r.state.Load().Line
	if err := s.ledger.Erase(ctx, r.id, text, func() error { return s.stores.Intake.Delete(ctx, key) }, isWhole); err != nil {
		return err
	}
	r.rules.Store(&rules)
	s.logger.Info("a sale's personal data is deleted", "sale", r.id)
	return nil
}
