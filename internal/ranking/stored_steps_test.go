package ranking_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/testenv/randomshop"
)

func storedRunOf(t *testing.T, m *model, shard tallier, regions []string) *run.Run {
	edition := &run.Edition{Catalog: catalogOf(t, m.products)}
	shard.stack.Families = (&rank.Request{Catalog: edition.Catalog}).Families()
	job := count.Job{Rules: &m.rules, At: m.at, Views: run.Views(&m.rules, regions)}
	counted := run.Counted{Rules: &m.rules, Handovers: shard.stack.Count([]count.Job{job}).Handovers}
	manifest := run.Manifest{At: m.at, Regions: regions, Boards: []run.BoardManifest{run.NewBoardManifest("default", &m.rules)}}
	var file bytes.Buffer
	must(t, new(run.Workspace).Write(&file, manifest, edition.Catalog, []run.Counted{counted}))
	opened, err := run.Open(&stored.File{Bytes: file.Bytes()}, func(run.CatalogVersion) (*run.Edition, error) { return edition, nil })
	must(t, err)
	return opened
}

// A run leaves out of a longer window the products that no list takes from it, which must change no list.
func TestAStoredRunHasTheListsOfAFullRanking(t *testing.T) {
	fallenBack := 0
	for seed := range seeds(400) {
		m, c := randomShop(seed, false)
		if _, err := board.FromRules(m.rules.Rules()); err != nil || m.rules.Fallback.BelowUnits == 0 {
			continue
		}
		clear(m.exclude)
		m.rules.BadgeMinBuyers = pick(c, 0, 3)
		shards := deliver(t, c, m.events, 1)
		sheet, err := storedRunOf(t, m, shards[0], []string{"DE", "FR", "US"}).Sheet("", m.region)
		must(t, err)

		var got, want []string
		ranking := rankShards(t, m, shards)
		for number, full := range ranking.Best(0) {
			category := ranking.Catalog.Tree.ID(catalog.Category(number))
			for _, item := range full.Items(nil, 0, full.Len()) {
				want = append(want, fmt.Sprint(category, full.Standings.View, item.ID, item.Units, item.Score))
			}
			same, _ := sheet.Run.Tree().Find(category)
			list := sheet.Best(same)
			for i := range list.Len() {
				item := list.Item(i)
				got = append(got, fmt.Sprint(category, list.View, item.ID, item.Units, item.Score))
			}
			if list.Len() > 0 && list.View.Window != m.rules.Window {
				fallenBack++
			}
		}
		sameLines(t, seed, m, got, want)
	}
	if fallenBack < 5 {
		t.Errorf("only %d lists have fallen back", fallenBack)
	}
}

func TestARunStoresOnlyTheProductsThatFallBack(t *testing.T) {
	_, c := randomShop(1, false)
	m := &model{rules: board.Default(), at: randomshop.FirstTime, products: map[string]modelProduct{"rare": {paths: []string{"Small"}}}}
	for rule, value := range map[string]string{"window": "24h", "fallback.window": "7d,30d", "movers_min_units": "9999"} {
		must(t, m.rules.Set(rule, value))
	}
	m.events = append(m.events, unitSold("rare"))
	for i := range 1000 {
		m.products[fmt.Sprint(i)] = modelProduct{paths: []string{"Large"}}
		m.events = append(m.events, unitSold(fmt.Sprint(i)))
	}
	r := storedRunOf(t, m, deliver(t, c, m.events, 1)[0], nil)
	// The 24 hours have every product, and each of the longer windows has one.
	if products := r.Weight() - 3*r.Tree().Len(); products != 1001+1+1 {
		t.Errorf("the run stores %d products", products)
	}
}

func unitSold(product string) order.Event {
	return order.Event{OrderID: product, Time: randomshop.FirstTime, Item: order.Item{ProductID: product, Units: order.Unit, HasUnits: true}}
}
