package audit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
)

// LongJobs lets a server do one audit, rebuild or other job on the whole archive at a time.
type LongJobs struct {
	Turn wait.Turn
	// Stopping ends when the server begins to stop.
	Stopping context.Context

	// giveWay, if not nil, ends the job under way, which nobody has asked for.
	giveWay atomic.Pointer[context.CancelFunc]
}

// Run does a job to its end, even if its caller goes away. It refuses if another that was asked for is under way.
func (j *LongJobs) Run(work func(context.Context) error) error {
	if !j.take() {
		return refusal.New(refusal.Overloaded,
			"an audit, a rebuild or other work on the archive is under way; ask again when it has ended")
	}
	defer j.Turn.Release()
	err := supervise.Catch(func() error { return work(j.Stopping) })
	if err != nil && j.Stopping.Err() != nil {
		return refusal.New(refusal.Recovering, "the server is stopping; ask again when it is back")
	}
	return err
}

func (j *LongJobs) take() bool {
	if giveWay := j.giveWay.Swap(nil); giveWay != nil {
		(*giveWay)()
		ctx, cancel := context.WithTimeout(j.Stopping, giveWayTimeout)
		defer cancel()
		return j.Turn.Take(ctx) == nil
	}
	return j.Turn.TryTake()
}

// giveWayTimeout allows for the steps of a job that cannot be ended midway.
const giveWayTimeout = time.Minute

// runUnlessWanted does a job that nobody waits for. It returns context.Canceled if the job has given way to another.
func (j *LongJobs) runUnlessWanted(ctx context.Context, work func(context.Context) error) error {
	ctx, giveWay := context.WithCancel(ctx)
	defer giveWay()
	j.giveWay.Store(&giveWay)
	if !j.Turn.TryTake() {
		j.giveWay.Store(nil)
		return context.Canceled
	}
	defer j.giveWay.Store(nil)
	defer j.Turn.Release()
	return supervise.Catch(func() error { return work(ctx) })
}
