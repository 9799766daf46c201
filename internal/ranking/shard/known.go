package shard

import (
	"context"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/storage"
)

// OrdersRequest asks about some orders, none of which is older than a time.
type OrdersRequest struct {
	Since order.Time `json:"since"`
	// Hashes has the intern.HashOf of each order's id.
	Hashes []uint64 `json:"hashes"`
}

// KnownOrders implements Shard. It reads the archive, since the orders may be older than the horizon.
func (l *Local) KnownOrders(ctx context.Context, request *OrdersRequest) (known []uint64, _ error) {
	progress, err := l.CatchUp(ctx, l.Env.Settings().LagDeadline)
	if err != nil {
		return nil, err
	}
	isWanted := make(map[uint64]bool, len(request.Hashes))
	for _, hash := range request.Hashes {
		isWanted[hash] = true
	}
	onEvent := func(event *order.Event) error {
		hash := uint64(intern.HashOf(event.OrderID))
		if isWanted[hash] && (event.Type == order.Sale || event.Type == order.State) {
			known = append(known, hash)
			delete(isWanted, hash)
			return ctx.Err()
		}
		return nil
	}
	var position int64
	visitor := archive.Visitor{
		Batch: func(batch *storage.Batch) error {
			position = batch.Position
			// Events that cannot be read are not known, and counting reports them.
			_ = order.ReadBatch(batch.Data, onEvent, func(*order.Description) error { return nil })
			return ctx.Err()
		},
		Lost: func(_, last int64, _ error) { position = max(position, last) },
	}
	for position < progress.Position && len(isWanted) > 0 {
		before := position
		if err := l.archive.ReadSince(ctx, before, request.Since, visitor); err != nil {
			return nil, err
		}
		if position == before {
			return nil, archive.LogLacks(before)
		}
	}
	return known, nil
}
