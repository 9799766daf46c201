//go:build unix

package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

// deployment is servers that keep to one name in each store.
type deployment struct {
	t *testing.T
	testenv.Servers
	name, config string
}

func newDeployment(t *testing.T) *deployment {
	return &deployment{t: t, Servers: testenv.SharedServers(t), name: testenv.NewName()}
}

// on returns the config for some stores. More for Kafka goes in the place of its name.
func (d *deployment) on(stores ...string) (config string) {
	for _, store := range stores {
		switch store {
		case "postgres":
			config += fmt.Sprintf("postgres: {url: %q, schema: %s}\n", d.Postgres, d.name)
		case "valkey", "mirror":
			config += fmt.Sprintf("valkey: {url: %q, prefix: '%s:', runs_for: %s}\n", d.Valkey, d.name,
				map[string]string{"valkey": "0s", "mirror": "10m"}[store])
		case "blob":
			config += fmt.Sprintf("blob: %q\n", fmt.Sprintf(d.S3, d.name))
		default:
			config += fmt.Sprintf("kafka: {brokers: %q, prefix: %s., %s}\n", d.Kafka, d.name, store)
		}
	}
	return config
}

func (d *deployment) serve(roles string) *process {
	d.t.Helper()
	return serveIn(d.t, d.t.TempDir(), d.config+"\nroles: "+roles)
}

// kcatCommand is another client than Brisk's.
func (d *deployment) kcatCommand(input string, args ...string) *exec.Cmd {
	command := exec.Command(servers.Program("kcat"), append([]string{"-b", d.Kafka, "-q"}, args...)...)
	command.Stdin = strings.NewReader(input)
	return command
}

func (d *deployment) kcat(input string, args ...string) string {
	d.t.Helper()
	output, err := d.kcatCommand(input, args...).CombinedOutput()
	if err != nil {
		d.t.Fatalf("kcat: %v: %s", err, output)
	}
	return string(output)
}

func (d *deployment) produce(lines string) {
	d.kcat(lines, "-P", "-t", d.name, "-X", "sticky.partitioning.linger.ms=0")
}

func (d *deployment) askValkey(command ...string) string {
	return (&servers.Server{Address: strings.TrimPrefix(d.Valkey, "valkey://")}).Ask(command...)
}

// sum adds a metric up over some servers.
func sum(name string, all ...*process) (total int) {
	pattern := regexp.MustCompile(`(?m)^brisk_` + regexp.QuoteMeta(name) + ` (\S+)$`)
	for _, p := range all {
		if _, text := p.try("GET /metrics", ""); pattern.MatchString(text) {
			value, _ := strconv.ParseFloat(pattern.FindStringSubmatch(text)[1], 64)
			total += int(value)
		}
	}
	return total
}

func awaitShards(t *testing.T, shards int, counters ...*process) {
	t.Helper()
	eventually(t, "the counters share the shards", func() bool {
		return sum("shards", counters...) == shards && !slices.ContainsFunc(counters, func(p *process) bool { return sum("shards", p) == 0 })
	})
}

// refusedStart returns why a server does not start.
func refusedStart(t *testing.T, folder, config string, flags ...string) string {
	t.Helper()
	var output strings.Builder
	args := append([]string{
		"serve", "--config", write(t, folder+"/brisk.yaml", config), "--data", folder + "/brisk-data", "--listen", "127.0.0.1:0", "--clock",
		"events",
	}, flags...)
	testenv.Same(t, cli.Run(args, nil, &output, &output), cli.ExitBadInput)
	return output.String()
}

