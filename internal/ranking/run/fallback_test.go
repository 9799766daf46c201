package run_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/enginetest"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

func storedRunOf(t *testing.T, m *rankmodel.Model, shard enginetest.Shard, regions []string) *run.Run {
	snapshot := &run.Edition{Catalog: enginetest.Catalog(t, m.Products)}
	shard.Stack.Families = (&rank.Request{Catalog: snapshot.Catalog}).Families()
	job := count.Job{Rules: &m.Rules, At: m.At, Views: run.Views(&m.Rules, regions)}
	counted := run.Counted{Rules: &m.Rules, Partials: shard.Stack.Count([]count.Job{job}).Partials}
	manifest := run.Manifest{At: m.At, Regions: regions, Boards: []run.BoardManifest{run.NewBoardManifest("default", &m.Rules)}}
	var file bytes.Buffer
	testenv.Must(t, new(run.Writer).WriteBase(&file, manifest, snapshot.Catalog, []run.Counted{counted}))
	opened, err := run.Open(&stored.File{Bytes: file.Bytes()}, run.Opener{
		Edition: func(run.CatalogVersion) (*run.Edition, error) { return snapshot, nil },
	})
	testenv.Must(t, err)
	return opened
}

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
			for item := range list.Items(0, list.Len()) {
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
