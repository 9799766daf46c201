package source

import (
	"io"
	"runtime"
	"sync"

	"github.com/brisk/brisk/internal/base/supervise"
)

// EachInParallel has some goroutines take the parts of a file and read them. The calls of next take turns, and it
// returns io.EOF after the last part. The parts are numbered from 0.
//
// After an error no further part is taken, but those that were taken are read to their ends. So every part before a
// faulty one is read, and the error that is returned is the first in the file, whichever goroutine is quicker.
func EachInParallel[Part any](
	workers int, next func(worker int) (Part, error), read func(worker, number int, part Part) error,
) error {
	queue := partQueue[Part]{next: next}
	work := func(worker int) {
		for {
			part, number, ok := queue.take(worker)
			if !ok {
				return
			}
			// With every core busy, a garbage collection would otherwise stay open for tens of milliseconds,
			// and slow each write down.
			if number > 0 {
				runtime.Gosched()
			}
			if err := read(worker, number, part); err != nil {
				queue.fail(number, err)
			}
		}
	}
	var group supervise.Group
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { work(worker) })
	}
	workHere := group.Add(func() { work(0) })
	workHere()
	group.Wait()
	return queue.err
}

// partQueue hands out the parts of a file, and keeps the error of the earliest part that has failed.
type partQueue[Part any] struct {
	next func(worker int) (Part, error)

	mutex      sync.Mutex
	taken      int
	err        error
	failedPart int
}

func (q *partQueue[Part]) take(worker int) (part Part, number int, ok bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.err != nil {
		return part, 0, false
	}
	part, err := q.next(worker)
	if err == io.EOF { //nolint:errorlint // A wrapped EOF means that a file is cut short.
		return part, 0, false
	}
	if err != nil {
		q.err = err
		q.failedPart = q.taken
		return part, 0, false
	}
	q.taken++
	return part, q.taken - 1, true
}

func (q *partQueue[Part]) fail(number int, err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.err == nil || number < q.failedPart {
		q.err = err
		q.failedPart = number
	}
}
