package server

import (
	"time"
)

const (
	// Fewer reads a second are not held up by a run.
	manyReads = 2000
	// On a machine without idle time, work that gives way would never end.
	longestGivingWay = 30 * time.Second
)

// givesWay says whether background work should have only idle time. busyFor is how long a run or a checkpoint has been under way.
func givesWay(readsPerSecond int64, busyFor time.Duration) bool {
	return readsPerSecond >= manyReads && busyFor < longestGivingWay
}
