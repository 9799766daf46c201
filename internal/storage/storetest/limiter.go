package storetest

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/testenv"
)

// Limiter checks an empty guard.Limiter.
func Limiter(t *testing.T, limiter guard.Limiter) {
	ctx := t.Context()
	start := time.Unix(1_800_000_000, 0)
	for _, step := range []struct {
		second      int
		key, member string
		wait        int
	}{
		{0, "a", "x", 0}, {10, "a", "y", 0}, {20, "a", "x", 0}, {30, "a", "z", 30}, {30, "b", "z", 0}, {59, "a", "z", 1},
		// The window slides, and a refusal takes no room.
		{60, "a", "z", 0}, {61, "a", "w", 9}, {70, "a", "w", 0}, {119, "a", "x", 1}, {125, "a", "x", 0}, {126, "a", "y", 4},
		{300, "c", "", 0}, {301, "c", "", 0}, {302, "c", "", 58},
	} {
		now := start.Add(time.Duration(step.second) * time.Second)
		wait, err := limiter.Add(ctx, step.key, step.member, 2, now)
		testenv.Must(t, err)
		if wait != time.Duration(step.wait)*time.Second {
			t.Fatalf("%+v: the wait is %v", step, wait)
		}
		if step.wait > 0 {
			asked, err := limiter.Wait(ctx, step.key, 2, now)
			testenv.Must(t, err)
			testenv.Same(t, asked, wait)
		}
	}
	var admitted atomic.Int32
	var crowd sync.WaitGroup
	for i := range 50 {
		crowd.Go(func() {
			if wait, err := limiter.Add(ctx, "crowded", fmt.Sprint(i), 5, start.Add(time.Hour)); wait == 0 && err == nil {
				admitted.Add(1)
			}
		})
	}
	crowd.Wait()
	testenv.Same(t, admitted.Load(), 5)
}
