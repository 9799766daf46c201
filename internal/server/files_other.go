//go:build !unix

package server

import "math"

// MaxOpenFiles returns no limit, since the system has none to ask for.
func MaxOpenFiles() int { return math.MaxInt32 }
