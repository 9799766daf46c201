package count_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/testenv/enginetest"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

// talliesOf writes all that a ranker can see of partial scores. Which buyers stand for enough is not fixed.
func talliesOf(job count.Job, families *count.Families, counted *count.PartialScores) (lines []string) {
	for source, partial := range count.RollUp(job, families, counted) {
		for _, view := range job.Views {
			for _, part := range partial.Views[view] {
				for i := range uint32(part.IDs.Len()) {
					if part.Units[i] == 0 && part.Scores[i] == (count.Score{}) && len(part.Buyers(i)) == 0 {
						continue
					}
					buyers := fmt.Sprint(part.Buyers(i))
					if len(part.Buyers(i)) == job.Rules.BuyersToCount(view.Region) {
						buyers = "enough"
					}
					lines = append(lines, fmt.Sprint(source, view, part.IDs.At(i), part.Units[i], part.Scores[i], buyers))
				}
			}
		}
	}
	slices.Sort(lines)
	return append(lines, fmt.Sprint("unmatched ", counted.Stats.Unmatched, " after the cut ", counted.Stats.AfterCut))
}

func TestRecountEqualsCount(t *testing.T) {
	partial := 0
	for seed := range enginetest.Seeds(150) {
		m, c := enginetest.RandomShop(seed, true)
		c.Orders = enginetest.Pick(c, 40, 400, 2000)
		c.Products = enginetest.Pick(c, 2, 4)
		second := c.Rules()
		jobs := []count.Job{{Rules: &m.Rules, At: m.At, Views: run.Views(&m.Rules, []string{"DE", "US"})}, {
			Rules: &second, At: m.At, Views: run.Views(&second, nil),
		}}
		stack := count.Stack{Labels: count.NewLabels(nil, nil), Since: enginetest.Pick(c, 0, c.Time())}
		withStates := c.IntN(3) == 0
		if seed%3 > 0 {
			variants := map[string]rankmodel.Product{"p0": {}, "p1": {Parent: "p0"}, "never sold": {}, "p3": {Parent: "never sold"}}
			stack.Families = &count.Families{Catalog: enginetest.Catalog(t, variants), IsSplit: seed%3 == 2}
		}
		var result *count.Result
		for step := range 12 {
			var events []order.Event
			for size := enginetest.Pick(c, 1, 1, 3, 8); len(events) < size || step == 0 && len(events) < max(200, c.Orders); {
				if event := c.Event(); withStates || event.Type != order.State {
					if event.BuyerID != "" && seed%2 == 0 {
						event.BuyerID = fmt.Sprint("b", c.IntN(40))
					}
					events = append(events, event)
				}
			}
			fresh := enginetest.Fill(t, c, 0, 1, stack.Labels, events).Seal()
			stack.Layers = append(slices.Clone(stack.Layers), fresh)
			if c.IntN(6) == 0 {
				stack.Layers = []*count.Layer{enginetest.Merge(t, stack.Layers, stack.Since)}
			}
			result = stack.Recount(result, []*count.Layer{fresh}, jobs)
			if result.Changes != nil {
				partial++
			}
			for i, want := range stack.Count(jobs).Partials {
				enginetest.SameLines(t, seed, m, talliesOf(jobs[i], stack.Families, result.Partials[i]), talliesOf(jobs[i], stack.Families, want))
			}
		}
	}
	if partial < 6*int(enginetest.Seeds(150)) {
		t.Errorf("only %d recounts did not fall back on a full count", partial)
	}
}

func TestAHorizonHidesTheSameWhetherOrNotItHasBeenTrimmedTo(t *testing.T) {
	for seed := range enginetest.Seeds(200) {
		m, c := enginetest.RandomShop(seed, false)
		since := c.Time()
		stack := count.Stack{Labels: count.NewLabels(nil, nil), Since: since}
		stack.Layers = []*count.Layer{enginetest.Fill(t, c, 0, 1, stack.Labels, m.Events).Seal()}
		if seed%2 == 0 {
			stack.Layers[0] = enginetest.Merge(t, stack.Layers, since)
			stack.Since = 0
		}
		m.Events = slices.DeleteFunc(m.Events, func(e order.Event) bool { return e.Time < since && e.OrderID != "" })
		got, categories := enginetest.Lists(enginetest.Rank(t, m, []enginetest.Shard{{Stack: stack}}), 0)
		enginetest.SameLines(t, seed, m, got, m.Lists(categories, 0))
	}
}
