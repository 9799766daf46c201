package ranking

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// TooLargeError is the error of ShardLogs that take no piece of more than Limit bytes.
type TooLargeError struct{ Limit int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a message is past the topic's limit of %d bytes", e.Limit)
}

// sendPieces gives each shard its share of a batch, in pieces that are small enough for its log.
func sendPieces(ctx context.Context, cluster *Cluster, batch *storage.Batch) error {
	for pieceBytes := maxPieceBytes; ; {
		pieces, err := split(batch, cluster.Placement, pieceBytes)
		if err != nil {
			return err
		}
		err = cluster.Logs.Send(ctx, pieces)
		tooLarge, isTooLarge := errors.AsType[*TooLargeError](err)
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

// itemBytes returns at least the size of an event's items in a batch. The rest of an event is always small.
func itemBytes(event *order.Event) (size int) {
	const numbersAndLengths = 32
	for i := range event.Items {
		item := &event.Items[i]
		size += len(item.ProductID) + len(item.LineID) + len(item.Currency) + numbersAndLengths
	}
	return size
}
