package ranking_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func catalogOf(t *testing.T, products map[string]modelProduct) *catalog.Catalog {
	builder := catalog.NewBuilder(catalog.NewTree())
	writer := builder.NewWriter()
	for id, p := range products {
		must(t, writer.Add(&catalog.Row{
			ID: id, ParentID: p.parent, Category: strings.Join(p.paths, "|"),
			Hidden: p.hidden, OutOfStock: p.outOfStock, HasRelease: p.released != 0, Released: p.released,
		}))
	}
	must(t, writer.Flush())
	built, err := builder.Build()
	must(t, err)
	return built
}

// tallier is a Shard or a Stack.
type tallier struct {
	// shard, if not nil, has the same events as stack, and does the counting where it can.
	shard *count.Shard
	stack count.Stack
}

func ofStack(stack count.Stack) tallier { return tallier{stack: stack} }

func (s tallier) count(t *testing.T, request *rank.Request, isSplit bool) *count.Handover {
	switch {
	case request.Board.NeedsFamilies():
		s.stack.Families = request.Families()
		s.stack.Families.IsSplit = isSplit
	case s.shard != nil:
		return s.shard.Count(request.Job())
	}
	// Between servers a hand-over goes as a file.
	var file bytes.Buffer
	must(t, count.WriteHandovers(&file, s.stack.Count([]count.Job{request.Job()}).Handovers))
	opened, err := count.OpenHandovers(&stored.File{Bytes: file.Bytes()})
	must(t, err)
	return opened[0]
}

func shardOf(t *testing.T, c chance, index, of int, labels *count.Labels, events []order.Event) *count.Shard {
	placement := count.Placement{Shards: of}
	shard := count.NewShard(index, placement, labels)
	writers := []*count.Writer{shard.NewWriter(), shard.NewWriter()}
	for _, event := range events {
		must(t, event.Validate())
		if first, shards := placement.Of(&event); (index-first+of)%of < shards {
			must(t, pick(c, writers...).Add(&event))
		}
	}
	must(t, errors.Join(writers[0].Flush(), writers[1].Flush()))
	return shard
}

func merged(t *testing.T, layers []*count.Layer, since order.Time) *count.Layer {
	var file bytes.Buffer
	_, err := count.Merge(&file, layers, since)
	must(t, err)
	layer, err := count.OpenLayer(&stored.File{Bytes: file.Bytes()})
	must(t, err)
	return layer
}

