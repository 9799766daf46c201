// Package audit counts a kept run a second time, and says how the two differ. The second count is the shards' own, from
// their stored events, or that of a batch job such as Spark's. A batch job's result can also go live as a run.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// RecordName names the record of the last audit.
const RecordName = "audit"

// Result is how a run differs from a second count of its events.
type Result struct {
	RunID   string     `json:"run_id"`
	Started order.Time `json:"started"`
	Ended   order.Time `json:"ended"`
	// Loss names stored events that could not be read, and that the second count so lacks.
	Loss string `json:"loss"`
	run.Comparison
}

// Drift returns the share of the compared entries that differ.
func (r *Result) Drift() float64 { return float64(r.Differing) / float64(max(r.Compared, 1)) }

// Auditor audits the runs that one server is asked about.
type Auditor struct {
	Env         *env.Env
	Shards      []shard.Shard
	Runs        *serving.Store
	Coordinator *coordinator.Coordinator
	Records     storage.SharedRecords
	// Files are the catalogs and the runs.
	Files *files.Set
	Jobs  *LongJobs

	// isNightly is set while this server makes the nightly audits. Only then does it report the last one.
	isNightly atomic.Bool
	last      atomic.Pointer[Result]
}

// source is a kept run, with what it takes to count it again.
type source struct {
	*run.Run
	request   shard.CountRequest
	boards    []*board.Board
	positions []int64
}

// openSource takes an empty id for the live run.
func (a *Auditor) openSource(id string, scope *refcount.Scope) (*source, error) {
	served, err := a.Runs.Open(id, scope)
	if err != nil {
		return nil, err
	}
	from := &source{Run: served.Run, positions: served.ShardPositions(len(a.Shards))}
	if from.positions == nil {
		return nil, refusal.New(refusal.Unauditable,
			"in run %s a shard's earlier result stood in, so no count of the events can equal it; choose another run",
			served.ID)
	}
	from.request = shard.CountRequest{At: served.At, Regions: served.Regions}
	for _, b := range served.Boards {
		from.request.Boards = append(from.request.Boards, b.CountingRules())
	}
	from.boards, err = from.request.ParseBoards()
	return from, err
}

// rank returns the run that some scores give, by the source's manifest and catalog.
func (s *source) rank(boards []run.Counted) (*run.Run, error) {
	var file bytes.Buffer
	if err := new(run.Writer).WriteBase(&file, s.Manifest, s.Edition.Catalog, boards); err != nil {
		return nil, err
	}
	edition := func(run.CatalogVersion) (*run.Edition, error) { return s.Edition, nil }
	return run.Open(&stored.File{Bytes: file.Bytes()}, run.Opener{Edition: edition})
}

// Audit counts a kept run, or the live one for an empty id, again from the stored events.
func (a *Auditor) Audit(id string) (result *Result, err error) {
	err = a.Jobs.Run(func(ctx context.Context) (err error) {
		result, err = a.audit(ctx, id)
		return err
	})
	return result, err
}

func (a *Auditor) audit(ctx context.Context, id string) (*Result, error) {
	var scope refcount.Scope
	defer scope.Release()
	from, err := a.openSource(id, &scope)
	if err != nil {
		return nil, err
	}
	// The run may be dropped before the shards have fetched its catalog for a second round.
	a.Files.Pin(&scope, from.Catalog.Files()...)
	result := &Result{RunID: from.ID, Started: a.Env.WallTime()}
	from.request.Families = shard.FamiliesOf(from.Catalog, from.Edition.Catalog)
	scores, err := shard.RecountAll(ctx, a.Shards, from.request, from.positions, &scope)
	if err != nil {
		return nil, err
	}
	second, err := from.rank(shard.ByBoard(from.boards, scores))
	if err != nil {
		return nil, err
	}
	result.Compare(from.Run, second)
	result.Ended = a.Env.WallTime()
	for _, some := range scores {
		result.Loss = cmp.Or(result.Loss, some.Loss)
	}
	return result, a.report(ctx, *result)
}

// report logs a result, and stores it. So a restart neither repeats a night's audit nor skips it.
func (a *Auditor) report(ctx context.Context, result Result) error {
	if result.Loss != "" {
		a.Env.ReportDamage("restore the file from a backup", errors.New(result.Loss))
	}
	level := slog.LevelInfo
	if result.Differing > 0 {
		level = slog.LevelError
	}
	a.Env.Logger.Log(ctx, level, "run audited", "run", result.RunID, "compared", result.Compared,
		"differences", result.Differing, "seconds", float64(result.Ended-result.Started)/1000)
	result.Differences = nil
	a.last.Store(&result)
	return record.Put(ctx, a.Records, RecordName, &result)
}
