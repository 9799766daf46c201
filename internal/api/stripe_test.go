package api_test

import (
	"bytes"
	"fmt"
	"io"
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

type fault = testenv.StripeFault

// paidDrop is a sale that is paid at a fake Stripe.
type paidDrop struct {
	*drop
	stripe *testenv.Stripe
}

func newPaidDrop(t *testing.T, stock int, users, rules string) *paidDrop {
	stripe := testenv.NewStripe(t)
	s := saleShop(t, stripe.Config())
	stripe.Now = s.now
	d := &paidDrop{s.sale("drop", stock, strings.TrimSuffix(`"payment": "stripe", `+rules, ", ")), stripe}
	d.lineUp(users)
	return d
}

func (d *paidDrop) follow(address string, headers ...string) answer {
	return d.call("", "GET "+strings.TrimPrefix(address, d.web.URL), "", headers...)
}

// open follows a user's link, and returns the checkout's id.
func (d *paidDrop) open(user string) string {
	d.t.Helper()
	a := d.follow(d.place(user).Hold.CheckoutURL)
	same(d.t, a.status, http.StatusSeeOther)
	contains(d.t, a.header.Get("Location"), d.stripe.URL)
	return path.Base(a.header.Get("Location"))
}

func (d *paidDrop) authorise(user string) (id string) {
	d.t.Helper()
	id = d.open(user)
	d.stripe.Pay(id, "requires_capture")
	return id
}

func (d *paidDrop) tell(kind, id string) answer {
	body, signature := d.stripe.Webhook(kind, id)
	return d.call("", "POST /v1/hooks/stripe", body, "Stripe-Signature", signature)
}

func (d *paidDrop) completed(id string) { d.tell("checkout.session.completed", id).want(d.t) }

// check lets some time pass, and has the server ask Stripe.
func (d *paidDrop) check(after time.Duration) {
	d.wait(after)
	d.sales.CheckPayments(d.t.Context())
}

// money compares the books, each payment's status, and the number of open checkouts.
func (d *paidDrop) money(want string) {
	d.t.Helper()
	got := d.books()
	for _, c := range d.stripe.Checkouts() {
		got += " " + strings.Fields(c.Payment + " " + c.Status)[0]
	}
	same(d.t, fmt.Sprint(got, ", open ", d.audit().OpenCheckouts), want)
}

func TestACheckoutIsMadeOnDemandAndAWebhookAndAReturnCompleteOneOrder(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bob", `"name": "Air", "shipping_countries": ["us", "CA"], "tax": true, "success_url": "https://shop.example/thanks"`)
	link := d.place("ann").Hold.CheckoutURL
	d.money("all_held 0/2/0, open 0")
	d.follow(strings.Replace(link, d.hold("ann").ID, d.hold("bob").ID, 1)).refused(t, 403, "wrong_checkout_token")
	var crowd sync.WaitGroup
	for range 4 {
		crowd.Go(func() { same(t, d.open("ann"), "cs_1") })
	}
	crowd.Wait()
	contains(t, fmt.Sprint(d.stripe.Checkouts()[0].Form), "[capture_method]:[manual]", "[unit_amount]:[990]", "[currency]:[usd]", "[name]:[Air, a]",
		"[allowed_countries][0]:[CA]", "[allowed_countries][1]:[US]", "automatic_tax[enabled]:[true]", "cancel_url:["+d.web.URL+"/sales/drop]")

	back := d.stripe.Pay("cs_1", "requires_capture")
	for range 3 {
		crowd.Go(func() { d.completed("cs_1") })
		crowd.Go(func() { same(t, d.follow(back).header.Get("Location"), "https://shop.example/thanks") })
	}
	crowd.Wait()
	d.tell("checkout.session.expired", "cs_1").want(t)
	d.money("all_held 0/1/1 succeeded, open 0")
	same(t, len(d.queued("type=order.confirmed")), 1)
	same(t, d.follow(link).header.Get("Location"), d.web.URL+"/sales/drop")
	d.follow(back+"0").refused(t, 403, "wrong_checkout_token")

	d.stripe.Pay("cs_1", "refunded")
	d.tell("charge.refunded", "cs_1").want(t)
	d.expect("ann released")
}

func TestAPaymentAtTheDeadlineGetsItsUnitOrIsVoided(t *testing.T) {
	d := newPaidDrop(t, 3, "ann bob cy di", "")
	early, late, spare := d.authorise("ann"), d.open("bob"), d.open("cy")
	d.wait(18 * time.Second)
	d.completed(early)
	d.wait(3 * time.Second)
	// Of the two units that have come free, one is di's.
	d.stripe.Pay(spare, "requires_capture")
	d.completed(spare)
	back := d.stripe.Pay(late, "requires_capture")
	same(t, d.follow(back).header.Get("Location"), d.web.URL+"/sales/drop")
	d.expect("ann purchased, bob expired, cy purchased, di holding")
	d.money("all_held 0/1/2 succeeded canceled succeeded, open 0")
	same(t, []int64{d.audit().GivenBack, d.audit().RefundsRequired}, []int64{1, 0})
	contains(t, d.ok("GET /v1/webhooks?type=payment.refund_required", ""), `"remedy":"automatic"`)
}

func TestLostWebhooksAreFoundAndEndedHoldsLoseTheirCheckouts(t *testing.T) {
	d := newPaidDrop(t, 5, "a b c d e f", "")
	d.authorise("a")
	d.authorise("b")
	d.authorise("c")
	left, raced := d.open("d"), d.open("e")
	d.check(time.Second)
	d.money("all_held 0/2/3 succeeded succeeded succeeded open open, open 2")
	d.leave("d").want(t)
	d.check(time.Second)
	same(t, d.stripe.Pay(left, "requires_capture"), "")

	// The shopper pays between Brisk's look and its call to end the checkout. The money is taken at once, as by hand in the dashboard.
	d.wait(time.Second)
	d.ok("POST "+d.path+"/restock", `{"total": 5}`)
	d.enter("g", "")
	d.leave("e").want(t)
	d.stripe.Fail("read", fault{Then: func() { d.stripe.Pay(raced, "succeeded") }})
	d.check(time.Second)
	d.ok("POST "+d.path+"/close", "")
	d.stripe.Fail("refund", fault{Status: 500, IsDone: true})
	d.check(3 * time.Second)
	d.money("closed 0/2/3 succeeded succeeded succeeded expired refunded, open 1")
	d.wait(30 * time.Second)
	d.call("admin", "DELETE "+d.path, "").refused(t, 409, "sale_in_use")
	d.check(time.Second)
	d.money("closed 2/0/3 succeeded succeeded succeeded expired refunded, open 0")
}

func TestADeclineKeepsTheHoldAndCompletedIsNotYetPaid(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bob cy", "")
	id, deadline := d.open("ann"), d.hold("ann").ExpiresAt
	d.stripe.Pay(id, "requires_payment_method")
	d.completed(id)
	same(t, d.open("ann"), id)
	d.stripe.Pay(id, "processing")
	d.completed(id)
	d.money("all_held 0/2/0 processing, open 1")
	same(t, d.hold("ann").ExpiresAt, deadline)
	d.stripe.Pay(id, "requires_capture")
	d.check(5 * time.Second)

	// A capture that is declined frees the unit.
	d.stripe.Fail("capture", fault{Status: 402})
	d.completed(d.authorise("bob"))
	d.wait(time.Second)
	d.expect("ann purchased, bob released, cy holding")
	d.money("all_held 0/1/1 succeeded canceled, open 0")
}

func TestStripesFailuresAndARestartForgetNoPayment(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bob cy", "")
	d.stripe.Fail("create", fault{Status: 429}, fault{Status: 500, IsDone: true})
	link := d.place("ann").Hold.CheckoutURL
	d.follow(link).refused(t, 503, "unavailable")
	page := d.follow(link, "Accept", "text/html")
	same(t, page.status == 503 && page.header.Get("Refresh") != "", true)
	contains(t, page.body, "keeps trying")

	d.stripe.Fail("capture", fault{Status: 500, IsDone: true}, fault{Status: 429}, fault{Status: 401})
	d.completed(d.authorise("ann"))
	d.completed(d.authorise("bob"))
	d.stripe.Fail("read", slices.Repeat([]fault{{Status: 503}}, 99)...)
	d.check(time.Minute)
	d.money("all_held 0/2/0 open succeeded requires_capture, open 2")
	same(t, d.place("ann").Hold.IsPaying && d.metric("stripe_failures_total") == 6, true)

	d.start(plainDay, shopSecret, d.stripe.Config())
	d.stripe.Fail("read")
	d.check(time.Second)
	d.check(time.Minute)
	d.money("sold_out 0/0/2 open succeeded succeeded, open 0")
	same(t, strings.Contains(d.logs.String(), testenv.StripeKey), false)
}

func TestARefundedPaymentBuysNothing(t *testing.T) {
	d := newPaidDrop(t, 1, "ann bob", "")
	d.stripe.Pay(d.open("ann"), "refunded")
	d.check(time.Second)
	d.money("all_held 0/1/0 refunded, open 0")
	same(t, len(d.queued("type=order.confirmed")), 0)
}

func TestAShortOutageCostsNoPayerTheHold(t *testing.T) {
	d := newPaidDrop(t, 1, "ann bob", `"hold": "60s"`)
	d.stripe.Fail("read", slices.Repeat([]fault{{Status: 429}}, 8)...)
	d.completed(d.authorise("ann"))
	for range 10 {
		d.check(5 * time.Second)
	}
	d.money("sold_out 0/0/1 succeeded, open 0")
}

func TestReturnsShareOneQuestionAndAnotherAccountsCheckoutIsGivenUpOnceItHasExpired(t *testing.T) {
	d := newPaidDrop(t, 2, "ann", "")
	id := d.open("ann")
	d.stripe.Fail("read", slices.Repeat([]fault{{Status: 404}}, 99)...)
	var crowd sync.WaitGroup
	for range 20 {
		crowd.Go(func() { d.follow("/v1/holds/" + d.hold("ann").ID + "/return?checkout=" + id) })
	}
	crowd.Wait()
	same(t, d.metric("stripe_failures_total"), 1)
	d.check(time.Minute)
	same(t, d.audit().OpenCheckouts, 1)
	d.advance(time.Hour)
	d.check(time.Second)
	same(t, d.audit().OpenCheckouts, 0)
}

func TestRandomPaymentsAndFaultsLeaveMoneyOnlyForUnits(t *testing.T) {
	for seed := range uint64(6) {
		random, users := rand.New(rand.NewPCG(seed, 6)), strings.Fields("a b c d e f g h i j k l m n")
		d := newPaidDrop(t, 5, strings.Join(users, " "), `"hold": "6s"`)
		calls := strings.Fields("create list read expire capture cancel refund")
		for range 250 {
			checkouts := d.stripe.Checkouts()
			switch step := random.IntN(12); {
			case step < 5:
				if me := d.place(users[random.IntN(len(users))]); me.Hold != nil && me.Hold.CheckoutURL != "" {
					d.follow(me.Hold.CheckoutURL)
				}
			case step < 7 && len(checkouts) > 0:
				// A checkout whose link was lost with Stripe's answer cannot be paid.
				if c := checkouts[random.IntN(len(checkouts))]; c.Status == "open" && random.IntN(2) == 0 && d.follow(strings.Replace(c.Form.Get("success_url"), "{CHECKOUT_SESSION_ID}", c.ID, 1)).status == 303 {
					d.stripe.Pay(c.ID, []string{"requires_capture", "requires_capture", "succeeded"}[random.IntN(3)])
				} else {
					d.completed(c.ID)
				}
			case step < 9:
				d.stripe.Fail(calls[random.IntN(len(calls))], fault{Status: []int{402, 429, 500}[random.IntN(3)], IsDone: random.IntN(2) == 0})
			case step == 9:
				d.check(0)
			default:
				d.wait(time.Second)
			}
		}
		d.ok("POST "+d.path+"/close", "")
		for _, call := range calls {
			d.stripe.Fail(call)
		}
		d.check(61 * time.Second)
		kept := 0
		for _, c := range d.stripe.Checkouts() {
			if same(t, c.Payment != "requires_capture" && c.Captures <= 1, true); c.Payment == "succeeded" {
				contains(t, d.ok("GET /v1/holds/"+c.Form.Get("client_reference_id"), ""), `"state":"sold"`, `"payment_id":"pi_`+c.ID[3:]+`"`)
				kept++
			}
		}
		same(t, fmt.Sprint(d.books(), d.audit().OpenCheckouts), fmt.Sprintf("closed %d/0/%d0", 5-kept, kept))
	}
}

func TestEveryCallHasTheShapeThatStripeMockWants(t *testing.T) {
	mock := testenv.StripeMock(t)
	d := newPaidDrop(t, 6, "a b c d e f g h i", `"shipping_countries": ["US"], "tax": true`)
	var seen sync.Map
	d.stripe.OnRequest = func(r *http.Request, body []byte) {
		copied, err := http.NewRequest(r.Method, mock+r.URL.RequestURI(), bytes.NewReader(body))
		must(t, err)
		copied.Header = r.Header
		response, err := http.DefaultClient.Do(copied)
		must(t, err)
		defer response.Body.Close()
		if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			t.Errorf("%s %s: %s", r.Method, r.URL, text)
		}
		seen.Store(r.Pattern, true)
	}
	for _, user := range []string{"a", "b", "c", "d"} {
		d.authorise(user)
	}
	d.open("e")
	d.stripe.Pay(d.open("f"), "succeeded")
	for _, user := range []string{"d", "e", "f"} {
		d.leave(user).want(t)
	}
	d.check(time.Second)
	d.money("all_held 0/3/3 succeeded succeeded succeeded canceled expired refunded, open 0")
	calls := 0
	for range seen.Range {
		calls++
	}
	same(t, calls, 7)
	// A change of the checkouts is tried, so the calls of a trial are checked too.
	d.put(`"tax_behavior": "inclusive"`).want(t)
	same(t, len(d.stripe.Trials()), 2)
}

func TestRulesThatStripeCouldNotCarryOutAreRefused(t *testing.T) {
	d := newPaidDrop(t, 1, "", "")
	for rules, words := range map[string]string{
		`"currency": "JPY"`: "steps of 1 JPY", `"items": [{"sku": "a", "stock": 1}]`: "above 0", `"shipping_countries": ["UK"]`: "such as US, GB",
		`"checkout_url": "https://shop.example"`: "neither", `"payment": "", "tax": true`: "add payment: stripe", `"payment": "cash"`: "one of stripe",
	} {
		contains(t, d.put(rules).refused(t, 422, "invalid_rules").Detail, words)
	}
	d.put(`"currency": "KWD"`).want(t)
	d.lineUp("ann")
	d.open("ann")
	same(t, d.stripe.Checkouts()[0].Form.Get("line_items[0][price_data][unit_amount]"), "9900")
	contains(t, saleShop(t).sale("drop", 1, "").put(`"payment": "stripe"`).refused(t, 422, "invalid_rules").Detail, "stripe.secret_key")
}
