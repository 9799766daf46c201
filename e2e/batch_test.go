//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

// audited fails unless an audit finds no difference among at least so many entries.
func (p *process) audited(leastCompared int, args ...string) {
	p.t.Helper()
	if audit := decode[types.RunAudit](p.t, p.cli(append([]string{"audit", "--json"}, args...)...)); audit.Compared < leastCompared ||
		len(audit.Skipped) > 0 {
		p.t.Fatalf("too little was compared: %+v", audit)
	}
}

func duckDB(t *testing.T, folder, query string) string {
	t.Helper()
	command := exec.Command(testenv.DuckDB(t), "-csv", "-noheader", "-c", query)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v: %s", err, output)
	}
	return string(output)
}

func TestRankAndDuckDBReadTheArchiveAsItLies(t *testing.T) {
	random, folder := rand.New(rand.NewPCG(8, 8)), t.TempDir()
	server, sent := serveIn(t, folder, fmt.Sprintf(randomBoards, false)), ""
	for range 5 {
		events := eventsOfOneBuyerEach(random, 200)
		sent += events
		server.ok("POST /v1/events", events)
		server.cli("archive")
	}
	server.ok("POST /v1/runs", `{"force": true}`)
	server.audited(50)
	rank := []string{"rank", "--config", folder + "/brisk.yaml", "--board", "money", "--format", "csv", "--top", "0"}
	server.stop()
	sameText(t, "the archive", brisk(t, append(rank, folder+"/brisk-data/archive")...),
		brisk(t, append(rank, write(t, folder+"/events.jsonl", sent))...))
	var output strings.Builder
	testenv.Same(t, cli.Run([]string{"rank", folder + "/brisk-data"}, nil, &output, &output), cli.ExitBadInput)
	contains(t, output.String(), "name the folder archive")

	testenv.Same(t, duckDB(t, folder,
		`SELECT count(DISTINCT (position, sequence)), count_if(buyer_id LIKE '%@%'), bool_and(accepted_hour::INT = hour(accepted_at AT TIME ZONE 'UTC'))
		FROM 'brisk-data/archive/**/*.parquet' WHERE type != 'description' AND continues IS NULL`), "1000,0,true\n")
	// Net of returns, and under no board's rules, the hourly table adds up to what brisk rank gives.
	var want string
	for _, row := range records(t, brisk(t, "rank", folder+"/events.jsonl", "--category", "all", "--format", "csv"))[1:] {
		want += row[2] + "," + row[4] + "\n"
	}
	sameText(t, "sales_hourly",
		duckDB(t, folder, `SELECT product_id, rtrim(rtrim(sum(net_units)::VARCHAR, '0'), '.') FROM 'brisk-data/sales_hourly/**/*.parquet'
		WHERE date = (hour AT TIME ZONE 'UTC')::DATE GROUP BY ALL HAVING sum(net_units) > 0 ORDER BY sum(net_units) DESC, product_id`), want)
}

// sparkAgrees has the job count the live run, which must then equal both it and an audit, also once the job's result
// has been loaded.
func (p *process) sparkAgrees(archive string, leastCompared int) {
	t, folder := p.t, p.t.TempDir()
	t.Helper()
	p.ok("POST /v1/runs", `{"force": true}`)
	p.audited(leastCompared)
	write(t, folder+"/inputs.jsonl", p.cli("runs", "inputs"))
	// What comes later is in the archive, and not in the run.
	p.ok("POST /v1/events", `{"order_id": "later", "product_id": "p0", "units": 50, "ts": "2026-10-10T23:00:00Z"}`)
	p.cli("archive")
	if output, err := testenv.SparkJob(t.Context(), folder, nil, "--archive", archive, "--inputs", "inputs.jsonl", "--out", "out", "--top",
		"0").CombinedOutput(); err != nil {
		t.Fatalf("spark-submit: %v: %s", err, output)
	}
	p.audited(2*leastCompared, "--against", folder+"/out")
	want := p.ok("GET /v1/export?format=csv", "")
	loaded := decode[types.Run](t, p.cli("runs", "load", folder+"/out", "--json"))
	testenv.Same(t, loaded.Live && loaded.LoadedFor != "", true)
	sameText(t, "the loaded run", p.ok("GET /v1/export?format=csv", ""), want)
	p.audited(leastCompared)
}

// everyRule has each rule of a board at least once.
const everyRule = `ranking: {every: 0s, rates: {EUR: 1.083333333, USD: 1}, boards: {
  default: {window: 24h, movers_min_units: 1}, money: {window: 2d, metric: revenue, decay: 0.95, bucket: 15m, buyer_cap: 4, movers_min_units: 1},
  uncapped: {window: 30h, metric: revenue, rates: {EUR: 0.5}, decay: 0.125, bucket: 5m, movers_min_units: 0},
  orders: {window: 1d12h, metric: orders, buyer_cap: 1.5, bucket: 30m, decay: 0.999999, min_buyers: 3, fallback: {window: [36h, 2d], below_units: 9}},
  paid: {window: 2d, metric: revenue, paid_only: true, buyer_cap: 3, movers_min_units: 1},
  chosen: {window: 2d, leave_out: {channels: [pos], tags: [trade], renewals: true, free_lines: true}, movers_min_units: 1},
  guarded: {window: 6h, buyer_cap: 2, min_buyers: 2, in_stock_only: true, fallback: {window: [12h, 24h, 3d], below_units: 30, below_top_units: 12}, region_fallback: 8, movers_min_units: 1}}}
`

