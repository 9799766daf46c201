package ranking

import (
	"context"
	"slices"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// admit checks a new run and keeps it. It goes live unless a check of the whole run fails, or every board fails one.
// A board that fails keeps the lists that it has.
func (s *Service) admit(ctx context.Context, records storage.Records, settings *config.Ranking, next *Served, force bool, further []run.Check) (*run.Record, error) {
	// The run may show a product that was hidden until a moment ago.
	s.failed(HideTask, s.refreshHidden(ctx))
	next.BeforeReaders(func() { next.warm(s.Live()) })
	var checks []run.Check
	parallel.Background(func() { checks = next.Check() })
	record := run.Record{Manifest: next.Manifest, State: run.Published, Checks: append(checks, further...)}
	sizes, err := s.files.Blobs.List()
	if err != nil {
		return nil, err
	}

	return &record, s.changeRuns(ctx, records, func(history *run.History) error {
		if !record.IsDraft() {
			record.Checks = append(record.Checks, s.checkShifts(settings, history, next.Run, force)...)
		}
		if record.LoadedFor != "" && !force && history.HasMovedOnFrom(record.LoadedFor) {
			detail := "the live run " + history.Live + " is of a later time, or has later events, rules or catalog"
			record.Checks = append(record.Checks, run.Check{Name: run.OrderCheck, Detail: detail})
		}
		if history.Pinned && !force {
			detail := "run " + history.Live + " is pinned; resume to let new runs go live"
			record.Checks = append(record.Checks, run.Check{Name: run.PinCheck, Detail: detail})
		}
		if !record.MayGoLive() {
			record.State = run.Held
		}
		history.ChooseSources(&record)
		if record.State == run.Held {
			next.Forget()
		} else {
			history.GoLive(&record)
		}
		history.Runs = slices.Concat([]run.Record{record}, history.Runs)
		*history = history.Thinned(settings.RunsMaxBytes, func(file string) int64 { return sizes[file] })
		return nil
	})
}

// checkShifts compares each board with the lists that it serves, and notes in the history since when it has differed.
func (s *Service) checkShifts(settings *config.Ranking, history *run.History, next *run.Run, force bool) []run.Check {
	var checks []run.Check
	live, now := s.Live(), s.wallTime()
	shifted := map[string]order.Time{}
	for _, name := range next.BoardNames() {
		if live == nil || live.Board(name) == nil || live.Board(name).Source == nil {
			continue
		}
		shift := settings.Gate.Shift(name, live.Board(name).Source, next)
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
		case force:
			check.Passed, check.Detail = true, check.Detail+"; passed by force"
		case isTimed && now-since >= order.Millis(settings.HoldFor):
			check.Passed, check.Detail = true, check.Detail+"; passed, since the shift has lasted"
		}
		checks = append(checks, check)
	}
	history.Shifted = shifted
	return run.OrPassed(run.ShiftCheck, checks)
}
