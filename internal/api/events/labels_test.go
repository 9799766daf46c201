package events_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/testenv"
)

// labelledOrders returns a file of orders, each with the region and the currency that a function gives it.
func labelledOrders(s *apitest.Shop, product string, orders int, labels func(i int) (region, currency string)) string {
	var file strings.Builder
	file.WriteString("order_id,product_id,units,amount,region,currency,ts\n")
	for i := range orders {
		region, currency := labels(i)
		fmt.Fprintf(&file, "%s%d,%[1]s,1,10,%[3]s,%s,%d\n", product, i, region, currency, s.Now().Unix())
	}
	return file.String()
}

// sellLabelled sends one valid order, which must be taken.
func sellLabelled(s *apitest.Shop, product, region, currency string) {
	s.T.Helper()
	file := labelledOrders(s, product, 1, func(int) (string, string) { return region, currency })
	s.OK("POST /v1/events", file, "Content-Type", "text/csv")
}

// fill sends orders that each have a region and a currency of their own, as brisk replay would send them.
func fill(s *apitest.Shop, orders int) {
	s.T.Helper()
	var batch order.Batch
	for i := range orders {
		id := fmt.Sprint("junk", i)
		item := order.Item{ProductID: "junk", Units: order.Unit, HasUnits: true, Amount: 1, Currency: id}
		batch.Add(&order.Event{OrderID: id, Region: id, Time: order.TimeOf(s.Now()), Item: item})
	}
	s.OK("POST /v1/events", string(batch.Bytes()), "Content-Type", types.BatchType)
}

func letters(i int) string { return "Name " + string(rune('A'+i/26)) + string(rune('A'+i%26)) }

func TestAMisreadRegionOrCurrencyIsRefusedWithItsCause(t *testing.T) {
	region := func(format string, per int) func(int) (string, string) {
		return func(i int) (string, string) { return fmt.Sprintf(format, i/per), "EUR" }
	}
	currency := func(name func(int) string) func(int) (string, string) {
		return func(i int) (string, string) { return "DE", name(i) }
	}
	s := apitest.NewShop(t, apitest.PlainDay)
	for name, c := range map[string]struct {
		orders int
		labels func(int) (string, string)
		want   string
	}{
		"prices as currencies":    {1, currency(func(int) string { return "12.99" }), `"12.99", which is no currency`},
		"order ids as currencies": {3, currency(func(i int) string { return fmt.Sprint("ORD-100", i) }), "?map=currency=COLUMN"},
		"names as currencies":     {40, currency(letters), "limit of 32 values"},
		"order ids as regions":    {20, region("a%d", 1), "ids of the orders"},
		"e-mail as regions":       {2, region("ann%d@shop.example", 1), "?map=region=COLUMN"},
	} {
		t.Run(name, func(t *testing.T) {
			refusal := s.Post("text/csv", labelledOrders(s, "a", c.orders, c.labels)).Refused(t, 422, "over_limit")
			testenv.Contains(t, refusal.Detail, c.want)
		})
	}
	testenv.Same(t, s.Top(), "")
	testenv.Same(t, s.RegionsFor("read"), []string{})

	s.OK("POST /v1/events?map=currency=", labelledOrders(s, "b", 40, currency(letters)), "Content-Type", "text/csv")
	testenv.Same(t, s.Post("text/csv", labelledOrders(s, "c", 3300, region("Town %d", 1))).Status, 200)
	for i, own := range []string{"POINTS", "978", "US Dollar", "$", "BTC"} {
		sellLabelled(s, fmt.Sprint("d", i), "DE", own)
	}
}

func TestValidOrdersCountAfterNonsenseHasFilledTheRegionsAndCurrencies(t *testing.T) {
	const settings = "regions: [DE, Bavaria], boards: {default: {window: 24h}, " +
		"money: {window: 24h, metric: revenue, rates: {EUR: 1, POINTS: 2}}}"
	s := apitest.NewShop(t, settings)
	fill(s, count.MaxRegions+100)
	sellLabelled(s, "mug", "DE", "EUR")
	sellLabelled(s, "pan", "Bavaria", "POINTS")
	testenv.Eventually(t, "the server has made room, and is free for other work", func() bool {
		return strings.Contains(s.Logs.String(), "the live state is rebuilt") && s.Call("admin", "POST /v1/archive", "").Status == 200
	})
	check := func() {
		t.Helper()
		testenv.Same(t, s.Top(), "junk 65635, mug 1, pan 1")
		testenv.Same(t, []string{s.List("rankings/all?region=DE"), s.List("rankings/all?region=Bavaria")}, []string{"mug 1", "pan 1"})
		testenv.Same(t, s.List("rankings/all?board=money&limit=2"), "pan 1, mug 1")
	}
	check()
	testenv.Same(t, s.Audit("live").Differing, 0)
	s.Start(settings)
	s.OK("POST /v1/rebuild", "")
	check()
}

func TestRegionsAndCurrenciesThatNoLineHasGiveTheirPlacesBack(t *testing.T) {
	const settings = "boards: {default: {window: 24h}, money: {window: 24h, metric: revenue, rates: {EUR: 1}}}"
	for name, free := range map[string]func(*apitest.Shop){
		"after a rebuild":   func(s *apitest.Shop) { s.Advance(10 * apitest.Day); s.OK("POST /v1/rebuild", "") },
		"after the horizon": func(s *apitest.Shop) { s.Advance(10 * apitest.Day) },
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, settings)
			fill(s, 32)
			s.Run()
			testenv.Same(t, len(s.RegionsFor("read")), 32)
			free(s)
			sellLabelled(s, "mug", "DE", "POINTS")
			testenv.Eventually(t, "only the new region and currency are known", func() bool {
				s.Run()
				unrated := s.Service.Runs.History().Runs[0].Boards[1].Unrated
				return slices.Equal(s.RegionsFor("read"), []string{"DE"}) && slices.Equal(unrated, []string{"POINTS"})
			})
		})
	}
}

func TestACurrencyWithoutANumberCountsOnceItHasARate(t *testing.T) {
	const settings = "boards: {default: {window: 24h, metric: revenue, rates: {%s: 1}}}"
	s := apitest.NewShop(t, fmt.Sprintf(settings, "EUR"))
	fill(s, 32)
	sellLabelled(s, "mug", "DE", "POINTS")
	s.Run()
	s.OK("POST /v1/rebuild", "")
	s.Start(fmt.Sprintf(settings, "POINTS"))
	testenv.Eventually(t, "the sale in points has a revenue", func() bool {
		s.OK("POST /v1/runs", `{"force": true}`)
		return s.List("rankings/all?limit=1") == "mug 1"
	})
}
