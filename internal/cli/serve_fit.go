package cli

import "github.com/KimMachineGun/automemlimit/memlimit"

// heapShare leaves the rest of the memory to the mapped files that runs and reads work on.
const heapShare = 0.6

// fitMemory has garbage collected sooner as the heap nears its share of the container's memory, or else the machine's. GOMEMLIMIT overrides it.
func (s *server) fitMemory() {
	available := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)
	if _, err := memlimit.Set(memlimit.WithProvider(available), memlimit.WithRatio(heapShare)); err != nil {
		s.logger.Warn("the size of the memory is not known; set GOMEMLIMIT to about 60% of it", "error", err)
	}
}
