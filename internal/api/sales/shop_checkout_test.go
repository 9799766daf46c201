package sales_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

// sync has the server read the shop, as it does every few minutes.
func (d *shopDrop) sync() {
	d.T.Helper()
	d.OK("POST /v1/shop/sync", "")
	d.Connector.Step(d.T.Context())
	testenv.Contains(d.T, d.OK("GET /v1/shop", ""), `"connected":true`)
	testenv.Same(d.T, d.Connector.LastStatus().Error, "")
}

// unitsInLists returns how many the best sellers count.
func (d *shopDrop) unitsInLists() string {
	d.T.Helper()
	d.OK("POST /v1/runs", `{"force": true}`)
	_, units, _ := strings.Cut(d.List("rankings/all"), " ")
	return units
}

func (d *shopDrop) refusedPayments() string { return d.OK("GET "+d.Path+"/refused-payments", "") }

func TestAnOrderWhoseReplyWasLostIsReusedOrWithdrawn(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 2, "ann bob", "")
		d.fail("create", fault{Status: 500, IsDone: true}, fault{Status: 500, IsDone: true})
		for _, user := range []string{"ann", "bob"} {
			d.visit(d.Place(user).Hold.CheckoutURL).Refused(t, 503, "unavailable")
		}
		d.restart()
		d.tell(d.buy("ann"))
		d.money("all_held 0/1/1 kept open")
		d.check(21 * time.Second)
		d.check(5 * time.Second)
		d.money("open 1/0/1 kept withdrawn")
		d.finish()
	})
}

func TestAWinnerWhoseUnpaidOrderTheOwnerCancelsGetsAnother(t *testing.T) {
	d := newShopDrop(t, platform.WooCommerce, 1, "ann", "")
	d.edit(d.open("ann"), d.store.Cancel)
	d.check(time.Second)
	d.tell(d.buy("ann"))
	d.money("sold_out 0/0/1 withdrawn kept")
}

func TestALongOutageUsesUpNoneOfAHoldsCheckouts(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 1, "ann", "")
		d.fail("create", slices.Repeat([]fault{{Status: 503}}, 30)...)
		for range 30 {
			d.visit(d.Place("ann").Hold.CheckoutURL).Refused(t, 503, "unavailable")
		}
		testenv.Same(t, d.Audit().OpenCheckouts, 2)
		d.tell(d.buy("ann"))
		d.money("sold_out 0/0/1 kept")
		d.finish()
	})
}

func TestAPaymentThatRacesTheWithdrawalGetsASpareUnit(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 1, "ann", "")
		id := d.open("ann")
		d.fail("read", fault{Then: func() { d.pay(id, true) }})
		d.check(21 * time.Second)
		d.check(5 * time.Second)
		d.money("sold_out 0/0/1 kept")
		d.finish()
		d.sync()
		testenv.Same(t, d.unitsInLists(), "1")

		// The owner's own cancellation is not taken for Brisk's.
		d.edit(id, d.store.Cancel)
		d.tell(id)
		d.finish()
		d.money("open 1/0/0 owed")
	})
}

func TestATransferThatRacesTheWithdrawalKeepsASpareUnitUntilItIsPaid(t *testing.T) {
	d := newShopDrop(t, platform.WooCommerce, 1, "ann", "")
	id := d.open("ann")
	d.fail("read", fault{Then: func() { d.payBy(id, fakeshop.Transfer) }})
	d.check(21 * time.Second)
	d.check(5 * time.Second)
	d.money("all_held 0/1/0 placed")
	d.payBy(id, fakeshop.Card)
	d.tell(id)
	d.finish()
	d.money("sold_out 0/0/1 kept")
}

func TestATransferThatRacesTheWithdrawalAndGetsNoUnitIsListedForARefund(t *testing.T) {
	d := newShopDrop(t, platform.WooCommerce, 1, "ann bob", "")
	id := d.open("ann")
	d.fail("read", fault{Then: func() { d.payBy(id, fakeshop.Transfer) }})
	d.check(21 * time.Second)
	d.check(5 * time.Second)
	d.money("all_held 0/1/0 withdrawn")
	d.finish()
	d.remedies(0, 1)
	testenv.Contains(t, d.refusedPayments(), `"payment_id":"`+d.checkouts()[0].paymentID+`"`)
}