func TestThreeCountersGiveTheEmbeddedListsOnPublicData(t *testing.T) {
	data, d := filepath.Join(testenv.PublicData(t), "data"), newDeployment(t)
	if testing.Short() {
		t.Skip("it takes minutes under the race detector")
	}
	const boards = `ranking: {every: 0s, boards: {all: {window: all}, day: {window: 24h, decay: 0.9, buyer_cap: 5, min_buyers: 3},
		money: {window: 90d, metric: revenue, buyer_cap: 10, min_buyers: 2, fallback: {window: 200d, below_units: 50}}}}`
	messages, count := messagesOf(t, data+"/grocery-orders.csv.gz")
	catalog := []string{"--catalog", data + "/grocery-products.csv.gz", "--catalog-map", "category=department,product_category,product_type"}
	fields := []string{
		"--map", "order_id=basket_id", "--map", "buyer_id=household_id", "--map", "ts=transaction_timestamp", "--map", "amount=sales_value",
	}
	embedded := serveIn(t, t.TempDir(), boards)
	embedded.cli(slices.Concat([]string{"import", data + "/grocery-orders.csv.gz"}, catalog, fields)...)

	d.config = boards + "\n" + d.on("postgres", "blob",
		"partitions: 6, spread: 2, topic: "+d.name+
			", map: {order_id: basket_id, buyer_id: household_id, ts: transaction_timestamp, amount: sales_value}")
	d.produce(messages)
	front, counters := d.serve("api,ranker"), []*process{d.serve("counter"), d.serve("counter"), d.serve("counter")}
	front.cli(append([]string{"import"}, catalog...)...)
	awaitShards(t, 6, counters...)
	eventually(t, "the topic is read", func() bool { return sum("topic_messages_total", counters...) >= count })
	for _, board := range []string{"all", "day", "money"} {
		want := embedded.ok("GET /v1/export?format=csv&board="+board, "")
		sameText(t, board, front.lists("board="+board), want)
		if len(want) < 1000 && board != "day" {
			t.Errorf("%s: little is ranked: %s", board, want)
		}
	}
}

// messagesOf returns a table's rows as JSON Lines.
func messagesOf(t *testing.T, path string) (string, int) {
	text, err := exec.Command("gzip", "-dc", path).Output()
	must(t, err)
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	must(t, err)
	var lines strings.Builder
	for _, row := range rows[1:] {
		message := object{}
		for i, name := range rows[0] {
			message[name] = row[i]
		}
		must(t, json.NewEncoder(&lines).Encode(message))
	}
	return lines.String(), len(rows) - 1
}

// eventsOfOneBuyerEach gives each order one buyer, as spread needs.
func eventsOfOneBuyerEach(random *rand.Rand, count int) (lines string) {
	for range count {
		var event object
		_ = json.Unmarshal([]byte(randomEvent(random)), &event)
		if event["order_id"] != nil {
			event["buyer_id"] = []string{"", "ann@example.com", "b", "c", "d", "e", "f"}[int(event["order_id"].(float64))%7]
		}
		text, _ := json.Marshal(event)
		lines += string(text) + "\n"
	}
	return lines
}

