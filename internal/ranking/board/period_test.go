package board

import (
	"testing"
	"time"
)

func TestAPeriodsEdgesAndTheOneBefore(t *testing.T) {
	for _, c := range []struct{ from, to, zone, want string }{
		{"2026-03-01", "2026-03-31", "UTC", "2026-03-01T00:00:00Z 31d 1h after 2026-02-01"},
		{"2026-01-01", "2026-12-31", "UTC", "2026-01-01T00:00:00Z 365d 1h after 2025-01-01"},
		{"2026-03-02", "2026-03-31", "UTC", "2026-03-02T00:00:00Z 30d 1h after 2026-01-31"},
		{"2026-03-29", "2026-03-29", "Europe/Berlin", "2026-03-28T23:00:00Z 23h 1h after 2026-03-28"},
		{"2026-05-01", "2026-05-01", "Asia/Kathmandu", "2026-04-30T18:15:00Z 24h 15m after 2026-04-30"},
		// This day has no midnight.
		{"2026-09-06", "2026-09-06", "America/Santiago", "2026-09-06T04:00:00Z 23h 1h after 2026-09-05"},
	} {
		from, _ := time.Parse(time.DateOnly, c.from)
		to, _ := time.Parse(time.DateOnly, c.to)
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		period := Period{From: from, To: to, Zone: zone}
		rules := Default()
		rules.Cover(period)
		got := period.Start().String() + " " + rules.Window.String() + " " + Window(rules.Bucket).String() + " after " +
			period.Before().From.Format(time.DateOnly)
		if got != c.want {
			t.Errorf("%v is %s, want %s", period, got, c.want)
		}
	}
}
