package cli

import "golang.org/x/sys/unix"

// lowerThreadPriority leaves the calling thread about a tenth of a core that others want too.
func lowerThreadPriority() {
	const niceness, greatest = 10, 20
	// The system call returns 20 less the niceness. After a failure, reads are only slower during a run.
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Getpid()); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), greatest-priority+niceness)
	}
}
