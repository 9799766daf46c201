//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

const (
	// restoreBoards has events archived only when a test asks for it.
	restoreBoards = "ranking: {every: 0s, archive: {every: 24h}, boards: {default: {window: all}}}\n"
	twoPartitions = "partitions: 2"
)

// restoring is a cluster that is backed up and restored, beside a single server that gets the same orders.
type restoring struct {
	*deployment
	stores   []string
	embedded *process
}

func newRestoring(d *deployment, stores ...string) *restoring {
	return &restoring{d, append(stores, "postgres", "blob"), serveIn(d.t, d.t.TempDir(), restoreBoards)}
}

func (r *restoring) start() *process {
	r.config = restoreBoards + r.on(r.stores...)
	return r.serve("all")
}

func (r *restoring) send(p *process, name string) {
	orders := orderLines(name, 6)
	r.embedded.ok("POST /v1/events", orders)
	p.ok("POST /v1/events", orders)
}

func (r *restoring) checkLists(p *process) {
	r.t.Helper()
	// The counters may not have their shards yet.
	eventually(r.t, "a whole run is made", func() bool {
		status, reply := p.try("POST /v1/runs", `{"force": true}`)
		return status == http.StatusOK && !strings.Contains(reply, `"partial":true`)
	})
	sameText(r.t, "the lists", p.lists(""), r.embedded.lists(""))
}

func (r *restoring) dump() string {
	return runPostgresTool(r.t, "", "pg_dump", "--schema", r.name, r.Postgres)
}

func (r *restoring) load(dump string) {
	runSQL(r.t, r.Postgres, "BEGIN; DROP SCHEMA IF EXISTS "+r.name+" CASCADE;\n"+dump+"\nCOMMIT;")
}

func (r *restoring) doctor() string {
	status, findings := doctorOf(r.t, restoreBoards+r.on(r.stores...))
	return fmt.Sprintf("exit %d\n%s", status, findings)
}

// copyBucket copies the deployment's files to a place, from which it then runs.
func (r *restoring) copyBucket(place string) {
	for path, folders := range map[string][]string{
		"":                      append([]string{membership.OwnerFolder}, storage.Folders...),
		membership.ShardName(0): storage.ShardFolders,
		membership.ShardName(1): storage.ShardFolders,
	} {
		var areas []storage.Blobs
		for _, url := range []string{r.S3, place} {
			storage, err := blob.OpenStorage(r.t.Context(), fmt.Sprintf(url, r.name), r.t.TempDir())
			must(r.t, err)
			area, err := storage.Area(path, folders)
			must(r.t, err)
			areas = append(areas, area)
		}
		files, err := areas[0].List()
		must(r.t, err)
		for name := range files {
			var scope refcount.Scope
			file, err := areas[0].Open(name, &scope)
			must(r.t, err)
			must(r.t, areas[1].Put(name, func(out io.Writer) error { _, err := out.Write(file.Bytes); return err }))
			scope.Release()
		}
	}
	r.S3 = place
}

func (r *restoring) deleteTopic() {
	brokers, err := kgo.NewClient(kgo.SeedBrokers(r.Kafka))
	must(r.t, err)
	defer brokers.Close()
	_, err = kadm.NewClient(brokers).DeleteTopic(r.t.Context(), r.name+".events")
	must(r.t, err)
}

func (p *process) openDrop() {
	p.cli("sale", "create", "drop", "--item", "a:5", "--order", "fifo", "--opens-at", "now",
		"--challenge", "none", "--ip-limit", "0", "--claim", "0s", "--feed-rankings=false")
}

// reconcileDrop checks that the sale is paused with one unit sold, records the buyer named lost, and sells a third.
func (p *process) reconcileDrop() {
	p.t.Helper()
	eventually(p.t, "the sale waits to be reconciled", func() bool {
		_, reply := p.try("GET /v1/sales/drop/audit", "")
		return strings.Contains(reply, "It counts 1 sold and 0 held of 5")
	})
	p.cli("sale", "record", "drop", write(p.t, p.t.TempDir()+"/paid.csv", "payment_id,user_id\nlost,lost\n"))
	p.cli("sale", "resume", "drop", "--reconciled")
	p.buy("later")
	report := decode[audit.Audit](p.t, p.ok("GET /v1/sales/drop/audit", ""))
	testenv.Same(p.t, stockOf(report), []audit.AuditItem{{SKU: "a", Stock: 5, Available: 2, Sold: 3}})
}

// restoreEverything follows the guide. replace gives the deployment empty stores, and a copy of the bucket.
func (r *restoring) restoreEverything(replace func()) {
	t, old := r.t, r.start()
	old.openDrop()
	old.buy("kept")
	r.send(old, "early")
	old.cli("archive")
	dump := r.dump()
	r.send(old, "late")
	old.cli("archive")
	old.buy("lost")
	old.kill()
	replace()
	r.load(dump)

	contains(t, r.doctor(), "exit 0", "loaded from a dump", "a start takes their events up", "is not the topic",
		"send again the orders that were accepted after 20")
	restored := r.start()
	r.checkLists(restored)
	restored.reconcileDrop()
	r.send(restored, "new")
	r.checkLists(restored)
	restored.cli("archive")
	restored.cli("audit")
	testenv.Same(t, strings.Contains(r.doctor(), " restore "), false)
	restored.stop()
	testenv.Same(t, strings.Contains(restored.stderr.String(), "checksum"), false)

	// The next start finds nothing to do.
	again := r.start()
	r.send(again, "last")
	r.checkLists(again)
	again.buy("last")
}

