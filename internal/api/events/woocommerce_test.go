package events_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

// moneyBoards has a long window, so that a test can wait for days.
const moneyBoards = "boards: {default: {window: 60d, metric: revenue}, paid: {window: 60d, paid_only: true}}"

// netSales makes a run, and returns the list of all products as "product units revenue, …".
func netSales(s *apitest.Shop) string {
	s.T.Helper()
	s.OK("POST /v1/runs", `{"force": true}`)
	var items []string
	for _, item := range testenv.Decode[types.Ranking](s.T, s.OK("GET /v1/rankings/all", "")).Items {
		items = append(items, fmt.Sprint(item.ProductID, " ", item.Units, " ", item.Score))
	}
	return strings.Join(items, ", ")
}

// categoriesOf makes a run, and returns the categories that a product is ranked in, besides the root.
func categoriesOf(s *apitest.Shop, id string) string {
	s.T.Helper()
	s.OK("POST /v1/runs", `{"force": true}`)
	var ids []string
	for _, rank := range testenv.Decode[types.Ranks](s.T, s.OK("GET /v1/products/"+id+"/ranks", "")).Ranks[1:] {
		ids = append(ids, rank.CategoryID)
	}
	return strings.Join(ids, ", ")
}

// wooSite is a WooCommerce whose replies a test changes.
type wooSite struct {
	mutex    sync.Mutex
	replies  map[string]string
	requests int
	settings string
}

