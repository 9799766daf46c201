package storetest

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/testenv"
)

const historyShoppers, historyStock = 10, 4

// ledgerCall is one call on the ledger. Each shopper has two payments.
type ledgerCall struct {
	kind             string
	shopper, payment int
}

// ledgerModel is the ledger's rules for one item, written apart from it. No time passes in it.
type ledgerModel struct {
	free, served int
	states       [historyShoppers]ledger.State
	outcomes     [historyShoppers][2]string
}

func (b *ledgerModel) apply(a ledgerCall) string {
	state := &b.states[a.shopper]
	outcome := &b.outcomes[a.shopper][a.payment]
	switch {
	case a.kind == "advance":
		if b.free == 0 || b.served == historyShoppers {
			return "0"
		}
		b.states[b.served] = ledger.Held
		b.free--
		b.served++
		return "1"
	case a.kind == "restock":
		b.free++
		return ""
	case a.kind == "audit":
		return fmt.Sprint(b.free, " free, 0 off")
	case *state == "":
		return "unknown_hold"
	}
	isPaid := *state == ledger.Sold || *state == ledger.Refunded
	switch a.kind {
	case "confirm":
		switch {
		case *outcome != "":
		case isPaid:
			*outcome = "already_paid"
		case *state == ledger.Released && b.free <= historyShoppers-b.served:
			*outcome = "hold_expired"
		default:
			if *state == ledger.Released {
				b.free--
			}
			*outcome, *state = "paid", ledger.Sold
		}
		if *outcome != "paid" {
			return *outcome
		}
	case "release":
		if isPaid {
			return "already_paid"
		}
		if *state == ledger.Held {
			*state, b.free = ledger.Released, b.free+1
		}
	case "refund":
		if !isPaid {
			return "not_sold"
		}
		if *state == ledger.Sold {
			*state, b.free = ledger.Refunded, b.free+1
		}
	}
	return string(*state)
}

// LedgerIsLinearizable checks concurrent histories of the real ledger on a store, whose clock must stand still.
func LedgerIsLinearizable(t *testing.T, store ledger.Store) {
	model := porcupine.Model{
		Init: func() any { return ledgerModel{free: historyStock} },
		Step: func(state, input, output any) (bool, any) {
			next := state.(ledgerModel)
			return next.apply(input.(ledgerCall)) == output, next
		},
	}
	answers := map[any]bool{}
	for seed := range uint64(12) {
		history := recordHistory(t, store, seed)
		if !porcupine.CheckOperations(model, history) {
			t.Fatalf("seed %d: no order of the calls explains their answers: %v", seed, history)
		}
		for _, operation := range history {
			answers[operation.Output] = true
		}
	}
	for _, answer := range []string{"held", "sold", "released", "refunded", "hold_expired", "already_paid", "not_sold"} {
		if !answers[answer] {
			t.Errorf("no call was answered with %s", answer)
		}
	}
}

func recordHistory(t *testing.T, store ledger.Store, seed uint64) (history []porcupine.Operation) {
	ctx := t.Context()
	id := fmt.Sprint("history-", seed)
	l := &ledger.Ledger{Store: store}
	state := queue.NewState()
	testenv.Must(t, l.Create(ctx, &ledger.Sale{
		ID:    id,
		Terms: ledger.Terms{HoldMs: 1000},
		Items: []ledger.Item{{Stock: historyStock, Available: historyStock}},
	}, []byte("{}")))
	_, _ = state.Apply(&queue.Record{Kind: queue.Draw})
	for i := range historyShoppers {
		_, _ = state.Apply(&queue.Record{
			Kind:     queue.Enter,
			Account:  fmt.Sprint(i),
			Device:   queue.Device{byte(i)},
			Quantity: 1,
		})
	}
	perform := func(a ledgerCall) string {
		var hold *ledger.Reservation
		var err error
		switch key := (ledger.Key{Sale: id, User: fmt.Sprint(a.shopper)}); a.kind {
		case "advance":
			progress, err := l.Advance(ctx, id, state, 1)
			return answerOf(progress.Served, err)
		case "restock":
			return answerOf("", l.Restock(ctx, id, 0, func(stock int) int { return stock + 1 }))
		case "audit":
			sale, divergence, err := l.Audit(ctx, id)
			if err != nil {
				return err.Error()
			}
			return fmt.Sprintf("%d free, %d off", sale.Items[0].Available, divergence)
		case "confirm":
			hold, err = l.Confirm(ctx, key, fmt.Sprint(a.shopper, a.payment), state)
		case "release":
			hold, err = l.Release(ctx, key)
		case "refund":
			hold, err = l.Refund(ctx, key, true)
		default:
			hold, err = l.Fetch(ctx, key)
		}
		if err != nil {
			return answerOf("", err)
		}
		return string(hold.State)
	}
	kinds := []string{
		"advance", "advance", "advance", "confirm", "confirm", "confirm", "release", "release", "release", "refund",
		"fetch", "fetch", "audit", "restock",
	}
	var clock atomic.Int64
	var mutex sync.Mutex
	var clients sync.WaitGroup
	for client := range 5 {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(client)))
			for step := range 30 {
				a := ledgerCall{kinds[random.IntN(len(kinds))], random.IntN(min(2+step/3, historyShoppers)), random.IntN(2)}
				operation := porcupine.Operation{
					ClientId: client,
					Input:    a,
					Call:     clock.Add(1),
					Output:   perform(a),
					Return:   clock.Add(1),
				}
				mutex.Lock()
				history = append(history, operation)
				mutex.Unlock()
			}
		})
	}
	clients.Wait()
	return history
}

func answerOf(value any, err error) string {
	if code := refusal.CodeOf(err); code != "" {
		return string(code)
	}
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(value)
}
