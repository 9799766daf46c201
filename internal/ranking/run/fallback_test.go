package run_test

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
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/enginetest"
	"github.com/brisk/brisk/internal/testenv/randomshop"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

func storedRunOf(t *testing.T, m *rankmodel.Model, shard enginetest.Shard, regions []string) *run.Run {
	snapshot := &run.Edition{Catalog: enginetest.Catalog(t, m.Products)}
	shard.Stack.Families = (&rank.Request{Catalog: snapshot.Catalog}).Families()
	job := count.Job{Rules: &m.Rules, At: m.At, Views: run.Views(&m.Rules, regions)}
	counted := run.Counted{Rules: &m.Rules, Partials: shard.Stack.Count([]count.Job{job}).Partials}
	manifest := run.Manifest{At: m.At, Regions: regions, Boards: []run.BoardManifest{run.NewBoardManifest("default", &m.Rules)}}
	var file bytes.Buffer
	testenv.Must(t, new(run.Workspace).Write(&file, manifest, snapshot.Catalog, []run.Counted{counted}))
	opened, err := run.Open(&stored.File{Bytes: file.Bytes()}, func(run.CatalogVersion) (*run.Edition, error) { return snapshot, nil })
	testenv.Must(t, err)
	return opened
}

// A run leaves out of a longer window the products that no list takes from it, which must change no list.
func TestAStoredRunHasTheListsOfAFullRanking(t *testing.T) {
	fallenBack := 0
	for seed := range enginetest.Seeds(400) {
		m, c := enginetest.RandomShop(seed, false)
		if _, err := board.FromRules(m.Rules.Rules()); err != nil || m.Rules.Fallback.BelowUnits == 0 {
			continue
		}
		clear(m.Exclude)
		m.Rules.BadgeMinBuyers = enginetest.Pick(c, 0, 3)
		shards := enginetest.Deliver(t, c, m.Events, 1)
		boardView, err := storedRunOf(t, m, shards[0], []string{"DE", "FR", "US"}).View("", m.Region)
		testenv.Must(t, err)

		var got, want []string
		ranking := enginetest.Rank(t, m, shards)
		for number, full := range ranking.Best(0) {
			category := ranking.Catalog.Tree.ID(catalog.Category(number))
			for _, item := range full.Items(nil, 0, full.Len()) {
				want = append(want, fmt.Sprint(category, full.Standings.View, item.ID, item.Units, item.Score))
			}
			same, _ := boardView.Run.Tree().Find(category)
			list := boardView.Best(same)
			for i := range list.Len() {
				item := list.Item(i)
				got = append(got, fmt.Sprint(category, list.View, item.ID, item.Units, item.Score))
			}
			if list.Len() > 0 && list.View.Window != m.Rules.Window {
				fallenBack++
			}
		}
		enginetest.SameLines(t, seed, m, got, want)
	}
	if fallenBack < 5 {
		t.Errorf("only %d lists have fallen back", fallenBack)
	}
}

func TestARunStoresOnlyTheProductsThatFallBack(t *testing.T) {
	_, c := enginetest.RandomShop(1, false)
	m := &rankmodel.Model{
		Rules: board.Default(), At: randomshop.FirstTime, Products: map[string]rankmodel.Product{"rare": {Paths: []string{"Small"}}},
	}
	for rule, value := range map[string]string{"window": "24h", "fallback.window": "7d,30d", "movers_min_units": "9999"} {
		testenv.Must(t, m.Rules.Set(rule, value))
	}
	m.Events = append(m.Events, unitSold("rare"))
	for i := range 1000 {
		m.Products[fmt.Sprint(i)] = rankmodel.Product{Paths: []string{"Large"}}
		m.Events = append(m.Events, unitSold(fmt.Sprint(i)))
	}
	r := storedRunOf(t, m, enginetest.Deliver(t, c, m.Events, 1)[0], nil)
	// The 24 hours have every product, and each of the longer windows has one.
	if products := r.Weight() - 3*r.Tree().Len(); products != 1001+1+1 {
		t.Errorf("the run stores %d products", products)
	}
}

func unitSold(product string) order.Event {
	return order.Event{OrderID: product, Time: randomshop.FirstTime, Item: order.Item{ProductID: product, Units: order.Unit, HasUnits: true}}
}
