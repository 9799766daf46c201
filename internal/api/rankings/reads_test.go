package rankings_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAnEmptyShopIsReadyWithEmptyLists(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	testenv.Same(t, s.Call("", "GET /readyz", "").Status, http.StatusOK)
	testenv.Contains(t, s.Call("", "GET /v1/rankings/all", "").Body, `"total":0,"items":[]`)
	testenv.Contains(t, s.Call("", "GET /v1/movers/all?region=FR", "").Body, `"items":[]`)
	testenv.Contains(t, s.Call("", "GET /v1/products/x/ranks", "").Body, `"ranks":[]`)
	testenv.Contains(t, s.Call("", "GET /v1/products/x/rank", "").Body, `"bestRank":null`)
}

func TestListsRanksAndBadges(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay+", badge: {min_buyers: 1}")
	const phones = "Audio%20%3E%20Head%2Fphones"
	for path, want := range map[string]string{
		"rankings/all": "amp 20, over 7, buds 5, stray 2, clip 1", "rankings/all?limit=2&offset=2": "buds 5, stray 2",
		"rankings/all?offset=9": "",
		"rankings/" + phones:    "over 7, buds 5, clip 1", "rankings/Garden": "", "rankings/all?region=US": "buds 5, over 4, clip 1",
		"rankings/all?region=JP": "", "new-releases/Audio": "over 7, clip 1", "movers/all": "amp 20",
	} {
		testenv.Same(t, s.List(path), want)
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
		"categories?parent=Audio":      `"categories":[{"category_id":"Audio > Amps","name":"Amps","parent_id":"Audio","ranked":1,"movers":1},{"category_id":"Audio > Head/phones"`,
	} {
		testenv.Contains(t, s.Call("", "GET /v1/"+path, "").Body, want)
	}
	testenv.Contains(t, s.OK("GET /v1/export", ""), `{"product_id":"stray","sort_rank":4,"ranks":[{"category_id":"all","rank":4}]}`+"\n")
	testenv.Contains(t, s.OK("GET /v1/export?format=csv", ""), "\nGifts,1,buds,'=Buds,5,5\n")
}

func TestBadReadsNameTheirFault(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay+", regions: [DE]")
	for request, want := range map[string]string{
		"GET /v1/rankings/Nowhere": "404 unknown_category", "GET /v1/rankings/all?board=x": "404 unknown_board",
		"GET /v1/rankings/all?run=../brisk": "404 unknown_run",
		"GET /v1/rankings/all?limit=101":    "400 invalid_parameter", "GET /v1/rankings/all?offset=-1": "400 invalid_parameter",
		"GET /v1/badges": "400 invalid_parameter", "GET /v1/badges?ids=" + strings.Repeat("a,", 101): "400 invalid_parameter",
		"GET /v1/rankings/all?limit=%zz":                         "400 invalid_parameter",
		"GET /v1/products/" + strings.Repeat("x", 257) + "/rank": "400 invalid_parameter", "GET /v1/rankings/a/b": "404 unknown_route",
		"DELETE /v1/rankings/all": "405 wrong_method",
		"PUT /v1/runs/resume":     "405 wrong_method",
	} {
		var status int
		var code string
		_, err := fmt.Sscan(want, &status, &code)
		testenv.Must(t, err)
		s.Call("", request, "").Refused(t, status, code)
	}
	s.Call("admin", "GET /v1/rankings/all?region=US", "").Refused(t, http.StatusNotFound, "unknown_region")
}

func TestDeepRanksAreExactAndGetNoBadge(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", badge: {min_buyers: 1}")
	s.Sell(0, apitest.Many("p", 3000, 1))
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/products/p2579/ranks", ""), `"rank":2579}`)
	testenv.Contains(t, s.OK("GET /v1/products/p100/rank", ""), `"rank":100}`)
	testenv.Contains(t, s.OK("GET /v1/products/p101/rank", ""), `"bestRank":null`)
	testenv.Same(t, strings.Count(s.List("rankings/all"), "p"), 50)
}

