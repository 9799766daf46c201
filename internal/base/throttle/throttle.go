// Package throttle lets something happen once in a period, such as the log line of a failure that every shopper meets.
package throttle

import (
	"sync/atomic"
	"time"
)

// Throttle is safe for many goroutines, and its zero value is ready. Unlike rate.Sometimes it takes the caller's clock.
type Throttle struct {
	// last numbers the period in which Allow was last called.
	last atomic.Int64
}

// Allow reports whether this is the first call in the period that now falls in.
func (t *Throttle) Allow(now time.Time, period time.Duration) bool {
	number := now.UnixNano() / int64(period)
	last := t.last.Swap(number)
	return last != number
}

// Reset allows the next call.
func (t *Throttle) Reset() { t.last.Store(0) }
