package shop_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

func TestConnectingLoadsProductsAndHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		for i := range 230 {
			c.addProduct(fmt.Sprint("filler-", i))
			c.sell(time.Duration(i)*time.Minute, "mug", 1)
		}
		c.store.AddRefund(c.sell(20*apitest.Day, "cup", 5), 0, 2)
		c.sell(time.Hour, "bowl", 9).IsCancelled = true
		c.sell(time.Hour, "dish", 50)
		c.byHandle["dish"].IsDraft = true
		c.sell(300*apitest.Day, "apron", 7)
		c.sell(500*apitest.Day, "apron", 1)

		shop := c.connect()
		testenv.Same(t, [2]int{shop.Products, shop.Orders}, [2]int{235, 234})
		testenv.Same(t, c.ranks(), "mug 230, cup 3")
		testenv.Same(t, c.named(c.List("rankings/Kitchen")), "mug 230, cup 3")
		testenv.Contains(t, c.OK("GET /v1/rankings/all?board=money", ""), `"score":30`)
		testenv.Contains(t, c.OK("GET /v1/products/SKU-cup/ranks", ""), `"rank":2`)
		c.store.Edit(func() { testenv.Same(t, c.store.Throttled > 0, true) })

		accepted := c.Metric("events_accepted_total")
		testenv.Same(t, c.sync().Orders, 0)
		testenv.Same(t, c.Metric("events_accepted_total"), accepted)

		c.Start("boards: {default: {window: 365d}}")
		testenv.Eventually(t, "the year is counted", func() bool { return c.named(c.Top()) == "mug 230, apron 7, cup 3" })
	})
}

func TestASyncRepairsWhatNoWebhookHasTold(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		cancelled := c.sell(3*apitest.Day, "apron", 9)
		deleted := c.sell(3*apitest.Day, "bowl", 8)
		refunded := c.sell(3*apitest.Day, "cup", 7)
		c.sell(3*apitest.Day, "dish", 6)
		c.connect()

		c.edit(func() {
			cancelled.IsCancelled = true
			cancelled.Updated = c.Now()
			c.store.AddRefund(refunded, 0, 3)
			c.sell(0, "mug", 1)
			c.store.Delete(deleted.ID)
			c.store.Delete(c.byHandle["dish"].ID)
		})
		c.step()
		testenv.Same(t, c.named(c.Top()), "apron 9, bowl 8, cup 7, dish 6")
		c.Advance(5 * time.Minute)
		c.step()
		testenv.Same(t, c.named(c.Top()), "bowl 8, dish 6, cup 4, mug 1")
		c.Advance(time.Hour)
		c.step()
		testenv.Same(t, c.named(c.Top()), "cup 4, mug 1")
	})
}

func TestADeletedRefundStopsCountingThoughItsOrderSeemsUnchanged(t *testing.T) {
	c := newConnected(t, platform.WooCommerce)
	o := c.sell(3*apitest.Day, "cup", 7)
	c.store.AddRefund(o, 0, 3)
	c.store.AddRefund(o, 0, 1)
	c.Advance(time.Hour)
	c.connect()
	testenv.Same(t, c.ranks(), "cup 3")
	for _, want := range []string{"cup 6", "cup 7"} {
		c.edit(func() { o.Refunds = o.Refunds[1:] })
		c.sync()
		testenv.Same(t, c.ranks(), want)
	}
}

func TestWebhooksAreRegisteredRevivedAndRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.withPublicURL()
		testenv.Contains(t, c.connect().Webhooks, "/v1/hooks/"+c.platform)
		var registered int
		c.edit(func() {
			registered = len(c.store.Webhooks)
			c.sendOrder(c.sell(0, "mug", 2))
		})
		testenv.Same(t, c.named(c.Top()), "mug 2")

		c.edit(func() {
			for _, hook := range c.store.Webhooks {
				hook.IsDisabled = true
			}
			if c.shopify != nil {
				c.store.Webhooks = nil
			}
		})
		c.sync()
		c.edit(func() {
			testenv.Same(t, len(c.store.Webhooks), registered)
			c.sendOrder(c.sell(0, "cup", 3))
		})
		testenv.Same(t, c.named(c.Top()), "cup 3, mug 2")

		c.OK("DELETE /v1/shop", "")
		c.store.Edit(func() { testenv.Same(t, len(c.store.Webhooks), 0) })
		c.Call("admin", "POST /v1/shop/sync", "").Refused(t, 409, "not_connected")
		c.Call("", "POST /v1/hooks/"+c.platform, "{}").Refused(t, 404, "hook_off")
		testenv.Same(t, c.named(c.Top()), "cup 3, mug 2")
	})
}

