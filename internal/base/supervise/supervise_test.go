package supervise_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/testenv"
)

func faultyWork() { panic("a fault") }

func TestAWorkerIsRunAgainAfterAPanic(t *testing.T) {
	var logs testenv.Buffer
	var attempts []context.Context
	before := supervise.Panics()
	supervise.Restart(t.Context(), slog.New(slog.NewTextHandler(&logs, nil)), "counting", func(ctx context.Context) {
		attempts = append(attempts, ctx)
		if len(attempts) < 3 {
			faultyWork()
		}
		testenv.Same(t, []error{attempts[0].Err(), ctx.Err()}, []error{context.Canceled, nil})
	})
	testenv.Same(t, []int64{int64(len(attempts)), supervise.Panics() - before}, []int64{3, 2})
	testenv.Contains(t, logs.String(), "worker=counting", "a fault", "faultyWork")
}

func TestAWorkerThatAlwaysPanicsEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	attempts := 0
	supervise.Restart(ctx, slog.New(slog.DiscardHandler), "counting", func(context.Context) {
		attempts++
		cancel()
		faultyWork()
	})
	testenv.Same(t, attempts, 1)
}

func TestAGroupPassesAPanicOnWithItsStack(t *testing.T) {
	before := supervise.Panics()
	hasFinished := false
	err := supervise.Catch(func() error {
		var group supervise.Group
		group.Go(faultyWork)
		group.Go(func() { hasFinished = true })
		group.Wait()
		return nil
	})
	var caught *supervise.Panic
	testenv.Same(t, []any{errors.As(err, &caught), hasFinished, supervise.Panics() - before}, []any{true, true, int64(1)})
	testenv.Contains(t, err.Error(), "faultyWork")
}
