package shard

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
)

// follower loads the checkpoint, and then counts each batch of the log in order. Only it moves the live position.
type follower struct{ *parts }

func (f follower) run(ctx context.Context) {
	var isLoaded bool
	hasRoom := func(live *liveLines) bool {
		isLoaded = live.isLoaded
		return !isLoaded || rowsIn(live.layers.unsaved()) < maxUnsavedRows
	}
	for f.counter.await(ctx, hasRoom) && ctx.Err() == nil {
		before := f.counter.position()
		var err error
		if isLoaded {
			err = f.countMore(ctx, before)
		} else {
			err = f.load(ctx)
		}
		f.Env.ReportFailure(env.CountTask, err)
		if err != nil {
			wait.Sleep(ctx, env.RetryPause)
		} else if isLoaded && f.counter.position() == before {
			wait.For(ctx, f.hasNewBatches, f.PollEvery)
		}
	}
}

// load reads and checks every file of the checkpoint, which is why a server does not wait for it as it starts.
func (f follower) load(ctx context.Context) error {
	var scope refcount.Scope
	defer scope.Release()
	saved := f.counter.lastCheckpoint()
	opened, described, err := saved.open(ctx, f.Stores.Blobs, &scope)
	if storage.IsLoss(err) {
		if err := f.checkLease(ctx); err != nil {
			return err
		}
		f.Env.ReportDamage(countAgain, err)
		saved = checkpoint{}
		opened = nil
		described = descriptions{}
	} else if err != nil {
		return err
	}
	labels := labelPolicy{f.Env}.resume(&saved)
	f.counter.update(func(live *liveLines) {
		// The coordinator must not take these descriptions for those that it has.
		described.edition += live.described.edition + 1
		live.mappings.Release()
		live.lines = lines{
			index:       f.Index,
			placement:   f.Placement,
			position:    saved.Position,
			newest:      saved.Newest,
			lostBatches: saved.LostBatches,
			keptFrom:    saved.KeptFrom,
			labels:      labels,
			described:   described,
		}
		live.setLayers(opened)
		live.saved = saved
		live.isLoaded = true
		live.loads++
	})
	return nil
}

func (f follower) countMore(ctx context.Context, after int64) error {
	since := f.horizon()
	// This comes first, since a checkpoint may be made at any moment.
	if f.archive.WillSkip(after, since) {
		f.counter.update(func(live *liveLines) { live.noteDropped(since) })
	}
	return f.archive.ReadSince(ctx, after, since, archive.Visitor{
		Batch: func(batch *storage.Batch) error { return f.countBatch(ctx, batch) },
		Lost:  f.skipLost,
	})
}

func (f follower) countBatch(ctx context.Context, batch *storage.Batch) (err error) {
	var scope refcount.Scope
	defer scope.Release()
	wanted := f.filterFrom(0, &scope)
	f.counter.update(func(live *liveLines) {
		newest := max(live.newest, batch.Newest)
		wanted.since = f.Env.Horizon(newest)
		err = f.add(live, batch, wanted)
		if err == nil {
			live.position = batch.Position
			live.newest = newest
			live.behindSince = batch.Stored
			f.log.newest.Raise(newest)
		}
	})
	if errors.Is(err, stored.ErrDamaged) {
		if err := f.checkLease(ctx); err != nil {
			return err
		}
		f.skipLost(batch.Position, batch.Position, err)
	} else if err != nil {
		return err
	}
	f.log.noteCounted(batch)
	return nil
}

// skipLost goes on past batches that cannot be read, since stopping would freeze the lists for good.
func (f follower) skipLost(first, last int64, err error) {
	f.Env.ReportDamage("its events are left out; send them again, or restore a backup", err)
	f.counter.update(func(live *liveLines) { live.noteLost(first, last) })
}
