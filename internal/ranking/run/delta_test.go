package run_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/enginetest"
	"github.com/brisk/brisk/internal/testenv/randomshop"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

var someRegions = []string{"DE", "US"}

// history makes one run after another of a shop on some shards, as the service does.
type history struct {
	t       *testing.T
	chance  enginetest.Chance
	model   *rankmodel.Model
	edition *run.Edition
	stacks  []count.Stack
	results []*count.Result
	writer  run.Writer
	runs    []*run.Run
}

func newHistory(t *testing.T, m *rankmodel.Model, c enginetest.Chance, shards int) *history {
	h := &history{t: t, chance: c, model: m, results: make([]*count.Result, shards)}
	h.edition = &run.Edition{Catalog: enginetest.Catalog(t, m.Products)}
	for range shards {
		stack := count.Stack{Labels: count.NewLabels(nil, nil)}
		if m.Rules.NeedsFamilies() {
			stack.Families = &count.Families{Catalog: h.edition.Catalog, IsSplit: shards > 1}
		}
		h.stacks = append(h.stacks, stack)
	}
	return h
}

func (h *history) jobs() []count.Job {
	return []count.Job{{Rules: &h.model.Rules, At: h.model.At, Views: run.Views(&h.model.Rules, someRegions)}}
}

func (h *history) manifest() run.Manifest {
	boards := []run.BoardManifest{run.NewBoardManifest("default", &h.model.Rules)}
	return run.Manifest{ID: fmt.Sprint(len(h.runs)), At: h.model.At, Regions: someRegions, Boards: boards}
}

func (h *history) open(file *bytes.Buffer) *run.Run {
	opened, err := run.Open(&stored.File{Bytes: file.Bytes()}, run.Opener{
		Edition: func(run.CatalogVersion) (*run.Edition, error) { return h.edition, nil },
		Parent: func(id string) (*run.Run, error) {
			return h.runs[slices.IndexFunc(h.runs, func(r *run.Run) bool { return r.ID == id })], nil
		},
	})
	testenv.Must(h.t, err)
	return opened
}

// add counts more events, and returns their run. Each but the first is a delta.
func (h *history) add(events []order.Event) *run.Run {
	counted := run.Counted{Rules: &h.model.Rules}
	for i := range h.stacks {
		stack := &h.stacks[i]
		fresh := enginetest.Fill(h.t, h.chance, i, len(h.stacks), stack.Labels, events).Seal()
		stack.Layers = append(slices.Clone(stack.Layers), fresh)
		h.results[i] = stack.Recount(h.results[i], []*count.Layer{fresh}, h.jobs())
		counted.Partials = append(counted.Partials, h.results[i].Partials...)
		counted.Changes = append(counted.Changes, h.results[i].Changes...)
	}
	var file bytes.Buffer
	if len(h.runs) == 0 {
		testenv.Must(h.t, h.writer.WriteBase(&file, h.manifest(), h.edition.Catalog, []run.Counted{counted}))
	} else {
		testenv.Must(h.t, h.writer.WriteDelta(&file, &run.Delta{
			Previous: h.runs[len(h.runs)-1],
			Manifest: h.manifest(),
			Edition:  h.edition,
			Boards:   []run.Counted{counted},
		}))
	}
	h.runs = append(h.runs, h.open(&file))
	return h.runs[len(h.runs)-1]
}

// fromScratch returns a base of all the events so far.
func (h *history) fromScratch() *run.Run {
	counted := run.Counted{Rules: &h.model.Rules}
	for _, stack := range h.stacks {
		counted.Partials = append(counted.Partials, stack.Count(h.jobs()).Partials...)
	}
	var file bytes.Buffer
	testenv.Must(h.t, new(run.Writer).WriteBase(&file, h.manifest(), h.edition.Catalog, []run.Counted{counted}))
	return h.open(&file)
}

func randomEvents(c enginetest.Chance, size int) (events []order.Event) {
	for range size {
		event := c.Event()
		if event.BuyerID != "" {
			event.BuyerID = fmt.Sprint("b", c.IntN(30))
		}
		events = append(events, event)
	}
	return events
}

func TestEveryDeltaEqualsARunFromScratch(t *testing.T) {
	longestChain := 0
	for seed := range enginetest.Seeds(60) {
		m, c := enginetest.RandomShop(seed, true)
		if _, err := board.FromRules(m.Rules.Rules()); err != nil {
			continue
		}
		c.Products = enginetest.Pick(c, 8, 40, 400)
		c.Orders = 3 * c.Products
		m.Products = c.Catalog()
		m.Rules.BadgeMinBuyers = enginetest.Pick(c, 1, 2)
		h := newHistory(t, m, c, enginetest.Pick(c, 1, 1, 3))
		h.add(randomEvents(c, enginetest.Pick(c, 0, 2, 8, 8)*c.Products))
		for step := range 14 {
			// Steps that get smaller leave a delta of each size.
			next := h.add(randomEvents(c, enginetest.Pick(c, 0, 1, c.Products>>(2*(step%5)))))
			longestChain = max(longestChain, len(next.Parents))
			want := h.fromScratch()
			testenv.Same(t, len(run.Failed(next.Check())), 0)
			enginetest.SameLines(t, seed, m, enginetest.Readings(next), enginetest.Readings(want))
			var comparison run.Comparison
			comparison.Compare(next, want)
			testenv.Same(t, comparison.Differing, 0)
			if step%7 == 3 {
				hidden := &run.Hidden{IDs: slices.Compact(slices.Sorted(slices.Values([]string{c.Product(), c.Product()})))}
				enginetest.SameLines(t, seed, m, enginetest.Readings(next.Without(hidden)), enginetest.Readings(want.Without(hidden)))
			}
		}
	}
	if longestChain < 3 {
		t.Errorf("no run has built on more than %d others", longestChain)
	}
}

func TestADeepPageOfAChainIsThatOfTheWholeList(t *testing.T) {
	_, c := enginetest.RandomShop(1, false)
	m := &rankmodel.Model{Rules: board.Default(), At: randomshop.FirstTime}
	orders := 0
	sales := func(size int) (events []order.Event) {
		for range size {
			orders++
			sale := unitSold(fmt.Sprint(c.IntN(3000)))
			sale.OrderID = fmt.Sprint(orders)
			events = append(events, sale)
		}
		return events
	}
	h := newHistory(t, m, c, 1)
	for _, size := range []int{9000, 1500, 100, 10} {
		h.add(sales(size))
	}
	last := h.add(sales(1))
	testenv.Same(t, len(last.Parents), 4)
	got, _ := last.View("", "")
	want, _ := h.fromScratch().View("", "")
	list := got.Best(catalog.Root)
	whole := want.Best(catalog.Root)
	for start := 0; start < whole.Len()+50; start += 37 {
		var page, wanted []run.Entry
		for item := range list.Items(start, start+50) {
			page = append(page, list.Entry(item))
		}
		for item := range whole.Items(start, start+50) {
			wanted = append(wanted, whole.Entry(item))
		}
		if !slices.Equal(page, wanted) || len(page) != max(min(50, whole.Len()-start), 0) {
			t.Fatalf("the page from %d is %v, want %v", start, page, wanted)
		}
	}
}

func unitSold(product string) order.Event {
	item := order.Item{ProductID: product, Units: order.Unit, HasUnits: true}
	return order.Event{OrderID: product, Time: randomshop.FirstTime, Item: item}
}
