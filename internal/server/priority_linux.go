package server

import "golang.org/x/sys/unix"

// lowerThreadPriority leaves the calling thread only idle time. Niceness is not enough:
// Linux takes a core with a nice thread for busy, and crowds requests onto the others.
func lowerThreadPriority() {
	// After a failure, reads are only slower during a run.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0)
}
