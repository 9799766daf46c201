// Package wait lets background goroutines sleep until a time has passed, they are woken, or their context ends.
package wait

import (
	"context"
	"time"
)

// Signal wakes one goroutine, now or when it next waits.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks. Several sends before the next wait count as one.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits for a time. It reports false if the context has ended.
func Sleep(ctx context.Context, span time.Duration) bool { return For(ctx, nil, span) }

// For waits until a channel is ready, but no longer than the timeout. It reports false if the context has ended.
func For(ctx context.Context, wake <-chan struct{}, timeout time.Duration) bool {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Turn is a lock whose wait ends with a context.
type Turn chan struct{}

// NewTurn returns one that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn. After an error the caller does not have it.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TryTake reports whether the turn was free, and is now the caller's.
func (t Turn) TryTake() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

// IsTaken reports whether anybody has the turn.
func (t Turn) IsTaken() bool { return len(t) > 0 }

// Release gives the turn up.
func (t Turn) Release() { <-t }
