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

const taggedCatalog = `product_id,name,category,brand,tags,parent_id
mug,Mug,Brands > Ours,Acme,"Gift, Sample",
mug-red,Red mug,,,,mug
cup,Cup,Kitchen,Acme,sample,
pan,Pan,Kitchen,Bolt,,
pot,Pot,Kitchen,Acme,,
`

func taggedShop(t *testing.T, settings string) *apitest.Shop {
	s := apitest.NewShop(t, settings)
	s.OK("PUT /v1/catalog/products", taggedCatalog)
	s.Sell(time.Hour, "mug-red 9, cup 8, pan 70, pot 6")
	s.Run()
	return s
}

func TestAnOverrideOutlastsCatalogsAndRestarts(t *testing.T) {
	s := taggedShop(t, apitest.PlainDay)
	testenv.Contains(t, s.OK("PUT /v1/overrides/mug-red", `{"hidden": true}`), `"products":1`)
	testenv.Same(t, s.List("rankings/all"), "pan 70, cup 8, pot 6")

	s.OK("PUT /v1/catalog/products", taggedCatalog)
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "mug", "hidden": false}, {"product_id": "pot", "name": "Big pot"}]`)
	s.Start(apitest.PlainDay)
	testenv.Same(t, s.Top(), "pan 70, cup 8, pot 6")
	explained := testenv.Decode[types.Explanation](t, s.OK("GET /v1/products/mug/explain", ""))
	testenv.Same(t, *explained.KeptOutBy+" by "+explained.Overrides[0].Product, "hidden by mug-red")

	testenv.Same(t, s.OK("DELETE /v1/overrides/mug-red", ""), `{"overrides":[]}`+"\n")
	testenv.Same(t, s.Top(), "pan 70, mug 9, cup 8, pot 6")
	s.Call("admin", "DELETE /v1/overrides/mug-red", "").Refused(t, 404, "unknown_override")
	s.Call("admin", "PUT /v1/overrides/mug", "{}").Refused(t, 400, "invalid_body")
}

func TestAnOverrideByTagFollowsTheCatalog(t *testing.T) {
	s := taggedShop(t, apitest.PlainDay)
	testenv.Contains(t, s.OK("PUT /v1/overrides/tags/SAMPLE", `{"hidden": true}`), `"products":2`)
	testenv.Same(t, s.List("rankings/all"), "pan 70, pot 6")
	testenv.Contains(t, s.OK("GET /v1/products/cup/explain", ""), `"overrides":[{"tag":"sample"`)

	s.OK("PATCH /v1/catalog/products", "product_id,tags\npot,sample\ncup,other\n")
	testenv.Same(t, s.Top(), "pan 70, cup 8")
	testenv.Same(t, s.List("rankings/Kitchen"), "pan 70, cup 8")
	s.OK("PUT /v1/overrides/mug", `{"hidden": false}`)
	testenv.Same(t, s.Top(), "pan 70, mug 9, cup 8")
	testenv.Same(t, len(testenv.Decode[types.Overrides](t, s.OK("GET /v1/overrides", "")).Overrides), 2)
}

func TestAnOverrideNeedsNoCatalog(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("POST /v1/events", "order_id,product_id,units,ts,product_name,category\n"+
		"1,postage,9,2026-10-10T11:00:00Z,Postage,Kitchen\n2,mug,2,2026-10-10T11:00:00Z,Mug,Kitchen\n", "Content-Type", "text/csv")
	s.OK("PUT /v1/overrides/postage", `{"hidden": true}`)
	testenv.Same(t, s.Top(), "mug 2")
	testenv.Contains(t, s.OK("GET /v1/rankings/Kitchen", ""), `"name":"Mug"`)
}

func TestBrandsAndTagsHaveListsOnlyOnceTheyAreSwitchedOn(t *testing.T) {
	s := taggedShop(t, apitest.PlainDay)
	s.Call("", "GET /v1/rankings/brand:acme", "").Refused(t, 404, "unknown_category")

	s.Start(apitest.PlainDay + ", lists: [brands, tags], badge: {min_buyers: 1}")
	s.Run()
	testenv.Same(t, s.List("rankings/brand:acme"), "mug 9, cup 8, pot 6")
	testenv.Same(t, s.List("rankings/tag:sample"), "mug 9, cup 8")
	testenv.Same(t, s.List("rankings/Brands"), "mug 9")
	testenv.Contains(t, s.OK("GET /v1/products/mug/rank", ""), `"categoryId":"all"`)

	s.OK("PATCH /v1/catalog/products", "product_id,brand\npot,Bolt\ncup,Newco\n")
	s.OK("PATCH /v1/catalog/products", "product_id,category\npot,Garden\n")
	s.Run()
	testenv.Same(t, s.List("rankings/brand:bolt")+"; "+s.List("rankings/brand:newco"), "pan 70, pot 6; cup 8")
	testenv.Same(t, s.List("rankings/tag:sample")+"; "+s.List("rankings/Kitchen"), "mug 9, cup 8; pan 70, cup 8")
	testenv.Same(t, s.Audit("live").Differing, 0)
}

func TestABadgeTellsOfDistinctBuyersInStepsAboveAMinimum(t *testing.T) {
	s := apitest.NewShop(t, "badge: {bought_from: 50}")
	var rows strings.Builder
	buy := func(product string, buyers int, ago time.Duration) {
		for i := range buyers {
			fmt.Fprintf(&rows, "sale,%s-%d-%d,%s,3,b%d,,%s\n", product, ago, i, product, i, s.Now().Add(-ago).Format(time.RFC3339))
		}
	}
	buy("mug", 299, time.Hour)
	buy("mug", 299, 9*apitest.Day)
	buy("mug", 400, 31*apitest.Day)
	buy("cup", 50, 0)
	buy("pan", 1300, 20*apitest.Day)
	s.SendRows(rows.String())
	bought := func() (counts []int) {
		s.Run()
		for _, badge := range testenv.Decode[types.Badges](t, s.Call("", "GET /v1/badges?ids=mug,cup,pan,none", "").Body).Badges {
			counts = append(counts, badge.Bought)
		}
		return counts
	}
	testenv.Same(t, bought(), []int{200, 50, 1000, 0})
	s.SendRows("return,cup-0-7,cup,3,,," + s.Now().Format(time.RFC3339) + "\n")
	testenv.Same(t, bought(), []int{200, 0, 1000, 0})
	testenv.Same(t, s.Audit("live").Differing, 0)

	s.Start("")
	testenv.Same(t, bought(), []int{0, 0, 0, 0})
}

func TestTheExportHasANumberToSortEveryProductBy(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, fallback: {window: 7d}}}")
	s.OK("PUT /v1/catalog/products", "product_id,category\nmug,Kitchen\ncup,Kitchen\nhoe,Garden\npan,Kitchen\n")
	s.Sell(time.Hour, "mug 40, cup 60")
	s.Sell(3*apitest.Day, "hoe 500")
	s.Run()
	ranks := map[string]int{}
	for line := range strings.Lines(s.OK("GET /v1/export?unranked=true", "")) {
		product := testenv.Decode[struct {
			ID   string `json:"product_id"`
			Rank int    `json:"sort_rank"`
		}](t, line)
		ranks[product.ID] = product.Rank
	}
	testenv.Same(t, ranks, map[string]int{"cup": 1, "mug": 2, "hoe": 3, "pan": 1_000_000_000})
}

func TestABoardLeavesOutOrdersByTheirTraits(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h}, "+
		"chosen: {window: 24h, leave_out: {channels: [POS], tags: [Trade order], renewals: true, free_lines: true}}}")
	const at = `"ts": "2026-10-10T11:00:00Z"`
	s.OK("POST /v1/events", "order_id,product_id,units,amount,ts,Sales channel,Tags\n"+
		"1,mug,1,5,2026-10-10T11:00:00Z,web,\n1,cup,1,0,2026-10-10T11:00:00Z,web,\n"+
		"2,mug,2,5,2026-10-10T11:00:00Z,Pos,\n2,cup,2,5,2026-10-10T11:00:00Z,,\n"+
		"3,mug,4,5,2026-10-10T11:00:00Z,web,\"vip, trade order\"\n", "Content-Type", "text/csv")
	s.OK("POST /v1/events", `{"order_id": 4, "product_id": "mug", "units": 8, "amount": 5, "renewal": true, `+at+`}
		{"order_id": 5, `+at+`, "items": [{"product_id": "mug", "units": 16, "amount": 5, "tags": ["trade order"]}]}
		{"type": "order", "order_id": 6, "version": 1, "tags": ["Trade order"], `+at+`, "items": [{"product_id": "mug", "units": 32, "amount": 5}]}`,
		"Content-Type", "application/json")
	testenv.Same(t, s.Top(), "mug 63, cup 3")
	testenv.Same(t, s.List("rankings/all?board=chosen"), "mug 17")

	s.OK("POST /v1/events", `{"type": "order", "order_id": 6, "version": 2, `+at+`, "items": [{"product_id": "mug", "units": 32, "amount": 5}]}`,
		"Content-Type", "application/json")
	s.Run()
	testenv.Same(t, s.List("rankings/all?board=chosen"), "mug 49")
	s.OK("POST /v1/archive", "")
	testenv.Same(t, s.Audit("live").Differing, 0)
}
