package api_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
)

// shown returns a public list as "1 a, 2 b of 2".
func (s *shop) shown(query string) string {
	s.t.Helper()
	list := decode[api.Ranking](s.t, s.call("", "GET /v1/rankings/all?"+query, "").body)
	var items []string
	for _, item := range list.Items {
		items = append(items, fmt.Sprint(item.Rank, " ", item.ProductID))
	}
	return fmt.Sprint(strings.Join(items, ", "), " of ", list.Total)
}

func (s *shop) pinNewRun() api.Run {
	s.t.Helper()
	return decode[api.Run](s.t, s.ok("POST /v1/runs/"+s.run().RunID+"/publish", ""))
}

func TestAHiddenProductLeavesAPinnedRunAndOlderOnesAtOnce(t *testing.T) {
	s := newShop(t, plainDay)
	s.ok("PUT /v1/catalog/products", "product_id\na\nb\nc\nd\n")
	s.sell(0, "a 4, b 3, c 2")
	older := s.run()
	s.sell(0, "d 1")
	pinned := s.pinNewRun()
	for range 3 {
		same(t, s.shown(""), "1 a, 2 b, 3 c, 4 d of 4")
		same(t, s.shown("run="+older.RunID), "1 a, 2 b, 3 c of 3")
	}
	tag := s.call("", "GET /v1/rankings/all", "").header.Get("ETag")

	s.ok("PATCH /v1/catalog/products", `[{"product_id": "a", "hidden": true}]`)
	check := func() {
		t.Helper()
		same(t, s.shown(""), "1 b, 2 c, 3 d of 3")
		same(t, s.shown("offset=1&limit=1"), "2 c of 3")
		same(t, s.shown("run="+older.RunID), "1 b, 2 c of 2")
		same(t, s.call("", "GET /v1/rankings/all", "", "If-None-Match", tag).status, http.StatusOK)
		same(t, s.ranked("a")+s.ranked("b"), "a[]b[{all 1}]")
	}
	check()
	s.start(plainDay)
	check()
	contains(t, s.ok("GET /v1/products/a/explain", ""), `"kept_out_by":"hidden"`)
	same(t, decode[api.RunAudit](t, s.ok("POST /v1/runs/live/audit", "")).Differing, 0)

	s.ok("PUT /v1/catalog/products", "product_id,hidden\na,no\nb,yes\n")
	same(t, s.shown(""), "1 a, 2 c, 3 d of 3")
	same(t, decode[api.Ranking](t, s.ok("GET /v1/rankings/all", "")).RunID, pinned.RunID)
}

func TestACachedReplyOfAnOlderRunLosesAProductThatOnlyItHas(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(23*time.Hour, "old 2")
	s.sell(0, "a 1")
	older := s.run()
	s.advance(3 * time.Hour)
	s.run()
	for range 3 {
		same(t, s.shown("run="+older.RunID), "1 old, 2 a of 2")
	}
	s.ok("PATCH /v1/catalog/products", `[{"product_id": "old", "hidden": true}]`)
	same(t, s.shown("run="+older.RunID), "1 a of 1")
	// Where nothing is taken out, reads go to the very run that was made.
	same(t, s.service.Live().Board("").Visible == s.service.Live().Run, true)
}

func TestAHiddenProductLeavesAHeldBoard(t *testing.T) {
	s, _, _ := shopWithHeldBoard(t)
	s.ok("PATCH /v1/catalog/products", `[{"product_id": "usual1", "hidden": true}]`)
	same(t, s.publicTop("board=hour"), "usual2 held")
	s.run()
	same(t, s.publicTop("board=hour"), "usual2 held")
}

func TestHidingFollowsVariants(t *testing.T) {
	s := newShop(t, plainDay)
	s.ok("PUT /v1/catalog/products", "product_id,parent_id\nshirt,\nshirt-s,shirt\nred,\nblue,\n")
	s.sell(0, "shirt-s 3, red 2, blue 1")
	s.pinNewRun()
	s.ok("PATCH /v1/catalog/products", "product_id,hidden\nshirt-s,yes\n")
	same(t, s.shown(""), "1 shirt, 2 red, 3 blue of 3")
	s.ok("PATCH /v1/catalog/products", "product_id,parent_id,hidden\nmug,,yes\nred,mug,\n")
	same(t, s.shown(""), "1 shirt, 2 blue of 2")
	s.ok("PATCH /v1/catalog/products", "product_id,parent_id,hidden\nblue,shirt,yes\n")
	same(t, s.shown(""), "1 shirt of 1")
}

