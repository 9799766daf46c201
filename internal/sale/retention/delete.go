package retention

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/allocator"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
)

// isBeyondRepair reports whether a sale cannot be ended in the usual way, since its record or its queue is unreadable.
func (s *Service) isBeyondRepair(ctx context.Context, id string) bool {
	state, _, err := live.LoadSale(ctx, s.Sales.Ledger, id)
	if err != nil {
		return live.IsUnreadable(err)
	}
	r := s.Sales.Known(id)
	if r == nil || state.IsOver() {
		return false
	}
	_, err = s.Sales.Queue(ctx, r)
	return errors.Is(err, stored.ErrDamaged)
}

// queuesToDiscard returns the key of a sale's queue. If the sale's record no longer tells, it is one that no other
// sale has. While a second record is damaged, that could be either's, so it stays until both sales are deleted.
func (s *Service) queuesToDiscard(ctx context.Context, id string) ([]int64, error) {
	keys, err := s.Sales.Stores.Intake.Journal().QueueKeys(ctx)
	if err != nil {
		return nil, err
	}
	ids, err := s.Sales.Stores.Ledger.Sales(ctx)
	if err != nil {
		return nil, err
	}
	var own []int64
	isUsed := map[int64]bool{}
	isCertain := true
	for _, other := range ids {
		state, err := s.Sales.Ledger.State(ctx, other)
		switch {
		case live.IsUnreadable(err):
			isCertain = isCertain && other == id
		case err != nil:
			return nil, err
		case other == id:
			own = append(own, state.QueueKey)
		default:
			isUsed[state.QueueKey] = true
		}
	}
	if !isCertain {
		return own, nil
	}
	return slices.DeleteFunc(append(keys, own...), func(key int64) bool { return isUsed[key] }), nil
}

// Service deletes sales and the personal data in them.
type Service struct {
	Sales     *live.Sales
	Allocator *allocator.Allocator
	Audits    *audit.Service
}

// Delete removes a sale that is closed or sold out, and has no open holds, with all its data.
// It takes force for one that has refused payments, and for one that cannot be read.
func (s *Service) Delete(ctx context.Context, id string, force bool) error {
	ctx = context.WithoutCancel(ctx)
	return s.Sales.Define(ctx, id, func() error {
		isBeyondRepair := s.isBeyondRepair(ctx, id)
		r := s.Sales.Known(id)
		switch {
		case isBeyondRepair && force:
			return s.discard(ctx, id)
		case isBeyondRepair:
			return refusal.New(refusal.SaleInUse,
				"the sale cannot be read, so it may have open holds and payments to give back; delete it with force")
		case r == nil:
			return cmp.Or(s.Sales.CheckReadable(id), ledger.ErrUnknownSale)
		case !force && r.State().RefundsRequired > 0:
			return refusal.New(refusal.SaleInUse, "the sale has the only record of payments that got no unit; "+
				"check its refused-payments, and then delete it with force")
		}
		return r.Edit(func() error { return s.erase(ctx, r, true) })
	})
}

// erase deletes a sale's personal data, or with isWhole all of it.
func (s *Service) erase(ctx context.Context, r *live.Sale, isWhole bool) error {
	for _, other := range s.Sales.All() {
		if slices.Contains(other.Rules().ExcludeWinnersOf, r.ID) && !other.State().IsClosed {
			return refusal.New(refusal.SaleInUse, "sale %s excludes this one's winners, and is not closed", other.ID)
		}
	}
	rules := *r.Rules()
	rules.Invited = nil
	text, err := rules.Encode()
	if err != nil {
		return err
	}
	key := r.State().QueueKey
	dropQueue := func() error { return s.Sales.Stores.Intake.Delete(ctx, key) }
	if err := s.Sales.Ledger.Erase(ctx, r.ID, ledger.Erasing{
		Rules:     text,
		DropQueue: dropQueue,
		IsWhole:   isWhole,
	}); err != nil {
		return err
	}
	r.SetRules(&rules)
	s.Sales.Logger.InfoContext(ctx, "a sale's personal data is deleted", "sale", r.ID)
	return nil
}

// editIfLoaded is live.Sale.Edit for a sale that may be unreadable, and that nobody then uses.
func (s *Service) editIfLoaded(id string, change func() error) error {
	if r := s.Sales.Known(id); r != nil {
		return r.Edit(change)
	}
	return change()
}

// discard deletes a sale that is beyond repair.
func (s *Service) discard(ctx context.Context, id string) error {
	dropQueues := func() error {
		keys, err := s.queuesToDiscard(ctx, id)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if err := s.Sales.Stores.Intake.Delete(ctx, key); err != nil {
				return err
			}
		}
		return nil
	}
	err := s.editIfLoaded(id, func() error { return s.Sales.Ledger.Discard(ctx, id, dropQueues) })
	if err == nil {
		s.Sales.Logger.WarnContext(ctx, "an unreadable sale is deleted", "sale", id)
	}
	return err
}
