// Package parallel spreads independent pieces of work over the machine's cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/supervise"
)

// Workers is how many goroutines are worth running. Each holds buffers of its
// own, and past 16 the memory bus is the limit.
func Workers() int { return min(runtime.GOMAXPROCS(0)-int(spareThreads.Load()), 16) }

// Each calls work for every index below n and returns when all are done. Every
// goroutine gets its own zero Scratch, which it reuses from call to call. A panic in work is passed on to the caller.
func Each[Scratch any](n int, work func(scratch *Scratch, index int)) {
	each(n, func() bool { return false }, work)
}

// EachInBackground is Each for long work that GiveWay may leave only idle time. A thread without time would keep its
// locks, so neither the work nor its caller may hold one that a request or the counting of events waits for.
func EachInBackground[Scratch any](n int, work func(scratch *Scratch, index int)) {
	each(n, isLowPriority.Load, work)
}

func each[Scratch any](n int, wantsLow func() bool, work func(scratch *Scratch, index int)) {
	var next atomic.Int64
	var group supervise.Group
	var addWorker func()
	addWorker = func() {
		isLow := wantsLow()
		start(isLow, group.Add(func() {
			var scratch Scratch
			for index := int(next.Add(1)) - 1; index < n; index = int(next.Add(1)) - 1 {
				work(&scratch, index)
				if wantsLow() != isLow {
					addWorker()
					return
				}
				if !isLow {
					runtime.Gosched() // lets a garbage collection finish soon
				}
			}
		}))
	}
	for range min(Workers(), n) {
		addWorker()
	}
	group.Wait()
}

// Background is EachInBackground for one piece of work.
func Background(work func()) { EachInBackground(1, func(*struct{}, int) { work() }) }

// Runner is Each or EachInBackground, for work without scratch.
type Runner func(n int, work func(_ *struct{}, index int))

// EachSpan shares out work that is very small for each index in spans of indices.
func EachSpan(each Runner, n int, work func(start, end int)) {
	const span = 1 << 16
	each((n+span-1)/span, func(_ *struct{}, i int) { work(i*span, min((i+1)*span, n)) })
}

// Turns lets goroutines that hold numbered pieces of work pass through one
// step in the order of their numbers, from 0. The zero value is ready to use.
type Turns struct {
	mutex   sync.Mutex
	changed sync.Cond
	next    int
}

// Take waits until every lower number has had its turn, then runs step, unless this number has had its own. Every
// number must be taken, or the higher ones wait for ever.
func (t *Turns) Take(number int, step func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.changed.L == nil {
		t.changed.L = &t.mutex
	}
	for t.next < number {
		t.changed.Wait()
	}
	if t.next > number {
		return
	}
	step()
	t.next++
	t.changed.Broadcast()
}

// Pass gives up a turn that has not been taken. Deferred, it keeps a panic from blocking the higher numbers.
func (t *Turns) Pass(number int) { t.Take(number, func() {}) }
