package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
)

func (s *shop) regionsFor(token string) []string {
	return decode[api.Categories](s.t, s.call(token, "GET /v1/categories", "").body).Regions
}

func TestARegionWithFewBuyersLooksLikeOneThatDoesNotExist(t *testing.T) {
	for name, settings := range map[string]string{
		"the default boards":   "",
		"named regions":        plainDay + ", regions: [LI, US]",
		"with region_fallback": "boards: {default: {window: 24h, region_fallback: 1}}",
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, settings)
			s.sell(0, byBuyers(10, "a 1 US")+", b 1 US,"+byBuyers(7, "secret 5 LI")+", a 1 LI, b 1 LI")
			s.run()
			same(t, [][]string{s.regionsFor(""), s.regionsFor("ingest"), s.regionsFor("read")}, [][]string{{"US"}, {"US"}, {"LI", "US"}})
			for _, path := range []string{
				"rankings/all?", "bestsellers/all?", "movers/all?", "new-releases/all?", "categories?",
				"products/secret/ranks?", "products/secret/rank?", "badges?ids=secret&",
			} {
				few, none := s.call("", "GET /v1/"+path+"region=LI", ""), s.call("", "GET /v1/"+path+"region=ZZ", "")
				same(t, []int{few.status, none.status}, []int{200, 200})
				same(t, strings.ReplaceAll(few.body, `"LI"`, `"ZZ"`), none.body)
			}
			same(t, s.list("rankings/all?region=LI"), "secret 35, a 1, b 1")

			s.sell(0, "b 2 LI")
			s.run()
			same(t, s.regionsFor(""), []string{"LI", "US"})
			contains(t, s.publicList("rankings/all?region=LI"), " secret b a")
		})
	}
}

func TestARegionsBuyersAreCountedOnceAndOnlyForRankedProducts(t *testing.T) {
	s := newShop(t, plainDay)
	s.ok("PUT /v1/catalog/products", "product_id,hidden\npostage,yes\n")
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, "sale,many%d,p%[1]d,1,buyer%d,LI,%s\n", i, i%9, s.now().Format(time.RFC3339))
	}
	s.sendRows(rows.String())
	s.sell(0, byBuyers(10, "postage 1 LI"))
	s.run()
	same(t, s.regionsFor(""), []string{})
}

func TestAPublicListPassesOverAWindowWithFewBuyers(t *testing.T) {
	s := newShop(t, "compare: 1h, boards: {default: {window: 24h, fallback: {window: [7d, 30d], below_units: 5}}}")
	s.sell(3*day, byBuyers(8, "a 1 LI"))
	s.sell(0, "secret 20 LI")
	s.run()
	s.advance(2 * time.Hour)
	s.sell(3*day, "a 1 LI")
	s.run()
	same(t, s.list("rankings/all?region=LI"), "secret 20")
	same(t, s.publicList("rankings/all?region=LI"), "7d secret a")
	same(t, s.publicList("movers/all?region=LI"), "24h")
	// The earlier run had nine buyers there, so its ranks must not show through.
	for _, item := range decode[api.Ranking](t, s.call("", "GET /v1/rankings/all?region=LI", "").body).Items {
		same(t, item.Change, nil)
	}
	same(t, s.audit("live").Differing, 0)
}

func TestALoadedRunShowsTheRegionsThatItsDraftDoes(t *testing.T) {
	s := newShop(t, "boards: {default: {window: 24h, movers_min_units: 9999}}")
	s.sell(0, byBuyers(6, "a 1 US")+","+byBuyers(4, "b 1 US")+", a 1 LI")
	draft := decode[api.Run](t, s.ok("POST /v1/runs", `{"draft": true}`))
	s.ok("POST /v1/runs/"+draft.RunID+"/inputs", "")

	var totals, lists string
	for _, row := range []struct {
		region, product string
		rank, units     int
	}{{"", "a", 1, 7}, {"", "b", 2, 4}, {"US", "a", 1, 6}, {"US", "b", 2, 4}, {"LI", "a", 1, 1}} {
		shared := fmt.Sprintf(`{"board": "default", "region": %q, "product_id": %q, "units": %d, "score": %[3]d, `, row.region, row.product, row.units)
		totals += shared + fmt.Sprintf(`"view": "main", "buyers": %d}`+"\n", row.units)
		lists += shared + fmt.Sprintf(`"list": "best", "category_id": "all", "rank": %d}`+"\n", row.rank)
	}
	head := fmt.Sprintf(`{"version": 2, "run_id": %q, "totals": 5, "lists": 5}`+"\n", draft.RunID)
	same(t, outcome(decode[api.Run](t, s.ok("POST /v1/runs/load", head+totals+lists))), "published")
	same(t, s.regionsFor(""), []string{"US"})
	same(t, s.publicList("rankings/all?region=US"), "24h a b")
}
