package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var (
	spareThreads  atomic.Int64
	reserveOnce   sync.Once
	isLowPriority atomic.Bool
	// lowerPriority is set before isLowPriority is.
	lowerPriority func()
	// tasks is read by the threads of low priority that have nothing to do.
	tasks = make(chan func())
)

// LeaveRoom gives the process threads beyond those that Each keeps busy, since Go would
// otherwise let a request wait 10 ms and more for its turn. lower is for GiveWay: it
// lowers the priority of the calling thread, for good.
func LeaveRoom(lower func()) {
	reserveOnce.Do(func() {
		spare := min(Workers(), 4)
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spare)
		lowerPriority = lower
		spareThreads.Store(int64(spare))
	})
}

// GiveWay moves the work of EachInBackground to threads of low priority, or
// back, from its next piece on. LeaveRoom must have been called.
func GiveWay(on bool) { isLowPriority.Store(on) }

func start(isLow bool, task func()) {
	if !isLow {
		go task()
		return
	}
	select {
	case tasks <- task:
	default:
		go func() {
			// A thread cannot raise its priority again, so it must never serve another goroutine.
			runtime.LockOSThread()
			for lowerPriority(); ; task = <-tasks {
				task()
			}
		}()
	}
}
