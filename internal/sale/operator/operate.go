package operator

import (
	"context"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/live"
)

// operate makes an operator's change, and lets the queue move at once.
func (s *Service) operate(ctx context.Context, id, what string, change func(context.Context, *live.Sale) error) error {
	r, err := s.Sales.FindFresh(id)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	r.PinRules()
	err = change(ctx, r)
	r.UnpinRules()
	if err == nil {
		s.Sales.Logger.InfoContext(ctx, "sale "+what, "sale", id)
		s.Allocator.Step(ctx, r)
	}
	return err
}

// Pause stops allocation and the time of open holds. Entries and payments go on.
func (s *Service) Pause(ctx context.Context, id string) error {
	return s.operate(ctx, id, "paused", func(ctx context.Context, _ *live.Sale) error {
		return s.Sales.Ledger.Pause(ctx, id)
	})
}

// Resume ends a pause. recount first sets the counters from the holds.
func (s *Service) Resume(ctx context.Context, id string, recount bool) error {
	return s.operate(ctx, id, "resumed", func(ctx context.Context, r *live.Sale) error {
		err := s.Sales.Ledger.Resume(ctx, id, recount)
		if err == nil {
			r.Divergence.Store(0)
		}
		return err
	})
}

// CloseSale ends entry and allocation. Open holds run their course.
func (s *Service) CloseSale(ctx context.Context, id string) error {
	return s.operate(ctx, id, "closed", func(ctx context.Context, _ *live.Sale) error {
		return s.Sales.Ledger.Close(ctx, id, true)
	})
}

// Restocking changes one item's stock, by a quantity or to a total.
type Restocking struct {
	SKU      string `json:"sku,omitempty" doc:"Needed where there are several items."`
	Quantity *int32 `json:"quantity,omitempty" doc:"Units to add, or below zero to take away."`
	Total    *int32 `json:"total,omitempty" doc:"The stock to have, sold units included. Unlike quantity, it is safe to send twice."`
}

// Restock changes an item's stock.
func (s *Service) Restock(ctx context.Context, id string, change *Restocking) error {
	return s.operate(ctx, id, "restocked", func(ctx context.Context, r *live.Sale) error {
		index, err := r.Rules().Item(change.SKU)
		if err != nil {
			return err
		}
		if (change.Quantity == nil) == (change.Total == nil) {
			return refusal.New(refusal.InvalidBody,
				"a restock takes either quantity, the units to add, or total, the stock to have")
		}
		return s.Sales.Ledger.Restock(ctx, id, index, func(stock int) int {
			if change.Total != nil {
				return int(*change.Total)
			}
			return stock + int(*change.Quantity)
		})
	})
}
