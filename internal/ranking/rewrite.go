package ranking

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/storage"
)

// Rewriting history takes these steps. A single server does them all, and in a cluster the leader asks each shard.
//
//  1. A request is put in the queue. Only then is it acknowledged.
//  2. Each shard moves its log into the archive, replaces the files that the rule changes, counts the archive
//     again, and deletes all that it had before.
//  3. A run is made, and the rule is removed from the queue.
//  4. After an erasure the log's database is cleared of deleted rows. Then the job is done.
//
// The invariant is that a job stays in the queue until its last step has ended, and that every step may be repeated.
// So after a crash, or when a shard or the lead moves, whoever takes over just starts the first job again.
// Each shard notes its progress in the index of its archive, which spares it the work that it has done.

const (
	// The pause between attempts doubles. Up to the first of these, a delay is not yet reported.
	quietRewriteRetryPause, maxRewriteRetryPause = 4 * retryPause, 10 * time.Minute
	// recountPrefix begins the name of what a shard hands over for an audit.
	recountPrefix = "runs/recount"
)

// rewriteState is a service's part in the rewriting of history.
type rewriteState struct {
	// changing guards the queue's record against this server's other goroutines.
	changing  sync.Mutex
	submitted signal
	// applying has a token while a shard applies a rule, since a new leader may ask again meanwhile.
	applying chan struct{}
}

// Scrubber is a Log whose files can still hold the bytes of deleted batches and records.
type Scrubber interface {
	// Scrub removes those bytes.
	Scrub(ctx context.Context) error
}

// rewriter works off the queue, on a single server or on a cluster's leader.
type rewriter struct {
	service *Service
	// records come with the leader's lease, in a cluster.
	records storage.Records
}

// runRewrites carries out the queued jobs until the context ends.
func (s *Service) runRewrites(ctx context.Context, records storage.Records) {
	w, idle := rewriter{s, records}, time.Minute
	if s.member != nil {
		// Other servers add jobs too.
		idle = 5 * pollRewritesEvery
	}
	retry := retryPause
	for ctx.Err() == nil {
		job, err := w.next(ctx)
		if job == nil {
			s.failed(RebuildTask, err)
			pause(ctx, idle, s.rewrites.submitted)
			continue
		}
		err = supervise.Catch(func() error { return w.carryOut(ctx, job) })
		if err == nil || ctx.Err() != nil {
			retry = retryPause
			continue
		}
		// A shard that is starting or moving is no reason to send the caller away.
		if refusal.CodeOf(err) == refusal.Recovering && retry <= quietRewriteRetryPause {
			pause(ctx, retry, nil)
		} else {
			s.failed(RebuildTask, err)
			w.holdUp(ctx, job.ID, err, retry)
		}
		retry = min(2*retry, maxRewriteRetryPause)
	}
}

// next returns the first pending job, or nil.
func (w rewriter) next(ctx context.Context) (*rewriteJob, error) {
	queue, err := readRewrites(ctx, w.records)
	if IsLoss(err) {
		// Any change reports the damage, and starts an empty queue.
		return nil, w.service.changeRewrites(ctx, w.records, func(*rewriteQueue) error { return nil })
	}
	if err != nil || len(queue.Pending) == 0 {
		return nil, err
	}
	return &queue.Pending[0], nil
}

// update changes a job, if it is still the first.
func (w rewriter) update(ctx context.Context, id string, change func(*rewriteQueue, *rewriteJob)) error {
	return w.service.changeRewrites(ctx, w.records, func(queue *rewriteQueue) error {
		if len(queue.Pending) > 0 && queue.Pending[0].ID == id {
			change(queue, &queue.Pending[0])
		}
		return nil
	})
}

// holdUp tells those who wait why a job has stopped. It returns after so long, or when a new request has come.
func (w rewriter) holdUp(ctx context.Context, id string, cause error, longest time.Duration) {
	failure, isWorded := errors.AsType[*refusal.Error](cause)
	if !isWorded {
		failure = &refusal.Error{Code: refusal.Recovering, Message: "the stored events cannot be rewritten now, and the server's log says why"}
	}
	err := w.update(ctx, id, func(_ *rewriteQueue, job *rewriteJob) { job.Failure = failure })
	if w.service.failed(RebuildTask, err) {
		pause(ctx, longest, w.service.rewrites.submitted)
		return
	}
	const step = 5 * pollRewritesEvery
	for waited := time.Duration(0); waited < longest && pause(ctx, step, w.service.rewrites.submitted); waited += step {
		if job, err := w.next(ctx); err == nil && (job == nil || job.Failure == nil) {
			return
		}
	}
}

