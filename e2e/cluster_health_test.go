//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

// reload gives a server another config, and waits until its log tells the outcome once more.
func (p *process) reload(config, outcome string) {
	p.t.Helper()
	before := strings.Count(p.stderr.String(), outcome)
	write(p.t, p.command.Dir+"/brisk.yaml", config)
	must(p.t, p.command.Process.Signal(syscall.SIGHUP))
	eventually(p.t, "the log says: "+outcome, func() bool { return strings.Count(p.stderr.String(), outcome) > before })
}

func TestDoctorAndMetricsShowOtherBoardsAndAFailedReload(t *testing.T) {
	stores := newDeployment(t).on("postgres", "blob") + "roles: api\n"
	const week = "ranking: {boards: {default: {window: 7d}}}"
	first, second := serveIn(t, t.TempDir(), stores), serveIn(t, t.TempDir(), stores+week)
	doctor := func() string {
		return brisk(t, "doctor", "--config", first.command.Dir+"/brisk.yaml", "--clock", "events")
	}
	contains(t, doctor(), strings.TrimPrefix(second.url, "http://")+" has other boards")
	testenv.Same(t, sum("boards_digest", first) == sum("boards_digest", second), false)
	// These are what the alerts on a missing ranker and counter go by.
	testenv.Same(t, []int{sum("cluster_shards", first), sum("shards", first, second), sum("leader", first, second)}, []int{1, 0, 0})

	second.reload(stores+"ranking: {boards: {default: {window: soon}}}", "was not reloaded")
	testenv.Same(t, sum("config_reload_failing", second), 1)
	second.reload(stores, "config reloaded")
	testenv.Same(t, []int{sum("config_reload_failing", second), sum("boards_digest", second)}, []int{0, sum("boards_digest", first)})
	testenv.Same(t, strings.Contains(doctor(), "other boards"), false)
}

func TestTheDocumentedStepsReplaceSecretsInARollingRestart(t *testing.T) {
	const old, fresh = "the-old-secret-that-is-long-enough", "the-new-secret-that-is-long-enough"
	stores := newDeployment(t).on("postgres", "valkey")
	with := func(secrets ...string) string {
		list := "[" + strings.Join(secrets, ", ") + "]"
		return stores + "sales: {keys: " + list + "}\nshop: {secret: " + list + "}\n"
	}
	all := []*process{serveIn(t, t.TempDir(), with(old)), serveIn(t, t.TempDir(), with(old))}
	all[0].reload(with(fresh, old), "first add the new one last")
	for _, config := range []string{with(old, fresh), with(fresh, old), with(fresh)} {
		for i, server := range all {
			server.stop()
			all[i] = serveIn(t, server.command.Dir, config)
		}
	}
	for _, server := range all {
		server.ok("GET /v1/sales", "")
	}
}