// rareEvents are those that randomEvent does not make, each of some shop that has nothing to do with the others.
func rareEvents(random *rand.Rand, shop int) (lines string) {
	for i := range 30 {
		event := object{
			"order_id":   fmt.Sprint("r", shop, "-", i%8),
			"product_id": oneOf(random, "p2", "p6", "Größe", "z", order.LineKey("p5", "Five"), order.LineKey("", "Tip")),
			"buyer_id":   oneOf(random, "", "x", "y", "b1"), "currency": oneOf(random, "USD", "GBP"),
			"region": oneOf(random, "DE", "US"),
			"ts":     oneOf(random, "2026-10-10T20:00:00Z", "2026-10-10T20:00:00Z", "2026-10-09T23:59:59.999Z", "2026-09-01T00:00:00Z"),
			"type":   oneOf(random, "sale", "sale", "sale", "return", "cancel"), "line_id": oneOf(random, "", "0", "1"),
			"event_id": oneOf(random, "", "e"),
		}
		fixed := fixedBy(event["order_id"], event["product_id"], event["type"], event["line_id"] == "1")
		event["units"], event["amount"] = oneOf(fixed, 3, 1000000, 0, -2), oneOf[any](fixed, 0.0001, "-3.3333", 1e12)
		switch random.IntN(12) {
		case 0:
			event["type"], event["units"] = "cancel", nil
		case 1, 2:
			item := object{
				"product_id": event["product_id"], "units": 2, "amount": oneOf[any](fixedBy(event["order_id"], event["product_id"]), 0.0001, 1e12),
				"line_id": event["line_id"],
			}
			event = object{
				"type": "order", "order_id": event["order_id"], "version": oneOf(random, -1, 7),
				"status": oneOf(random, "placed", "placed", "placed", "cancelled"),
				"ts":     event["ts"], "buyer_id": event["buyer_id"], "items": slices.Repeat([]object{item}, random.IntN(3)),
			}
		}
		text, _ := json.Marshal(event)
		lines += string(text) + "\n"
	}
	return lines
}

// manyShops returns events of so many shops, which share only the products of randomCatalog.
// One job thus meets many small cases.
func manyShops(random *rand.Rand, shops int) (lines string) {
	for shop := range shops {
		own := strings.NewReplacer(`"order_id":`, fmt.Sprint(`"order_id":`, shop+1, "0"), `"buyer_id":"b`,
			fmt.Sprint(`"buyer_id":"`, shop, "b"))
		for range 300 {
			lines += strings.ReplaceAll(own.Replace(randomEvent(random)), `"product_id":"p1`, fmt.Sprint(`"product_id":"`, shop, "p1"))
		}
		lines += rareEvents(random, shop)
	}
	return lines
}

func TestSparkAgreesOnRandomEvents(t *testing.T) {
	testenv.NeedSpark(t)
	if testing.Short() {
		t.Skip("it takes a minute")
	}
	for seed := range uint64(map[bool]int{true: 4, false: 1}[os.Getenv("BRISK_TEST_SPARK") == "all"]) {
		folder := t.TempDir()
		server := serveIn(t, folder, everyRule)
		server.ok("POST /v1/events", manyShops(rand.New(rand.NewPCG(seed, 9)), []int{20, 1, 3, 60}[seed]))
		if seed%2 == 0 {
			server.ok("PUT /v1/catalog/products", randomCatalog)
		}
		server.sendBatch(randomBatch(seed, 12))
		// A table's returns may have no date, and a flag on a buyer may be older than the horizon.
		server.cli("import", write(t, folder+"/old.jsonl", `{"type": "flag", "buyer_id": "x", "ts": "2020-01-01T00:00:00Z"}`), "--returns",
			write(t, folder+"/returns.csv", "order_id\n1042\nr0-1\n"))
		server.sparkAgrees(folder+"/brisk-data/archive", 50)
	}
}

func needsAllOfSpark(t *testing.T) {
	testenv.NeedSpark(t)
	if os.Getenv("BRISK_TEST_SPARK") != "all" {
		t.Skip("it takes minutes; make test-spark runs it")
	}
}

func TestSparkAgreesOnPublicData(t *testing.T) {
	needsAllOfSpark(t)
	for files := range publicFiles {
		folder := t.TempDir()
		server := serveIn(t, folder, publicBoards)
		server.cli(append([]string{"import"}, publicArgs(t, files)...)...)
		server.sparkAgrees(folder+"/brisk-data/archive", 10_000)
	}
}

func TestSparkAgreesOnAClustersArchive(t *testing.T) {
	needsAllOfSpark(t)
	d, blobs := newDeployment(t), t.TempDir()
	d.config = everyRule + "blob: file://" + blobs + "\n" + d.on("postgres", "partitions: 4, spread: 2")
	leader, counter, reader := d.serve("ranker,counter"), d.serve("counter"), d.serve("api")
	awaitShards(t, 4, leader, counter)
	reader.ok("POST /v1/events", eventsOfOneBuyerEach(rand.New(rand.NewPCG(5, 5)), 600))
	reader.ok("POST /v1/events", rareEvents(rand.New(rand.NewPCG(5, 5)), 0))
	reader.ok("PUT /v1/catalog/products", randomCatalog)
	reader.sendBatch(randomBatch(5, 6))
	reader.sparkAgrees(blobs+"/archive", 50)

	// A copy that lacks a file must not give lists.
	folder := t.TempDir()
	write(t, folder+"/inputs.jsonl", reader.cli("runs", "inputs", "--now"))
	files, _ := filepath.Glob(blobs + "/archive/shard=2/*/*/*.parquet")
	must(t, os.Remove(files[0]))
	output, _ := testenv.SparkJob(t.Context(), folder, nil, "--archive", blobs+"/archive", "--inputs", "inputs.jsonl", "--out",
		"out").CombinedOutput()
	contains(t, string(output), "lacks some of the run's events")
}
