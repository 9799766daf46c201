//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/testenv"
)

const erasedBoards = `ranking: {every: 0s, boards: {plain: {window: 7d}, guarded: {window: 7d, buyer_cap: 5, min_buyers: 4},
  orders: {window: 7d, metric: orders}}}
`

var erasedBuyers = []string{"oakley-1", "oakley-2", "oakley-3", "jo.oakley@example.com", "flagged-oakley"}

// oakleysOrders returns orders of the buyers who are to be erased, and of two others.
func oakleysOrders(first, count int) string {
	buyers := append([]string{"stays-1", "stays-2"}, erasedBuyers...)
	events := `{"type": "flag", "buyer_id": "flagged-oakley", "ts": "2026-10-10T12:00:00Z"}` + "\n"
	for id := first; id < first+count; id++ {
		random := rand.New(rand.NewPCG(uint64(id), 1))
		const sale = `{"order_id": %d, "buyer_id": %q, "product_id": "p%d", "units": %d, "ts": "2026-10-10T12:00:00Z"}` + "\n"
		events += fmt.Sprintf(sale, id, oneOf(random, buyers...), random.IntN(12), 1+random.IntN(4))
	}
	return events
}

func (p *process) allLists() string {
	return p.lists("board=plain") + p.lists("board=guarded") + p.lists("board=orders")
}

func (p *process) data() string { return filepath.Join(p.command.Dir, "brisk-data") }

// erase gives the command its buyers on standard input.
func (p *process) erase(buyers ...string) (status int, output string) {
	var text strings.Builder
	input := strings.NewReader("\ufeff" + strings.Join(buyers, "\r\n") + "\r\n\r\n")
	status = cli.Run([]string{"erase", "-", "--server", p.url, "--token", adminToken}, input, &text, &text)
	return status, text.String()
}

// storedHashes returns the keyed hashes that stand for addresses in a server's archive.
func storedHashes(t *testing.T, archive string) []string {
	files, err := filepath.Glob(archive + "/*/*/*.parquet")
	must(t, err)
	var hashes []string
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		hashes = append(hashes, regexp.MustCompile(`(?m)^#[\w-]{20}$`).FindAllString(string(testenv.ParquetValues(t, data)), -1)...)
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func TestEraseGoesOnAfterAKill(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, erasedBoards)
	server.ok("POST /v1/events", oakleysOrders(0, 100))
	server.cli("archive")
	server.ok("POST /v1/events", oakleysOrders(100, 100))
	want, hashes := server.allLists(), storedHashes(t, server.data()+"/archive")
	testenv.Same(t, len(hashes), 1)

	// While a backup runs the job cannot end, so the kill is sure to come in the middle of it.
	must(t, blob.NewFolder(server.data(), nil).Keep(func() error {
		ended := make(chan int)
		go func() {
			status, _ := server.erase(erasedBuyers...)
			ended <- status
		}()
		eventually(t, "the job has begun", func() bool { return strings.Contains(server.stderr.String(), "rewriting stored events") })
		sameText(t, "meanwhile", server.allLists(), want)
		server.ok("POST /v1/events", `{"type": "flag", "order_id": "none", "ts": "2026-10-10T12:00:00Z"}`)
		server.kill()
		testenv.Same(t, <-ended, cli.ExitBadInput)
		return nil
	}))
	server = serveIn(t, folder, erasedBoards)
	eventually(t, "the job ends", func() bool { return strings.Contains(server.stderr.String(), "stored events are rewritten") })
	testenv.Same(t, testenv.FilesMentioning(t, server.data(), "oakley", hashes[0]), nil)
	sameText(t, "afterwards", server.allLists(), want)

	contains(t, server.cli("erase", "oakley-1"), `No stored order event has the buyer "oakley-1"`, "cannot reach", "Backups")
	contains(t, server.cli("erase", "stays-1"), "Erased from ", " of the archive")
	status, output := server.erase("\"stays-2\"\rnobody")
	contains(t, fmt.Sprint(status, output), "0", "Erased from ", `the buyer "nobody"`)
	testenv.Same(t, strings.Contains(output, "stays-2"), false)
	status, output = server.erase("ann@example.com;Ann")
	contains(t, fmt.Sprint(status, output), "1", "buyer 1 has more than an address")
	status, output = server.erase()
	contains(t, fmt.Sprint(status, output), "1", "names no buyer")
}

