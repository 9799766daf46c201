// Package allocator gives holds to the shoppers at the front of the queue, and expires those whose time is up.
//
// One server at a time allocates, so that a sale keeps to its rate. Stock does not depend on that: each hold is made in
// a transaction of the ledger, so two allocators at once would only double the rate.
package allocator

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
)

const (
	// expireEvery keeps expiry well within a second of the deadline.
	expireEvery = 250 * time.Millisecond
	// burst is how much of the rate may be saved up.
	burst = 250 * time.Millisecond
)

// Allocator moves sales along.
type Allocator struct {
	Sales *live.Sales
	// Batch is the most holds to give in one transaction.
	Batch int
	// IsActive is set while this is the server that allocates.
	IsActive atomic.Bool
}

// Step draws, closes, expires and allocates, as far as each is due, and tells the streams.
// On a server that does not allocate it only tells the streams.
func (a *Allocator) Step(ctx context.Context, sale *live.Sale) {
	sale.Allocate(a.Sales.Now, func(pace *live.Pace) {
		if !sale.State().IsErased && a.IsActive.Load() {
			a.Sales.Failed(sale, a.advance(ctx, sale, pace))
		}
	})
}

func (a *Allocator) advance(ctx context.Context, sale *live.Sale, pace *live.Pace) error {
	if err := a.closeIfDue(ctx, sale); err != nil {
		return err
	}
	if err := a.Sales.AdvanceBeacon(ctx, sale, pace); err != nil || sale.State().IsOver() {
		return err
	}
	entries, err := a.Sales.DrawnQueue(ctx, sale)
	if err != nil {
		return err
	}
	syncQueue := func() error { return a.Sales.Stores.Intake.Sync(ctx, sale.State().QueueKey, "") }
	if entries.Drawn() != nil {
		if err := syncQueue(); err != nil {
			return err
		}
	}
	rate := float64(sale.Rules().Rate)
	for hasMore := true; hasMore && !sale.State().IsPaused; {
		now := a.Sales.Now()
		earnCredit(pace, rate, now)
		state := sale.State()
		mayExpire := state.Total().Held > 0 && live.HasPassed(expireEvery, pace.ExpiredAt, now)
		if !mayExpire && (pace.Credit < 1 || !state.CanAdvance(entries)) {
			return nil
		}
		queues := &syncedQueues{State: entries, sync: syncQueue}
		progress, err := a.Sales.Ledger.Advance(ctx, sale.ID, queues, min(int(pace.Credit), a.Batch))
		pace.Credit -= float64(progress.Served)
		if err != nil {
			return err
		}
		if progress.Expired < ledger.MaxBatch {
			pace.ExpiredAt = now
		}
		if queues.err != nil {
			return queues.err
		}
		hasMore = progress.Expired == ledger.MaxBatch || progress.Served == a.Batch
	}
	return nil
}

func (a *Allocator) closeIfDue(ctx context.Context, sale *live.Sale) error {
	rules := sale.Rules()
	state := sale.State()
	// Closing cannot be undone, and the operator of a restored sale may want to give it more time.
	isDue := rules.HasClosed(a.Sales.Now()) && !a.Sales.Clock.Doubts(*rules.ClosesAt)
	if !isDue || state.IsClosed || state.IsRestored() {
		return nil
	}
	// A server that was down from opening to closing still owes the draw.
	if _, err := a.Sales.DrawnQueue(ctx, sale); err != nil {
		return err
	}
	return a.Sales.Ledger.Close(ctx, sale.ID, false)
}

func earnCredit(pace *live.Pace, rate float64, now time.Time) {
	earned := max(now.Sub(pace.CreditAt).Seconds(), 0) * rate
	limit := max(rate*burst.Seconds(), 1)
	pace.Credit = min(pace.Credit+earned, limit)
	pace.CreditAt = now
}

// syncedQueues brings a queue up to date once the ledger has locked the sale, so that whoever has left by then gets
// no hold.
type syncedQueues struct {
	*queue.State
	sync     func() error
	isSynced bool
	// err is why the queue could not be brought up to date. Nobody is next then.
	err error
}

func (q *syncedQueues) Next(item, after int) (queue.Shopper, bool) {
	if !q.isSynced {
		q.isSynced = true
		q.err = q.sync()
	}
	if q.err != nil {
		return queue.Shopper{}, false
	}
	return q.State.Next(item, after)
}
