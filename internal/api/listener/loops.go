package listener

import (
	"sync"
	"sync/atomic"
	"time"
)

// stopTimeout bounds how long a stop waits for the hot requests that are under way.
const stopTimeout = 3 * time.Second

// loops is a listener's fastLoops, which the http.Server knows nothing of when it stops.
type loops struct {
	isStopping atomic.Bool
	running    sync.WaitGroup

	mutex sync.Mutex
	all   map[*fastLoop]struct{}
}

// add reports false once the listener is stopping.
func (s *loops) add(loop *fastLoop) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isStopping.Load() {
		return false
	}
	if s.all == nil {
		s.all = map[*fastLoop]struct{}{}
	}
	s.all[loop] = struct{}{}
	s.running.Add(1)
	return true
}

func (s *loops) remove(loop *fastLoop) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.all, loop)
	s.running.Done()
}

func (s *loops) each(visit func(*connection)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for loop := range s.all {
		visit(loop.connection)
	}
}

// stop ends the loops that wait for a request at once, and the others after their replies.
func (s *loops) stop() {
	s.mutex.Lock()
	s.isStopping.Store(true)
	s.mutex.Unlock()
	s.each(func(c *connection) { _ = c.SetReadDeadline(time.Unix(1, 0)) })
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(stopTimeout):
		s.each((*connection).abort)
	}
}
