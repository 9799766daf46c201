package cell

import (
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
)

// serialPlaces keeps a serial number's day to a few microseconds.
const serialPlaces = 10

func serialMs(serial int64) int64 {
	ms, _ := decimal.Widen(serial).MulDiv(msPerDay, decimal.Pow10[serialPlaces]).Int64()
	// A serial saved with five or six decimals is a fraction of a second off,
	// which would put 14:00:00 in the hour before.
	return (ms + 500) / 1000 * 1000
}

// numeric tells serial numbers and the epoch's units apart by size. Between 1974 and 2199 they do not overlap.
func (t *Times) numeric(text string) (ms int64, zone string, ok bool) {
	const (
		daysTo1970         = 25569
		daysFrom1900To1904 = 1462
		lastSerial         = 109574
	)
	text = strings.Replace(text, ",", ".", 1)
	whole, err := decimal.Parse(text, 0)
	switch {
	case err != nil:
	case whole >= 1e17:
		return whole / 1e6, "Z", true
	case whole >= 1e14:
		return whole / 1e3, "Z", true
	case whole >= 1e11:
		return whole, "Z", true
	case whole >= 1e8:
		microseconds, _ := decimal.Parse(text, 6)
		return microseconds / 1e3, "Z", true
	case whole > daysTo1970 && whole <= lastSerial:
		serial, _ := decimal.Parse(text, serialPlaces)
		ms = serialMs(serial) - daysTo1970*msPerDay
		if t.Since1904 {
			ms += daysFrom1900To1904 * msPerDay
		}
		return ms, "", true
	}
	return 0, "", false
}

// Serial writes a spreadsheet's serial number as a date and a time of day.
func (t *Times) Serial(text string) (date string, ok bool) {
	ms, zone, ok := t.numeric(text)
	return time.UnixMilli(ms).UTC().Format(time.DateTime), ok && zone == ""
}
