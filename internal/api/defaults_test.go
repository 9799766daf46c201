package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api"
)

// byBuyers returns a sale for sell, made by so many different buyers.
func byBuyers(buyers int, sale string) string {
	return strings.TrimSuffix(strings.Repeat(sale+",", buyers), ",")
}

// publicList returns a list as a caller without a token gets it: its window, and then its products.
func (s *shop) publicList(path string) string {
	s.t.Helper()
	reply := decode[api.Movers](s.t, s.call("", "GET /v1/"+path, "").body)
	words := []string{reply.Window}
	for _, item := range reply.Items {
		words = append(words, item.ProductID)
	}
	return strings.Join(words, " ")
}

func TestOneOrderOrAQuietDayDoesNotUpsetASmallShopsList(t *testing.T) {
	s := newShop(t, "")
	s.sell(20*day, byBuyers(30, "best 1")+","+byBuyers(12, "second 1"))
	s.sell(2*day, "second 1")
	same(t, s.run().Boards[0].Products, 2)
	same(t, s.publicList("rankings/all"), "30d best second")

	s.sell(0, "worst 2")
	s.run()
	same(t, s.publicList("rankings/all"), "30d best second worst")
	explained := decode[api.Explanation](t, s.ok("GET /v1/products/best/explain", ""))
	same(t, fmt.Sprint(explained.Window, " ", explained.Units, " ", explained.KeptOutBy), "30d 30 <nil>")
	same(t, []int{len(explained.Buckets), *explained.History[0].Rank}, []int{1, 1})
}

func TestEachCategoryTakesTheShortestWindowWithEnoughSales(t *testing.T) {
	s := newShop(t, "")
	s.ok("PUT /v1/catalog/products", "product_id,category\nhit,Large\nclassic,Large\nmid,Middle\nold,Middle\nrare,Small\n")
	s.sell(20*day, byBuyers(200, "classic 5")+","+byBuyers(50, "old 5")+",rare 1")
	s.sell(3*day, byBuyers(20, "mid 5"))
	s.sell(0, byBuyers(20, "hit 5")+",old 1")
	s.run()
	for category, want := range map[string]string{
		"all": "24h hit old", "Large": "24h hit", "Middle": "7d mid old", "Small": "30d rare",
	} {
		same(t, s.publicList("rankings/"+category), want)
	}
	same(t, s.audit("live").Differing, 0)
}

func TestAStepToAnotherWindowIsNoShift(t *testing.T) {
	s := newShop(t, "gate: {min_units: 150}")
	for i := range 20 {
		s.sell(3*day, byBuyers(20, fmt.Sprint("old", i, " 5")))
	}
	s.run()
	s.sell(0, byBuyers(20, "hit 5"))
	same(t, outcome(s.run()), "published")
	same(t, s.publicList("rankings/all"), "24h hit")
}

func TestABadgeNeedsBuyersInTheWindowOfItsList(t *testing.T) {
	s := newShop(t, plainDay)
	s.ok("PUT /v1/catalog/products", "product_id,parent_id\nshirt,\nshirt-s,shirt\nshirt-m,shirt\n")
	s.sell(3*day, byBuyers(5, "bulk 1"))
	s.sell(0, "bulk 50, pair 2, pair 2, shirt-s 1, shirt-s 1, shirt-m 1")
	withBadges := func() (ids []string) {
		for _, badge := range decode[api.Badges](t, s.call("", "GET /v1/badges?ids=bulk,pair,shirt", "").body).Badges {
			if badge.BestRank != nil {
				ids = append(ids, badge.ProductID)
			}
		}
		return ids
	}
	usual := s.run().Boards[0]
	same(t, withBadges(), []string{"shirt"})

	s.start(plainDay + ", badge: {min_buyers: 2}")
	same(t, s.run().Boards[0].Rules, usual.Rules)
	same(t, withBadges(), []string{"pair", "shirt"})
	same(t, s.audit("live").Differing, 0)

	s.start("boards: {default: {window: 24h, fallback: {window: 7d, below_units: 100}}}")
	s.run()
	same(t, withBadges(), []string{"bulk", "shirt"})
}