func TestRepliesNameTheFallbackThatTheyUse(t *testing.T) {
	s := apitest.AudioShop(t, "boards: {only: {window: 24h, fallback: {window: 7d, below_units: 15}, region_fallback: 12}}, "+
		"badge: {min_buyers: 1}")
	s.Sell(3*apitest.Day, "clip 30 US")
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/rankings/Audio", ""), `"window":"24h"`)
	testenv.Contains(t, s.OK("GET /v1/rankings/Audio%20%3E%20Head%2Fphones", ""), `"window":"7d"`,
		`"product_id":"clip","name":"Clip","units":31`)
	testenv.Contains(t, s.OK("GET /v1/rankings/Gifts?region=DE", ""), `"region_fallback":true`, `"buds"`)
	testenv.Contains(t, s.OK("GET /v1/products/clip/rank", ""), `"rank":1}`)
	testenv.Same(t, strings.Count(s.OK("GET /v1/export", ""), `"clip"`), 1)
}

func TestCountsAreOnlyForAReadTokenAndNeverCacheable(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	for _, path := range []string{"rankings/all", "movers/all", "new-releases/all"} {
		for _, token := range []string{"", "read", "", "ingest", "admin"} {
			a := s.Call(token, "GET /v1/"+path, "")
			isSecretShown := strings.Contains(a.Body, `"units"`) || strings.Contains(a.Body, `"score"`) || strings.Contains(a.Body, `"gain"`)
			testenv.Same(t, isSecretShown, token == "read" || token == "admin")
			testenv.Same(t, a.Header.Get("Cache-Control") == "private, no-store", token != "")
		}
	}
	s.Call("wrong", "GET /v1/rankings/all", "").Refused(t, http.StatusUnauthorized, "unknown_token")
	s.Start(apitest.PlainDay + ", public_counts: true")
	testenv.Contains(t, s.Call("", "GET /v1/rankings/all", "").Body, `"units":20,"score":20`)
}

func TestRepliesSuitACDN(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, "cors: {origins: [https://shop.example]}")
	s.Sell(0, apitest.Many("p", 40, 1))
	first := s.Run()
	const request = "GET /v1/rankings/all"
	plain := s.Call("", request, "", "Origin", "https://shop.example", "Accept-Encoding", "gzip;q=0")
	testenv.Same(t, plain.Header.Get("Cache-Control"), "public, max-age=10, stale-while-revalidate=60, stale-if-error=86400")
	testenv.Same(t, plain.Header.Get("Access-Control-Allow-Origin"), "https://shop.example")
	testenv.Same(t, plain.Header.Get("Vary"), "Accept-Encoding, Authorization")

	// The first answers are made, and the later ones are kept.
	for range 3 {
		packed := s.Call("", request, "", "Origin", "https://other.example", "Accept-Encoding", "br, gzip")
		testenv.Same(t, packed.Header.Get("Access-Control-Allow-Origin"), "https://shop.example")
		unpacker, err := gzip.NewReader(strings.NewReader(packed.Body))
		testenv.Must(t, err)
		unpacked, err := io.ReadAll(unpacker)
		testenv.Must(t, err)
		testenv.Same(t, string(unpacked), plain.Body)
		for _, tag := range []string{plain.Header.Get("ETag"), `"other", ` + packed.Header.Get("ETag")} {
			unchanged := s.Call("", request, "", "If-None-Match", tag)
			testenv.Same(t, fmt.Sprint(unchanged.Status, unchanged.Body, unchanged.Header.Get("Cache-Control")),
				fmt.Sprint(304, "", plain.Header.Get("Cache-Control")))
		}
	}
	preflight := s.Call("", "OPTIONS /v1/badges", "", "Origin", "https://shop.example", "Access-Control-Request-Method", "GET")
	testenv.Same(t, fmt.Sprint(preflight.Status, preflight.Header["Access-Control-Allow-Methods"]), "204 [GET]")

	s.Sell(0, "new 99")
	s.Run()
	testenv.Contains(t, s.Call("", request, "").Body, `{"rank":1,"product_id":"new","name":"","change":null}`)
	testenv.Contains(t, s.Call("", request, "", "If-None-Match", plain.Header.Get("ETag")).Body, `"product_id":"new"`)
	pinned := s.Call("", request+"?run="+first.RunID, "")
	testenv.Same(t, pinned.Body, plain.Body)
	testenv.Same(t, pinned.Header.Get("Cache-Control"), s.Call("", "GET /v1/rankings/all", "").Header.Get("Cache-Control"))
}