func (w rewriter) carryOut(ctx context.Context, job *rewriteJob) error {
	s := w.service
	if job.Failure != nil {
		if err := w.update(ctx, job.ID, func(_ *rewriteQueue, job *rewriteJob) { job.Failure = nil }); err != nil {
			return err
		}
	}
	if job.Rewrite != nil {
		s.logger.Info("rewriting stored events", "job", job.ID)
		if err := w.apply(ctx, job); err != nil {
			return err
		}
	}
	if log, is := s.files.Log.(Scrubber); is && job.IsErasure {
		if err := log.Scrub(ctx); err != nil {
			return err
		}
	}
	return w.update(ctx, job.ID, func(queue *rewriteQueue, job *rewriteJob) {
		s.logger.Info("stored events are rewritten", "job", job.ID, "records", job.Records, "files", job.Files)
		queue.Done = append(queue.Done[max(len(queue.Done)+1-maxPendingRewrites, 0):], *job)
		queue.Pending = queue.Pending[1:]
	})
}

// apply has every shard apply a job's rule, makes a run, and removes the rule from the queue.
func (w rewriter) apply(ctx context.Context, job *rewriteJob) error {
	if err := w.markImport(ctx, job, ImportUndoing); err != nil {
		return err
	}
	counts, err := w.rewriteShards(ctx, job.ID)
	if err != nil {
		return err
	}
	runID, err := w.rankAfter(ctx, job.Rewrite)
	if err != nil {
		return err
	}
	if err := w.markImport(ctx, job, ImportUndone); err != nil {
		return err
	}
	return w.update(ctx, job.ID, func(queue *rewriteQueue, job *rewriteJob) {
		job.Rewrite, job.rewriteCounts, job.RunID = nil, counts, runID
		if job.IsErasure {
			queue.LastErasure = job.ID
		}
	})
}

// markImport does nothing for a job that undoes no import.
func (w rewriter) markImport(ctx context.Context, job *rewriteJob, state ImportState) error {
	if job.Rewrite.ImportID == "" {
		return nil
	}
	return w.service.setImportState(ctx, job.Rewrite.ImportID, state)
}

// rankAfter makes a run of the rewritten events. It makes none for a purge of names, which has made its own.
func (w rewriter) rankAfter(ctx context.Context, applied *rewrite) (runID string, _ error) {
	s := w.service
	if applied.NamesThrough > 0 {
		return "", nil
	}
	if applied.changesCounts() && s.eventClock {
		if err := w.resetClocks(ctx); err != nil {
			return "", err
		}
	}
	// A shift is what was asked for, but a pin stays.
	record, err := s.runHere(ctx, runRequest{Force: applied.changesCounts() && !s.History().Pinned})
	if err != nil {
		return "", err
	}
	return record.ID, nil
}

func (w rewriter) rewriteShards(ctx context.Context, id string) (sum rewriteCounts, err error) {
	s := w.service
	select {
	case s.longJob <- struct{}{}:
		defer func() { <-s.longJob }()
	case <-ctx.Done():
		return sum, ctx.Err()
	}
	// What shards have handed over for earlier audits has hashes of buyers, and is otherwise kept for a while.
	sizes, err := s.files.Blobs.List()
	if err != nil {
		return sum, err
	}
	isOther := func(name string) bool { return !strings.HasPrefix(name, recountPrefix) }
	recounts := slices.DeleteFunc(slices.Collect(maps.Keys(sizes)), isOther)

	// The request has only the id, since it can outlive the job in the table of calls.
	replies, err := s.askAll(ctx, func(int) *shardRequest { return &shardRequest{Rewrite: id} })
	if err != nil {
		return sum, err
	}
	for _, reply := range replies {
		sum.Records += reply.Rewritten.Records
		sum.Files += reply.Rewritten.Files
		sum.addFound(reply.Rewritten.Found)
	}
	if len(recounts) == 0 {
		return sum, nil
	}
	return sum, s.files.Blobs.Delete(recounts)
}

// resetClocks takes the events' clock back, if the newest events have been dropped.
// No run is made meanwhile, since a run sets every shard's clock to that of the latest.
func (w rewriter) resetClocks(ctx context.Context) error {
	s := w.service
	select {
	case s.maker.turn <- struct{}{}:
		defer func() { <-s.maker.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	_, err := s.askAll(ctx, func(int) *shardRequest { return &shardRequest{ResetClock: true} })
	return err
}
