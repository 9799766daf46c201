package board

import (
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// MaxFallbackWindows bounds the work of a run, since each window is counted by itself.
const MaxFallbackWindows = 4

// Fallback ranks a category with few sales over a longer window, without decay.
type Fallback struct {
	// Windows are tried in order until the category has enough units. The last is used whatever it has.
	Windows Windows
	// BelowUnits is the units under which a category moves on to the next window. 0 turns the fallback off.
	BelowUnits order.Units
	// BelowTopUnits moves a category on too, unless one of its products has that many units. Large baskets or
	// a wide range of products give a category many units long before any product has enough to stand out.
	BelowTopUnits order.Units
}

// IsEnough reports whether a category stays in a window, given its units there and how many of its products have
// BelowTopUnits.
func (f *Fallback) IsEnough(units order.Units, leaders int) bool {
	return units >= f.BelowUnits && (leaders > 0 || f.BelowTopUnits == 0)
}

func (f *Fallback) switchOn() {
	if f.BelowUnits == 0 {
		f.BelowUnits = DefaultBelowUnits
	}
}

// Windows is a list of windows, each longer than the one before it.
type Windows []Window

// ParseWindows reads one window, or several with commas between them.
func ParseWindows(text string) (Windows, error) {
	var windows Windows
	for part := range strings.SplitSeq(text, ",") {
		window, err := ParseWindow(part)
		if err != nil {
			return nil, err
		}
		if len(windows) == MaxFallbackWindows {
			return nil, fmt.Errorf("there are more than the limit of %d windows", MaxFallbackWindows)
		}
		if len(windows) > 0 && !window.LongerThan(windows.Last()) {
			return nil, fmt.Errorf("%s is not longer than %s; list the windows from the shortest to the longest", window,
				windows.Last())
		}
		windows = append(windows, window)
	}
	return windows, nil
}

// Last returns the longest window.
func (w Windows) Last() Window { return w[len(w)-1] }

// String returns the windows as ParseWindows takes them.
func (w Windows) String() string {
	names := make([]string, len(w))
	for i, window := range w {
		names[i] = window.String()
	}
	return strings.Join(names, ",")
}

// FallbackWindows returns the windows that a category may fall back on, which are none if the fallback is off.
func (b *Board) FallbackWindows() Windows {
	if b.Fallback.BelowUnits == 0 {
		return nil
	}
	return b.Fallback.Windows
}

// DropShortFallbacks removes the fallback windows that the board's own window has outgrown.
func (b *Board) DropShortFallbacks() {
	var kept Windows
	for _, window := range b.Fallback.Windows {
		if !b.Window.LongerThan(window) {
			kept = append(kept, window)
		}
	}
	if len(kept) == 0 {
		b.Fallback.BelowUnits = 0
		return
	}
	b.Fallback.Windows = kept
}
