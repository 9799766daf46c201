package sales_test

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAShopperWhoWasAwayCanJoinTheBackOfTheLine(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"claim": "5s"`)
	d.Enter("bo", "")
	d.Wait(time.Second)
	d.Enter("ann", "")
	d.Checkout("bo", "release", "").Want(t)
	d.Wait(7 * time.Second)
	missed := d.Place("ann").Hold
	testenv.Same(t, [2]any{missed.State, missed.IsUnclaimed}, [2]any{ledger.Expired, true})
	testenv.Same(t, missed.ExpiresAt.Sub(missed.GrantedAt), 5*time.Second)

	d.LineUp("cy")
	testenv.Same(t, d.Enter("ann", "").Hold.ID, missed.ID)
	again := d.Enter("ann", `"again": true`)
	testenv.Same(t, *again.Position, 4)
	testenv.Same(t, d.Enter("ann", `"again": true`).EntryID, again.EntryID)
	d.Enter("bo", `"again": true`)
	d.Expect("ann standby, bo released, cy holding")

	d.Checkout("cy", "release", "").Want(t)
	d.Wait(time.Second)
	second := d.Enter("ann", `"again": true`).Hold
	testenv.Same(t, second.State == ledger.Held && second.ID != missed.ID, true)
	s.OK("POST "+d.Path+"/restock", `{"quantity": 5}`)
	s.Call("checkout", "POST /v1/holds/"+missed.ID+"/confirm", `{"payment_id": "old"}`).Refused(t, 409, "hold_expired")
	s.Call("checkout", "POST /v1/holds/"+second.ID+"/confirm", `{"payment_id": "new"}`).Want(t)
	testenv.Same(t, d.Stock(), "open 5/0/1")
}

func TestLeavingTheLineKeepsAHoldThatHasComeMeanwhile(t *testing.T) {
	d := apitest.SaleShop(t).Sale("drop", 1, "")
	d.LineUp("ann bo")
	for _, user := range []string{"ann", "bo"} {
		d.Call(d.Passes[user], "DELETE "+d.Path+"/me?keep_hold=true", "").Want(t)
	}
	d.Expect("ann holding, bo released")
}

func TestAPartyGetsAllOrNothing(t *testing.T) {
	d := apitest.SaleShop(t).Sale("drop", 5, `"per_buyer": 4, "all_or_nothing": true`)
	d.Enter("ann", `"quantity": 2`)
	d.Enter("party", `"quantity": 4`)
	d.Enter("pair", `"quantity": 2`)
	d.LineUp("single")
	// The party may yet get ann's two, so nobody overtakes it.
	d.Expect("ann holding, party waiting, pair waiting, single waiting")

	d.Checkout("ann", "release", "").Want(t)
	d.Wait(time.Second)
	testenv.Same(t, d.Hold("party").Quantity, 4)
	d.Expect("pair waiting, single waiting")

	d.Pay("party", "p").Want(t)
	d.Wait(time.Second)
	d.Expect("pair passed_over, single holding")
	d.Enter("pair", `"again": true, "quantity": 1`)
	d.Checkout("single", "release", "").Want(t)
	d.Wait(time.Second)
	d.Expect("pair holding")
}

func TestAWaitingListIsServedByRefundsAndRestocks(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	d.LineUp("ann bo")
	d.Pay("ann", "a").Want(t)
	d.TryEnter("cy", "").Refused(t, 409, "sold_out")

	d.Put(`"waiting_list": true`).Want(t)
	d.LineUp("cy")
	d.Expect("bo waitlisted, cy waitlisted")
	d.Checkout("ann", "refund", `{"restock": true}`).Want(t)
	d.Wait(time.Second)
	d.Expect("bo holding, cy standby")
	d.Pay("bo", "b").Want(t)
	s.OK("POST "+d.Path+"/restock", `{"quantity": 1}`)
	d.Wait(time.Second)
	d.Expect("cy holding")
}

func TestOnlyInvitedShoppersEnterBeforeRegistration(t *testing.T) {
	s := apitest.SaleShop(t)
	opening := `"order": "lottery", "opens_at": "` + s.In(24*time.Hour) + `"`
	s.Sale("public", 1, opening).Admit("ann", "").Refused(t, 409, "not_open")

	d := s.Sale("private", 1, opening+`, "invited": ["ann", "bo"]`)
	testenv.Same(t, d.Enter("ann", "").IsLate, false)
	s.Advance(24 * time.Hour)
	d.Wait(time.Second)
	testenv.Same(t, d.Enter("bo", "").IsLate, true)
	d.Expect("ann holding, bo standby")
}

func TestAPartyStaysOnTheWaitingListUntilASmallerOneCanUseTheUnits(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"per_buyer": 3, "all_or_nothing": true`)
	d.LineUp("ann")
	d.Pay("ann", "a").Want(t)
	d.Put(`"waiting_list": true`).Want(t)
	d.Enter("pair", `"quantity": 2`)
	d.Enter("trio", `"quantity": 3`)
	restock := func() {
		s.OK("POST "+d.Path+"/restock", `{"quantity": 1}`)
		d.Wait(time.Second)
	}
	restock()
	d.Expect("pair waiting, trio waiting")
	restock()
	d.Pay("pair", "p").Want(t)
	restock()
	d.LineUp("single")
	d.Expect("trio passed_over, single holding")
}

func TestAPartyDoesNotHoldUpTheLineForAPaymentThatHasNoDeadline(t *testing.T) {
	d := apitest.SaleShop(t).Sale("drop", 2, `"per_buyer": 2, "all_or_nothing": true`)
	d.LineUp("ann")
	d.Checkout("ann", "confirm", `{"payment_id": "transfer", "authorised": true}`).Want(t)
	d.Enter("pair", `"quantity": 2`)
	d.LineUp("single")
	d.Expect("pair passed_over, single holding")
}

func TestNoUnitGoesToAShopperWhoIsErased(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"waiting_list": true`)
	d.LineUp("ann bo")
	d.Wait(21 * time.Second)
	d.Enter("ann", `"again": true`)
	testenv.Contains(t, s.OK("POST /v1/buyers/erase", `{"buyers": ["ann"]}`), "still waits in its line")

	d.Pay("bo", "b").Want(t)
	d.LineUp("cy")
	s.OK("POST /v1/buyers/erase", `{"buyers": ["ann"]}`)
	s.OK("POST "+d.Path+"/restock", `{"quantity": 1}`)
	d.Wait(time.Second)
	d.Expect("cy holding")
}
