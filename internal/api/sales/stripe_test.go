package sales_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

type fault = testenv.StripeFault

// paidDrop is a sale that is paid at a fake Stripe.
type paidDrop struct {
	*apitest.Drop
	stripe *testenv.Stripe
}

func newPaidDrop(t *testing.T, stock int, users, rules string) *paidDrop {
	stripe := testenv.NewStripe(t)
	s := apitest.SaleShop(t, stripe.Config())
	stripe.Now = s.Now
	d := &paidDrop{s.Sale("drop", stock, strings.TrimSuffix(`"payment": "stripe", `+rules, ", ")), stripe}
	d.LineUp(users)
	return d
}

func (d *paidDrop) follow(address string, headers ...string) apitest.Answer {
	return d.Call("", "GET "+strings.TrimPrefix(address, d.Web.URL), "", headers...)
}

// open follows a user's link, and returns the checkout's id.
func (d *paidDrop) open(user string) string {
	d.T.Helper()
	a := d.follow(d.Place(user).Hold.CheckoutURL)
	testenv.Same(d.T, a.Status, http.StatusSeeOther)
	testenv.Contains(d.T, a.Header.Get("Location"), d.stripe.URL)
	return path.Base(a.Header.Get("Location"))
}

func (d *paidDrop) authorise(user string) (id string) {
	d.T.Helper()
	id = d.open(user)
	d.stripe.Pay(id, "requires_capture")
	return id
}

func (d *paidDrop) tell(kind, id string) apitest.Answer {
	body, signature := d.stripe.Webhook(kind, id)
	return d.Call("", "POST /v1/hooks/stripe", body, "Stripe-Signature", signature)
}

func (d *paidDrop) completed(id string) { d.tell("checkout.session.completed", id).Want(d.T) }

// check lets some time pass, and has the server ask Stripe.
func (d *paidDrop) check(after time.Duration) {
	d.Wait(after)
	d.Sales.Hosted.CheckPayments(d.T.Context())
}

// money compares the stock, each payment's status, and the number of open checkouts.
func (d *paidDrop) money(want string) {
	d.T.Helper()
	got := d.Stock()
	for _, c := range d.stripe.Checkouts() {
		got += " " + strings.Fields(c.Payment + " " + c.Status)[0]
	}
	testenv.Same(d.T, fmt.Sprint(got, ", open ", d.Audit().OpenCheckouts), want)
}

func TestACheckoutIsMadeOnDemandAndAWebhookAndAReturnCompleteOneOrder(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bob",
		`"name": "Air", "shipping_countries": ["us", "CA"], "tax": true, "success_url": "https://shop.example/thanks"`)
	link := d.Place("ann").Hold.CheckoutURL
	d.money("all_held 0/2/0, open 0")
	d.follow(strings.Replace(link, d.Hold("ann").ID, d.Hold("bob").ID, 1)).Refused(t, 403, "wrong_checkout_token")
	var crowd sync.WaitGroup
	for range 4 {
		crowd.Go(func() { testenv.Same(t, d.open("ann"), "cs_1") })
	}
	crowd.Wait()
	testenv.Contains(t, fmt.Sprint(d.stripe.Checkouts()[0].Form), "[capture_method]:[manual]", "[unit_amount]:[990]", "[currency]:[usd]",
		"[name]:[Air, a]",
		"[allowed_countries][0]:[CA]", "[allowed_countries][1]:[US]", "automatic_tax[enabled]:[true]", "cancel_url:["+d.Web.URL+"/sales/drop]")

	back := d.stripe.Pay("cs_1", "requires_capture")
	for range 3 {
		crowd.Go(func() { d.completed("cs_1") })
		crowd.Go(func() { testenv.Same(t, d.follow(back).Header.Get("Location"), "https://shop.example/thanks") })
	}
	crowd.Wait()
	d.tell("checkout.session.expired", "cs_1").Want(t)
	d.money("all_held 0/1/1 succeeded, open 0")
	testenv.Same(t, len(d.Queued("type=order.confirmed")), 1)
	testenv.Same(t, d.follow(link).Header.Get("Location"), d.Web.URL+"/sales/drop")
	d.follow(back+"0").Refused(t, 403, "wrong_checkout_token")

	d.stripe.Pay("cs_1", "refunded")
	d.tell("charge.refunded", "cs_1").Want(t)
	d.Expect("ann released")
}

func TestADeclineKeepsTheHoldAndCompletedIsNotYetPaid(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bob cy", "")
	id, deadline := d.open("ann"), d.Hold("ann").ExpiresAt
	d.stripe.Pay(id, "requires_payment_method")
	d.completed(id)
	testenv.Same(t, d.open("ann"), id)
	d.stripe.Pay(id, "processing")
	d.completed(id)
	d.money("all_held 0/2/0 processing, open 1")
	testenv.Same(t, d.Hold("ann").ExpiresAt, deadline)
	d.stripe.Pay(id, "requires_capture")
	d.check(5 * time.Second)

	// A capture that is declined frees the unit.
	d.stripe.Fail("capture", fault{Status: 402})
	d.completed(d.authorise("bob"))
	d.Wait(time.Second)
	d.Expect("ann purchased, bob released, cy holding")
	d.money("all_held 0/1/1 succeeded canceled, open 0")
}

