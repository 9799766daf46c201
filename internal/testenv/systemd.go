package testenv

import (
	"os/exec"
	"testing"
)

// SystemdAnalyze returns the path of systemd's checker of units.
func SystemdAnalyze(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("systemd-analyze")
	if err != nil {
		lacks(t, "systemd", "this test needs systemd-analyze on the PATH")
	}
	return path
}