func TestAnUnchangedListKeepsItsETagAndNamesTheNewRun(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id,name\np1,Mug\n")
	s.Sell(0, apitest.Many("p", 40, 10))
	s.Run()
	for _, path := range []string{"rankings/all", "bestsellers/all", "products/p1/rank", "categories"} {
		before := s.Call("", "GET /v1/"+path, "")
		s.Advance(time.Second)
		s.Sell(0, "p1 1")
		made := s.Run()
		tag := before.Header.Get("ETag")
		testenv.Same(t, s.Call("", "GET /v1/"+path, "", "If-None-Match", tag).Status, http.StatusNotModified)
		after := s.Call("", "GET /v1/"+path, "")
		testenv.Same(t, after.Header.Get("ETag"), tag)
		testenv.Contains(t, after.Body, made.RunID, made.ComputedAt)
		// A parameter that means nothing new gets past the cache.
		testenv.Same(t, after.Body, s.Call("", "GET /v1/"+path+"?board=default", "").Body)
	}
}

func TestACachedListShowsEachChange(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id,name\np1,Mug\np2,Cup\n")
	s.Sell(0, apitest.Many("p", 40, 10))
	s.Run()
	const request = "GET /v1/rankings/all?limit=30"
	for _, step := range []struct {
		change func()
		want   string
	}{
		{change: func() { s.Sell(0, "p2 5") }, want: `{"rank":1,"product_id":"p2"`},
		{change: func() { s.Sell(0, "last 1") }, want: `"total":41`},
		{change: func() { s.OK("PATCH /v1/catalog/products", "product_id,name\np1,Jug\n") }, want: `"Jug"`},
		{change: func() { s.Advance(time.Hour) }, want: `"change":0`},
	} {
		tag := s.Call("", request, "").Header.Get("ETag")
		step.change()
		s.Run()
		testenv.Contains(t, s.Call("", request, "", "If-None-Match", tag).Body, step.want)
	}
	counts := apitest.NewShop(t, apitest.PlainDay+", public_counts: true")
	counts.Sell(0, apitest.Many("p", 40, 10))
	counts.Run()
	testenv.Contains(t, counts.Call("", request, "").Body, `"units":49`)
	counts.Sell(0, "p1 7")
	counts.Run()
	testenv.Contains(t, counts.Call("", request, "").Body, `"units":56`)
}

func TestPagingGoesOnInTheLiveRunOnceItsOwnIsDropped(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, apitest.Many("p", 40, 10))
	// The first run with sales is kept for the shift check.
	s.Run()
	s.Advance(time.Second)
	s.Sell(0, "p1 1")
	dropped := s.Run()
	var live types.Run
	for range 6 {
		s.Advance(time.Second)
		s.Sell(0, "p1 1")
		live = s.Run()
	}
	request := "GET /v1/rankings/all?run=" + dropped.RunID
	testenv.Contains(t, s.Call("", request+"&offset=20", "").Body, live.RunID, `{"rank":21,`)
	s.Call("", request, "").Refused(t, http.StatusNotFound, "unknown_run")
	s.Call("read", request+"&offset=20", "").Refused(t, http.StatusNotFound, "unknown_run")
	s.Call("", "GET /v1/rankings/all?run=1&offset=20", "").Refused(t, http.StatusNotFound, "unknown_run")
}

