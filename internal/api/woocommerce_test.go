package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
)

// moneyBoards has a long window, so that a test can wait for days.
const moneyBoards = "boards: {default: {window: 60d, metric: revenue}, paid: {window: 60d, paid_only: true}}"

// netSales makes a run, and returns the list of all products as "product units revenue, …".
func (s *shop) netSales() string {
	s.t.Helper()
	s.ok("POST /v1/runs", `{"force": true}`)
	var items []string
	for _, item := range decode[api.Ranking](s.t, s.ok("GET /v1/rankings/all", "")).Items {
		items = append(items, fmt.Sprint(item.ProductID, " ", item.Units, " ", item.Score))
	}
	return strings.Join(items, ", ")
}

// categoriesOf makes a run, and returns the categories that a product is ranked in, besides the root.
func (s *shop) categoriesOf(id string) string {
	s.t.Helper()
	s.ok("POST /v1/runs", `{"force": true}`)
	var ids []string
	for _, rank := range decode[api.Ranks](s.t, s.ok("GET /v1/products/"+id+"/ranks", "")).Ranks[1:] {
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
	s := newShop(t, moneyBoards, site.settings)
	after := func(span time.Duration) string {
		s.advance(span)
		must(t, s.hooks.Flush(t.Context()))
		return s.netSales()
	}
	unit := wooRefund(7, "41.65", `"line_items": [`+wooCharged(3, 10, -1, "-30", "-5.70")+`], "shipping_lines": [{"total": "-5", "total_tax": "-0.95"}]`)
	money := wooRefund(8, "11.90", `"line_items": [`+wooCharged(4, 20, 0, "-10", "-1.90")+`]`)
	whole := wooRefund(9, "30.00", `"line_items": []`)
	lines := []string{wooCharged(1, 10, 4, "200", "38"), wooCharged(2, 20, 1, "100", "19")}
	refunded := wooOrder(1, "completed", 0, `{"id": 7}`, lines...)

	site.set("orders/1/refunds", unit, money)
	s.deliverAll(refunded, refunded)
	same(t, after(0), "10 3 170, 20 1 90")
	site.set("orders/1/refunds", money)
	same(t, after(time.Minute), "10 4 200, 20 1 90")
	s.start(moneyBoards, site.settings)
	site.set("orders/1/refunds", whole)
	same(t, after(time.Hour), "10 4 180, 20 1 90")
	// An order that no longer lists a refund is asked about at once.
	site.set("orders/1/refunds")
	s.deliverAll(wooOrder(1, "completed", 1, "", lines...))
	same(t, after(0), "10 4 200, 20 1 100")
	site.takeRequests()
	after(day)
	same(t, site.takeRequests(), 0)
}

func TestAnOrderIsAskedAboutOnOneScheduleThatEnds(t *testing.T) {
	site := newWooSite(t)
	s := newShop(t, moneyBoards, site.settings)
	site.set("orders/1/refunds", wooRefund(9, "1.00", `"line_items": []`))
	for range 3 {
		s.deliverAll(wooOrder(1, "completed", 0, `{"id": 9}`, wooLine(1, 10, 3)))
		must(t, s.hooks.Flush(t.Context()))
	}
	same(t, s.metric(`outbox_messages{queue="refunds",state="pending"}`), 0)
	site.takeRequests()
	for range 45 {
		s.advance(day)
		must(t, s.hooks.Flush(t.Context()))
	}
	same(t, site.takeRequests(), 37)
	same(t, s.netSales(), "10 3 2")
}

func TestWhichOfWooCommercesOrdersCount(t *testing.T) {
	s := newShop(t, moneyBoards, hookSecrets)
	const paid, cash = `"date_paid_gmt": "2026-10-10T11:00:00"`, `"payment_method": "cod"`
	for i, sold := range [][2]string{
		{"processing", paid}, {"completed", cash}, {"shipped", paid}, {"return-requested", paid}, {"return-cancelled", paid},
		{"on-hold", `"payment_method": "bacs"`}, {"processing", cash}, {"shipped", cash},
		{"pending", cash}, {"failed", cash}, {"checkout-draft", cash}, {"returned", paid}, {"wc-return-approved", paid}, {"cancelled-by-user", paid},
	} {
		s.deliverAll(withFields(wooOrder(i+1, sold[0], 0, "", wooLine(1, i+1, 1)), sold[1]))
	}
	same(t, s.top(), "1 1, 2 1, 3 1, 4 1, 5 1, 6 1, 7 1, 8 1")
	same(t, s.list("rankings/all?board=paid"), "1 1, 2 1, 3 1, 4 1, 5 1")
	s.deliverAll(wooOrder(9, "processing", 1, "", wooLine(1, 9, 2)))
	contains(t, s.netSales(), "9 2 2, 1 1 1")
}

func TestWooCommercesLinesThatAreNoSales(t *testing.T) {
	s := newShop(t, moneyBoards, hookSecrets)
	subOrder := func(id int, status string, second int, line string) string {
		return withFields(wooOrder(id, status, second, "", line), `"parent_id": 1`)
	}
	s.deliverAll(wooOrder(1, "processing", 0, "", wooLine(1, 10, 3), wooLine(2, 20, 2)),
		subOrder(2, "processing", 0, wooLine(3, 10, 3)), subOrder(3, "processing", 0, wooLine(4, 20, 2)),
		wooOrder(4, "processing", 0, "", wooLine(5, 30, 9), `{"id": 6, "product_id": 0, "name": "Repair for Ann", "quantity": 9}`,
			`{"id": 7, "product_id": 40, "name": "Gutschein - 50 €", "quantity": 9}`, `{"id": 8, "product_id": 50, "name": "Trinkgeld", "quantity": 9}`,
			`{"id": 9, "product_id": 60, "name": "Treat", "quantity": 9, "meta_data": [{"key": "pw_gift_card_amount", "value": 5}]}`))
	same(t, s.netSales(), "30 9 9, 10 3 3, 20 2 2")
	s.deliverAll(`product.deleted {"id": 30}`)
	same(t, s.netSales(), "10 3 3, 20 2 2")
	s.deliverAll(wooOrder(4, "completed", 1, "", wooLine(5, 0, 9)), subOrder(3, "refunded", 1, wooLine(4, 20, 2)))
	same(t, s.netSales(), "10 3 3")
}

const shirts = "ID,Type,SKU,Name,Published,Categories\n1,simple,,Oxford,1,Wear > Men > Shirts\n2,simple,,Blouse,1,Wear > Women > Shirts\n3,simple,,Cap,1,Wear > Kids\n4,simple,,Bib,1,Bébé\n"

func wooProductIn(product, second, category int, name, slug string) string {
	return fmt.Sprintf(`product.updated {"id": %d, "status": "publish", "date_modified_gmt": "2026-10-10T11:00:%02d",
		"categories": [{"id": %d, "name": %q, "slug": %q}]}`, product, second, category, name, slug)
}

func TestWithoutKeysACategoryIsFoundByWhatTheWebhooksShow(t *testing.T) {
	for name, c := range map[string]struct {
		webhooks []string
		want     string
	}{
		"by its slug":               {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-women")}, "Wear, Wear > Women, Wear > Women > Shirts"},
		"by a longer slug":          {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-men-wear")}, "Wear, Wear > Men, Wear > Men > Shirts"},
		"new, by its slug":          {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-kids")}, "Wear, Wear > Kids, Wear > Kids > Shirts"},
		"with accents":              {[]string{wooProductIn(9, 0, 7, "Shirts", "shirts-bebe")}, "Bébé, Bébé > Shirts"},
		"by another product in it":  {[]string{wooProductIn(2, 0, 7, "Shirts", "x"), wooProductIn(9, 0, 7, "Shirts", "x")}, "Wear, Wear > Women, Wear > Women > Shirts"},
		"as the one that is left":   {[]string{wooProductIn(2, 0, 7, "Shirts", "shirts-women"), wooProductIn(9, 0, 6, "Shirts", "shirts")}, "Wear, Wear > Men, Wear > Men > Shirts"},
		"else only in what is sure": {[]string{wooProductIn(9, 0, 6, "Shirts", "shirts")}, "Wear"},
		"a new name":                {[]string{wooProductIn(9, 0, 8, "Sale", "sale")}, "Sale"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, plainDay, hookSecrets)
			s.ok("PUT /v1/catalog/products", shirts)
			s.sell(0, "9 1")
			s.deliverAll(c.webhooks...)
			same(t, s.categoriesOf("9"), c.want)
		})
	}
}

func TestWithKeysTheShopSaysWhereACategoryIs(t *testing.T) {
	site := newWooSite(t)
	s := newShop(t, plainDay, site.settings)
	s.ok("PUT /v1/catalog/products", shirts)
	s.sell(0, "1 1")
	s.deliverAll(wooProductIn(1, 0, 7, "Shirts", "x"))
	must(t, s.hooks.Flush(t.Context()))
	site.set("products/categories", `{"id": 1, "name": "Wear"}`, `{"id": 2, "parent": 1, "name": "Him &amp; Her"}`, `{"id": 7, "parent": 2, "name": "Shirts"}`)
	s.advance(time.Minute)
	must(t, s.hooks.Flush(t.Context()))
	same(t, s.categoriesOf("1"), "Wear, Wear > Him & Her, Wear > Him & Her > Shirts")

	s.ok("PATCH /v1/catalog/products", `[{"product_id": "1", "category": "Picks"}]`)
	site.takeRequests()
	s.deliverAll(wooProductIn(1, 1, 7, "Shirts", "x"))
	must(t, s.hooks.Flush(t.Context()))
	same(t, site.takeRequests(), 0)
	same(t, s.categoriesOf("1"), "Picks")
}
