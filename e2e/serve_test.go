//go:build unix

package e2e

import (
	"context"
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/config"
)

const (
	onDemand = "ranking: {every: 0s, boards: {default: {window: 24h}}}\n"
	twoSales = `[{"order_id":1,"product_id":"new","units":1,"buyer_id":"ann@example.com","ts":"2026-10-10T12:00:00Z"},
		{"order_id":2,"product_id":"old","units":2,"ts":"2026-10-01T12:00:00Z"}]`
)

func refusedToServe(t *testing.T, folder string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "brisk", "serve", "--data", folder+"/brisk-data", "--listen", "127.0.0.1:0")
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != cli.ExitBadInput {
		t.Fatalf("it ends with %v: %s", command.ProcessState, output)
	}
	return string(output)
}

func TestAFolderIsServedOnceAndOnlyIfItIsUnderstood(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, onDemand)
	contains(t, refusedToServe(t, folder), "another Brisk is using the data folder")
	server.stop()

	db, err := sql.Open("sqlite", folder+"/brisk-data/brisk.db")
	must(t, err)
	_, err = db.Exec("PRAGMA user_version = 1000")
	must(t, err)
	must(t, db.Close())
	contains(t, refusedToServe(t, folder), "version 1000", "newer release")
	must(t, os.Remove(folder+"/brisk-data/brisk.db"))
	contains(t, refusedToServe(t, folder), "brisk.db is missing")
}

func TestTheConfigIsReloadedAndLogsKeepNoSecrets(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, onDemand+"log: {level: debug}")
	server.ok("POST /v1/events", twoSales)
	server.try("POST /v1/events", strings.Replace(twoSales, `"units":1`, `"units":"ann@example.com"`, 1))
	reload := func(config string) {
		write(t, folder+"/brisk.yaml", config)
		must(t, server.command.Process.Signal(syscall.SIGHUP))
	}
	reload("tokens: {admin:" + adminToken + "}")
	eventually(t, "the fault is logged", func() bool { return strings.Contains(server.stderr.String(), "not reloaded") })
	reload("ranking: {every: 0s, boards: {default: {window: 30d}}}")
	eventually(t, "the longer window is live", func() bool { return strings.Contains(server.ok("GET /v1/rankings/all", ""), `"old"`) })
	server.stop()
	for line := range strings.Lines(server.stderr.String()) {
		decode[object](t, line)
		if strings.Contains(line, adminToken) || strings.Contains(line, "ann@") {
			t.Errorf("the log has: %s", line)
		}
	}
	contains(t, server.stderr.String(), `"msg":"stopped"`)
}

func TestStoppingFinishesTheRequestsUnderWay(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, onDemand)
	body, sender := io.Pipe()
	request, _ := http.NewRequest(http.MethodPost, server.url+"/v1/events", body)
	request.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Content-Type": {"application/json"}, "Expect": {"100-continue"}}
	go func() {
		defer sender.Close() //nolint:errcheck // a pipe
		// The first bytes are taken only once the handler asks for them.
		_, _ = io.WriteString(sender, twoSales[:10])
		_ = server.command.Process.Signal(syscall.SIGTERM)
		for status := http.StatusOK; status != 0; {
			status, _ = server.try("GET /healthz", "")
		}
		_, _ = io.WriteString(sender, twoSales[10:])
	}()
	response, err := (&http.Transport{ExpectContinueTimeout: 1 << 40}).RoundTrip(request)
	must(t, err)
	response.Body.Close()
	must(t, server.command.Wait())
	contains(t, fmt.Sprint(response.StatusCode, serveIn(t, folder, onDemand).lists("")), "200", "all,1,new,,1,1")
}

