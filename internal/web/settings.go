package web

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/config"
)

// IsImage reports whether a logo may have the extension.
func IsImage(extension string) bool { return strings.HasPrefix(mediaTypes[extension], "image/") }

//go:embed strings.json
var stringsFile []byte

var usualStrings = func() (all map[string]string) {
	if err := json.Unmarshal(stringsFile, &all); err != nil {
		panic(err)
	}
	return all
}()

var placeholder = regexp.MustCompile(`\{\w+\}`)

// CheckString refuses a string that no page shows, and a {name} that would stay empty.
// board_NAME gives a board its words.
func CheckString(key, text string) error {
	usual, isKnown := usualStrings[key]
	if !isKnown && !strings.HasPrefix(key, "board_") {
		return fmt.Errorf("there is no string %q; brisk pages strings lists them", key)
	}
	for _, name := range placeholder.FindAllString(text, -1) {
		if !strings.Contains(usual, name) {
			return fmt.Errorf("%s cannot have %s; its usual text is %q", key, name, usual)
		}
	}
	return nil
}

// UsualStrings returns the pages' own strings, as JSON.
func UsualStrings() []byte { return stringsFile }

// String returns the shop's own wording of a string, or else the usual one.
func String(s *config.Pages, key string) string { return cmp.Or(s.Strings[key], usualStrings[key]) }

func pageStrings(s *config.Pages) map[string]string {
	all := maps.Clone(usualStrings)
	maps.Copy(all, s.Strings)
	return all
}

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