func TestAPaymentLongAfterTheWithdrawalIsFoundByTheSync(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 1, "ann bob", "")
		late := d.open("ann")
		d.check(21 * time.Second)
		d.tell(d.buy("bob"))
		d.finish()
		d.payBy(late, fakeshop.Card)
		d.sync()
		d.check(time.Second)
		d.money("sold_out 0/0/1 given_back kept")
		d.remedies(1, 0)
		testenv.Contains(t, d.refusedPayments(), `"payments":[]`)
	})
}

func TestWhatTheShopCannotRefundIsLeftToTheOperator(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 2, "ann bob cy di", "")
		voucher, transfer := d.open("ann"), d.open("bob")
		d.check(21 * time.Second)
		d.payBy(voucher, fakeshop.Voucher)
		d.payBy(transfer, fakeshop.Transfer)
		// Nobody is told of a remedy before the shop has answered.
		d.tell(voucher)
		testenv.Same(t, len(d.Queued("type=payment.refund_required")), 0)
		d.restart()
		d.check(time.Second)
		d.check(5 * time.Second)
		d.money("all_held 0/2/0 owed withdrawn")
		d.remedies(0, 2)
		for _, c := range d.checkouts() {
			testenv.Contains(t, d.refusedPayments(), `"payment_id":"`+c.paymentID+`"`)
		}
		told := d.OK("GET /v1/webhooks?type=payment.refund_required", "")
		testenv.Same(t, strings.Count(told, `"remedy":"refund"`), 2)
		testenv.Same(t, strings.Contains(told, "automatic"), false)
		d.finish()
		d.remedies(0, 2)
	})
}

func TestMoneyThatComesForARefusedWooCommerceOrderGoesBack(t *testing.T) {
	d := newShopDrop(t, platform.WooCommerce, 1, "ann bob", "")
	id := d.open("ann")
	d.Wait(21 * time.Second)
	d.payBy(id, fakeshop.Transfer)
	d.check(time.Second)
	d.remedies(0, 1)
	d.finish()
	d.payBy(id, fakeshop.Card)
	d.tell(id)
	d.check(time.Second)
	d.money("all_held 0/1/0 given_back")
	d.remedies(1, 0)
}

func TestAnOrderThatWaitsForItsMoneyKeepsItsUnitsAndCountsOnlyOncePaid(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 3, "ann bob cy di", "")
		transfer, cash := d.open("ann"), d.open("bob")
		d.open("cy")
		d.payBy(transfer, fakeshop.Transfer)
		d.payBy(cash, fakeshop.Cash)
		d.check(time.Second)
		d.sync()
		testenv.Same(t, d.unitsInLists(), "")
		d.check(time.Minute)
		d.money("open 1/2/0 placed placed withdrawn")

		d.payBy(transfer, fakeshop.Card)
		d.edit(cash, d.store.Cancel)
		d.check(time.Second)
		d.money("open 2/0/1 kept withdrawn withdrawn")
		d.remedies(0, 0)
		d.tell(transfer)
		d.sync()
		d.finish()
		testenv.Same(t, d.unitsInLists(), "1")
		testenv.Contains(t, d.OK("GET "+d.Path+"/rules", ""), `"feed_rankings":false`)
	})
}

func TestARefundInTheShopFreesTheUnitOnlyIfItWasRestocked(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 3, "ann bob cy", "")
		unstocked, restocked, cancelled := d.buy("ann"), d.buy("bob"), d.buy("cy")
		d.check(time.Second)
		d.finish()
		d.edit(unstocked, func(c *fakeshop.Checkout) { d.store.Refund(c, false) })
		d.edit(restocked, func(c *fakeshop.Checkout) { d.store.Refund(c, true) })
		d.edit(cancelled, d.store.Cancel)
		d.sync()
		d.check(time.Second)
		testenv.Same(t, d.Stock(), "open 2/0/1")
		testenv.Same(t, strings.Count(d.OK("GET "+d.Path+"/holds", ""), `"state":"refunded"`), 3)
		testenv.Same(t, d.unitsInLists(), "")
	})
}

func TestAnOrderThatOutgrowsItsHoldIsRefusedAndACopyIsLeftAlone(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 2, "ann bob", "")
		grown, bought := d.buy("ann"), d.buy("bob")
		d.edit(grown, func(c *fakeshop.Checkout) { c.Order.Lines[0].Units = 2 })
		d.check(time.Second)
		d.money("open 1/0/1 given_back kept")

		d.Advance(apitest.Day)
		d.edit(bought, func(c *fakeshop.Checkout) { d.store.Pay(d.store.Duplicate(c), fakeshop.Card) })
		d.sync()
		d.finish()
		d.money("open 1/0/1 given_back kept kept")
	})
}

