package cell

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
)

// Times reads dates and times for one goroutine.
type Times struct {
	// Zone is that of times written without one.
	Zone *time.Location
	// Since1904 is for workbooks that count their days from 1904.
	Since1904 bool
	// Order returns the file's date order, or "" if it has none. It is called
	// only for a date that ends in its year.
	Order func() DateOrder

	// dates remembers the days since 1970 of the dates that have been read.
	dates map[string]int64
	// recent holds ISO dates by a hash of their text.
	recent [64]recentDate
}

// Parse reads a date with or without a time of day, an epoch time or a
// spreadsheet's serial number. It returns milliseconds since 1970 in UTC.
func (t *Times) Parse(text string) (int64, error) {
	if wall, ok := t.plainISO(text); ok {
		if zone := text[len(time.DateTime):]; zone != "Z" && (zone != "" || t.Zone != time.UTC) {
			return inZone(wall, zone, t.Zone)
		}
		return wall, nil
	}
	if ms, ok := plainEpoch(text); ok {
		return ms, nil
	}
	wall, zone, err := t.wallClock(text)
	if err != nil {
		return 0, err
	}
	return inZone(wall, zone, t.Zone)
}

// ParseTwo reads a date and a time of day from two cells.
func (t *Times) ParseTwo(date, clock string) (int64, error) {
	wall, zone, err := t.wallClock(date)
	if err != nil {
		return 0, err
	}
	// Exports give a bare date the time 00:00. Any other is the real one.
	if clock == "" || wall%msPerDay != 0 {
		return inZone(wall, zone, t.Zone)
	}
	ms, zone, err := parseClock(clock)
	if err == nil {
		return inZone(wall+ms, zone, t.Zone)
	}
	// A spreadsheet stores a time of day as a fraction of the day.
	fraction, fractionErr := decimal.Parse(strings.Replace(clock, ",", ".", 1), serialPlaces)
	if fractionErr == nil && fraction >= 0 && fraction < decimal.Pow10[serialPlaces] {
		return inZone(wall+serialMs(fraction), "", t.Zone)
	}
	// The second column may hold the whole time after all, though not as a short number.
	whole, wholeErr := t.Parse(clock)
	_, timeOfDay := splitTime(clock)
	switch {
	case errors.Is(wholeErr, ErrAmbiguous):
		return 0, wholeErr
	case wholeErr != nil || len(clock) <= len("235959"):
		return 0, err
	case whole < 2*msPerDay && timeOfDay != "":
		// Databases put a bare time of day on a day of 1899, 1900 or 1970.
		return t.ParseTwo(date, timeOfDay)
	}
	return whole, nil
}

// OrderShown returns the order that a date proves its file to use, or "".
func OrderShown(text string) DateOrder {
	date, _ := splitTime(text)
	_, shown, _ := parseDate(date, "")
	return shown
}

// splitTime cuts text before the hour of its time of day.
func splitTime(text string) (date, clock string) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return text, ""
	}
	for colon > 0 && text[colon-1]-'0' <= 9 {
		colon--
	}
	return text[:colon], text[colon:]
}

var (
	compactTime = regexp.MustCompile(`^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)?(Z|[+-]\d+)?$`)
	yearAtEnd   = regexp.MustCompile(`^([A-Za-z]{3} [A-Za-z]{3} +\d\d? )(.*) (\d{4})$`)
)

// wallClock returns the time as written, and the zone written beside it.
func (t *Times) wallClock(text string) (ms int64, zone string, err error) {
	if text != "" && text[0] > '9' {
		text = yearAtEnd.ReplaceAllString(text, "$1$3 $2")
	}
	date, clock := splitTime(text)
	if clock == "" && len(text) >= len("202610311405") && (text[:2] == "19" || text[:2] == "20") {
		if parts := compactTime.FindStringSubmatch(text); parts != nil {
			return t.wallClock(parts[1] + " " + parts[2] + ":" + parts[3] + ":" + (parts[4] + "00")[:2] + parts[5])
		}
	}
	if clock == "" && (len(text) != len("20261031") || !decimal.IsDigits(text)) {
		if ms, zone, isNumber := t.numeric(text); isNumber {
			return ms, zone, nil
		}
	}

	days, err := t.days(date)
	if err == nil && clock != "" {
		ms, zone, err = parseClock(clock)
	}
	return days*msPerDay + ms, zone, err
}

func (t *Times) days(date string) (int64, error) {
	if days, known := t.dates[date]; known {
		return days, nil
	}
	var order DateOrder
	// Even a date that fits one order only must agree with the rest of its file.
	numbers, month, _ := dateParts(date)
	if len(numbers) == 3 && month == 0 && len(numbers[0]) <= 2 && t.Order != nil {
		order = t.Order()
	}
	days, _, err := parseDate(date, order)
	if err != nil {
		return 0, err
	}
	const maxRemembered = 1 << 14
	if t.dates == nil || len(t.dates) == maxRemembered {
		t.dates = map[string]int64{}
	}
	t.dates[strings.Clone(date)] = days
	return days, nil
}
