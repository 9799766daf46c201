// Package rewriter erases buyers, purges product names and undoes imports. Each of those rewrites stored history:
//
//  1. Any server puts the request in the queue. Only then is it acknowledged.
//  2. The leader has each shard move its log into the archive, replace the files that the request changes, count the
//     archive again, and delete all that it had before.
//  3. A run is made, and the change is removed from the queue.
//  4. After an erasure the log's database is cleared of deleted rows. Then the job is done.
//
// The invariant is that a job stays in the queue until its last step has ended, and that every step may be repeated.
// So after a crash, or when a shard or the lead moves, whoever takes over just starts the first job again.
// Each shard notes its progress in the index of its archive, which spares it the work that it has done.
package rewriter

import (
	"cmp"
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

// pollEvery is how often the queue is read by those who wait for another server.
const pollEvery = 500 * time.Millisecond

// Rewriter takes requests on any server, and waits for their results.
type Rewriter struct {
	Env      *env.Env
	Queue    *rewrite.Queue
	Leader   coordinator.Leader
	Runs     *serving.Store
	Catalog  *catalogs.Store
	Imports  *ingest.Imports
	BuyerKey *ingest.BuyerKey
	// Stopping ends when the server begins to stop.
	Stopping context.Context
}

// Result is that of a job.
type Result struct {
	rewrite.Counts
	// Run was made afterwards.
	Run *run.Record
}

// EraseBuyers removes some buyers' ids or addresses from the stored events and from all that was counted of them.
// It returns when that is done. The work is durable, and goes on even if the caller leaves.
func (r *Rewriter) EraseBuyers(ctx context.Context, buyers []string) (*Result, error) {
	change := rewrite.Change{Buyers: rewrite.NewBuyers(buyers, r.BuyerKey.NewHasher().StoredID)}
	id, err := r.Queue.Submit(context.WithoutCancel(ctx), change)
	if err != nil {
		return nil, err
	}
	return r.await(ctx, id)
}

// PurgeNames forgets, durably, the product names that all sales so far have supplied, and makes a run.
// It then waits until the names have left the stored events too.
func (r *Rewriter) PurgeNames(ctx context.Context) (*run.Record, error) {
	at, err := r.Catalog.PurgeNames(ctx)
	if err != nil {
		return nil, err
	}
	r.Env.Logger.WarnContext(ctx, "the product names that sales have supplied are purged")
	id, err := r.Queue.Submit(ctx, rewrite.Change{NamesThrough: at})
	if err != nil {
		return nil, err
	}
	// The run also tells a cluster's shards, so that they keep the names that are sent next.
	made, err := r.Leader.Run(ctx, coordinator.Request{})
	if err != nil {
		return nil, err
	}
	if _, err := r.await(ctx, id); err != nil {
		return nil, err
	}
	return made, nil
}

// UndoOptions say what becomes of the catalog.
type UndoOptions struct {
	// KeepsCatalog takes back only the orders.
	KeepsCatalog bool
	// DropsPatches goes back to the earlier catalog even though the import's has been patched since.
	DropsPatches bool
}

// Undone is the result of undoing an import.
type Undone struct {
	Import ingest.Import
	// IsRepeat is set if the import had been undone before.
	IsRepeat          bool
	IsCatalogRestored bool
	*Result
}

// UndoImport takes back all that an import has sent, for good, and makes a run. It is safe to repeat.
func (r *Rewriter) UndoImport(ctx context.Context, id string, options UndoOptions) (*Undone, error) {
	entry, err := r.Imports.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	undone := &Undone{Import: *entry, IsRepeat: entry.State == ingest.ImportUndone}
	// A caller that leaves must not stop this halfway.
	durable := context.WithoutCancel(ctx)
	if entry.HasCatalog && !options.KeepsCatalog {
		undone.IsCatalogRestored, err = r.Catalog.Undo(durable, entry.ID, options.DropsPatches)
		if err != nil {
			return nil, err
		}
	}
	// An import without orders needs the rewrite too. Counting has skipped the names in sales of the products that
	// its catalog named, and the rewrite's rebuild brings those back.
	job, err := r.Queue.Submit(durable, rewrite.Change{ImportID: entry.ID})
	if err != nil {
		return nil, err
	}
	undone.Result, err = r.await(ctx, job)
	if err != nil {
		return nil, err
	}
	undone.Import.State = ingest.ImportUndone
	return undone, nil
}

// await waits until a job is done, or is held up. The job goes on whatever becomes of its caller.
func (r *Rewriter) await(ctx context.Context, id string) (*Result, error) {
	const goesOn = "The request is stored, and is carried out by itself once that is mended"
	if err := r.Leader.Ping(ctx); refusal.CodeOf(err) != "" {
		return nil, refusal.New(refusal.Recovering, "%v. %s", err, goesOn)
	}
	for pause := pollEvery / 50; wait.For(ctx, r.Stopping.Done(), pause); pause = min(2*pause, pollEvery) {
		if r.Stopping.Err() != nil {
			return nil, refusal.New(refusal.Recovering,
				"the server is stopping. The request is stored, and goes on by itself")
		}
		jobs, err := r.Queue.Read(ctx)
		if err != nil {
			return nil, err
		}
		if job := rewrite.Find(jobs.Done, id); job != nil {
			return r.resultOf(ctx, job)
		}
		if rewrite.Find(jobs.Pending, id) == nil {
			return nil, refusal.New(refusal.Recovering, "the stored request is gone, as after a restore; send it again")
		}
		if failure := jobs.Pending[0].Failure; failure != nil {
			return nil, refusal.New(failure.Code, "%s. %s", failure.Message, goesOn)
		}
	}
	return nil, ctx.Err()
}

func (r *Rewriter) resultOf(ctx context.Context, job *rewrite.Job) (*Result, error) {
	if err := r.Runs.Refresh(ctx); err != nil {
		return nil, err
	}
	r.Runs.LetOthersFollow()
	history := r.Runs.History()
	// A later run may have taken the place of the job's already.
	return &Result{Counts: job.Counts, Run: cmp.Or(history.Find(job.RunID), history.Newest())}, nil
}
