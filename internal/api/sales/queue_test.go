package sales_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
	"github.com/brisk/brisk/internal/testenv"
)

const twoSizes = `"items": [{"sku": "a", "stock": 1}, {"sku": "b \"<é>", "stock": 2}]`

func TestALotteryFromScheduledToSoldOut(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 2, `"order": "lottery", "opens_at": "`+s.In(11*time.Minute)+`"`)
	committed := d.Status()
	testenv.Same(t, committed.State, live.Scheduled)
	early := d.Admit("ann", "")
	early.Refused(t, 409, "not_open")
	testenv.Same(t, early.Header.Get("Retry-After"), "60")

	s.Advance(time.Minute)
	testenv.Same(t, d.Status().State, live.Registering)
	d.Admit("bot", `"signals": {"webdriver": true}`).Want(t)
	d.Me("bot").Refused(t, 404, "no_entry")
	users := map[string]string{}
	for _, user := range strings.Fields("bot ann bo cy di") {
		me := d.Enter(user, "")
		testenv.Same(t, [3]any{me.State, me.Position, me.Hold}, [3]any{entry.Registered, (*int)(nil), (*entry.MyHold)(nil)})
		users[me.EntryID] = user
	}
	s.Call("", "GET "+d.Path+"/draw", "").Refused(t, 404, "no_draw")

	// The first request after the opening comes before any step, and must still be behind the marker.
	s.Advance(10 * time.Minute)
	testenv.Same(t, *d.Enter("late", "").Position, 6)
	text := s.Call("", "GET "+d.Path+"/draw", "").Want(t)
	record := testenv.Decode[draw.Record](t, text)
	testenv.Same(t, record.SeedSHA256, committed.SeedSHA256)
	testenv.Same(t, strings.Contains(text, "ann") || users[record.Entries[0].ID] != "bot" || len(record.Entries) != 5, false)
	drawn, err := record.Verify()
	testenv.Must(t, err)
	var order []string
	for i := range drawn.Len {
		order = append(order, users[drawn.At(i).ID])
		testenv.Same(t, *d.Place(order[i]).Position, i+1)
	}
	testenv.Same(t, order[4], "bot")

	d.Wait(time.Second)
	testenv.Same(t, d.Stock(), "all_held 0/2/0")
	d.Expect(fmt.Sprintf("%s holding, %s holding, %s standby, late standby", order[0], order[1], order[2]))
	testenv.Same(t, d.Status().Items[0].Serving, 2)
	d.Pay(order[0], "p1").Want(t)
	d.Leave(order[1]).Want(t)
	d.Expect(fmt.Sprintf("%s purchased, %s released, %s holding, late standby", order[0], order[1], order[2]))
	d.Pay(order[2], "p2").Want(t)
	testenv.Same(t, d.Stock(), "sold_out 0/0/2")
	d.Expect("late sold_out, bot sold_out")
	d.TryEnter("later", "").Refused(t, 409, "sold_out")
	testenv.Same(t, d.Enter("late", "").State, entry.MissedOut)
	testenv.Same(t, len(s.Queued("type=sale.sold_out")), 1)

	s.OK("POST "+d.Path+"/restock", `{"quantity": 1}`)
	d.Expect(order[3] + " holding, bot standby")
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, s.Call("", "GET "+d.Path+"/draw", "").Body, text)
}

