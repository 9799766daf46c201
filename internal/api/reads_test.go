package api_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
)

const audioCatalog = `product_id,name,category,parent_id,released,url
over,Over-ear,Audio > Head/phones,,2026-10-01,https://shop.example/over
over-red,,,over,,
buds,=Buds,Audio > Head/phones|Gifts,,,
clip,Clip,Audio > Head/phones,,2026-10-05,
amp,Amp,Audio > Amps,,,
"a,b",Comma,Gifts,,,
idle,Idle,Garden,,,
`

func audioShop(t *testing.T, settings string) *shop {
	s := newShop(t, settings)
	s.ok("PUT /v1/catalog/products", audioCatalog)
	s.sell(time.Hour, "amp 20 DE, over 3 DE, over-red 4 US, buds 5 US, clip 1 US, stray 2")
	s.run()
	return s
}

func TestAnEmptyShopIsReadyWithEmptyLists(t *testing.T) {
	s := newShop(t, plainDay)
	same(t, s.call("", "GET /readyz", "").status, http.StatusOK)
	contains(t, s.call("", "GET /v1/rankings/all", "").body, `"total":0,"items":[]`)
	contains(t, s.call("", "GET /v1/movers/all?region=FR", "").body, `"items":[]`)
	contains(t, s.call("", "GET /v1/products/x/ranks", "").body, `"ranks":[]`)
	contains(t, s.call("", "GET /v1/products/x/rank", "").body, `"bestRank":null`)
}

func TestListsRanksAndBadges(t *testing.T) {
	s := audioShop(t, plainDay+", badge: {min_buyers: 1}")
	const phones = "Audio%20%3E%20Head%2Fphones"
	for path, want := range map[string]string{
		"rankings/all": "amp 20, over 7, buds 5, stray 2, clip 1", "rankings/all?limit=2&offset=2": "buds 5, stray 2", "rankings/all?offset=9": "",
		"rankings/" + phones: "over 7, buds 5, clip 1", "rankings/Garden": "", "rankings/all?region=US": "buds 5, over 4, clip 1",
		"rankings/all?region=JP": "", "new-releases/Audio": "over 7, clip 1", "movers/all": "amp 20",
	} {
		same(t, s.list(path), want)
	}
	for path, want := range map[string]string{
		"rankings/Audio?limit=1&offset=1": `"items":[{"rank":2,"product_id":"over","name":"Over-ear","url":"https://shop.example/over","change":null}]`,
		"bestsellers/Gifts":               `"items":[{"rank":1,"productId":"buds","change":null}]`,
		"products/over-red/ranks":         `"ranks":[{"category_id":"all","rank":2},{"category_id":"Audio","rank":2},{"category_id":"Audio > Head/phones","rank":1}]`,
		"products/stray/ranks":            `"ranks":[{"category_id":"all","rank":4}]`,
		"products/over-red/rank":          `"bestRank":{"categoryId":"Audio > Head/phones","categoryName":"Head/phones","rank":1}`,
		// The broader category wins a tie, and one of a single product gives no badge.
		"products/amp/rank":            `"bestRank":{"categoryId":"all"`,
		"products/buds/rank":           `"bestRank":{"categoryId":"Audio > Head/phones","categoryName":"Head/phones","rank":2}`,
		"badges?ids=idle%2Camp&id=a,b": `[{"productId":"idle","bestRank":null},{"productId":"amp","bestRank":{"categoryId":"all","categoryName":"All products","rank":1}},{"productId":"a,b",`,
		"categories?parent=Audio":      `"categories":[{"category_id":"Audio > Amps","name":"Amps","parent_id":"Audio","ranked":1},{"category_id":"Audio > Head/phones"`,
	} {
		contains(t, s.call("", "GET /v1/"+path, "").body, want)
	}
	contains(t, s.ok("GET /v1/export", ""), `{"product_id":"stray","ranks":[{"category_id":"all","rank":4}]}`+"\n")
	contains(t, s.ok("GET /v1/export?format=csv", ""), "\nGifts,1,buds,'=Buds,5,5\n")
}

func TestBadReadsNameTheirFault(t *testing.T) {
	s := audioShop(t, plainDay+", regions: [DE]")
	for request, want := range map[string]string{
		"GET /v1/rankings/Nowhere": "404 unknown_category", "GET /v1/rankings/all?board=x": "404 unknown_board", "GET /v1/rankings/all?run=../brisk": "404 unknown_run",
		"GET /v1/rankings/all?limit=101": "400 invalid_parameter", "GET /v1/rankings/all?offset=-1": "400 invalid_parameter",
		"GET /v1/badges": "400 invalid_parameter", "GET /v1/badges?ids=" + strings.Repeat("a,", 101): "400 invalid_parameter", "GET /v1/rankings/all?limit=%zz": "400 invalid_parameter",
		"GET /v1/products/" + strings.Repeat("x", 257) + "/rank": "400 invalid_parameter", "GET /v1/rankings/a/b": "404 unknown_route", "DELETE /v1/rankings/all": "405 wrong_method",
		"PUT /v1/runs/resume": "405 wrong_method",
	} {
		var status int
		var code string
		_, err := fmt.Sscan(want, &status, &code)
		must(t, err)
		s.call("", request, "").refused(t, status, code)
	}
	s.call("admin", "GET /v1/rankings/all?region=US", "").refused(t, http.StatusNotFound, "unknown_region")
}

