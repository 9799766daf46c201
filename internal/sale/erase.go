package sale

import (
	"context"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// Delete removes a sale that is closed or sold out, and has no open holds, with all its data.
// It takes force for one that has refused payments, and for one that cannot be read.
func (s *Service) Delete(ctx context.Context, id string, force bool) error {
	s.defining.Lock()
	defer s.defining.Unlock()
	ctx = context.WithoutCancel(ctx)
	return s.define(ctx, func() error {
		if s.isBeyondRepair(ctx, id) {
			if !force {
				return refusal.New(refusal.SaleInUse,
					"the sale cannot be read, so it may have open holds and payments to give back; delete it with force")
			}
			return s.discard(ctx, id)
		}
		r := s.known(id)
		if r == nil {
			return s.absence(id)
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
	key := r.state.Load().QueueKey
	dropLine := func() error { return s.stores.Intake.Delete(ctx, key) }
	if err := s.ledger.Erase(ctx, r.id, ledger.Erasing{Rules: text, DropQueue: dropLine, IsWhole: isWhole}); err != nil {
		return err
	}
	r.rules.Store(&rules)
	s.logger.Info("a sale's personal data is deleted", "sale", r.id)
	return nil
}
