package shard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// checkpointer makes every change to the checkpoint.
type checkpointer struct {
	*parts
	// mutex lets one checkpoint be made at a time. It also guards backfill.
	mutex    sync.Mutex
	backfill backfill
}

// run checkpoints from time to time, and when it is asked to, until the context ends. It calls onDone after each.
func (c *checkpointer) run(ctx context.Context, onDone func()) {
	c.counter.awaitLoaded(ctx)
	for pause := time.Duration(0); wait.For(ctx, c.needsCheckpoint, pause); {
		settings := c.Env.Settings()
		pause = min(settings.CheckpointEvery, settings.ArchiveEvery)
		isDone := c.maintain(ctx)
		onDone()
		c.sweep(ctx)
		if !isDone {
			pause = min(pause, 5*env.RetryPause)
			wait.Sleep(ctx, env.RetryPause)
		}
	}
}

func (c *checkpointer) maintain(ctx context.Context) (isDone bool) {
	defer c.Env.BeginHeavyWork()()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	backfillErr := c.fillBack(ctx)
	c.Env.ReportFailure(env.RebuildTask, backfillErr)
	err := c.write(ctx, true)
	c.Env.ReportFailure(env.CheckpointTask, err)
	return backfillErr == nil && err == nil
}

// save stores what is only in memory, and merges nothing that is stored.
func (c *checkpointer) save(ctx context.Context) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.write(ctx, false)
}

// capture is the live lines at one moment.
type capture struct {
	checkpoint
	layers layers
	since  order.Time
	// descriptions is their encoding if they have changed. They then had descriptionsVersion.
	descriptions        []byte
	descriptionsVersion int64
	isChanged           bool
}

// capture returns an unchanged one while the checkpoint is being loaded.
func (c *checkpointer) capture(scope *refcount.Scope) (taken capture, err error) {
	c.counter.locked(func(live *liveLines) {
		if !live.isLoaded {
			return
		}
		err = live.seal()
		taken.since = c.Env.Horizon(live.newest)
		live.trimDescriptions(taken.since)
		live.layers.retain(scope)
		taken.layers = slices.Clone(live.layers)
		taken.checkpoint = live.checkpoint()
		taken.Described = live.saved.Described
		taken.descriptionsVersion = live.described.version
		if live.described.version != live.described.savedVersion {
			taken.descriptions = live.described.encode()
		}
		hasMoved := live.position != live.saved.Position || live.keptFrom != live.saved.KeptFrom
		taken.isChanged = hasMoved || taken.descriptions != nil
	})
	return taken, err
}

// write needs the lock. With compacts it also merges stored layers, and rewrites those that the horizon has passed.
func (c *checkpointer) write(ctx context.Context, compacts bool) error {
	var scope refcount.Scope
	defer scope.Release()
	taken, err := c.capture(&scope)
	if err != nil {
		return err
	}
	groups := taken.layers.planMerges(taken.since, compacts)
	if !taken.isChanged && !slices.ContainsFunc(groups, func(g mergeGroup) bool { return g.isWritten }) {
		return nil
	}
	merged, isTrimmed, err := writeMerges(ctx, c.files, groups, taken.since, &scope)
	if errors.Is(err, stored.ErrDamaged) {
		c.Env.ReportDamage(countAgain, err)
		c.loadNext(checkpoint{})
	}
	if err != nil {
		return err
	}
	next := taken.checkpoint
	next.Layers = merged.names()
	if isTrimmed {
		next.KeptFrom = max(next.KeptFrom, taken.since)
	}
	if taken.descriptions != nil {
		if err := next.putDescriptions(ctx, c.files, taken.descriptions, &scope); err != nil {
			return err
		}
	}
	if err := record.Put(ctx, c.Stores.Records, checkpointRecord, next); err != nil {
		return err
	}
	c.counter.update(func(live *liveLines) {
		sealedSince := live.layers[len(taken.layers):]
		live.setLayers(slices.Concat(merged, sealedSince))
		live.saved = next
		live.described.savedVersion = taken.descriptionsVersion
		if isTrimmed {
			live.noteDropped(taken.since)
		}
	})
	return nil
}

// loadNext has the follower drop the live lines, and start from a checkpoint as it does after a restart.
func (c *checkpointer) loadNext(next checkpoint) {
	c.counter.update(func(live *liveLines) {
		live.isLoaded = false
		live.saved = next
	})
	c.hasNewBatches.Send()
}

// replace stores another checkpoint, and returns once it is loaded or the context has ended.
func (c *checkpointer) replace(ctx context.Context, next checkpoint) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.counter.awaitLoaded(ctx) {
		return ctx.Err()
	}
	if err := record.Put(ctx, c.Stores.Records, checkpointRecord, next); err != nil {
		return err
	}
	c.backfill = backfill{}
	c.loadNext(next)
	c.counter.awaitLoaded(ctx)
	return nil
}

// resetClock takes the time of the newest event from what is stored now. The horizon then moves back with it, and a
// backfill counts the events that it has come to need.
func (c *checkpointer) resetClock(ctx context.Context) error {
	if !c.counter.awaitLoaded(ctx) {
		return ctx.Err()
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	position := c.archive.Through()
	newest := max(c.archive.Newest(), c.archive.NewestExpired())
	var counted int64
	c.counter.update(func(live *liveLines) {
		counted = live.position
		live.newest = newest
		c.log.newest.Reset(newest)
	})
	// Counting raises the clock for later batches, but not again for those that it has already had from the log.
	visitor := archive.Visitor{
		Batch: func(batch *storage.Batch) error {
			position = batch.Position
			newest = max(newest, batch.Newest)
			return nil
		},
		Lost: func(_, last int64, _ error) { position = max(position, last) },
	}
	for before := int64(-1); position < counted && position > before; {
		before = position
		if err := c.archive.Read(ctx, position, visitor); err != nil {
			return err
		}
	}
	c.counter.update(func(live *liveLines) {
		live.newest = max(live.newest, newest)
		live.saved.Newest = live.newest
		c.log.newest.Raise(live.newest)
	})
	c.needsCheckpoint.Send()
	return record.Put(ctx, c.Stores.Records, checkpointRecord, c.counter.lastCheckpoint())
}
