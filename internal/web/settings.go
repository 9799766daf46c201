package web

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/config"
)

// IsImage reports whether a logo may have the extension.
func IsImage(extension string) bool { return strings.HasPrefix(mediaTypes[extension], "image/") }

var colourSyntax = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)

// ParseColour returns a colour as #rrggbb.
func ParseColour(text string) (string, error) {
	colour := "#" + strings.TrimPrefix(strings.ToLower(text), "#")
	if !colourSyntax.MatchString(colour) {
		return "", fmt.Errorf(`%q is not a colour; write one such as "#0f766e", in quotes`, text)
	}
	if len(colour) == len("#rgb") {
		colour = string([]byte{'#', colour[1], colour[1], colour[2], colour[2], colour[3], colour[3]})
	}
	return colour, nil
}

type rgb [3]float64

func rgbOf(colour string) (c rgb) {
	for i := range c {
		value, _ := strconv.ParseUint(colour[1+2*i:3+2*i], 16, 8) // it has passed ParseColour
		c[i] = float64(value) / 255
	}
	return c
}

// luminance is WCAG's.
func (c rgb) luminance() (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		if c[i] <= 0.04045 {
			sum += weight * c[i] / 12.92
		} else {
			sum += weight * math.Pow((c[i]+0.055)/1.055, 2.4)
		}
	}
	return sum
}

// legible moves a colour toward black or white until it can be read as text on the palest card, or the darkest.
func legible(colour string, onDark bool) string {
	const mostOnLight, leastOnDark = 0.13, 0.28
	c := rgbOf(colour)
	toward := 0.0
	if onDark {
		toward = 1
	}
	for onDark && c.luminance() < leastOnDark || !onDark && c.luminance() > mostOnLight {
		for i := range c {
			c[i] += (toward - c[i]) / 50
		}
	}
	return fmt.Sprintf("#%02x%02x%02x", int(255*c[0]+0.5), int(255*c[1]+0.5), int(255*c[2]+0.5))
}

func theme(s *config.Pages) (css []byte) {
	if s.Accent != "" {
		css = fmt.Appendf(css, "@media (prefers-color-scheme: light) { :root { --accent: %s; } }\n",
			legible(s.Accent, false))
	}
	if dark := cmp.Or(s.DarkAccent, s.Accent); dark != "" {
		css = fmt.Appendf(css, "@media (prefers-color-scheme: dark) { :root { --accent: %s; --on-accent: #000; } }\n",
			legible(dark, true))
	}
	return append(css, bytes.TrimPrefix(s.CSS.Content, []byte("\xef\xbb\xbf"))...)
}
