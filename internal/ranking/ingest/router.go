package ingest

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
)

// itemBytes returns at least the size of an event's items and traits in a batch. The rest of an event is always small.
func itemBytes(event *order.Event) (size int) {
	const numbersAndLengths = 32
	size = len(event.Traits)
	for i := range event.Items {
		item := &event.Items[i]
		size += len(item.ProductID) + len(item.LineID) + len(item.Currency) + numbersAndLengths
	}
	return size
}

// maxPieceBytes keeps a piece well within a Kafka message.
const maxPieceBytes = 512 << 10

// Router is a cluster's Log. It sends each event to the logs of the shards that count it.
type Router struct {
	Logs      storage.ShardLogs
	Placement count.Placement
	// RankedAt returns the time of the live run, which stands for the events that have come through other servers.
	RankedAt func() order.Time

	newest env.HighWater[order.Time]
}

// CheckRoom implements Log. The shards' logs hold any backlog.
func (r *Router) CheckRoom() error { return nil }

// Newest implements Log.
func (r *Router) Newest() order.Time { return max(r.newest.Load(), r.RankedAt()) }

// Append implements Log. It gives each shard its share, in pieces that are small enough for its log.
func (r *Router) Append(ctx context.Context, batch storage.Batch) error {
	for pieceBytes := maxPieceBytes; ; {
		pieces, err := split(&batch, r.Placement, pieceBytes)
		if err != nil {
			return err
		}
		err = r.Logs.Send(ctx, pieces)
		if err == nil {
			r.newest.Raise(batch.Newest)
		}
		tooLarge, isTooLarge := errors.AsType[*storage.TooLargeError](err)
		if !isTooLarge {
			return err
		}
		// A piece that is far above pieceBytes has a single record, so smaller pieces would not help.
		if pieceBytes <= tooLarge.Limit/2 {
			return refusal.New(refusal.OverLimit, "one order or product needs more than the %d bytes of a Kafka message; "+
				"raise max.message.bytes of Brisk's events topic, or send the order's lines as sales", tooLarge.Limit)
		}
		pieceBytes = tooLarge.Limit / 2
	}
}

// piece is the share of one shard that is being filled.
type piece struct {
	order.Batch
	newest order.Time
}

// split returns each shard's share of a batch, in pieces of about pieceBytes. A larger record is a piece by itself.
func split(batch *storage.Batch, placement count.Placement, pieceBytes int) (pieces []storage.ShardBatch, _ error) {
	if placement.Shards <= 1 && len(batch.Data) <= pieceBytes {
		return []storage.ShardBatch{{Batch: *batch}}, nil
	}
	filling := make([]piece, placement.Len())
	finish := func(shard int) {
		full := storage.Batch{Stored: batch.Stored, Newest: filling[shard].newest, Data: filling[shard].Bytes()}
		pieces = append(pieces, storage.ShardBatch{Shard: shard, Batch: full})
		filling[shard] = piece{}
	}
	// pieceFor returns a shard's piece, with room for a record of some size and time.
	pieceFor := func(shard, size int, at order.Time) *piece {
		if filling[shard].Size() >= max(pieceBytes-size, 1) {
			finish(shard)
		}
		filling[shard].newest = max(filling[shard].newest, at)
		return &filling[shard]
	}
	onEvent := func(event *order.Event) error {
		first, shards := placement.Of(event)
		for i := range shards {
			pieceFor((first+i)%len(filling), itemBytes(event), event.Time).Add(event)
		}
		return nil
	}
	onDescription := func(said *order.Description) error {
		size := len(said.Name) + len(said.Category)
		pieceFor(placement.Home(said.ProductID), size, min(said.Time, batch.Newest)).Describe(said)
		return nil
	}
	err := order.ReadBatch(batch.Data, onEvent, onDescription)
	for shard := range filling {
		if filling[shard].Size() > 0 {
			finish(shard)
		}
	}
	return pieces, err
}
