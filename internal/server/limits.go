package server

import (
	"log/slog"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/brisk/brisk/internal/config"
)

// fitMemory has garbage collected sooner as the heap nears its share of the container's memory, or else the machine's.
// GOMEMLIMIT overrides it.
func fitMemory(logger *slog.Logger) {
	available := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)
	if _, err := memlimit.Set(memlimit.WithProvider(available), memlimit.WithRatio(heapShare)); err != nil {
		logger.Warn("the size of the memory is not known; set GOMEMLIMIT to about 60% of it", "error", err)
	}
}

// heapShare leaves the rest of the memory to the mapped files that runs and reads work on.
const heapShare = 0.6

// FitConnections leaves open files for more than connections, and connections for more than streams.
func FitConnections(limits *config.API, openFiles int) {
	limits.MaxConnections = min(limits.MaxConnections, openFiles/10*9)
	limits.MaxStreams = min(limits.MaxStreams, limits.MaxConnections-(limits.MaxConnections+8)/9)
}

// adminConnections returns the admin port's limit: half of the open files that FitConnections leaves, or 4,096.
func adminConnections(openFiles int) int { return min(4096, openFiles/20) }
