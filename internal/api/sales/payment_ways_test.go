package sales_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

// The steps of Brisk's that a test can make fail.
var steps = []string{"create", "list", "read", "withdraw", "keep", "give back"}

// way is a fake of one way to pay. A checkout is named by the last part of its link.
type way interface {
	// visit follows a user's link as a browser does.
	visit(link string) apitest.Answer
	// pay completes an open checkout. With isTaken the money is taken at once even where it could be only authorised.
	pay(id string, isTaken bool)
	refund(id string)
	// tell sends the checkout's webhook.
	tell(id string)
	fail(step string, faults ...fault)
	checkouts() []checkoutState
	restart()
}

// checkoutState has one of open, withdrawn, authorised, placed, kept, owed and given_back.
type checkoutState struct{ id, holdID, paymentID, state string }

// anyDrop is a sale that is paid in one of the ways.
type anyDrop struct {
	*apitest.Drop
	way
}

type newDrop func(t *testing.T, stock int, users, rules string) *anyDrop

// inEveryWay runs a test for Stripe and for each shop.
func inEveryWay(t *testing.T, test func(*testing.T, newDrop)) {
	t.Run("stripe", func(t *testing.T) {
		t.Parallel()
		test(t, func(t *testing.T, stock int, users, rules string) *anyDrop {
			d := newPaidDrop(t, stock, users, rules)
			return &anyDrop{d.Drop, stripeWay{d}}
		})
	})
	inBothShops(t, func(t *testing.T, name string) {
		test(t, func(t *testing.T, stock int, users, rules string) *anyDrop {
			return newShopDrop(t, name, stock, users, rules).anyDrop
		})
	})
}

