package cell

import (
	"errors"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
)

const (
	secondsPerDay = 24 * 60 * 60
	msPerMinute   = 60_000
	msPerHour     = 60 * msPerMinute
	msPerDay      = 24 * msPerHour
)

var errNoClock = errors.New("has no valid time of day; write one such as 14:05 or 2:05 PM")

// ErrUnknownZone means that a time is followed by something other than an offset or a zone with one meaning.
var ErrUnknownZone = errors.New("has an unknown or ambiguous time zone")

func leadingDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	return text[:end], text[end:]
}

// parseClock reads H:MM[:SS[.fff]] [AM|PM] as milliseconds, and returns the text after it.
func parseClock(text string) (ms int64, rest string, err error) {
	// The fields are the hour, the minute and the second.
	var fields [3]int
	count := 0
	for rest = text; ; rest = rest[1:] {
		var digits string
		digits, rest = leadingDigits(rest)
		if digits == "" || len(digits) > 2 {
			return 0, "", errNoClock
		}
		fields[count] = smallNumber(digits)
		count++
		if count == len(fields) || !strings.HasPrefix(rest, ":") {
			break
		}
	}
	if count == len(fields) && len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') {
		var digits string
		digits, rest = leadingDigits(rest[1:])
		ms = int64(smallNumber((digits + "000")[:3]))
	}

	hour, rest, isValid := applyHalfOfDay(fields[0], Trim(rest))
	minute := fields[1]
	second := fields[2]
	ms += int64(hour*msPerHour + minute*msPerMinute + min(second, 59)*1000)
	if count == 1 || !isValid || minute > 59 || second > 60 || ms > msPerDay {
		return 0, "", errNoClock
	}
	return ms, strings.TrimPrefix(rest, "Uhr"), nil
}

// applyHalfOfDay takes an AM or a PM off the start of text, and returns the hour from 0 to 23 that it means.
func applyHalfOfDay(written int, text string) (hour int, rest string, isValid bool) {
	for _, half := range [...]string{"am", "pm", "a.m.", "p.m.", "a. m.", "p. m."} {
		if len(text) < len(half) || !strings.EqualFold(text[:len(half)], half) {
			continue
		}
		hour = written % 12
		if half[0] == 'p' {
			hour += 12
		}
		return hour, Trim(text[len(half):]), written <= 12
	}
	return written, text, true
}

// zoneHours leaves out the abbreviations with several meanings, such as CST, IST and BST.
// The user's zone decides those.
var zoneHours = map[string]int64{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0,
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
	"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10,
	"JST": 9, "KST": 9, "HKT": 8, "SGT": 8, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

// inZone converts a wall-clock time, written with the given zone or none, to UTC.
func inZone(wallMs int64, zone string, local *time.Location) (int64, error) {
	if zone == "" && local == time.UTC {
		return wallMs, nil
	}
	name := strings.ToUpper(zone)
	if at := strings.IndexAny(name, "+-"); at == 0 || at == 3 && (name[:3] == "GMT" || name[:3] == "UTC") {
		offset, err := parseOffset(name[at:])
		return wallMs - offset, err
	}
	if hours, known := zoneHours[name]; known {
		return wallMs - hours*msPerHour, nil
	}
	wall := time.UnixMilli(wallMs).UTC()
	year, month, day := wall.Date()
	instant := time.Date(year, month, day, wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), local)
	if name == "" {
		return instant.UnixMilli(), nil
	}
	// In the hour that repeats in autumn, the abbreviation says which one is meant.
	for _, shift := range [...]time.Duration{0, -time.Hour, time.Hour} {
		if abbreviation, seconds := instant.Add(shift).Zone(); abbreviation == name {
			return wallMs - int64(seconds)*1000, nil
		}
	}
	return 0, ErrUnknownZone
}

// parseOffset reads +2, +02, +0200 or +02:00, which a zone's name may follow.
func parseOffset(text string) (ms int64, err error) {
	end := strings.IndexAny(text, " [(")
	if end < 0 {
		end = len(text)
	}
	hours, minutes, hasColon := strings.Cut(text[1:end], ":")
	if !hasColon && len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	}
	hasValidLengths := hours != "" && len(hours) <= 2 && (len(minutes) == 2 || minutes == "" && !hasColon)
	if !hasValidLengths || !decimal.IsDigits(hours) || !decimal.IsDigits(minutes) {
		return 0, ErrUnknownZone
	}
	if smallNumber(hours) > 18 || smallNumber(minutes) > 59 {
		return 0, ErrUnknownZone
	}
	ms = int64(smallNumber(hours)*msPerHour + smallNumber(minutes)*msPerMinute)
	if text[0] == '-' {
		return -ms, nil
	}
	return ms, nil
}
