//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

const adminToken = "the-admin-token"

var setsListen = regexp.MustCompile(`\blisten:`)

// process is a real brisk serve.
type process struct {
	t       *testing.T
	command *exec.Cmd
	url     string
	stdout  *bufio.Reader
	stderr  testenv.Buffer
	web     *http.Client
}

var must, contains, eventually = testenv.Must, testenv.Contains, testenv.Eventually

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// serveIn starts a server on the events' clock, with its config and its data in a folder.
// prefix goes before the command.
func serveIn(t *testing.T, folder, config string, prefix ...string) *process {
	t.Helper()
	args := slices.Concat(prefix,
		[]string{"brisk", "serve", "--config", write(t, filepath.Join(folder, "brisk.yaml"), config), "--clock", "events"})
	p := &process{
		t: t, command: exec.Command(args[0], args[1:]...),
		web: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: 5 * time.Minute},
	}
	p.command.Dir = folder
	p.command.Stderr = &p.stderr
	// The nightly audit is overdue in old data, and a server refuses a test's own audit while that one runs.
	p.command.Env = append(os.Environ(), "BRISK_ADMIN_TOKEN="+adminToken, "BRISK_RANKING_AUDIT_AT=off")
	if !setsListen.MatchString(config) {
		p.command.Env = append(p.command.Env, "BRISK_LISTEN=127.0.0.1:0")
	}
	stdout, err := p.command.StdoutPipe()
	must(t, err)
	must(t, p.command.Start())
	t.Cleanup(func() {
		p.kill()
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			t.Error(&p.stderr)
		} else if text := p.stderr.String(); t.Failed() {
			t.Logf("the log of %s ends with:\n%s", p.url, text[max(len(text)-2000, 0):])
		}
	})
	p.stdout = bufio.NewReader(stdout)
	greeting, _ := p.stdout.ReadString('\n')
	if _, err := fmt.Sscanf(greeting, "Brisk is serving on %s", &p.url); err != nil {
		p.kill()
		t.Fatalf("the server does not start: %s", &p.stderr)
	}
	return p
}

func (p *process) kill() { _, _ = p.command.Process.Kill(), p.command.Wait() }

func (p *process) stop() {
	p.t.Helper()
	p.web.CloseIdleConnections()
	must(p.t, p.command.Process.Signal(syscall.SIGTERM))
	if err := p.command.Wait(); err != nil {
		p.t.Fatalf("the server ends with %v: %s", err, &p.stderr)
	}
}

// try makes a call as the admin. The status is 0 if there is no answer.
func (p *process) try(request, body string) (status int, reply string) {
	return p.tryAs(adminToken, request, body)
}

func (p *process) tryAs(token, request, body string) (status int, reply string) {
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, p.url+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	response, err := p.web.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

func (p *process) ok(request, body string) string {
	p.t.Helper()
	status, reply := p.try(request, body)
	if status != http.StatusOK {
		p.t.Fatalf("%s answers %d: %s", request, status, reply)
	}
	return reply
}

// cli runs a command against the server.
func (p *process) cli(args ...string) string {
	p.t.Helper()
	return brisk(p.t, append(args, "--server", p.url, "--token", adminToken)...)
}

// lists makes a run, and returns its lists as brisk rank writes them.
func (p *process) lists(query string) string {
	p.t.Helper()
	p.ok("POST /v1/runs", `{"force": true}`)
	return p.ok("GET /v1/export?format=csv&"+query, "")
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	return testenv.Decode[T](t, text)
}

// sameText names the first line that differs.
func sameText(t *testing.T, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"\n", "\n"), strings.Split(want+"\n", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] || i == min(len(gotLines), len(wantLines))-1 && got != want {
			t.Fatalf("%s: line %d is %q, want %q", what, i+1, gotLines[i], wantLines[i])
		}
	}
}
