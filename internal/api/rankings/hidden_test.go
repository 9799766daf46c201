package rankings_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func pinNewRun(s *apitest.Shop) types.Run {
	s.T.Helper()
	return testenv.Decode[types.Run](s.T, s.OK("POST /v1/runs/"+s.Run().RunID+"/publish", ""))
}

func TestAHiddenProductLeavesAPinnedRunAndOlderOnesAtOnce(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id\na\nb\nc\nd\n")
	s.Sell(0, "a 4, b 3, c 2")
	older := s.Run()
	s.Sell(0, "d 1")
	pinned := pinNewRun(s)
	for range 3 {
		testenv.Same(t, s.Shown(""), "1 a, 2 b, 3 c, 4 d of 4")
		testenv.Same(t, s.Shown("run="+older.RunID), "1 a, 2 b, 3 c of 3")
	}
	tag := s.Call("", "GET /v1/rankings/all", "").Header.Get("ETag")

	s.OK("PATCH /v1/catalog/products", `[{"product_id": "a", "hidden": true}]`)
	check := func() {
		t.Helper()
		testenv.Same(t, s.Shown(""), "1 b, 2 c, 3 d of 3")
		testenv.Same(t, s.Shown("offset=1&limit=1"), "2 c of 3")
		testenv.Same(t, s.Shown("run="+older.RunID), "1 b, 2 c of 2")
		testenv.Same(t, s.Call("", "GET /v1/rankings/all", "", "If-None-Match", tag).Status, http.StatusOK)
		testenv.Same(t, s.Ranked("a")+s.Ranked("b"), "a[]b[{all 1}]")
	}
	check()
	s.Start(apitest.PlainDay)
	check()
	testenv.Contains(t, s.OK("GET /v1/products/a/explain", ""), `"kept_out_by":"hidden"`)
	testenv.Same(t, testenv.Decode[types.RunAudit](t, s.OK("POST /v1/runs/live/audit", "")).Differing, 0)

	s.OK("PUT /v1/catalog/products", "product_id,hidden\na,no\nb,yes\n")
	testenv.Same(t, s.Shown(""), "1 a, 2 c, 3 d of 3")
	testenv.Same(t, testenv.Decode[types.Ranking](t, s.OK("GET /v1/rankings/all", "")).RunID, pinned.RunID)
}

func TestACachedReplyOfAnOlderRunLosesAProductThatOnlyItHas(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(23*time.Hour, "old 2")
	s.Sell(0, "a 1")
	older := s.Run()
	s.Advance(3 * time.Hour)
	s.Run()
	for range 3 {
		testenv.Same(t, s.Shown("run="+older.RunID), "1 old, 2 a of 2")
	}
	// Where nothing is taken out, reads go to the very run that was made.
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "unsold", "hidden": true}]`)
	testenv.Same(t, s.Service.Runs.Live().Board("").Visible == s.Service.Runs.Live().Run, true)
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "old", "hidden": true}]`)
	testenv.Same(t, s.Shown("run="+older.RunID), "1 a of 1")
}

