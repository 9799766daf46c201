// Package env holds what all parts of the best-seller service share: the current settings, the clocks, the log,
// and the counts of failures.
package env

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
)

// RetryPause spaces the attempts at something that fails, as on a full disk.
const RetryPause = 2 * time.Second

// Env is the environment of one server's best-seller service.
type Env struct {
	Logger *slog.Logger
	Now    func() time.Time
	// Clock knows of the jumps behind Now. If it is nil, Now is taken to be right.
	Clock *clock.Clock
	// IsEventClock takes the time of a ranking from the newest event, and not from Now.
	IsEventClock bool

	settings *atomic.Pointer[config.Ranking]
	monitor  *monitor
}

// New returns an environment on the wall clock.
func New(settings *config.Ranking, now func() time.Time, logger *slog.Logger) *Env {
	e := &Env{Logger: logger, Now: now, settings: new(atomic.Pointer[config.Ranking]), monitor: newMonitor()}
	e.settings.Store(settings)
	return e
}

// With returns the same environment, with some attributes on each line of its log.
func (e *Env) With(attributes ...any) *Env {
	other := *e
	other.Logger = e.Logger.With(attributes...)
	return &other
}

// Settings returns the current ones. They must not be changed.
func (e *Env) Settings() *config.Ranking { return e.settings.Load() }

// SetSettings replaces the settings.
func (e *Env) SetSettings(settings *config.Ranking) { e.settings.Store(settings) }

// WallTime returns the time by the wall clock.
func (e *Env) WallTime() order.Time { return order.TimeOf(e.Now()) }

// RankingTime returns the time to rank at, given that of the newest event.
func (e *Env) RankingTime(newest order.Time) order.Time {
	if e.IsEventClock {
		return newest
	}
	return e.WallTime()
}

// Horizon returns the time from which events are kept, given that of the newest event.
func (e *Env) Horizon(newest order.Time) order.Time {
	return e.Settings().Horizon(e.RankingTime(newest))
}

// HighWater is the highest of the values that several goroutines have reported. The zero value is 0.
type HighWater[T ~int64] struct {
	value atomic.Int64
}

// Load returns the value.
func (h *HighWater[T]) Load() T { return T(h.value.Load()) }

// Reset sets the value, even to a lower one.
func (h *HighWater[T]) Reset(value T) { h.value.Store(int64(value)) }

// Raise sets the value unless it is higher already.
func (h *HighWater[T]) Raise(value T) {
	for {
		old := h.value.Load()
		if old >= int64(value) || h.value.CompareAndSwap(old, int64(value)) {
			return
		}
	}
}
