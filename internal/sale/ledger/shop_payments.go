package ledger

import (
	"context"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
)

// Whether a shop can refund a payment is known only once it has been asked to. So the refusal of such a payment has two
// steps. The first fixes that it gets no units, and the second tells the operator and the buyer what has become of it.

const (
	// undecidedRemedy is the remedy of a refusal between those steps. Its outcome is its code after undecidedPrefix.
	undecidedRemedy = "undecided"
	undecidedPrefix = "undecided:"
	// GivenBack is the outcome of a refused payment that the shop has refunded, so the operator need not.
	GivenBack Outcome = "given_back"
)

// NeedsRemedy reports whether a payment is refused, and waits for NoteRemedy.
func (o Outcome) NeedsRemedy() bool { return strings.HasPrefix(string(o), undecidedPrefix) }

// code returns that of a refused payment's refusal.
func (o Outcome) code() refusal.Code {
	if o == GivenBack {
		return refusal.HoldExpired
	}
	return refusal.Code(strings.TrimPrefix(string(o), undecidedPrefix))
}

// ShopPayment is an order in the connected shop.
type ShopPayment struct {
	ID string
	// IsPaid is false while the money has yet to come. The units then stay held without a deadline.
	IsPaid bool
	// ExceedsHold is set for an order that has been changed to take more of the sale's stock than its hold has.
	ExceedsHold bool
	// IsRevived is set for an order that has been paid after it was cancelled, so that an earlier remedy is not enough.
	IsRevived bool
}

// TakeShopPayment gives an order its hold's units, or refuses it. It returns the outcome, and may be repeated.
func (l *Ledger) TakeShopPayment(ctx context.Context, key Key, paid ShopPayment, queues Queues) (Outcome, error) {
	var outcome Outcome
	_, err := l.onPayment(ctx, key, paid.ID, func(c *change, hold *Hold, payment *Payment) {
		switch {
		case c.sale.IsRestored():
			c.isUndecided = true
		case payment.Outcome == "" && paid.ExceedsHold:
			if hold.canLapse() {
				c.move(hold, Released)
			}
			c.refuse(hold, payment, refusal.HoldExpired, undecidedRemedy)
		case payment.Outcome == "":
			c.confirm(hold, payment, queues, undecidedRemedy)
		case payment.Outcome == Outcome(refusal.CaptureFailed):
			c.refuse(hold, payment, refusal.HoldExpired, undecidedRemedy)
		case paid.IsRevived:
			c.reopenRefusal(hold, payment)
		}
		if paid.IsPaid && !c.isUndecided {
			c.capture(hold, payment)
		}
		outcome = payment.Outcome
	})
	if outcome != "" && refusal.CodeOf(err) == outcome.code() {
		return outcome, nil
	}
	return outcome, err
}

// reopenRefusal takes back the count of a remedy, which the next one makes again.
func (c *change) reopenRefusal(hold *Hold, payment *Payment) {
	switch payment.Outcome {
	case GivenBack:
		c.sale.GivenBack--
	case Outcome(refusal.HoldExpired), Outcome(refusal.AlreadyPaid):
		c.sale.RefundsRequired--
	default:
		return
	}
	c.refuse(hold, payment, payment.Outcome.code(), undecidedRemedy)
}

// NoteRemedy completes a refusal. Unless the shop has refunded the payment, it joins those that the operator must.
func (l *Ledger) NoteRemedy(ctx context.Context, key Key, paymentID string, isRefunded bool) error {
	key.IsGivenBack = isRefunded
	_, err := l.onPayment(ctx, key, paymentID, func(c *change, hold *Hold, payment *Payment) {
		if !payment.Outcome.NeedsRemedy() {
			return
		}
		c.refuse(hold, payment, payment.Outcome.code(), "refund")
		if isRefunded {
			payment.Outcome = GivenBack
		}
	})
	if code := refusal.CodeOf(err); code == refusal.HoldExpired || code == refusal.AlreadyPaid {
		return nil
	}
	return err
}

// PaymentsOf returns the outcomes of a hold's payments, by their ids.
func (l *Ledger) PaymentsOf(ctx context.Context, key Key) (map[string]Outcome, error) {
	outcomes := map[string]Outcome{}
	err := l.view(ctx, key.Sale, func(tx Tx, _ *Sale) error {
		payments, err := tx.Payments(PaymentFilter{HoldID: key.Hold, Limit: maxPaymentsOfHold})
		for _, payment := range payments {
			outcomes[payment.ID] = payment.Outcome
		}
		return err
	})
	return outcomes, err
}
