//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// restless keeps a server checkpointing, archiving and publishing without a break.
const restless = "ranking: {every: 5ms, checkpoint_every: 5ms, archive: {every: 1ms}, gate: {max_shift: 1}, " +
	"boards: {default: {window: 24h}}}\n"

const linesPerRequest = 40

// requestLog sends requests, each for a product of its own, and remembers which were acknowledged.
type requestLog struct {
	mutex        sync.Mutex
	sent         int
	acknowledged map[string]bool
}

func (l *requestLog) send(server *process) (status int) {
	l.mutex.Lock()
	l.sent++
	product := fmt.Sprint("p", l.sent)
	l.mutex.Unlock()
	var body strings.Builder
	for i := range linesPerRequest {
		fmt.Fprintf(&body, `{"order_id":"%s-%d","product_id":"%s","units":1,"ts":"2026-10-10T12:00:00Z"}`+"\n", product, i, product)
	}
	status, _ = server.try("POST /v1/events", body.String())
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if status == http.StatusOK {
		l.acknowledged[product] = true
	}
	return status
}

func (l *requestLog) snapshot() map[string]bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return maps.Clone(l.acknowledged)
}

// checkWhole fails unless each acknowledged request is counted, and each that is counted is so whole and once.
func checkWhole(t *testing.T, server *process, acknowledged map[string]bool) {
	t.Helper()
	for _, row := range records(t, server.lists(""))[1:] {
		delete(acknowledged, row[2])
		if row[4] != strconv.Itoa(linesPerRequest) {
			t.Fatalf("%s has %s units, want %d", row[2], row[4], linesPerRequest)
		}
	}
	if len(acknowledged) > 0 {
		t.Fatalf("acknowledged, but lost: %v", slices.Sorted(maps.Keys(acknowledged)))
	}
	// Since repeats change no list, only these show a batch that was applied twice.
	for metrics, series := server.ok("GET /metrics", ""), []string{
		`lines_ignored{reason="repeat"}`, "damaged_total", "lost_batches",
	}; len(series) > 0; series = series[1:] {
		if !strings.Contains(metrics, "brisk_"+series[0]+" 0\n") {
			t.Fatalf("%s is not 0", series[0])
		}
	}
}

// BRISK_TEST_KILLS sets the number of kills, as make chaos does.
func TestKillsLoseNothingAndCountNothingTwice(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("BRISK_TEST_KILLS"), "6"))
	must(t, err)
	folder, l, interrupted := t.TempDir(), &requestLog{acknowledged: map[string]bool{}}, map[string]int{}
	server := serveIn(t, folder, restless)
	for seed := range uint64(kills) {
		var senders sync.WaitGroup
		before := len(l.snapshot())
		for range 3 {
			senders.Go(func() {
				for l.send(server) == http.StatusOK {
					time.Sleep(time.Millisecond)
				}
			})
		}
		eventually(t, "events are acknowledged", func() bool { return len(l.snapshot()) > before })
		time.Sleep(time.Duration(rand.New(rand.NewPCG(seed, 0)).IntN(150_000)) * time.Microsecond)
		// Three kills in four wait for a checkpoint, a run or an archive file to be half written.
		unfinished := filepath.Join(folder, "brisk-data", []string{"", "state", "runs", "archive/*/*"}[seed%4], "*.unfinished")
		for deadline := time.Now().Add(2 * time.Second); seed%4 > 0 && time.Now().Before(deadline); {
			if paths, _ := filepath.Glob(unfinished); len(paths) > 0 {
				interrupted[[]string{"", "state", "runs", "archive"}[seed%4]]++
				break
			}
		}
		server.kill()
		senders.Wait()
		if strings.Contains(server.stderr.String(), `"ERROR"`) {
			t.Fatalf("seed %d: %s", seed, &server.stderr)
		}
		server = serveIn(t, folder, restless)
		checkWhole(t, server, l.snapshot())
	}
	// Other programs read the archive with no record to guide them, so it must have each line once.
	ranked := len(records(t, server.lists(""))) - 1
	server.cli("archive")
	server.audited(ranked)
	server.stop()
	testenv.Same(t, duckDB(t, folder, "SELECT count(*), count(DISTINCT order_id) FROM 'brisk-data/archive/**/*.parquet'"),
		fmt.Sprintf("%d,%[1]d\n", ranked*linesPerRequest))
	t.Logf("%d kills, of which during the writing of a file: %v; %d of %d requests were acknowledged", kills, interrupted, len(l.snapshot()),
		l.sent)
}

