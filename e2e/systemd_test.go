//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/testenv"
)

func TestSystemdTakesThePackagesUnit(t *testing.T) {
	t.Parallel()
	analyze := testenv.SystemdAnalyze(t)
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy/package/brisk.service"))
	must(t, err)
	contains(t, string(text), "\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n", "=/usr/bin/brisk serve")
	// The programs must exist, and the package is not installed.
	program, err := os.Executable()
	must(t, err)
	unit := strings.NewReplacer("/usr/bin/brisk", program, "/bin/kill", program).Replace(string(text))

	// It only warns of a line that it cannot read, and still exits with 0.
	complaints := func(unit string) string {
		path := write(t, filepath.Join(t.TempDir(), "brisk.service"), unit)
		must(t, os.Chmod(path, 0o644))
		output, err := exec.Command(analyze, "verify", "--man=no", path).CombinedOutput()
		if err != nil || strings.Contains(string(output), "brisk.service") {
			return "it says: " + string(output)
		}
		return ""
	}
	testenv.Same(t, complaints(unit), "")
	contains(t, complaints(strings.Replace(unit, "ProtectHome=", "ProtectHoem=", 1)), "ProtectHoem")
}

func TestThePackagesConfigNeedsOnlyItsDomainForHTTPS(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy/package/brisk.yaml"))
	must(t, err)
	path := write(t, filepath.Join(t.TempDir(), "brisk.yaml"), strings.Replace(string(text), "#domain:", "domain:", 1))
	settings, err := configfile.LoadServer(path, nil)
	must(t, err)
	must(t, settings.Check())
	testenv.Same(t, settings.Listen, ":443")
}
