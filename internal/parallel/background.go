package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var (
	spareThreads  atomic.Int64
	lowerPriority func()
	leaveRoom     sync.Once
	// tasks is read by the threads of low priority that have nothing to do.
	tasks = make(chan func())
)

// LeaveRoom makes the work of Each and Background give way to requests. It then runs on
// threads of its own, which call lower first, and the process gets further ones for all else.
// Go alone would let a request wait 10 ms and more for its turn.
func LeaveRoom(lower func()) {
	leaveRoom.Do(func() {
		spare := min(Workers(), 4)
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spare)
		lowerPriority = lower
		spareThreads.Store(int64(spare))
	})
}

// Background runs long work that no request should wait behind, and returns when it is done.
func Background(work func()) { Each(1, func(*struct{}, int) { work() }) }

func start(task func()) {
	if spareThreads.Load() == 0 {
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
