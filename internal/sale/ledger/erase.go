package ledger

import (
	"context"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Erasing says how a sale's personal data is deleted.
type Erasing struct {
	// Rules replaces the operator's document.
	Rules []byte
	// DropQueue is called once the sale is closed for good, and again after a crash, until it has succeeded.
	DropQueue func() error
	// IsWhole deletes the sale too.
	IsWhole bool
	// IsUnserved is set for a sale that no server runs, whose holds, checkouts and webhooks would be awaited for ever.
	IsUnserved bool
}

// Erase deletes the personal data of a sale that is over.
func (l *Ledger) Erase(ctx context.Context, id string, how Erasing) error {
	err := l.update(ctx, id, func(c *change) error {
		if !how.IsUnserved && !c.sale.IsOver() {
			return refusal.New(refusal.SaleInUse, "the sale is not over; close it, and wait for its open holds to end")
		}
		if !how.IsUnserved && c.sale.OpenCheckouts > 0 {
			return refusal.New(refusal.SaleInUse, "checkouts at Stripe are not yet settled; try again shortly")
		}
		if err := eraseUsers(c.tx, how.IsUnserved); err != nil {
			return err
		}
		c.sale.IsClosed = true
		c.sale.IsErased = true
		c.sale.RestoredFrom = 0
		c.isDirty = true
		return c.tx.PutRules(how.Rules)
	})
	if err != nil {
		return err
	}
	if err := how.DropQueue(); err != nil {
		return err
	}
	if how.IsWhole {
		return l.Store.Update(ctx, id, Tx.Delete)
	}
	return l.Amend(ctx, id, nil, func(sale *Sale) { sale.QueueKey = 0 })
}

func eraseUsers(tx Tx, dropsPending bool) error {
	isDone, err := tx.EraseUsers(dropsPending)
	if err == nil && !isDone {
		return refusal.New(refusal.SaleInUse,
			"webhooks of the sale are still to be delivered; try again when none is pending")
	}
	return err
}

// Discard deletes a sale without reading it. The sale goes last, so that after a crash it can be discarded again.
func (l *Ledger) Discard(ctx context.Context, id string, dropLines func() error) error {
	if err := l.Store.Update(ctx, id, func(tx Tx) error { return eraseUsers(tx, false) }); err != nil {
		return err
	}
	if err := dropLines(); err != nil {
		return err
	}
	return l.Store.Update(ctx, id, Tx.Delete)
}

// ActiveAt returns when the sale was last used, or its stock moved, or its pause began.
func (s *Sale) ActiveAt() order.Time {
	if s.IsPaused {
		return max(s.ChangedAt, s.UsedAt, s.SeenAt)
	}
	return max(s.ChangedAt, s.UsedAt)
}

// CloseIdle closes a sale and ends its pause, unless it has been active after a time. ChangedAt stays, so the time
// that the sale has been idle counts towards the deletion of its personal data.
func (l *Ledger) CloseIdle(ctx context.Context, id string, since order.Time) error {
	return l.update(ctx, id, func(c *change) error {
		if c.sale.ActiveAt() <= since && !c.sale.IsRestored() {
			c.resume()
			c.sale.IsClosed = true
		}
		return nil
	})
}

// AccountErasure is what changes in a sale when some accounts are taken out of it.
type AccountErasure struct {
	Accounts []string
	// Batches replace those of the journal with the key Line, by their positions.
	QueueKey int64
	Batches  map[int64][]byte
	// Rules replaces the operator's document, unless it is nil.
	Rules []byte
}

// EraseAccounts changes the holds, the journal and the rules together, so that a replay always fits the holds.
func (l *Ledger) EraseAccounts(ctx context.Context, id string, erasure *AccountErasure) error {
	return l.update(ctx, id, func(c *change) error {
		if c.sale.QueueKey != erasure.QueueKey {
			return queue.ErrRulesChanged
		}
		for _, account := range erasure.Accounts {
			c.try(c.tx.EraseUser(account))
		}
		for position, batch := range erasure.Batches {
			c.try(c.tx.ReplaceBatch(erasure.QueueKey, position, batch))
		}
		return c.amend(erasure.Rules, func(sale *Sale) {
			if len(erasure.Batches) > 0 {
				sale.QueueVersion++
			}
		})
	})
}
