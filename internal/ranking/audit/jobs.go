package audit

import (
	"context"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
)

// LongJobs lets a server do one audit, rebuild or other job on the whole archive at a time.
type LongJobs struct {
	Turn wait.Turn
	// Stopping ends when the server begins to stop.
	Stopping context.Context
}

// Run does a job to its end, even if its caller goes away. It refuses if another is under way.
func (j *LongJobs) Run(work func(context.Context) error) error {
	if !j.Turn.TryTake() {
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
