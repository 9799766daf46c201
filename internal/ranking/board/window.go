package board

import (
	"fmt"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/duration"
)

// Window is how far a ranking looks back.
type Window time.Duration

// All is the window without a start.
const All Window = 0

const maxWindow = 36_500 * Day

// ParseWindow reads "all", or a span such as 90m, 24h, 7d, 2w or 1d12h.
func ParseWindow(text string) (Window, error) {
	if strings.EqualFold(strings.TrimSpace(text), "all") {
		return All, nil
	}
	span, err := duration.Parse(text)
	// A window is written in whole minutes or larger units.
	tooFine := strings.ContainsAny(text, ".sS")
	if err != nil || tooFine || span == 0 || span > maxWindow {
		return 0, fmt.Errorf("%q is not a span of time; write all, or one such as 90m, 24h, 7d or 2w, up to 100 years",
			text)
	}
	return Window(span), nil
}

// LongerThan reports whether w reaches further back than other.
func (w Window) LongerThan(other Window) bool { return other != All && (w == All || w > other) }

func (w Window) String() string {
	switch span := time.Duration(w); {
	case w == All:
		return "all"
	case span > Day && span%Day == 0:
		return fmt.Sprintf("%dd", span/Day)
	case span%time.Hour == 0:
		return fmt.Sprintf("%dh", span/time.Hour)
	default:
		return fmt.Sprintf("%dm", span/time.Minute)
	}
}
