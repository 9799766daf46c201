package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/testenv"
)

// firefox is one tab of that browser, driven through WebDriver BiDi.
type firefox struct {
	ctx        context.Context
	connection *websocket.Conn
	tabID      string
	lastID     int
}

// firefoxSettings send all of the browser's own traffic to a port where nothing listens. Loopback takes no proxy.
const firefoxSettings = `user_pref("network.proxy.type", 1);
user_pref("network.proxy.socks", "127.0.0.1");
user_pref("network.proxy.socks_port", 1);
user_pref("network.proxy.socks5_remote_dns", true);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
`

// inBothBrowsers runs a test in Chromium and in Firefox.
func inBothBrowsers(t *testing.T, test func(*testing.T, *tab)) {
	t.Run("Chromium", func(t *testing.T) { test(t, newBrowser(t)) })
	t.Run("Firefox", func(t *testing.T) { test(t, newFirefox(t)) })
}

func newFirefox(t *testing.T) *tab {
	if testing.Short() {
		t.Skip("browser tests are not short")
	}
	// The browser's other processes may still write there when the test ends, which would fail t.TempDir.
	profile, err := os.MkdirTemp("", "brisk-firefox")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	testenv.Must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	command := exec.CommandContext(ctx, testenv.Firefox(t), "--headless", "--profile", profile, "--remote-debugging-port", "0")
	command.Env = append(os.Environ(), "HOME="+profile)
	stderr, err := command.StderrPipe()
	testenv.Must(t, err)
	testenv.Must(t, command.Start())
	t.Cleanup(func() {
		cancel()
		_ = command.Wait() // it has been killed
	})

	f := &firefox{ctx: ctx}
	f.connection, _, err = websocket.Dial(ctx, bidiAddress(stderr)+"/session", nil)
	testenv.Must(t, err)
	f.connection.SetReadLimit(-1)
	testenv.Must(t, f.call("session.new", fields{"capabilities": fields{}}, nil))
	testenv.Must(t, f.call("script.addPreloadScript", fields{"functionDeclaration": "() => {" + watchFaults + "}"}, nil))
	var created struct {
		ID string `json:"context"`
	}
	testenv.Must(t, f.call("browsingContext.create", fields{"type": "tab"}, &created))
	f.tabID = created.ID
	return &tab{T: t, firefox: f}
}

// bidiAddress returns the one that the browser prints, and then discards whatever else it does.
func bidiAddress(output io.Reader) string {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "WebDriver BiDi listening on "); found {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return address
		}
	}
	return ""
}

type fields = map[string]any

func (f *firefox) call(method string, parameters fields, result any) error {
	f.lastID++
	request, err := json.Marshal(fields{"id": f.lastID, "method": method, "params": parameters})
	if err != nil {
		return err
	}
	if err := f.connection.Write(f.ctx, websocket.MessageText, request); err != nil {
		return err
	}
	// Nothing is subscribed to, so the next message is the reply.
	_, text, err := f.connection.Read(f.ctx)
	if err != nil {
		return err
	}
	reply := struct {
		Error  string `json:"error"`
		Result any    `json:"result"`
	}{Result: result}
	if err := json.Unmarshal(text, &reply); err != nil || reply.Error != "" {
		return fmt.Errorf("%s: %s", method, text)
	}
	return nil
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", fields{"context": f.tabID, "url": url, "wait": "complete"}, nil)
}

// remoteValue is a string, or refers to an element.
type remoteValue struct {
	Value    any    `json:"value"`
	SharedID string `json:"sharedId"`
}

func (f *firefox) evaluate(expression string) (remoteValue, error) {
	var outcome struct {
		Result    remoteValue `json:"result"`
		Exception struct {
			Text string `json:"text"`
		} `json:"exceptionDetails"`
	}
	err := f.call("script.evaluate", fields{"expression": expression, "target": fields{"context": f.tabID}, "awaitPromise": true}, &outcome)
	if outcome.Exception.Text != "" {
		err = errors.New(outcome.Exception.Text)
	}
	return outcome.Result, err
}

func (f *firefox) setFiles(selector string, paths []string) error {
	input, err := f.evaluate(fmt.Sprintf("document.querySelector(%q)", selector))
	if err != nil {
		return err
	}
	return f.call("input.setFiles", fields{"context": f.tabID, "element": fields{"sharedId": input.SharedID}, "files": paths}, nil)
}
