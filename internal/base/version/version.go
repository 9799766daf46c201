// Package version knows the release that the program was built from.
package version

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker for a release.
var version string

// Version returns the release that the program was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}
