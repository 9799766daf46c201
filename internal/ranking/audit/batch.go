package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/batchjob"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
)

// batchChecks fails each board whose lists in a job's output are not what its totals give.
func batchChecks(ranked *run.Run, lists *run.Comparison) []run.Check {
	var failed []run.Check
	for _, name := range ranked.BoardNames() {
		if lists.IsEqual(name) {
			continue
		}
		fault := "the job's lists are not what its totals give"
		at := slices.IndexFunc(lists.Differences, func(d run.Difference) bool { return d.Board == name })
		if at >= 0 {
			fault += fmt.Sprintf("; the first difference is in category %q", lists.Differences[at].CategoryID)
		}
		failed = append(failed, run.FailedBy(name, run.BatchCheck, fault))
	}
	return run.OrPassed(run.BatchCheck, failed)
}

// Inputs returns what a batch job needs to count a kept run, or the live one for an empty id. It first has the run's
// events archived, and keeps the run for the job's result.
func (a *Auditor) Inputs(ctx context.Context, id string, scope *refcount.Scope) (*batchjob.Inputs, error) {
	from, err := a.openSource(id, scope)
	if err != nil {
		return nil, err
	}
	err = a.Runs.Change(ctx, a.Records, func(history *run.History, _ *serving.Served) error {
		if history.Find(from.ID) == nil {
			return serving.ErrUnknownRun
		}
		history.KeepForJob(from.ID)
		return nil
	})
	if err != nil {
		return nil, err
	}
	inputs := &batchjob.Inputs{Run: from.Run, Since: config.HorizonOfAll(slices.Values(from.boards), from.At)}
	inputs.Shards, err = shard.All(ctx, a.Shards, func(i int, s shard.Shard) (batchjob.Shard, error) {
		files, err := s.Archive(ctx, shard.ArchiveRequest{IsForJob: true, Since: inputs.Since})
		return batchjob.Shard{Position: from.positions[i], From: files.From, Through: files.Position, Rows: files.Rows}, err
	})
	if err != nil {
		return nil, err
	}
	inputs.LineKeys, err = shard.AllLineKeys(ctx, a.Shards, func(int) shard.AsOf { return shard.AsOf{} })
	return inputs, err
}

// jobResult is a batch job's output, read up to its lists.
type jobResult struct {
	*batchjob.Result
	// from is the run that gave the job its inputs.
	from   *source
	boards []run.Counted
	// ranked is the run that the job's totals give.
	ranked *run.Run
}

func (a *Auditor) readResult(output io.Reader, scope *refcount.Scope) (_ *jobResult, err error) {
	result := &jobResult{}
	result.Result, err = batchjob.NewResult(output)
	if err != nil {
		return nil, err
	}
	result.from, err = a.openSource(result.RunID, scope)
	if errors.Is(err, serving.ErrUnknownRun) {
		return nil, refusal.New(refusal.UnknownRun,
			"the job's inputs are those of run %.80q, which this server does not keep; "+
				"it keeps the last three that brisk runs inputs has written", result.RunID)
	}
	if err != nil {
		return nil, err
	}
	totals, err := result.Totals(result.from.Run, result.from.boards)
	if err != nil {
		return nil, err
	}
	for i, rules := range result.from.boards {
		result.boards = append(result.boards, run.Counted{Rules: rules, Partials: totals[i]})
	}
	result.ranked, err = result.from.rank(result.boards)
	return result, err
}

// useResult reads a job's output and passes it on, as one long job.
func (a *Auditor) useResult(output io.Reader, use func(context.Context, *jobResult) error) error {
	err := a.Jobs.Run(func(ctx context.Context) error {
		var scope refcount.Scope
		defer scope.Release()
		result, err := a.readResult(output, &scope)
		if err != nil {
			return err
		}
		return use(ctx, result)
	})
	if errors.As(err, new(batchjob.Fault)) {
		return refusal.New(refusal.BadBatch, "the job's output is not used, since %v", err)
	}
	return err
}

// AuditAgainst compares a batch job's output with the run that gave the job its inputs.
func (a *Auditor) AuditAgainst(output io.Reader) (*Result, error) {
	audit := &Result{Started: a.Env.WallTime()}
	err := a.useResult(output, func(_ context.Context, result *jobResult) error {
		audit.RunID = result.from.ID
		audit.Compare(result.from.Run, result.ranked)
		return result.CompareLists(result.from.Run, &audit.Comparison)
	})
	audit.Ended = a.Env.WallTime()
	return audit, err
}

// Load makes a run of a batch job's output, and publishes it if it passes the checks. force is as for any run.
func (a *Auditor) Load(output io.Reader, force bool) (made *run.Record, err error) {
	err = a.useResult(output, func(ctx context.Context, result *jobResult) (err error) {
		// A slow sender must not hold up other runs, so all is read before the coordinator is asked.
		var lists run.Comparison
		if err := result.CompareLists(result.ranked, &lists); err != nil {
			return err
		}
		made, err = a.Coordinator.Load(ctx, &coordinator.Loaded{
			Draft:  result.from.Run,
			Boards: result.boards,
			Checks: batchChecks(result.ranked, &lists),
			Force:  force,
		})
		return err
	})
	return made, err
}
