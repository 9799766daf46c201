package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// labelledOrders returns a file of orders, each with the region and the currency that a function gives it.
func (s *shop) labelledOrders(product string, orders int, labels func(i int) (region, currency string)) string {
	var file strings.Builder
	file.WriteString("order_id,product_id,units,amount,region,currency,ts\n")
	for i := range orders {
		region, currency := labels(i)
		fmt.Fprintf(&file, "%s%d,%[1]s,1,10,%[3]s,%s,%d\n", product, i, region, currency, s.now().Unix())
	}
	return file.String()
}

// sellLabelled sends one valid order, which must be taken.
func (s *shop) sellLabelled(product, region, currency string) {
	s.t.Helper()
	file := s.labelledOrders(product, 1, func(int) (string, string) { return region, currency })
	s.ok("POST /v1/events", file, "Content-Type", "text/csv")
}

// fill sends orders that each have a region and a currency of their own, as brisk replay would send them.
func (s *shop) fill(orders int) {
	s.t.Helper()
	var batch order.Batch
	for i := range orders {
		id := fmt.Sprint("junk", i)
		item := order.Item{ProductID: "junk", Units: order.Unit, HasUnits: true, Amount: 1, Currency: id}
		batch.Add(&order.Event{OrderID: id, Region: id, Time: order.TimeOf(s.now()), Item: item})
	}
	s.ok("POST /v1/events", string(batch.Bytes()), "Content-Type", api.BatchType)
}

func letters(i int) string { return "Name " + string(rune('A'+i/26)) + string(rune('A'+i%26)) }

func TestAMisreadRegionOrCurrencyIsRefusedWithItsCause(t *testing.T) {
	region := func(format string, per int) func(int) (string, string) {
		return func(i int) (string, string) { return fmt.Sprintf(format, i/per), "EUR" }
	}
	currency := func(name func(int) string) func(int) (string, string) {
		return func(i int) (string, string) { return "DE", name(i) }
	}
	s := newShop(t, plainDay)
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
			refusal := s.post("text/csv", s.labelledOrders("a", c.orders, c.labels)).refused(t, 422, "over_limit")
			contains(t, refusal.Detail, c.want)
		})
	}
	same(t, s.top(), "")
	same(t, s.regionsFor("read"), []string{})

	s.ok("POST /v1/events?map=currency=", s.labelledOrders("b", 40, currency(letters)), "Content-Type", "text/csv")
	same(t, s.post("text/csv", s.labelledOrders("c", 3300, region("Town %d", 1))).status, 200)
	for i, own := range []string{"POINTS", "978", "US Dollar", "$", "BTC"} {
		s.sellLabelled(fmt.Sprint("d", i), "DE", own)
	}
}

func TestValidOrdersCountAfterNonsenseHasFilledTheRegionsAndCurrencies(t *testing.T) {
	const settings = "regions: [DE, Bavaria], boards: {default: {window: 24h}, " +
		"money: {window: 24h, metric: revenue, rates: {EUR: 1, POINTS: 2}}}"
	s := newShop(t, settings)
	s.fill(count.MaxRegions + 100)
	s.sellLabelled("mug", "DE", "EUR")
	s.sellLabelled("pan", "Bavaria", "POINTS")
	eventually(t, "the server has made room, and is free for other work", func() bool {
		return strings.Contains(s.logs.String(), "the live state is rebuilt") && s.call("admin", "POST /v1/archive", "").status == 200
	})
	check := func() {
		t.Helper()
		same(t, s.top(), "junk 65635, mug 1, pan 1")
		same(t, []string{s.list("rankings/all?region=DE"), s.list("rankings/all?region=Bavaria")}, []string{"mug 1", "pan 1"})
		same(t, s.list("rankings/all?board=money&limit=2"), "pan 1, mug 1")
	}
	check()
	same(t, s.audit("live").Differing, 0)
	s.start(settings)
	s.ok("POST /v1/rebuild", "")
	check()
}

func TestRegionsAndCurrenciesThatNoLineHasGiveTheirPlacesBack(t *testing.T) {
	const settings = "boards: {default: {window: 24h}, money: {window: 24h, metric: revenue, rates: {EUR: 1}}}"
	for name, free := range map[string]func(*shop){
		"after a rebuild":   func(s *shop) { s.advance(10 * day); s.ok("POST /v1/rebuild", "") },
		"after the horizon": func(s *shop) { s.advance(10 * day) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, settings)
			s.fill(32)
			s.run()
			same(t, len(s.regionsFor("read")), 32)
			free(s)
			s.sellLabelled("mug", "DE", "POINTS")
			eventually(t, "only the new region and currency are known", func() bool {
				s.run()
				unrated := s.service.History().Runs[0].Boards[1].Unrated
				return slices.Equal(s.regionsFor("read"), []string{"DE"}) && slices.Equal(unrated, []string{"POINTS"})
			})
		})
	}
}

func TestACurrencyWithoutANumberCountsOnceItHasARate(t *testing.T) {
	const settings = "boards: {default: {window: 24h, metric: revenue, rates: {%s: 1}}}"
	s := newShop(t, fmt.Sprintf(settings, "EUR"))
	s.fill(32)
	s.sellLabelled("mug", "DE", "POINTS")
	s.run()
	s.ok("POST /v1/rebuild", "")
	s.start(fmt.Sprintf(settings, "POINTS"))
	eventually(t, "the sale in points has a revenue", func() bool {
		s.ok("POST /v1/runs", `{"force": true}`)
		return s.list("rankings/all?limit=1") == "mug 1"
	})
}
