package memory

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/guard"
)

// maxLimiterKeys bounds the keys of one window, at about 100 bytes each.
const maxLimiterKeys = 2_000_000

// Limiter is a guard.Limiter. It keeps only 64-bit hashes with a secret seed.
// Two keys of a full window are alike one time in nine million.
type Limiter struct {
	seed maphash.Seed

	mutex sync.Mutex
	// fresh has the keys that were added to since freshSince.
	fresh      map[uint64][]hit
	freshSince time.Time
	// stale is what fresh was a window earlier. It is dropped as a whole, so that no key needs a timer.
	stale map[uint64][]hit
}

// hit is one member's arrival under a key.
type hit struct {
	member uint64
	atMs   int64
}

// timeLeft returns for how long the hit still counts.
func (h hit) timeLeft(now time.Time) time.Duration {
	return guard.LimitWindow - now.Sub(time.UnixMilli(h.atMs)).Abs()
}

// NewLimiter returns an empty limiter.
func NewLimiter() *Limiter { return &Limiter{seed: maphash.MakeSeed()} }

// hits returns a key's hits within the window, oldest first, and the wait for room.
func (l *Limiter) hits(key uint64, limit int, now time.Time) ([]hit, time.Duration) {
	if now.Sub(l.freshSince).Abs() >= guard.LimitWindow {
		l.stale = l.fresh
		l.fresh = map[uint64][]hit{}
		l.freshSince = now
	}
	hits, isFresh := l.fresh[key]
	if !isFresh {
		hits = l.stale[key]
	}
	for len(hits) > 0 && hits[0].timeLeft(now) <= 0 {
		hits = hits[1:]
	}
	if len(hits) < limit {
		return hits, 0
	}
	return hits, max(hits[len(hits)-limit].timeLeft(now), time.Millisecond)
}

// Add implements guard.Limiter.
func (l *Limiter) Add(_ context.Context, key, member string, limit int, now time.Time) (time.Duration, error) {
	hash := maphash.String(l.seed, key)
	added := hit{member: maphash.String(l.seed, member), atMs: now.UnixMilli()}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	hits, wait := l.hits(hash, limit, now)
	switch {
	case member != "" && slices.ContainsFunc(hits, func(h hit) bool { return h.member == added.member }):
		return 0, nil
	case wait > 0:
		return wait, nil
	case len(l.fresh) >= maxLimiterKeys && len(hits) == 0:
		return 0, refusal.After(l.freshSince.Add(guard.LimitWindow).Sub(now), refusal.Overloaded,
			"too many have come within a minute; try again shortly")
	}
	l.fresh[hash] = append(hits, added)
	return 0, nil
}

// Wait implements guard.Limiter.
func (l *Limiter) Wait(_ context.Context, key string, limit int, now time.Time) (time.Duration, error) {
	hash := maphash.String(l.seed, key)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	_, wait := l.hits(hash, limit, now)
	return wait, nil
}
