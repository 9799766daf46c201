package rankings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

// byBuyers returns a sale for sell, made by so many different buyers.
func byBuyers(buyers int, sale string) string {
	return strings.TrimSuffix(strings.Repeat(sale+",", buyers), ",")
}

// publicList returns a list as a caller without a token gets it: its window, and then its products.
func publicList(s *apitest.Shop, path string) string {
	s.T.Helper()
	reply := testenv.Decode[types.Movers](s.T, s.Call("", "GET /v1/"+path, "").Body)
	words := []string{reply.Window}
	for _, item := range reply.Items {
		words = append(words, item.ProductID)
	}
	return strings.Join(words, " ")
}

func TestOneOrderOrAQuietDayDoesNotUpsetASmallShopsList(t *testing.T) {
	s := apitest.NewShop(t, "")
	s.Sell(20*apitest.Day, byBuyers(30, "best 1")+","+byBuyers(12, "second 1"))
	s.Sell(2*apitest.Day, "second 1")
	testenv.Same(t, s.Run().Boards[0].Products, 2)
	testenv.Same(t, publicList(s, "rankings/all"), "30d best second")

	s.Sell(0, "worst 2")
	s.Run()
	testenv.Same(t, publicList(s, "rankings/all"), "30d best second worst")
	explained := testenv.Decode[types.Explanation](t, s.OK("GET /v1/products/best/explain", ""))
	testenv.Same(t, fmt.Sprint(explained.Window, " ", explained.Units, " ", explained.KeptOutBy), "30d 30 <nil>")
	testenv.Same(t, []int{len(explained.Buckets), *explained.History[0].Rank}, []int{1, 1})
}

func TestEachCategoryTakesTheShortestWindowWithEnoughSales(t *testing.T) {
	s := apitest.NewShop(t, "")
	s.OK("PUT /v1/catalog/products", "product_id,category\nhit,Large\nclassic,Large\nmid,Middle\nold,Middle\nrare,Small\n")
	s.Sell(20*apitest.Day, byBuyers(200, "classic 5")+","+byBuyers(50, "old 5")+",rare 1")
	s.Sell(3*apitest.Day, byBuyers(20, "mid 5"))
	s.Sell(0, byBuyers(20, "hit 5")+",old 1")
	s.Run()
	for category, want := range map[string]string{
		"all": "24h hit old", "Large": "24h hit", "Middle": "7d mid old", "Small": "30d rare",
	} {
		testenv.Same(t, publicList(s, "rankings/"+category), want)
	}
	testenv.Same(t, s.Audit("live").Differing, 0)
}

func TestAStepToAnotherWindowIsNoShift(t *testing.T) {
	s := apitest.NewShop(t, "gate: {min_units: 150}")
	for i := range 20 {
		s.Sell(3*apitest.Day, byBuyers(20, fmt.Sprint("old", i, " 5")))
	}
	s.Run()
	s.Sell(0, byBuyers(20, "hit 5"))
	testenv.Same(t, apitest.Outcome(s.Run()), "published")
	testenv.Same(t, publicList(s, "rankings/all"), "24h hit")
}

func TestABadgeNeedsBuyersInTheWindowOfItsList(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "product_id,parent_id\nshirt,\nshirt-s,shirt\nshirt-m,shirt\n")
	s.Sell(3*apitest.Day, byBuyers(5, "bulk 1"))
	s.Sell(0, "bulk 50, pair 2, pair 2, shirt-s 1, shirt-s 1, shirt-m 1")
	withBadges := func() (ids []string) {
		for _, badge := range testenv.Decode[types.Badges](t, s.Call("", "GET /v1/badges?ids=bulk,pair,shirt", "").Body).Badges {
			if badge.BestRank != nil {
				ids = append(ids, badge.ProductID)
			}
		}
		return ids
	}
	usual := s.Run().Boards[0]
	testenv.Same(t, withBadges(), []string{"shirt"})

	s.Start(apitest.PlainDay + ", badge: {min_buyers: 2}")
	testenv.Same(t, s.Run().Boards[0].Rules, usual.Rules)
	testenv.Same(t, withBadges(), []string{"pair", "shirt"})
	testenv.Same(t, s.Audit("live").Differing, 0)

	s.Start("boards: {default: {window: 24h, fallback: {window: 7d, below_units: 100}}}")
	s.Run()
	testenv.Same(t, withBadges(), []string{"bulk", "shirt"})
}
