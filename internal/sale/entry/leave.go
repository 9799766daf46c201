package entry

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Leave gives up a shopper's place or, once they have had their turn, their hold.
// keepsHold is for a shopper who does not know that their turn may have come.
func (s *Service) Leave(ctx context.Context, id, pass string, keepsHold bool) (*Me, error) {
	var freed *live.Sale
	me, err := s.withPass(ctx, id, pass, nil, func(v *visit, _ queue.Shopper) (shopper queue.Shopper, err error) {
		err = v.sale.BetweenAllocations(func() (err error) {
			var hasReleased bool
			shopper, hasReleased, err = v.leave(ctx, keepsHold)
			if hasReleased {
				freed = v.sale
			}
			return err
		})
		return shopper, err
	})
	if freed != nil {
		s.Allocator.Step(context.WithoutCancel(ctx), freed)
	}
	return me, err
}

// leave asks the ledger both before and after, since the server that allocates may be another.
func (v *visit) leave(ctx context.Context, keepsHold bool) (_ queue.Shopper, hasReleased bool, _ error) {
	if err := v.refreshState(ctx); err != nil {
		return queue.Shopper{}, false, err
	}
	shopper := v.entries.Find(v.pass.Account)
	if !hasHadTurn(&shopper, v.sale.State()) {
		var err error
		shopper, err = v.submitLeave(ctx)
		if err != nil {
			return shopper, false, err
		}
	}
	if keepsHold || shopper.Position == 0 {
		return shopper, false, nil
	}
	_, err := v.Sales.Ledger.Release(ctx, v.holdKey())
	if errors.Is(err, ledger.ErrUnknownHold) {
		return shopper, false, nil
	}
	return shopper, true, err
}

func (v *visit) submitLeave(ctx context.Context) (queue.Shopper, error) {
	return v.Sales.Stores.Intake.Submit(ctx, v.pass.QueueKey, &queue.Record{Kind: queue.Leave, Account: v.pass.Account})
}

// refreshState takes on how far another server has got with the line.
func (v *visit) refreshState(ctx context.Context) error {
	state, err := v.Sales.Ledger.State(ctx, v.sale.ID)
	if err == nil {
		v.Sales.NoteChange(state)
	}
	return err
}
