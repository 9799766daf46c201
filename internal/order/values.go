package order

import (
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
)

// Decimal places that each kind of number keeps.
const (
	UnitsPlaces = 3
	MoneyPlaces = 4
)

// Units is a quantity in thousandths, for goods sold by weight.
type Units int64

// Unit is one whole piece.
const Unit Units = 1000

func (u Units) String() string { return decimal.Format(int64(u), UnitsPlaces) }

// Money is an amount in ten-thousandths of its currency.
type Money int64

func (m Money) String() string { return decimal.Format(int64(m), MoneyPlaces) }

// Time is an instant, in milliseconds since 1970 began in UTC.
type Time int64

// TimeOf converts t, dropping anything finer than a millisecond.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// UTC returns the instant as a time.Time.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

func (t Time) String() string { return t.UTC().Format(time.RFC3339Nano) }

// Limits of one event.
const (
	MaxIDBytes       = 256
	MaxItems         = 10_000
	MaxUnits         = 1_000_000 * Unit
	MaxAmount  Money = 1_000_000_000_000 * 10_000
	// MaxTime is the last millisecond of 2199. The earliest time is 0.
	MaxTime Time = 7_258_118_400_000 - 1
)

// Millis returns a span of time in the unit of Time.
func Millis(span time.Duration) Time { return Time(span.Milliseconds()) }
