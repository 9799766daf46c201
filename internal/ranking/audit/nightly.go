package audit

import (
	"context"
	"errors"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage/record"
)

// Last returns the last audit against the archive, on the server that makes the nightly ones. It is otherwise nil.
func (a *Auditor) Last() *Result {
	if !a.isNightly.Load() {
		return nil
	}
	return a.last.Load()
}

// RunNightly audits the live run at the set time, or as soon after it as it can, until the context ends.
func (a *Auditor) RunNightly(ctx context.Context) {
	a.isNightly.Store(true)
	defer a.isNightly.Store(false)
	var retryAt time.Time
	for pause := time.Duration(0); wait.Sleep(ctx, pause); {
		settings := a.Env.Settings()
		pause = min(time.Minute, settings.CheckpointEvery)
		var last *Result
		if err := record.GetIfSound(ctx, a.Records, RecordName, &last); err != nil {
			continue
		}
		a.last.Store(last)
		if !a.isDue(settings.AuditAt, last) || a.Env.Now().Before(retryAt) || a.Jobs.Turn.IsTaken() {
			continue
		}
		err := a.Jobs.runUnlessWanted(ctx, func(ctx context.Context) error {
			_, err := a.audit(ctx, "")
			return err
		})
		if err != nil && !errors.Is(err, context.Canceled) && ctx.Err() == nil {
			a.Env.ReportFailure(env.AuditTask, err)
			retryAt = a.Env.Now().Add(time.Hour)
		}
	}
}

// isDue reports whether the time of day has come round since the last audit, or else since the oldest run.
func (a *Auditor) isDue(timeOfDay time.Duration, last *Result) bool {
	runs := a.Runs.History().Runs
	if timeOfDay < 0 || a.Runs.Live() == nil || len(runs) == 0 {
		return false
	}
	since := runs[len(runs)-1].Created
	if last != nil {
		since = last.Started
	}
	dayOf := func(at order.Time) order.Time { return (at - order.Millis(timeOfDay)) / order.Millis(board.Day) }
	return dayOf(a.Env.WallTime()) > dayOf(since)
}
