package rankings_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func TestARegionWithFewBuyersLooksLikeOneThatDoesNotExist(t *testing.T) {
	for name, settings := range map[string]string{
		"the default boards":   "",
		"named regions":        apitest.PlainDay + ", regions: [LI, US]",
		"with region_fallback": "boards: {default: {window: 24h, region_fallback: 1}}",
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, settings)
			s.Sell(0, byBuyers(10, "a 1 US")+", b 1 US,"+byBuyers(7, "secret 5 LI")+", a 1 LI, b 1 LI")
			s.Run()
			testenv.Same(t, [][]string{s.RegionsFor(""), s.RegionsFor("ingest"), s.RegionsFor("read")}, [][]string{{"US"}, {"US"}, {"LI", "US"}})
			for _, path := range []string{
				"rankings/all?", "bestsellers/all?", "movers/all?", "new-releases/all?", "categories?",
				"products/secret/ranks?", "products/secret/rank?", "badges?ids=secret&",
			} {
				few, none := s.Call("", "GET /v1/"+path+"region=LI", ""), s.Call("", "GET /v1/"+path+"region=ZZ", "")
				testenv.Same(t, []int{few.Status, none.Status}, []int{200, 200})
				testenv.Same(t, strings.ReplaceAll(few.Body, `"LI"`, `"ZZ"`), none.Body)
			}
			testenv.Same(t, s.List("rankings/all?region=LI"), "secret 35, a 1, b 1")

			s.Sell(0, "b 2 LI")
			s.Run()
			testenv.Same(t, s.RegionsFor(""), []string{"LI", "US"})
			testenv.Contains(t, publicList(s, "rankings/all?region=LI"), " secret b a")
		})
	}
}

func TestARegionsBuyersAreCountedOnceAndOnlyForRankedProducts(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id,hidden\npostage,yes\n")
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, "sale,many%d,p%[1]d,1,buyer%d,LI,%s\n", i, i%9, s.Now().Format(time.RFC3339))
	}
	s.SendRows(rows.String())
	s.Sell(0, byBuyers(10, "postage 1 LI"))
	s.Run()
	testenv.Same(t, s.RegionsFor(""), []string{})
}

func TestAPublicListPassesOverAWindowWithFewBuyers(t *testing.T) {
	s := apitest.NewShop(t, "compare: 1h, boards: {default: {window: 24h, fallback: {window: [7d, 30d], below_units: 5}}}")
	s.Sell(3*apitest.Day, byBuyers(8, "a 1 LI"))
	s.Sell(0, "secret 20 LI")
	s.Run()
	s.Advance(2 * time.Hour)
	s.Sell(3*apitest.Day, "a 1 LI")
	s.Run()
	testenv.Same(t, s.List("rankings/all?region=LI"), "secret 20")
	testenv.Same(t, publicList(s, "rankings/all?region=LI"), "7d secret a")
	testenv.Same(t, publicList(s, "movers/all?region=LI"), "24h")
	// The earlier run had nine buyers there, so its ranks must not show through.
	for _, item := range testenv.Decode[types.Ranking](t, s.Call("", "GET /v1/rankings/all?region=LI", "").Body).Items {
		testenv.Same(t, item.Change, nil)
	}
	testenv.Same(t, s.Audit("live").Differing, 0)
}

func TestALoadedRunShowsTheRegionsThatItsDraftDoes(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, movers_min_units: 9999}}")
	s.Sell(0, byBuyers(6, "a 1 US")+","+byBuyers(4, "b 1 US")+", a 1 LI")
	draft := testenv.Decode[types.Run](t, s.OK("POST /v1/runs", `{"draft": true}`))
	s.OK("POST /v1/runs/"+draft.RunID+"/inputs", "")

	var totals, lists string
	for _, row := range []struct {
		region, product string
		rank, units     int
	}{{"", "a", 1, 7}, {"", "b", 2, 4}, {"US", "a", 1, 6}, {"US", "b", 2, 4}, {"LI", "a", 1, 1}} {
		shared := fmt.Sprintf(`{"board": "default", "region": %q, "product_id": %q, "units": %d, "score": %[3]d, `, row.region, row.product,
			row.units)
		totals += shared + fmt.Sprintf(`"view": "main", "buyers": %d}`+"\n", row.units)
		lists += shared + fmt.Sprintf(`"list": "best", "category_id": "all", "rank": %d}`+"\n", row.rank)
	}
	head := fmt.Sprintf(`{"version": 2, "run_id": %q, "totals": 5, "lists": 5}`+"\n", draft.RunID)
	testenv.Same(t, apitest.Outcome(testenv.Decode[types.Run](t, s.OK("POST /v1/runs/load", head+totals+lists))), "published")
	testenv.Same(t, s.RegionsFor(""), []string{"US"})
	testenv.Same(t, publicList(s, "rankings/all?region=US"), "24h a b")
}
