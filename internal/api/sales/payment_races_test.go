package sales_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

func TestManyClicksAndWebhooksMakeOneCheckoutAndOneOrder(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 2, "ann bob", "")
		link := d.Place("ann").Hold.CheckoutURL
		d.visit(strings.Replace(link, d.Hold("ann").ID, d.Hold("bob").ID, 1)).Refused(t, 403, "wrong_checkout_token")
		var crowd sync.WaitGroup
		for range 4 {
			crowd.Go(func() { d.open("ann") })
		}
		crowd.Wait()
		d.money("all_held 0/2/0 open")
		id := d.buy("ann")
		for range 3 {
			crowd.Go(func() { d.tell(id) })
			crowd.Go(func() { d.Sales.Hosted.CheckPayments(t.Context()) })
		}
		crowd.Wait()
		d.money("all_held 0/1/1 kept")
		testenv.Same(t, len(d.Queued("type=order.confirmed")), 1)
		testenv.Same(t, d.visit(link).Header.Get("Location"), d.Web.URL+"/sales/drop")
		d.check(3 * time.Second)
		testenv.Same(t, d.Audit().OpenCheckouts, 0)

		d.refund(id)
		testenv.Same(t, string(d.Hold("ann").State), "refunded")
		d.money("all_held 0/1/1 given_back")
	})
}

func TestAPaymentAtTheDeadlineGetsItsUnitOrGoesBack(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 3, "ann bob cy di", "")
		early, late, spare := d.buy("ann"), d.open("bob"), d.open("cy")
		d.Wait(18 * time.Second)
		d.tell(early)
		d.Wait(3 * time.Second)
		// Of the two units that have come free, one is di's.
		for _, id := range []string{spare, late} {
			d.pay(id, false)
			d.tell(id)
		}
		d.check(time.Second)
		d.Expect("ann purchased, cy purchased, di holding")
		d.money("all_held 0/1/2 kept given_back kept")
		d.remedies(1, 0)
		testenv.Same(t, len(d.Queued("type=payment.refund_required")), 1)
		testenv.Contains(t, d.OK("GET /v1/webhooks?type=payment.refund_required", ""), `"remedy":"automatic"`)
		d.finish()
		d.remedies(1, 0)
	})
}

func TestLostWebhooksAreFoundAndEndedHoldsLoseTheirCheckouts(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 5, "a b c d e f", "")
		for _, user := range []string{"a", "b", "c"} {
			d.buy(user)
		}
		d.open("d")
		raced := d.open("e")
		d.check(time.Second)
		d.money("all_held 0/2/3 kept kept kept open open")
		d.Leave("d").Want(t)
		d.check(time.Second)
		d.money("all_held 0/2/3 kept kept kept withdrawn open")
		d.check(time.Second)

		// The shopper pays between Brisk's look and its call to end the checkout.
		d.Enter("g", "")
		d.Leave("e").Want(t)
		d.fail("read", fault{Then: func() { d.pay(raced, true) }})
		d.check(time.Second)
		d.OK("POST "+d.Path+"/close", "")
		d.fail("give back", fault{Status: 500, IsDone: true})
		d.check(3 * time.Second)
		d.money("closed 0/2/3 kept kept kept withdrawn given_back")
		d.Wait(30 * time.Second)
		d.Call("admin", "DELETE "+d.Path, "").Refused(t, 409, "sale_in_use")
		d.finish()
		d.money("closed 2/0/3 kept kept kept withdrawn given_back")
		d.remedies(1, 0)
	})
}

func TestAnOutageAndARestartForgetNoPayment(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 2, "ann bob", `"hold": "60s"`)
		ids := []string{d.buy("ann"), d.buy("bob")}
		for _, step := range steps {
			d.fail(step, slices.Repeat([]fault{{Status: 503}}, 999)...)
		}
		d.tell(ids[0])
		d.check(5 * time.Second)
		testenv.Same(t, d.Stock(), "all_held 0/2/0")
		testenv.Same(t, d.Metric("stripe_failures_total") > 0, true)

		d.restart()
		for _, step := range steps {
			d.fail(step)
		}
		d.check(time.Second)
		d.money("sold_out 0/0/2 kept kept")
		d.finish()
	})
}

