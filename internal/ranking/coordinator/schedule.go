package coordinator

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/env"
)

// longestImportWait bounds how long scheduled runs wait for an import. A run of half a file would show lists that no
// time has had, and the shift check would then hold the right ones.
const longestImportWait = time.Minute

// Schedule makes a run whenever one is due, until the context ends. It calls onStarted after the first, or at once if
// none is due, and may call it again.
func (t *Term) Schedule(ctx context.Context, isImporting func(context.Context) bool, onStarted func()) {
	t.Sweep(ctx)
	last := t.lastUsefulRun()
	wasStale := false
	for {
		pause, isRunDue := t.nextPause(last)
		if pause > 0 && len(t.NeedsRun) == 0 {
			onStarted()
		}
		var request Request
		select {
		case <-t.NeedsRun:
			isRunDue = true
		case <-time.NewTimer(pause).C:
			if isRunDue && !last.IsZero() {
				request.isMidImport = !t.awaitImports(ctx, isImporting, onStarted)
			}
		case <-ctx.Done():
			return
		}
		if isRunDue {
			last = t.Env.Now()
			_, _ = t.Run(ctx, request) // it logs its failure, and the next is the retry
			onStarted()
		}
		wasStale = t.warnIfStale(wasStale)
	}
}

// awaitImports reports whether they have ended. It gives up early if a run is asked for.
func (t *Term) awaitImports(ctx context.Context, isImporting func(context.Context) bool, onWaiting func()) bool {
	const step = time.Second
	for waited := time.Duration(0); isImporting(ctx); waited += step {
		onWaiting()
		if waited >= longestImportWait || len(t.NeedsRun) > 0 || !wait.Sleep(ctx, step) {
			return false
		}
	}
	return true
}

// nextPause returns how long to wait, and whether a run is due after that.
func (t *Term) nextPause(lastRun time.Time) (_ time.Duration, isRunDue bool) {
	every := t.Env.Settings().Every
	switch {
	case lastRun.IsZero():
		return 0, true
	case t.Runs.Live() == nil:
		return 5 * env.RetryPause, true
	case every > 0:
		return min(lastRun.Add(every).Sub(t.Env.Now()), every), true
	}
	return time.Minute, false
}

// lastUsefulRun returns when the newest run was made, or zero if there is none by today's boards.
func (t *Term) lastUsefulRun() time.Time {
	runs := t.Runs.History().Runs
	if t.Runs.Live() == nil || len(runs) == 0 || !t.Env.Settings().Describes(&runs[0].Manifest) {
		return time.Time{}
	}
	return runs[0].Created.UTC()
}

func (t *Term) warnIfStale(wasStale bool) (isStale bool) {
	live := t.Runs.Live()
	if live == nil {
		return false
	}
	oldest := live.OldestSource()
	isStale = t.Env.WallTime()-oldest.Created > order.Millis(t.Env.Settings().StaleAfter)
	if isStale && !wasStale {
		t.Env.Logger.Warn("the live run is stale", "run", oldest.ID, "created", oldest.Created.String())
		t.Runs.Announce("stale", &oldest.Manifest, nil)
	}
	return isStale
}
