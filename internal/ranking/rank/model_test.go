package rank_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/testenv/enginetest"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

func TestEngineEqualsModel(t *testing.T) {
	compared := map[string]int{}
	for seed := range enginetest.Seeds(1000) {
		m, c := enginetest.RandomShop(seed, false)
		top := enginetest.Pick(c, 0, 0, 1, 3)
		got, categories := enginetest.Lists(enginetest.Rank(t, m, enginetest.Deliver(t, c, m.Events, enginetest.Pick(c, 1, 2, 5))), top)
		enginetest.SameLines(t, seed, m, got, m.Lists(categories, top))
		for _, kind := range []string{" best ", " new ", " movers "} {
			compared[kind] += strings.Count(strings.Join(got, "\n"), kind)
		}
	}
	for kind, items := range compared {
		if items < int(enginetest.Seeds(1000))/2 {
			t.Errorf("only %d items of%slists were compared", items, kind)
		}
	}
}

func TestDeliveryNeverChangesAList(t *testing.T) {
	for seed := range enginetest.Seeds(300) {
		m, c := enginetest.RandomShop(seed, true)
		want, _ := enginetest.Lists(enginetest.Rank(t, m, enginetest.Deliver(t, c, m.Events, 1)), 0)
		got, _ := enginetest.Lists(enginetest.Rank(t, m, enginetest.Deliver(t, c, m.Events, enginetest.Pick(c, 1, 3))), 0)
		enginetest.SameLines(t, seed, m, got, want)
	}
}

func TestOneProductMaySpreadOverShardsByBuyer(t *testing.T) {
	for seed := range enginetest.Seeds(100) {
		m, c := enginetest.RandomShop(4*seed, false)
		var shares [3][]order.Event
		for i := range m.Events {
			event := &m.Events[i]
			event.BuyerID = "buyer of " + event.OrderID[:2]
			for index := range shares {
				if event.Type != order.Sale || intern.HashOf(event.BuyerID).Shard(len(shares)) == index {
					shares[index] = append(shares[index], *event)
				}
			}
		}
		var shards []enginetest.Shard
		for _, share := range shares {
			shards = append(shards, enginetest.Deliver(t, c, share, 1)...)
		}
		top := enginetest.Pick(c, 0, 2)
		got, categories := enginetest.Lists(enginetest.Rank(t, m, shards), top)
		enginetest.SameLines(t, seed, m, got, m.Lists(categories, top))
	}
}

