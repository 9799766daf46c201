package wait_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/testenv"
)

func TestSeveralSendsEndOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signal := wait.NewSignal()
		signal.Send()
		signal.Send()
		start := time.Now()
		wait.For(t.Context(), signal, time.Hour)
		testenv.Same(t, time.Since(start), 0)
		wait.For(t.Context(), signal, time.Hour)
		testenv.Same(t, time.Since(start), time.Hour)
	})
}

func TestASleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		testenv.Same(t, wait.Sleep(ctx, time.Second), true)
		testenv.Same(t, wait.Sleep(ctx, time.Hour), false)
		testenv.Same(t, time.Since(start), time.Minute)
	})
}

func TestATurnHasOneHolder(t *testing.T) {
	turn := wait.NewTurn()
	testenv.Must(t, turn.Take(t.Context()))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if turn.TryTake() || turn.Take(ended) == nil {
		t.Fatal("a second caller got the turn")
	}
	turn.Release()
	if turn.IsTaken() || !turn.TryTake() {
		t.Error("the turn was not free after its release")
	}
}
