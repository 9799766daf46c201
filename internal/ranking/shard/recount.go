package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
)

// spillRows is where a recount moves its lines from memory to files.
const spillRows = 4 << 20

// recount counts stored events from nothing, apart from the live lines and trusting none of them.
type recount struct {
	lines
	shard  *parts
	wanted filter
	// pins keeps the files that the recount has written.
	pins       refcount.Scope
	hasSpilled bool
	// loss is about the first batches that could not be read.
	loss error
}

// newRecount takes any regions that must be told apart. The recount's lines are valid until the scope is released.
func (p *parts) newRecount(ctx context.Context, wanted filter, regions []string, scope *refcount.Scope) *recount {
	r := &recount{shard: p, wanted: wanted}
	r.index = p.Index
	r.placement = p.Placement
	r.labels = labelPolicy{p.Env}.renew(&p.counter, regions)
	scope.Defer(func() {
		r.mappings.Release()
		r.pins.Release()
		if r.hasSpilled {
			p.sweep(ctx)
		}
	})
	return r
}

func (r *recount) noteLoss(first, last int64, err error) {
	r.loss = cmp.Or(r.loss, fmt.Errorf("the batches %d to %d cannot be read: %w", first, last, err))
	r.noteLost(first, last)
}

// countTo goes on up to a position, and seals what it has counted.
func (r *recount) countTo(ctx context.Context, through int64) error {
	history := r.shard.archive.History
	visitor := archive.Visitor{
		Batch: func(batch *storage.Batch) error { return r.countBatch(ctx, batch, through) },
		Lost:  r.noteLoss,
	}
	for before := int64(-1); r.position < through; {
		if r.position == before {
			return archive.LogLacks(before)
		}
		before = r.position
		if history.WillSkip(before, r.wanted.since) {
			r.noteDropped(r.wanted.since)
		}
		err := history.ReadSince(ctx, before, r.wanted.since, visitor)
		if err != nil && !errors.Is(err, archive.ErrStop) {
			return err
		}
	}
	return r.seal()
}

func (r *recount) countBatch(ctx context.Context, batch *storage.Batch, through int64) error {
	if batch.Position > through {
		r.position = through
		return archive.ErrStop
	}
	_, err := r.add(batch, r.wanted)
	if errors.Is(err, stored.ErrDamaged) {
		r.noteLoss(batch.Position, batch.Position, err)
	} else if err != nil {
		return err
	}
	r.position = batch.Position
	r.newest = max(r.newest, batch.Newest)
	if r.tailEvents == 0 && rowsIn(r.layers.unsaved()) >= spillRows {
		return r.spill(ctx)
	}
	return ctx.Err()
}

// spill stores the layers that are in memory.
func (r *recount) spill(ctx context.Context) error {
	var scope, pins refcount.Scope
	defer scope.Release()
	r.hasSpilled = true
	since := r.wanted.since
	merged, _, err := writeMerges(ctx, r.shard.files, r.layers.planMerges(since, true), since, &scope)
	if err != nil {
		return err
	}
	r.setLayers(merged)
	r.shard.files.Pin(&pins, merged.names()...)
	r.pins.Replace(&pins)
	return nil
}

// store writes all the lines to files, and returns their checkpoint.
func (r *recount) store(ctx context.Context) (checkpoint, error) {
	if err := r.spill(ctx); err != nil {
		return checkpoint{}, err
	}
	result := r.checkpoint()
	result.Layers = r.layers.names()
	if len(r.described.products) == 0 {
		return result, nil
	}
	err := result.putDescriptions(ctx, r.shard.files, r.described.encode(), &r.pins)
	return result, err
}

// Recount implements Shard.
func (l *Local) Recount(ctx context.Context, request *CountRequest, _ *refcount.Scope) (*Scores, error) {
	boards, err := request.ParseBoards()
	if err != nil {
		return nil, err
	}
	since := config.HorizonOfAll(slices.Values(boards), request.At)
	var scope refcount.Scope
	defer scope.Release()
	wanted := filter{since: since}
	jobs := jobsOf(boards, request.At, request.Regions)
	if request.Report != nil {
		since = request.Report.Since
		wanted = l.filterFrom(since, &scope)
		jobs[0].Views = request.Report.Views
	}
	if err := l.archive.CheckKept(since); err != nil {
		return nil, err
	}
	// The catalog is opened now, since its file may be swept during a long count.
	if _, err := l.Editions.Open(request.Families.Catalog, &scope); err != nil {
		return nil, err
	}
	if err := l.Recounting.Take(ctx); err != nil {
		return nil, err
	}
	scope.Defer(l.Recounting.Release)
	r := l.newRecount(ctx, wanted, request.Regions, &scope)
	r.described.purge(max(request.NamesPurgedAt, l.namesPurgedAt.Load()))
	if err := r.countTo(ctx, request.Position); err != nil {
		return nil, err
	}
	// Files may have expired meanwhile.
	if err := l.archive.CheckKept(since); err != nil {
		return nil, err
	}
	stack := r.stack(since, &scope)
	stack.Families, err = l.openFamilies(&stack, boards, request.Families, nil, &scope)
	if err != nil {
		return nil, err
	}
	scores := &Scores{
		Partials:    stack.Count(jobs).Partials,
		HasLineKeys: stack.Families != nil && stack.Families.HasLineKeys,
	}
	if len(r.described.products) > 0 {
		scores.Descriptions = r.described.encode()
	}
	if r.loss != nil {
		scores.Loss = r.loss.Error()
	}
	return scores, nil
}

// Rebuild implements Shard. Events are taken and counted meanwhile.
func (l *Local) Rebuild(ctx context.Context, allowsLoss bool) error {
	if err := l.Recounting.Take(ctx); err != nil {
		return err
	}
	defer l.Recounting.Release()
	if allowsLoss {
		if err := l.flush(ctx); err != nil {
			return err
		}
		if err := l.archive.ForgetLosses(ctx); err != nil {
			return err
		}
	}
	if err := l.replaceLines(ctx, allowsLoss); err != nil {
		return err
	}
	l.counter.awaitPosition(ctx, countTimeout, l.log.last.Load())
	l.Env.ReportFailure(env.HourlyTask, l.hourly.Update(ctx, archive.Everything))
	return nil
}

func (l *Local) replaceLines(ctx context.Context, allowsLoss bool) error {
	l.Env.Logger.Info("rebuilding the live state from stored events")
	var scope refcount.Scope
	defer scope.Release()
	r := l.newRecount(ctx, l.filterFrom(l.horizon(), &scope), nil, &scope)
	r.described.purge(l.namesPurgedAt.Load())
	// The second round takes what has come during the first, so that the follower has little to count again.
	// Neither goes further than the follower has, which keeps the size of the backlog true.
	for range 2 {
		if _, err := l.catchUp(ctx, l.Env.Settings().LagDeadline); err != nil {
			return err
		}
		if err := r.countTo(ctx, l.counter.position()); err != nil {
			return err
		}
	}
	if r.loss != nil && !allowsLoss {
		return refusal.New(refusal.ArchiveDamaged, "%v. The live state may still have those events, so it stays; "+
			"restore the file from a backup, or rebuild without them with --force", r.loss)
	}
	next, err := r.store(ctx)
	if err != nil {
		return err
	}
	next.Newest = max(next.Newest, l.log.newest.Load())
	if err := l.checkpointer.replace(ctx, next); err != nil {
		return err
	}
	l.scorer.keepExplained(nil)
	l.Env.Logger.Info("the live state is rebuilt", "position", r.position, "lost_batches", r.lostBatches)
	return nil
}