func TestDeepRanksAreExactAndGetNoBadge(t *testing.T) {
	s := newShop(t, plainDay+", badge: {min_buyers: 1}")
	s.sell(0, many("p", 3000, 1))
	s.run()
	contains(t, s.ok("GET /v1/products/p2579/ranks", ""), `"rank":2579}`)
	contains(t, s.ok("GET /v1/products/p100/rank", ""), `"rank":100}`)
	contains(t, s.ok("GET /v1/products/p101/rank", ""), `"bestRank":null`)
	same(t, strings.Count(s.list("rankings/all"), "p"), 50)
}

func TestRepliesNameTheFallbackThatTheyUse(t *testing.T) {
	s := audioShop(t, "boards: {only: {window: 24h, fallback: {window: 7d, below_units: 15}, region_fallback: 12}}, badge: {min_buyers: 1}")
	s.sell(3*day, "clip 30 US")
	s.run()
	contains(t, s.ok("GET /v1/rankings/Audio", ""), `"window":"24h"`)
	contains(t, s.ok("GET /v1/rankings/Audio%20%3E%20Head%2Fphones", ""), `"window":"7d"`, `"product_id":"clip","name":"Clip","units":31`)
	contains(t, s.ok("GET /v1/rankings/Gifts?region=DE", ""), `"region_fallback":true`, `"buds"`)
	contains(t, s.ok("GET /v1/products/clip/rank", ""), `"rank":1}`)
	same(t, strings.Count(s.ok("GET /v1/export", ""), `"clip"`), 1)
}

func TestCountsAreOnlyForAReadTokenAndNeverCacheable(t *testing.T) {
	s := audioShop(t, plainDay)
	for _, path := range []string{"rankings/all", "movers/all", "new-releases/all"} {
		for _, token := range []string{"", "read", "", "ingest", "admin"} {
			a := s.call(token, "GET /v1/"+path, "")
			isSecretShown := strings.Contains(a.body, `"units"`) || strings.Contains(a.body, `"score"`) || strings.Contains(a.body, `"gain"`)
			same(t, isSecretShown, token == "read" || token == "admin")
			same(t, a.header.Get("Cache-Control") == "private, no-store", token != "")
		}
	}
	s.call("wrong", "GET /v1/rankings/all", "").refused(t, http.StatusUnauthorized, "unknown_token")
	s.start(plainDay + ", public_counts: true")
	contains(t, s.call("", "GET /v1/rankings/all", "").body, `"units":20,"score":20`)
}

func TestRepliesSuitACDN(t *testing.T) {
	s := newShop(t, plainDay, "cors: {origins: [https://shop.example]}")
	s.sell(0, many("p", 40, 1))
	first := s.run()
	const request = "GET /v1/rankings/all"
	plain := s.call("", request, "", "Origin", "https://shop.example", "Accept-Encoding", "gzip;q=0")
	same(t, plain.header.Get("Cache-Control"), "public, max-age=10, stale-while-revalidate=60, stale-if-error=86400")
	same(t, plain.header.Get("Access-Control-Allow-Origin"), "https://shop.example")
	same(t, plain.header.Get("Vary"), "Accept-Encoding, Authorization")

	// The first answers are made, and the later ones are kept.
	for range 3 {
		packed := s.call("", request, "", "Origin", "https://other.example", "Accept-Encoding", "br, gzip")
		same(t, packed.header.Get("Access-Control-Allow-Origin"), "https://shop.example")
		unpacker, err := gzip.NewReader(strings.NewReader(packed.body))
		must(t, err)
		unpacked, err := io.ReadAll(unpacker)
		must(t, err)
		same(t, string(unpacked), plain.body)
		for _, tag := range []string{plain.header.Get("ETag"), `"other", W/` + packed.header.Get("ETag")} {
			unchanged := s.call("", request, "", "If-None-Match", tag)
			same(t, fmt.Sprint(unchanged.status, unchanged.body, unchanged.header.Get("Cache-Control")), fmt.Sprint(304, "", plain.header.Get("Cache-Control")))
		}
	}
	preflight := s.call("", "OPTIONS /v1/badges", "", "Origin", "https://shop.example", "Access-Control-Request-Method", "GET")
	same(t, fmt.Sprint(preflight.status, preflight.header["Access-Control-Allow-Methods"]), "204 [GET]")

	s.sell(0, "new 99")
	s.run()
	// That was in demand, so it was made before the run went live.
	made := s.metric(`http_request_seconds_count{route="GET /v1/rankings/{category}"}`)
	contains(t, s.call("", request, "").body, `{"rank":1,"product_id":"new","name":"","change":null}`)
	same(t, s.metric(`http_request_seconds_count{route="GET /v1/rankings/{category}"}`), made)
	contains(t, s.call("", request, "", "If-None-Match", plain.header.Get("ETag")).body, `"product_id":"new"`)
	pinned := s.call("", request+"?run="+first.RunID, "")
	same(t, pinned.body, plain.body)
	same(t, pinned.header.Get("Cache-Control"), s.call("", "GET /v1/rankings/all", "").header.Get("Cache-Control"))
}

