package shard

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// Options describe one shard.
type Options struct {
	Env    *env.Env
	Stores storage.Stores
	// Index and Placement say which of the log's lines the shard counts. A single server leaves them zero.
	Index     int
	Placement count.Placement
	// Partition is the shard's own folder in each table, or empty.
	Partition string
	// SweepGrace is how long a file must have been unused before it is swept.
	SweepGrace time.Duration
	// PollEvery is how often the log is read without a sign that it has grown.
	PollEvery time.Duration

	// Editions opens the catalogs that requests name.
	Editions *catalogs.Editions
	// Catalog, if not nil, returns the current one. The shard then keeps no description of a product that it has.
	Catalog func(*refcount.Scope) *catalogs.Snapshot
	// Rewrites has the jobs that Rewrite is given the ids of.
	Rewrites *rewrite.Queue
	// Recounting is shared by the shards of one server, so that their recounts do not all fill memory at once.
	Recounting wait.Turn
	// RunSoon is called when the counted lines have changed without any new event.
	RunSoon func()
}

// parts is what all of a local shard's types share.
type parts struct {
	Options
	counter counter
	log     *logTail
	archive *archive.Archiver
	// files are the checkpoint's.
	files *files.Set
	// namesPurgedAt is the time of the last purge that the shard has heard of.
	namesPurgedAt env.HighWater[order.Time]

	// These wake the goroutines.
	hasNewBatches   wait.Signal
	needsCheckpoint wait.Signal
}

// horizon returns the time from which events are kept, given all that have been accepted.
func (p *parts) horizon() order.Time { return p.Env.Horizon(p.log.newest.Load()) }

// isIncomplete reports whether the horizon reaches back to events that were dropped.
func (p *parts) isIncomplete(live *liveLines) bool { return p.Env.Horizon(live.newest) < live.keptFrom }

// checkLease fails for a shard that has been deposed. Its successor may have deleted its files and trimmed its log.
func (p *parts) checkLease(ctx context.Context) error {
	return record.CheckLease(ctx, p.Stores.Records)
}

func (p *parts) sweep(ctx context.Context) {
	_, err := p.files.Sweep(ctx)
	p.Env.ReportFailure(env.SweepTask, err)
}

// filterFrom returns the filter for lines that go live.
func (p *parts) filterFrom(since order.Time, scope *refcount.Scope) filter {
	if p.Catalog == nil {
		return filter{since: since, wantsDescription: func(string) bool { return true }}
	}
	current := p.Catalog(scope)
	p.namesPurgedAt.Raise(current.Version.NamesPurgedAt)
	return filter{since: since, wantsDescription: func(id string) bool { return !current.Describes(id) }}
}

// add counts a batch into the live lines.
func (p *parts) add(live *liveLines, batch *storage.Batch, wanted filter) error {
	live.described.purge(p.namesPurgedAt.Load())
	layersBefore := len(live.layers)
	uncounted, err := live.add(batch, wanted)
	if uncounted > 0 {
		p.Env.ReportUncounted(batch.Position, uncounted)
	}
	if len(live.layers) > layersBefore {
		p.needsCheckpoint.Send()
	}
	return err
}

// catchUp waits until all that the log has now is counted, or until the deadline. It reports whether that is so.
func (p *parts) catchUp(ctx context.Context, deadline time.Duration) (bool, error) {
	target, err := p.log.end(ctx, p.counter.position())
	p.hasNewBatches.Send()
	return p.counter.awaitPosition(ctx, deadline, target), err
}
