// Package version knows the release that the program was built from.
package version

// version is that of the changelog's first section, so that any build reports a real one. The linker replaces it in a
// release's archives, with the tag's or a snapshot's.
var version = "1.0.0"

// Version returns the release that the program was built from.
func Version() string { return version }
