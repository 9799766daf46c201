//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const token = "for-the-benchmark"

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// start runs a server until stopAll, and waits until it listens.
func (b *bench) start(address string, args ...string) (*exec.Cmd, error) {
	var output bytes.Buffer
	process := exec.Command(args[0], args[1:]...)
	process.Env = append(os.Environ(), "BRISK_ADMIN_TOKEN="+token)
	process.Stderr = &output
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := process.Start(); err != nil {
		return nil, err
	}
	stop := sync.OnceFunc(func() { _, _ = process.Process.Signal(syscall.SIGTERM), process.Wait() })
	b.stops = append(b.stops, stop)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			return process, connection.Close()
		}
	}
	stop()
	return nil, fmt.Errorf("%s does not listen: %s", args[0], &output)
}

// server is a running brisk serve.
type server struct {
	brisk, address, data, config string
	process                      *exec.Cmd
}

// serve starts Brisk on a data folder, with the given settings under "ranking".
func (b *bench) serve(data, ranking string) (*server, error) {
	return b.serveWith(data, rankingConfig(ranking))
}

// rankingConfig has the shift check run and hold nothing, since the load is not a real shop's.
func rankingConfig(ranking string) string {
	return "clock: events\nranking: {gate: {hold_for: 0s}, " + ranking + "}\n"
}

func (b *bench) serveWith(name, config string, prefix ...string) (s *server, err error) {
	s = &server{brisk: b.brisk, data: filepath.Join(b.folder, name), config: filepath.Join(b.folder, name+".yaml")}
	s.address, err = freeAddress()
	if err == nil {
		err = os.WriteFile(s.config, []byte(config), 0o600)
	}
	if err == nil {
		s.process, err = b.start(s.address,
			slices.Concat(prefix, []string{
				b.brisk, "serve", "--config", s.config, "--data", s.data, "--listen", s.address,
			})...)
	}
	return s, err
}

func (s *server) configure(ranking string) error {
	if err := os.WriteFile(s.config, []byte(rankingConfig(ranking)), 0o600); err != nil {
		return err
	}
	return s.process.Process.Signal(syscall.SIGHUP)
}

const publishedRuns = `brisk_runs_total{state="published"}`

// reconfigure is configure that waits for the first run by the new settings.
func (s *server) reconfigure(ranking string) error {
	if err := s.configure(ranking); err != nil {
		return err
	}
	// The server takes the signal within a moment, and then makes a run that this one waits for.
	time.Sleep(time.Second)
	_, err := s.runNow()
	return err
}

var web = &http.Client{
	Timeout:   30 * time.Minute,
	Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
}

func (s *server) call(method, path, mediaType string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, "http://"+s.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", mediaType)
	reply, _, err := fetch(request)
	return reply, err
}

func fetch(request *http.Request) ([]byte, http.Header, error) {
	response, err := web.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("%s answers %d: %s", request.URL.Path, response.StatusCode, reply)
	}
	return reply, response.Header, err
}

func (s *server) send(lines []byte) error {
	_, err := s.call(http.MethodPost, "/v1/events", "application/x-ndjson", lines)
	return err
}

func (s *server) runNow() (time.Duration, error) {
	start := time.Now()
	reply, err := s.call(http.MethodPost, "/v1/runs", "application/json", nil)
	if err == nil && !bytes.Contains(reply, []byte(`"state":"published"`)) {
		err = fmt.Errorf("the run is not published: %s", reply)
	}
	return time.Since(start), err
}

func (s *server) importFiles(args ...string) error {
	_, err := output(append([]string{s.brisk, "import", "--server", s.address, "--token", token, "--no-run"}, args...)...)
	return err
}

func output(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	process := exec.Command(args[0], args[1:]...)
	process.Stderr = &stderr
	stdout, err := process.Output()
	if err != nil {
		return nil, fmt.Errorf("%q: %w\n%s", args, err, &stderr)
	}
	return stdout, nil
}

// metrics returns each series by its name and labels.
func (s *server) metrics() (map[string]float64, error) {
	text, err := s.call(http.MethodGet, "/metrics", "", nil)
	values := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if at := strings.LastIndexByte(line, ' '); at > 0 && line[0] != '#' {
			values[line[:at]], _ = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
		}
	}
	return values, err
}

// reach waits until all that is accepted has reached a stage.
func (s *server) reach(stage string) error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		m, err := s.metrics()
		if err != nil || m[`brisk_log_position{stage="`+stage+`"}`] == m[`brisk_log_position{stage="accepted"}`] {
			return err
		}
	}
	return fmt.Errorf("the events are not %s after five minutes", stage)
}