func TestAShopsWebhookHidesAtOnceThoughTheProductWasRenamed(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	product := func(id int, handle, status string, minute int) string {
		const body = `{"id": %d, "handle": %q, "title": %q, "status": %q, "updated_at": "2026-10-10T11:%02d:00Z"}`
		return "products/update " + fmt.Sprintf(body, id, handle, handle, status, minute)
	}
	s.deliverAll(product(1, "tea", "active", 0), product(2, "mug", "active", 0), product(3, "pot", "active", 0))
	s.sell(0, "tea 3, mug 2, pot 1")
	s.pinNewRun()

	s.deliverAll(product(1, "green-tea", "active", 1), product(1, "green-tea", "draft", 2))
	same(t, s.shown(""), "1 mug, 2 pot of 2")
	s.deliverAll(`products/delete {"id": 2}`)
	same(t, s.shown(""), "1 pot of 1")
	s.start(plainDay, hookSecrets)
	same(t, s.shown(""), "1 pot of 1")
	s.deliverAll(product(1, "green-tea", "active", 3))
	eventually(t, "the product is back", func() bool { return s.shown("") == "1 tea, 2 pot of 2" })
}

func TestHidingFindsAProductThatWasRankedUnderItsSKUOrTitle(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.deliverAll(`orders/create {"id": 1, "created_at": "2026-10-10T11:00:00Z", "financial_status": "paid", "line_items": [
		{"id": 1, "product_id": 1, "sku": "T-1", "title": "Tea", "name": "Tea", "quantity": 4},
		{"id": 2, "product_id": 2, "title": "Mug", "name": "Mug - Blue", "quantity": 3},
		{"id": 3, "product_id": 3, "title": "Pot", "name": "Pot", "quantity": 2}]}`)
	s.pinNewRun()
	same(t, s.shown(""), "1 T-1, 2 Mug - Blue, 3 Pot of 3")
	s.deliverAll(
		`products/update {"id": 1, "handle": "tea", "title": "Tea", "status": "draft", "variants": [{"sku": "T-1"}]}`,
		`products/update {"id": 2, "handle": "mug", "title": "Mug", "status": "archived"}`)
	same(t, s.shown(""), "1 Pot of 1")
}

// A run with products taken out must answer as one that is made without them.
func TestHidingGivesTheListsOfANewRun(t *testing.T) {
	const products = 40
	ofTheRun := regexp.MustCompile(`"(run_id|runId|change)":[^,}]+`)
	for seed := range uint64(3) {
		s, random := newShop(t, plainDay), rand.New(rand.NewPCG(seed, 2))
		catalog, hidden, ids := "product_id,category,released\n", "product_id,hidden\n", []string{}
		for i := range products {
			id := fmt.Sprint("p", i)
			ids = append(ids, id)
			for range 1 + random.IntN(2) {
				catalog += fmt.Sprintf("%s,c%d > d%d,2026-%02d-01\n", id, random.IntN(2), random.IntN(2), 9+i%2)
			}
			for _, ago := range []time.Duration{0, 0, 0, 30 * time.Hour} {
				s.sell(ago, fmt.Sprint(id, " ", 1+random.IntN(20), " DE"))
			}
			if random.IntN(4) == 0 {
				hidden += id + ",yes\n"
			}
		}
		s.ok("PUT /v1/catalog/products", catalog)
		s.ok("POST /v1/runs", `{"force": true}`)
		answers := func() string {
			all := s.ok("GET /v1/badges?ids="+strings.Join(ids, ","), "") + s.ok("GET /v1/export", "")
			for _, c := range decode[api.Categories](t, s.ok("GET /v1/categories", "")).Categories {
				for _, route := range []string{"rankings", "movers", "new-releases"} {
					path := "GET /v1/" + route + "/" + strings.ReplaceAll(c.CategoryID, "/", "%2F")
					all += fmt.Sprint(c.Ranked, s.ok(path, ""), s.call("", path+"?region=DE&offset=2", "").body)
				}
			}
			return ofTheRun.ReplaceAllString(all, "")
		}
		before := answers()
		s.ok("PATCH /v1/catalog/products", hidden)
		atOnce := answers()
		s.ok("POST /v1/runs", `{"force": true}`)
		same(t, atOnce == before, false)
		same(t, atOnce, answers())
	}
}
