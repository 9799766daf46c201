package ledger_test

import (
	"testing"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/testenv"
)

func (d *drop) countMessages(kind string) int {
	messages, err := d.db.Messages(d.t.Context(), outbox.Filter{Type: kind, Limit: 100})
	testenv.Must(d.t, err)
	return len(messages)
}

func TestAPaymentCountsOnceHoweverOftenItIsSent(t *testing.T) {
	d := newDrop(t, 2, "ann", "bo")
	for range 2 {
		testenv.Same(t, d.pay("ann", "pay-1"), "")
		testenv.Same(t, d.pay("ann", "pay-2"), refusal.AlreadyPaid)
		testenv.Same(t, d.pay("bo", "pay-1"), refusal.PaymentUsed)
	}
	testenv.Same(t, d.units(), units{held: 1, sold: 1})
	testenv.Same(t, d.sale().RefundsRequired, 1)
	testenv.Same(t, []int{d.countMessages(outbox.OrderConfirmed), d.countMessages(outbox.RefundRequired)}, []int{1, 1})
}

func TestALatePayment(t *testing.T) {
	for name, c := range map[string]struct {
		afterExpiry func(*drop)
		want        refusal.Code
		wantUnits   units
	}{
		"takes a unit that nobody wants": {afterExpiry: func(*drop) {}, wantUnits: units{sold: 1}},
		"yields to one who waits": {
			afterExpiry: func(d *drop) { d.join("bo", 1) },
			want:        refusal.HoldExpired,
			wantUnits:   units{available: 1},
		},
		"yields to one who holds the unit": {
			afterExpiry: func(d *drop) {
				d.join("bo", 1)
				d.advance()
			},
			want:      refusal.HoldExpired,
			wantUnits: units{held: 1},
		},
		"takes a unit that a closed sale will give to nobody": {
			afterExpiry: func(d *drop) {
				d.join("bo", 1)
				testenv.Must(d.t, d.Close(d.t.Context(), saleID, false))
			},
			wantUnits: units{sold: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, 1, "ann")
			d.pass(holdTime)
			c.afterExpiry(d)
			testenv.Same(t, d.pay("ann", "pay-1"), c.want)
			testenv.Same(t, d.units(), c.wantUnits)
		})
	}
}

func TestARefusedPaymentStaysRefusedWhenUnitsComeBack(t *testing.T) {
	d := newDrop(t, 1, "ann", "bo")
	d.pass(holdTime)
	testenv.Same(t, d.pay("ann", "pay-1"), refusal.HoldExpired)
	d.pass(holdTime)
	testenv.Same(t, d.pay("ann", "pay-1"), refusal.HoldExpired)
	testenv.Same(t, d.units(), units{available: 1})
}

func TestAnAuthorisedPaymentKeepsItsUnitUntilTheCapture(t *testing.T) {
	for name, c := range map[string]struct {
		hasFailed bool
		want      []string
	}{
		"which succeeds": {want: []string{"ann sold"}},
		"which fails":    {hasFailed: true, want: []string{"ann released", "bo held"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, 1, "ann", "bo")
			testenv.Same(t, d.codeOf(d.Authorise(t.Context(), key("ann"), "pay-1", d.waiting)), "")
			d.pass(2 * holdTime)
			testenv.Same(t, d.codeOf(d.Release(t.Context(), key("ann"))), refusal.AlreadyPaid)
			testenv.Same(t, d.states(), []string{"ann held"})

			testenv.Same(t, d.codeOf(d.Capture(t.Context(), key("ann"), "pay-1", c.hasFailed)), "")
			d.advance()
			testenv.Same(t, d.states(), c.want)
		})
	}
}

func TestARefund(t *testing.T) {
	for name, c := range map[string]struct {
		restock bool
		want    units
	}{
		"leaves the unit sold":   {want: units{sold: 1}},
		"restocks it on request": {restock: true, want: units{available: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, 1, "ann")
			testenv.Same(t, d.codeOf(d.Refund(t.Context(), key("ann"), c.restock)), refusal.NotSold)
			testenv.Same(t, d.pay("ann", "pay-1"), "")
			testenv.Same(t, d.codeOf(d.Refund(t.Context(), key("ann"), c.restock)), "")
			// The first refund has settled it.
			testenv.Same(t, d.codeOf(d.Refund(t.Context(), key("ann"), !c.restock)), "")
			testenv.Same(t, d.units(), c.want)
			testenv.Same(t, []int{d.countMessages("sale"), d.countMessages("return")}, []int{1, 1})
		})
	}
}

func TestARestoredSaleTakesNoPaymentAndDoesNotResume(t *testing.T) {
	d := newDrop(t, 2, "ann")
	testenv.Must(t, d.MarkRestored(t.Context()))
	d.join("bo", 1)
	d.advance()
	testenv.Same(t, d.pay("ann", "pay-1") != "", true)
	testenv.Same(t, refusal.CodeOf(d.Resume(t.Context(), saleID, true)), refusal.Unreconciled)
	testenv.Same(t, d.states(), []string{"ann held"})
}