func TestAFullDiskRefusesWritesAndKeepsReadsUp(t *testing.T) {
	folder, l := t.TempDir(), &requestLog{acknowledged: map[string]bool{}}
	disk := filepath.Join(folder, "disk")
	must(t, os.Mkdir(disk, 0o700))
	server := serveIn(t, folder, restless+"data: disk/data", testenv.SmallDisk(t, disk, "24m")...)
	for range 20 {
		l.send(server)
	}
	checkWhole(t, server, l.snapshot())

	filler, err := os.Create(fmt.Sprintf("/proc/%d/root%s/filler", server.command.Process.Pid, disk))
	must(t, err)
	defer filler.Close()
	// The server frees files as it goes, so the disk is filled again each time.
	refused := func(status func() int) func() bool {
		return func() bool {
			for err = nil; err == nil; {
				_, err = filler.Write(make([]byte, 4096))
			}
			return status() == http.StatusInsufficientStorage
		}
	}
	eventually(t, "events are refused", refused(func() int { return l.send(server) }))
	for request, body := range map[string]string{"POST /v1/runs": `{"force": true}`, "PUT /v1/catalog/products": "product_id\nx\n"} {
		eventually(t, request+" is refused", refused(func() int { status, _ := server.try(request, body); return status }))
	}
	if list := decode[types.Ranking](t, server.ok("GET /v1/rankings/all", "")); list.Total < 20 {
		t.Errorf("the list has %d products", list.Total)
	}
	server.ok("GET /readyz", "")

	must(t, filler.Truncate(0))
	if status := l.send(server); status != http.StatusOK {
		t.Fatalf("with room again, events get %d", status)
	}
	checkWhole(t, server, l.snapshot())
}

func TestABackupOfABusyServerRestores(t *testing.T) {
	folder, l := t.TempDir(), &requestLog{acknowledged: map[string]bool{}}
	server := serveIn(t, folder, restless)
	server.ok("PUT /v1/catalog/products", "product_id,name\np1,First\n")
	var sender sync.WaitGroup
	sender.Go(func() {
		for l.send(server) == http.StatusOK {
			time.Sleep(2 * time.Millisecond)
		}
	})
	defer sender.Wait()
	defer server.kill()
	for round := range 3 {
		eventually(t, "events are acknowledged", func() bool { return len(l.snapshot()) > 30*(round+1) })
		acknowledged, elsewhere := l.snapshot(), t.TempDir()
		brisk(t, "backup", "--data", folder+"/brisk-data", elsewhere+"/backup")
		brisk(t, "restore", "--data", elsewhere+"/brisk-data", elsewhere+"/backup")
		restored := serveIn(t, elsewhere, restless)
		checkWhole(t, restored, acknowledged)
		if !strings.Contains(restored.lists(""), ",p1,First,") {
			t.Error("the catalog is not restored")
		}
		restored.stop()

		runs, _ := filepath.Glob(elsewhere + "/backup/runs/*")
		must(t, os.Truncate(runs[0], 64))
		var stderr strings.Builder
		if cli.Run([]string{"restore", "--data", elsewhere + "/again", elsewhere + "/backup"}, nil, &stderr, &stderr) != cli.ExitBadInput ||
			!strings.Contains(stderr.String(), "is damaged") {
			t.Errorf("restoring a damaged backup says: %s", &stderr)
		}
	}
}
