package ledger_test

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/testenv"
)

func TestUnitsGoToTheNextInTheQueueAndNeverPastTheStock(t *testing.T) {
	d := newDrop(t, 3)
	d.join("ann", 2)
	d.join("bo", 2)
	d.join("cy", 1)
	d.advance()
	testenv.Same(t, d.states(), []string{"ann held", "bo held"})
	partial, err := d.Fetch(t.Context(), key("bo"))
	testenv.Must(t, err)
	testenv.Same(t, partial.Quantity, 1)

	released, err := d.Release(t.Context(), key("ann"))
	testenv.Must(t, err)
	testenv.Same(t, released.Amount, "39.80")
	d.advance()
	testenv.Same(t, d.states(), []string{"ann released", "bo held", "cy held"})
	testenv.Same(t, d.units(), units{available: 1, held: 2})
}

func TestAUserHasOneHoldAtATime(t *testing.T) {
	d := newDrop(t, 2, "ann", "ann", "bo")
	testenv.Same(t, d.states(), []string{"ann held", "bo held"})
}

func TestAHoldRunsForItsWholeTime(t *testing.T) {
	for name, interrupt := range map[string]func(*drop){
		"without a break":          func(*drop) {},
		"when the server is down":  func(d *drop) { d.now = d.now.Add(time.Hour) },
		"when the clock goes back": func(d *drop) { d.now = d.now.Add(-time.Hour) },
		"when the sale is paused": func(d *drop) {
			testenv.Must(d.t, d.Pause(d.t.Context(), saleID))
			d.pass(2 * holdTime)
			testenv.Must(d.t, d.Resume(d.t.Context(), saleID, false))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, 1, "ann")
			d.pass(time.Second)
			interrupt(d)
			d.advance()
			d.pass(holdTime - 2*time.Second)
			testenv.Same(t, d.states(), []string{"ann held"})
			d.pass(time.Second)
			testenv.Same(t, d.states(), []string{"ann expired"})
		})
	}
}

func TestOnlyAFetchedHoldOutlastsTheClaimTime(t *testing.T) {
	d := newDrop(t, 2)
	testenv.Must(t, d.Amend(t.Context(), saleID, nil, func(sale *ledger.Sale) { sale.Terms.ClaimMs = claimTime.Milliseconds() }))
	d.join("ann", 1)
	d.join("bo", 1)
	d.advance()
	testenv.Same(t, d.codeOf(d.Fetch(t.Context(), key("ann"))), "")
	d.pass(claimTime)
	testenv.Same(t, d.states(), []string{"ann held", "bo expired"})
}

func TestAClosedSaleMakesNoMoreHolds(t *testing.T) {
	d := newDrop(t, 1, "ann", "bo")
	testenv.Must(t, d.Close(t.Context(), saleID, false))
	d.pass(holdTime)
	testenv.Same(t, d.states(), []string{"ann expired"})
}

func TestOnlyFreeUnitsCanBeTakenAway(t *testing.T) {
	d := newDrop(t, 3, "ann", "bo")
	testenv.Same(t, d.pay("ann", "pay-1"), "")
	restock := func(stock int) error { return d.Restock(t.Context(), saleID, 0, func(int) int { return stock }) }
	testenv.Same(t, refusal.CodeOf(restock(1)), refusal.InvalidQuantity)
	testenv.Must(t, restock(2))
	testenv.Same(t, d.units(), units{held: 1, sold: 1})
}

func TestCountersThatDifferFromTheHoldsPauseTheSale(t *testing.T) {
	d := newDrop(t, 1, "ann")
	testenv.Must(t, d.Amend(t.Context(), saleID, nil, func(sale *ledger.Sale) {
		sale.Items[0].Held = 0
		sale.Items[0].Available = 1
	}))
	_, divergence, err := d.Audit(t.Context(), saleID)
	testenv.Must(t, err)
	testenv.Same(t, divergence, 1)
	d.join("bo", 1)
	d.advance()
	testenv.Same(t, d.states(), []string{"ann held"})

	testenv.Same(t, refusal.CodeOf(d.Resume(t.Context(), saleID, false)), refusal.Diverged)
	testenv.Must(t, d.Resume(t.Context(), saleID, true))
	testenv.Same(t, d.units(), units{held: 1})
}

// Personal data is deleted some time after the last change.
func TestAClockThatGoesBackDoesNotAgeASale(t *testing.T) {
	d := newDrop(t, 1, "ann")
	before := d.sale().ChangedAt
	d.now = d.now.AddDate(-1, 0, 0)
	testenv.Same(t, d.pay("ann", "pay-1"), "")
	testenv.Same(t, d.sale().ChangedAt, before)
}

func TestAnAccountCanHaveManySupersededHoldsAndPayNone(t *testing.T) {
	d := newDrop(t, 1, "ann")
	isFree, err := d.Supersede(t.Context(), key("ann"))
	testenv.Must(t, err)
	testenv.Same(t, isFree, false)
	for range 2 {
		d.pass(holdTime)
		isFree, err = d.Supersede(t.Context(), key("ann"))
		testenv.Must(t, err)
		testenv.Same(t, isFree, true)
		d.join("ann", 1)
		d.advance()
	}
	testenv.Same(t, d.states(), []string{"ann expired", "ann expired", "ann held"})
	holds, err := d.Holds(t.Context(), saleID, ledger.HoldFilter{Limit: 1})
	testenv.Must(t, err)
	_, err = d.Confirm(t.Context(), ledger.Key{Sale: saleID, Hold: holds[0].ID}, "old", d.waiting)
	testenv.Same(t, refusal.CodeOf(err), refusal.HoldExpired)
}
