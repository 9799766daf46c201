//go:build !linux

package cli

// lowerThreadPriority does nothing where priorities go by process.
func lowerThreadPriority() {}
