package entry

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Leave gives up a shopper's place or, once they have had their turn, their hold.
func (s *Service) Leave(ctx context.Context, id, pass string) (*Me, error) {
	var freed *live.Sale
	me, err := s.withPass(ctx, id, pass, nil, func(v *visit, _ queue.Shopper) (shopper queue.Shopper, err error) {
		err = v.sale.BetweenAllocations(func() (err error) {
			var hadTurn bool
			shopper, hadTurn, err = v.leave(ctx)
			if hadTurn {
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
func (v *visit) leave(ctx context.Context) (_ queue.Shopper, hadTurn bool, _ error) {
	state, err := v.Sales.Ledger.State(ctx, v.sale.ID)
	if err != nil {
		return queue.Shopper{}, false, err
	}
	v.Sales.NoteChange(state)
	hold := ledger.Key{Sale: v.sale.ID, User: v.pass.Account}
	shopper := v.entries.Find(v.pass.Account)
	if hasHadTurn(&shopper, v.sale.State()) {
		_, err := v.Sales.Ledger.Release(ctx, hold)
		return shopper, true, err
	}
	leaving := &queue.Record{Kind: queue.Leave, Account: v.pass.Account}
	shopper, err = v.Sales.Stores.Intake.Submit(ctx, v.pass.QueueKey, leaving)
	if err != nil || shopper.Position == 0 {
		return shopper, false, err
	}
	if _, err := v.Sales.Ledger.Release(ctx, hold); !errors.Is(err, ledger.ErrUnknownHold) {
		return shopper, false, err
	}
	return shopper, false, nil
}
