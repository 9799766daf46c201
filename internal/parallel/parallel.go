// Package parallel spreads independent pieces of work over the machine's cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers is how many goroutines are worth running. Each holds buffers of its
// own, and past 16 the memory bus is the limit.
func Workers() int { return min(runtime.GOMAXPROCS(0)-int(spareThreads.Load()), 16) }

// Each calls work for every index below n and returns when all are done. Every
// goroutine gets its own zero Scratch, which it reuses from call to call.
func Each[Scratch any](n int, work func(scratch *Scratch, index int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	var addWorker func()
	addWorker = func() {
		isLow := givingWay.Load()
		group.Add(1)
		start(isLow, func() {
			defer group.Done()
			var scratch Scratch
			for index := int(next.Add(1)) - 1; index < n; index = int(next.Add(1)) - 1 {
				if work(&scratch, index); givingWay.Load() != isLow {
					addWorker()
					return
				} else if !isLow {
					runtime.Gosched() // lets a garbage collection finish soon
				}
			}
		})
	}
	for range min(Workers(), n) {
		addWorker()
	}
	group.Wait()
}

// EachSpan is Each for work so small that it is shared out in spans of indices.
func EachSpan(n int, work func(start, end int)) {
	const span = 1 << 16
	Each((n+span-1)/span, func(_ *struct{}, i int) { work(i*span, min((i+1)*span, n)) })
}

// Turns lets goroutines that hold numbered pieces of work pass through one
// step in the order of their numbers, from 0. The zero value is ready to use.
type Turns struct {
	mutex   sync.Mutex
	changed sync.Cond
	next    int
}

// Take waits until every lower number has had its turn, then runs step. Every
// number must be taken once, or the higher ones wait for ever.
func (t *Turns) Take(number int, step func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.changed.L == nil {
		t.changed.L = &t.mutex
	}
	for t.next != number {
		t.changed.Wait()
	}
	step()
	t.next++
	t.changed.Broadcast()
}
