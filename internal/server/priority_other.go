//go:build !linux

package server

// lowerThreadPriority does nothing where priorities go by process.
func lowerThreadPriority() {}