func TestChangingAndLeaving(t *testing.T) {
	s := apitest.SaleShop(t)
	d, b := s.Sale("drop", 1, twoSizes+`, "order": "lottery", "per_buyer": 2, "opens_at": "`+s.In(time.Minute)+`"`), `"sku": "b \"<é>"`
	d.TryEnter("ann", "").Refused(t, 422, "unknown_sku")
	d.TryEnter("ann", `"sku": "a", "quantity": 3`).Refused(t, 422, "invalid_quantity")
	d.TryEnter("ann", `"sku": "a", "quantity": 0`).Refused(t, 422, "invalid_quantity")
	d.TryEnter("ann", `"sku": "a", "quantity": "1"`).Refused(t, 400, "invalid_body")
	first, changed := d.Enter("ann", b+`, "quantity": 2`), d.Enter("ann", `"sku": "a"`)
	testenv.Same(t, [3]any{changed.EntryID, changed.SKU, changed.Quantity}, [3]any{first.EntryID, "a", 2})
	testenv.Same(t, d.Enter("ann", ""), changed)
	d.Enter("gone", `"sku": "a"`)
	testenv.Same(t, d.Leave("gone").Want(t), d.Leave("gone").Want(t))
	d.Enter("eve", b)

	d.Wait(time.Minute)
	testenv.Same(t, len(testenv.Decode[draw.Record](t, s.OK("GET "+d.Path+"/draw", "")).Entries), 2)
	testenv.Same(t, d.Enter("ann", b).SKU, "a")
	testenv.Same(t, d.Place("ann").Hold.Quantity, 1)
	d.Enter("bo", `"sku": "a"`)
	testenv.Same(t, *d.Enter("cy", `"sku": "a"`).Position, 3)
	testenv.Same(t, testenv.Decode[entry.Me](t, d.Leave("bo").Want(t)).Position, nil)
	testenv.Same(t, *d.Place("cy").Position, 3)
	testenv.Same(t, *d.Enter("bo", b).Position, 2)

	// Whoever has left does not stall the line, and whoever has had a hold gets no second one.
	d.Leave("ann").Want(t)
	d.Expect("ann released, cy holding, bo holding, gone released")
	testenv.Same(t, d.Enter("ann", b).State, entry.Released)
}

func TestFirstComeFirstServedKeepsToItsRateAndEstimatesHonestly(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 5, `"rate": 1, "opens_at": "`+s.In(time.Second)+`"`)
	d.TryEnter("u1", "").Refused(t, 409, "not_open")
	s.Call("", "GET "+d.Path+"/draw", "").Refused(t, 404, "no_draw")
	s.Advance(time.Second)
	for i := 1; i <= 12; i++ {
		me := d.Enter(fmt.Sprint("u", i), "")
		testenv.Same(t, *me.Position, i)
		if i <= 5 {
			testenv.Same(t, *me.EstimatedWaitSec, i)
		} else {
			testenv.Same(t, me.EstimatedWaitSec, nil)
		}
	}
	d.Wait(2 * time.Second)
	testenv.Same(t, d.Stock(), "open 3/2/0")
	d.Expect("u2 holding, u3 waiting")
	testenv.Same(t, *d.Place("u6").EstimatedWaitSec, 4+20)
	testenv.Same(t, d.Place("u8").EstimatedWaitSec, nil)
	d.Leave("u4").Want(t)
	testenv.Same(t, *d.Place("u6").EstimatedWaitSec, 3)
}

func TestRulesThatAffectFairnessFreezeWithTheFirstEntry(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"order": "lottery"`)
	shown := d.Status().SeedSHA256
	testenv.Same(t, testenv.Decode[live.Status](t, d.Put("").Want(t)).SeedSHA256, shown)
	d.Admit("ann", "").Want(t)

	// The draw of nobody has shown the seed, so a later opening needs another.
	d.Rules = d.With(twoSizes + `, "opens_at": "` + s.In(time.Minute) + `"`)
	moved := testenv.Decode[live.Status](t, d.Put("").Want(t))
	testenv.Same(t, moved.State == live.Registering && moved.SeedSHA256 != shown && len(moved.Items) == 2, true)
	d.TryEnter("ann", `"sku": "a"`).Refused(t, 401, "pass_expired")
	d.Admit("ann", "").Want(t)
	d.Rules = d.With(`"per_buyer": 2`)
	testenv.Same(t, testenv.Decode[live.Status](t, d.Put("").Want(t)).SeedSHA256, moved.SeedSHA256)
	d.Enter("ann", `"sku": "a"`)

	for _, rule := range []string{
		`"order": "fifo"`, `"per_buyer": 1`, `"opens_at": "` + s.In(time.Hour) + `"`, `"min_account_age": "0s"`,
		`"items": [{"sku": "a", "stock": 1}]`,
	} {
		testenv.Contains(t, d.Put(rule).Refused(t, 409, "rules_frozen").Detail, strings.Split(rule, `"`)[1])
	}
	s.OK("POST "+d.Path+"/restock", `{"sku": "a", "total": 7}`)
	d.Put(`"rate": 5, "name": "New"`).Want(t)
	d.Put(`"rate": 6, ` + strings.Replace(twoSizes, "1", "7", 1)).Want(t)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	testenv.Same(t, testenv.Decode[rule.Rules](t, s.OK("GET "+d.Path+"/rules", "")).Rate, 6)
	testenv.Same(t, d.Stock(), "registering 7/0/0")

	s.Call("admin", "POST "+d.Path+"/restock", `{"sku": "a", "quantity": -8}`).Refused(t, 422, "invalid_quantity")
	s.Call("admin", "POST "+d.Path+"/restock", `{"sku": "a", "units": 1}`).Refused(t, 400, "invalid_body")
	s.Call("admin", "PUT /v1/sales/a%20b", `{"items": [{"sku": "a", "stock": 1}], "opens_at": "`+s.In(0)+`"}`).Refused(t, 422,
		"invalid_rules")
	testenv.Contains(t, d.Put(`"challenge": "turnstile"`).Refused(t, 422, "invalid_rules").Detail, "turnstile.secret")
	d.Put(`"exclude_winners_of": ["none"]`).Refused(t, 422, "invalid_rules")
}

