package count_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/testenv"
)

const noon = order.Time(1_791_633_600_000)

func sale(product, line string, units order.Units, amount order.Money) order.Event {
	item := order.Item{ProductID: product, LineID: line, Units: units * order.Unit, Amount: amount * 10_000, HasUnits: true}
	return order.Event{OrderID: "1001", BuyerID: "ann", Time: noon, Item: item}
}

func refund(product, line string, units order.Units, amount order.Money) order.Event {
	e := sale(product, line, units, amount)
	e.Type = order.Return
	e.EventID = "refund"
	return e
}

func row(version int64, product string, units order.Units) order.Event {
	e := sale(product, "0", units, 0)
	e.Type = order.State
	e.IsRow = true
	e.Version = version
	e.Items = []order.Item{e.Item}
	e.Item = order.Item{}
	return e
}

func with(e order.Event, change func(*order.Event)) order.Event {
	change(&e)
	return e
}

func paying(e order.Event, payment order.Payment) order.Event {
	e.Payment = payment
	return e
}

// listOf ranks some events on so many shards, with the sizes S, M and L as variants of tee.
func listOf(t *testing.T, rules map[string]string, shards int, events []order.Event) string {
	builder := catalog.NewBuilder(catalog.NewTree())
	products := builder.NewWriter()
	for id, parent := range map[string]string{"tee": "", "S": "tee", "M": "tee", "L": "tee"} {
		testenv.Must(t, products.Add(&catalog.Row{ID: id, ParentID: parent}))
	}
	testenv.Must(t, products.Flush())
	built, err := builder.Build()
	parsed, rulesErr := board.FromRules(rules)
	testenv.Must(t, errors.Join(err, rulesErr))

	request := rank.Request{Board: parsed, Catalog: built, At: order.MaxTime}
	var partials []*count.PartialScores
	for index := range shards {
		shard := count.NewShard(index, count.Placement{Shards: shards}, count.NewLabels(nil, nil))
		writer := shard.NewWriter()
		for _, event := range events {
			testenv.Must(t, errors.Join(event.Validate(), writer.Add(&event)))
		}
		testenv.Must(t, writer.Flush())
		stack := shard.Stack()
		stack.Families = &count.Families{Catalog: built, IsSplit: shards > 1}
		partials = append(partials, stack.Count([]count.Job{request.Job()}).Partials...)
	}
	ranking, err := rank.Rank(request, partials...)
	testenv.Must(t, err)
	var items []string
	list := ranking.Best(0)[catalog.Root]
	for _, item := range list.Items(nil, 0, list.Len()) {
		items = append(items, fmt.Sprintf("%s %s for %s", item.ID, item.Units, item.Score.Append(nil, count.ScorePlaces)))
	}
	return strings.Join(items, ", ")
}

func TestWhatAnOrderCounts(t *testing.T) {
	type events = []order.Event
	revenue := map[string]string{"metric": "revenue"}
	paidOnly := map[string]string{"paid_only": "true"}
	sizes := events{sale("S", "", 5, 50), sale("M", "", 5, 50), sale("L", "", 5, 200), sale("tee", "", 5, 100)}
	for _, c := range []struct {
		name   string
		rules  map[string]string
		events events
		want   string
	}{
		{"a cap spans the variants", map[string]string{"buyer_cap": "5"}, sizes, "tee 5 for 5"},
		{"so does the revenue under it", map[string]string{"buyer_cap": "5", "metric": "revenue"}, sizes, "tee 5 for 100"},
		{"several sizes are one order", map[string]string{"metric": "orders"}, sizes, "tee 20 for 1"},

		{
			"a refund takes its own amount", revenue,
			events{sale("print", "a", 1, 20), sale("print", "b", 1, 300), refund("print", "b", 1, 300)}, "print 1 for 20",
		},
		{"one without an amount takes its share", revenue, events{sale("print", "", 4, 100), refund("print", "", 1, 0)}, "print 3 for 75"},
		{"never more than was paid", revenue, events{sale("print", "", 2, 20), refund("print", "", 1, 300)}, "print 1 for 0"},
		{"money alone leaves the units", revenue, events{sale("desk", "", 1, 200), refund("desk", "", 0, -150)}, "desk 1 for 50"},
		{
			"money on the order is shared", revenue, events{sale("desk", "", 1, 300), sale("S", "", 1, 100), refund("", "", 0, 40)},
			"desk 1 for 270, tee 1 for 90",
		},
		{"and is no more than was paid", revenue, events{sale("desk", "", 1, 300), refund("", "", 0, 400)}, "desk 1 for 0"},
		{"an earlier, empty copy withdraws a refund", revenue, events{
			sale("desk", "", 2, 200), refund("desk", "", 1, 100), with(refund("desk", "", 0, 0), func(e *order.Event) { e.Time-- }),
		}, "desk 2 for 200"},

		{"unpaid counts nothing", nil, events{paying(sale("mug", "", 5, 0), order.Unpaid)}, ""},
		{"until it is paid", nil, events{paying(sale("mug", "", 5, 0), order.Unpaid), sale("mug", "", 5, 0)}, "mug 5 for 5"},
		{"due counts", nil, events{paying(sale("mug", "", 5, 0), order.Due)}, "mug 5 for 5"},
		{"unless its payment fails", nil, events{paying(sale("mug", "", 5, 0), order.Due), paying(sale("mug", "", 5, 0), order.Unpaid)}, ""},
		{"or the board is paid_only", paidOnly, events{paying(sale("mug", "", 5, 0), order.Due), sale("cap", "", 1, 0)}, "cap 1 for 1"},

		{"a newer export raises a quantity", nil, events{row(1, "mug", 2), row(2, "mug", 5)}, "mug 5 for 5"},
		{
			"and swaps a product", nil, events{sale("jar", "", 1, 0), row(1, "mug", 1), row(2, "cap", 1), row(2, "pan", 1)},
			"cap 1 for 1, pan 1 for 1",
		},
		{"but leaves a second shop's order", nil, events{
			row(1, "mug", 1), with(row(2, "cap", 1), func(e *order.Event) { e.BuyerID, e.Time = "bob", noon+1 }),
		}, "cap 1 for 1, mug 1 for 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, shards := range []int{1, 7} {
				slices.Reverse(c.events)
				if got := listOf(t, c.rules, shards, c.events); got != c.want {
					t.Errorf("on %d shards the list is %q, want %q", shards, got, c.want)
				}
			}
		})
	}
}