// storesMentioning reads all that a deployment has in PostgreSQL, Kafka and the bucket.
func (d *deployment) storesMentioning(shards int, hasKafka bool, texts ...string) (places []string) {
	t := d.t
	check := func(place string, data []byte) {
		if testenv.Mentions(t, data, texts...) {
			places = append(places, place)
		}
	}
	db, err := pgx.Connect(t.Context(), d.Postgres)
	must(t, err)
	defer func() { must(t, db.Close(t.Context())) }()
	rows, err := db.Query(t.Context(), "SELECT tablename FROM pg_tables WHERE schemaname = $1", d.name)
	must(t, err)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	for _, table := range tables {
		rows, err := db.Query(t.Context(), "SELECT * FROM "+pgx.Identifier{d.name, table}.Sanitize())
		must(t, err)
		for rows.Next() {
			values, err := rows.Values()
			must(t, err)
			check("table "+table, fmt.Appendf(nil, "%s", values))
		}
		must(t, rows.Err())
	}
	if hasKafka {
		check("topic", []byte(d.kcat("", "-C", "-t", d.name+".events", "-e")))
	}
	for name, data := range d.bucketFiles(shards) {
		check(name, data)
	}
	return places
}

func (d *deployment) bucketFiles(shards int) map[string][]byte {
	t, files := d.t, map[string][]byte{}
	bucket, err := blob.OpenStorage(t.Context(), fmt.Sprintf(d.S3, d.name), t.TempDir())
	must(t, err)
	areas := map[string][]string{"": slices.Concat(storage.SharedFolders, storage.ScoresFolders, storage.TableFolders)}
	for shard := range shards {
		areas[membership.ShardName(shard)] = storage.ShardFolders
	}
	for path, folders := range areas {
		area, err := bucket.Area(path, folders)
		must(t, err)
		sizes, err := area.List()
		must(t, err)
		for name := range sizes {
			var scope refcount.Scope
			file, err := area.Open(name, &scope)
			if storage.IsLoss(err) {
				continue // it has just been deleted
			}
			must(t, err)
			files[name] = slices.Clone(file.Bytes)
			scope.Release()
		}
	}
	return files
}

// countedFiles returns the names of the checkpoints and hand-overs, which have hashes of buyers, in the bucket and on
// some servers.
func (d *deployment) countedFiles(shards int, servers ...*process) (names []string) {
	paths := slices.Collect(maps.Keys(d.bucketFiles(shards)))
	for _, p := range servers {
		paths = append(paths, testenv.FilesMentioning(d.t, p.data(), "")...)
	}
	return regexp.MustCompile(`(state/layer|handovers/tallies|runs/recount)-\w+`).FindAllString(fmt.Sprint(paths), -1)
}

func TestEraseInACluster(t *testing.T) {
	for name, c := range map[string]struct {
		shards int
		stores []string
	}{
		"with Kafka, and products spread by buyer": {3, []string{"postgres", "blob", "partitions: 3, spread: 3"}},
		"with the log in PostgreSQL":               {1, []string{"postgres", "blob"}},
	} {
		t.Run(name, func(t *testing.T) {
			d, hasKafka := newDeployment(t), c.shards > 1
			d.config = erasedBoards + d.on(c.stores...)
			front, first := d.serve("api,ranker"), d.serve("counter")
			awaitShards(t, c.shards, first)
			front.ok("POST /v1/events", oakleysOrders(0, 100))
			front.cli("archive")
			front.ok("POST /v1/events", oakleysOrders(100, 100))
			want := front.allLists()
			// Only a run that has something new leaves a hand-over behind.
			front.ok("POST /v1/events", oakleysOrders(100, 100))
			front.ok("POST /v1/runs", "")
			front.audited(10)
			contains(t, fmt.Sprint(d.storesMentioning(c.shards, hasKafka, "oakley")), "archive/",
				map[bool]string{true: "topic", false: "table log"}[hasKafka])
			oldFiles := d.countedFiles(c.shards, front, first)
			contains(t, fmt.Sprint(oldFiles), "state/layer", "handovers/tallies", "runs/recount")

			// The shards move while the job waits for them, and their first owner keeps its copies.
			first.stop()
			ended := make(chan string)
			go func() { ended <- fmt.Sprint(front.erase(erasedBuyers...)) }()
			eventually(t, "the job has begun", func() bool { return strings.Contains(front.stderr.String(), "rewriting stored events") })
			second := d.serve("counter")
			contains(t, <-ended, "Erased from ")
			first = serveIn(t, first.command.Dir, d.config+"\nroles: api")

			testenv.Same(t, d.storesMentioning(c.shards, hasKafka, "oakley", `"secret"`), nil)
			eventually(t, "no earlier checkpoint or hand-over is left", func() bool {
				isOld := func(name string) bool { return slices.Contains(oldFiles, name) }
				return !slices.ContainsFunc(d.countedFiles(c.shards, front, first, second), isOld)
			})
			for _, p := range []*process{front, first, second} {
				testenv.Same(t, testenv.FilesMentioning(t, p.command.Dir, "oakley"), nil)
				testenv.Same(t, strings.Contains(p.stderr.String(), "oakley"), false)
			}
			sameText(t, "afterwards", front.allLists(), want)
			front.audited(10)

			// An order that is sent again meets its earlier copy on the same shard.
			plain := front.lists("board=plain")
			front.ok("POST /v1/events", oakleysOrders(0, 200))
			sameText(t, "sent again", front.lists("board=plain"), plain)
		})
	}
}