func TestConnectingAShopThatHasWebhooksAndExportsCountsNothingTwice(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.withPublicURL(c.platform + ": {secret: made-by-hand}")
		mug := c.byHandle["mug"]
		exported := c.sell(2*apitest.Day, "mug", 4)
		sent := c.sell(time.Hour, "mug", 3)
		c.store.AddRefund(sent, 0, 1)
		hook := &fakeshop.Webhook{ID: 1, Topic: "order.updated", URL: c.Web.URL + "/v1/hooks/" + c.platform, Secret: "made-by-hand"}
		if c.shopify != nil {
			hook.Topic = "ORDERS_UPDATED"
			c.OK("PUT /v1/catalog/products", "Handle,Title,Variant SKU,Status\nmug,mug,SKU-mug,active\ngone,gone,SKU-gone,active\n")
			c.OK("POST /v1/events", "Name,Id,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Lineitem price\n"+
				fmt.Sprintf("#1,%d,%s,4,mug,SKU-mug,10\n", exported.ID, exported.Created.Format(time.RFC3339))+
				"#2,77,2026-08-20T00:00:00Z,1,mug,SKU-mug,10\n", "Content-Type", "text/csv")
		} else {
			c.OK("PUT /v1/catalog/products", fmt.Sprintf("ID,Type,SKU,Name,Published\n%d,simple,SKU-mug,mug,1\n77,simple,SKU-gone,gone,1\n", mug.ID))
		}
		c.OK("PATCH /v1/catalog/products", `[{"product_id": "`+c.idOf("mug")+`", "name": "My own name"}]`)
		c.Sell(time.Hour, "SKU-gone 9")
		c.edit(func() {
			c.store.Webhooks = []*fakeshop.Webhook{hook}
			c.sendOrder(sent)
		})

		c.connect()
		testenv.Same(t, c.ranks(), "mug 6")
		testenv.Contains(t, c.OK("GET /v1/rankings/all", ""), "My own name")
		c.edit(func() { c.sendOrder(c.sell(0, "mug", 10)) })
		testenv.Same(t, c.named(c.Top()), "mug 16")
		c.sync()
		testenv.Same(t, c.ranks(), "mug 16")
		testenv.Same(t, c.Metric(`lines_ignored{reason="conflict"}`), 0)
	})
}

func (c *connected) idOf(handle string) string {
	if c.woo != nil {
		return fmt.Sprint(c.byHandle[handle].ID)
	}
	return handle
}

func TestAShopThatFailsEmptiesNoList(t *testing.T) {
	answer := func(status int, body string) func(http.ResponseWriter, *http.Request, string) bool {
		return func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if strings.Contains(r.URL.Path, "oauth") {
				return false
			}
			w.Header().Set("X-WP-Total", "0")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
			return true
		}
	}
	onBoth(t, func(t *testing.T, c *connected) {
		c.sell(time.Hour, "mug", 2)
		c.connect()
		for name, fault := range map[string]func(http.ResponseWriter, *http.Request, string) bool{
			"an outage":          answer(http.StatusBadGateway, ""),
			"endless throttling": answer(http.StatusTooManyRequests, ""),
			"a revoked key":      answer(http.StatusUnauthorized, `{"code": "woocommerce_rest_cannot_view"}`),
			"a page for people":  answer(http.StatusOK, "<h1>Back soon</h1>"),
			"a bare 404":         answer(http.StatusNotFound, ""),
			"empty lists":        answer(http.StatusOK, "[]"),
			"half a reply":       answer(http.StatusOK, `{"data": {"shop": null}, "errors": [{"message": "Internal error"}]}`),
		} {
			c.edit(func() { c.store.Intercept = fault })
			c.OK("POST /v1/shop/sync", "")
			if c.step().Error == "" {
				t.Errorf("%s passes for a good sync", name)
			}
			testenv.Same(t, c.named(c.Top()), "mug 2")
			testenv.Same(t, c.Metric("shop_sync_failing"), 1)
		}
		testenv.Same(t, c.Metric("shop_sync_age_seconds"), 7*60)

		c.edit(func() { c.store.Intercept = nil })
		testenv.Same(t, c.step().Error, "")
		testenv.Same(t, c.Metric("shop_sync_age_seconds"), 0)
		for _, secret := range []string{fakeshop.Key, fakeshop.Secret, fakeshop.Token, "@example.com"} {
			testenv.Same(t, strings.Contains(c.Logs.String()+c.OK("GET /v1/shop", ""), secret), false)
		}
	})
}

