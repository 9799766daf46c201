package shard

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
)

// logTail knows how far a shard's log has got, and how much of it waits to be counted.
type logTail struct {
	env *env.Env
	log storage.Log
	// isShared is set where other servers append to the log.
	isShared bool
	// lastAtStart is the log's last position when the shard was opened.
	lastAtStart int64

	last env.HighWater[int64]
	// newest is the time of the newest event that has been accepted.
	newest env.HighWater[order.Time]
	// backlogBytes counts what this server has appended, and is not yet counted.
	backlogBytes atomic.Int64
	// backlogSince is when the backlog last began.
	backlogSince env.HighWater[order.Time]
	// furthest is the last position that has left the backlog. Only the follower uses it.
	furthest int64
}

func (t *logTail) append(ctx context.Context, batch storage.Batch) error {
	position, err := t.log.Append(ctx, batch)
	if err != nil {
		return err
	}
	size := int64(len(batch.Data))
	if t.backlogBytes.Add(size) == size {
		t.backlogSince.Reset(batch.Stored)
	}
	t.newest.Raise(batch.Newest)
	t.last.Raise(position)
	return nil
}

// noteCounted takes a batch out of the backlog, unless it is being counted a second time.
func (t *logTail) noteCounted(batch *storage.Batch) {
	if !t.isShared && batch.Position > max(t.lastAtStart, t.furthest) {
		t.furthest = batch.Position
		t.backlogBytes.Add(-int64(len(batch.Data)))
	}
}

// end returns the log's last position, given how far it is counted. After an error it returns 0.
func (t *logTail) end(ctx context.Context, counted int64) (int64, error) {
	if !t.isShared {
		return t.last.Load(), nil
	}
	state, err := t.log.State(ctx)
	if err != nil {
		return 0, err
	}
	if known := t.last.Load(); state.Last > known && counted >= known {
		t.backlogSince.Reset(t.env.WallTime())
	}
	t.last.Raise(state.Last)
	return state.Last, nil
}

// lag returns about how long the oldest batch that is not yet counted has waited.
func (t *logTail) lag(live *liveLines) time.Duration {
	if live.position >= t.last.Load() {
		return 0
	}
	since := live.behindSince
	if live.position >= t.lastAtStart {
		since = max(since, t.backlogSince.Load())
	}
	return time.Duration(t.env.WallTime()-since) * time.Millisecond
}
