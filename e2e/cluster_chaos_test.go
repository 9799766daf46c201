//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

func inChaos(t *testing.T) {
	if os.Getenv("BRISK_TEST_CHAOS") == "" {
		t.Skip("skipped: it takes minutes, and make chaos runs it")
	}
}

// repeatedly runs work until the returned function is called.
func repeatedly(t *testing.T, pause time.Duration, work func()) (stop func()) {
	var isStopped atomic.Bool
	var working sync.WaitGroup
	working.Go(func() {
		for ; !isStopped.Load(); time.Sleep(pause) {
			work()
		}
	})
	stop = func() { isStopped.Store(true); working.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestChaosLeavesTheListsExactAndFailsNoRead(t *testing.T) {
	inChaos(t)
	stores, err := servers.StartAll()
	must(t, err)
	t.Cleanup(func() { must(t, stores.Close()) })
	for _, pair := range servers.S3Keys {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	const boards = "ranking: {every: 1s, checkpoint_every: 2s, lag_deadline: 20s, archive: {every: 5s}, gate: {max_shift: 1}, " +
		"boards: {default: {window: 7d, decay: 0.99, buyer_cap: 9, min_buyers: 2}}}\n"
	d := &deployment{t: t, Servers: stores.Addresses(), name: testenv.NewName()}
	d.config = boards + d.on("postgres", "blob", "partitions: 6, spread: 2, topic: "+d.name)
	embedded, front := serveIn(t, t.TempDir(), boards), d.serve("api")
	rankers, counters := []*process{d.serve("ranker"), d.serve("ranker")}, []*process{
		d.serve("counter"), d.serve("counter"), d.serve("counter"),
	}
	awaitShards(t, 6, counters...)
	front.ok("POST /v1/runs", "")

	// Half of the orders come over HTTP, and half by the topic. Each is sent until it is acknowledged.
	random, sent := rand.New(rand.NewPCG(9, 9)), 0
	stopOrders := repeatedly(t, 20*time.Millisecond, func() {
		var lines string
		for range 200 {
			sent++
			order, kind := sent-random.IntN(min(sent, 5000)), oneOf(random, "sale", "sale", "sale", "sale", "return")
			lines += fmt.Sprintf(`{"type": %q, "order_id": %d, "line_id": %d, "product_id": "p%d", "buyer_id": %d, "units": 1, "ts": "2026-10-10T%02d:00:00Z"}`+"\n", kind, order, sent, order%997, order%311, order%24)
		}
		embedded.ok("POST /v1/events", lines)
		if sent%400 == 0 {
			for d.kcatCommand(lines, "-P", "-t", d.name).Run() != nil {
				time.Sleep(time.Second)
			}
			return
		}
		eventually(t, "events are taken", func() bool { status, _ := front.try("POST /v1/events", lines); return status == http.StatusOK })
	})
	var reads atomic.Int64
	stopReads := repeatedly(t, 2*time.Millisecond, func() {
		if status, reply := front.try(fmt.Sprint("GET /v1/products/p", reads.Add(1)%997, "/ranks"), ""); status != http.StatusOK {
			t.Errorf("a read fails: %d %s", status, reply)
		}
	})
	// survive logs how long it takes, after a fault, until a run that was begun after it is whole and served.
	survive := func(what string, fault func()) {
		time.Sleep(3 * time.Second)
		fault()
		since := time.Now()
		eventually(t, "there is a whole run after "+what, func() bool {
			runs := decode[types.Runs](t, front.ok("GET /v1/runs", "")).Runs
			time.Sleep(50 * time.Millisecond)
			later := slices.DeleteFunc(runs, func(r types.Run) bool {
				created, _ := time.Parse(time.RFC3339, r.CreatedAt)
				return r.Partial || !created.After(since)
			})
			return len(later) >= 2
		})
		t.Logf("%-45s two more whole runs within %.1f s", what+":", time.Since(since).Seconds())
	}
	frozen := func(signal func(syscall.Signal), span time.Duration) func() {
		return func() { signal(syscall.SIGSTOP); time.Sleep(span); signal(syscall.SIGCONT) }
	}
	signalOf := func(p *process) func(syscall.Signal) {
		return func(signal syscall.Signal) { must(t, p.command.Process.Signal(signal)) }
	}
	leader := func() *process {
		return rankers[slices.IndexFunc(rankers, func(p *process) bool { return sum("leader", p) == 1 })]
	}
	survive("no fault", func() {})
	survive("killing a counter", counters[0].kill)
	survive("adding a counter", func() { counters[0] = d.serve("counter") })
	survive("waking a counter that was frozen for 20 s", frozen(signalOf(counters[1]), 20*time.Second))
	survive("restarting the broker", func() { stores.Kafka.Kill(); must(t, stores.Kafka.Start()) })
	survive("waking a leader that was frozen for 10 s", frozen(signalOf(leader()), 10*time.Second))
	survive("killing the leader", leader().kill)
	survive("10 s without PostgreSQL", func() { stores.Postgres.Kill(); time.Sleep(10 * time.Second); must(t, stores.Postgres.Start()) })
	survive("25 s of silence from S3", frozen(stores.S3.Signal, 25*time.Second))
	stopOrders()

	want := embedded.lists("")
	eventually(t, "the lists are exact", func() bool { return front.lists("") == want })
	// Counters that have nothing of their own must come to the same from the checkpoints.
	for _, counter := range counters {
		testenv.Same(t, sum("damaged_total", counter)+sum("lost_batches", counter), 0)
		counter.kill()
	}
	awaitShards(t, 6, d.serve("counter"))
	sameText(t, "from the checkpoints", front.lists(""), want)
	stopReads()
	t.Logf("%d lines, %d products ranked, %d reads", sent, strings.Count(want, "\n")-1, reads.Load())
}
