package serving

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/env"
)

// refresher repeats some work in the background, and lets others ask for a round and wait for it.
type refresher struct {
	isWanted wait.Signal
	// nextDone is closed at the end of the next round that begins.
	nextDone atomic.Pointer[chan struct{}]
}

func (r *refresher) init() {
	r.isWanted = wait.NewSignal()
	r.nextDone.Store(new(make(chan struct{})))
}

// run does a round at once, and then at an interval, until the context ends.
func (r *refresher) run(ctx context.Context, every time.Duration, round func() error) {
	for pause := time.Duration(0); wait.For(ctx, r.isWanted, pause); {
		done := r.nextDone.Swap(new(make(chan struct{})))
		err := round()
		close(*done)
		pause = every
		if err != nil {
			wait.Sleep(ctx, env.RetryPause)
		}
	}
}

// await returns when a round that has begun after the call has ended, or after the timeout.
func (r *refresher) await(ctx context.Context, timeout time.Duration) {
	done := r.nextDone.Load()
	r.isWanted.Send()
	wait.For(ctx, *done, timeout)
}
