package guard

import (
	"context"
	"time"
)

// LimitWindow is how long a Limiter remembers.
const LimitWindow = time.Minute

// Limiter counts distinct members under keys, within a sliding LimitWindow. A wait of 0 means that there is room.
type Limiter interface {
	// Add notes a member. If limit others are there already, it returns the wait for room instead.
	// An empty member always counts as a new one.
	Add(ctx context.Context, key, member string, limit int, now time.Time) (wait time.Duration, _ error)
	// Wait returns the wait for room for a new member.
	Wait(ctx context.Context, key string, limit int, now time.Time) (time.Duration, error)
}
