// Package clock keeps a wrong system clock from doing what cannot be undone.
//
// It compares the system's time with the time that the server has spent running, which never jumps. Their difference,
// the offset, stays the same until somebody sets the clock or the server is down.
// A new offset is believed in two steps:
//
//   - Now takes it on once it has lasted a minute, so a shorter fault is never seen.
//   - Settled takes it on once it has lasted a day of running time, so a longer fault deletes nothing.
//
// A server that starts cannot tell its downtime from a jump, so Settled doubts that as well.
package clock

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// tolerance is the largest step that is no jump.
	tolerance = 5 * time.Second
	// believeAfter is how long a jump must last before Now follows it.
	believeAfter = time.Minute
	// SettleAfter is how long a jump must last before anything is deleted because of it.
	SettleAfter = 24 * time.Hour
	// longDowntime is the least downtime that Doubts takes for a possible jump.
	longDowntime = time.Hour
	maxPeriods   = 64
)

// Source reads the system's time, and the time since some fixed moment by a clock that cannot be set.
type Source func() (system time.Time, elapsed time.Duration)

// period is a stretch of running time with one offset.
type period struct {
	// OffsetMs is the time since 1970 less the running time.
	OffsetMs int64 `json:"offset_ms"`
	// EndMs is the running time at which the period ended.
	EndMs int64 `json:"end_ms"`
}

// Clock is a server's clock. Jump, Settled and Doubts treat a nil Clock as one that is always right.
type Clock struct {
	source Source
	// ranBeforeMs turns the source's elapsed time into running time, which goes on from earlier starts.
	ranBeforeMs int64
	// stoppedAt is the last time that the start before knew, or zero. startedAt and startedMs are of this start.
	stoppedAt, startedAt time.Time
	startedMs            int64
	// offsetMs is the believed offset. isJumping is set while the system shows another.
	offsetMs  atomic.Int64
	isJumping atomic.Bool

	mutex sync.Mutex
	// jumpOffsetMs is the offset that the system has shown since the running time jumpedMs.
	jumpOffsetMs, jumpedMs int64
	// past has the periods that have ended, the oldest first.
	past []period
}

// New returns a clock without a history.
func New(source Source) *Clock {
	c := &Clock{source: source}
	c.resume(nil)
	return c
}

// resume starts the running time where the periods of earlier starts have left it.
func (c *Clock) resume(past []period) {
	system, elapsed := c.source()
	c.past = past
	c.startedAt = system
	if len(past) > 0 {
		last := past[len(past)-1]
		c.startedMs = last.EndMs
		c.stoppedAt = time.UnixMilli(last.OffsetMs + last.EndMs)
	}
	c.ranBeforeMs = c.startedMs - elapsed.Milliseconds()
	c.offsetMs.Store(system.UnixMilli() - c.startedMs)
}

func (c *Clock) read() (system time.Time, runningMs int64) {
	system, elapsed := c.source()
	return system, c.ranBeforeMs + elapsed.Milliseconds()
}

func isClose(aMs, bMs int64) bool { return max(aMs-bMs, bMs-aMs) <= tolerance.Milliseconds() }

// Now returns the system's time or, for a minute after that has jumped, the time as it would be without the jump.
func (c *Clock) Now() time.Time {
	system, runningMs := c.read()
	if !c.isJumping.Load() && isClose(system.UnixMilli()-runningMs, c.offsetMs.Load()) {
		return system
	}
	return c.nowDuringJump()
}

func (c *Clock) nowDuringJump() time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	system, runningMs := c.read()
	shown := system.UnixMilli() - runningMs
	believed := c.offsetMs.Load()
	switch {
	case isClose(shown, believed):
		c.isJumping.Store(false)
		return system
	case !c.isJumping.Load() || !isClose(shown, c.jumpOffsetMs):
		c.jumpOffsetMs = shown
		c.jumpedMs = runningMs
		c.isJumping.Store(true)
	case runningMs-c.jumpedMs >= believeAfter.Milliseconds():
		c.past = c.periodsUntil(runningMs)
		c.offsetMs.Store(shown)
		c.isJumping.Store(false)
		return system
	}
	return time.UnixMilli(believed + runningMs)
}

// periodsUntil returns the periods that still matter, with the present one as if it ended now. It needs the mutex.
func (c *Clock) periodsUntil(runningMs int64) []period {
	periods := slices.DeleteFunc(slices.Clone(c.past), func(p period) bool {
		return runningMs-p.EndMs >= SettleAfter.Milliseconds()
	})
	periods = append(periods, period{OffsetMs: c.offsetMs.Load(), EndMs: runningMs})
	if len(periods) > maxPeriods {
		// To keep the lower offset for longer only puts deletions off.
		periods[1].OffsetMs = min(periods[0].OffsetMs, periods[1].OffsetMs)
		periods = periods[1:]
	}
	return periods
}

// Jump returns how far the system's time is ahead of Now. It is negative where it is behind, and as a rule 0.
func (c *Clock) Jump() time.Duration {
	if c == nil {
		return 0
	}
	c.Now()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isJumping.Load() {
		return 0
	}
	return time.Duration(c.jumpOffsetMs-c.offsetMs.Load()) * time.Millisecond
}

// Settled takes a reading of Now, and returns the time by which to delete what is to be kept for a span. That is the
// earliest that it can be by any offset of the last day, or of that span if it is shorter. Until the server has run for
// so long, it is the start of 1970.
func (c *Clock) Settled(now time.Time, keep time.Duration) time.Time {
	if c == nil {
		return now
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, runningMs := c.read()
	fromMs := runningMs - min(keep, SettleAfter).Milliseconds()
	if fromMs < 0 {
		return time.UnixMilli(0)
	}
	settledMs := min(now.UnixMilli(), c.offsetMs.Load()+runningMs)
	for _, p := range c.past {
		if p.EndMs > fromMs {
			settledMs = min(settledMs, p.OffsetMs+runningMs)
		}
	}
	return time.UnixMilli(settledMs)
}

// Doubts reports whether a moment has passed only during a long downtime that ended less than a minute ago. A machine
// may start with a wrong clock and correct it at once, so a draw or a closing that is due at such a moment should wait.
func (c *Clock) Doubts(moment time.Time) bool {
	if c == nil || c.stoppedAt.IsZero() || c.startedAt.Sub(c.stoppedAt) < longDowntime {
		return false
	}
	if !moment.After(c.stoppedAt) || moment.After(c.startedAt) {
		return false
	}
	_, runningMs := c.read()
	return runningMs-c.startedMs < believeAfter.Milliseconds() || c.Jump() < 0
}
