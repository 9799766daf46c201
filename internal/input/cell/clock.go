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

var (
	errNoClock = errors.New("has no valid time of day; write one such as 14:05 or 2:05 PM")
	errNoZone  = errors.New("has an unknown or ambiguous time zone; write an offset such as +02:00, or name the zone with --timezone")
)

func leadingDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	return text[:end], text[end:]
}

// parseClock reads H:MM[:SS[.fff]] [AM|PM] as milliseconds, and returns the text after it.
func parseClock(text string) (ms int64, rest string, err error) {
	var fields [3]int
	rest = text
	for i := range fields {
		var digits string
		if digits, rest = leadingDigits(rest); digits == "" || len(digits) > 2 {
			return 0, "", errNoClock
		}
		fields[i] = smallNumber(digits)
		if i == 2 || !strings.HasPrefix(rest, ":") {
			if i == 0 {
				return 0, "", errNoClock
			}
			if i == 2 && len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') {
				digits, rest = leadingDigits(rest[1:])
				ms = int64(smallNumber((digits + "000")[:3]))
			}
			break
		}
		rest = rest[1:]
	}

	hour, minute, second := fields[0], fields[1], fields[2]
	rest = Trim(rest)
	for _, half := range [...]string{"am", "pm", "a.m.", "p.m.", "a. m.", "p. m."} {
		if len(rest) >= len(half) && strings.EqualFold(rest[:len(half)], half) {
			if hour > 12 {
				return 0, "", errNoClock
			}
			if hour, rest = hour%12, Trim(rest[len(half):]); half[0] == 'p' {
				hour += 12
			}
			break
		}
	}
	if ms += int64(hour*msPerHour + minute*msPerMinute + min(second, 59)*1000); minute > 59 || second > 60 || ms > msPerDay {
		return 0, "", errNoClock
	}
	return ms, strings.TrimPrefix(rest, "Uhr"), nil
}

// Abbreviations with several meanings, such as CST, IST and BST, are left to the user's zone.
var zoneHours = map[string]int64{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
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
	instant := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), local)
	if name == "" {
		return instant.UnixMilli(), nil
	}
	// In the hour that repeats in autumn, the abbreviation says which one is meant.
	for _, shift := range [...]time.Duration{0, -time.Hour, time.Hour} {
		if abbreviation, seconds := instant.Add(shift).Zone(); abbreviation == name {
			return wallMs - int64(seconds)*1000, nil
		}
	}
	return 0, errNoZone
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
	if hours == "" || len(hours) > 2 || len(minutes) != 2 && (hasColon || minutes != "") ||
		!decimal.IsDigits(hours) || !decimal.IsDigits(minutes) || smallNumber(hours) > 18 || smallNumber(minutes) > 59 {
		return 0, errNoZone
	}
	if ms = int64(smallNumber(hours)*msPerHour + smallNumber(minutes)*msPerMinute); text[0] == '-' {
		ms = -ms
	}
	return ms, nil
}
