package testenv

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Prometheus is a real one, which runs until its test ends.
type Prometheus struct {
	t   testing.TB
	url string
}

// Sample is one of the results of a query.
type Sample struct {
	Labels map[string]string `json:"metric"`
	// Value has the time as a number, and the value as text.
	Value [2]any `json:"value"`
}

// StartPrometheus takes the text of its config file, and returns once it answers queries.
func StartPrometheus(t testing.TB, config string) *Prometheus {
	t.Helper()
	program, err := exec.LookPath("prometheus")
	if err != nil {
		lacks(t, "prometheus", "this test needs prometheus on the PATH")
	}
	folder := t.TempDir()
	path := filepath.Join(folder, "prometheus.yaml")
	Must(t, os.WriteFile(path, []byte(config), 0o600))
	address := unusedAddress(t)
	command := exec.CommandContext(t.Context(), program, "--config.file", path, "--storage.tsdb.path", folder,
		"--web.listen-address", address, "--log.level", "error")
	command.Stderr = t.Output()
	Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // it has been killed
	p := &Prometheus{t: t, url: "http://" + address}
	Eventually(t, "Prometheus is ready", func() bool {
		response, err := http.Get(p.url + "/-/ready")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return p
}

// Query returns the value of an expression at a time. One that Prometheus refuses fails the test.
func (p *Prometheus) Query(expression string, at time.Time) []Sample {
	p.t.Helper()
	form := url.Values{"query": {expression}, "time": {at.Format(time.RFC3339Nano)}}
	response, err := http.PostForm(p.url+"/api/v1/query", form)
	Must(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(p.t, err)
	if response.StatusCode != http.StatusOK {
		p.t.Fatalf("Prometheus refuses %s: %s", expression, text)
	}
	return Decode[struct{ Data struct{ Result []Sample } }](p.t, string(text)).Data.Result
}