func TestAClusterEndToEnd(t *testing.T) {
	d, random := newDeployment(t), rand.New(rand.NewPCG(7, 7))
	boards := strings.Replace(fmt.Sprintf(randomBoards, false), "checkpoint_every: 20ms", "checkpoint_every: 500ms",
		1) + "\nshopify: {secret: s}\ntrending: {streams: {q: {}}}\n"
	d.config = boards + d.on("postgres", "mirror", "blob", "partitions: 4, spread: 3, topic: "+d.name)
	embedded := serveIn(t, t.TempDir(), boards)
	leader, counter, reader := d.serve("all"), d.serve("counter"), d.serve("api")
	alike := func(what string) {
		t.Helper()
		for _, query := range []string{"board=plain", "board=money&region=US", "board=guarded"} {
			sameText(t, what+", "+query, reader.lists(query), embedded.lists(query))
		}
	}
	send := func(count int) {
		events := eventsOfOneBuyerEach(random, count)
		embedded.ok("POST /v1/events", events)
		reader.ok("POST /v1/events", events)
	}
	awaitShards(t, 4, leader, counter)
	events := eventsOfOneBuyerEach(random, 300)
	embedded.ok("POST /v1/events", events)
	d.produce("not JSON\n" + events)
	eventually(t, "the topic is read", func() bool { return sum("topic_messages_total", leader, counter) >= 301 })
	contains(t, d.kcat("", "-C", "-t", d.name+".dead-letters", "-c", "1", "-f", "%s %h"), " brisk_reason=the message is not JSON",
		"brisk_source="+d.name+"/")
	send(200)
	alike("by what sales describe")

	const webhook = `{"id": 5, "handle": "p7", "title": "Seven", "status": "active", "product_type": "Z"}`
	for _, p := range []*process{embedded, reader} {
		p.ok("PUT /v1/catalog/products", randomCatalog)
		p.updateProduct(webhook)
	}
	embedded.ok("PATCH /v1/catalog/products", `[{"product_id": "p8", "category": "Y"}]`)
	leader.ok("PATCH /v1/catalog/products", `[{"product_id": "p8", "category": "Y"}]`)
	alike("with a catalog")
	explained := func(p *process) string {
		e := decode[object](t, p.ok("GET /v1/products/p2/explain?board=money", ""))
		delete(e, "run_id")
		delete(e, "history")
		return fmt.Sprint(e)
	}
	sameText(t, "the explanation", explained(reader), explained(embedded))
	leader.ok("POST /v1/trending/q", `["a", "b"]`)
	reader.ok("POST /v1/trending/q", `["b"]`)
	contains(t, reader.ok("GET /v1/trending/q", ""), `{"rank":1,"key":"b","estimate":2,"max_error":0},{"rank":2,"key":"a","estimate":1,`)
	status, reply := counter.try("GET /v1/rankings/all", "")
	contains(t, fmt.Sprint(status, reply), "404", "lacks the role api")

	// A rollback through one server holds on all, and in Valkey.
	earlier := decode[types.Runs](t, reader.ok("GET /v1/runs", "")).Runs[2].RunID
	reader.ok("POST /v1/runs/"+earlier+"/publish", "")
	contains(t, leader.ok("POST /v1/runs", ""), `"state":"held"`)
	// The name has a suffix if the run is from before a product was hidden.
	var mirrored string
	eventually(t, "Valkey has the run", func() bool {
		mirrored = d.askValkey("GET", d.name+":current_run")
		return strings.HasPrefix(mirrored, earlier)
	})
	best := decode[types.Ranking](t, leader.ok("GET /v1/rankings/all?board=guarded", ""))
	testenv.Same(t, best.RunID, earlier)
	testenv.Same(t, d.askValkey("ZRANGE", d.name+":rank:"+mirrored+":all", "0", "0"), best.Items[0].ProductID)
	testenv.Same(t, d.askValkey("HGET", d.name+":badge:"+mirrored+":"+best.Items[0].ProductID, "rank"), "1")
	contains(t, brisk(t, "doctor", "--config", leader.command.Dir+"/brisk.yaml", "--clock", "events", "--messages", "1000"),
		"is doing: allocator ranker shards/", "is unreplicated", "would be a dead letter", "sale of order")

	var output strings.Builder
	testenv.Same(t, cli.Run([]string{
		"doctor", "--config", leader.command.Dir + "/brisk.yaml", "--blob", "file://" + t.TempDir(), "--messages", "0",
	}, nil, &output, &output), cli.ExitBadInput)
	contains(t, output.String(), "they disagree on clock", "lacks this deployment's files")
	// A counter keeps no hand-over that the leader has taken.
	copies, _ := filepath.Glob(counter.command.Dir + "/brisk-data/copies/handovers/*")
	testenv.Same(t, len(copies) <= 8, true)
	_, guide, _ := strings.Cut(doc(t, "docs/reference/metrics.md"), "## In a cluster")
	guide, _, _ = strings.Cut(guide, "\n## ")
	contains(t, leader.ok("GET /metrics", ""), regexp.MustCompile(`brisk_\w+`).FindAllString(guide, -1)...)

	// The jobs of a server that is killed go to others, with its checkpoints.
	eventually(t, "events are archived", func() bool { return sum(`disk_bytes{folder="archive"}`, leader) > 0 })
	leader.kill()
	send(50)
	successor := d.serve("ranker")
	alike("after a kill")
	reader.cli("archive")
	reader.audited(50)
	reader.cli("rebuild")
	alike("after a rebuild")
	// Shards keep no copies of the archive.
	copies, _ = filepath.Glob(counter.command.Dir + "/brisk-data/copies/archive/*/*/*/*.parquet")
	testenv.Same(t, len(copies), 0)
	counter.stop()
	successor.stop()
	want := reader.ok("GET /v1/export?format=csv&board=plain", "")
	reader.kill()
	d.Postgres, d.Valkey, d.Kafka, d.S3 = "postgres://127.0.0.1:1/none", "valkey://127.0.0.1:1", "127.0.0.1:1", "s3://brisk/%s?endpoint=http://127.0.0.1:1"
	alone := serveIn(t, reader.command.Dir, boards+d.on("postgres", "mirror", "blob", "partitions: 4, spread: 3")+"roles: api")
	alone.ok("GET /readyz", "")
	sameText(t, "with everything down", alone.ok("GET /v1/export?format=csv&board=plain", ""), want)
	status, reply = alone.try("GET /v1/sales/drop", "")
	contains(t, fmt.Sprint(status, reply), "503", `"unavailable"`)
}

