package testenv

import (
	"os/exec"
	"testing"
)

// PgBouncer returns the path of that pooler, which Debian keeps off an ordinary user's PATH.
func PgBouncer(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"pgbouncer", "/usr/sbin/pgbouncer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lacks(t, "pgbouncer", "this test needs pgbouncer on the PATH")
	return ""
}
