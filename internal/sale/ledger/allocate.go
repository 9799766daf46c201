package ledger

import (
	"context"
	"crypto/rand"
	"math"
	"sync"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/queue"
)

const (
	// MaxBatch bounds the holds that one transaction makes, and those that it ends.
	MaxBatch = 1000
	// MaxQuantity bounds the units of one hold.
	MaxQuantity = 100
	// maxPassedOver bounds the entries that one transaction passes over. They cost no write, and none of the rate.
	maxPassedOver = 100_000
)

// Queues is what the ledger asks of a sale's queues. A *queue.State is one.
type Queues interface {
	Next(item, after int) (queue.Shopper, bool)
	Wanted(item, after, through int) int
	HasSmaller(item, after, units int) bool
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
	c.mail(outbox.HoldExpired, hold)
}

// allocate serves the items in turn, so that a long queue does not use up a short one's share of the rate.
func (c *change) allocate(queues Queues, entries int) (served int) {
	items := c.sale.Items
	for at, idle := c.sale.NextItem, 0; served < entries && idle < len(items) && c.err == nil; at++ {
		idle++
		index := at % len(items)
		if next, found := c.nextToServe(queues, index); found {
			c.grant(&next.Entry)
			items[index].Cursor = next.Position
			served++
			idle = 0
			c.sale.NextItem = (index + 1) % len(items)
		}
	}
	return served
}

// nextToServe returns the shopper who is to get an item's next hold, if that can be now.
// It moves the cursor past those who are erased, and past parties for whom too few units are left.
func (c *change) nextToServe(queues Queues, index int) (_ queue.Shopper, found bool) {
	item := &c.sale.Items[index]
	mayComeFree := sync.OnceValue(func() int { return c.unitsThatMayLapse(index) })
	for item.Available > 0 && c.passedOver < maxPassedOver {
		next, found := queues.Next(index, item.Cursor)
		if !found {
			break
		}
		if !isErased(&next) && c.sale.leastFor(&next) <= item.Available {
			return next, true
		}
		if c.sale.mustWait(queues, index, &next, mayComeFree()) {
			break
		}
		item.Cursor = next.Position
		c.passedOver++
	}
	return queue.Shopper{}, false
}

// unitsThatMayLapse leaves out holds that await a bank transfer, which have no deadline. It stops counting once there
// are enough for any party.
func (c *change) unitsThatMayLapse(index int) (units int) {
	holds, err := c.tx.Holds(HoldFilter{Item: &index, LapsedAt: math.MaxInt64, Limit: MaxQuantity})
	c.try(err)
	for _, hold := range holds {
		units += hold.Quantity
	}
	return units
}

// leastFor returns the fewest units that a shopper takes.
func (s *Sale) leastFor(shopper *queue.Shopper) int {
	if s.Terms.IsAllOrNothing {
		return int(shopper.Entry.Quantity)
	}
	return 1
}

// mustWait reports whether a party for whom too few units are free keeps its place at the front. It does while open
// holds may yet free enough. Nobody overtakes it, so that wait ends with the last of those holds. On a waiting list it
// also does while nobody behind it could use the units either.
func (s *Sale) mustWait(queues Queues, index int, next *queue.Shopper, mayComeFree int) bool {
	item := &s.Items[index]
	least := s.leastFor(next)
	if isErased(next) || least <= item.Available {
		return false
	}
	if least <= item.Available+mayComeFree {
		return true
	}
	return s.Terms.HasWaitingList && !queues.HasSmaller(index, next.Position, item.Available)
}

// CanAdvance reports whether the line of some item can move now, without a look at the holds. While there are open
// holds, Advance is called for their sake anyway.
func (s *Sale) CanAdvance(queues Queues) bool {
	for i := range s.Items {
		item := &s.Items[i]
		if s.IsClosed || item.Available == 0 || queues.Wanted(i, item.Cursor, math.MaxInt) == 0 {
			continue
		}
		if next, found := queues.Next(i, item.Cursor); found && !s.mustWait(queues, i, &next, item.Held) {
			return true
		}
	}
	return false
}

// grant gives a shopper a hold, unless they have had one that still counts.
func (c *change) grant(entry *queue.Record) {
	earlier, err := c.tx.Holds(HoldFilter{User: entry.Account, Limit: 1})
	c.try(err)
	if len(earlier) > 0 {
		return
	}
	c.sale.Holds++
	hold := &Hold{
		ID:          "hold_" + rand.Text(),
		Number:      c.sale.Holds,
		User:        entry.Account,
		Item:        int(entry.Item),
		Quantity:    min(int(entry.Quantity), c.sale.Items[entry.Item].Available),
		GrantedAt:   c.now,
		IsUnclaimed: true,
		IsMailed:    c.isToldByMail(entry.Account),
	}
	c.setDeadlines(hold)
	c.move(hold, Held)
	c.notify(outbox.HoldCreated, c.sale.reservation(hold, c.now))
	c.mail(outbox.HoldCreated, hold)
}

func (c *change) setDeadlines(hold *Hold) {
	terms := &c.sale.Terms
	if hold.IsMailed {
		// StartClaim brings this forward once the mail is sent.
		hold.ExpiresAt = c.now + order.Time(longestMailDelay.Milliseconds()) + terms.mailClaim()
		hold.LapsesAt = hold.ExpiresAt
		return
	}
	hold.ExpiresAt = c.now + order.Time(terms.HoldMs)
	hold.LapsesAt = hold.ExpiresAt
	if terms.ClaimMs > 0 {
		hold.LapsesAt = min(hold.LapsesAt, c.now+order.Time(terms.ClaimMs))
	}
}
