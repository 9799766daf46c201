package ranking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/batchjob"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Draft makes a run that does not go live, for a batch job that is to count all that has been accepted.
func (s *Service) Draft(ctx context.Context) (*run.Record, error) {
	return s.runAnywhere(ctx, runRequest{IsDraft: true})
}

// Inputs returns what a batch job needs to count a kept run, or the live one for an empty id. It first has the run's events archived, and keeps the run for the result.
func (s *Service) Inputs(ctx context.Context, id string) (*batchjob.Inputs, error) {
	from, err := s.openSource(id)
	if err != nil {
		return nil, err
	}
	err = s.changeRuns(ctx, s.files.Records, func(history *run.History) error {
		if history.Find(from.ID) == nil {
			return ErrUnknownRun
		}
		history.KeepForJob(from.ID)
		return nil
	})
	if err != nil {
		return nil, err
	}
	inputs := &batchjob.Inputs{Run: from.Run, Since: config.HorizonOfAll(slices.Values(from.boards), from.At)}
	archived, err := s.askAll(ctx, func(int) *shardRequest { return &shardRequest{Archive: &archiveRequest{true, inputs.Since}} })
	if err != nil {
		return nil, err
	}
	keys, err := s.askAll(ctx, func(int) *shardRequest { return &shardRequest{LineKeys: true} })
	for i := 0; i < len(keys) && err == nil; i++ {
		part := archived[i].Archived
		inputs.Shards = append(inputs.Shards, batchjob.Shard{Position: from.positions[i], From: part.From, Through: part.Position, Rows: part.Rows})
		inputs.LineKeys = append(inputs.LineKeys, keys[i].LineKeys...)
	}
	inputs.LineKeys = slices.Compact(slices.Sorted(slices.Values(inputs.LineKeys)))
	return inputs, err
}

// withResult reads a job's output up to its lists, and passes it to use with the run that gave the job its inputs.
func (s *Service) withResult(output io.Reader, use func(*batchjob.Result, *source, [][]*count.PartialScores) error) error {
	err := s.runLongJob(func(context.Context) error {
		result, err := batchjob.NewResult(output)
		if err != nil {
			return err
		}
		from, err := s.openSource(result.RunID)
		if errors.Is(err, ErrUnknownRun) {
			return refusal.New(refusal.UnknownRun, "the job's inputs are those of run %.80q, which this server does not keep; it keeps the last three that brisk runs inputs has written", result.RunID)
		} else if err != nil {
			return err
		}
		defer runtime.KeepAlive(from)
		totals, err := result.Totals(from.Run, from.boards)
		if err != nil {
			return err
		}
		return use(result, from, totals)
	})
	if errors.As(err, new(batchjob.Fault)) {
		return refusal.New(refusal.BadBatch, "the job's output is not used, since %v", err)
	}
	return err
}

// AuditAgainst compares a batch job's output with the run that gave the job its inputs.
func (s *Service) AuditAgainst(output io.Reader) (*Audit, error) {
	audit := &Audit{Started: s.wallTime()}
	return audit, s.withResult(output, func(result *batchjob.Result, from *source, totals [][]*count.PartialScores) error {
		second, err := from.rank(totals)
		if err != nil {
			return err
		}
		audit.Compare(from.Run, second)
		err = result.CompareLists(from.Run, &audit.Comparison)
		audit.RunID, audit.Ended = from.ID, s.wallTime()
		return err
	})
}

// Load makes a run of a batch job's output, and publishes it if it passes the checks. force is as for Run.
func (s *Service) Load(ctx context.Context, output io.Reader, force bool) (record *run.Record, err error) {
	err = s.withResult(output, func(result *batchjob.Result, from *source, totals [][]*count.PartialScores) error {
		// A slow sender must not hold up other runs, so all is read before the turn is taken.
		ranked, err := from.rank(totals)
		var lists run.Comparison
		if err == nil {
			err = result.CompareLists(ranked, &lists)
		}
		if err != nil {
			return err
		}
		checks := batchChecks(ranked, &lists)
		record, err = s.inTurn(ctx, func() (*run.Record, error) { return s.loadRun(from, totals, force, checks) })
		return err
	})
	return record, err
}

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

func (s *Service) loadRun(from *source, totals [][]*count.PartialScores, force bool, checks []run.Check) (*run.Record, error) {
	held := holds{s.files.hold(from.Catalog.Files()...)}
	defer held.release()
	defer s.closeUnkept()
	settings := s.settings.Load()
	manifest := s.stamped(settings, from.Manifest)
	manifest.LoadedFor, manifest.Boards = from.ID, slices.Clone(from.Boards)
	for i := range manifest.Boards {
		manifest.Boards[i].Incomplete, manifest.Boards[i].Products, manifest.Boards[i].Unlisted = false, 0, 0
	}
	served, err := s.storeRun(s.ctx, manifest, &held, func(out io.Writer) error {
		workspace := run.Workspace{Draft: from.Run}
		return workspace.Write(out, manifest, from.Edition.Catalog, from.counted(totals))
	})
	if err != nil {
		return nil, err
	}
	defer s.letOthersFollow()
	return s.admit(s.ctx, s.files.Records, settings, served, force, checks)
}
