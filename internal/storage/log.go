package storage

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/order"
)

// ErrNoSpace is wrapped by a store's error when its disk is full.
var ErrNoSpace = errors.New("the disk is full")

// Batch is an entry of the log: the events of one request.
type Batch struct {
	// Position counts from 1, and is never used twice.
	Position int64
	// Stored is when the batch was accepted.
	Stored order.Time
	// Newest is the time of its newest event.
	Newest order.Time
	// Data is an order.Batch.
	Data []byte
}

// IsGap reports whether a batch only stands for those up to its position, which the log has lost.
func (b *Batch) IsGap() bool { return len(b.Data) == 0 }

// LogState sums up a log.
type LogState struct {
	// Last is the last position that was ever given.
	Last int64

	// The other fields are about the batches that have not been trimmed.
	Bytes        int64
	OldestStored order.Time
	Newest       order.Time
}

// Log keeps accepted batches in order.
type Log interface {
	// Append returns the batch's position once it is durable.
	Append(ctx context.Context, batch Batch) (int64, error)
	// Read returns the next batches after a position: at least one if there is any, and about maxBytes at most.
	// Some may be gaps.
	Read(ctx context.Context, after int64, maxBytes int) ([]Batch, error)
	// Trim drops the batches up to a position.
	Trim(ctx context.Context, through int64) error
	State(ctx context.Context) (LogState, error)
}

// Scrubber is a Log whose files can still hold the bytes of deleted batches and records.
type Scrubber interface {
	// Scrub removes those bytes.
	Scrub(ctx context.Context) error
}

// ShardBatch is a shard's share of a batch.
type ShardBatch struct {
	Shard int
	Batch
}

// ShardLogs are a log for each shard of a cluster.
type ShardLogs interface {
	// Send returns once all the batches are durable. After an error, some may be.
	Send(ctx context.Context, batches []ShardBatch) error
	Of(shard int) Log
}

// TooLargeError is the error of ShardLogs that take no batch of more than Limit bytes.
type TooLargeError struct{ Limit int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a message is past the topic's limit of %d bytes", e.Limit)
}
