package memory

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale"
)

// maxLimiterKeys bounds the keys of one window, at about 100 bytes each.
const maxLimiterKeys = 2_000_000

// Limiter is a sale.Limiter. It keeps 64-bit hashes with a secret seed, of which two in a full window are alike one time in nine million.
type Limiter struct {
	seed  maphash.Seed
	mutex sync.Mutex
	// Keys move to fresh when they are used. Those that are left in stale go with it, a window later.
	fresh, stale map[uint64][]mark
	freshSince   time.Time
}

type mark struct {
	member uint64
	atMs   int64
}

// NewLimiter returns an empty limiter.
func NewLimiter() *Limiter { return &Limiter{seed: maphash.MakeSeed()} }

// marks returns a key's within the window, oldest first, and the wait for room.
func (l *Limiter) marks(key uint64, limit int, now time.Time) ([]mark, time.Duration) {
	if now.Sub(l.freshSince).Abs() >= sale.LimitWindow {
		l.fresh, l.stale, l.freshSince = map[uint64][]mark{}, l.fresh, now
	}
	marks, isFresh := l.fresh[key]
	if !isFresh {
		marks = l.stale[key]
	}
	left := func(m mark) time.Duration { return sale.LimitWindow - now.Sub(time.UnixMilli(m.atMs)).Abs() }
	for len(marks) > 0 && left(marks[0]) <= 0 {
		marks = marks[1:]
	}
	if len(marks) < limit {
		return marks, 0
	}
	return marks, max(left(marks[len(marks)-limit]), time.Millisecond)
}

// Add implements sale.Limiter.
func (l *Limiter) Add(_ context.Context, key, member string, limit int, now time.Time) (time.Duration, error) {
	hash, added := maphash.String(l.seed, key), mark{maphash.String(l.seed, member), now.UnixMilli()}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	marks, wait := l.marks(hash, limit, now)
	switch {
	case member != "" && slices.ContainsFunc(marks, func(m mark) bool { return m.member == added.member }):
		return 0, nil
	case wait > 0:
		return wait, nil
	case len(l.fresh) >= maxLimiterKeys && len(marks) == 0:
		return 0, refusal.After(l.freshSince.Add(sale.LimitWindow).Sub(now), refusal.Overloaded, "too many have come within a minute; try again shortly")
	}
	l.fresh[hash] = append(marks, added)
	return 0, nil
}

// Wait implements sale.Limiter.
func (l *Limiter) Wait(_ context.Context, key string, limit int, now time.Time) (time.Duration, error) {
	hash := maphash.String(l.seed, key)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	_, wait := l.marks(hash, limit, now)
	return wait, nil
}
