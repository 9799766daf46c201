package api_test

import (
	"archive/zip"
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server/refresh"
)

// zipped takes pairs of a name and a content.
func zipped(t *testing.T, pairs ...string) string {
	t.Helper()
	var saved bytes.Buffer
	archive := zip.NewWriter(&saved)
	for pair := range slices.Chunk(pairs, 2) {
		entry, err := archive.Create(pair[0])
		must(t, err)
		_, err = io.WriteString(entry, pair[1])
		must(t, err)
	}
	must(t, archive.Close())
	return saved.String()
}

const (
	shortHeader = "order_id,sku,qty,date\n"
	tea1251     = "\xd7\xe0\xe9"
)

func TestABodyIsReadInTheEncodingThatItDeclares(t *testing.T) {
	s := newShop(t, plainDay, streams)
	orders := shortHeader + "1," + tea1251 + ",2,2026-10-10\n"
	contains(t, s.post("text/csv", orders).refused(t, 422, "invalid_events").Detail, "line 2", "?encoding=windows-1252")
	contains(t, s.post("text/csv; charset=klingon", orders).refused(t, 422, "invalid_events").Detail, "is not an encoding")
	s.ok("POST /v1/events", orders, "Content-Type", "text/csv; charset=windows-1251")
	s.ok("POST /v1/events?encoding=windows-1251", orders, "Content-Type", "text/csv; charset=utf-8")
	same(t, s.top(), "Чай 2")

	catalog := "sku,category\n" + tea1251 + ",Tea\n"
	contains(t, s.call("ingest", "PUT /v1/catalog/products", catalog).refused(t, 422, "invalid_catalog").Detail, "line 2", "?encoding=")
	s.ok("PUT /v1/catalog/products", catalog, "Content-Type", "text/csv; charset=windows-1251")
	s.run()
	same(t, s.list("rankings/Tea"), "Чай 2")

	refusal := s.call("ingest", "POST /v1/trending/search", tea1251, "Content-Type", "text/plain").refused(t, 422, "invalid_keys")
	contains(t, refusal.Detail, "line 1", "?encoding=")
	s.ok("POST /v1/trending/search", tea1251, "Content-Type", "text/plain; charset=windows-1251")
	s.ok("POST /v1/trending/search?encoding=windows-1251", "query\n"+tea1251, "Content-Type", "text/csv")
	same(t, s.trend("search"), "2: Чай=2")
}

func TestARefreshTakesTheDeclaredCharsetAndTheColumnsOfCategories(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, "a 1")
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/csv; charset="+r.URL.Query().Get("charset"))
		_, _ = io.WriteString(w, "Code,Text\n7,"+tea1251+"\n")
	}))
	defer feed.Close()
	refreshFrom := func(charset, encoding string) error {
		columns := map[string]string{"category_id": "Code", "name": "Text"}
		settings := config.Catalog{Categories: feed.URL + "?charset=" + charset, CategoriesMap: columns, Encoding: encoding}
		_, err := (&refresh.Refresher{Settings: settings, Service: s.service, Logger: slog.New(slog.DiscardHandler)}).Refresh(t.Context())
		return err
	}
	if err := refreshFrom("utf-8", ""); err == nil || !strings.Contains(err.Error(), "catalog.encoding") {
		t.Errorf("a wrong charset gives %v", err)
	}
	must(t, refreshFrom("utf-8", "windows-1251"))
	must(t, refreshFrom("windows-1251", ""))
	s.ok("PATCH /v1/catalog/categories?map=category_id=Code&map=name=Text", "Code,Text\n8,Eight\n")
	s.run()
	contains(t, s.ok("GET /v1/categories", ""), `"name":"Чай"`, `"name":"Eight"`)
}

func TestAZIPIsStoredWholeOrNotAtAll(t *testing.T) {
	s := newShop(t, plainDay)
	first, second := shortHeader+"1,a,1,2026-10-10\n", shortHeader+"2,b,2,2026-10-10\n"
	refusal := s.post("application/zip", zipped(t, "a.csv", shortHeader+"9,z,9,2026-10-10\n", "b.csv", shortHeader+"2,b,x,2026-10-10\n"))
	contains(t, refusal.refused(t, 422, "invalid_events").Detail, "line 2", "in b.csv")
	s.post("application/zip", zipped(t, "a.csv", strings.Repeat("\n", 65<<20))).refused(t, 413, "too_large")
	contains(t, s.post("application/zip", zipped(t, "a.csv.gz", packed(t, first))).refused(t, 422, "invalid_events").Detail, "packed twice")
	s.ok("POST /v1/events", zipped(t, "a.csv", first, "b.csv", second), "Content-Type", "application/octet-stream")
	same(t, s.top(), "b 2, a 1")
	contains(t, s.ok("PUT /v1/catalog/products", zipped(t, "products.csv", "sku,name\na,Mug\n")), `"products":1`)
}

func TestTwoLinesOfOneIdentityInARequestAreRefused(t *testing.T) {
	s := newShop(t, plainDay)
	sale := func(units string) string {
		return `{"order_id":1,"product_id":"a","ts":"2026-10-10","units":` + units + "}"
	}
	problem := s.post("application/json", "["+sale("1")+","+sale("2")+"]").refused(t, 422, "invalid_events")
	contains(t, problem.Detail, "at index 1", "two lines", "line_id")
	rows := "order_id,line_id,sku,qty,date\n1,7,a,1,2026-10-10\n1,7,a,2,2026-10-10\n"
	contains(t, s.post("text/csv", rows).refused(t, 422, "invalid_events").Detail, "on line 3", "?map=line_id=")
	s.ok("POST /v1/events", "["+sale("3")+","+sale("3")+"]", "Content-Type", "application/json")
	same(t, s.top(), "a 3")
}
