package server

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/parallel"
)

const (
	// Fewer reads a second are not held up by a run.
	manyReads = 2000
	// On a machine without idle time, work that gives way would never end.
	longestGivingWay = 30 * time.Second
)

// givesWay says whether background work should have only idle time.
// busyFor is how long a run or a checkpoint has been under way.
func givesWay(readsPerSecond int64, busyFor time.Duration) bool {
	return readsPerSecond >= manyReads && busyFor < longestGivingWay
}

// steerPriority decides that anew each second, until the context ends.
func (s *server) steerPriority(ctx context.Context) {
	defer parallel.GiveWay(false)
	for seconds, before := time.Tick(time.Second), int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-seconds:
			reads := s.api.Reads()
			parallel.GiveWay(givesWay(reads-before, s.ranking.BusyFor()))
			before = reads
		}
	}
}