func TestAnOrderThatOnlyTheListLacksIsNotTakenForDeleted(t *testing.T) {
	c := newConnected(t, platform.WooCommerce)
	c.sell(3*apitest.Day, "mug", 2)
	c.connect()
	c.edit(func() {
		c.store.Intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if !strings.HasSuffix(r.URL.Path, "/orders") {
				return false
			}
			w.Header().Set("X-WP-Total", "0")
			fmt.Fprint(w, "[]")
			return true
		}
	})
	c.sync()
	testenv.Same(t, c.ranks(), "mug 2")
}

func TestOrdersThatAreDeletedWhilePagesAreReadHideNoOthers(t *testing.T) {
	c := newConnected(t, platform.WooCommerce)
	for range 150 {
		c.sell(time.Hour, "cup", 1)
	}
	for range 200 {
		c.sell(time.Hour, "mug", 1)
	}
	c.store.Intercept = func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.URL.Query().Get("offset") == "198" && len(c.store.Orders) == 350 {
			for _, o := range slices.Clone(c.store.Orders[:150]) {
				c.store.Delete(o.ID)
			}
		}
		return false
	}
	c.connect()
	testenv.Same(t, c.ranks(), "mug 200, cup 150")
	c.sync()
	testenv.Same(t, c.ranks(), "mug 200")
}

func TestALoadGoesOnWhereItHasFailed(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.sell(time.Hour, "mug", 2)
		c.sell(20*apitest.Day, "cup", 3)
		// The second span of the history begins on this day.
		c.failWhen("2026-09-12", http.StatusInternalServerError)
		c.OK("PUT /v1/shop", c.keys())
		testenv.Contains(t, c.step().Error, "status 500")
		testenv.Same(t, c.named(c.Top()), "mug 2")
		c.Call("admin", "PUT /v1/shop/sorts/all", "").Refused(t, 503, "recovering")

		c.Start(month)
		c.failWhen("", 0)
		c.Advance(time.Minute)
		shop := c.step()
		testenv.Same(t, [3]any{shop.Error, shop.Products, shop.Orders}, [3]any{"", 0, 1})
		testenv.Same(t, c.named(c.Top()), "cup 3, mug 2")
	})
}

func TestOneOddOrderStopsNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.sell(time.Hour, "mug", 2)
		odd := c.sell(time.Hour, "cup", 5_000_000)
		testenv.Contains(t, strings.Join(c.connect().Warnings, ""), fmt.Sprint("order ", odd.ID, " is left out"))
		testenv.Same(t, c.ranks(), "mug 2")
	})
}

func TestWrongKeysAndASecondShopAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		refuse := func(old, replacement, advice string) {
			t.Helper()
			problem := c.Call("admin", "PUT /v1/shop", strings.Replace(c.keys(), old, replacement, 1)).Refused(t, 422, "shop_refuses")
			testenv.Contains(t, problem.Detail, advice)
			testenv.Same(t, strings.Contains(problem.Detail, fakeshop.Key), false)
		}
		refuse(fakeshop.Secret, "wrong", "check ")
		refuse(fakeshop.Secret, "", "needs ")
		refuse(c.site.URL, "http://shop.example", "address")
		testenv.Same(t, c.step().Connected, false)

		c.Start(month, c.platform+": {addresses: [first.example]}")
		refuse("", "", `this server ranks "first.example"`)
	})
}

func TestShopifysScopesAndTokens(t *testing.T) {
	c := newConnected(t, platform.Shopify)
	c.sell(time.Hour, "mug", 2)
	c.shopify.Lacks = []string{"read_orders"}
	testenv.Contains(t, c.Call("admin", "PUT /v1/shop", c.keys()).Refused(t, 422, "shop_refuses").Detail, "lacks read_orders")

	requests := 0
	c.edit(func() {
		c.shopify.Lacks = []string{"read_all_orders", "read_customers"}
		c.shopify.TokenLife = 10 * time.Minute
		c.shopify.Grants = 0
		// Tokens run out during the load, and one is ended early.
		c.store.Intercept = func(http.ResponseWriter, *http.Request, string) bool {
			c.Advance(time.Minute)
			requests++
			if requests == 12 {
				c.shopify.RevokeTokens()
			}
			return false
		}
	})
	testenv.Contains(t, strings.Join(c.connect().Warnings, ""), "last 60 days", "read_customers")
	testenv.Same(t, c.ranks(), "mug 2")

	c.edit(func() {
		testenv.Same(t, c.shopify.Grants > 3, true)
		c.shopify.Grants = 0
		c.sell(0, "cup", 1)
	})
	c.do("PUT /v1/shop", fmt.Sprintf(`{"platform": "shopify", "shop": %q, "key": %q}`, c.site.URL, fakeshop.Token))
	testenv.Same(t, c.ranks(), "mug 2, cup 1")
	c.edit(func() { testenv.Same(t, c.shopify.Grants, 0) })
}

