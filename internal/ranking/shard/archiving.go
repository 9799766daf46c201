package shard

import (
	"context"
	"errors"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/rewrite"
)

// maintainArchive moves the log to the archive and updates the hourly table, after each checkpoint.
func (l *Local) maintainArchive(ctx context.Context, checkpointed wait.Signal) {
	for wait.For(ctx, checkpointed, time.Hour) {
		if !l.archiveWhatIsDue(ctx) {
			wait.Sleep(ctx, env.RetryPause)
		}
	}
}

func (l *Local) archiveWhatIsDue(ctx context.Context) (isDone bool) {
	defer l.Env.BeginHeavyWork()()
	archiveErr := l.archive.Maintain(ctx, l.counter.checkpointed)
	l.Env.ReportFailure(env.ArchiveTask, archiveErr)
	hourlyErr := l.hourly.Update(ctx, archive.IfDue)
	l.Env.ReportFailure(env.HourlyTask, hourlyErr)
	return archiveErr == nil && hourlyErr == nil
}

// flush archives all that has been accepted.
func (l *Local) flush(ctx context.Context) error {
	hasCaughtUp, err := l.catchUp(ctx, l.Env.Settings().LagDeadline)
	if err != nil {
		return err
	}
	if !hasCaughtUp {
		return refusal.New(refusal.Recovering, "counting has not caught up with the log; ask again later")
	}
	// What an earlier checkpoint covers is archived even if there is no room for a new one.
	checkpointErr := l.checkpointer.save(ctx)
	return errors.Join(checkpointErr, l.archive.Flush(ctx, l.counter.checkpointed))
}

// Archive implements Shard.
func (l *Local) Archive(ctx context.Context, request ArchiveRequest) (archive.Summary, error) {
	err := l.flush(ctx)
	switch {
	case err != nil:
	case request.IsForJob:
		l.archive.Freeze()
		err = l.archive.CheckKept(request.Since)
	default:
		err = l.hourly.Update(ctx, archive.Now)
	}
	if err != nil {
		return archive.Summary{}, err
	}
	return l.archive.Summarize(request.Since), l.archive.CheckPresent()
}

// hourlyLines implements archive.Lines.
type hourlyLines struct{ *parts }

func (h hourlyLines) Position() (position int64, isLoaded bool) {
	h.counter.locked(func(live *liveLines) { position, isLoaded = live.position, live.isLoaded })
	return position, isLoaded
}

func (h hourlyLines) Live(scope *refcount.Scope) (stack count.Stack, position int64, err error) {
	h.counter.locked(func(live *liveLines) {
		err = live.seal()
		stack = live.stack(live.keptFrom, scope)
		position = live.position
	})
	return stack, position, err
}

func (h hourlyLines) Recount(
	ctx context.Context, since order.Time, through int64, scope *refcount.Scope,
) (count.Stack, bool, error) {
	r := h.newRecount(ctx, filter{since: since}, nil, scope)
	if err := r.countTo(ctx, through); err != nil {
		return count.Stack{}, false, err
	}
	return r.stack(since, scope), r.loss == nil, nil
}

// Rewrite implements Shard. It moves the log into the archive, replaces the files that the job changes, counts the
// archive again, and deletes all that the shard had before.
func (l *Local) Rewrite(ctx context.Context, jobID string) (rewrite.Counts, error) {
	if err := l.rewriting.Take(ctx); err != nil {
		return rewrite.Counts{}, err
	}
	defer l.rewriting.Release()
	jobs, err := l.Rewrites.Read(ctx)
	if err != nil {
		return rewrite.Counts{}, err
	}
	job := rewrite.Find(jobs.Pending, jobID)
	if job == nil || job.Change == nil {
		// The request is that of an earlier coordinator, whose successor has finished the job.
		return rewrite.Counts{}, nil
	}
	if _, isFinished := l.archive.RewriteProgress(jobID); !isFinished {
		if err := l.rewriteAndRebuild(ctx, job); err != nil {
			return rewrite.Counts{}, err
		}
	}
	counts, _ := l.archive.RewriteProgress(jobID)
	for {
		left, err := l.deleteOldFiles(ctx)
		if err != nil || left == 0 || !job.IsErasure {
			return counts, err
		}
		// A backup holds up deletions, and an erasure then waits for it.
		if !wait.Sleep(ctx, env.RetryPause/4) {
			return counts, ctx.Err()
		}
	}
}

func (l *Local) rewriteAndRebuild(ctx context.Context, job *rewrite.Job) error {
	through, err := l.log.end(ctx, l.counter.position())
	if err != nil {
		return err
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	if l.archive.Through() < through {
		return refusal.New(refusal.Recovering, "the log has not all reached the archive yet")
	}
	if err := l.archive.Rewrite(ctx, job, through); err != nil {
		return err
	}
	// Even if no file has changed, the checkpoint may still have what the archive has dropped.
	if err := l.Rebuild(ctx, false); err != nil {
		return err
	}
	return l.archive.FinishRewrite(ctx, job.ID)
}

// deleteOldFiles deletes the earlier checkpoint, and whatever a crash has left, without the usual delay.
// It returns how many such files are still there.
func (l *Local) deleteOldFiles(ctx context.Context) (left int, _ error) {
	// A recount that began before the rebuild may still pin files. One of the hourly table ends before its sweep.
	if err := l.Recounting.Take(ctx); err != nil {
		return 0, err
	}
	defer l.Recounting.Release()
	for _, sweepNow := range []func(context.Context) (int, error){
		l.hourly.SweepNow, l.archive.SweepNow, l.files.SweepNow,
	} {
		some, err := sweepNow(ctx)
		if err != nil {
			return 0, err
		}
		left += some
	}
	return left, nil
}
