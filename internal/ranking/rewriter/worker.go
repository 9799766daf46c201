package rewriter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
)

// The pause between attempts doubles, up to maxRetryPause. Up to quietRetryPause, a delay is not yet reported.
const (
	quietRetryPause = 4 * env.RetryPause
	maxRetryPause   = 10 * time.Minute
)

// Worker works off the queue, on the server that leads.
type Worker struct {
	Env     *env.Env
	Queue   *rewrite.Queue
	Term    *coordinator.Term
	Imports *ingest.Imports
	// Records come with the leader's lease, in a cluster.
	Records storage.SharedRecords
	// LongJob is taken while the shards rewrite, so that no audit runs beside them.
	LongJob wait.Turn
	// Scrubber, if not nil, is a log that must be cleared after an erasure.
	Scrubber storage.Scrubber
}

// Run carries out the queued jobs until the context ends.
func (w *Worker) Run(ctx context.Context) {
	retries := &backoff.ExponentialBackOff{InitialInterval: env.RetryPause, Multiplier: 2, MaxInterval: maxRetryPause}
	for ctx.Err() == nil {
		job, err := w.next(ctx)
		if job == nil {
			w.Env.ReportFailure(env.RebuildTask, err)
			// Other servers add jobs too.
			wait.For(ctx, w.Queue.Submitted, pollEvery)
			continue
		}
		err = supervise.Catch(func() error { return w.carryOut(ctx, job) })
		if err == nil || ctx.Err() != nil {
			retries.Reset()
			continue
		}
		pause := retries.NextBackOff()
		// A shard that is starting or moving is no reason to send the caller away.
		if refusal.CodeOf(err) == refusal.Recovering && pause <= quietRetryPause {
			wait.Sleep(ctx, pause)
			continue
		}
		w.Env.ReportFailure(env.RebuildTask, err)
		w.holdUp(ctx, job.ID, err, pause)
	}
}

// next returns the first pending job, or nil.
func (w *Worker) next(ctx context.Context) (*rewrite.Job, error) {
	jobs, err := rewrite.ReadJobs(ctx, w.Records)
	if storage.IsLoss(err) {
		// Any change reports the damage, and starts an empty queue.
		return nil, w.Queue.Update(ctx, w.Records, func(*rewrite.Jobs) error { return nil })
	}
	if err != nil || len(jobs.Pending) == 0 {
		return nil, err
	}
	return &jobs.Pending[0], nil
}

// update changes a job, if it is still the first.
func (w *Worker) update(ctx context.Context, id string, change func(*rewrite.Jobs, *rewrite.Job)) error {
	return w.Queue.Update(ctx, w.Records, func(jobs *rewrite.Jobs) error {
		if len(jobs.Pending) > 0 && jobs.Pending[0].ID == id {
			change(jobs, &jobs.Pending[0])
		}
		return nil
	})
}

// holdUp tells those who wait why a job has stopped. It returns after the pause, or when a new request has come.
func (w *Worker) holdUp(ctx context.Context, id string, cause error, pause time.Duration) {
	failure, isRefusal := errors.AsType[*refusal.Error](cause)
	if !isRefusal {
		const message = "the stored events cannot be rewritten now, and the server's log says why"
		failure = &refusal.Error{Code: refusal.Recovering, Message: message}
	}
	if err := w.update(ctx, id, func(_ *rewrite.Jobs, job *rewrite.Job) { job.Failure = failure }); err != nil {
		w.Env.ReportFailure(env.RebuildTask, err)
		wait.For(ctx, w.Queue.Submitted, pause)
		return
	}
	for waited := time.Duration(0); waited < pause && wait.For(ctx, w.Queue.Submitted, pollEvery); waited += pollEvery {
		if job, err := w.next(ctx); err == nil && (job == nil || job.Failure == nil) {
			return
		}
	}
}

func (w *Worker) carryOut(ctx context.Context, job *rewrite.Job) error {
	if job.Failure != nil {
		if err := w.update(ctx, job.ID, func(_ *rewrite.Jobs, job *rewrite.Job) { job.Failure = nil }); err != nil {
			return err
		}
	}
	if job.Change != nil {
		w.Env.Logger.Info("rewriting stored events", "job", job.ID)
		if err := w.apply(ctx, job); err != nil {
			return err
		}
	}
	if w.Scrubber != nil && job.IsErasure {
		if err := w.Scrubber.Scrub(ctx); err != nil {
			return err
		}
	}
	return w.update(ctx, job.ID, func(jobs *rewrite.Jobs, job *rewrite.Job) {
		w.Env.Logger.Info("stored events are rewritten", "job", job.ID, "records", job.Records, "files", job.Files)
		jobs.FinishFirst()
	})
}

// apply has every shard apply a job's change, makes a run, and removes the change from the queue.
func (w *Worker) apply(ctx context.Context, job *rewrite.Job) error {
	if err := w.markImport(ctx, job.Change, ingest.ImportUndoing); err != nil {
		return err
	}
	counts, err := w.rewriteShards(ctx, job.ID)
	if err != nil {
		return err
	}
	runID, err := w.rankAfter(ctx, job.Change)
	if err != nil {
		return err
	}
	if err := w.markImport(ctx, job.Change, ingest.ImportUndone); err != nil {
		return err
	}
	return w.update(ctx, job.ID, func(jobs *rewrite.Jobs, job *rewrite.Job) {
		job.Change = nil
		job.Counts = counts
		job.RunID = runID
		if job.IsErasure {
			jobs.LastErasure = job.ID
		}
	})
}

// markImport does nothing for a change that undoes no import.
func (w *Worker) markImport(ctx context.Context, change *rewrite.Change, state ingest.ImportState) error {
	if change.ImportID == "" {
		return nil
	}
	return w.Imports.SetState(ctx, change.ImportID, state)
}

func (w *Worker) rewriteShards(ctx context.Context, id string) (sum rewrite.Counts, _ error) {
	if err := w.LongJob.Take(ctx); err != nil {
		return sum, err
	}
	defer w.LongJob.Release()
	// The scores that shards have sent for earlier audits have hashes of buyers, and are otherwise kept for a while.
	blobs := w.Term.Files.Blobs()
	present, err := blobs.List()
	if err != nil {
		return sum, err
	}
	maps.DeleteFunc(present, func(name string, _ int64) bool { return !strings.HasPrefix(name, shard.RecountPrefix) })
	results, err := shard.All(ctx, w.Term.Shards, func(_ int, s shard.Shard) (rewrite.Counts, error) {
		return s.Rewrite(ctx, id)
	})
	if err != nil {
		return sum, err
	}
	for _, counts := range results {
		sum.Add(counts)
	}
	if len(present) == 0 {
		return sum, nil
	}
	return sum, blobs.Delete(slices.Collect(maps.Keys(present)))
}

// rankAfter makes a run of the rewritten events. It makes none for a purge of names, which has made its own.
func (w *Worker) rankAfter(ctx context.Context, applied *rewrite.Change) (runID string, _ error) {
	if applied.NamesThrough > 0 {
		return "", nil
	}
	changesCounts := !applied.IsErasure()
	if changesCounts && w.Env.IsEventClock {
		// The newest events may have been dropped.
		if err := w.Term.ResetClocks(ctx); err != nil {
			return "", err
		}
	}
	// A shift is what was asked for, but a pin stays.
	made, err := w.Term.Run(ctx, coordinator.Request{Force: changesCounts && !w.Term.Runs.History().Pinned})
	if err != nil {
		return "", err
	}
	return made.ID, nil
}
