package sales_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

func recordPurchases(d *apitest.Drop, purchases string) apitest.Answer {
	return d.Call("admin", "POST "+d.Path+"/purchases", `{"purchases": [`+purchases+`]}`)
}

func reconcile(d *apitest.Drop) { d.OK("POST "+d.Path+"/resume", `{"reconciled": true}`) }

func TestTheAdviceForSeveralItemsNamesTheFlagThatChoosesOne(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"items": [{"sku": "a", "stock": 1}, {"sku": "b", "stock": 1}]`)
	testenv.Must(t, s.Sales.Live.Ledger.MarkRestored(t.Context()))
	testenv.Contains(t, d.Audit().Restored.Advice, "brisk sale restock drop --sku SKU --add -N")
}

func TestARestoredSaleSellsNoUnitAgain(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 3, `"checkout_url": "https://shop.example/pay", "feed_rankings": true`)
	d.LineUp("ann bo cy di eve")
	d.Pay("ann", "p-ann").Want(t)
	serveBackup := s.BackUp()
	// After the backup bo pays, and di buys the unit that cy has let go.
	d.Pay("bo", "p-bo").Want(t)
	d.Wait(21 * time.Second)
	d.Pay("di", "p-di").Want(t)
	testenv.Same(t, d.Stock(), "sold_out 0/0/3")
	lostHold := d.Hold("di").ID

	serveBackup()
	d.Wait(time.Minute)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, d.Stock(), "paused 0/2/1")
	testenv.Contains(t, s.Logs.String(), "a restored sale is paused", "brisk sale record drop FILE")
	testenv.Contains(t, d.Audit().Restored.Advice, "2026-10-10 12:00:01 UTC", "1 sold and 2 held of 3")
	testenv.Same(t, s.Metric(`sale_unreconciled{sale="drop"}`), 1)

	// Nobody is led to pay, and no payment is judged.
	testenv.Same(t, d.Place("cy").Hold.CheckoutURL, "")
	s.Call("checkout", "GET /v1/holds/"+d.Hold("cy").ID, "").Refused(t, 503, "unavailable")
	d.Pay("cy", "p-cy").Refused(t, 503, "unavailable")
	s.Call("checkout", "POST /v1/holds/"+lostHold+"/confirm", `{"payment_id": "p-di"}`).Refused(t, 503, "unavailable")
	d.Pay("ann", "p-ann").Want(t)
	s.Call("admin", "POST "+d.Path+"/resume", "").Refused(t, 409, "unreconciled")

	paid := fmt.Sprintf(`{"payment_id": "p-ann"}, {"payment_id": "p-di", "hold_id": %q, "user_id": "di"}, {"payment_id": "p-bo", "user_id": "bo"}`, lostHold)
	testenv.Contains(t, recordPurchases(d, paid+`, {"payment_id": "one too many"}`).Refused(t, 422, "invalid_quantity").Detail,
		"one too many", "restock")
	testenv.Same(t, d.Stock(), "paused 0/2/1")
	webhooks := len(s.Queued("type=order.confirmed"))
	testenv.Same(t, testenv.Decode[operator.Recorded](t, recordPurchases(d, paid).Want(t)), operator.Recorded{Added: 2, Known: 1})
	testenv.Same(t, testenv.Decode[operator.Recorded](t, recordPurchases(d, paid).Want(t)), operator.Recorded{Known: 3})
	testenv.Same(t, len(s.Queued("type=order.confirmed")), webhooks)

	reconcile(d)
	d.Wait(time.Minute)
	testenv.Same(t, d.Stock(), "sold_out 0/0/3")
	d.Expect("ann purchased, bo purchased, cy expired, di purchased, eve sold_out")
	d.Pay("cy", "p-cy").Refused(t, 409, "hold_expired")
	recordPurchases(d, paid).Refused(t, 409, "not_restored")

	// The recorded hold has its old id, and its buyer gets no second one.
	s.Call("checkout", "POST /v1/holds/"+lostHold+"/refund", `{"restock": true}`).Want(t)
	d.Wait(time.Second)
	d.Expect("di released, eve holding")
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, d.Stock(), "all_held 0/1/2")
}

func TestASaleThatWasSoldOutAtTheBackupSellsNoRestockAgain(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	d.LineUp("ann bo cy")
	d.Pay("ann", "p-ann").Want(t)
	serveBackup := s.BackUp()
	restock := func() {
		s.OK("POST "+d.Path+"/restock", `{"quantity": 1}`)
		d.Wait(time.Second)
	}
	restock()
	d.Pay("bo", "p-bo").Want(t)

	serveBackup()
	restock()
	testenv.Same(t, d.Stock(), "paused 1/0/1")
	recordPurchases(d, `{"payment_id": "p-bo", "user_id": "bo"}`).Want(t)
	reconcile(d)
	d.Wait(time.Second)
	testenv.Same(t, d.Stock(), "sold_out 0/0/2")
}

func TestAPurchaseThatLeavesItsUnitsOrItsHoldInDoubtIsRefused(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 6, `"per_buyer": 2`)
	d.LineUp("ann")
	s.BackUp()()
	testenv.Contains(t, recordPurchases(d, `{"payment_id": "p", "user_id": "bo"}`).Refused(t, 422, "invalid_quantity").Detail,
		"needs a quantity")
	testenv.Contains(t, recordPurchases(d, `{"payment_id": "p", "quantity": 1}`).Refused(t, 400, "invalid_body").Detail, "open holds")
	recordPurchases(d, `{"payment_id": "p", "user_id": "bo", "quantity": 2}, {"payment_id": "q", "user_id": "ann"}`).Want(t)
	testenv.Same(t, d.Stock(), "paused 3/0/3")
}

func TestARestoredSaleIsReconciledByLoweringItsStock(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 3, "")
	d.LineUp("ann bo")
	s.BackUp()()
	s.OK("POST "+d.Path+"/restock", `{"quantity": -2}`)
	testenv.Same(t, d.Stock(), "paused 0/1/0")
	reconcile(d)
	d.Pay("bo", "p").Want(t)
	testenv.Same(t, d.Stock(), "sold_out 0/0/1")
}

func TestARestoredLotteryIsNeitherDrawnNorClosedNorErasedUntilItIsReconciled(t *testing.T) {
	const keep = "sales: {keep: 1h}"
	s := apitest.SaleShop(t, keep)
	d := s.Sale("drop", 2, fmt.Sprintf(`"order": "lottery", "opens_at": %q, "closes_at": %q`, s.In(time.Minute), s.In(time.Hour)))
	d.Enter("ann", "")
	serveBackup := s.BackUp(keep)
	lost := d.Enter("bo", "")
	s.Advance(2 * time.Minute)

	serveBackup()
	d.Wait(time.Second)
	s.Call("", "GET "+d.Path+"/draw", "").Refused(t, 404, "no_draw")
	testenv.Same(t, d.Enter("bo", fmt.Sprintf(`"receipt": %q`, lost.Receipt)).EntryID, lost.EntryID)
	recordPurchases(d, `{"payment_id": "p", "user_id": "cy"}`).Want(t)
	d.Put(`"items": [{"sku": "b", "stock": 2}]`).Refused(t, 409, "rules_frozen")
	s.Advance(3 * time.Hour)
	d.Wait(3 * time.Second)
	testenv.Same(t, d.Stock(), "paused 1/0/1")

	d.Put(`"closes_at": null`).Want(t)
	reconcile(d)
	d.Wait(time.Second)
	testenv.Same(t, d.Stock(), "all_held 0/1/1")
	testenv.Same(t, strings.Count(s.OK("GET "+d.Path+"/draw", ""), `"entry_id"`), 2)
}

func TestARestoreMarksJustTheSalesThatCouldSell(t *testing.T) {
	s := apitest.SaleShop(t)
	soldOut, closed, lapsed, held := s.Sale("sold-out", 1, ""), s.Sale("closed", 2, ""), s.Sale("lapsed", 1, ""), s.Sale("held", 1, "")
	for _, d := range []*apitest.Drop{soldOut, closed, lapsed, held} {
		d.LineUp("ann")
	}
	soldOut.Pay("ann", "p").Want(t)
	closed.Pay("ann", "p").Want(t)
	lapsed.Leave("ann").Want(t)
	for _, d := range []*apitest.Drop{closed, lapsed} {
		s.OK("POST "+d.Path+"/close", "")
	}
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, held.Audit().Restored, nil)

	s.BackUp()()
	for d, want := range map[*apitest.Drop]bool{soldOut: true, closed: false, lapsed: true, held: true} {
		testenv.Same(t, fmt.Sprint(d.ID, d.Audit().Restored != nil), fmt.Sprint(d.ID, want))
	}
	lapsed.Pay("ann", "late").Refused(t, 503, "unavailable")

	// Closing does not let the holds' time run.
	s.OK("POST "+held.Path+"/close", "")
	s.Wait(time.Minute)
	testenv.Same(t, held.Stock(), "closed 0/1/0")
	reconcile(held)
	s.Wait(time.Minute)
	testenv.Same(t, held.Stock(), "closed 1/0/0")
}

func TestARestoredSaleRecordsWhatStripeHasCapturedAndMovesNoMoney(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bo cy", "")
	captured, authorised := d.open("ann"), d.open("bo")
	serveBackup := d.BackUp(d.stripe.Config())
	d.stripe.Pay(captured, "requires_capture")
	d.completed(captured)

	serveBackup()
	d.stripe.Pay(authorised, "requires_capture")
	d.completed(authorised)
	d.check(time.Minute)
	d.money("paused 0/1/1 succeeded requires_capture, open 2")
	testenv.Contains(t, recordPurchases(d.Drop, `{"payment_id": "ch_1", "user_id": "bo"}`).Refused(t, 400, "invalid_body").Detail, "pi_")

	reconcile(d.Drop)
	d.check(10 * time.Second)
	d.money("sold_out 0/0/2 succeeded succeeded, open 0")
	testenv.Same(t, d.Sales.Hosted.Failures(), 0)
}
