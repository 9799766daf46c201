package sales_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/retention"
	"github.com/brisk/brisk/internal/testenv"
)

func eraseFromSales(s *apitest.Shop, ids ...string) *retention.Erasure {
	s.T.Helper()
	report, err := s.Sales.Retention.EraseBuyers(s.T.Context(), ids)
	testenv.Must(s.T, err)
	return report
}

func TestErasingABuyerLeavesTheCountsTheLineAndTheDraw(t *testing.T) {
	const buyer = "Private@shop.example"
	s := apitest.SaleShop(t)
	others := strings.Fields("a b c d e f g h")
	d := s.Sale("drop", 20, fmt.Sprintf(`"order": "lottery", "opens_at": %q, "invited": ["%s", "heir", "%s"]`,
		s.In(time.Minute), buyer, strings.Join(others, `", "`)))
	// The heir takes over a device that the buyer has given up, so a replay depends on it.
	d.Enter(buyer, "")
	d.Leave(buyer).Want(t)
	d.Admit("heir", `"device": "of `+buyer+`"`).Want(t)
	d.Enter("heir", `"device": "of `+buyer+`"`)
	d.Admit(buyer, `"device": "second"`).Want(t)
	d.Enter(buyer, `"device": "second"`)
	d.LineUp(strings.Join(others, " "))
	s.Advance(time.Minute)
	d.Wait(time.Second)
	d.Pay(buyer, "p").Want(t)
	d.Pay(buyer, "twice").Refused(t, 409, "already_paid")
	describe := func() string {
		text := fmt.Sprint(d.Stock(), d.Audit().Entries, d.Audit().Passes, s.OK("GET "+d.Path+"/draw", ""))
		for _, user := range append(others, "heir") {
			me := d.Place(user)
			text += fmt.Sprint(me.EntryID, *me.Position, me.State)
		}
		return text
	}
	before := describe()
	device, err := guard.DeviceOf("drop", "second")
	testenv.Must(t, err)
	testenv.Same(t, isOnDisk(s, buyer) && isOnDisk(s, string(device[:])), true)

	testenv.Same(t, eraseFromSales(s, "private@SHOP.example", "A"), &retention.Erasure{
		Sales: []string{"drop"}, Webhooks: 3, Unreached: []retention.Unreached{},
	})
	testenv.Same(t, isOnDisk(s, buyer) || isOnDisk(s, string(device[:])), false)
	for range 2 {
		testenv.Same(t, describe(), before)
		d.Me(buyer).Refused(t, 404, "no_entry")
		testenv.Same(t, *d.Hold("").PaymentID, "p")
		reports := s.OK("GET "+d.Path+"/rules", "") + s.OK("GET "+d.Path+"/holds?format=csv", "") + s.OK("GET /v1/webhooks", "")
		testenv.Same(t, strings.Contains(reports, buyer), false)
		s.Start(apitest.PlainDay, apitest.ShopSecret)
	}
	d.Admit("stranger", "").Refused(t, 403, "not_invited")
	testenv.Same(t, eraseFromSales(s, buyer), &retention.Erasure{Sales: []string{}, Unreached: []retention.Unreached{}})
}

func TestABuyerWhoMayStillGetAUnitIsReportedAndNotErased(t *testing.T) {
	s := apitest.SaleShop(t)
	d, damaged := s.Sale("drop", 1, ""), s.Sale("damaged", 1, "")
	d.LineUp("private-holder private-waiter")
	tamper(s, "DELETE FROM rules WHERE sale = 'damaged'")
	report := eraseFromSales(s, "private-holder", "private-waiter")
	testenv.Same(t, len(report.Sales)+report.Webhooks, 0)
	testenv.Contains(t, fmt.Sprint(report.Unreached), "damaged its data cannot be read", "drop a buyer still waits")
	d.Expect("private-holder holding, private-waiter standby")

	s.OK("DELETE "+damaged.Path+"?force=true", "")
	d.Pay("private-holder", "p").Want(t)
	testenv.Same(t, eraseFromSales(s, "private-holder", "private-waiter").Unreached, []retention.Unreached{})
	testenv.Same(t, isOnDisk(s, "private-"), false)
	testenv.Same(t, d.Stock(), "sold_out 0/0/1")
}

func TestASaleWithStockLeftReachesItsKeep(t *testing.T) {
	s := apitest.SaleShop(t, "sales: {keep: 1h}")
	idle, paused := s.Sale("idle", 5, ""), s.Sale("paused", 5, "")
	ending := s.Sale("ending", 5, fmt.Sprintf(`"closes_at": %q`, s.In(apitest.Day)))
	scheduled := s.Sale("scheduled", 5, fmt.Sprintf(`"opens_at": %q, "invited": ["guest"]`, s.In(apitest.Day)))
	unvisited := s.Sale("unvisited", 5, "")
	for _, d := range []*apitest.Drop{idle, ending} {
		d.LineUp("buyer-of-" + d.ID)
		d.Pay("buyer-of-"+d.ID, "p").Want(t)
	}
	paused.LineUp("buyer-of-paused")
	s.OK("POST "+paused.Path+"/pause", "")
	pass := func(span time.Duration) {
		s.Advance(span)
		s.Wait(30 * time.Second)
		testenv.Must(t, s.Webhooks.Flush(t.Context()))
		s.Wait(time.Second)
	}
	pass(58 * time.Minute)
	testenv.Same(t, idle.Stock()+", "+paused.Stock(), "open 4/0/1, paused 4/1/0")
	pass(2 * time.Minute)
	testenv.Same(t, idle.Stock()+", "+paused.Stock(), "closed 4/0/1, closed 5/0/0")
	testenv.Same(t, isOnDisk(s, "buyer-of-idle"), false)
	pass(time.Hour)
	testenv.Same(t, isOnDisk(s, "buyer-of-paused"), false)
	testenv.Same(t, ending.Stock()+", "+scheduled.Stock()+", "+unvisited.Stock(), "open 4/0/1, scheduled 5/0/0, open 5/0/0")

	// The time counts from the last visit, however long the sale has waited for it.
	unvisited.Admit("late", "").Want(t)
	s.Wait(3 * time.Second)
	pass(58 * time.Minute)
	testenv.Same(t, unvisited.Stock(), "open 5/0/0")
	pass(2 * time.Minute)
	testenv.Same(t, unvisited.Stock(), "closed 5/0/0")
}

func TestAWrongClockClosesNoIdleSale(t *testing.T) {
	s := apitest.NewJumpyShop(t)
	s.Work(2 * apitest.Day)
	d := s.Sale("drop", 2, "")
	d.LineUp("ann")
	d.Pay("ann", "p").Want(t)
	s.Work(3 * time.Second)
	s.Wrong.Store(int64(apitest.Year))
	s.Work(time.Minute)
	s.Work(time.Hour)
	testenv.Same(t, d.Stock(), "open 1/0/1")
	s.Work(apitest.Day)
	testenv.Same(t, d.Stock(), "closed 1/0/1")
}
