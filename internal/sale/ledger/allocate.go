package ledger

import (
	"context"
	"crypto/rand"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/queue"
)

// MaxBatch bounds the holds that one transaction makes, and those that it ends.
const MaxBatch = 1000

// Queues is what the ledger asks of a sale's queues. A *queue.State is one.
type Queues interface {
	Next(item, after int) (queue.Shopper, bool)
	Wanted(item, after, through int) int
}

// Progress is what one Advance has done.
type Progress struct{ Expired, Served int }

// Advance ends the holds that are due, and gives free units to up to so many of the next in line.
func (l *Ledger) Advance(ctx context.Context, id string, queues Queues, entries int) (progress Progress, _ error) {
	err := l.update(ctx, id, func(c *change) error {
		progress = (Progress{})
		if c.sale.IsPaused {
			return nil
		}
		due, err := c.tx.Holds(HoldFilter{LapsedAt: c.now, Limit: MaxBatch})
		for i := range due {
			c.expire(&due[i])
		}
		progress.Expired = len(due)
		if !c.sale.IsClosed {
			progress.Served = c.allocate(queues, min(entries, MaxBatch))
		}
		return err
	})
	return progress, err
}

func (c *change) expire(hold *Hold) {
	hold.ExpiresAt = hold.LapsesAt
	c.move(hold, Expired)
	c.notify(outbox.HoldExpired, c.sale.reservation(hold, c.now))
}

// allocate serves the items in turn, so that a long queue does not use up a short one's share of the rate.
func (c *change) allocate(queues Queues, entries int) (served int) {
	items := c.sale.Items
	for at, idle := c.sale.NextItem, 0; served < entries && idle < len(items) && c.err == nil; at++ {
		idle++
		item := &items[at%len(items)]
		if item.Available == 0 {
			continue
		}
		if next, found := queues.Next(at%len(items), item.Cursor); found {
			c.grant(&next.Entry)
			item.Cursor = next.Position
			served++
			idle = 0
			c.sale.NextItem = (at + 1) % len(items)
		}
	}
	return served
}

func (c *change) grant(entry *queue.Record) {
	earlier, err := c.tx.Holds(HoldFilter{User: entry.Account, Limit: 1})
	c.try(err)
	if len(earlier) > 0 {
		return
	}
	c.sale.Holds++
	terms := &c.sale.Terms
	hold := &Hold{
		ID: "hold_" + rand.Text(), Number: c.sale.Holds, User: entry.Account, Item: int(entry.Item),
		Quantity: min(int(entry.Quantity), c.sale.Items[entry.Item].Available), ExpiresAt: c.now + order.Time(terms.HoldMs),
	}
	hold.LapsesAt = hold.ExpiresAt
	if terms.ClaimMs > 0 {
		hold.LapsesAt = min(hold.LapsesAt, c.now+order.Time(terms.ClaimMs))
	}
	c.move(hold, Held)
	c.notify(outbox.HoldCreated, c.sale.reservation(hold, c.now))
}