func TestStripesFailuresAndARestartForgetNoPayment(t *testing.T) {
	d := newPaidDrop(t, 2, "ann bob cy", "")
	d.stripe.Fail("create", fault{Status: 429}, fault{Status: 500, IsDone: true})
	link := d.Place("ann").Hold.CheckoutURL
	d.follow(link).Refused(t, 503, "unavailable")
	page := d.follow(link, "Accept", "text/html")
	testenv.Same(t, page.Status == 503 && page.Header.Get("Refresh") != "", true)
	testenv.Contains(t, page.Body, "keeps trying")

	d.stripe.Fail("capture", fault{Status: 500, IsDone: true}, fault{Status: 429}, fault{Status: 401})
	d.completed(d.authorise("ann"))
	d.completed(d.authorise("bob"))
	d.stripe.Fail("read", slices.Repeat([]fault{{Status: 503}}, 99)...)
	d.check(time.Minute)
	d.money("all_held 0/2/0 open succeeded requires_capture, open 2")
	testenv.Same(t, d.Place("ann").Hold.IsPaying && d.Metric("stripe_failures_total") == 6, true)

	d.Start(apitest.PlainDay, apitest.ShopSecret, d.stripe.Config())
	d.stripe.Fail("read")
	d.check(time.Second)
	d.check(time.Minute)
	d.money("sold_out 0/0/2 open succeeded succeeded, open 0")
	testenv.Same(t, strings.Contains(d.Logs.String(), testenv.StripeKey), false)
}

func TestReturnsShareOneQuestionAndAnotherAccountsCheckoutIsGivenUpOnceItHasExpired(t *testing.T) {
	d := newPaidDrop(t, 2, "ann", "")
	id := d.open("ann")
	d.stripe.Fail("read", slices.Repeat([]fault{{Status: 404}}, 99)...)
	var crowd sync.WaitGroup
	for range 20 {
		crowd.Go(func() { d.follow("/v1/holds/" + d.Hold("ann").ID + "/return?checkout=" + id) })
	}
	crowd.Wait()
	testenv.Same(t, d.Metric("stripe_failures_total"), 1)
	d.check(time.Minute)
	testenv.Same(t, d.Audit().OpenCheckouts, 1)
	d.Advance(time.Hour)
	d.check(time.Second)
	testenv.Same(t, d.Audit().OpenCheckouts, 0)
}

func TestEveryCallHasTheShapeThatStripeMockWants(t *testing.T) {
	mock := testenv.StripeMock(t)
	d := newPaidDrop(t, 6, "a b c d e f g h i", `"shipping_countries": ["US"], "tax": true`)
	var seen sync.Map
	d.stripe.OnRequest = func(r *http.Request, body []byte) {
		copied, err := http.NewRequest(r.Method, mock+r.URL.RequestURI(), bytes.NewReader(body))
		testenv.Must(t, err)
		copied.Header = r.Header
		response, err := http.DefaultClient.Do(copied)
		testenv.Must(t, err)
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
		d.Leave(user).Want(t)
	}
	d.check(time.Second)
	d.money("all_held 0/3/3 succeeded succeeded succeeded canceled expired refunded, open 0")
	calls := 0
	for range seen.Range {
		calls++
	}
	testenv.Same(t, calls, 7)
	// A change of the checkouts is tried, so the calls of a trial are checked too.
	d.Put(`"tax_behavior": "inclusive"`).Want(t)
	testenv.Same(t, len(d.stripe.Trials()), 2)
}

func TestRulesThatStripeCouldNotCarryOutAreRefused(t *testing.T) {
	d := newPaidDrop(t, 1, "", "")
	for rules, words := range map[string]string{
		`"currency": "JPY"`: "steps of 1 JPY", `"items": [{"sku": "a", "stock": 1}]`: "above 0",
		`"shipping_countries": ["UK"]`:           "such as US, GB",
		`"checkout_url": "https://shop.example"`: "neither", `"payment": "", "tax": true`: "add payment: stripe",
		`"payment": "cash"`: "one of stripe",
	} {
		testenv.Contains(t, d.Put(rules).Refused(t, 422, "invalid_rules").Detail, words)
	}
	d.Put(`"currency": "KWD"`).Want(t)
	d.LineUp("ann")
	d.open("ann")
	testenv.Same(t, d.stripe.Checkouts()[0].Form.Get("line_items[0][price_data][unit_amount]"), "9900")
	testenv.Contains(t, apitest.SaleShop(t).Sale("drop", 1, "").Put(`"payment": "stripe"`).Refused(t, 422, "invalid_rules").Detail,
		"stripe.secret_key")
}

func TestStripesHookIsOffWithoutItsSecretAndTakesNothingUnsigned(t *testing.T) {
	d := newPaidDrop(t, 1, "ann", "")
	event, signed := d.stripe.Webhook("checkout.session.completed", d.authorise("ann"))
	apitest.NewShop(t, apitest.PlainDay).Call("", "POST /v1/hooks/stripe", event, "Stripe-Signature", signed).Refused(t, 404, "hook_off")

	stale := stripe.GenerateTestSignedPayload(&stripe.UnsignedPayload{
		Payload: []byte(event), Secret: testenv.StripeSecret, Timestamp: time.Now().Add(-6 * time.Minute),
	})
	for _, signature := range []string{"", "!", apitest.Sign(event, "other"), apitest.Sign(event, ""), stale.Header, signed + "0"} {
		d.Call("", "POST /v1/hooks/stripe", event, "Stripe-Signature", signature).Refused(t, 401, "invalid_signature")
	}
	d.money("all_held 0/1/0 requires_capture, open 1")
}
