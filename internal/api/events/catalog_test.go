package events_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server/refresh"
	"github.com/brisk/brisk/internal/testenv"
)

func TestProductsAndCategoriesComeInEitherOrder(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, "a 2, b 1")
	s.OK("PUT /v1/catalog/products", "product_id,category_id,category\na,7,Old > Path\nb,8,\n")
	s.Run()
	testenv.Same(t, s.List("rankings/Old")+"; "+s.List("rankings/8"), "a 2; b 1")
	s.Call("ingest", "PATCH /v1/catalog/categories", "category_id\nsale\n").Refused(t, 422, "invalid_catalog")
	testenv.Contains(t, s.OK("PUT /v1/catalog/categories", apitest.Packed(t, "category_id,parent_id,name\n1,,Top\n7,1,Seven\n8,1,Eight\n")),
		`"products":2,"categories":3`)
	s.Start(apitest.PlainDay)
	s.Run()
	testenv.Same(t, s.List("rankings/1"), "a 2, b 1")
	s.Call("", "GET /v1/rankings/Old", "").Refused(t, 404, "unknown_category")

	s.OK("PATCH /v1/catalog/categories", `[{"category_id":8,"parent_id":"all"},{"category_id":7,"name":"Sieben"}]`)
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/categories", ""), `{"category_id":"8","name":"Eight","parent_id":"all","ranked":1}`,
		`{"category_id":"7","name":"Sieben","parent_id":"1","ranked":1}`)
}

func TestAPatchChangesOnlyWhatItSays(t *testing.T) {
	s := apitest.AudioShop(t, "boards: {default: {window: 24h, in_stock_only: true}}")
	patch := func(body string) { s.OK("PATCH /v1/catalog/products", body) }
	patch(`[{"product_id":"amp","hidden":true},{"product_id":"clip","in_stock":false},{"product_id":"over","category":"Gifts"},{"product_id":"stray","parent_id":"over-red"}]`)
	testenv.Same(t, s.Top(), "over 9, buds 5")
	testenv.Same(t, s.List("rankings/Gifts")+"; "+s.List("rankings/Audio")+"; "+s.List("new-releases/all"), "over 9, buds 5; buds 5; over 9")
	testenv.Contains(t, s.OK("GET /v1/rankings/all", ""), `"name":"Over-ear","url":"https://shop.example/over"`)

	patch(`[{"product_id":"buds","hidden":true,"name":"Old"},{"product_id":"buds","hidden":false,"name":"New"}]`)
	s.OK("PATCH /v1/catalog/categories", `{"category_id":"Audio > Head/phones","name":"Cans"}`)
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/rankings/Audio", ""), `"product_id":"buds","name":"New"`)

	// A variant of a variant moves with its own parent.
	patch("product_id,hidden,in_stock,parent_id\namp,no,,\nclip,,yes,\nover-red,,,buds\n")
	testenv.Same(t, s.Top(), "amp 20, buds 11, over 3, clip 1")
	testenv.Contains(t, s.Call("ingest", "PATCH /v1/catalog/products", "product_id,parent_id\nbuds,stray\n").Refused(t, 422,
		"invalid_catalog").Detail, "line 2", "cycle")
}

func TestABadCatalogChangesNothing(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	for request, body := range map[string]string{
		"PUT /v1/catalog/products": "product_id,parent_id\na,missing\n", "PUT /v1/catalog/categories": "category_id,parent_id\n1,2\n2,1\n",
		"PATCH /v1/catalog/categories": "category_id,parent_id\n1,missing\n", "PATCH /v1/catalog/products": "colour\nred\n",
		"PUT /v1/catalog/products?sheet=": apitest.Packed(t, apitest.AudioCatalog)[:100], "PUT /v1/catalog/products?encoding=": "",
		"PUT /v1/catalog/products?timezone=":   strings.ReplaceAll(apitest.AudioCatalog, "\n", ""),
		"PUT /v1/catalog/categories?sheet=":    "category_id,name\n",
		"PUT /v1/catalog/categories?encoding=": "product_id,name,category_id\na,Mug,1\nb,Cup,1\n",
		"PATCH /v1/catalog/products?sheet=":    `{"product_id":"amp","hiden":true}`,
		"PATCH /v1/catalog/products?encoding=": `{"uid":"amp","name":"Mug","hidden":true}`,
	} {
		s.Call("ingest", request, body).Refused(t, 422, "invalid_catalog")
	}
	s.Run()
	testenv.Same(t, s.List("rankings/Audio"), "amp 20, over 7, buds 5, clip 1")
	testenv.Same(t, len(s.Files("catalog/*")), 1)
	s.Call("ingest", "PUT /v1/catalog/products", apitest.AudioCatalog, "Content-Type", "multipart/form-data; boundary=x").Refused(t, 415,
		"unsupported_type")
	testenv.Contains(t, s.OK("PUT /v1/catalog/products?allow_empty=true", "product_id\n"), `"products":0`)
}

func TestSalesNameTheirProductsUntilACatalogDoes(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	send := func(rows string) {
		s.OK("POST /v1/events", "order_id,product_id,name,category,units,ts\n"+rows, "Content-Type", "text/csv")
	}
	send("1,a,New,Tea,1,2026-10-10T11:00:00Z\n2,b,Bee,Tea,1,2026-10-10T11:00:00Z\n")
	s.Run()
	s.Start(apitest.PlainDay)
	send("3,a,Old,Gifts,1,2026-10-10T10:00:00Z\n")
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/rankings/Gifts", ""), `"name":"New","units":2`)
	s.OK("PUT /v1/catalog/products", "product_id,name,category\na,,Drinks\nb,Listed,Drinks\n")
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/rankings/Drinks", ""), `"name":"New"`, `"name":"Listed"`)
	s.Call("", "GET /v1/rankings/Tea", "").Refused(t, 404, "unknown_category")
}

func TestRefreshKeepsTheLastGoodCopy(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, "a 1")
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
		return (&refresh.Refresher{Settings: settings, Service: s.Service, Logger: slog.New(slog.DiscardHandler)}).Refresh(t.Context())
	}
	testenv.Same(t, fmt.Sprint(refreshTo("Nr,category\na,Tea")), "true <nil>")
	s.Start(apitest.PlainDay)
	testenv.Same(t, fmt.Sprint(refreshTo("Nr,category\na,Tea")), "false <nil>")
	for _, bad := range []string{"down", "cut", "", "Nr,category", "<html>Sign in</html>", "Nr,parent_id\na,missing"} {
		if changed, err := refreshTo(bad); changed || err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, %v", bad, changed, err)
		}
	}
	s.Run()
	testenv.Same(t, s.List("rankings/Tea"), "a 1")
}