func TestARestoredSaleRecordsWhatTheShopHasTakenAndWithdrawsNothing(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 2, "ann bob", "")
		paid := d.open("ann")
		d.open("bob")
		d.Leave("bob").Want(t)
		serveBackup := d.BackUp(wooSecret)
		d.pay(paid, true)
		serveBackup()
		d.check(time.Minute)
		d.money("paused 1/0/1 kept open")
		refused := recordPurchases(d.Drop, `{"payment_id": "#1001", "user_id": "bob"}`).Refused(t, 400, "invalid_body")
		testenv.Contains(t, refused.Detail, "digits alone")

		reconcile(d.Drop)
		d.finish()
		d.money("open 1/0/1 kept withdrawn")
	})
}

func TestAShopWithOpenCheckoutsIsDisconnectedOnlyByForceAndLosesNoPayment(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 1, "ann", "")
		id := d.open("ann")
		testenv.Contains(t, d.Call("admin", "DELETE /v1/shop", "").Refused(t, 409, "sale_in_use").Detail, "drop", "--force")
		d.OK("DELETE /v1/shop?force=true", "")
		d.pay(id, true)
		d.check(time.Minute)
		testenv.Contains(t, d.Logs.String(), "until it is connected again", "run brisk connect "+name)
		testenv.Contains(t, d.Put(`"currency": "EUR"`).Refused(t, 422, "invalid_rules").Detail, "run brisk connect")
		d.Put(`"rate": 7`).Want(t)

		d.connect(d.Shop)
		d.check(5 * time.Second)
		d.money("sold_out 0/0/1 kept")
		d.finish()
		d.OK("DELETE /v1/shop", "")
	})
}

func TestWhatTheShopCouldNotSellIsRefusedWhenTheSaleIsMade(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 1, "", "")
		d.Path = "/v1/sales/new"
		d.store.Edit(func() {
			for _, handle := range []string{"left", "right"} {
				d.store.AddProduct(handle, "").SKU = "a-twin"
			}
		})
		item := func(sku string, stock int, price string) string {
			return fmt.Sprintf(`"items": [{"sku": %q, "stock": %d, "price": %q}]`, sku, stock, price)
		}
		other := map[string]string{platform.Shopify: platform.WooCommerce, platform.WooCommerce: platform.Shopify}[name]
		for rules, words := range map[string]string{
			item("b", 1, "9.90"):           `nothing with the SKU "b"`,
			item(`b" OR sku:"a`, 1, "9.9"): "nothing with the SKU",
			item("a-twin", 1, "9.90"):      "give each its own",
			item("a", 1, "9.80"):           "costs 9.90 in the shop",
			item("a", 1, ""):               "costs 9.90 in the shop",
			item("a", 51, "9.9"):           "has 50 of",
			`"currency": "EUR"`:            "set currency: USD",
			`"payment": "` + other + `"`:   "set payment: " + name,
			`"feed_rankings": true`:        "twice",
			`"tax": true`:                  "the shop's own settings apply",
		} {
			testenv.Contains(t, d.Put(rules).Refused(t, 422, "invalid_rules").Detail, words)
		}
		d.store.Edit(func() { d.store.IsReadOnly = true })
		advice := map[string]string{platform.Shopify: "write_draft_orders and write_orders", platform.WooCommerce: "Read/Write"}
		testenv.Contains(t, d.Put("").Refused(t, 422, "invalid_rules").Detail, advice[name])
		d.site.Close()
		d.Put("").Refused(t, 503, "unavailable")
		d.Call("", "GET "+d.Path, "").Refused(t, 404, "unknown_sale")
	})
}

func TestAnySaleMayHaveARoomURL(t *testing.T) {
	d := apitest.SaleShop(t).Sale("drop", 1, `"room_url": "https://shop.example/drop"`)
	testenv.Contains(t, d.Put(`"room_url": "shop.example"`).Refused(t, 422, "invalid_rules").Detail, "room_url takes a URL")
}

func TestADraftOrderHasTheSalesPriceAndReservesItsUnits(t *testing.T) {
	d := newShopDrop(t, platform.Shopify, 1, "ann", "")
	d.edit(d.open("ann"), func(c *fakeshop.Checkout) {
		testenv.Contains(t, fmt.Sprint(c.Sent), "amount:9.90 currencyCode:USD", "reserveInventoryUntil:2026-10-10T12:01:2")
	})
}

