package shard

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// backfillTimeout lets a small shop's run wait for a longer window, and so never be incomplete.
const backfillTimeout = 2 * time.Second

// Local is a shard that this server counts.
type Local struct {
	*parts
	checkpointer *checkpointer
	scorer       *scorer
	hourly       *archive.HourlyTable
	// rewriting lets one rewrite be applied at a time, since a new coordinator may ask again meanwhile.
	rewriting wait.Turn

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open reads a shard's records. It counts nothing until Start.
func Open(ctx context.Context, options Options) (_ *Local, err error) {
	p := &parts{
		Options:         options,
		log:             &logTail{env: options.Env, isShared: options.Placement.Shards > 0},
		hasNewBatches:   wait.NewSignal(),
		needsCheckpoint: wait.NewSignal(),
	}
	p.files = files.NewSet(files.Options{
		Blobs:   options.Stores.Blobs,
		Folders: storage.ShardFolders,
		InUse:   p.filesInUse,
		Grace:   options.SweepGrace,
		Now:     options.Env.Now,
	})
	p.archive, err = archive.Open(ctx, archive.Options{
		Env:         options.Env,
		Stores:      options.Stores,
		Shard:       options.Index,
		Placement:   options.Placement,
		Partition:   options.Partition,
		SweepGrace:  options.SweepGrace,
		NewestEvent: p.log.newest.Load,
	})
	if err != nil {
		return nil, err
	}
	if err := p.readPositions(ctx); err != nil {
		return nil, err
	}
	l := &Local{
		parts:        p,
		checkpointer: &checkpointer{parts: p},
		scorer:       newScorer(p),
		rewriting:    wait.NewTurn(),
		stop:         func() {},
	}
	l.hourly, err = archive.OpenHourlyTable(ctx, p.archive, hourlyLines{p})
	return l, err
}

func (p *parts) readPositions(ctx context.Context) error {
	var saved checkpoint
	err := record.Get(ctx, p.Stores.Records, checkpointRecord, &saved)
	if storage.IsLoss(err) {
		p.Env.ReportDamage(countAgain, err)
		saved = checkpoint{}
	} else if err != nil {
		return err
	}
	p.counter.locked(func(live *liveLines) {
		live.saved = saved
		live.newest = saved.Newest
		live.labels = count.NewLabels(nil, nil)
		live.behindSince = p.Env.WallTime()
	})
	p.log.log = p.archive.Log()
	state, err := p.log.log.State(ctx)
	p.log.lastAtStart = state.Last
	p.log.last.Reset(state.Last)
	p.log.newest.Reset(max(state.Newest, saved.Newest, p.archive.Newest()))
	return err
}

func (p *parts) filesInUse(ctx context.Context) ([]string, error) {
	names, err := FilesInUse(ctx, p.Stores.Records)
	saved := p.counter.lastCheckpoint()
	return slices.Concat(names, saved.files()), err
}

// Start begins to count, checkpoint and archive in the background, until Close.
func (l *Local) Start(ctx context.Context) {
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	start := func(name string, worker func(context.Context)) {
		l.workers.Go(func() { supervise.Restart(ctx, l.Env.Logger, name, worker) })
	}
	checkpointed := wait.NewSignal()
	start("counting", follower{l.parts}.run)
	start("checkpoints", func(ctx context.Context) { l.checkpointer.run(ctx, checkpointed.Send) })
	start("archive", func(ctx context.Context) { l.maintainArchive(ctx, checkpointed) })
	start("labels", l.renewLabels)
	start("log", l.watchLog)
}

// Close stops the background work, and makes a last checkpoint if the context allows. The stores stay open.
func (l *Local) Close(ctx context.Context) error {
	l.stop()
	l.workers.Wait()
	defer l.Discard()
	if err := l.checkpointer.save(ctx); err != nil {
		return err
	}
	_, err := l.files.Sweep(ctx)
	return err
}

// Discard releases the mapped files of a shard that does no background work, and stores nothing.
func (l *Local) Discard() {
	l.scorer.close()
	l.counter.update(func(live *liveLines) {
		live.isLoaded = false
		live.setLayers(nil)
	})
}

// Verify loads the checkpoint of a shard that has not been started.
func (l *Local) Verify(ctx context.Context) error { return follower{l.parts}.load(ctx) }

// Reconfigure has the shard act on new settings, such as a longer window.
func (l *Local) Reconfigure() { l.needsCheckpoint.Send() }

// watchLog keeps the status true of a log that others append to.
func (l *Local) watchLog(ctx context.Context) {
	for wait.Sleep(ctx, 5*time.Second) {
		_, _ = l.log.end(ctx, l.counter.position()) // counting reports the same failure
	}
}

// Ping implements Shard.
func (l *Local) Ping(context.Context) error { return nil }

// CatchUp implements Shard.
func (l *Local) CatchUp(ctx context.Context, deadline time.Duration) (_ *Progress, err error) {
	// Without the log, what is counted is all that there is to give.
	hasCaughtUp, logErr := l.catchUp(ctx, deadline)
	l.counter.awaitFor(ctx, backfillTimeout, func(live *liveLines) bool {
		isIncomplete := l.isIncomplete(live)
		if isIncomplete {
			l.needsCheckpoint.Send()
		}
		return !isIncomplete
	})
	var scope refcount.Scope
	defer scope.Release()
	progress := &Progress{IsBehind: !hasCaughtUp || logErr != nil}
	var crowded count.Stack
	l.counter.locked(func(live *liveLines) {
		if !live.isLoaded {
			err = errLoading(l.Index)
			return
		}
		progress.Position = live.position
		progress.Newest = live.newest
		progress.Regions, _ = live.labels.Names()
		if len(progress.Regions) > config.MaxRankedRegions {
			err = live.seal()
			crowded = live.stack(l.Env.Horizon(live.newest), &scope)
		}
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if crowded.Labels != nil {
		progress.Regions = crowded.RegionsBySize()
	}
	return progress, nil
}

// ResetClock implements Shard.
func (l *Local) ResetClock(ctx context.Context) error { return l.checkpointer.resetClock(ctx) }

// Append adds a batch to a single server's log, and returns once it is durable.
func (l *Local) Append(ctx context.Context, batch storage.Batch) error {
	err := l.log.append(ctx, batch)
	l.hasNewBatches.Send()
	return err
}

// CheckRoom refuses if counting has fallen too far behind what Append has taken.
func (l *Local) CheckRoom() error {
	limit := l.Env.Settings().MaxBacklogBytes
	if l.log.backlogBytes.Load() <= limit {
		return nil
	}
	return refusal.New(refusal.Overloaded,
		"more than the limit of %d bytes of events wait to be counted; send these again shortly", limit)
}

// Newest returns the time of the newest event that has been accepted.
func (l *Local) Newest() order.Time { return l.log.newest.Load() }

// Status sums up the shards that a server counts.
type Status struct {
	// These are positions in the logs, added up.
	Appended     int64
	Counted      int64
	Checkpointed int64
	Archived     int64
	// LostBatches counts those that could not be read back.
	LostBatches  int64
	BacklogBytes int64
	// Lag is about how long the oldest batch that is not yet counted has waited.
	Lag            time.Duration
	RememberedRows int
	// IsRebuilding is set while a horizon reaches back to events that were dropped.
	IsRebuilding bool
}

// AddStatus adds the shard to a status, and the bytes in each of its folders to some totals.
func (l *Local) AddStatus(status *Status, diskBytes map[string]int64) {
	l.files.AddSizes(diskBytes)
	l.archive.AddSizes(diskBytes)
	l.hourly.AddSizes(diskBytes)
	status.Archived += l.archive.Through()
	status.BacklogBytes += max(l.log.backlogBytes.Load(), 0)
	l.counter.locked(func(live *liveLines) {
		status.Appended += max(l.log.last.Load(), live.position)
		status.Counted += live.position
		status.Checkpointed += live.saved.Position
		status.LostBatches += live.lostBatches
		status.RememberedRows += live.tailEvents + rowsIn(live.layers.contents())
		status.IsRebuilding = status.IsRebuilding || l.isIncomplete(live)
		status.Lag = max(status.Lag, l.log.lag(live))
	})
}