func inBothShops(t *testing.T, test func(t *testing.T, platformName string)) {
	for _, name := range []string{platform.Shopify, platform.WooCommerce} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

// open follows a user's link, and returns the checkout's id.
func (d *anyDrop) open(user string) string {
	d.T.Helper()
	a := d.visit(d.Place(user).Hold.CheckoutURL)
	if a.Status != http.StatusSeeOther {
		d.T.Fatalf("got %d: %.300s\n%s", a.Status, a.Body, d.Logs.String())
	}
	return path.Base(a.Header.Get("Location"))
}

// buy has a user pay, and tells nobody.
func (d *anyDrop) buy(user string) (id string) {
	d.T.Helper()
	id = d.open(user)
	d.pay(id, false)
	return id
}

// check lets some time pass, and has the server ask.
func (d *anyDrop) check(after time.Duration) {
	d.Wait(after)
	d.Sales.Hosted.CheckPayments(d.T.Context())
}

// money compares the stock and each checkout's state.
func (d *anyDrop) money(want string) {
	d.T.Helper()
	got := d.Stock()
	for _, c := range d.checkouts() {
		got += " " + c.state
	}
	testenv.Same(d.T, got, want)
}

// finish waits past any payment that could be under way, after which no checkout may be open.
func (d *anyDrop) finish() {
	d.T.Helper()
	for range 4 {
		d.Advance(11 * time.Minute)
		d.check(time.Second)
	}
	testenv.Same(d.T, d.Audit().OpenCheckouts, 0)
}

// remedies compares how many refused payments Brisk has given back, and how many the operator must.
func (d *anyDrop) remedies(givenBack, required int64) {
	d.T.Helper()
	audit := d.Audit()
	testenv.Same(d.T, []int64{audit.GivenBack, audit.RefundsRequired}, []int64{givenBack, required})
}

type stripeWay struct{ *paidDrop }

func (w stripeWay) visit(link string) apitest.Answer { return w.follow(link) }
func (w stripeWay) tell(id string)                   { w.completed(id) }
func (w stripeWay) restart()                         { w.Start(apitest.PlainDay, apitest.ShopSecret, w.stripe.Config()) }

func (w stripeWay) pay(id string, isTaken bool) {
	w.stripe.Pay(id, map[bool]string{false: "requires_capture", true: "succeeded"}[isTaken])
}

func (w stripeWay) refund(id string) {
	w.stripe.Pay(id, "refunded")
	w.paidDrop.tell("charge.refunded", id).Want(w.T)
}

func (w stripeWay) fail(step string, faults ...fault) {
	calls := map[string][]string{"withdraw": {"expire"}, "keep": {"capture"}, "give back": {"cancel", "refund"}}[step]
	if calls == nil {
		calls = []string{step}
	}
	for _, call := range calls {
		w.stripe.Fail(call, slices.Clone(faults)...)
	}
}

func (w stripeWay) checkouts() (all []checkoutState) {
	states := map[string]string{
		"open": "open", "expired": "withdrawn", "requires_capture": "authorised", "succeeded": "kept",
		"canceled": "given_back", "refunded": "given_back",
	}
	for _, c := range w.stripe.Checkouts() {
		state := states[strings.Fields(c.Payment + " " + c.Status)[0]]
		testenv.Same(w.T, c.Captures <= 1, true)
		all = append(all, checkoutState{c.ID, c.Form.Get("client_reference_id"), "pi_" + c.ID[3:], state})
	}
	return all
}

// shopDrop is a sale that is paid at a fake shop.
type shopDrop struct {
	*anyDrop
	platform  string
	store     *fakeshop.Store
	product   *fakeshop.Product
	shop      http.Handler
	sendOrder func(*fakeshop.Order)
	site      *httptest.Server

	mutex  sync.Mutex
	faults map[string][]fault
}

const (
	wooSecret   = "woocommerce: {secret: " + fakeshop.Secret + "}"
	someAddress = "email=ann%40example.com&first_name=Ann&last_name=Lee&street=1+Main+St&city=Albany&state=new+york&" +
		"postcode=12207&country=US"
)

var shopifySchema struct {
	once  sync.Once
	value *ast.Schema
	err   error
}

func newShopDrop(t *testing.T, name string, stock int, users, rules string) *shopDrop {
	s := apitest.SaleShop(t, wooSecret)
	d := &shopDrop{platform: name, store: &fakeshop.Store{Now: s.Now}, faults: map[string][]fault{}}
	d.product = d.store.AddProduct("air", "Shoes")
	d.product.SKU = "a"
	d.product.Price = "9.90"
	d.product.Stock = new(50)
	if name == platform.Shopify {
		path := testenv.ShopifySchema(t, shopify.APIVersion)
		shopifySchema.once.Do(func() { shopifySchema.value, shopifySchema.err = fakeshop.LoadSchema(path) })
		testenv.Must(t, shopifySchema.err)
		shop := &fakeshop.Shopify{Store: d.store, Schema: shopifySchema.value}
		d.shop, d.sendOrder = shop, shop.SendOrder
	} else {
		shop := &fakeshop.WooCommerce{Store: d.store}
		d.shop, d.sendOrder = shop, shop.SendOrder
	}
	d.site = httptest.NewServer(d)
	t.Cleanup(d.site.Close)
	d.connect(s)
	d.anyDrop = &anyDrop{s.Sale("drop", stock, strings.TrimSuffix(`"payment": "`+name+`", `+rules, ", ")), d}
	d.LineUp(users)
	return d
}

func (d *shopDrop) connect(s *apitest.Shop) {
	s.OK("PUT /v1/shop", fmt.Sprintf(`{"platform": %q, "shop": %q, "key": %q, "secret": %q}`,
		d.platform, d.site.URL, fakeshop.Key, fakeshop.Secret))
	topic := map[string]string{platform.Shopify: "ORDERS_UPDATED", platform.WooCommerce: "order.updated"}[d.platform]
	hook := &fakeshop.Webhook{Topic: topic, URL: s.Web.URL + platform.HookPath(d.platform), Secret: fakeshop.Secret}
	d.store.Edit(func() { d.store.Webhooks = []*fakeshop.Webhook{hook} })
}

// stepOf tells by a request's method, path and body which step it belongs to.
func stepOf(request string) string {
	for _, each := range [][]string{
		{"create", "CreateDraft", "POST /wp-json/wc/v3/orders "},
		{"list", "ChangedOrders", "query Drafts", "GET /wp-json/wc/v3/orders "},
		{"read", "query Draft(", "query HoldOrder", "GET /wp-json/wc/v3/orders/"},
		{"withdraw", "DeleteDraft", `"status":"cancelled"`},
		{"keep", `"value":"no"`},
		{"give back", "CancelOrder", "/refunds "},
	} {
		if slices.ContainsFunc(each[1:], func(mark string) bool { return strings.Contains(request, mark) }) {
			return each[0]
		}
	}
	return ""
}

// ServeHTTP puts the faults in front of the shop.
func (d *shopDrop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	f := d.nextFault(stepOf(r.Method + " " + r.URL.Path + " " + string(body)))
	switch {
	case f.Status == 0:
		d.shop.ServeHTTP(w, r)
	case f.IsDone && f.Status != http.StatusTooManyRequests:
		d.shop.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(f.Status)
	default:
		w.WriteHeader(f.Status)
	}
	if f.Then != nil {
		f.Then()
	}
}

func (d *shopDrop) nextFault(step string) (next fault) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if waiting := d.faults[step]; len(waiting) > 0 {
		next = waiting[0]
		d.faults[step] = waiting[1:]
	}
	return next
}

