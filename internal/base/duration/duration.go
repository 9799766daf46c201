// Package duration reads lengths of time as people write them in flags, settings and the rules of a sale.
package duration

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day and Week have a fixed length, whatever the calendar does.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

// Parse's errors. A caller words its own message, since it knows which examples suit its setting.
var (
	ErrSyntax = errors.New("not a span of time")
	ErrRange  = errors.New("too long a span of time")
)

// syntax matches weeks, days, and the rest, which time.ParseDuration reads.
var syntax = regexp.MustCompile(`^(?:(\d{1,9})w)?(?:(\d{1,9})d)?([\d.].*)?$`)

// Parse reads a length of time such as 500ms, 90s, 1.5h, 7d, 2w or 1d12h: whole weeks, then whole days, then whatever
// time.ParseDuration takes, without a sign. Surrounding spaces do not matter, nor does case, except for a
// capital M. Only 0 needs no unit.
//
// The result is never negative. Any other limit, such as a smallest step, is the caller's.
func Parse(text string) (time.Duration, error) {
	parts := syntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	// A capital M may well mean months, and must not pass for minutes.
	if parts == nil || parts[0] == "" || strings.Contains(text, "M") {
		return 0, ErrSyntax
	}
	days := 7*wholeNumber(parts[1]) + wholeNumber(parts[2])

	var rest time.Duration
	if parts[3] != "" {
		var err error
		rest, err = time.ParseDuration(parts[3])
		if err != nil {
			return 0, ErrSyntax
		}
	}
	if days > int64((math.MaxInt64-rest)/Day) {
		return 0, ErrRange
	}
	return time.Duration(days)*Day + rest, nil
}

// wholeNumber returns the value of up to nine digits, or 0 for none.
func wholeNumber(digits string) int64 {
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number
}
