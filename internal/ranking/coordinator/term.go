package coordinator

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// Term is one server's time as the leader.
type Term struct {
	*Coordinator
	// ctx ends with the term.
	ctx     context.Context
	records storage.SharedRecords

	// These are what one run leaves for the next. They belong to whoever has the coordinator's turn.
	gatherer gatherer
	derived  *catalogs.Derived
	chain    chain
}

// Lead begins a term that lasts until the context ends. In a cluster the records must come with the leader's lease.
// The caller must call End.
func (c *Coordinator) Lead(ctx context.Context, records storage.SharedRecords) *Term {
	c.isLeader.Store(true)
	t := &Term{Coordinator: c, ctx: ctx, records: records, derived: c.Catalog.NewDerived()}
	t.gatherer = gatherer{Options: &c.Options, derived: t.derived, last: make([]shardResult, len(c.Shards))}
	return t
}

// End waits for a run that is being made, and releases what the term has kept. The term's context must have ended.
func (t *Term) End() {
	_ = t.turn.Take(context.Background()) // it fails only with its context
	defer t.turn.Release()
	t.isLeader.Store(false)
	t.derived.Release()
	t.chain.reset()
	t.gatherer.release()
}

// Ping implements Leader.
func (t *Term) Ping(context.Context) error { return nil }

// Run implements Leader.
func (t *Term) Run(ctx context.Context, request Request) (*run.Record, error) {
	return t.inTurn(ctx, func(scope *refcount.Scope) (*run.Record, error) { return t.makeRun(t.ctx, request, scope) })
}

func (t *Term) makeRun(ctx context.Context, request Request, scope *refcount.Scope) (*run.Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := t.Catalog.Refresh(ctx, t.records); err != nil {
		return nil, err
	}
	current := t.Catalog.Current(scope)
	if err := current.CheckSound(); err != nil {
		return nil, err
	}
	version, err := t.derived.WithListings(ctx, current)
	if err != nil {
		return nil, err
	}
	listed, err := t.Catalog.Editions.Open(version, scope)
	if err != nil {
		return nil, err
	}

	settings := t.Env.Settings()
	// The shards hand each change over once, so unless this run succeeds, the next must rank all products.
	previous := t.chain.take(scope)
	counted, err := t.gatherer.gather(ctx, settings, version, shard.FamiliesOf(version, listed))
	t.dropScores(ctx)
	if err != nil {
		return nil, err
	}
	t.updateStatus(func(status *Status) { status.Ignored = counted.ignored })
	manifest := counted.manifest
	t.stamp(&manifest, settings)

	version.Described, err = t.derived.Described(ctx, counted.descriptionsMark, version.Categories, counted.descriptions)
	if err != nil {
		return nil, err
	}
	version, err = t.derived.WithSalesCategories(ctx, current, listed, version)
	if err != nil {
		return nil, err
	}
	manifest.Catalog = version
	edition, err := t.Catalog.Editions.Edition(version, scope)
	if err != nil {
		return nil, err
	}

	sizes, err := t.Files.Blobs().List()
	if err != nil {
		return nil, err
	}
	// A file that has gone can still be read here, but not after a restart or on another server.
	// Force is the way out where one has been damaged.
	if previous != nil && (request.Force || len(files.Missing(previous.run.Files(), sizes)) > 0) {
		previous = nil
	}
	delta := previous.deltaTo(manifest, edition, counted)
	mayRepeat := delta != nil && !counted.hasChanges && !request.IsDraft
	if mayRepeat && t.isCurrent(previous, delta, settings) {
		t.chain.put(previous)
		return previous.record, nil
	}
	next := &candidate{manifest: manifest, settings: settings, force: request.Force, isMidImport: request.isMidImport}
	if request.IsDraft {
		const detail = "it is the draft for a batch job, whose result is to go live in its place"
		next.checks = []run.Check{{Name: run.DraftCheck, Detail: detail}}
	}
	return t.writeAndPublish(ctx, next, delta, edition, counted, scope)
}

// writeAndPublish takes a nil delta where every product must be ranked.
func (t *Term) writeAndPublish(
	ctx context.Context, next *candidate, delta *run.Delta, edition *run.Edition, counted *counted,
	scope *refcount.Scope,
) (*run.Record, error) {
	isDelta := delta != nil && delta.IsWorthwhile()
	next.write = func(out io.Writer) (err error) {
		parallel.Background(func() {
			if isDelta {
				err = t.chain.writer.WriteDelta(out, delta)
			} else {
				err = t.chain.writer.WriteBase(out, next.manifest, edition.Catalog, counted.boards)
			}
		})
		return err
	}
	made, err := t.publish(ctx, t.records, next, scope)
	if err != nil {
		return nil, err
	}
	return made, t.chain.extend(t.Coordinator, made, next.settings)
}

// dropScores deletes the files that remote shards have sent. Those that are open stay readable.
func (t *Term) dropScores(ctx context.Context) {
	if t.Scores == nil {
		return
	}
	present, err := t.Scores.List()
	if err == nil {
		// A leader that has been deposed must leave its successor's alone.
		err = record.CheckLease(ctx, t.records)
	}
	if err == nil {
		err = t.Scores.Delete(slices.Collect(maps.Keys(present)))
	}
	t.Env.ReportFailure(env.SweepTask, err)
}

// ResetClocks takes every shard's clock back to its newest stored event. No run is made meanwhile, since a run sets
// them all to that of the latest.
func (t *Term) ResetClocks(ctx context.Context) error {
	if err := t.turn.Take(ctx); err != nil {
		return err
	}
	defer t.turn.Release()
	_, err := shard.All(ctx, t.Shards, func(_ int, s shard.Shard) (any, error) { return nil, s.ResetClock(ctx) })
	return err
}
