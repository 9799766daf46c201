package board

import (
	"strings"
	"testing"
	"time"
)

func TestWeightsRoundHalfUp(t *testing.T) {
	for _, c := range []struct {
		decay  Decay
		age    int64
		bucket time.Duration
		want   int64
	}{
		{900_000, 0, time.Hour, 1_000_000},
		{900_000, 7, time.Hour, 478_297},
		{900_000, 1, 5 * time.Minute, 991_258},
		{900_000, 200, time.Hour, 0},
		{NoDecay, 100_000, time.Hour, 1_000_000},
		// Exactly halfway: 0.5^7 and 0.25^3.5 are 0.0078125, and 0.005^3 is 0.000000125.
		{500_000, 7, time.Hour, 7813},
		{500_000, 84, 5 * time.Minute, 7813},
		{250_000, 7, 30 * time.Minute, 7813},
		{5_000, 3, time.Hour, 0},
	} {
		if got := c.decay.Weight(c.age, c.bucket); got != c.want {
			t.Errorf("%s at %d buckets of %s weighs %d, want %d", c.decay, c.age, c.bucket, got, c.want)
		}
	}
}

func TestWindows(t *testing.T) {
	for text, want := range map[string]string{
		"ALL": "all", "24h": "24h", "1d": "24h", "168h": "7d", "2w": "14d", "1d12h": "36h", "90m": "90m",
	} {
		if got, err := ParseWindow(text); err != nil || got.String() != want {
			t.Errorf("ParseWindow(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0h", "-1h", "7", "1y", "1.5h", "999999999w"} {
		if got, err := ParseWindow(text); err == nil {
			t.Errorf("ParseWindow(%q) = %s", text, got)
		}
	}
}

func TestBadRulesSayWhatToWrite(t *testing.T) {
	for _, c := range [][3]string{
		{"decay", "0", "above 0"}, {"decay", "1.1", "up to 1"}, {"decay", "0.9999999", "six decimals"}, {"decay", "NaN", "such as 0.9"},
		{"bucket", "2h", "5m, 15m, 30m or 1h"}, {"buyer_cap", "-1", "0 or more"}, {"min_buyers", "1001", "up to 1000"},
		{"metric", "profit", "units, revenue or orders"}, {"rates.EUR", "0", "above 0"}, {"windw", "1h", "a board takes window"},
	} {
		rules := Default()
		if err := rules.Set(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %s gives %v, want a mention of %q", c[0], c[1], err, c[2])
		}
	}
}
