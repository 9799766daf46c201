package ranking_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// talliesOf writes all that a ranker can see of a hand-over. Which buyers stand for enough is not fixed.
func talliesOf(job count.Job, families *count.Families, counted *count.Handover) (lines []string) {
	for source, handover := range count.RollUp(job, families, counted) {
		for _, view := range job.Views {
			for _, part := range handover.Views[view] {
				for i := range uint32(part.IDs.Len()) {
					buyers := fmt.Sprint(part.Buyers(i))
					if len(part.Buyers(i)) == job.Rules.BuyersToCount(view.Region) {
						buyers = "enough"
					}
					lines = append(lines, fmt.Sprint(source, view, part.IDs.At(i), part.Units[i], part.Scores[i], buyers))
				}
			}
		}
	}
	return append(lines, fmt.Sprint("unmatched ", counted.Stats.Unmatched, " after the cut ", counted.Stats.AfterCut))
}

func TestRecountEqualsCount(t *testing.T) {
	partial := 0
	for seed := range seeds(150) {
		m, c := randomShop(seed, true)
		c.Orders, c.Products = pick(c, 40, 400), pick(c, 2, 4)
		second := c.rules()
		jobs := []count.Job{{Rules: &m.rules, At: m.at, Views: run.Views(&m.rules, []string{"DE", "US"})}, {Rules: &second, At: m.at, Views: run.Views(&second, nil)}}
		stack, withStates := count.Stack{Labels: count.NewLabels(nil, nil), Since: pick(c, 0, c.Time())}, c.IntN(3) == 0
		if seed%3 > 0 {
			variants := map[string]modelProduct{"p0": {}, "p1": {parent: "p0"}, "never sold": {}, "p3": {parent: "never sold"}}
			stack.Families = &count.Families{Catalog: catalogOf(t, variants), IsSplit: seed%3 == 2}
		}
		var result *count.Result
		for step := range 12 {
			var events []order.Event
			for size := pick(c, 1, 1, 3, 8); len(events) < size || step == 0 && len(events) < 200; {
				if event := c.Event(); withStates || event.Type != order.State {
					if event.BuyerID != "" && seed%2 == 0 {
						event.BuyerID = fmt.Sprint("b", c.IntN(40))
					}
					events = append(events, event)
				}
			}
			fresh := shardOf(t, c, 0, 1, stack.Labels, events).Seal()
			if stack.Layers = append(slices.Clone(stack.Layers), fresh); c.IntN(6) == 0 {
				stack.Layers = []*count.Layer{merged(t, stack.Layers, stack.Since)}
			}
			if result = stack.Recount(result, []*count.Layer{fresh}, jobs); !result.IsFull {
				partial++
			}
			for i, want := range stack.Count(jobs).Handovers {
				sameLines(t, seed, m, talliesOf(jobs[i], stack.Families, result.Handovers[i]), talliesOf(jobs[i], stack.Families, want))
			}
		}
	}
	if partial < 6*int(seeds(150)) {
		t.Errorf("only %d recounts did not fall back on a full count", partial)
	}
}

func TestAHorizonHidesTheSameWhetherOrNotItHasBeenTrimmedTo(t *testing.T) {
	for seed := range seeds(200) {
		m, c := randomShop(seed, false)
		since := c.Time()
		stack := count.Stack{Labels: count.NewLabels(nil, nil), Since: since}
		stack.Layers = []*count.Layer{shardOf(t, c, 0, 1, stack.Labels, m.events).Seal()}
		if seed%2 == 0 {
			stack.Layers[0], stack.Since = merged(t, stack.Layers, since), 0
		}
		m.events = slices.DeleteFunc(m.events, func(e order.Event) bool { return e.Time < since && e.OrderID != "" })
		got, categories := listsOf(rankShards(t, m, []tallier{ofStack(stack)}), 0)
		sameLines(t, seed, m, got, m.lists(categories, 0))
	}
}
