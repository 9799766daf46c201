package server

import (
	"github.com/brisk/brisk/internal/config"
)

// heapShare leaves the rest of the memory to the mapped files that runs and reads work on.
const heapShare = 0.6

// FitConnections leaves open files for more than connections, and connections for more than streams.
func FitConnections(limits *config.API, openFiles int) {
	limits.MaxConnections = min(limits.MaxConnections, openFiles/10*9)
	limits.MaxStreams = min(limits.MaxStreams, limits.MaxConnections-(limits.MaxConnections+8)/9)
}
