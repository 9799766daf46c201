// Package enginetest makes up shops and drives the ranking engine over them, for the tests of count, rank and run.
package enginetest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

// Seeds returns how many seeds to try: all of them, or a tenth with -short.
func Seeds(full uint64) uint64 {
	if testing.Short() {
		return full / 10
	}
	return full
}

// Catalog builds the catalog of a model's products.
func Catalog(t *testing.T, products map[string]rankmodel.Product) *catalog.Catalog {
	t.Helper()
	builder := catalog.NewBuilder(catalog.NewTree())
	writer := builder.NewWriter()
	for id, p := range products {
		testenv.Must(t, writer.Add(&catalog.Row{
			ID: id, ParentID: p.Parent, Category: strings.Join(p.Paths, "|"),
			Hidden: p.Hidden, OutOfStock: p.OutOfStock, HasRelease: p.Released != 0, Released: p.Released,
		}))
	}
	testenv.Must(t, writer.Flush())
	built, err := builder.Build()
	testenv.Must(t, err)
	return built
}

// Shard is one shard's events, ready to be counted.
type Shard struct {
	Stack count.Stack
	// inMemory, if not nil, has the same events as Stack, and does the counting where it can.
	inMemory *count.Shard
}

func (s Shard) count(t *testing.T, request *rank.Request, isSplit bool) *count.PartialScores {
	switch {
	case request.Board.NeedsFamilies():
		s.Stack.Families = request.Families()
		s.Stack.Families.IsSplit = isSplit
	case s.inMemory != nil:
		return s.inMemory.Count(request.Job())
	}
	// Between servers, partial scores travel as a file.
	var file bytes.Buffer
	testenv.Must(t, count.WritePartialScores(&file, s.Stack.Count([]count.Job{request.Job()}).Partials))
	opened, err := count.OpenPartialScores(&stored.File{Bytes: file.Bytes()})
	testenv.Must(t, err)
	return opened[0]
}

// Fill returns one of shardCount shards with its share of the events, which it takes through two writers.
func Fill(t *testing.T, c Chance, index, shardCount int, labels *count.Labels, events []order.Event) *count.Shard {
	t.Helper()
	placement := count.Placement{Shards: shardCount}
	shard := count.NewShard(index, placement, labels)
	writers := []*count.Writer{shard.NewWriter(), shard.NewWriter()}
	for _, event := range events {
		testenv.Must(t, event.Validate())
		if first, shards := placement.Of(&event); (index-first+shardCount)%shardCount < shards {
			testenv.Must(t, Pick(c, writers...).Add(&event))
		}
	}
	for _, writer := range writers {
		testenv.Must(t, writer.Flush())
	}
	return shard
}

// Merge writes some layers as one, and opens it.
func Merge(t *testing.T, layers []*count.Layer, since order.Time) *count.Layer {
	t.Helper()
	var file bytes.Buffer
	_, err := count.Merge(&file, layers, since)
	testenv.Must(t, err)
	layer, err := count.OpenLayer(&stored.File{Bytes: file.Bytes()})
	testenv.Must(t, err)
	return layer
}

func shuffledWithRepeats(c Chance, events []order.Event) []order.Event {
	events = slices.Clone(events)
	for range c.IntN(len(events) + 1) {
		events = append(events, Pick(c, events...))
	}
	c.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// Deliver shuffles and repeats the events over some shards. About half of the shards keep them in several layers,
// which are merged now and then.
func Deliver(t *testing.T, c Chance, events []order.Event, shardCount int) []Shard {
	t.Helper()
	events = shuffledWithRepeats(c, events)
	shards := make([]Shard, shardCount)
	for index := range shards {
		stack := count.Stack{Labels: count.NewLabels(nil, nil)}
		if c.IntN(2) == 0 {
			shard := Fill(t, c, index, shardCount, stack.Labels, events)
			shards[index] = Shard{Stack: shard.Stack(), inMemory: shard}
			continue
		}
		for some := range slices.Chunk(events, 1+len(events)/Pick(c, 1, 2, 4)) {
			stack.Layers = append(stack.Layers, Fill(t, c, index, shardCount, stack.Labels, some).Seal())
			if c.IntN(3) == 0 {
				stack.Layers = []*count.Layer{Merge(t, stack.Layers, 0)}
			}
		}
		shards[index] = Shard{Stack: stack}
	}
	return shards
}

// Rank counts the shards, and ranks them by the model's catalog, rules, time and region.
func Rank(t *testing.T, m *rankmodel.Model, shards []Shard) *rank.Ranking {
	t.Helper()
	request := rank.Request{
		Board: &m.Rules, Catalog: Catalog(t, m.Products), At: m.At,
		Region: m.Region, Exclude: m.Exclude, WithMovers: true,
	}
	var partials []*count.PartialScores
	for _, shard := range shards {
		partials = append(partials, shard.count(t, &request, len(shards) > 1))
	}
	ranking, err := rank.Rank(request, partials...)
	testenv.Must(t, err)
	return ranking
}

// Lists writes a ranking as Model.Lists does, and also returns its categories.
func Lists(ranking *rank.Ranking, top int) (lines, categories []string) {
	tree := ranking.Catalog.Tree
	kinds := [][]rank.List{ranking.Best(top), ranking.NewReleases(top), ranking.Movers(top)}
	for _, category := range tree.ByID() {
		categories = append(categories, tree.ID(category))
		for kind, name := range []string{"best", "new", "movers"} {
			list := &kinds[kind][category]
			for i, item := range list.Items(nil, 0, list.Len()) {
				view := list.Standings.View
				line := fmt.Sprintf("%s %s %s %q #%d/%d %s %s %s", tree.ID(category), name, view.Window, view.Region,
					i+1, list.Total, item.ID, item.Units, item.Score.Append(nil, count.ScorePlaces))
				if list.Moves != nil {
					line += fmt.Sprintf(" %s %d→%d", list.Moves[i].Gain, list.Moves[i].OldRank, list.Moves[i].NewRank)
				}
				lines = append(lines, line)
			}
		}
	}
	return lines, categories
}

// SameLines ends the test if the lines differ, and says which shop they are of.
func SameLines(t *testing.T, seed uint64, m *rankmodel.Model, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("seed %d, rules %+v\ngot:\n%s\nwant:\n%s",
			seed, m.Rules, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
