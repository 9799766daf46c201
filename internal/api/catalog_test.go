package api_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server/refresh"
)

func TestProductsAndCategoriesComeInEitherOrder(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, "a 2, b 1")
	s.ok("PUT /v1/catalog/products", "product_id,category_id,category\na,7,Old > Path\nb,8,\n")
	s.run()
	same(t, s.list("rankings/Old")+"; "+s.list("rankings/8"), "a 2; b 1")
	s.call("ingest", "PATCH /v1/catalog/categories", "category_id\nsale\n").refused(t, 422, "invalid_catalog")
	contains(t, s.ok("PUT /v1/catalog/categories", packed(t, "category_id,parent_id,name\n1,,Top\n7,1,Seven\n8,1,Eight\n")), `"products":2,"categories":3`)
	s.start(plainDay)
	s.run()
	same(t, s.list("rankings/1"), "a 2, b 1")
	s.call("", "GET /v1/rankings/Old", "").refused(t, 404, "unknown_category")

	s.ok("PATCH /v1/catalog/categories", `[{"category_id":8,"parent_id":"all"},{"category_id":7,"name":"Sieben"}]`)
	s.run()
	contains(t, s.ok("GET /v1/categories", ""), `{"category_id":"8","name":"Eight","parent_id":"all","ranked":1}`, `{"category_id":"7","name":"Sieben","parent_id":"1","ranked":1}`)
}

func TestAPatchChangesOnlyWhatItSays(t *testing.T) {
	s := audioShop(t, "boards: {default: {window: 24h, in_stock_only: true}}")
	patch := func(body string) { s.ok("PATCH /v1/catalog/products", body) }
	patch(`[{"product_id":"amp","hidden":true},{"product_id":"clip","in_stock":false},{"product_id":"over","category":"Gifts"},{"product_id":"stray","parent_id":"over-red"}]`)
	same(t, s.top(), "over 9, buds 5")
	same(t, s.list("rankings/Gifts")+"; "+s.list("rankings/Audio")+"; "+s.list("new-releases/all"), "over 9, buds 5; buds 5; over 9")
	contains(t, s.ok("GET /v1/rankings/all", ""), `"name":"Over-ear","url":"https://shop.example/over"`)

	patch(`[{"product_id":"buds","hidden":true,"name":"Old"},{"product_id":"buds","hidden":false,"name":"New"}]`)
	s.ok("PATCH /v1/catalog/categories", `{"category_id":"Audio > Head/phones","name":"Cans"}`)
	s.run()
	contains(t, s.ok("GET /v1/rankings/Audio", ""), `"product_id":"buds","name":"New"`)

	// A variant of a variant moves with its own parent.
	patch("product_id,hidden,in_stock,parent_id\namp,no,,\nclip,,yes,\nover-red,,,buds\n")
	same(t, s.top(), "amp 20, buds 11, over 3, clip 1")
	contains(t, s.call("ingest", "PATCH /v1/catalog/products", "product_id,parent_id\nbuds,stray\n").refused(t, 422, "invalid_catalog").Detail, "line 2", "cycle")
}

func TestABadCatalogChangesNothing(t *testing.T) {
	s := audioShop(t, plainDay)
	for request, body := range map[string]string{
		"PUT /v1/catalog/products": "product_id,parent_id\na,missing\n", "PUT /v1/catalog/categories": "category_id,parent_id\n1,2\n2,1\n",
		"PATCH /v1/catalog/categories": "category_id,parent_id\n1,missing\n", "PATCH /v1/catalog/products": "colour\nred\n",
		"PUT /v1/catalog/products?sheet=": packed(t, audioCatalog)[:100], "PUT /v1/catalog/products?encoding=": "",
		"PUT /v1/catalog/products?timezone=": strings.ReplaceAll(audioCatalog, "\n", ""), "PUT /v1/catalog/categories?sheet=": "category_id,name\n",
		"PUT /v1/catalog/categories?encoding=": "product_id,name,category_id\na,Mug,1\nb,Cup,1\n", "PATCH /v1/catalog/products?sheet=": `{"product_id":"amp","hiden":true}`,
		"PATCH /v1/catalog/products?encoding=": `{"uid":"amp","name":"Mug","hidden":true}`,
	} {
		s.call("ingest", request, body).refused(t, 422, "invalid_catalog")
	}
	s.run()
	same(t, s.list("rankings/Audio"), "amp 20, over 7, buds 5, clip 1")
	same(t, len(s.files("catalog/*")), 1)
	s.call("ingest", "PUT /v1/catalog/products", audioCatalog, "Content-Type", "multipart/form-data; boundary=x").refused(t, 415, "unsupported_type")
	contains(t, s.ok("PUT /v1/catalog/products?allow_empty=true", "product_id\n"), `"products":0`)
}

func TestSalesNameTheirProductsUntilACatalogDoes(t *testing.T) {
	s := newShop(t, plainDay)
	send := func(rows string) {
		s.ok("POST /v1/events", "order_id,product_id,name,category,units,ts\n"+rows, "Content-Type", "text/csv")
	}
	send("1,a,New,Tea,1,2026-10-10T11:00:00Z\n2,b,Bee,Tea,1,2026-10-10T11:00:00Z\n")
	s.run()
	s.start(plainDay)
	send("3,a,Old,Gifts,1,2026-10-10T10:00:00Z\n")
	s.run()
	contains(t, s.ok("GET /v1/rankings/Gifts", ""), `"name":"New","units":2`)
	s.ok("PUT /v1/catalog/products", "product_id,name,category\na,,Drinks\nb,Listed,Drinks\n")
	s.run()
	contains(t, s.ok("GET /v1/rankings/Drinks", ""), `"name":"New"`, `"name":"Listed"`)
	s.call("", "GET /v1/rankings/Tea", "").refused(t, 404, "unknown_category")
}

func TestRefreshKeepsTheLastGoodCopy(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, "a 1")
	var content atomic.Pointer[string]
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body := *content.Load(); {
		case r.Header.Get("Authorization") != "Bearer feed" || body == "down":
			w.WriteHeader(http.StatusBadGateway)
		case body == "cut":
			w.Header().Set("Content-Length", "99")
			fmt.Fprintln(w, "Nr,category\na,Cut")
		default:
			fmt.Fprintln(w, body)
		}
	}))
	defer feed.Close()
	settings := config.Catalog{Products: feed.URL + "/products?key=secret", Token: "feed", Map: map[string]string{"product_id": "Nr"}}
	refreshTo := func(body string) (bool, error) {
		content.Store(&body)
		return (&refresh.Refresher{Settings: settings, Service: s.service, Logger: slog.New(slog.DiscardHandler)}).Refresh(t.Context())
	}
	same(t, fmt.Sprint(refreshTo("Nr,category\na,Tea")), "true <nil>")
	s.start(plainDay)
	same(t, fmt.Sprint(refreshTo("Nr,category\na,Tea")), "false <nil>")
	for _, bad := range []string{"down", "cut", "", "Nr,category", "<html>Sign in</html>", "Nr,parent_id\na,missing"} {
		if changed, err := refreshTo(bad); changed || err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, %v", bad, changed, err)
		}
	}
	s.run()
	same(t, s.list("rankings/Tea"), "a 1")
}
