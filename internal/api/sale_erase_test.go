package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/guard"
)

func (s *shop) eraseFromSales(ids ...string) *sale.Erasure {
	s.t.Helper()
	report, err := s.sales.EraseBuyers(s.t.Context(), ids)
	must(s.t, err)
	return report
}

func TestErasingABuyerLeavesTheCountsTheLineAndTheDraw(t *testing.T) {
	const buyer = "Private@shop.example"
	s := saleShop(t)
	others := strings.Fields("a b c d e f g h")
	d := s.sale("drop", 20, fmt.Sprintf(`"order": "lottery", "opens_at": %q, "invited": ["%s", "heir", "%s"]`,
		s.in(time.Minute), buyer, strings.Join(others, `", "`)))
	// The heir takes over a device that the buyer has given up, so a replay depends on it.
	d.enter(buyer, "")
	d.leave(buyer).want(t)
	d.admit("heir", `"device": "of `+buyer+`"`).want(t)
	d.enter("heir", `"device": "of `+buyer+`"`)
	d.admit(buyer, `"device": "second"`).want(t)
	d.enter(buyer, `"device": "second"`)
	d.lineUp(strings.Join(others, " "))
	s.advance(time.Minute)
	d.wait(time.Second)
	d.pay(buyer, "p").want(t)
	d.pay(buyer, "twice").refused(t, 409, "already_paid")
	describe := func() string {
		text := fmt.Sprint(d.books(), d.audit().Entries, d.audit().Passes, s.ok("GET "+d.path+"/draw", ""))
		for _, user := range append(others, "heir") {
			me := d.place(user)
			text += fmt.Sprint(me.EntryID, *me.Position, me.State)
		}
		return text
	}
	before := describe()
	device, err := guard.DeviceOf("drop", "second")
	must(t, err)
	same(t, s.isOnDisk(buyer) && s.isOnDisk(string(device[:])), true)

	same(t, s.eraseFromSales("private@SHOP.example", "A"), &sale.Erasure{Sales: []string{"drop"}, Webhooks: 3, Unreached: []sale.Unreached{}})
	same(t, s.isOnDisk(buyer) || s.isOnDisk(string(device[:])), false)
	for range 2 {
		same(t, describe(), before)
		d.me(buyer).refused(t, 404, "no_entry")
		same(t, *d.hold("").PaymentID, "p")
		reports := s.ok("GET "+d.path+"/rules", "") + s.ok("GET "+d.path+"/holds?format=csv", "") + s.ok("GET /v1/webhooks", "")
		same(t, strings.Contains(reports, buyer), false)
		s.start(plainDay, shopSecret)
	}
	d.admit("stranger", "").refused(t, 403, "not_invited")
	same(t, s.eraseFromSales(buyer), &sale.Erasure{Sales: []string{}, Unreached: []sale.Unreached{}})
}

func TestABuyerWhoMayStillGetAUnitIsReportedAndNotErased(t *testing.T) {
	s := saleShop(t)
	d, damaged := s.sale("drop", 1, ""), s.sale("damaged", 1, "")
	d.lineUp("private-holder private-waiter")
	s.tamper("DELETE FROM rules WHERE sale = 'damaged'")
	report := s.eraseFromSales("private-holder", "private-waiter")
	same(t, len(report.Sales)+report.Webhooks, 0)
	contains(t, fmt.Sprint(report.Unreached), "damaged its data cannot be read", "drop a buyer still waits")
	d.expect("private-holder holding, private-waiter standby")

	s.ok("DELETE "+damaged.path+"?force=true", "")
	d.pay("private-holder", "p").want(t)
	same(t, s.eraseFromSales("private-holder", "private-waiter").Unreached, []sale.Unreached{})
	same(t, s.isOnDisk("private-"), false)
	same(t, d.books(), "sold_out 0/0/1")
}

func TestASaleWithStockLeftReachesItsKeep(t *testing.T) {
	s := saleShop(t, "sales: {keep: 1h}")
	idle, paused := s.sale("idle", 5, ""), s.sale("paused", 5, "")
	ending := s.sale("ending", 5, fmt.Sprintf(`"closes_at": %q`, s.in(day)))
	scheduled := s.sale("scheduled", 5, fmt.Sprintf(`"opens_at": %q, "invited": ["guest"]`, s.in(day)))
	unvisited := s.sale("unvisited", 5, "")
	for _, d := range []*drop{idle, ending} {
		d.lineUp("buyer-of-" + d.id)
		d.pay("buyer-of-"+d.id, "p").want(t)
	}
	paused.lineUp("buyer-of-paused")
	s.ok("POST "+paused.path+"/pause", "")
	pass := func(span time.Duration) {
		s.advance(span)
		s.wait(30 * time.Second)
		must(t, s.webhooks.Flush(t.Context()))
		s.wait(time.Second)
	}
	pass(58 * time.Minute)
	same(t, idle.books()+", "+paused.books(), "open 4/0/1, paused 4/1/0")
	pass(2 * time.Minute)
	same(t, idle.books()+", "+paused.books(), "closed 4/0/1, closed 5/0/0")
	same(t, s.isOnDisk("buyer-of-idle"), false)
	pass(time.Hour)
	same(t, s.isOnDisk("buyer-of-paused"), false)
	same(t, ending.books()+", "+scheduled.books()+", "+unvisited.books(), "open 4/0/1, scheduled 5/0/0, open 5/0/0")

	// The time counts from the last visit, however long the sale has waited for it.
	unvisited.admit("late", "").want(t)
	s.wait(3 * time.Second)
	pass(58 * time.Minute)
	same(t, unvisited.books(), "open 5/0/0")
	pass(2 * time.Minute)
	same(t, unvisited.books(), "closed 5/0/0")
}

func TestAWrongClockClosesNoIdleSale(t *testing.T) {
	s := newJumpyShop(t)
	s.work(2 * day)
	d := s.sale("drop", 2, "")
	d.lineUp("ann")
	d.pay("ann", "p").want(t)
	s.work(3 * time.Second)
	s.wrong.Store(int64(year))
	s.work(time.Minute)
	s.work(time.Hour)
	same(t, d.books(), "open 1/0/1")
	s.work(day)
	same(t, d.books(), "closed 1/0/1")
}