func newWooSite(t *testing.T) *wooSite {
	site := &wooSite{replies: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.mutex.Lock()
		defer site.mutex.Unlock()
		site.requests++
		reply := site.replies[strings.TrimPrefix(r.URL.Path, "/wp-json/wc/v3/")]
		if reply == "" {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		_, _ = fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	site.settings = "woocommerce: {secret: old, consumer_key: ck, consumer_secret: cs, url: '" + server.URL + "'}"
	return site
}

func (w *wooSite) set(path string, entries ...string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.replies[path] = "[" + strings.Join(entries, ",") + "]"
}

func (w *wooSite) takeRequests() int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	requests := w.requests
	w.requests = 0
	return requests
}

func wooCharged(id, product, quantity int, total, tax string) string {
	return fmt.Sprintf(`{"id": %d, "product_id": %d, "quantity": %d, "total": %q, "total_tax": %q}`, id, product, quantity, total, tax)
}

func wooRefund(id int, amount, fields string) string {
	return fmt.Sprintf(`{"id": %d, "date_created_gmt": "2026-10-10T11:30:00", "amount": %q, %s}`, id, amount, fields)
}

// withFields adds fields to a webhook's object.
func withFields(webhook, fields string) string {
	return strings.Replace(webhook, "{", "{"+fields+", ", 1)
}

func TestWooCommercesRefundsCountUntilTheyAreDeleted(t *testing.T) {
	site := newWooSite(t)
	s := apitest.NewShop(t, moneyBoards, site.settings)
	after := func(span time.Duration) string {
		s.Advance(span)
		testenv.Must(t, s.Hooks.Flush(t.Context()))
		return netSales(s)
	}
	unit := wooRefund(7, "41.65",
		`"line_items": [`+wooCharged(3, 10, -1, "-30", "-5.70")+`], "shipping_lines": [{"total": "-5", "total_tax": "-0.95"}]`)
	money := wooRefund(8, "11.90", `"line_items": [`+wooCharged(4, 20, 0, "-10", "-1.90")+`]`)
	whole := wooRefund(9, "30.00", `"line_items": []`)
	lines := []string{wooCharged(1, 10, 4, "200", "38"), wooCharged(2, 20, 1, "100", "19")}
	refunded := wooOrder(1, "completed", 0, `{"id": 7}`, lines...)

	site.set("orders/1/refunds", unit, money)
	s.DeliverAll(refunded, refunded)
	testenv.Same(t, after(0), "10 3 170, 20 1 90")
	site.set("orders/1/refunds", money)
	testenv.Same(t, after(time.Minute), "10 4 200, 20 1 90")
	s.Start(moneyBoards, site.settings)
	site.set("orders/1/refunds", whole)
	testenv.Same(t, after(time.Hour), "10 4 180, 20 1 90")
	// An order that no longer lists a refund is asked about at once.
	site.set("orders/1/refunds")
	s.DeliverAll(wooOrder(1, "completed", 1, "", lines...))
	testenv.Same(t, after(0), "10 4 200, 20 1 100")
	site.takeRequests()
	after(apitest.Day)
	testenv.Same(t, site.takeRequests(), 0)
}

func TestAnOrderIsAskedAboutOnOneScheduleThatEnds(t *testing.T) {
	site := newWooSite(t)
	s := apitest.NewShop(t, moneyBoards, site.settings)
	site.set("orders/1/refunds", wooRefund(9, "1.00", `"line_items": []`))
	for range 3 {
		s.DeliverAll(wooOrder(1, "completed", 0, `{"id": 9}`, wooLine(1, 10, 3)))
		testenv.Must(t, s.Hooks.Flush(t.Context()))
	}
	testenv.Same(t, s.Metric(`outbox_messages{queue="refunds",state="pending"}`), 0)
	site.takeRequests()
	for range 45 {
		s.Advance(apitest.Day)
		testenv.Must(t, s.Hooks.Flush(t.Context()))
	}
	testenv.Same(t, site.takeRequests(), 37)
	testenv.Same(t, netSales(s), "10 3 2")
}

func TestWhichOfWooCommercesOrdersCount(t *testing.T) {
	s := apitest.NewShop(t, moneyBoards, apitest.HookSecrets)
	const paid, cash = `"date_paid_gmt": "2026-10-10T11:00:00"`, `"payment_method": "cod"`
	for i, sold := range [][2]string{
		{"processing", paid}, {"completed", cash}, {"shipped", paid}, {"return-requested", paid}, {"return-cancelled", paid},
		{"on-hold", `"payment_method": "bacs"`}, {"processing", cash}, {"shipped", cash},
		{"pending", cash}, {"failed", cash}, {"checkout-draft", cash}, {"returned", paid}, {"wc-return-approved", paid},
		{"cancelled-by-user", paid},
	} {
		s.DeliverAll(withFields(wooOrder(i+1, sold[0], 0, "", wooLine(1, i+1, 1)), sold[1]))
	}
	testenv.Same(t, s.Top(), "1 1, 2 1, 3 1, 4 1, 5 1, 6 1, 7 1, 8 1")
	testenv.Same(t, s.List("rankings/all?board=paid"), "1 1, 2 1, 3 1, 4 1, 5 1")
	s.DeliverAll(wooOrder(9, "processing", 1, "", wooLine(1, 9, 2)))
	testenv.Contains(t, netSales(s), "9 2 2, 1 1 1")
}

func TestWooCommercesLinesThatAreNoSales(t *testing.T) {
	s := apitest.NewShop(t, moneyBoards, apitest.HookSecrets)
	subOrder := func(id int, status string, second int, line string) string {
		return withFields(wooOrder(id, status, second, "", line), `"parent_id": 1`)
	}
	s.DeliverAll(wooOrder(1, "processing", 0, "", wooLine(1, 10, 3), wooLine(2, 20, 2)),
		subOrder(2, "processing", 0, wooLine(3, 10, 3)), subOrder(3, "processing", 0, wooLine(4, 20, 2)),
		wooOrder(4, "processing", 0, "", wooLine(5, 30, 9), `{"id": 6, "product_id": 0, "name": "Repair for Ann", "quantity": 9}`,
			`{"id": 7, "product_id": 40, "name": "Gutschein - 50 €", "quantity": 9}`,
			`{"id": 8, "product_id": 50, "name": "Trinkgeld", "quantity": 9}`,
			`{"id": 9, "product_id": 60, "name": "Treat", "quantity": 9, "meta_data": [{"key": "pw_gift_card_amount", "value": 5}]}`))
	testenv.Same(t, netSales(s), "30 9 9, 10 3 3, 20 2 2")
	s.DeliverAll(`product.deleted {"id": 30}`)
	testenv.Same(t, netSales(s), "10 3 3, 20 2 2")
	s.DeliverAll(wooOrder(4, "completed", 1, "", wooLine(5, 0, 9)), subOrder(3, "refunded", 1, wooLine(4, 20, 2)))
	testenv.Same(t, netSales(s), "10 3 3")
}

const shirts = "ID,Type,SKU,Name,Published,Categories\n1,simple,,Oxford,1,Wear > Men > Shirts\n2,simple,,Blouse,1,Wear > Women > " +
	"Shirts\n3,simple,,Cap,1,Wear > Kids\n4,simple,,Bib,1,Bébé\n"

func wooProductIn(product, second, category int, name, slug string) string {
	return fmt.Sprintf(`product.updated {"id": %d, "status": "publish", "date_modified_gmt": "2026-10-10T11:00:%02d",
		"categories": [{"id": %d, "name": %q, "slug": %q}]}`, product, second, category, name, slug)
}

func TestWithoutKeysACategoryIsFoundByWhatTheWebhooksShow(t *testing.T) {
	for name, c := range map[string]struct {
		webhooks []string
		want     string
	}{
		"by its slug":      {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-women")}, "Wear, Wear > Women, Wear > Women > Shirts"},
		"by a longer slug": {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-men-wear")}, "Wear, Wear > Men, Wear > Men > Shirts"},
		"new, by its slug": {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-kids")}, "Wear, Wear > Kids, Wear > Kids > Shirts"},
		"with accents":     {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-bebe")}, "Bébé, Bébé > Shirts"},
		"by another product in it": {
			[]string{wooProductIn(2, 0, 7, "Shirts", "x"), wooProductIn(9, 0, 7, "Shirts", "x")}, "Wear, Wear > Women, Wear > Women > Shirts",
		},
		"as the one that is left": {
			[]string{wooProductIn(2, 0, 7, "Shirts", "shirts-women"), wooProductIn(9, 0, 6, "Shirts", "shirts")},
			"Wear, Wear > Men, Wear > Men > Shirts",
		},
		"else only in what is sure": {[]string{wooProductIn(9, 0, 6, "Shirts", "shirts")}, "Wear"},
		"a new name":                {[]string{wooProductIn(9, 0, 8, "Sale", "sale")}, "Sale"},
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
			s.OK("PUT /v1/catalog/products", shirts)
			s.Sell(0, "9 1")
			s.DeliverAll(c.webhooks...)
			testenv.Same(t, categoriesOf(s, "9"), c.want)
		})
	}
}

func TestWithKeysTheShopSaysWhereACategoryIs(t *testing.T) {
	site := newWooSite(t)
	s := apitest.NewShop(t, apitest.PlainDay, site.settings)
	s.OK("PUT /v1/catalog/products", shirts)
	s.Sell(0, "1 1")
	s.DeliverAll(wooProductIn(1, 0, 7, "Shirts", "x"))
	testenv.Must(t, s.Hooks.Flush(t.Context()))
	site.set("products/categories", `{"id": 1, "name": "Wear"}`, `{"id": 2, "parent": 1, "name": "Him &amp; Her"}`,
		`{"id": 7, "parent": 2, "name": "Shirts"}`)
	s.Advance(time.Minute)
	testenv.Must(t, s.Hooks.Flush(t.Context()))
	testenv.Same(t, categoriesOf(s, "1"), "Wear, Wear > Him & Her, Wear > Him & Her > Shirts")

	s.OK("PATCH /v1/catalog/products", `[{"product_id": "1", "category": "Picks"}]`)
	site.takeRequests()
	s.DeliverAll(wooProductIn(1, 1, 7, "Shirts", "x"))
	testenv.Must(t, s.Hooks.Flush(t.Context()))
	testenv.Same(t, site.takeRequests(), 0)
	testenv.Same(t, categoriesOf(s, "1"), "Picks")
}
