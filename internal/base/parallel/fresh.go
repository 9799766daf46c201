package parallel

import (
	"sync"

	"github.com/brisk/brisk/internal/base/supervise"
)

// Fresh lets many callers share one run of some work that begins after each has called. The zero value is ready.
type Fresh struct {
	mutex     sync.Mutex
	next      *round
	isRunning bool
}

type round struct {
	done sync.WaitGroup
	err  error
}

// Do takes the same work from every caller.
func (f *Fresh) Do(work func() error) error {
	f.mutex.Lock()
	if f.next == nil {
		f.next = &round{}
		f.next.done.Add(1)
	}
	r := f.next
	if !f.isRunning {
		f.isRunning = true
		go f.runAll(work)
	}
	f.mutex.Unlock()
	r.done.Wait()
	return r.err
}

func (f *Fresh) runAll(work func() error) {
	for {
		f.mutex.Lock()
		r := f.next
		f.next = nil
		f.isRunning = r != nil
		f.mutex.Unlock()
		if r == nil {
			return
		}
		r.err = supervise.Catch(work)
		r.done.Done()
	}
}
