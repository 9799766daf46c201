package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// A ledger that comes from a backup lacks what was sold after it, so any unit that it shows as free or held may have
// been paid for. The invariant is that a restored sale gives no unit to anybody until the operator has said that its
// counts are right: it stays paused, and it judges no new payment, not even one for an open hold, since that hold may
// have expired and its units gone to another buyer. Only Record and Restock take units meanwhile.

// IsRestored reports whether the sale has come from a backup, and is not yet reconciled.
func (s *Sale) IsRestored() bool { return s.RestoredFrom != 0 }

// ErrRestored is the refusal of a checkout's call that must wait for the sale to be reconciled.
var ErrRestored = refusal.New(refusal.Unavailable,
	"the sale was restored from a backup, and takes no payment until its operator has reconciled it; try again later")

// MarkRestored pauses each sale that may have sold since the store was backed up. It is safe to repeat.
// It passes over a sale whose record is damaged, since nothing is sold from that.
func (l *Ledger) MarkRestored(ctx context.Context) error {
	ids, err := l.Store.Sales(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := l.Store.Update(ctx, id, markRestored)
		if err != nil && !errors.Is(err, stored.ErrDamaged) && !errors.Is(err, ErrUnknownSale) {
			return fmt.Errorf("sale %s cannot be paused after the restore: %w", id, err)
		}
	}
	return nil
}

func markRestored(tx Tx) error {
	sale, err := saleIn(tx)
	if err != nil {
		return err
	}
	maySell, err := maySell(tx, sale)
	if err != nil || !maySell {
		return err
	}
	// SeenAt stays, so that open holds get back all the time since then.
	sale.IsPaused = true
	sale.RestoredFrom = cmp.Or(sale.RestoredFrom, sale.SeenAt)
	// A server that is still running has seen later versions than the backup's, and takes only a higher one.
	// No sale changes more often than there have been milliseconds.
	sale.Version = max(sale.Version+1, int64(tx.Now()))
	sale.QueueVersion = sale.Version
	return tx.PutSale(sale)
}

// maySell reports whether a unit can still go to somebody. A sale that was sold out may have been restocked since,
// and in a closed one a late payment can take a free unit.
func maySell(tx Tx, sale *Sale) (bool, error) {
	if sale.IsErased {
		return false, nil
	}
	if !sale.IsClosed || !sale.IsOver() || sale.OpenCheckouts > 0 {
		return true, nil
	}
	units, err := tx.Units()
	for i, item := range sale.Items {
		if item.Available > 0 && units[UnitsKey{i, Expired, false}]+units[UnitsKey{i, Released, false}] > 0 {
			return true, nil
		}
	}
	return false, err
}

// MarkReconciled takes the operator's word that a restored sale's counts are right. The sale stays paused.
func (l *Ledger) MarkReconciled(ctx context.Context, id string) error {
	return l.Amend(ctx, id, nil, func(sale *Sale) { sale.RestoredFrom = 0 })
}

// Purchase is one that the shop has a payment for.
type Purchase struct {
	PaymentID string `json:"payment_id"`
	HoldID    string `json:"hold_id,omitempty" doc:"With it, the shop's later calls on the hold work, and the lists count the purchase."`
	UserID    string `json:"user_id,omitempty" doc:"With it, the buyer gets no second hold."`
	SKU       string `json:"sku,omitempty" doc:"Needed where there are several items, unless the sale has the hold."`
	Quantity  int    `json:"quantity,omitempty" doc:"Needed where a buyer may take several units, unless the sale has the hold."`
}

// Record adds to a restored sale the purchases that it lacks, all or none, and returns how many those are.
// It queues no webhook for them, since the shop has had those before.
func (l *Ledger) Record(ctx context.Context, id string, purchases []Purchase) (added int, _ error) {
	err := l.update(ctx, id, func(c *change) error {
		if !c.sale.IsRestored() {
			return refusal.New(refusal.NotRestored,
				"purchases are recorded only while a restored sale waits to be reconciled")
		}
		added = 0
		for i := range purchases {
			isNew, err := c.record(&purchases[i])
			if code := refusal.CodeOf(err); code != "" {
				return undoing{refusal.New(code, "payment %q: %v", purchases[i].PaymentID, err)}
			}
			if err != nil {
				return err
			}
			if isNew {
				added++
			}
		}
		return nil
	})
	return added, err
}

