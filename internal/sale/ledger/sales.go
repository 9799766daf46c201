package ledger

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/queue"
)

// MaxStock bounds one item's units.
const MaxStock = 1_000_000

// Create stores a new sale, with the operator's document.
func (l *Ledger) Create(ctx context.Context, sale *Sale, rules []byte) error {
	return l.Store.Update(ctx, sale.ID, func(tx Tx) error {
		if existing, err := tx.Sale(); existing != nil || err != nil {
			return errors.Join(err, errors.New("the ledger has the sale already"))
		}
		sale.SeenAt, sale.ChangedAt = tx.Now(), tx.Now()
		return errors.Join(tx.PutSale(sale), tx.PutRules(rules))
	})
}

// Load returns a sale, and the operator's document.
func (l *Ledger) Load(ctx context.Context, id string) (sale *Sale, rules []byte, _ error) {
	err := l.view(ctx, id, func(tx Tx, found *Sale) (err error) {
		sale = found
		rules, err = tx.Rules()
		return err
	})
	return sale, rules, err
}

// State is Load without the document.
func (l *Ledger) State(ctx context.Context, id string) (sale *Sale, _ error) {
	err := l.view(ctx, id, func(_ Tx, found *Sale) error {
		sale = found
		return nil
	})
	return sale, err
}

// Amend changes what the rules of stock do not govern, and the operator's document unless that is nil.
func (l *Ledger) Amend(ctx context.Context, id string, rules []byte, edit func(*Sale)) error {
	return l.update(ctx, id, func(c *change) error { return c.amend(rules, edit) })
}

// AmendIfQueue is Amend, unless the sale has another queue than the given one by now.
func (l *Ledger) AmendIfQueue(ctx context.Context, id string, key int64, rules []byte, edit func(*Sale)) error {
	return l.update(ctx, id, func(c *change) error {
		if c.sale.QueueKey != key {
			return queue.ErrRulesChanged
		}
		return c.amend(rules, edit)
	})
}

func (c *change) amend(rules []byte, edit func(*Sale)) error {
	before := c.sale.Tally
	edit(c.sale)
	c.isDirty = true
	if rules != nil || c.sale.Tally.Passes != before.Passes || c.sale.Tally.Entries != before.Entries {
		c.noteUse()
	}
	if rules == nil {
		return nil
	}
	return c.tx.PutRules(rules)
}

func (c *change) noteUse() { c.sale.UsedAt = max(c.sale.UsedAt, c.now) }

// Pause stops allocation, and the time of open holds.
func (l *Ledger) Pause(ctx context.Context, id string) error {
	return l.Amend(ctx, id, nil, func(sale *Sale) { sale.IsPaused = true })
}

// Resume ends a pause, unless the counters differ from the holds. recount sets them from the holds first.
func (l *Ledger) Resume(ctx context.Context, id string, recount bool) error {
	return l.update(ctx, id, func(c *change) error {
		if c.sale.IsRestored() {
			return refusal.New(refusal.Unreconciled,
				"the sale was restored from a backup, and would sell again what was paid since; "+
					"record those purchases or lower the stock, and then resume with reconciled")
		}
		counted, divergence, err := audit(c.tx, c.sale)
		if err != nil {
			return err
		}
		for _, item := range counted {
			if item.Available < 0 {
				return refusal.New(refusal.Diverged,
					"the holds of %q come to %d more than its stock; restock it by that many, or refund some", item.SKU,
					-item.Available)
			}
		}
		if divergence > 0 && !recount {
			return refusal.New(refusal.Diverged, "the counters differ from the holds by %d; "+
				"find out why, and then resume with recount to set them from the holds", divergence)
		}
		c.sale.Items = counted
		c.noteUse()
		c.resume()
		return nil
	})
}

func (c *change) resume() {
	c.postpone()
	c.sale.IsPaused = false
}

// Close ends entry and allocation for good. Open holds run their course, once any pause has ended.
func (l *Ledger) Close(ctx context.Context, id string, endsPause bool) error {
	return l.update(ctx, id, func(c *change) error {
		if endsPause && !c.sale.IsRestored() {
			c.resume()
		}
		if !c.sale.IsClosed {
			c.sale.IsClosed = true
			c.sale.ChangedAt = max(c.sale.ChangedAt, c.now)
			c.isDirty = true
		}
		return nil
	})
}

// Restock sets an item's stock to what resize makes of it. Only free units can be taken away,
// except from a restored sale, whose unpaid holds may be of units that were sold since.
func (l *Ledger) Restock(ctx context.Context, id string, index int, resize func(stock int) int) error {
	return l.update(ctx, id, func(c *change) error {
		if index >= len(c.sale.Items) {
			return refusal.New(refusal.UnknownSKU, "the sale's items have just changed; try again")
		}
		item := &c.sale.Items[index]
		switch stock := resize(item.Stock); {
		case c.sale.IsRestored() && stock >= item.Sold && stock <= MaxStock:
			if err := c.makeFree(index, item.Stock-stock); err != nil {
				return undoing{err}
			}
			item.Stock = stock
			item.Available = stock - item.Held - item.Sold
			return nil
		case c.sale.IsClosed:
			return refusal.New(refusal.SaleClosed, "the sale is closed; make a new one for more stock")
		case stock > MaxStock:
			return refusal.New(refusal.OverLimit, "the stock would pass the limit of %d units", MaxStock)
		case stock == 0 && item.Stock == c.sale.Total().Stock:
			return refusal.New(refusal.InvalidQuantity, "the sale would have no stock at all; close it instead")
		case stock < item.Held+item.Sold:
			return refusal.New(refusal.InvalidQuantity, "only free units can be taken away, and %q has %d", item.SKU,
				item.Available)
		default:
			item.Stock = stock
			item.Available = stock - item.Held - item.Sold
			return nil
		}
	})
}
