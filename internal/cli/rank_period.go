package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/report"
)

// settlePeriod reads --from and --to. A day that is not given stays zero until the orders are read.
func (j *rankJob) settlePeriod(flags *pflag.FlagSet) (err error) {
	if j.from == "" && j.to == "" {
		return nil
	}
	for _, other := range []string{"window", "at", "fallback-window", "fallback-below", "fallback-below-top"} {
		if flags.Changed(other) {
			return fmt.Errorf("--from and --to set the period, so --%s does not go with them", other)
		}
	}
	if j.kind != report.Best {
		return errors.New("--from and --to are for best sellers; for another --list, use --window and --at")
	}
	j.period = &board.Period{Zone: j.reading.Zone}
	j.period.From, err = j.parseDay("--from", j.from)
	if err != nil {
		return err
	}
	j.period.To, err = j.parseDay("--to", j.to)
	if err != nil || j.from == "" || j.to == "" {
		return err
	}
	return j.period.Validate()
}

func (j *rankJob) parseDay(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := parseTime(text, time.UTC, j.reading.DateOrder)
	day := board.DayOf(at, time.UTC)
	if err != nil || !day.Equal(at.UTC()) {
		return day, fmt.Errorf("%s: %q is not a day with one reading; write one such as 2026-10-31", flag, text)
	}
	return day, nil
}

// coverPeriod makes a request one for the period. An end that was not given is that of the events.
func (j *rankJob) coverPeriod(request *rank.Request, events count.Span) error {
	period := j.period
	if j.to == "" {
		period.To = board.DayOf(max(events.Newest, period.Start()), period.Zone)
	}
	if j.from == "" {
		period.From = board.DayOf(min(events.Oldest, period.End()-1), period.Zone)
	}
	j.rules.Cover(*period)
	request.Period = period
	request.At = max(request.At, period.End()-1)
	return period.Validate()
}
