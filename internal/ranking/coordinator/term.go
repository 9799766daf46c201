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
	gatherer  gatherer
	derived   *catalogs.Derived
	workspace run.Workspace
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
	t.gatherer.release()
}

// Ping implements Leader.
func (t *Term) Ping(context.Context) error { return nil }

// Run implements Leader.
func (t *Term) Run(ctx context.Context, request Request) (*run.Record, error) {
	return t.inTurn(ctx, func(scope *refcount.Scope) (*run.Record, error) { return t.makeRun(t.ctx, request, scope) })
}

func (t *Term) makeRun(ctx context.Context, request Request, scope *refcount.Scope) (_ *run.Record, err error) {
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
	version := current.Version
	version.Products, err = t.derived.WithListings(ctx, current)
	if err != nil {
		return nil, err
	}
	listed, err := t.Catalog.Editions.Open(version.Products, version.Categories, scope)
	if err != nil {
		return nil, err
	}

	settings := t.Env.Settings()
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
	version.Products, err = t.derived.WithSalesCategories(ctx, current, listed, version)
	if err != nil {
		return nil, err
	}
	manifest.Catalog = version
	edition, err := t.Catalog.Editions.Edition(version, scope)
	if err != nil {
		return nil, err
	}

	next := &candidate{manifest: manifest, settings: settings, force: request.Force}
	next.write = func(out io.Writer) (err error) {
		parallel.Background(func() { err = t.workspace.Write(out, manifest, edition.Catalog, counted.boards) })
		return err
	}
	if request.IsDraft {
		const detail = "it is the draft for a batch job, whose result is to go live in its place"
		next.checks = []run.Check{{Name: run.DraftCheck, Detail: detail}}
	}
	return t.publish(ctx, t.records, next, scope)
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