func TestWooCommerceIsReachedOnAwkwardHosts(t *testing.T) {
	for _, host := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
		c := newConnected(t, platform.WooCommerce)
		c.woo.HasPlainLinks, c.woo.DropsAuthorization = host[0], host[1]
		c.store.AddRefund(c.sell(time.Hour, "mug", 3), 0, 1)
		hasKeysInQuery := false
		c.store.Intercept = func(_ http.ResponseWriter, r *http.Request, _ string) bool {
			hasKeysInQuery = hasKeysInQuery || strings.Contains(r.RequestURI, fakeshop.Secret)
			return false
		}
		c.connect()
		testenv.Same(t, c.ranks(), "mug 2")
		c.edit(func() { testenv.Same(t, hasKeysInQuery, c.woo.DropsAuthorization) })
	}
}

func TestASyncWithOnlyTheKeysEqualsWooCommercesAnalytics(t *testing.T) {
	c := newConnected(t, platform.WooCommerce)
	c.woo.Recorded = map[string][]map[string]any{}
	paths, err := filepath.Glob(filepath.Join(testenv.PublicData(t), "data/woocommerce-recording/rest/*.json"))
	testenv.Must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		testenv.Must(t, err)
		name := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".json"), "-", "/")
		c.woo.Recorded[name] = testenv.Decode[[]map[string]any](t, string(text))
	}
	c.Advance(time.Date(2026, 12, 29, 12, 0, 0, 0, time.UTC).Sub(c.Now()))
	c.connect()
	var rows []string
	for _, item := range testenv.Decode[types.Ranking](t, c.OK("GET /v1/rankings/all?board=money", "")).Items {
		rows = append(rows, fmt.Sprint(item.Name, " ", item.Units, " ", item.Score))
	}
	testenv.Same(t, strings.Join(rows, ", "), "Oxford Shirt 4 240, Linen Blouse 4 200, Silk Top 3 120, Apron 5 100, "+
		"Pocket Tee 3 75, Tin Cup 5 24, Salt & Pepper Mug 2 24")
	testenv.Same(t, c.List("rankings/Women%20%3E%20Shirts"), "13 4, 14 4, 16 3, 30 3")
	testenv.Same(t, c.List("rankings/Men"), "16 3")
}

func TestAConnectedShopsCollectionsBrandsTagsAndRenewals(t *testing.T) {
	c := newConnected(t, platform.Shopify)
	products := func(handles string) (some []*fakeshop.Product) {
		for handle := range strings.FieldsSeq(handles) {
			some = append(some, c.byHandle[handle])
		}
		return some
	}
	gifts := &fakeshop.Collection{Handle: "gifts", Title: "Gifts & more", Products: products("bowl cup dish")}
	c.store.Collections = append(c.store.Collections, gifts,
		&fakeshop.Collection{Handle: "secret", Title: "Overstock", Products: products("cup dish mug"), IsUnpublished: true})
	for units, handle := range strings.Fields("mug dish cup bowl apron") {
		for range 3 {
			c.sell(time.Hour, handle, units+1)
		}
	}
	c.sell(time.Hour, "mug", 100).Channel = "subscription_contract"
	c.byHandle["cup"].Brand = "Acme"
	c.byHandle["cup"].Tags = []string{"Low margin"}
	c.connect()
	testenv.Contains(t, c.OK("GET /v1/products/bowl/rank", ""), `"categoryId":"collection:gifts","categoryName":"Gifts & more","rank":1`)
	for _, private := range []string{"Overstock", "margin", "Acme"} {
		testenv.Same(t, strings.Contains(c.OK("GET /v1/categories", ""), private), false)
	}

	// No export has collections, so one that is sent later leaves them.
	c.OK("PUT /v1/catalog/products", "Handle,Title,Variant SKU,Vendor,Tags\nbowl,bowl,SKU-bowl,Acme,\ncup,cup,SKU-cup,Acme,Low margin\n")
	c.edit(func() { gifts.Products = products("bowl cup mug") })
	c.Start("lists: [collections, brands, tags], boards: {default: {window: 30d, leave_out: {renewals: true}}}")
	c.sync()
	testenv.Same(t, c.List("rankings/collection:gifts"), "bowl 12, cup 9, mug 3")
	testenv.Same(t, c.List("rankings/brand:acme"), "bowl 12, cup 9")
	testenv.Same(t, c.List("rankings/tag:low%20margin"), "cup 9")
}
