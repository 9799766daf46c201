//go:build unix

package count_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/testenv"
)

const many = 20_000

func nthProduct(i int) string { return fmt.Sprint("p", i) }

// crowd is a pattern of events, and what counting many rounds of it gives.
type crowd struct {
	events func(i int) []order.Event
	// units is what all the products come to, and amount too if it is not 0.
	units, amount int64
}

// Each pattern is compared with as many plain sales by the processor's time, which a busy machine does not range.
// With a scan of one subject's facts for each of its lines, they take hundreds of times as long.
func TestManyEventsOfOneOrderOrBuyerAreCountedInLinearTime(t *testing.T) {
	at := func(e order.Event, i int) order.Event {
		e.Time = noon + order.Time(i)
		return e
	}
	ownOrder := func(i int) order.Event {
		return with(sale("p0", "0", 1, 2), func(e *order.Event) { e.OrderID = fmt.Sprint("o", i) })
	}
	// The last of an even number of these lifts the flag.
	flagOrUnflag := func(i int) order.Type { return [...]order.Type{order.Flag, order.Unflag}[i%2] }

	plain := crowd{units: 2 * many, events: func(i int) []order.Event {
		return []order.Event{ownOrder(i), sale(nthProduct(i), "0", 1, 2)}
	}}
	plainCost := plain.check(t)

	for name, c := range map[string]crowd{
		"flags on a buyer with many orders": {units: many, events: func(i int) []order.Event {
			return []order.Event{ownOrder(i), at(order.Event{Type: flagOrUnflag(i), BuyerID: "ann"}, i)}
		}},
		"flags on an order with many products": {units: many, events: func(i int) []order.Event {
			return []order.Event{sale(nthProduct(i), "0", 1, 2), at(order.Event{Type: flagOrUnflag(i), OrderID: "1001"}, i)}
		}},
		"cancels of an order with many products": {units: 0, events: func(i int) []order.Event {
			return []order.Event{sale(nthProduct(i), "0", 1, 2), at(order.Event{Type: order.Cancel, OrderID: "1001"}, i)}
		}},
		"versions of an order, each with another product": {units: 1, events: func(i int) []order.Event {
			return []order.Event{with(row(int64(i), nthProduct(i), 1), func(e *order.Event) { e.IsRow = false })}
		}},
		"exports of an order, each with another version": {units: 1, events: func(i int) []order.Event {
			return []order.Event{row(int64(i), "p0", 1)}
		}},
		"shops' orders with the same number": {units: many, events: func(i int) []order.Event {
			return []order.Event{at(with(row(int64(i), "p0", 1), func(e *order.Event) { e.BuyerID = fmt.Sprint("b", i) }), i)}
		}},
		"returns of one line": {units: many, events: func(i int) []order.Event {
			reversal := with(refund("p0", "0", 1, 0), func(e *order.Event) { e.EventID = fmt.Sprint("r", i) })
			return []order.Event{sale("p0", fmt.Sprint(i), 2, 2), reversal}
		}},
		"refunds on an order with many products": {units: many, amount: many, events: func(i int) []order.Event {
			reversal := with(refund("", "", 0, 1), func(e *order.Event) { e.EventID = fmt.Sprint("r", i) })
			return []order.Event{sale(nthProduct(i), "0", 1, 2), reversal}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cost := c.check(t)
			t.Logf("it takes %v, and plain sales take %v", cost, plainCost)
			if cost > 25*plainCost {
				t.Error("that is more than 25 times as much")
			}
		})
	}
}

func processorTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	testenv.Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// check counts the events in each way, and returns the processor's time for that.
func (c crowd) check(t *testing.T) time.Duration {
	before := processorTime(t)
	shard := count.NewShard(0, count.Placement{}, count.NewLabels(nil, nil))
	writer := shard.NewWriter()
	for i := range many {
		for _, event := range c.events(i) {
			testenv.Must(t, event.Validate())
			testenv.Must(t, writer.Add(&event))
		}
	}
	testenv.Must(t, writer.Flush())
	rules := board.Default()
	if c.amount != 0 {
		rules.Metric = board.Revenue
	}
	view := count.View{Window: board.All, Decay: board.NoDecay}
	job := count.Job{Rules: &rules, At: order.MaxTime, Views: []count.View{view}}
	check := func(way string, partial *count.PartialScores) {
		units, score := sumOf(view, count.RollUp(job, nil, partial))
		if units != order.Units(c.units)*order.Unit || c.amount != 0 && score != float64(c.amount) {
			t.Errorf("%s gives %s units and a score of %v", way, units, score)
		}
	}
	check("a shard", shard.Count(job))
	stack := shard.Stack()
	check("a stack", stack.Count([]count.Job{job}).Partials[0])

	ids := make([]string, many)
	for i := range ids {
		ids[i] = nthProduct(i)
	}
	_, explained := count.Explain(job, "p0", ids, stack.Evidence(job, ids))
	check("an explanation", explained)
	return processorTime(t) - before
}

func sumOf(view count.View, partials []*count.PartialScores) (units order.Units, score float64) {
	var sum count.Score
	for _, partial := range partials {
		for _, part := range partial.Views[view] {
			for i := range part.Units {
				units += part.Units[i]
				sum = sum.Add(part.Scores[i])
			}
		}
	}
	return units, sum.Float64() / 1e10
}