func (d *shopDrop) fail(step string, faults ...fault) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.faults[step] = faults
}

func (d *shopDrop) visit(link string) apitest.Answer {
	a := d.Call("", "GET "+strings.TrimPrefix(link, d.Web.URL), "")
	if a.Status != http.StatusOK {
		return a
	}
	return d.sendAddress(link, someAddress)
}

func (d *shopDrop) sendAddress(link, form string, headers ...string) apitest.Answer {
	headers = append(headers, "Content-Type", "application/x-www-form-urlencoded")
	return d.Call("", "POST "+strings.TrimPrefix(link, d.Web.URL), form, headers...)
}

// edit changes a checkout in the shop.
func (d *shopDrop) edit(id string, change func(*fakeshop.Checkout)) {
	d.store.Edit(func() {
		at := slices.IndexFunc(d.store.Checkouts, func(c *fakeshop.Checkout) bool { return fmt.Sprint(c.ID) == id })
		change(d.store.Checkouts[at])
	})
}

// payBy completes a payment even if its page has been closed meanwhile.
func (d *shopDrop) payBy(id string, method fakeshop.Method) {
	d.edit(id, func(c *fakeshop.Checkout) { d.store.Pay(c, method) })
}

func (d *shopDrop) pay(id string, _ bool) {
	d.edit(id, func(c *fakeshop.Checkout) {
		if c.IsOpen() {
			d.store.Pay(c, fakeshop.Card)
		}
	})
}

func (d *shopDrop) refund(id string) {
	d.pay(id, true)
	d.edit(id, func(c *fakeshop.Checkout) {
		if c.Refunds == 0 {
			d.store.Refund(c, false)
		}
	})
	d.tell(id)
}

func (d *shopDrop) tell(id string) {
	d.edit(id, func(c *fakeshop.Checkout) {
		if c.Order.ID != 0 {
			d.sendOrder(c.Order)
		}
	})
}

func (d *shopDrop) restart() {
	d.Start(apitest.PlainDay, apitest.ShopSecret, wooSecret)
	d.OK("GET /v1/shop", "")
	d.store.Edit(func() { d.store.Webhooks[0].URL = d.Web.URL + platform.HookPath(d.platform) })
}

func (d *shopDrop) checkouts() (all []checkoutState) {
	d.store.Edit(func() {
		for _, c := range d.store.Checkouts {
			all = append(all, checkoutState{fmt.Sprint(c.ID), c.HoldID, fmt.Sprint(c.Order.ID), stateOf(c)})
		}
	})
	return all
}

func stateOf(c *fakeshop.Checkout) string {
	switch isPaid := !c.PaidAt.IsZero(); {
	case c.Refunds > 1 || c.Refunds == 1 && c.Method != fakeshop.Card:
		return "wrongly_refunded"
	case c.Refunds == 1:
		return "given_back"
	case isPaid && c.Order.IsCancelled:
		return "owed"
	case isPaid:
		return "kept"
	case c.IsOpen():
		return "open"
	case c.Method != "" && !c.Order.IsCancelled:
		return "placed"
	}
	return "withdrawn"
}