func (p *process) updateProduct(body string) {
	mac := hmac.New(sha256.New, []byte("s"))
	_, _ = mac.Write([]byte(body))
	request, _ := http.NewRequest(http.MethodPost, p.url+"/v1/hooks/shopify", strings.NewReader(body))
	request.Header = http.Header{
		"X-Shopify-Topic": {"products/update"}, "X-Shopify-Hmac-Sha256": {base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	response, err := p.web.Do(request)
	must(p.t, err)
	defer response.Body.Close()
	testenv.Same(p.t, response.StatusCode, http.StatusOK)
}

func TestOneServerOnEachStoreMovesIntoAClusterWithoutKafka(t *testing.T) {
	d, folder, random := newDeployment(t), t.TempDir(), rand.New(rand.NewPCG(8, 8))
	boards := fmt.Sprintf(randomBoards, false) + "\n"
	embedded, events := serveIn(t, t.TempDir(), boards), eventsOfOneBuyerEach(random, 200)
	embedded.ok("POST /v1/events", events)
	want := embedded.lists("board=money")

	lost := serveIn(t, t.TempDir(), d.on("topic: missing"))
	eventually(t, "a missing topic is told of", func() bool { return sum("topic_failing", lost) == 1 })
	d.produce(`{"order_id": 1, "product_id": "too early", "units": 9, "amount": 9, "ts": "2026-10-10T10:00:00Z"}`)
	single := serveIn(t, folder, boards+d.on("postgres", "start: latest, topic: "+d.name))
	d.produce(events)
	eventually(t, "the topic is read", func() bool { return sum("topic_messages_total", single) == 200 })
	sameText(t, "from the topic", single.lists("board=money"), want)
	contains(t, refusedStart(t, t.TempDir(), d.on("postgres")), "with --postgres alone each would keep rankings of its own")
	single.stop()
	contains(t, refusedStart(t, folder, boards+d.on("blob")), "first copy the folders")

	stored := t.TempDir()
	onBlob := serveIn(t, stored, boards+d.on("blob", "valkey"))
	onBlob.cli("replay", folder+"/brisk-data")
	onBlob.lists("")
	onBlob.stop()
	must(t, os.RemoveAll(stored+"/brisk-data/copies"))
	contains(t, refusedStart(t, stored, boards), "start with the same --blob")
	onBlob = serveIn(t, stored, boards+d.on("blob"))
	sameText(t, "from object storage", onBlob.lists("board=money"), want)
	onBlob.stop()

	contains(t, refusedStart(t, t.TempDir(), d.on("postgres", "blob")), "has another deployment's files")
	d.config = boards + d.on("postgres") + "blob: file://" + t.TempDir()
	first, second := d.serve("all"), d.serve("all")
	second.cli("replay", folder+"/brisk-data")
	sameText(t, "in a cluster", first.lists("board=money"), want)
	contains(t, refusedStart(t, t.TempDir(), d.on("postgres")+"blob: file://"+t.TempDir()), "lacks this deployment's files")
	contains(t, refusedStart(t, t.TempDir(), d.config+"\n"+d.on("partitions: 2")), "events are in PostgreSQL, without --kafka")
	contains(t, refusedStart(t, stored, d.config), "-key is not the key")
}

func TestCombinationsThatCannotWorkAreRefusedAndShowNoPassword(t *testing.T) {
	const postgres, valkey = "--postgres=postgres://u:hunter2@127.0.0.1:1/x", "--valkey=valkey://:hunter2@127.0.0.1:1"
	for words, flags := range map[string][]string{
		"--role divides the work":      {"--role=api", postgres},
		"rank only with --blob":        {postgres, valkey, "--kafka=127.0.0.1:1"},
		"so set kafka.topic":           {"--kafka=127.0.0.1:1"},
		"PostgreSQL cannot be reached": {postgres, valkey},
	} {
		output := refusedStart(t, t.TempDir(), "", flags...)
		contains(t, output, words)
		testenv.Same(t, strings.Contains(output, "hunter2"), false)
	}
	for _, config := range []string{
		"postgres: {url: 'postgres://u:hunter2%@h/x'}", "valkey: {url: 'http://:hunter2@h'}", "blob: s3://key:hunter2@bucket",
		"kafka: {brokers: 'u:hunter2@h:1'}",
	} {
		output := refusedStart(t, t.TempDir(), config)
		testenv.Same(t, strings.Contains(output, "line 1") && !strings.Contains(output, "hunter2"), true)
	}
}
