//go:build amd64 || arm64

package prefetch

// lines prefetches count cache lines, at least one. The address need not be valid.
func lines(address, count uintptr)