func TestAWooCommerceWinnerIsAskedForAnAddressThatOnlyTheShopKeeps(t *testing.T) {
	d := newShopDrop(t, platform.WooCommerce, 1, "ann", `"name": "<b>Air"`)
	link := d.Place("ann").Hold.CheckoutURL
	form := d.Call("", "GET "+strings.TrimPrefix(link, d.Web.URL), "")
	testenv.Contains(t, form.Want(t), "1 × &lt;b&gt;Air, a, 9.90 USD", "Germany")
	testenv.Contains(t, form.Header.Get("Cache-Control"), "no-store")
	testenv.Same(t, strings.Contains(form.Body, "France"), false)

	for field, value := range map[string]string{
		"email": "ann", "country": "FR", "state": "Atlantis", "postcode": "", "last_name": "+", "city": "a%0Ab",
		"street": strings.Repeat("x", 201),
	} {
		a := d.sendAddress(link, field+"="+value+"&"+someAddress)
		testenv.Same(t, a.Status, http.StatusUnprocessableEntity)
		_, after, _ := strings.Cut(a.Body, `name="`+field+`"`)
		tag, _, _ := strings.Cut(after, ">")
		testenv.Contains(t, tag, "aria-invalid")
	}
	d.money("all_held 0/1/0")

	d.fail("create", fault{Status: 503})
	busy := d.sendAddress(link, "first_name=%22%3E%3Cb%3E&"+someAddress, "Accept", "text/html")
	testenv.Contains(t, busy.Body, "The shop is busy", `value="1 Main St"`, `value="&#34;&gt;&lt;b&gt;"`)
	d.edit(d.open("ann"), func(c *fakeshop.Checkout) {
		testenv.Contains(t, fmt.Sprint(c.Sent["shipping"]), "address_1:1 Main St", "state:NY")
		testenv.Contains(t, fmt.Sprint(c.Sent["billing"]), "email:ann@example.com")
	})
	testenv.Same(t, strings.Contains(d.Logs.String(), "Main St"), false)
}

func TestAWooCommerceOrderGetsTheCheapestRateOfItsZone(t *testing.T) {
	d := newShopDrop(t, platform.WooCommerce, 2, "ann bob", "")
	link := d.Place("ann").Hold.CheckoutURL
	testenv.Contains(t, d.sendAddress(link, "country=DE&"+someAddress).Body, "does not ship to this address")
	d.sendAddress(link, "postcode=10011&"+someAddress)
	d.open("bob")
	d.store.Edit(func() {
		testenv.Contains(t, fmt.Sprint(d.store.Checkouts[0].Sent["shipping_lines"]), "free_shipping total:0]")
		testenv.Contains(t, fmt.Sprint(d.store.Checkouts[1].Sent["shipping_lines"]), "flat_rate total:6.5]")
		d.store.Intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
			isAsked := strings.HasSuffix(r.URL.Path, "zones/2/methods")
			if isAsked {
				fmt.Fprint(w, `[{"method_id": "live_rates", "enabled": true, "settings": []}]`)
			}
			return isAsked
		}
	})
	d.Path = "/v1/sales/new"
	testenv.Contains(t, d.Put("").Refused(t, 422, "invalid_rules").Detail, `zone "USA"`, "add a flat rate")
}

func TestAProductIsFoundByItsLinkHandleNumberOrName(t *testing.T) {
	inBothShops(t, func(t *testing.T, name string) {
		d := newShopDrop(t, name, 1, "", "")
		d.store.Edit(func() {
			d.product.Title = "Air Shoe"
			d.store.AddProduct("boot", "").Title = "Winter Shoe"
		})
		number := fmt.Sprint(d.product.ID)
		for _, text := range []string{
			"air", number, "Air+Sh", "https://shop.example/products/air/?variant=1",
			"https://shop.example/wp-admin/post.php%3Fpost=" + number,
		} {
			testenv.Contains(t, d.OK("GET /v1/shop/product?q="+text, ""),
				`"payment":"`+name+`","currency":"USD","in_storefront":true`, `"sku":"a"`, `"price":"9.90","stock":50`)
		}
		testenv.Contains(t, d.Call("admin", "GET /v1/shop/product?q=Shoe", "").Body, "several products", "Winter Shoe")
		testenv.Contains(t, d.Call("admin", "GET /v1/shop/product?q=hat", "").Body, "has no product")
	})
}
