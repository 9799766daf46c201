package storetest

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/testenv"
)

// drawInTwoSteps checks a draw by a beacon. Each step goes to the intake that next returns, and a new one replays all.
func drawInTwoSteps(t *testing.T, key int64, open, next Opener[queue.Intake]) {
	ctx := t.Context()
	intake := next()
	submit := func(record *queue.Record) queue.Shopper {
		t.Helper()
		shopper, err := intake.Submit(ctx, key, record)
		testenv.Must(t, err)
		return shopper
	}
	const listed = 20
	for account := range listed {
		submit(Entry(account, account))
	}
	intake = next()
	submit(&queue.Record{Kind: queue.CloseList, SKUs: []string{"a", "b"}})

	intake = next()
	late := submit(Entry(listed, listed))
	testenv.Same(t, []any{late.IsLate, late.Position}, []any{true, 0})
	changed := Entry(1, 1)
	changed.Item = 1
	testenv.Same(t, submit(changed).Entry.Item, 0)
	submit(&queue.Record{Kind: queue.Leave, Account: Entry(2, 2).Account})
	submit(Entry(2, listed+1))
	submit(Draw())

	intake = next()
	submit(&queue.Record{Kind: queue.BeaconDraw, Drand: &draw.Drand{Round: 9, Randomness: strings.Repeat("01", 32)}})
	var orders []string
	for _, reader := range []queue.Intake{intake, open()} {
		state, err := reader.Open(ctx, key)
		testenv.Must(t, err)
		drawn := state.Drawn()
		testenv.Same(t, []any{drawn.List.Len, drawn.Drand.Round}, []any{listed, uint64(9)})
		testenv.Same(t, state.Find(late.Entry.Account).Position, listed+1)
		testenv.Same(t, state.Find(Entry(2, 2).Account).Position, listed+2)
		testenv.Same(t, state.Wanted(0, 0, listed+2), listed+1)
		orders = append(orders, drawn.OrderSHA256)
	}
	testenv.Same(t, orders[0], orders[1])
	testenv.Must(t, intake.Delete(ctx, key))
}
