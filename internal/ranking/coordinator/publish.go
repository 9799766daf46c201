package coordinator

import (
	"context"
	"io"
	"slices"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/storage"
)

// candidate is a run that has yet to be written and checked.
type candidate struct {
	manifest    run.Manifest
	settings    *config.Ranking
	write       func(io.Writer) error
	force       bool
	isMidImport bool
	// checks have been made already.
	checks []run.Check
}

// publish writes a run, checks it, and keeps it. It goes live unless a check of the whole run fails, or every board
// fails one. A board that fails keeps the lists that it has.
func (c *Coordinator) publish(
	ctx context.Context, records storage.SharedRecords, next *candidate, scope *refcount.Scope,
) (*run.Record, error) {
	if err := c.Files.Put(ctx, run.FileName(next.manifest.ID), scope, next.write); err != nil {
		return nil, err
	}
	// The checks are made on the file as it is read back, so that they see what its readers will.
	served, err := c.Runs.OpenRecord(&run.Record{Manifest: next.manifest, State: run.Published}, scope)
	if err != nil {
		return nil, err
	}
	// The run may show a product that was hidden until a moment ago.
	c.Env.ReportFailure(env.HideTask, c.Runs.RefreshHidden(ctx))
	served.BeforeReaders(func() { served.Warm(c.Runs.Live()) })
	made := &run.Record{Manifest: served.Manifest, State: run.Published, IsMidImport: next.isMidImport}
	parallel.Background(func() { made.Checks = served.Check() })
	made.Checks = append(made.Checks, next.checks...)
	open := func(id string) (*run.Run, error) { return c.Runs.OpenFile(id, scope) }
	sizes, err := c.Files.Blobs().List()
	if err != nil {
		return nil, err
	}
	return made, c.Runs.Change(ctx, records, func(history *run.History, live *serving.Served) error {
		if !made.IsDraft() {
			made.Checks = append(made.Checks, next.checkShifts(history, live, served.Run, open, c.Env.WallTime())...)
		}
		if !next.force {
			made.Checks = append(made.Checks, checkOrder(history, made)...)
		}
		if !made.MayGoLive() {
			made.State = run.Held
		}
		history.ChooseSources(made)
		if made.State == run.Published {
			history.GoLive(made)
		}
		history.Runs = slices.Concat([]run.Record{*made}, history.Runs)
		*history = history.Thinned(next.settings.RunsMaxBytes, func(file string) int64 { return sizes[file] })
		return nil
	})
}

// checkOrder returns a failed check for each reason why a run may not follow the live one.
func checkOrder(history *run.History, made *run.Record) (failed []run.Check) {
	if made.LoadedFor != "" && history.HasMovedOnFrom(made.LoadedFor) {
		detail := "the live run " + history.Live + " is of a later time, or has later events, rules or catalog"
		failed = append(failed, run.Check{Name: run.OrderCheck, Detail: detail})
	}
	if history.Pinned {
		detail := "run " + history.Live + " is pinned; resume to let new runs go live"
		failed = append(failed, run.Check{Name: run.PinCheck, Detail: detail})
	}
	return failed
}

// checkShifts compares each board with the lists that it serves, and with those of some minutes before.
// It notes in the history since when the board has differed.
func (c *candidate) checkShifts(
	history *run.History, live *serving.Served, next *run.Run, open runOpener, now order.Time,
) []run.Check {
	var checks []run.Check
	shifted := map[string]order.Time{}
	for _, name := range next.BoardNames() {
		if live == nil || live.Board(name) == nil || live.Board(name).Source == nil {
			continue
		}
		shift := c.settings.Gate.Shift(name, live.Board(name).Source, next)
		if shift == "" {
			shift = c.creep(name, history.Baseline(name, live.Board(name).Source.ID), next, open)
		}
		if shift == "" {
			continue
		}
		// A partial run's shift may be only what is missing from it, so time does not count for it.
		isTimed := !next.Partial && !history.Pinned
		since, wasShifted := history.Shifted[name]
		if !wasShifted {
			since = now
		}
		if isTimed {
			shifted[name] = since
		}
		check := run.FailedBy(name, run.ShiftCheck, shift)
		switch {
		case c.force:
			check.Passed = true
			check.Detail += "; passed by force"
		case isTimed && now-since >= order.Millis(c.settings.HoldFor):
			check.Passed = true
			check.Detail += "; passed, since the shift has lasted"
		}
		checks = append(checks, check)
	}
	history.Shifted = shifted
	return run.OrPassed(run.ShiftCheck, checks)
}

// runOpener opens a kept run.
type runOpener func(id string) (*run.Run, error)

// creep returns what is implausible in the sum of a board's steps since a baseline, which may be empty.
func (c *candidate) creep(name, baseline string, next *run.Run, open runOpener) string {
	if baseline == "" {
		return ""
	}
	earlier, err := open(baseline)
	if err != nil {
		// A lost run is no reason to hold new ones, and the last step has been checked.
		return ""
	}
	shift := c.settings.Gate.Shift(name, earlier, next)
	if shift == "" {
		return ""
	}
	return shift + " since run " + baseline
}
