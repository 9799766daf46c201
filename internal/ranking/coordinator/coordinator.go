// Package coordinator makes runs. It asks the shards for their partial scores, ranks them into one file, checks the
// result, and publishes it.
//
// One server at a time leads, and its Term makes the runs. A single server leads for as long as it runs. In a cluster
// the lead is a lease, and the term changes the history only through records that fail once the lease has passed on.
// So a deposed leader may write a run's file, but cannot publish it.
package coordinator

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
)

const maxWaitingRuns = 16

// Request says how to make a run.
type Request struct {
	// Force passes the shift check, and lifts a pin.
	Force bool `json:"force"`
	// IsDraft holds the run, for a batch job to take its time, positions and catalog from.
	IsDraft bool `json:"draft"`

	// isMidImport is as in a run.Record.
	isMidImport bool
}

// Leader is whichever server makes the runs. It is a *Term or a *Remote.
type Leader interface {
	// Ping fails soon if no server leads.
	Ping(ctx context.Context) error
	// Run ranks all that has been accepted, and publishes the result if it passes the checks. This server then serves
	// it. After an error the live run stays. If nothing has changed since the last run, it returns that one.
	Run(ctx context.Context, request Request) (*run.Record, error)
}

// Options describe a Coordinator.
type Options struct {
	Env       *env.Env
	Shards    []shard.Shard
	Placement count.Placement
	Catalog   *catalogs.Store
	Runs      *serving.Store
	Records   storage.SharedRecords
	// Files are the catalogs and the runs.
	Files *files.Set
	// Scores, if not nil, has the files in which remote shards send their scores.
	Scores storage.Blobs
	// NeedsRun asks the term for a run ahead of its schedule.
	NeedsRun wait.Signal
}

// Coordinator publishes the runs that are made on one server, one at a time.
type Coordinator struct {
	Options
	// turn is held while a run is made.
	turn     wait.Turn
	waiting  atomic.Int32
	isLeader atomic.Bool

	statusMutex sync.Mutex
	status      Status
}

// Status is about the runs that this process has made.
type Status struct {
	IsLeader    bool
	Runs        map[run.State]int64
	LastRunTime time.Duration
	// Ignored is of the lines within the horizon, as of the last run.
	Ignored count.Stats
}

// New returns a coordinator that does not lead yet.
func New(options Options) *Coordinator {
	return &Coordinator{Options: options, turn: wait.NewTurn(), status: Status{Runs: map[run.State]int64{}}}
}

// Status returns a copy.
func (c *Coordinator) Status() (status Status) {
	c.updateStatus(func(current *Status) {
		status = *current
		status.Runs = maps.Clone(current.Runs)
	})
	status.IsLeader = c.isLeader.Load()
	return status
}

func (c *Coordinator) updateStatus(change func(*Status)) {
	c.statusMutex.Lock()
	defer c.statusMutex.Unlock()
	change(&c.status)
}

// Sweep deletes the catalogs and runs that are no longer needed. It does nothing unless this server leads, since only
// the leader knows which files are about to be named.
func (c *Coordinator) Sweep(ctx context.Context) {
	if c.isLeader.Load() {
		_, err := c.Files.Sweep(ctx)
		c.Env.ReportFailure(env.SweepTask, err)
	}
}

// inTurn makes a run while no other is being made here, and tells of it. The context only bounds the wait: a run that
// has begun is finished even if its caller goes away.
func (c *Coordinator) inTurn(
	ctx context.Context, makeRun func(*refcount.Scope) (*run.Record, error),
) (made *run.Record, err error) {
	defer c.waiting.Add(-1)
	if c.waiting.Add(1) > maxWaitingRuns {
		return nil, refusal.New(refusal.Overloaded,
			"more than the limit of %d runs are waiting; ask again shortly", maxWaitingRuns)
	}
	if err := c.turn.Take(ctx); err != nil {
		return nil, err
	}
	defer c.turn.Release()
	started := c.Env.Now()
	before := c.Runs.History()
	err = supervise.Catch(func() (err error) {
		defer c.Env.BeginHeavyWork()()
		defer c.Runs.CloseUnkept()
		var scope refcount.Scope
		defer scope.Release()
		made, err = makeRun(&scope)
		return err
	})
	c.Sweep(context.WithoutCancel(ctx))
	c.Env.ReportFailure(env.RunTask, err)
	if err == nil && !made.IsDraft() && before.Find(made.ID) == nil {
		c.report(made, c.Env.Now().Sub(started))
	}
	return made, err
}

// report counts, logs and announces a new run. One that goes live while a board is held is both published and held.
func (c *Coordinator) report(made *run.Record, took time.Duration) {
	c.updateStatus(func(status *Status) {
		status.Runs[made.State]++
		status.LastRunTime = took
	})
	logger := c.Env.Logger
	failed := run.Failed(made.Checks)
	if made.State == run.Held {
		logger.Warn("run held", "run", made.ID, "check", failed[0].Name, "detail", failed[0].Detail)
	} else {
		seconds := took.Round(time.Millisecond).Seconds()
		logger.Info("run published", "run", made.ID, "position", made.Position, "partial", made.Partial, "seconds", seconds)
		c.Runs.Announce(string(run.Published), &made.Manifest, nil)
		for _, check := range failed {
			logger.Warn("board held", "run", made.ID, "board", check.Board, "check", check.Name, "detail", check.Detail)
		}
	}
	if len(failed) > 0 {
		c.Runs.Announce(string(run.Held), &made.Manifest, failed)
	}
}

// stamp makes a manifest that of a run which is made now.
func (c *Coordinator) stamp(manifest *run.Manifest, settings *config.Ranking) {
	created := c.Env.Now().UTC()
	manifest.ID = created.Format("20060102-150405-") + files.RandomName(6)
	manifest.Created = order.TimeOf(created)
	manifest.Compare = c.Runs.History().Comparison(manifest.At, settings.Compare)
}

// Loaded is what a batch job has counted.
type Loaded struct {
	// Draft is the run that gave the job its inputs.
	Draft  *run.Run
	Boards []run.Counted
	// Checks have been made of the job's output.
	Checks []run.Check
	// Force is as in a Request.
	Force bool
}

// Load makes a run of a batch job's output, and publishes it if it passes the checks. Any server may do that.
func (c *Coordinator) Load(ctx context.Context, loaded *Loaded) (*run.Record, error) {
	defer c.Runs.LetOthersFollow()
	return c.inTurn(ctx, func(scope *refcount.Scope) (*run.Record, error) {
		draft := loaded.Draft
		c.Files.Pin(scope, draft.Catalog.Files()...)
		settings := c.Env.Settings()
		manifest := draft.Manifest
		c.stamp(&manifest, settings)
		manifest.LoadedFor = draft.ID
		manifest.Boards = slices.Clone(draft.Boards)
		for i := range manifest.Boards {
			board := &manifest.Boards[i]
			board.Incomplete = false
			board.Products, board.Unlisted = 0, 0
		}
		next := &candidate{manifest: manifest, settings: settings, force: loaded.Force, checks: loaded.Checks}
		next.write = func(out io.Writer) error {
			writer := run.Writer{Draft: draft}
			return writer.WriteBase(out, manifest, draft.Edition.Catalog, loaded.Boards)
		}
		return c.publish(ctx, c.Records, next, scope)
	})
}
