package events_test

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

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server/refresh"
	"github.com/brisk/brisk/internal/testenv"
)

// zipped takes pairs of a name and a content.
func zipped(t *testing.T, pairs ...string) string {
	t.Helper()
	var saved bytes.Buffer
	archive := zip.NewWriter(&saved)
	for pair := range slices.Chunk(pairs, 2) {
		entry, err := archive.Create(pair[0])
		testenv.Must(t, err)
		_, err = io.WriteString(entry, pair[1])
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return saved.String()
}

const (
	shortHeader = "order_id,sku,qty,date\n"
	tea1251     = "\xd7\xe0\xe9"
)

func TestABodyIsReadInTheEncodingThatItDeclares(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.Streams)
	orders := shortHeader + "1," + tea1251 + ",2,2026-10-10\n"
	testenv.Contains(t, s.Post("text/csv", orders).Refused(t, 422, "invalid_events").Detail, "line 2", "?encoding=windows-1252")
	testenv.Contains(t, s.Post("text/csv; charset=klingon", orders).Refused(t, 422, "invalid_events").Detail, "is not an encoding")
	s.OK("POST /v1/events", orders, "Content-Type", "text/csv; charset=windows-1251")
	s.OK("POST /v1/events?encoding=windows-1251", orders, "Content-Type", "text/csv; charset=utf-8")
	testenv.Same(t, s.Top(), "Чай 2")

	catalog := "sku,category\n" + tea1251 + ",Tea\n"
	testenv.Contains(t, s.Call("ingest", "PUT /v1/catalog/products", catalog).Refused(t, 422, "invalid_catalog").Detail, "line 2",
		"?encoding=")
	s.OK("PUT /v1/catalog/products", catalog, "Content-Type", "text/csv; charset=windows-1251")
	s.Run()
	testenv.Same(t, s.List("rankings/Tea"), "Чай 2")

	refusal := s.Call("ingest", "POST /v1/trending/search", tea1251, "Content-Type", "text/plain").Refused(t, 422, "invalid_keys")
	testenv.Contains(t, refusal.Detail, "line 1", "?encoding=")
	s.OK("POST /v1/trending/search", tea1251, "Content-Type", "text/plain; charset=windows-1251")
	s.OK("POST /v1/trending/search?encoding=windows-1251", "query\n"+tea1251, "Content-Type", "text/csv")
	testenv.Same(t, trend(s, "search"), "2: Чай=2")
}

func TestARefreshTakesTheDeclaredCharsetAndTheColumnsOfCategories(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, "a 1")
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/csv; charset="+r.URL.Query().Get("charset"))
		_, _ = io.WriteString(w, "Code,Text\n7,"+tea1251+"\n")
	}))
	defer feed.Close()
	refreshFrom := func(charset, encoding string) error {
		columns := map[string]string{"category_id": "Code", "name": "Text"}
		settings := config.Catalog{Categories: feed.URL + "?charset=" + charset, CategoriesMap: columns, Encoding: encoding}
		_, err := (&refresh.Refresher{Settings: settings, Service: s.Service, Logger: slog.New(slog.DiscardHandler)}).Refresh(t.Context())
		return err
	}
	if err := refreshFrom("utf-8", ""); err == nil || !strings.Contains(err.Error(), "catalog.encoding") {
		t.Errorf("a wrong charset gives %v", err)
	}
	testenv.Must(t, refreshFrom("utf-8", "windows-1251"))
	testenv.Must(t, refreshFrom("windows-1251", ""))
	s.OK("PATCH /v1/catalog/categories?map=category_id=Code&map=name=Text", "Code,Text\n8,Eight\n")
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/categories", ""), `"name":"Чай"`, `"name":"Eight"`)
}

func TestAZIPIsStoredWholeOrNotAtAll(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	first, second := shortHeader+"1,a,1,2026-10-10\n", shortHeader+"2,b,2,2026-10-10\n"
	refusal := s.Post("application/zip", zipped(t, "a.csv", shortHeader+"9,z,9,2026-10-10\n", "b.csv", shortHeader+"2,b,x,2026-10-10\n"))
	testenv.Contains(t, refusal.Refused(t, 422, "invalid_events").Detail, "line 2", "in b.csv")
	s.Post("application/zip", zipped(t, "a.csv", strings.Repeat("\n", 65<<20))).Refused(t, 413, "too_large")
	testenv.Contains(t, s.Post("application/zip", zipped(t, "a.csv.gz", apitest.Packed(t, first))).Refused(t, 422, "invalid_events").Detail,
		"packed twice")
	s.OK("POST /v1/events", zipped(t, "a.csv", first, "b.csv", second), "Content-Type", "application/octet-stream")
	testenv.Same(t, s.Top(), "b 2, a 1")
	testenv.Contains(t, s.OK("PUT /v1/catalog/products", zipped(t, "products.csv", "sku,name\na,Mug\n")), `"products":1`)
}

func TestTwoLinesOfOneIdentityInARequestAreRefused(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	sale := func(units string) string {
		return `{"order_id":1,"product_id":"a","ts":"2026-10-10","units":` + units + "}"
	}
	problem := s.Post("application/json", "["+sale("1")+","+sale("2")+"]").Refused(t, 422, "invalid_events")
	testenv.Contains(t, problem.Detail, "at index 1", "two lines", "line_id")
	rows := "order_id,line_id,sku,qty,date\n1,7,a,1,2026-10-10\n1,7,a,2,2026-10-10\n"
	testenv.Contains(t, s.Post("text/csv", rows).Refused(t, 422, "invalid_events").Detail, "on line 3", "?map=line_id=")
	s.OK("POST /v1/events", "["+sale("3")+","+sale("3")+"]", "Content-Type", "application/json")
	testenv.Same(t, s.Top(), "a 3")
}