func TestChangeIsAgainstTheNewestRunAnHourOlder(t *testing.T) {
	s := newShop(t, plainDay)
	changes := func(query string) (text string) {
		for _, item := range decode[api.Ranking](t, s.ok("GET /v1/rankings/all"+query, "")).Items {
			if text += item.ProductID; item.Change != nil {
				text += fmt.Sprintf("%+d", *item.Change)
			}
		}
		return text
	}
	s.advance(time.Hour)
	s.sell(0, "a 3, b 2, c 1")
	s.run()
	s.advance(59 * time.Minute)
	s.sell(0, "c 5, d 4")
	s.run()
	same(t, changes(""), "cdab")
	s.advance(time.Minute)
	// Products keep their past under a new catalog, which numbers them anew.
	s.ok("PUT /v1/catalog/products", "product_id\nb\nc\nd\n")
	later := s.run()
	same(t, changes(""), "c+2da-2b-2")

	s.advance(4 * day)
	for range 3 {
		s.run()
	}
	s.start(plainDay)
	same(t, changes("?run="+later.RunID), "c+2da-2b-2")
}

func TestExplanation(t *testing.T) {
	s := audioShop(t, "boards: {default: {window: 24h, decay: 0.5, buyer_cap: 5, min_buyers: 2}}")
	s.sendRows("sale,x1,amp,9,cheat,,2026-10-10T12:00:00Z\nflag,,,,cheat,,2026-10-10T12:00:00Z\nreturn,o2,over,1,,,2026-10-10T12:00:00Z\nsale,x2,buds,9,fan,,2026-10-10T12:00:00Z\n")
	s.run()
	contains(t, s.ok("GET /v1/products/amp/explain", ""), `"kept_out_by":"few_buyers"`, `"ranks":[]`,
		`{"start":"2026-10-10T11:00:00Z","sold":20,"returned":0,"cancelled":0,"flagged":0,"capped":15,"counted":5,"weight":0.5,"score":2.5}`, `"flagged":9`)
	for range 2 {
		e := decode[api.Explanation](t, s.ok("GET /v1/products/over-red/explain", ""))
		same(t, fmt.Sprint(e.ProductID, e.Variants, e.Units, " ", e.Buckets[0].Returned, e.HasLaterEvents), "over[over-red]6 1false")
		same(t, fmt.Sprint(e.Ranks[0].Rank, e.Ranks[0].Ahead.ProductID, e.Ranks[0].Gap), "2buds4.5")
		same(t, fmt.Sprint(len(e.History), *e.History[0].Rank, *e.History[1].Rank, e.History[2].Rank), "3 2 1 <nil>")
		s.start("boards: {default: {window: 24h, decay: 0.5, buyer_cap: 5, min_buyers: 2}}")
		eventually(t, "the checkpoint is loaded", func() bool { return s.service.Status().Counted > 0 })
	}
}

// Each run has other units for every product, and tells them by its id.
func TestReadersNeverSeeTwoRunsMixed(t *testing.T) {
	s := newShop(t, plainDay+", public_counts: true, gate: {max_shift: 1}")
	var seen sync.Map
	var readers sync.WaitGroup
	done := make(chan struct{})
	for reader := range 3 {
		readers.Go(func() {
			for running := true; running && !t.Failed(); {
				list := decode[api.Ranking](t, s.call([]string{"", "", "read"}[reader], "GET /v1/rankings/all", "").body)
				for _, item := range list.Items {
					if first, _ := seen.LoadOrStore(list.RunID, item.Units); first != item.Units || len(list.Items) != 20 {
						t.Errorf("run %s shows %v and %v units, and %d products", list.RunID, first, item.Units, len(list.Items))
					}
				}
				select {
				case <-done:
					running = false
				default:
				}
			}
		})
	}
	for round := range 25 {
		var sales []string
		for product := range 20 {
			sales = append(sales, fmt.Sprint("p", product, " 1"))
		}
		s.sell(0, strings.Join(sales, ","))
		id := s.run().RunID
		eventually(t, "a reader sees the run", func() bool { _, found := seen.Load(id); return found || t.Failed() })
		units, _ := seen.Load(id)
		same(t, fmt.Sprint(units), fmt.Sprint(round+1))
	}
	close(done)
	readers.Wait()
}

func TestPastTheLimitTheLargestRegionsHaveLists(t *testing.T) {
	s := newShop(t, plainDay)
	var sales []string
	for i := range 300 {
		sales = append(sales, fmt.Sprint("a 1 A", i))
	}
	s.sell(0, strings.Join(sales, ","))
	s.sell(0, "b 1 ZZ, c 2 ZZ")
	s.run()
	same(t, s.list("rankings/all?region=ZZ"), "c 2, b 1")
	s.call("admin", "GET /v1/rankings/all?region=A99", "").refused(t, http.StatusNotFound, "unknown_region")
}