func shuffledWithRepeats(c chance, events []order.Event) []order.Event {
	events = slices.Clone(events)
	for range c.IntN(len(events) + 1) {
		events = append(events, pick(c, events...))
	}
	c.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// deliver shuffles and repeats the events over some shards, of which some are sealed into layers and merged now and then.
func deliver(t *testing.T, c chance, events []order.Event, shardCount int) []tallier {
	events = shuffledWithRepeats(c, events)
	shards := make([]tallier, shardCount)
	for index := range shards {
		stack := count.Stack{Labels: count.NewLabels(nil, nil)}
		if c.IntN(2) == 0 {
			shard := shardOf(t, c, index, shardCount, stack.Labels, events)
			shards[index] = tallier{shard, shard.Stack()}
			continue
		}
		for some := range slices.Chunk(events, 1+len(events)/pick(c, 1, 2, 4)) {
			if stack.Layers = append(stack.Layers, shardOf(t, c, index, shardCount, stack.Labels, some).Seal()); c.IntN(3) == 0 {
				stack.Layers = []*count.Layer{merged(t, stack.Layers, 0)}
			}
		}
		shards[index] = ofStack(stack)
	}
	return shards
}

func rankShards(t *testing.T, m *model, shards []tallier) *rank.Ranking {
	request := rank.Request{Board: &m.rules, Catalog: catalogOf(t, m.products), At: m.at, Region: m.region, Exclude: m.exclude, WithMovers: true}
	var handovers []*count.Handover
	for _, shard := range shards {
		handovers = append(handovers, shard.count(t, &request, len(shards) > 1))
	}
	ranking, err := rank.Rank(request, handovers...)
	must(t, err)
	return ranking
}

// listsOf writes a ranking as model.lists does, and also returns its categories.
func listsOf(ranking *rank.Ranking, top int) (out, categories []string) {
	tree := ranking.Catalog.Tree
	kinds := [][]rank.List{ranking.Best(top), ranking.NewReleases(top), ranking.Movers(top)}
	for _, category := range tree.ByID() {
		categories = append(categories, tree.ID(category))
		for kind, name := range []string{"best", "new", "movers"} {
			list := &kinds[kind][category]
			for i, item := range list.Items(nil, 0, list.Len()) {
				view := list.Standings.View
				line := fmt.Sprintf("%s %s %s %q #%d/%d %s %s %s", tree.ID(category), name, view.Window, view.Region, i+1, list.Total,
					item.ID, item.Units, item.Score.Append(nil, count.ScorePlaces))
				if list.Moves != nil {
					line += fmt.Sprintf(" %s %d→%d", list.Moves[i].Gain, list.Moves[i].OldRank, list.Moves[i].NewRank)
				}
				out = append(out, line)
			}
		}
	}
	return out, categories
}

func sameLines(t *testing.T, seed uint64, m *model, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("seed %d, rules %+v\ngot:\n%s\nwant:\n%s", seed, m.rules, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func seeds(full uint64) uint64 {
	if testing.Short() {
		return full / 10
	}
	return full
}

func TestEngineEqualsModel(t *testing.T) {
	compared := map[string]int{}
	for seed := range seeds(1000) {
		m, c := randomShop(seed, false)
		top := pick(c, 0, 0, 1, 3)
		got, categories := listsOf(rankShards(t, m, deliver(t, c, m.events, pick(c, 1, 2, 5))), top)
		sameLines(t, seed, m, got, m.lists(categories, top))
		for _, kind := range []string{" best ", " new ", " movers "} {
			compared[kind] += strings.Count(strings.Join(got, "\n"), kind)
		}
	}
	for kind, items := range compared {
		if items < int(seeds(1000)) {
			t.Errorf("only %d items of%slists were compared", items, kind)
		}
	}
}

func TestDeliveryNeverChangesAList(t *testing.T) {
	for seed := range seeds(300) {
		m, c := randomShop(seed, true)
		want, _ := listsOf(rankShards(t, m, deliver(t, c, m.events, 1)), 0)
		got, _ := listsOf(rankShards(t, m, deliver(t, c, m.events, pick(c, 1, 3))), 0)
		sameLines(t, seed, m, got, want)
	}
}

func TestOneProductMaySpreadOverShardsByBuyer(t *testing.T) {
	for seed := range seeds(100) {
		m, c := randomShop(4*seed, false)
		var shares [3][]order.Event
		for i := range m.events {
			event := &m.events[i]
			event.BuyerID = "buyer of " + event.OrderID[:2]
			for index := range shares {
				if event.Type != order.Sale || intern.HashOf(event.BuyerID).Shard(len(shares)) == index {
					shares[index] = append(shares[index], *event)
				}
			}
		}
		var shards []tallier
		for _, share := range shares {
			shards = append(shards, deliver(t, c, share, 1)...)
		}
		top := pick(c, 0, 2)
		got, categories := listsOf(rankShards(t, m, shards), top)
		sameLines(t, seed, m, got, m.lists(categories, top))
	}
}

func TestExplanationsAddUpToTheLists(t *testing.T) {
	for seed := range seeds(200) {
		m, c := randomShop(seed, true)
		shards := deliver(t, c, m.events, pick(c, 1, 3))
		ranking := rankShards(t, m, shards)
		best, id := ranking.Best(0), c.Product()
		explanation := ranking.Explain(best, id, nil)

		var units order.Units
		var score count.Score
		job := ranking.JobFor(&explanation)
		var evidence []count.Evidence
		for _, shard := range shards {
			evidence = append(evidence, shard.stack.Evidence(job, explanation.Counted))
		}
		buckets, _ := count.Explain(job, explanation.ID, explanation.Counted, evidence...)
		for _, b := range buckets {
			if units, score = units+b.Counted, score.Add(b.Score); b.Sold-b.Returned-b.Cancelled-b.Flagged-b.Capped != b.Counted {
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
		sameLines(t, seed, m, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}

// A large shop reaches what small ones cannot: full blocks, early interning, radix sorts and long runs of ties.
func TestLargeShopEqualsPlainSums(t *testing.T) {
	m, c := randomShop(1, false)
	m = &model{rules: board.Default(), at: order.MaxTime, products: m.products}
	clear(m.products)
	sums := map[string]order.Units{}
	for i := range int(seeds(300_000)) {
		event := order.Event{OrderID: fmt.Sprint(i / 3), Time: c.Time(), Item: order.Item{LineID: fmt.Sprint("line-", i), Units: order.Unit, HasUnits: true}}
		switch c.IntN(4) {
		case 0:
			event.ProductID = strings.Repeat("hot", 80)
		case 1:
			event.OrderID, event.ProductID, event.Units = "one huge order", "bulk", order.MaxUnits
		default:
			event.ProductID = pick(c, "", "gid://shop/Product/") + fmt.Sprint(c.IntN(20_000)) + pick(c, "", "", "\x00", "\x00\x00\x00\x00\x00\x00\x00\x00\x00é")
		}
		m.events = append(m.events, event)
		sums[event.ProductID] += event.Units
	}
	list := rankShards(t, m, deliver(t, c, m.events, 2)).Best(0)[catalog.Root]
	items := list.Items(nil, 0, list.Len())
	if len(items) != len(sums) {
		t.Fatalf("%d products are ranked, want %d", len(items), len(sums))
	}
	for i, item := range items {
		if score := string(item.Score.Append(nil, count.ScorePlaces)); item.Units != sums[item.ID] || score != item.Units.String() || list.RankOf(item.ID) != i+1 {
			t.Fatalf("#%d, %q, has %s units and the score %s, want %s", i+1, item.ID, item.Units, score, sums[item.ID])
		}
		if i > 0 && (item.Units > items[i-1].Units || item.Units == items[i-1].Units && item.ID <= items[i-1].ID) {
			t.Fatalf("%q stands after %q", item.ID, items[i-1].ID)
		}
	}
}