func TestABackupStartsOnAnEmptyKafkaWithItsSalesPaused(t *testing.T) {
	r := newRestoring(newDeployment(t), twoPartitions)
	r.restoreEverything(r.deleteTopic)
}

func TestChaosEveryStoreIsReplaced(t *testing.T) {
	inChaos(t)
	for _, pair := range servers.S3Keys {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	start := func() *servers.All {
		stores, err := servers.StartAll()
		must(t, err)
		return stores
	}
	stores := start()
	t.Cleanup(func() { must(t, stores.Close()) })
	r := newRestoring(&deployment{t: t, Servers: stores.Addresses(), name: testenv.NewName()}, twoPartitions, "valkey")
	r.restoreEverything(func() {
		old := stores
		stores = start()
		r.copyBucket(stores.S3.URL)
		r.Servers = stores.Addresses()
		must(t, old.Close())
	})
}

// restoreOlderDump loads one beneath a running server, which must notice that by itself.
func (r *restoring) restoreOlderDump() {
	p := r.start()
	r.send(p, "early")
	p.cli("archive")
	r.send(p, "logged")
	dump := r.dump()
	// So many files are joined, which deletes the one that the dump names.
	for i := range 9 {
		r.send(p, fmt.Sprint("archived", i))
		p.cli("archive")
	}
	if len(r.stores) > 2 {
		r.send(p, "only in the topic")
	}
	r.load(dump)
	eventually(r.t, "the server has started again", func() bool { return strings.Contains(p.stderr.String(), "are taken up") })
	hasKafka := len(r.stores) > 2
	testenv.Same(r.t, strings.Contains(p.stderr.String(), "the log is in the restored database"), !hasKafka)
	r.send(p, "new")
	r.checkLists(p)
	p.cli("archive")
	p.cli("audit")
	p.cli("rebuild")
	r.checkLists(p)
	testenv.Same(r.t, sum("lost_batches", p), 0)
}

func TestAnOlderDumpTakesUpTheArchive(t *testing.T) {
	newRestoring(newDeployment(t)).restoreOlderDump()
}

func TestChaosAnOlderDumpTakesUpTheArchiveAndTheTopic(t *testing.T) {
	inChaos(t)
	newRestoring(newDeployment(t), twoPartitions).restoreOlderDump()
}

func TestChaosALostTopicIsReportedAndPausesNoSale(t *testing.T) {
	inChaos(t)
	r := newRestoring(newDeployment(t), twoPartitions)
	p := r.start()
	p.openDrop()
	r.send(p, "archived")
	p.cli("archive")
	orders := orderLines("counted", 6)
	r.embedded.ok("POST /v1/events", orders)
	p.ok("POST /v1/events", orders)
	r.checkLists(p)
	r.deleteTopic()
	eventually(t, "the server has started again", func() bool { return strings.Contains(p.stderr.String(), "the log is new") })

	// The checkpoint still has what the archive lacks, and the audit says so.
	r.send(p, "new")
	r.checkLists(p)
	contains(t, p.ok("POST /v1/runs/live/audit", ""), "lost events")
	p.ok("POST /v1/events", orders)
	p.cli("rebuild", "--force")
	r.checkLists(p)
	p.cli("audit")
	p.buy("unhindered")
}

func TestChaosOtherBrokersAreRefusedWhileServersRun(t *testing.T) {
	inChaos(t)
	r := newRestoring(newDeployment(t), twoPartitions)
	r.start()
	other, err := servers.Kafka()
	must(t, err)
	t.Cleanup(func() { must(t, other.Close()) })
	r.Kafka = other.URL
	contains(t, r.doctor(), "exit 1", "is running with other kafka.brokers")
	contains(t, refusedStart(t, t.TempDir(), restoreBoards+r.on(r.stores...)), "is running with other kafka.brokers")
}

func TestChaosAFailoverThatLosesAPaymentPausesTheSale(t *testing.T) {
	inChaos(t)
	primary := closing(t)(servers.Postgres())
	standby := closing(t)(servers.Standby(primary))
	d := &deployment{t: t, name: testenv.NewName()}
	d.Postgres = "postgres://brisk@" + primary.Address + "," + standby.Address + "/postgres?sslmode=disable"
	d.config = d.on("postgres") + "blob: file://" + t.TempDir()
	all := []*process{d.serve("all"), d.serve("all")}
	all[0].openDrop()
	all[0].buy("kept")
	written := strings.TrimSpace(runSQL(t, primary.URL, "SELECT pg_current_wal_lsn()"))
	eventually(t, "the standby has the first payment", func() bool {
		return strings.Contains(runSQL(t, standby.URL, "SELECT pg_last_wal_replay_lsn() >= '"+written+"'"), "t")
	})
	standby.Kill()
	all[1].buy("lost")
	primary.Kill()
	must(t, standby.Start())
	runSQL(t, standby.URL, "SELECT pg_promote()")
	for _, p := range all {
		eventually(t, "the server has started again", func() bool {
			status, _ := p.try("GET /readyz?strict=true", "")
			return status == http.StatusOK && strings.Contains(p.stderr.String(), "a store has been restored")
		})
	}
	all[1].reconcileDrop()
}
