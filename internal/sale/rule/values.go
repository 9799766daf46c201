package rule

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/duration"
)

// Span is a length of time, written as 90s, 5m or 30d.
type Span time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Span) UnmarshalText(text []byte) error {
	span, err := duration.Parse(string(text))
	if err == nil && span%time.Millisecond != 0 {
		return errors.New("finer than a millisecond")
	}
	*s = Span(span)
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (s Span) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s Span) String() string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{duration.Day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if s > 0 && time.Duration(s)%unit.size == 0 {
			return strconv.FormatInt(int64(time.Duration(s)/unit.size), 10) + unit.name
		}
	}
	return time.Duration(s).String()
}

// Price is a decimal number, kept as it was written. It is empty for none.
type Price string

var priceSyntax = regexp.MustCompile(`^(\d{1,9}(\.\d{1,4})?)?$`)

// UnmarshalJSON takes text or a number.
func (p *Price) UnmarshalJSON(text []byte) error {
	*p = Price(strings.Trim(string(text), `"`))
	if !priceSyntax.MatchString(string(*p)) {
		return errors.New("not a price")
	}
	return nil
}
