package shard

import (
	"context"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/order"
)

const (
	// maxUnsavedRows is where counting waits for a checkpoint, so that a stuck disk cannot exhaust memory.
	maxUnsavedRows = 8 << 20
	// maxUnsavedLayers is where a count asks for a checkpoint.
	maxUnsavedLayers = 16
)

// counter is the live lines behind their lock. Other types see its state only within locked, update and await.
type counter struct {
	mutex sync.Mutex
	// changed, if not nil, is closed at the next update.
	changed chan struct{}
	state   liveLines
}

// liveLines are the lines that follow the log.
type liveLines struct {
	lines
	// isLoaded is false until the checkpoint's files are checked, and again once another checkpoint is to be loaded.
	isLoaded bool
	// loads counts how often that has been done.
	loads int64
	// saved is the last checkpoint.
	saved checkpoint
	// behindSince is about when the oldest batch that is not yet counted was accepted.
	behindSince order.Time
}

// locked runs work under the lock. It is for reading, and for changes that nothing waits for.
func (c *counter) locked(work func(*liveLines)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	work(&c.state)
}

// update makes a change, and wakes what waits for one.
func (c *counter) update(change func(*liveLines)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change(&c.state)
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// await reports whether a condition has come true before the context ended.
func (c *counter) await(ctx context.Context, condition func(*liveLines) bool) bool {
	for {
		var isTrue bool
		var changed chan struct{}
		c.locked(func(live *liveLines) {
			isTrue = condition(live)
			if c.changed == nil {
				c.changed = make(chan struct{})
			}
			changed = c.changed
		})
		if isTrue {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// awaitFor is await with a timeout.
func (c *counter) awaitFor(ctx context.Context, timeout time.Duration, condition func(*liveLines) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return c.await(ctx, condition)
}

// awaitPosition reports whether the log has been counted up to a position within the timeout.
func (c *counter) awaitPosition(ctx context.Context, timeout time.Duration, target int64) bool {
	return c.awaitFor(ctx, timeout, func(live *liveLines) bool { return live.isLoaded && live.position >= target })
}

func (c *counter) awaitLoaded(ctx context.Context) bool {
	return c.await(ctx, func(live *liveLines) bool { return live.isLoaded })
}

func (c *counter) position() (position int64) {
	c.locked(func(live *liveLines) { position = live.position })
	return position
}

func (c *counter) lastCheckpoint() (saved checkpoint) {
	c.locked(func(live *liveLines) { saved = live.saved })
	return saved
}

// checkpointed returns the last position that the checkpoint covers.
func (c *counter) checkpointed() int64 { return c.lastCheckpoint().Position }
