package guard

import (
	"math"
	"slices"
	"strings"
)

// Signals are what a page has seen of its visitor. Each may be missing, and that counts against nobody.
type Signals struct {
	Input       string       `json:"input,omitempty" doc:"mouse, touch, pen or keyboard. Movements are judged only for a mouse."`
	IsAutomatic bool         `json:"automatic,omitempty" doc:"The page itself has sent the request, so its timing says nothing."`
	ReactionMs  *float64     `json:"reaction_ms,omitempty" doc:"From when the button showed to the click."`
	Pointer     [][3]float64 `json:"pointer,omitempty" doc:"The last moves, as x, y and milliseconds."`
	Scroll      [][2]float64 `json:"scroll,omitempty" doc:"The last scroll positions, as y and milliseconds."`
	Webdriver   bool         `json:"webdriver,omitempty" doc:"navigator.webdriver"`
	Automation  []string     `json:"automation,omitempty" doc:"The names of other marks that automation tools leave."`
	UserAgent   string       `json:"user_agent,omitempty" doc:"navigator.userAgent"`
	Fingerprint string       `json:"fingerprint,omitempty" doc:"A hash of the browser's fingerprint, without the device's random value."`
}

// Headers are those of a request that say which browser has sent it.
type Headers struct{ UserAgent, Brands, Platform, Language string }

const (
	// Nobody sees a button and clicks it in less.
	leastReactionMs = 100
	// Fewer steps may be regular by chance.
	leastSteps = 8
)

// Score returns the chance, in hundredths, that a visitor is a bot.
// Only automation's own marks pass the usual threshold alone.
func Score(s *Signals, h Headers, isFingerprintCommon bool) uint8 {
	usesMouse := s.Input == "mouse"
	isBrowser := strings.HasPrefix(h.UserAgent, "Mozilla/")
	human := 1.0
	for _, mark := range []struct {
		weight  float64
		isFound bool
	}{
		{0.9, s.Webdriver || len(s.Automation) > 0 || strings.Contains(h.UserAgent+h.Brands, "HeadlessChrome")},
		{0.5, usesMouse && !s.IsAutomatic && s.ReactionMs != nil && *s.ReactionMs < leastReactionMs},
		{0.5, usesMouse && isRuled(s.Pointer)},
		{0.3, usesMouse && isClockwork(s.Scroll)},
		{0.5, isBrowser && h.contradictsItself() || s.UserAgent != "" && s.UserAgent != h.UserAgent},
		{0.2, isBrowser && h.Language == ""},
		{0.2, isFingerprintCommon},
	} {
		if mark.isFound {
			human *= 1 - mark.weight
		}
	}
	return uint8(math.Round(100 * (1 - human)))
}

// contradictsItself looks at the client hints, which only browsers of the Chromium family send.
func (h Headers) contradictsItself() bool {
	if h.Brands != "" && !strings.Contains(h.UserAgent, "Chrome/") {
		return true
	}
	// Android is left out: "desktop site" makes it call itself Linux.
	system := map[string]string{`"Windows"`: "Windows", `"macOS"`: "Macintosh"}[h.Platform]
	return !strings.Contains(h.UserAgent, system)
}

// isRuled reports whether a path is one slanted line in equal steps.
// Mouse keys and head pointers move along the axes and diagonals.
func isRuled(path [][3]float64) bool {
	if len(path) <= leastSteps {
		return false
	}
	first := path[0]
	last := path[len(path)-1]
	steps := float64(len(path) - 1)
	stepX := (last[0] - first[0]) / steps
	stepY := (last[1] - first[1]) / steps
	if slices.Min([]float64{math.Abs(stepX), math.Abs(stepY), math.Abs(math.Abs(stepX) - math.Abs(stepY))}) < 1 {
		return false
	}
	for i, point := range path {
		if math.Hypot(point[0]-first[0]-stepX*float64(i), point[1]-first[1]-stepY*float64(i)) > 1.5 {
			return false
		}
	}
	return true
}

// isClockwork reports whether scrolling goes in equal steps at equal times, slower than a screen's frames.
func isClockwork(scroll [][2]float64) bool {
	if len(scroll) <= leastSteps {
		return false
	}
	distance := scroll[1][0] - scroll[0][0]
	pause := scroll[1][1] - scroll[0][1]
	for i := 2; i < len(scroll); i++ {
		if scroll[i][0]-scroll[i-1][0] != distance || math.Abs(scroll[i][1]-scroll[i-1][1]-pause) > 2 {
			return false
		}
	}
	return distance != 0 && pause > 60
}