func (c *change) record(purchase *Purchase) (isNew bool, _ error) {
	known, err := c.tx.Payments(PaymentFilter{ID: purchase.PaymentID, Limit: 1})
	if err != nil {
		return false, err
	}
	hold, err := c.holdOf(purchase, known)
	if err != nil {
		return false, err
	}
	if len(known) > 0 && known[0].Outcome != Confirmed {
		return false, nil
	}
	// An event under another hold id than the lost one's would count twice wherever that one has survived.
	feeds := hold != nil || purchase.HoldID != ""
	if hold == nil {
		hold, err = c.newRecordedHold(purchase)
		if err != nil {
			return false, err
		}
	}
	if hold.State == Sold || hold.State == Refunded {
		return false, refusal.New(refusal.AlreadyPaid, "payment %q has paid for its hold; leave it out", hold.PaymentID)
	}
	if hold.IsSuperseded {
		return false, refusal.New(refusal.HoldExpired, "its hold has expired, and the buyer has had another; "+
			"name that one, or refund the payment")
	}
	if hold.State != Held {
		if err := c.makeFree(hold.Item, hold.Quantity); err != nil {
			return false, err
		}
	}
	if hold.PaymentID != "" && hold.PaymentID != purchase.PaymentID {
		// The hold awaited the capture of another payment, which must have failed for this one to succeed.
		c.try(c.tx.PutPayment(&Payment{ID: hold.PaymentID, HoldID: hold.ID, Outcome: Outcome(refusal.CaptureFailed)}))
	}
	hold.PaymentID = purchase.PaymentID
	c.move(hold, Sold)
	c.try(c.tx.PutPayment(&Payment{ID: purchase.PaymentID, HoldID: hold.ID, Outcome: Captured}))
	if feeds {
		c.feed(order.Sale, hold)
	}
	return true, c.err
}

// holdOf returns the hold that a purchase names, or else that of its payment. It returns nil if the sale has none.
func (c *change) holdOf(purchase *Purchase, known []Payment) (*Hold, error) {
	keys := []Key{{Hold: purchase.HoldID}, {User: purchase.UserID}}
	if len(known) > 0 {
		keys = append(keys, Key{Hold: known[0].HoldID})
	}
	var hold *Hold
	for _, key := range keys {
		found, err := key.find(c.tx)
		switch {
		case errors.Is(err, ErrUnknownHold):
		case err != nil:
			return nil, err
		case hold != nil && hold.ID != found.ID:
			return nil, refusal.New(refusal.PaymentUsed, "its payment_id, hold_id and user_id are not all of one hold")
		default:
			hold = found
		}
	}
	if hold == nil {
		return nil, nil
	}
	sku := c.sale.Items[hold.Item].SKU
	if cmp.Or(purchase.SKU, sku) != sku || cmp.Or(purchase.Quantity, hold.Quantity) != hold.Quantity {
		return nil, refusal.New(refusal.InvalidQuantity, "its hold is for %d of %q", hold.Quantity, sku)
	}
	return hold, nil
}

// newRecordedHold returns a hold that has no units yet.
func (c *change) newRecordedHold(purchase *Purchase) (*Hold, error) {
	item := slices.IndexFunc(c.sale.Items, func(item Item) bool { return item.SKU == purchase.SKU })
	if purchase.SKU == "" && len(c.sale.Items) == 1 {
		item = 0
	}
	if item < 0 {
		return nil, refusal.New(refusal.UnknownSKU,
			"the sale lacks its hold, so it needs the sku of one of the sale's items")
	}
	if purchase.Quantity == 0 {
		return nil, refusal.New(refusal.InvalidQuantity,
			"the sale lacks its hold, and a buyer may take several units, so it needs a quantity")
	}
	if purchase.HoldID == "" && purchase.UserID == "" && c.sale.Items[item].Held > 0 {
		return nil, refusal.New(refusal.InvalidBody, "it may have paid for one of the sale's open holds, "+
			"so it needs a hold_id or a user_id; without those, take its units from the stock instead")
	}
	c.sale.Holds++
	c.sale.Recorded++
	return &Hold{
		ID: cmp.Or(purchase.HoldID, "hold_"+rand.Text()), Number: c.sale.Holds, User: purchase.UserID,
		Item: item, Quantity: purchase.Quantity, State: Expired, ExpiresAt: c.now, LapsesAt: c.now,
	}, nil
}

// makeFree ends an item's unpaid holds, the longest due first, until so many units are free.
// Their units were sold after the backup, so they had ended by then, and the shop has heard of that.
func (c *change) makeFree(index, units int) error {
	item := &c.sale.Items[index]
	for item.Available < units {
		unpaid, err := c.tx.Holds(HoldFilter{Item: &index, LapsedAt: math.MaxInt64, Limit: 1})
		if err != nil {
			return err
		}
		if len(unpaid) == 0 {
			return refusal.New(refusal.InvalidQuantity,
				"only %d of %q are unpaid; if the sale was restocked after the backup, restock it again first",
				item.Available, item.SKU)
		}
		unpaid[0].ExpiresAt = c.now
		c.move(&unpaid[0], Expired)
		if c.err != nil {
			return c.err
		}
	}
	return nil
}