func TestAHiddenProductLeavesAHeldBoard(t *testing.T) {
	s, _, _ := apitest.ShopWithHeldBoard(t)
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "usual1", "hidden": true}]`)
	testenv.Same(t, s.PublicTop("board=hour"), "usual2 held")
	s.Run()
	testenv.Same(t, s.PublicTop("board=hour"), "usual2 held")
}

func TestHidingFollowsVariants(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id,parent_id\nshirt,\nshirt-s,shirt\nred,\nblue,\n")
	s.Sell(0, "shirt-s 3, red 2, blue 1")
	pinNewRun(s)
	s.OK("PATCH /v1/catalog/products", "product_id,hidden\nshirt-s,yes\n")
	testenv.Same(t, s.Shown(""), "1 shirt, 2 red, 3 blue of 3")
	s.OK("PATCH /v1/catalog/products", "product_id,parent_id,hidden\nmug,,yes\nred,mug,\n")
	testenv.Same(t, s.Shown(""), "1 shirt, 2 blue of 2")
	s.OK("PATCH /v1/catalog/products", "product_id,parent_id,hidden\nblue,shirt,yes\n")
	testenv.Same(t, s.Shown(""), "1 shirt of 1")
}

func TestAShopsWebhookHidesAtOnceThoughTheProductWasRenamed(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	product := func(id int, handle, status string, minute int) string {
		const body = `{"id": %d, "handle": %q, "title": %q, "status": %q, "updated_at": "2026-10-10T11:%02d:00Z"}`
		return "products/update " + fmt.Sprintf(body, id, handle, handle, status, minute)
	}
	s.DeliverAll(product(1, "tea", "active", 0), product(2, "mug", "active", 0), product(3, "pot", "active", 0))
	s.Sell(0, "tea 3, mug 2, pot 1")
	pinNewRun(s)

	s.DeliverAll(product(1, "green-tea", "active", 1), product(1, "green-tea", "draft", 2))
	testenv.Same(t, s.Shown(""), "1 mug, 2 pot of 2")
	s.DeliverAll(`products/delete {"id": 2}`)
	testenv.Same(t, s.Shown(""), "1 pot of 1")
	s.Start(apitest.PlainDay, apitest.HookSecrets)
	testenv.Same(t, s.Shown(""), "1 pot of 1")
	s.DeliverAll(product(1, "green-tea", "active", 3))
	testenv.Eventually(t, "the product is back", func() bool { return s.Shown("") == "1 tea, 2 pot of 2" })
}

func TestHidingFindsAProductThatWasRankedUnderItsSKUOrTitle(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.DeliverAll(`orders/create {"id": 1, "created_at": "2026-10-10T11:00:00Z", "financial_status": "paid", "line_items": [
		{"id": 1, "product_id": 1, "sku": "T-1", "title": "Tea", "name": "Tea", "quantity": 4},
		{"id": 2, "product_id": 2, "title": "Mug", "name": "Mug - Blue", "quantity": 3},
		{"id": 3, "product_id": 3, "title": "Pot", "name": "Pot", "quantity": 2}]}`)
	pinNewRun(s)
	testenv.Same(t, s.Shown(""), "1 T-1, 2 Mug - Blue, 3 Pot of 3")
	s.DeliverAll(
		`products/update {"id": 1, "handle": "tea", "title": "Tea", "status": "draft", "variants": [{"sku": "T-1"}]}`,
		`products/update {"id": 2, "handle": "mug", "title": "Mug", "status": "archived"}`)
	testenv.Same(t, s.Shown(""), "1 Pot of 1")
}

// A run with products taken out must answer as one that is made without them.
func TestHidingGivesTheListsOfANewRun(t *testing.T) {
	const products = 40
	ofTheRun := regexp.MustCompile(`"(run_id|runId|change)":[^,}]+`)
	for seed := range uint64(3) {
		s, random := apitest.NewShop(t, apitest.PlainDay), rand.New(rand.NewPCG(seed, 2))
		catalog, hidden, ids := "product_id,category,released\n", "product_id,hidden\n", []string{}
		for i := range products {
			id := fmt.Sprint("p", i)
			ids = append(ids, id)
			for range 1 + random.IntN(2) {
				catalog += fmt.Sprintf("%s,c%d > d%d,2026-%02d-01\n", id, random.IntN(2), random.IntN(2), 9+i%2)
			}
			for _, ago := range []time.Duration{0, 0, 0, 30 * time.Hour} {
				s.Sell(ago, fmt.Sprint(id, " ", 1+random.IntN(20), " DE"))
			}
			if random.IntN(4) == 0 {
				hidden += id + ",yes\n"
			}
		}
		s.OK("PUT /v1/catalog/products", catalog)
		s.OK("POST /v1/runs", `{"force": true}`)
		answers := func() string {
			all := s.OK("GET /v1/badges?ids="+strings.Join(ids, ","), "") + s.OK("GET /v1/export", "")
			for _, c := range testenv.Decode[types.Categories](t, s.OK("GET /v1/categories", "")).Categories {
				for _, route := range []string{"rankings", "movers", "new-releases"} {
					path := "GET /v1/" + route + "/" + strings.ReplaceAll(c.CategoryID, "/", "%2F")
					all += fmt.Sprint(c.Ranked, s.OK(path, ""), s.Call("", path+"?region=DE&offset=2", "").Body)
				}
			}
			return ofTheRun.ReplaceAllString(all, "")
		}
		before := answers()
		s.OK("PATCH /v1/catalog/products", hidden)
		atOnce := answers()
		s.OK("POST /v1/runs", `{"force": true}`)
		testenv.Same(t, atOnce == before, false)
		testenv.Same(t, atOnce, answers())
	}
}
