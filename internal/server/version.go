package server

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker for a release.
var version string

func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}
