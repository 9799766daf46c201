package throttle

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

func TestOneCallOfEachPeriodIsAllowed(t *testing.T) {
	start := time.Date(2026, 10, 10, 12, 0, 0, 0, time.UTC)
	var throttle Throttle
	testenv.Same(t, throttle.Allow(start, time.Minute), true)
	testenv.Same(t, throttle.Allow(start.Add(59*time.Second), time.Minute), false)
	testenv.Same(t, throttle.Allow(start.Add(time.Minute), time.Minute), true)
	// A clock that has been set back does not silence the log.
	testenv.Same(t, throttle.Allow(start, time.Minute), true)
	throttle.Reset()
	testenv.Same(t, throttle.Allow(start, time.Minute), true)
}
