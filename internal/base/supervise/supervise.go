// Package supervise keeps a panic in one piece of work from ending the server, and with it the sales that are open.
package supervise

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/brisk/brisk/internal/base/wait"
)

const firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second

// Panic is a panic as an error. Its text has the stack of the goroutine where it began.
type Panic struct {
	value any
	stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("panic: %v\n%s", p.value, p.stack) }

var panics atomic.Int64

// Panics returns how many have been caught since the process began.
func Panics() int64 { return panics.Load() }

// Catch runs work, and returns its error or its Panic.
func Catch(work func() error) (err error) {
	// A mapped file that the disk cannot read then gives a panic too, where it would end the process.
	wasOn := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(wasOn)
		switch value := recover().(type) {
		case nil:
		case *Panic:
			err = value
		default:
			panics.Add(1)
			err = &Panic{value: value, stack: debug.Stack()}
		}
	}()
	return work()
}

// Once runs work, and logs its panic. It reports whether the work has returned.
func Once(logger *slog.Logger, name string, work func()) bool {
	err := Catch(func() error {
		work()
		return nil
	})
	if err != nil {
		logger.Error("a worker has panicked, which is a bug in Brisk; the server goes on", "worker", name, "error", err)
	}
	return err == nil
}

// Restart runs a worker until it returns. After a panic it runs it again, at growing intervals, until the context ends.
// Each attempt has a context of its own, so the goroutines of one that has panicked do not run beside the next one's.
func Restart(ctx context.Context, logger *slog.Logger, name string, worker func(context.Context)) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: longestPause}
	for {
		attempt, cancel := context.WithCancel(ctx)
		hasReturned := Once(logger, name, func() { worker(attempt) })
		cancel()
		if hasReturned || !wait.Sleep(ctx, pauses.NextBackOff()) {
			return
		}
	}
}

// Group is a sync.WaitGroup that passes a panic on to the goroutine that waits. The zero value is ready.
type Group struct {
	running sync.WaitGroup
	first   atomic.Pointer[error]
}

// Go runs work in a new goroutine.
func (g *Group) Go(work func()) { go g.Add(work)() }

// Add makes work part of the group, for a caller that chooses its goroutine. The result must be called once.
func (g *Group) Add(work func()) func() {
	g.running.Add(1)
	return func() {
		defer g.running.Done()
		err := Catch(func() error {
			work()
			return nil
		})
		if err != nil {
			g.first.CompareAndSwap(nil, &err)
		}
	}
}

// Wait returns when all the work is done, and panics if any of it has.
func (g *Group) Wait() {
	g.running.Wait()
	if err := g.first.Load(); err != nil {
		panic(*err)
	}
}
