package ledger

import (
	"context"
	"slices"
)

// audit returns the items as their holds would have them, and by how many units the counters differ from that.
func audit(tx Tx, sale *Sale) (counted []Item, divergence int, _ error) {
	units, err := tx.Units()
	if err != nil {
		return nil, 0, err
	}
	counted = slices.Clone(sale.Items)
	for i, kept := range sale.Items {
		item := &counted[i]
		item.Held = units[UnitsKey{i, Held, false}]
		item.Sold = units[UnitsKey{i, Sold, false}] + units[UnitsKey{i, Refunded, false}]
		item.Available = item.Stock - item.Held - item.Sold
		divergence += max(distance(item.Held, kept.Held)+distance(item.Sold, kept.Sold),
			distance(item.Available, kept.Available))
	}
	return counted, divergence, nil
}

func distance(a, b int) int { return max(a-b, b-a) }

// Audit checks a sale's counters against its holds. Any difference pauses the sale.
func (l *Ledger) Audit(ctx context.Context, id string) (sale *Sale, divergence int, _ error) {
	err := l.view(ctx, id, func(tx Tx, found *Sale) (err error) {
		sale = found
		_, divergence, err = audit(tx, sale)
		return err
	})
	if divergence > 0 && !sale.IsPaused {
		err = l.Pause(ctx, id)
	}
	return sale, divergence, err
}
