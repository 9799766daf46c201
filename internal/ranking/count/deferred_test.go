package count_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/testenv"
)

const day = order.Time(24 * 3_600_000)

func inOrder(id string, e order.Event) order.Event {
	e.OrderID = id
	return e
}

func dated(at order.Time, e order.Event) order.Event {
	e.Time = at
	return e
}

// requestFor ranks at noon, with S and M as variants of tee, and 4711 as an alias of mug.
func requestFor(t *testing.T, rules map[string]string) *rank.Request {
	builder := catalog.NewBuilder(catalog.NewTree())
	products := builder.NewWriter()
	for _, row := range []catalog.Row{
		{ID: "tee"}, {ID: "S", ParentID: "tee"}, {ID: "M", ParentID: "tee"}, {ID: "mug", Aliases: []string{"4711"}},
	} {
		testenv.Must(t, products.Add(&row))
	}
	testenv.Must(t, products.Flush())
	built, err := builder.Build()
	testenv.Must(t, err)
	parsed, err := board.FromRules(rules)
	testenv.Must(t, err)
	return &rank.Request{Board: parsed, Catalog: built, At: noon}
}

// stacksOf deals some events out to so many shards.
func stacksOf(t *testing.T, shards int, events ...order.Event) (stacks []count.Stack) {
	labels := count.NewLabels(nil, nil)
	for index := range shards {
		shard := count.NewShard(index, count.Placement{Shards: shards}, labels)
		writer := shard.NewWriter()
		for _, event := range events {
			testenv.Must(t, errors.Join(event.Validate(), writer.Add(&event)))
		}
		testenv.Must(t, writer.Flush())
		stacks = append(stacks, shard.Stack())
	}
	return stacks
}

func scoresOf(t *testing.T, request *rank.Request, partials ...*count.PartialScores) string {
	ranking, err := rank.Rank(*request, partials...)
	testenv.Must(t, err)
	var items []string
	list := ranking.Best(0)[catalog.Root]
	for _, item := range list.Items(nil, 0, list.Len()) {
		items = append(items, fmt.Sprintf("%s %s", item.ID, item.Score.Append(nil, count.ScorePlaces)))
	}
	return strings.Join(items, ", ")
}

func TestLinesThatDependOnOthersCountTheSameOnAnyShards(t *testing.T) {
	type events = []order.Event
	capped := map[string]string{"buyer_cap": "5"}
	for _, c := range []struct {
		name   string
		rules  map[string]string
		events events
		want   string
	}{
		{"a cap spans an alias", capped, events{sale("mug", "", 5, 0), sale("4711", "", 5, 0)}, "mug 5"},
		{"a cap spans a line key", capped, events{sale("jar", "", 5, 0), sale(order.LineKey("jar", "Jar"), "", 5, 0)}, "jar 5"},
		{"a cap spans a refunded order and the buyer's other one", map[string]string{"buyer_cap": "1", "metric": "revenue"}, events{
			sale("desk", "", 1, 100), refund("", "", 0, 40), inOrder("1002", sale("desk", "", 1, 100)),
		}, "desk 80"},
		{"an order counts at its first size, even before the window", map[string]string{"metric": "orders", "window": "24h"}, events{
			dated(noon-3*day, sale("S", "", 1, 0)), sale("M", "", 1, 0), inOrder("1002", sale("M", "", 1, 0)),
		}, "tee 1"},
		{"a line before the window takes its share of a refund", map[string]string{"metric": "revenue", "window": "24h"}, events{
			dated(noon-3*day, sale("desk", "", 1, 300)), sale("lamp", "", 1, 100), refund("", "", 0, 40),
		}, "lamp 90"},
		{"no horizon passes a refund without a date", map[string]string{"metric": "revenue"}, events{
			sale("desk", "", 1, 100), dated(0, refund("", "", 0, 40)),
		}, "desk 60"},
	} {
		t.Run(c.name, func(t *testing.T) {
			request := requestFor(t, c.rules)
			for _, shards := range []int{1, 7} {
				stacks := stacksOf(t, shards, c.events...)
				families := &count.Families{Catalog: request.Catalog, IsSplit: shards > 1}
				for _, stack := range stacks {
					families.HasLineKeys = families.HasLineKeys || stack.HasLineKeys()
				}
				var partials []*count.PartialScores
				for _, stack := range stacks {
					stack.Families = families
					stack.Since = noon - 30*day
					partials = append(partials, stack.Count([]count.Job{request.Job()}).Partials...)
				}
				if got := scoresOf(t, request, partials...); got != c.want {
					t.Errorf("on %d shards the scores are %q, want %q", shards, got, c.want)
				}
			}
		})
	}
}

func TestARecountDropsDeferredLinesThatAreCancelled(t *testing.T) {
	request := requestFor(t, map[string]string{"metric": "revenue"})
	jobs := []count.Job{request.Job()}
	stack := stacksOf(t, 1, sale("desk", "", 1, 100), refund("", "", 0, 40))[0]
	first := stack.Count(jobs)
	testenv.Same(t, scoresOf(t, request, first.Partials...), "desk 60")

	fresh := stacksOf(t, 1, order.Event{Type: order.Cancel, OrderID: "1001", Time: noon})[0].Layers
	stack.Layers = append(stack.Layers, fresh...)
	second := stack.Recount(first, fresh, jobs)
	testenv.Same(t, second.Changes != nil, true)
	testenv.Same(t, scoresOf(t, request, second.Partials...), "")
}

func TestARecountFollowsNewFamilies(t *testing.T) {
	request := requestFor(t, map[string]string{"buyer_cap": "5"})
	jobs := []count.Job{request.Job()}
	stack := stacksOf(t, 1, sale("S", "", 5, 0), sale("M", "", 5, 0))[0]
	first := stack.Count(jobs)
	stack.Families = request.Families()
	testenv.Same(t, scoresOf(t, request, stack.Recount(first, nil, jobs).Partials...), "tee 5")
}

// brisk rank keeps only these products of a catalog.
func TestPartialScoresNameAProductWhoseLinesAreAllDeferred(t *testing.T) {
	job := requestFor(t, map[string]string{"metric": "revenue"}).Job()
	stack := stacksOf(t, 1, sale("desk", "", 1, 100), refund("", "", 0, 40))[0]
	filter, products := stack.Count([]count.Job{job}).Partials[0].Products()
	testenv.Same(t, products, 1)
	testenv.Same(t, filter.MayHave(intern.HashOf("desk")), true)
}

func TestAnExplanationSharesARefundWithTheOrdersOtherProducts(t *testing.T) {
	job := requestFor(t, map[string]string{"metric": "revenue", "buyer_cap": "5"}).Job()
	events := []order.Event{
		sale("desk", "a", 1, 100), sale("desk", "b", 1, 300), refund("desk", "a", 1, 100), sale("lamp", "", 1, 100),
		refund("", "", 0, 40), inOrder("1002", sale("desk", "", 1, 500)), inOrder("1003", sale("lamp", "", 1, 5)),
	}
	for _, shards := range []int{1, 7} {
		var evidence []count.Evidence
		for _, stack := range stacksOf(t, shards, events...) {
			evidence = append(evidence, stack.Evidence(job, []string{"lamp"}))
		}
		buckets, _ := count.Explain(job, "lamp", []string{"lamp"}, evidence...)
		testenv.Same(t, string(buckets[0].Score.Append(nil, count.ScorePlaces)), "95")
	}
}
