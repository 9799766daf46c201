//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

// The folders under testdata/stored were written by released formats, and must open in every later release.
func TestDataOfEarlierReleasesOpensWhole(t *testing.T) {
	archives, _ := filepath.Glob(filepath.Join(testenv.Root(), "e2e/testdata/stored/*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("there is no stored data to open")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { opensWhole(t, archive) })
	}
}

func opensWhole(t *testing.T, archive string) {
	folder := t.TempDir()
	must(t, exec.Command("tar", "-xzf", archive, "-C", folder).Run())
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		must(t, err)
		return string(text)
	}
	config, files, state := read("brisk.yaml"), folder+"/brisk-data", folder+"/brisk-data/state"
	if strings.Contains(archive, "cluster") {
		d := newDeployment(t)
		restore := exec.Command(servers.Program("psql"), "--quiet", "--set", "ON_ERROR_STOP=1", d.Postgres)
		restore.Stdin = strings.NewReader(strings.ReplaceAll(read("postgres.sql"), "the_fixtures_schema", d.name))
		if output, err := restore.CombinedOutput(); err != nil {
			t.Fatalf("psql: %v: %s", err, output)
		}
		files, state = folder+"/blobs", folder+"/blobs/shards/0/state"
		config += d.on("postgres") + fmt.Sprintf("blob: file://%s\n", files)
	}
	server := serveIn(t, folder, config)
	if strings.Contains(archive, "cluster") {
		// Loading its dump is a restore.
		contains(t, server.cli("sale", "status", "drop"), "restored from a backup")
		server.cli("sale", "resume", "drop", "--reconciled")
	}
	sameText(t, "the stored run", server.ok("GET /v1/export?format=csv", ""), read("live.csv"))
	server.audited(1)
	sameText(t, "the checkpoint and the log", server.lists(""), read("next.csv"))
	contains(t, server.ok("GET /metrics", ""), "brisk_damaged_total 0\n")
	// Each file under replies is named for a request that it answers, with the token in its first line.
	replies, _ := filepath.Glob(folder + "/replies/*")
	for _, path := range replies {
		token, want, _ := strings.Cut(read("replies/"+filepath.Base(path)), "\n")
		_, got := server.tryAs(token, "GET /v1/"+strings.ReplaceAll(filepath.Base(path), "+", "/"), "")
		holdsAll(t, path, decode[any](t, got), decode[any](t, want))
	}
	server.cli("archive")
	server.stop()
	unconverted, _ := filepath.Glob(files + "/archive/*.brisk")
	testenv.Same(t, len(unconverted), 0)
	must(t, os.RemoveAll(state))
	sameText(t, "the archive", serveIn(t, folder, config).lists(""), read("next.csv"))
}

// holdsAll lets a later release add fields.
func holdsAll(t *testing.T, where string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			if _, has := fields[name]; !has {
				t.Errorf("%s lacks %s", where, name)
			}
			holdsAll(t, where+"."+name, fields[name], want[name])
		}
	case []any:
		items, _ := got.([]any)
		testenv.Same(t, len(items), len(want))
		for i := range want {
			holdsAll(t, where, items[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", where, got, want)
		}
	}
}