func TestChangeIsAgainstTheNewestRunAnHourOlder(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	changes := func(query string) (text string) {
		for _, item := range testenv.Decode[types.Ranking](t, s.OK("GET /v1/rankings/all"+query, "")).Items {
			text += item.ProductID
			if item.Change != nil {
				text += fmt.Sprintf("%+d", *item.Change)
			}
		}
		return text
	}
	s.Advance(time.Hour)
	s.Sell(0, "a 3, b 2, c 1")
	s.Run()
	s.Advance(59 * time.Minute)
	s.Sell(0, "c 5, d 4")
	s.Run()
	testenv.Same(t, changes(""), "cdab")
	s.Advance(time.Minute)
	// Products keep their past under a new catalog, which numbers them anew.
	s.OK("PUT /v1/catalog/products", "product_id\nb\nc\nd\n")
	later := s.Run()
	testenv.Same(t, changes(""), "c+2da-2b-2")

	s.Advance(4 * apitest.Day)
	for range 3 {
		s.Run()
	}
	s.Start(apitest.PlainDay)
	testenv.Same(t, changes("?run="+later.RunID), "c+2da-2b-2")
}

func TestExplanation(t *testing.T) {
	s := apitest.AudioShop(t, "boards: {default: {window: 24h, decay: 0.5, buyer_cap: 5, min_buyers: 2}}")
	s.SendRows("sale,x1,amp,9,cheat,,2026-10-10T12:00:00Z\nflag,,,,cheat,,2026-10-10T12:00:00Z\nreturn,o2,over,1,,,2026-10-10T12:00:00Z\nsale,x2,buds,9,fan,,2026-10-10T12:00:00Z\n")
	s.Run()
	testenv.Contains(t, s.OK("GET /v1/products/amp/explain", ""), `"kept_out_by":"few_buyers"`, `"ranks":[]`,
		`{"start":"2026-10-10T11:00:00Z","sold":20,"returned":0,"cancelled":0,"flagged":0,"capped":15,"counted":5,"weight":0.5,"score":2.5}`,
		`"flagged":9`)
	for range 2 {
		e := testenv.Decode[types.Explanation](t, s.OK("GET /v1/products/over-red/explain", ""))
		testenv.Same(t, fmt.Sprint(e.ProductID, e.Variants, e.Units, " ", e.Buckets[0].Returned, e.HasLaterEvents), "over[over-red]6 1false")
		testenv.Same(t, fmt.Sprint(e.Ranks[0].Rank, e.Ranks[0].Ahead.ProductID, e.Ranks[0].Gap), "2buds4.5")
		testenv.Same(t, fmt.Sprint(len(e.History), *e.History[0].Rank, *e.History[1].Rank, e.History[2].Rank), "3 2 1 <nil>")
		s.Start("boards: {default: {window: 24h, decay: 0.5, buyer_cap: 5, min_buyers: 2}}")
		testenv.Eventually(t, "the checkpoint is loaded", func() bool { return s.Service.Status().Counted > 0 })
	}
}

// Each run has other units for every product, and tells them by its id.
func TestReadersNeverSeeTwoRunsMixed(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", public_counts: true, gate: {max_shift: 1}")
	var seen sync.Map
	var readers sync.WaitGroup
	done := make(chan struct{})
	for reader := range 3 {
		readers.Go(func() {
			for running := true; running && !t.Failed(); {
				list := testenv.Decode[types.Ranking](t, s.Call([]string{"", "", "read"}[reader], "GET /v1/rankings/all", "").Body)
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
		s.Sell(0, strings.Join(sales, ","))
		id := s.Run().RunID
		testenv.Eventually(t, "a reader sees the run", func() bool { _, found := seen.Load(id); return found || t.Failed() })
		units, _ := seen.Load(id)
		testenv.Same(t, fmt.Sprint(units), fmt.Sprint(round+1))
	}
	close(done)
	readers.Wait()
}

func TestPastTheLimitTheLargestRegionsHaveLists(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	var sales []string
	for i := range 300 {
		sales = append(sales, fmt.Sprint("a 1 A", i))
	}
	s.Sell(0, strings.Join(sales, ","))
	s.Sell(0, "b 1 ZZ, c 2 ZZ")
	s.Run()
	testenv.Same(t, s.List("rankings/all?region=ZZ"), "c 2, b 1")
	s.Call("admin", "GET /v1/rankings/all?region=A99", "").Refused(t, http.StatusNotFound, "unknown_region")
}