func TestExplanationsAddUpToTheLists(t *testing.T) {
	for seed := range enginetest.Seeds(200) {
		m, c := enginetest.RandomShop(seed, true)
		shards := enginetest.Deliver(t, c, m.Events, enginetest.Pick(c, 1, 3))
		ranking := enginetest.Rank(t, m, shards)
		best := ranking.Best(0)
		id := c.Product()
		explanation := ranking.Explain(best, id, nil)

		var units order.Units
		var score count.Score
		job := ranking.JobFor(&explanation)
		var evidence []count.Evidence
		for _, shard := range shards {
			evidence = append(evidence, shard.Stack.Evidence(job, explanation.Counted))
		}
		buckets, _ := count.Explain(job, explanation.ID, explanation.Counted, evidence...)
		for _, b := range buckets {
			units += b.Counted
			score = score.Add(b.Score)
			if b.Sold-b.Returned-b.Cancelled-b.Flagged-b.Capped != b.Counted {
				t.Fatalf("seed %d: %s: the bucket %+v does not add up", seed, id, b)
			}
		}
		if units != explanation.Entry.Units || score != explanation.Entry.Score {
			t.Fatalf("seed %d: %s: the buckets give %s units, and the list %s", seed, id, units, explanation.Entry.Units)
		}
		var got, want []string
		for _, place := range explanation.Places {
			got = append(got, fmt.Sprint(place.Category, place.Rank))
		}
		for category, list := range best {
			if at := slices.IndexFunc(list.Items(nil, 0, list.Len()), func(item rank.Item) bool { return item.ID == explanation.ID }); at >= 0 {
				want = append(want, fmt.Sprint(category, at+1))
			}
		}
		enginetest.SameLines(t, seed, m, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}

// A large shop reaches what small ones cannot: full blocks, early interning, radix sorts and long runs of ties.
func TestLargeShopEqualsPlainSums(t *testing.T) {
	m, c := enginetest.RandomShop(1, false)
	m = &rankmodel.Model{Rules: board.Default(), At: order.MaxTime, Products: m.Products}
	clear(m.Products)
	sums := map[string]order.Units{}
	for i := range int(enginetest.Seeds(300_000)) {
		event := order.Event{
			OrderID: fmt.Sprint(i / 3), Time: c.Time(), Item: order.Item{LineID: fmt.Sprint("line-", i), Units: order.Unit, HasUnits: true},
		}
		switch c.IntN(4) {
		case 0:
			event.ProductID = strings.Repeat("hot", 80)
		case 1:
			event.OrderID = "one huge order"
			event.ProductID = "bulk"
			event.Units = order.MaxUnits
		default:
			event.ProductID = enginetest.Pick(c, "",
				"gid://shop/Product/") + fmt.Sprint(c.IntN(20_000)) + enginetest.Pick(c, "", "", "\x00", "\x00\x00\x00\x00\x00\x00\x00\x00\x00é")
		}
		m.Events = append(m.Events, event)
		sums[event.ProductID] += event.Units
	}
	list := enginetest.Rank(t, m, enginetest.Deliver(t, c, m.Events, 2)).Best(0)[catalog.Root]
	items := list.Items(nil, 0, list.Len())
	if len(items) != len(sums) {
		t.Fatalf("%d products are ranked, want %d", len(items), len(sums))
	}
	for i, item := range items {
		if score := string(item.Score.Append(nil, count.ScorePlaces)); item.Units != sums[item.ID] || score != item.Units.String() ||
			list.RankOf(item.ID) != i+1 {
			t.Fatalf("#%d, %q, has %s units and the score %s, want %s", i+1, item.ID, item.Units, score, sums[item.ID])
		}
		if i > 0 && (item.Units > items[i-1].Units || item.Units == items[i-1].Units && item.ID <= items[i-1].ID) {
			t.Fatalf("%q stands after %q", item.ID, items[i-1].ID)
		}
	}
}

// An order or a buyer with many facts is judged in another way than the rest.
func TestEngineEqualsModelWhereOrdersAndBuyersHaveManyEvents(t *testing.T) {
	// Most of these shops rank nothing, so a tenth of them would compare too little.
	const shops uint64 = 100
	compared := 0
	for seed := range shops {
		m, c := enginetest.RandomShop(4*seed+1, false)
		c.Orders = 3
		m.Events = nil
		// So many events would always cancel and restate an order, and leave nothing else to compare.
		withStates := c.IntN(3) == 0
		for i := range 1000 {
			e := c.Event()
			isBareCancel := e.Type == order.Cancel && !e.HasUnits
			if isBareCancel || e.Type == order.State && !e.IsRow && !withStates {
				continue
			}
			if e.IsRow {
				e.Version = int64(i)
				e.EventID = fmt.Sprint("digest", i)
				e.Time += order.Time(c.IntN(20))
				e.BuyerID = fmt.Sprint("b", c.IntN(200))
			}
			m.Events = append(m.Events, e)
		}
		got, categories := enginetest.Lists(enginetest.Rank(t, m, enginetest.Deliver(t, c, m.Events, enginetest.Pick(c, 1, 2))), 0)
		enginetest.SameLines(t, seed, m, got, m.Lists(categories, 0))
		compared += len(got)
	}
	if compared < int(shops) {
		t.Errorf("only %d items were compared", compared)
	}
}