func TestARefundedPaymentBuysNothing(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 1, "ann bob", "")
		d.refund(d.open("ann"))
		d.check(time.Second)
		d.money("all_held 0/1/0 given_back")
		testenv.Same(t, len(d.Queued("type=order.confirmed")), 0)
		d.finish()
	})
}

func TestTheRefundOfASecondPaymentLeavesThePurchase(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 1, "ann", "")
		second := d.open("ann")
		d.Pay("ann", "paid-in-cash").Want(t)
		d.pay(second, true)
		d.tell(second)
		d.check(time.Second)
		d.money("sold_out 0/0/1 given_back")
		d.refund(second)
		d.finish()
		d.Expect("ann purchased")
	})
}

func TestAPaymentForAReplacedHoldGoesBack(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 2, "ann", "")
		first := d.open("ann")
		d.Wait(21 * time.Second)
		d.Enter("ann", `"again": true`)
		d.Wait(time.Second)
		d.pay(first, true)
		d.buy("ann")
		d.check(time.Second)
		d.money("open 1/0/1 given_back kept")
		d.finish()
	})
}

func TestAShortOutageCostsNoPayerTheHold(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		d := newDrop(t, 1, "ann bob", `"hold": "60s"`)
		d.fail("read", slices.Repeat([]fault{{Status: 429}}, 8)...)
		d.tell(d.buy("ann"))
		for range 10 {
			d.check(5 * time.Second)
		}
		d.money("sold_out 0/0/1 kept")
		testenv.Same(t, d.Audit().OpenCheckouts, 0)
	})
}

func TestRandomPaymentsAndFaultsLeaveMoneyOnlyForUnits(t *testing.T) {
	inEveryWay(t, func(t *testing.T, newDrop newDrop) {
		paid := 0
		for seed := range uint64(6) {
			users := strings.Fields("a b c d e f g h i j k l m n")
			d := newDrop(t, 5, strings.Join(users, " "), `"hold": "6s"`)
			actAtRandom(d, users, rand.New(rand.NewPCG(seed, 6)))
			d.OK("POST "+d.Path+"/close", "")
			for _, step := range steps {
				d.fail(step)
			}
			d.check(61 * time.Second)
			d.finish()
			kept := 0
			for _, c := range d.checkouts() {
				testenv.Contains(t, "open withdrawn kept given_back", c.state)
				if c.state == "kept" {
					testenv.Contains(t, d.OK("GET /v1/holds/"+c.holdID, ""), `"state":"sold"`, `"payment_id":"`+c.paymentID+`"`)
					kept++
				}
			}
			testenv.Same(t, d.Stock(), fmt.Sprintf("closed %d/0/%d", 5-kept, kept))
			testenv.Same(t, d.Audit().RefundsRequired, 0)
			paid += kept
		}
		testenv.Same(t, paid > 6, true)
	})
}

func actAtRandom(d *anyDrop, users []string, random *rand.Rand) {
	// A checkout whose link was lost with the provider's answer cannot be paid.
	var seen []string
	for range 250 {
		switch step := random.IntN(12); {
		case step < 5:
			me := d.Place(users[random.IntN(len(users))])
			if me.Hold == nil || me.Hold.CheckoutURL == "" {
				continue
			}
			a := d.visit(me.Hold.CheckoutURL)
			if id := path.Base(a.Header.Get("Location")); a.Status == http.StatusSeeOther && id != d.ID {
				seen = append(seen, id)
			}
		case step < 7 && len(seen) > 0:
			id := seen[random.IntN(len(seen))]
			isTaken := random.IntN(3) == 0
			isOpen := slices.ContainsFunc(d.checkouts(), func(c checkoutState) bool { return c.id == id && c.state == "open" })
			if random.IntN(2) == 0 && isOpen {
				d.pay(id, isTaken)
			} else {
				d.tell(id)
			}
		case step < 9:
			status := []int{402, 429, 500}[random.IntN(3)]
			d.fail(steps[random.IntN(len(steps))], fault{Status: status, IsDone: random.IntN(2) == 0})
		case step == 9:
			d.check(0)
		default:
			d.Wait(time.Second)
		}
	}
}
