package ledger

import (
	"context"
	"math"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

const maxPaymentsOfHold = 100

var paymentRefusals = map[Outcome]string{
	Outcome(refusal.HoldExpired): "the hold has ended and its units have gone to others; " +
		"refund this payment, or void it",
	Outcome(refusal.AlreadyPaid):   "another payment has paid for the hold; refund this one, or void it",
	Outcome(refusal.CaptureFailed): "the capture of this payment has failed, so it has no units; void it",
}

func (o Outcome) refusal() error {
	if message, isRefused := paymentRefusals[Outcome(o.code())]; isRefused {
		return refusal.New(o.code(), "%s", message)
	}
	return nil
}

// Authorise takes a payment that a provider has authorised. If the ledger confirms it, the units
// stay held without a deadline until Capture. If it refuses, the payment is to be voided.
func (l *Ledger) Authorise(ctx context.Context, key Key, paymentID string, queues Queues) (*Reservation, error) {
	return l.onPayment(ctx, key, paymentID, func(c *change, hold *Hold, payment *Payment) {
		if payment.Outcome == "" {
			c.confirm(hold, payment, queues, "void")
		}
	})
}

// Confirm takes a payment whose money is already taken: Authorise and Capture in one.
func (l *Ledger) Confirm(ctx context.Context, key Key, paymentID string, queues Queues) (*Reservation, error) {
	return l.onPayment(ctx, key, paymentID, func(c *change, hold *Hold, payment *Payment) {
		if payment.Outcome == "" {
			c.confirm(hold, payment, queues, "refund")
		}
		c.capture(hold, payment)
	})
}

// Capture notes how the capture of a confirmed payment went. A failure frees the units.
func (l *Ledger) Capture(ctx context.Context, key Key, paymentID string, hasFailed bool) (*Reservation, error) {
	reservation, err := l.onPayment(ctx, key, paymentID, func(c *change, hold *Hold, payment *Payment) {
		if !hasFailed {
			c.capture(hold, payment)
		} else if payment.Outcome == Confirmed {
			payment.Outcome = Outcome(refusal.CaptureFailed)
			hold.PaymentID = ""
			c.move(hold, Released)
		}
	})
	if hasFailed && refusal.CodeOf(err) == refusal.CaptureFailed {
		return l.Fetch(ctx, key)
	}
	return reservation, err
}

// onPayment gives work a payment, without an outcome if it is new, and stores and answers the outcome that work leaves.
func (l *Ledger) onPayment(
	ctx context.Context, key Key, paymentID string, work func(*change, *Hold, *Payment),
) (*Reservation, error) {
	return l.onHold(ctx, key, func(c *change, hold *Hold) error {
		payment, err := c.findPayment(hold, paymentID)
		if err != nil {
			return err
		}
		before := payment.Outcome
		c.isGivenBack = key.IsGivenBack
		work(c, hold, payment)
		switch {
		case c.isUndecided && c.sale.IsRestored():
			return ErrRestored
		case c.isUndecided:
			return refusal.New(refusal.Unavailable,
				"the hold has ended, and the sale is paused for a fault; confirm this payment again later")
		case payment.Outcome == "":
			return refusal.New(refusal.UnknownPayment, "the hold has no such payment; confirm it first")
		case payment.Outcome != before:
			c.try(c.tx.PutPayment(payment))
		}
		return payment.Outcome.refusal()
	})
}

func (c *change) findPayment(hold *Hold, id string) (*Payment, error) {
	found, err := c.tx.Payments(PaymentFilter{ID: id, Limit: 1})
	if len(found) > 0 && found[0].HoldID != hold.ID {
		return nil, refusal.New(refusal.PaymentUsed,
			"the payment id belongs to another hold of this sale; each hold needs a payment of its own")
	}
	if len(found) > 0 || err != nil {
		return &append(found, Payment{})[0], err
	}
	others, err := c.tx.Payments(PaymentFilter{HoldID: hold.ID, Limit: maxPaymentsOfHold})
	if len(others) == maxPaymentsOfHold {
		return nil, refusal.New(refusal.OverLimit,
			"the hold has had the limit of %d payments; this one is not recorded, so refund it", maxPaymentsOfHold)
	}
	return &Payment{ID: id, HoldID: hold.ID}, err
}

func (c *change) confirm(hold *Hold, payment *Payment, queues Queues, remedy string) {
	switch {
	case c.sale.IsRestored():
		c.isUndecided = true
	case hold.IsSuperseded:
		// The account has another hold, and must not get the units of both.
		c.refuse(hold, payment, refusal.HoldExpired, remedy)
	case hold.PaymentID == "" && hold.State != Held && !c.knowsSpare(queues):
	case hold.PaymentID != "":
		c.refuse(hold, payment, refusal.AlreadyPaid, remedy)
	case hold.State != Held && c.spare(hold.Item, queues) < hold.Quantity:
		c.refuse(hold, payment, refusal.HoldExpired, remedy)
	default:
		if hold.State == Held {
			hold.ExpiresAt += c.sale.lostTime(c.now)
		}
		payment.Outcome = Confirmed
		hold.PaymentID = payment.ID
		c.move(hold, Held)
	}
}

// knowsSpare is false without the queue, and while the counters cannot be trusted.
// A late payment then has no outcome yet.
func (c *change) knowsSpare(queues Queues) bool {
	c.isUndecided = queues == nil
	if c.sale.IsPaused && queues != nil {
		_, divergence, err := audit(c.tx, c.sale)
		c.try(err)
		c.isUndecided = divergence > 0
	}
	return !c.isUndecided
}

// spare returns an item's free units that nobody is waiting for.
func (c *change) spare(index int, queues Queues) int {
	item := &c.sale.Items[index]
	if c.sale.IsClosed {
		return item.Available
	}
	return item.Available - queues.Wanted(index, item.Cursor, math.MaxInt)
}

// capture notes that a payment's money is taken.
func (c *change) capture(hold *Hold, payment *Payment) {
	switch payment.Outcome {
	case Confirmed:
		payment.Outcome = Captured
		c.move(hold, Sold)
		c.notify(outbox.OrderConfirmed, c.sale.reservation(hold, c.now))
		c.mail(outbox.OrderConfirmed, hold)
		c.feed(order.Sale, hold)
	case Outcome(refusal.CaptureFailed):
		c.refuse(hold, payment, refusal.HoldExpired, "refund")
	}
}

func (c *change) refuse(hold *Hold, payment *Payment, code refusal.Code, remedy string) {
	payment.Outcome = Outcome(code)
	c.isDirty = true
	if remedy == undecidedRemedy {
		payment.Outcome = undecidedPrefix + payment.Outcome
		return
	}
	if c.isGivenBack {
		c.sale.GivenBack++
		remedy = "automatic"
	} else {
		c.sale.RefundsRequired++
	}
	r := c.sale.reservation(hold, c.now)
	c.mail(outbox.RefundRequired, hold)
	c.notify(outbox.RefundRequired, map[string]any{
		"payment_id": payment.ID,
		"reason":     code,
		"remedy":     remedy,
		"hold_id":    r.ID,
		"sale_id":    r.SaleID,
		"user_id":    r.UserID,
		"sku":        r.SKU,
		"quantity":   r.Quantity,
	})
}

// Refund notes that a sold hold's money has gone back. Its units stay counted as sold unless they are restocked.
func (l *Ledger) Refund(ctx context.Context, key Key, restock bool) (*Reservation, error) {
	return l.onHold(ctx, key, func(c *change, hold *Hold) error {
		if hold.State == Sold {
			hold.IsRestocked = restock
			c.move(hold, Refunded)
			c.feed(order.Return, hold)
		} else if hold.State != Refunded {
			return refusal.New(refusal.NotSold, "the hold is %s, so there is no purchase to refund; "+
				"an authorised payment is undone by a capture with failed", hold.State)
		}
		return nil
	})
}

// feed queues an order event. The hold's id is its identity, so a second delivery counts for nothing.
// It names no buyer, since the rankings keep events for longer than a sale keeps personal data.
func (c *change) feed(kind order.Type, hold *Hold) {
	if terms := &c.sale.Terms; !terms.FeedsRankings || terms.IsPractice {
		return
	}
	item := &c.sale.Items[hold.Item]
	event := order.Event{
		Type:    kind,
		OrderID: hold.ID,
		Time:    c.now,
		Item:    order.Item{ProductID: item.ProductID, Units: order.Units(hold.Quantity) * order.Unit, HasUnits: true},
	}
	if amount, err := decimal.Parse(times(item.Price, hold.Quantity), order.MoneyPlaces); kind == order.Return {
		event.EventID = "refund"
	} else if err == nil {
		event.Amount = order.Money(amount)
		event.Currency = c.sale.Terms.Currency
	}
	var batch order.Batch
	batch.Add(&event)
	c.try(c.tx.AddMessage(outbox.New(outbox.Rankings, kind.String(), c.sale.ID, c.now, batch.Bytes())))
}

// RefusedPayments lists the payments that are to be refunded or voided.
func (l *Ledger) RefusedPayments(ctx context.Context, id string, after int64, limit int) (payments []Payment, _ error) {
	err := l.view(ctx, id, func(tx Tx, _ *Sale) (err error) {
		payments, err = tx.Payments(PaymentFilter{IsToRefund: true, After: after, Limit: limit})
		return err
	})
	return payments, err
}