func TestHTTPS(t *testing.T) {
	folder, lender := t.TempDir(), httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	write(t, folder+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	write(t, folder+"/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	server := serveIn(t, folder, "tls: {cert: cert.pem, key: key.pem}")
	server.web = lender.Client()
	contains(t, server.url+server.ok("GET /readyz", ""), "https://", `"ok"`)
}

func TestImportSurvivesLostRepliesAndCountsNothingTwice(t *testing.T) {
	folder := t.TempDir()
	brisk(t, "generate", folder, "--lines", "50000", "--products", "500")
	returns := write(t, folder+"/returns.csv", "order_id\n10000007\n")
	files := []string{
		folder + "/orders.csv", "--catalog", folder + "/catalog.csv", "--categories", folder + "/categories.csv", "--returns", returns,
	}
	server := serveIn(t, folder, "ranking: {every: 0s}")
	target, _ := url.Parse(server.url)
	proxy, calls := httputil.NewSingleHostReverseProxy(target), &atomic.Int64{}
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if call := calls.Add(1); call == 1 || call%2 == 1 {
			proxy.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}))
	defer flaky.Close()
	brisk(t, append([]string{"import", "--no-run", "--server", flaky.URL, "--token", adminToken}, files...)...)
	for _, board := range []string{"default", "month"} {
		sameText(t, board, server.lists("board="+board),
			brisk(t, append([]string{"rank", "--board", board, "--format", "csv", "--top", "0"}, files...)...))
	}
	if calls.Load() < 9 {
		t.Errorf("only %d calls were made", calls.Load())
	}
}

func TestImportSaysWhatIsWrongOrLate(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, onDemand+"tokens: {read: reader}")
	call := func(wantStatus int, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		if status := cli.Run(append([]string{"import", "--server", server.url, "--token", adminToken}, args...), nil, &stderr,
			&stderr); status != wantStatus {
			t.Fatalf("%q ends with %d: %s", args, status, &stderr)
		}
		return stderr.String()
	}
	good, bad := write(t, folder+"/good.json", twoSales), write(t, folder+"/bad.csv", "sku,qty,date\na,x,2026-10-13\n")
	contains(t, call(1, good, bad), "bad.csv: line 2", "Nothing was sent")
	contains(t, call(1, good, "--catalog", write(t, folder+"/p.csv", "Thing,Colour\na,red\n")), "p.csv: found no column",
		"--catalog-map product_id=COLUMN")
	contains(t, call(1, good, "--token", "reader"), "a token for ingest", "BRISK_TOKEN")
	sameText(t, "the lists", server.lists(""), "category_id,rank,product_id,name,units,score\n")
	contains(t, call(0, good), "Sent 2 events", "1 late event", "window: 10d", `is live: 1 product in "default"`)
}

func TestRunsCommands(t *testing.T) {
	server := serveIn(t, t.TempDir(), onDemand)
	server.ok("POST /v1/events", twoSales)
	contains(t, server.cli("runs", "now"), "is live")
	runs := decode[types.Runs](t, server.cli("runs", "list", "--json")).Runs
	contains(t, strings.Join(strings.Fields(server.cli("runs", "diff")), " "), "From run "+runs[1].RunID+" to run "+runs[0].RunID,
		"1 - new new")
	contains(t, server.cli("runs", "diff", runs[0].RunID, runs[1].RunID), "1 left the top", "gone")
	contains(t, server.cli("runs", "publish", runs[1].RunID), "pinned")
	var held strings.Builder
	status := cli.Run([]string{"runs", "now", "--server", server.url, "--token", adminToken}, nil, &held, &held)
	contains(t, fmt.Sprint(status, " ", &held), "1 Run", "is held", "resume")
	contains(t, server.cli("runs", "list"), runs[1].RunID+"  live, pinned")
	contains(t, server.cli("runs", "resume"), `is live: 1 product`)
}

func TestCommandsPreferTheDataFoldersAdminTokenToALesserOne(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "brisk.yaml", "tokens: {read: lesser}")
	must(t, os.Mkdir("brisk-data", 0o700))
	write(t, "brisk-data/admin-token", "own\n")
	for server, want := range map[string]string{"": "own", "localhost:1": "own", "https://elsewhere.example": "lesser"} {
		flags := cli.NewImportCommand().Flags()
		must(t, flags.Set("server", server))
		if connected, err := cli.Connect(flags, config.ScopeRead); err != nil || connected.Token != want {
			t.Errorf("for %q got %+v, %v", server, connected, err)
		}
	}
}

func TestImportFindsTheTokenOfAServerThatIsStillStarting(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, onDemand)
	target, _ := url.Parse(server.url)
	starting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		write(t, folder+"/brisk-data/admin-token", adminToken)
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer starting.Close()
	brisk(t, "import", write(t, folder+"/orders.json", twoSales), "--server", starting.URL, "--data", folder+"/brisk-data")
	contains(t, server.ok("GET /v1/rankings/all", ""), `"product_id":"new"`)
}
