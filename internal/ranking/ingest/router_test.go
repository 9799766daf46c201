package ingest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

func TestEachEventReachesEveryShardThatMayCountIt(t *testing.T) {
	placement := count.Placement{Shards: 4, Spread: 2}
	const orders = 300
	var content order.Batch
	for i := range orders {
		item := order.Item{ProductID: fmt.Sprint("product-", i%17), Units: order.Unit, HasUnits: true}
		id := fmt.Sprint(i)
		content.Add(&order.Event{Type: order.Sale, OrderID: id, BuyerID: id, Time: order.Time(i), Item: item})
		content.Add(&order.Event{Type: order.Return, OrderID: id, Item: item})
		content.Add(&order.Event{Type: order.Cancel, OrderID: id})
	}
	pieces, err := split(&storage.Batch{Data: content.Bytes()}, placement, 1000)
	testenv.Must(t, err)
	if len(pieces) <= placement.Shards {
		t.Fatalf("%d bytes were split into only %d pieces", content.Size(), len(pieces))
	}

	type delivery struct {
		shard   int
		orderID string
		kind    order.Type
	}
	delivered := map[delivery]bool{}
	copies := map[order.Type]int{}
	for _, piece := range pieces {
		onEvent := func(event *order.Event) error {
			delivered[delivery{shard: piece.Shard, orderID: event.OrderID, kind: event.Type}] = true
			copies[event.Type]++
			if event.Time > piece.Newest {
				t.Errorf("order %s is newer than its piece says", event.OrderID)
			}
			return nil
		}
		testenv.Must(t, order.ReadBatch(piece.Data, onEvent, nil))
	}
	testenv.Same(t, copies, map[order.Type]int{order.Sale: orders, order.Return: 2 * orders, order.Cancel: 4 * orders})
	for one := range delivered {
		if one.kind == order.Sale && !delivered[delivery{shard: one.shard, orderID: one.orderID, kind: order.Return}] {
			t.Errorf("the return of order %s has not reached shard %d, which has its sale", one.orderID, one.shard)
		}
	}
}

// logs take or refuse everything.
type logs struct {
	storage.ShardLogs
	err error
}

func (l *logs) Send(context.Context, []storage.ShardBatch) error { return l.err }

func TestTheNewestEventIsOneThatTheLogsHaveTaken(t *testing.T) {
	taking := &logs{}
	router := &Router{Logs: taking, RankedAt: func() order.Time { return 1000 }}
	testenv.Same(t, router.Newest(), 1000)
	testenv.Must(t, router.Append(t.Context(), storage.Batch{Newest: 2000}))
	testenv.Same(t, router.Newest(), 2000)

	taking.err = errors.New("the brokers are away")
	testenv.Same(t, router.Append(t.Context(), storage.Batch{Newest: 3000}), taking.err)
	testenv.Same(t, router.Newest(), 2000)
}