func TestClosingEndsEntryAndAllocationButNotOpenHolds(t *testing.T) {
	s := apitest.SaleShop(t)
	for _, d := range []*apitest.Drop{s.Sale("by-hand", 2, ""), s.Sale("by-time", 2, `"closes_at": "`+s.In(5*time.Second)+`"`)} {
		d.LineUp("ann bo cy")
		d.Admit("di", "").Want(t)
		if d.ID == "by-hand" {
			s.OK("POST "+d.Path+"/close", "")
		} else {
			d.Wait(3 * time.Second)
		}
		d.TryEnter("di", "").Refused(t, 409, "not_open")
		d.Admit("eve", "").Refused(t, 409, "not_open")
		d.Admit("cy", "").Want(t)
		d.Pay("ann", "p").Want(t)
		d.Checkout("bo", "release", "").Want(t)
		d.Expect("ann purchased, bo released, cy closed")
		testenv.Same(t, d.Stock(), "closed 1/0/1")
		s.Call("admin", "POST "+d.Path+"/restock", `{"quantity": 1}`).Refused(t, 409, "sale_closed")
	}
}

func TestChangingTheItemsKeepsARestock(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 10, "")
	s.Call("admin", "POST "+d.Path+"/restock", `{"total": 0}`).Refused(t, 422, "invalid_quantity")
	s.OK("POST "+d.Path+"/restock", `{"total": 4}`)
	for price, stocks := range [][2]int{{4, 4}, {10, 4}, {7, 7}} {
		d.Put(fmt.Sprintf(`"items": [{"sku": "a", "stock": %d, "price": %d}]`, stocks[0], price)).Want(t)
		testenv.Same(t, d.Audit().Items[0].Stock, stocks[1])
	}
}

func TestItemsShareTheRateEqually(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"rate": 1, "items": [{"sku": "a", "stock": 9}, {"sku": "b", "stock": 9}, {"sku": "c", "stock": 9}, {"sku": "d", "stock": 9}]`)
	for i := range 16 {
		d.Enter(fmt.Sprint(i), `"sku": "`+"ab"[i%2:i%2+1]+`"`)
	}
	d.Wait(8 * time.Second)
	testenv.Same(t, [2]int{d.Audit().Items[0].Held, d.Audit().Items[1].Held}, [2]int{4, 4})
}

func TestClosingTimeDoesNotEndAPause(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, `"closes_at": "`+s.In(5*time.Second)+`"`)
	d.LineUp("ann")
	s.OK("POST "+d.Path+"/pause", "")
	d.Wait(time.Minute)
	d.Expect("ann holding")
	s.OK("POST "+d.Path+"/resume", "")
	d.Wait(20 * time.Second)
	d.Expect("ann expired")
}
