package board

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Window is how far a ranking looks back.
type Window time.Duration

// All is the window without a start.
const All Window = 0

const maxWindow = 36_500 * Day

var windowSyntax = regexp.MustCompile(`^(?:(\d{1,9})w)?(?:(\d{1,9})d)?(?:(\d{1,9})h)?(?:(\d{1,9})m)?$`)

// ParseWindow reads "all", or a span such as 90m, 24h, 7d, 2w or 1d12h.
func ParseWindow(text string) (Window, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if lower == "all" {
		return All, nil
	}
	var minutes int64
	if parts := windowSyntax.FindStringSubmatch(lower); parts != nil {
		for i, size := range []int64{7 * 24 * 60, 24 * 60, 60, 1} {
			if count, err := strconv.ParseInt(parts[i+1], 10, 64); err == nil {
				minutes += count * size
			}
		}
	}
	if minutes == 0 || minutes > int64(maxWindow/time.Minute) {
		return 0, fmt.Errorf("%q is not a span of time; write all, or one such as 90m, 24h, 7d or 2w, up to 100 years", text)
	}
	return Window(time.Duration(minutes) * time.Minute), nil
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
