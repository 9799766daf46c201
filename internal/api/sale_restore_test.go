package api_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/storage/datadir"
)

// backUp returns a function that serves the backup in the place of the data folder.
func (s *shop) backUp(settings ...string) (serveBackup func()) {
	backup := filepath.Join(s.t.TempDir(), "backup")
	_, err := datadir.Backup(s.t.Context(), s.data(""), backup, datadir.CopyOptions{Now: order.TimeOf(s.now())})
	must(s.t, err)
	return func() {
		s.stop()
		must(s.t, os.RemoveAll(s.data("")))
		must(s.t, os.Rename(backup, s.data("")))
		s.start(plainDay, append(settings, shopSecret)...)
	}
}

func (d *drop) record(purchases string) answer {
	return d.call("admin", "POST "+d.path+"/purchases", `{"purchases": [`+purchases+`]}`)
}

func (d *drop) reconcile() { d.ok("POST "+d.path+"/resume", `{"reconciled": true}`) }

func TestARestoredSaleSellsNoUnitAgain(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 3, `"checkout_url": "https://shop.example/pay", "feed_rankings": true`)
	d.lineUp("ann bo cy di eve")
	d.pay("ann", "p-ann").want(t)
	serveBackup := s.backUp()
	// After the backup bo pays, and di buys the unit that cy has let go.
	d.pay("bo", "p-bo").want(t)
	d.wait(21 * time.Second)
	d.pay("di", "p-di").want(t)
	same(t, d.books(), "sold_out 0/0/3")
	lostHold := d.hold("di").ID

	serveBackup()
	d.wait(time.Minute)
	s.start(plainDay, shopSecret)
	same(t, d.books(), "paused 0/2/1")
	contains(t, s.logs.String(), "a restored sale is paused", "brisk sale record drop FILE")
	contains(t, d.audit().Restored.Advice, "2026-10-10 12:00:01 UTC", "1 sold and 2 held of 3")
	same(t, s.metric(`sale_unreconciled{sale="drop"}`), 1)

	// Nobody is led to pay, and no payment is judged.
	same(t, d.place("cy").Hold.CheckoutURL, "")
	s.call("checkout", "GET /v1/holds/"+d.hold("cy").ID, "").refused(t, 503, "unavailable")
	d.pay("cy", "p-cy").refused(t, 503, "unavailable")
	s.call("checkout", "POST /v1/holds/"+lostHold+"/confirm", `{"payment_id": "p-di"}`).refused(t, 503, "unavailable")
	d.pay("ann", "p-ann").want(t)
	s.call("admin", "POST "+d.path+"/resume", "").refused(t, 409, "unreconciled")

	paid := fmt.Sprintf(`{"payment_id": "p-ann"}, {"payment_id": "p-di", "hold_id": %q, "user_id": "di"}, {"payment_id": "p-bo", "user_id": "bo"}`, lostHold)
	contains(t, d.record(paid+`, {"payment_id": "one too many"}`).refused(t, 422, "invalid_quantity").Detail, "one too many", "restock")
	same(t, d.books(), "paused 0/2/1")
	webhooks := len(s.queued("type=order.confirmed"))
	same(t, decode[sale.Recorded](t, d.record(paid).want(t)), sale.Recorded{Added: 2, Known: 1})
	same(t, decode[sale.Recorded](t, d.record(paid).want(t)), sale.Recorded{Known: 3})
	same(t, len(s.queued("type=order.confirmed")), webhooks)

	d.reconcile()
	d.wait(time.Minute)
	same(t, d.books(), "sold_out 0/0/3")
	d.expect("ann purchased, bo purchased, cy expired, di purchased, eve sold_out")
	d.pay("cy", "p-cy").refused(t, 409, "hold_expired")
	d.record(paid).refused(t, 409, "not_restored")

	// The recorded hold has its old id, and its buyer gets no second one.
	s.call("checkout", "POST /v1/holds/"+lostHold+"/refund", `{"restock": true}`).want(t)
	d.wait(time.Second)
	d.expect("di released, eve holding")
	s.start(plainDay, shopSecret)
	same(t, d.books(), "all_held 0/1/2")
}

func TestASaleThatWasSoldOutAtTheBackupSellsNoRestockAgain(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, "")
	d.lineUp("ann bo cy")
	d.pay("ann", "p-ann").want(t)
	serveBackup := s.backUp()
	restock := func() {
		s.ok("POST "+d.path+"/restock", `{"quantity": 1}`)
		d.wait(time.Second)
	}
	restock()
	d.pay("bo", "p-bo").want(t)

	serveBackup()
	restock()
	same(t, d.books(), "paused 1/0/1")
	d.record(`{"payment_id": "p-bo", "user_id": "bo"}`).want(t)
	d.reconcile()
	d.wait(time.Second)
	same(t, d.books(), "sold_out 0/0/2")
}

