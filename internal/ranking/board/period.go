package board

import (
	"errors"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// Period is some whole days in one time zone.
type Period struct {
	// From and To are the first day and the last, each as its midnight in UTC.
	From, To time.Time
	Zone     *time.Location
}

// DayOf returns the day that a time falls on in a zone, as a Period has it.
func DayOf(at order.Time, zone *time.Location) time.Time {
	year, month, day := at.UTC().In(zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Validate refuses a period that no window can cover.
func (p Period) Validate() error {
	switch {
	case p.To.Before(p.From):
		return errors.New("the period ends before it begins; swap its two days")
	case p.From.Year() < 1970 || p.To.Year() > 2199 || p.To.Sub(p.From) >= maxWindow:
		return errors.New("a period lies within the years 1970 to 2199, and has up to 100 years")
	}
	return nil
}

// Start returns the period's first moment.
func (p Period) Start() order.Time { return p.startOf(p.From) }

// End returns the first moment after it.
func (p Period) End() order.Time { return p.startOf(p.To.AddDate(0, 0, 1)) }

func (p Period) startOf(day time.Time) order.Time {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, p.Zone)
	// Where summer time skips midnight, that can be the last hour of the day before.
	if start.Day() != day.Day() {
		start = start.Add(time.Hour)
	}
	return order.TimeOf(start)
}

// Before returns the period to compare with: as many days just before it or, for whole months, as many months.
func (p Period) Before() Period {
	after := p.To.AddDate(0, 0, 1)
	before := Period{From: p.From.Add(p.From.Sub(after)), To: p.From.AddDate(0, 0, -1), Zone: p.Zone}
	if p.From.Day() == 1 && after.Day() == 1 {
		months := 12*(after.Year()-p.From.Year()) + int(after.Month()-p.From.Month())
		before.From = p.From.AddDate(0, -months, 0)
	}
	return before
}

// Window returns the period's length.
func (p Period) Window() Window { return Window(time.Duration(p.End()-p.Start()) * time.Millisecond) }

// Ago returns how far a window must be moved back from a time to end with the period.
func (p Period) Ago(at order.Time, bucket time.Duration) time.Duration {
	size := order.Millis(bucket)
	return time.Duration(at/size-(p.End()-1)/size) * bucket
}

func (p Period) String() string {
	return p.From.Format(time.DateOnly) + " to " + p.To.Format(time.DateOnly) + " in " + p.Zone.String()
}

// Cover makes the board's window that of a period, without any fallback.
func (b *Board) Cover(p Period) {
	b.Window = p.Window()
	b.Fallback.BelowUnits = 0
	b.Fallback.BelowTopUnits = 0
	// Buckets follow UTC, and some zones are a half or a quarter of an hour off it.
	for _, edge := range []order.Time{p.Before().Start(), p.Start(), p.End()} {
		if edge%order.Millis(b.Bucket) != 0 {
			b.Bucket = 15 * time.Minute
		}
	}
}