func TestAPurchaseThatLeavesItsUnitsOrItsHoldInDoubtIsRefused(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 6, `"per_buyer": 2`)
	d.lineUp("ann")
	s.backUp()()
	contains(t, d.record(`{"payment_id": "p", "user_id": "bo"}`).refused(t, 422, "invalid_quantity").Detail, "needs a quantity")
	contains(t, d.record(`{"payment_id": "p", "quantity": 1}`).refused(t, 400, "invalid_body").Detail, "open holds")
	d.record(`{"payment_id": "p", "user_id": "bo", "quantity": 2}, {"payment_id": "q", "user_id": "ann"}`).want(t)
	same(t, d.books(), "paused 3/0/3")
}

func TestARestoredSaleIsReconciledByLoweringItsStock(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 3, "")
	d.lineUp("ann bo")
	s.backUp()()
	s.ok("POST "+d.path+"/restock", `{"quantity": -2}`)
	same(t, d.books(), "paused 0/1/0")
	d.reconcile()
	d.pay("bo", "p").want(t)
	same(t, d.books(), "sold_out 0/0/1")
}

func TestARestoredLotteryIsNeitherDrawnNorClosedNorErasedUntilItIsReconciled(t *testing.T) {
	const keep = "sales: {keep: 1h}"
	s := saleShop(t, keep)
	d := s.sale("drop", 2, fmt.Sprintf(`"order": "lottery", "opens_at": %q, "closes_at": %q`, s.in(time.Minute), s.in(time.Hour)))
	d.enter("ann", "")
	serveBackup := s.backUp(keep)
	lost := d.enter("bo", "")
	s.advance(2 * time.Minute)

	serveBackup()
	d.wait(time.Second)
	s.call("", "GET "+d.path+"/draw", "").refused(t, 404, "no_draw")
	same(t, d.enter("bo", fmt.Sprintf(`"receipt": %q`, lost.Receipt)).EntryID, lost.EntryID)
	d.record(`{"payment_id": "p", "user_id": "cy"}`).want(t)
	d.put(`"items": [{"sku": "b", "stock": 2}]`).refused(t, 409, "rules_frozen")
	s.advance(3 * time.Hour)
	d.wait(3 * time.Second)
	same(t, d.books(), "paused 1/0/1")

	d.put(`"closes_at": null`).want(t)
	d.reconcile()
	d.wait(time.Second)
	same(t, d.books(), "all_held 0/1/1")
	same(t, strings.Count(s.ok("GET "+d.path+"/draw", ""), `"entry_id"`), 2)
}

func TestARestoreMarksJustTheSalesThatCouldSell(t *testing.T) {
	s := saleShop(t)
	soldOut, closed, lapsed, held := s.sale("sold-out", 1, ""), s.sale("closed", 2, ""), s.sale("lapsed", 1, ""), s.sale("held", 1, "")
	for _, d := range []*drop{soldOut, closed, lapsed, held} {
		d.lineUp("ann")
	}
	soldOut.pay("ann", "p").want(t)
	closed.pay("ann", "p").want(t)
	lapsed.leave("ann").want(t)
	for _, d := range []*drop{closed, lapsed} {
		s.ok("POST "+d.path+"/close", "")
	}
	s.start(plainDay, shopSecret)
	same(t, held.audit().Restored, nil)

	s.backUp()()
	for d, want := range map[*drop]bool{soldOut: true, closed: false, lapsed: true, held: true} {
		same(t, fmt.Sprint(d.id, d.audit().Restored != nil), fmt.Sprint(d.id, want))
	}
	lapsed.pay("ann", "late").refused(t, 503, "unavailable")

	// Closing does not let the holds' time run.
	s.ok("POST "+held.path+"/close", "")
	s.wait(time.Minute)
	same(t, held.books(), "closed 0/1/0")
	held.reconcile()
	s.wait(time.Minute)
	same(t, held.books(), "closed 1/0/0")
}

func TestARestoredSaleRecordsWhatStripeHasCapturedAndMovesNoMoney(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bo cy", "")
	captured, authorised := d.open("ann"), d.open("bo")
	serveBackup := d.backUp(d.stripe.Config())
	d.stripe.Pay(captured, "requires_capture")
	d.completed(captured)

	serveBackup()
	d.stripe.Pay(authorised, "requires_capture")
	d.completed(authorised)
	d.check(time.Minute)
	d.money("paused 0/1/1 succeeded requires_capture, open 2")
	contains(t, d.record(`{"payment_id": "ch_1", "user_id": "bo"}`).refused(t, 400, "invalid_body").Detail, "pi_")

	d.reconcile()
	d.check(10 * time.Second)
	d.money("sold_out 0/0/2 succeeded succeeded, open 0")
	same(t, d.sales.StripeFailures(), 0)
}
