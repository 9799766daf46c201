//go:build unix

package e2e

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

// quietShop makes runs and archive files only when it is asked to.
const quietShop = "ranking: {every: 0s, archive: {every: 9000h}, boards: {default: {window: 24h}}}\nshopify: {secret: s}\n"

// exits runs a command that must end with a status, and returns what it says.
func exits(t *testing.T, status int, args ...string) string {
	t.Helper()
	var output strings.Builder
	if got := cli.Run(args, nil, &output, &output); got != status {
		t.Fatalf("brisk %q exits with %d, want %d: %s", args, got, status, &output)
	}
	return output.String()
}

func (p *process) sell(order, product, buyer string, units int) {
	p.t.Helper()
	p.ok("POST /v1/events", fmt.Sprintf(`{"order_id":%q,"product_id":%q,"buyer_id":%q,"units":%d,"ts":"2026-10-10T12:00:00Z"}`, order,
		product, buyer, units))
}

// stock gives a server a catalog, a product that a webhook has hidden, a flagged buyer, and events in the archive and
// the log.
func (p *process) stock() {
	p.t.Helper()
	p.ok("PUT /v1/catalog/categories", "category_id,name\nkitchen,Kitchen\n")
	p.ok("PUT /v1/catalog/products", "product_id,name,category\nmug,Mug,kitchen\npan,Pan,kitchen\nsecret,Secret,kitchen\n")
	p.updateProduct(`{"id": 5, "handle": "secret", "title": "Secret", "status": "draft"}`)
	p.sell("1", "mug", "ann@shop.example", 3)
	p.sell("2", "secret", "bo", 4)
	p.ok("POST /v1/events", `{"type":"flag","buyer_id":"cheat@shop.example","ts":"2026-10-10T12:00:00Z"}`)
	p.cli("archive")
	p.sell("3", "pan", "bo", 2)
	p.sell("4", "mug", "cy", 2)
}

// openSale returns the pass of a shopper who has a hold.
func (p *process) openSale(id string) string {
	p.t.Helper()
	p.cli("sale", "create", id, "--item", "a:5", "--opens-at", "now", "--challenge", "none", "--ip-limit", "0", "--hold", "1h", "--claim",
		"0s")
	invited := decode[operator.Invitations](p.t, p.ok("POST /v1/sales/"+id+"/invitations", `{"user_ids": ["ann"]}`))
	pass := p.enter(id, invited.Invitations[0].Token, "phone", "a")
	p.awaitState(id, pass, entry.Holding)
	return pass
}

// damage spoils something in a data folder.
type damage func(t *testing.T, data string)

func bySQL(database, statement string) damage {
	return func(t *testing.T, data string) {
		db, err := sql.Open("sqlite", filepath.Join(data, database))
		must(t, err)
		result, err := db.Exec(statement)
		must(t, err)
		if changed, _ := result.RowsAffected(); changed == 0 {
			t.Fatalf("%s changes nothing", statement)
		}
		must(t, db.Close())
	}
}

func ofRecord(pattern string) damage {
	return bySQL("brisk.db", "UPDATE records SET data = zeroblob(length(data)) WHERE name LIKE '"+pattern+"'")
}

// ofFiles replaces the content of files, and deletes those for which change returns nil.
func ofFiles(pattern string, change func([]byte) []byte) damage {
	return func(t *testing.T, data string) {
		paths, _ := filepath.Glob(filepath.Join(data, pattern))
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			must(t, err)
			content = change(content)
			if content == nil {
				must(t, os.Remove(path))
			} else {
				must(t, os.WriteFile(path, content, 0o600))
			}
		}
	}
}

func deleted([]byte) []byte { return nil }

func zeroed(content []byte) []byte { return make([]byte, len(content)) }

// ofRootPage zeroes the first page of a table or an index.
func ofRootPage(database, name string) damage {
	return func(t *testing.T, data string) {
		db, err := sql.Open("sqlite", filepath.Join(data, database))
		must(t, err)
		var page, size int
		must(t, db.QueryRow("SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = ?", name).Scan(&page, &size))
		must(t, db.Close())
		ofFiles(database, func(content []byte) []byte {
			clear(content[(page-1)*size : page*size])
			return content
		})(t, data)
	}
}

// damagedCopy returns a folder whose brisk-data is a damaged copy of another's.
func damagedCopy(t *testing.T, folder string, spoil damage) string {
	copied := t.TempDir()
	must(t, os.CopyFS(copied+"/brisk-data", os.DirFS(folder+"/brisk-data")))
	spoil(t, copied+"/brisk-data")
	return copied
}

func TestABackupNamesEachDamageAndSavesTheRest(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, quietShop)
	server.stock()
	server.ok("POST /v1/runs/live/audit", "")
	server.openSale("spoilt")
	pass := server.openSale("sound")
	want := server.lists("")
	contains(t, want, "kitchen,1,mug,Mug,5,", "kitchen,2,pan,Pan,2,")
	server.stop()

	for name, c := range map[string]struct {
		spoil damage
		says  string
		// The copy gives the same lists and the sound sale, unless these say otherwise.
		lists    string
		noSales  bool
		alsoLive bool
	}{
		"the archive's record":    {spoil: ofRecord("archive"), says: `"archive" is damaged`, alsoLive: true},
		"the catalog's record":    {spoil: ofRecord("catalog"), says: `"catalog" is damaged`, alsoLive: true},
		"the checkpoint's record": {spoil: ofRecord("checkpoint"), says: `"checkpoint" is damaged`},
		"the record of the runs":  {spoil: ofRecord("runs"), says: `"runs" is damaged`},
		"the hourly record":       {spoil: ofRecord("hourly"), says: `"hourly" is damaged`},
		"the audit's record":      {spoil: ofRecord("audit"), says: `"audit" is damaged`},
		"a listing":               {spoil: ofRecord("listing/%"), says: "save the product in the shop again", lists: "secret,Secret,4,"},
		"the log":                 {spoil: bySQL("brisk.db", "UPDATE log SET data = x'00'"), says: "of the log is damaged"},
		"the archive's files":     {spoil: ofFiles("archive/*/*/*", zeroed), says: "archive/accepted_date="},
		"the checkpoint's files":  {spoil: ofFiles("state/*", deleted), says: "state/layer"},
		"the runs' files":         {spoil: ofFiles("runs/*", zeroed), says: "runs/"},
		"an index of brisk.db":    {spoil: ofRootPage("brisk.db", "sqlite_autoindex_records_1"), says: "all its rows could be read"},
		"the log's table":         {spoil: ofRootPage("brisk.db", "log"), says: "rows of: log"},
		"the records' table":      {spoil: ofRootPage("brisk.db", "records"), says: "rows of: records"},
		"all of brisk.db":         {spoil: ofFiles("brisk.db", zeroed), says: "brisk.db is damaged", lists: "kitchen,1,mug,Mug,3,"},
		"no brisk.db":             {spoil: ofFiles("brisk.db*", deleted), says: "brisk.db is missing", lists: "kitchen,1,mug,Mug,3,"},
		"no sales.db":             {spoil: ofFiles("sales.db*", deleted), says: "sales.db is missing", noSales: true},
		"all of sales.db":         {spoil: ofFiles("sales.db", zeroed), says: "sales.db is damaged", noSales: true},
		"the outbox's table":      {spoil: ofRootPage("sales.db", "outbox"), says: "rows of: outbox"},
		"a sale's rules": {
			spoil: bySQL("sales.db", "UPDATE rules SET document = x'00' WHERE sale = 'spoilt'"), says: "sale spoilt cannot go on",
		},
		"a sale's holds": {
			spoil: bySQL("sales.db", "DELETE FROM holds WHERE sale = 'spoilt'"), says: "counters of sale spoilt differ",
		},
		"a sale's journal": {
			spoil: bySQL("sales.db", "UPDATE journal SET batch = x'00' WHERE line = (SELECT state ->> 'line' FROM sales WHERE id = 'spoilt')"),
			says:  "sale spoilt cannot go on",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			damaged, backup := damagedCopy(t, folder, c.spoil), t.TempDir()
			contains(t, exits(t, cli.ExitBadInput, "backup", "--data", damaged+"/brisk-data", backup+"/brisk-data"), "the copy is finished",
				c.says)
			contains(t, exits(t, cli.ExitBadInput, "restore", "--data", t.TempDir(), damaged+"/brisk-data"), "the copy is finished", c.says)
			served := []string{backup}
			if c.alsoLive {
				served = append(served, damaged)
			}
			for _, folder := range served {
				server := serveIn(t, folder, quietShop)
				if got := server.lists(""); c.lists != "" {
					contains(t, got, c.lists)
				} else {
					sameText(t, "the lists", got, want)
				}
				if c.noSales {
					testenv.Same(t, strings.Contains(server.ok("GET /v1/sales", ""), "sound"), false)
				} else {
					server.awaitState("sound", pass, entry.Holding)
				}
				// New events must get new positions, and reach the archive.
				server.sell("5", "lid", "dee", 1)
				contains(t, server.lists(""), ",lid,")
				if c.alsoLive {
					server.cli("archive")
					server.audited(3)
				}
				server.stop()
			}
		})
	}
}

func TestABackupBeforeAnUpgradeKeepsItsVersion(t *testing.T) {
	folder := t.TempDir()
	must(t, exec.Command("tar", "-xzf", filepath.Join(testenv.Root(), "e2e/testdata/stored/version-3.tar.gz"), "-C", folder).Run())
	exits(t, 0, "backup", "--data", folder+"/brisk-data", folder+"/backup")
	header, err := os.ReadFile(folder + "/backup/brisk.db")
	must(t, err)
	const userVersionAt = 60
	testenv.Same(t, bytes.HasPrefix(header[userVersionAt:], []byte{0, 0, 0, 3}), true)
}

func TestAFailedBackupLeavesNothingThatPassesForOne(t *testing.T) {
	folder, backup := t.TempDir(), t.TempDir()
	serveIn(t, folder, quietShop).stop()
	// Every page is sound, and so only opening the copy shows the fault.
	damaged := damagedCopy(t, folder, bySQL("sales.db", "DROP TABLE journal; INSERT INTO sales VALUES ('x', '{}')"))
	contains(t, exits(t, cli.ExitBadInput, "backup", "--data", damaged+"/brisk-data", backup), "a server could not start on it")
	left, err := os.ReadDir(backup)
	must(t, err)
	testenv.Same(t, len(left), 0)
}

func TestABackupTakesTheFilesFromObjectStorageAndARestorePutsThemThere(t *testing.T) {
	d, folder, elsewhere := newDeployment(t), t.TempDir(), t.TempDir()
	old, fresh := fmt.Sprintf(d.S3, d.name), fmt.Sprintf(d.S3, d.name+"-restored")
	server := serveIn(t, folder, quietShop+d.on("blob"))
	server.stock()
	want := server.lists("")
	data, backup := folder+"/brisk-data", elsewhere+"/backup"
	contains(t, exits(t, cli.ExitBadInput, "backup", "--data", data, backup), "give brisk backup the server's --blob")
	contains(t, exits(t, cli.ExitBadInput, "backup", "--data", data, "--blob", fresh, backup), "--blob does not have its files")
	contains(t, server.fails(cli.ExitBadInput, "replay", data), "give brisk backup the server's --blob")
	exits(t, 0, "backup", "--data", data, "--blob", old, backup)

	contains(t, exits(t, cli.ExitBadInput, "restore", "--data", elsewhere+"/brisk-data", "--blob", old, backup),
		"which a restore does not replace")
	exits(t, 0, "restore", "--data", elsewhere+"/brisk-data", "--blob", fresh, backup)
	contains(t, refusedStart(t, elsewhere, quietShop), "start with the same --blob")
	restored := serveIn(t, elsewhere, quietShop+fmt.Sprintf("blob: %q\n", fresh))
	sameText(t, "on object storage", restored.lists(""), want)
	restored.audited(2)
	sameText(t, "without object storage", serveIn(t, elsewhere, quietShop+"data: backup").lists(""), want)
}

func TestChaosABackupOfABusyServerHasItsListsAndItsSale(t *testing.T) {
	inChaos(t)
	folder, l := t.TempDir(), &requestLog{acknowledged: map[string]bool{}}
	server := serveIn(t, folder, restless)
	// The sale stays out of the lists, which then have only whole requests.
	server.ok("PUT /v1/sales/drop", fmt.Sprintf(`{"items": [{"sku": "a", "stock": 100000}], "opens_at": %q, "challenge": "none",
		"ip_limit": 0, "rate": 5000, "hold": "1h", "claim": "0s", "feed_rankings": false}`, time.Now().Format(time.RFC3339)))
	paid, sent := make(chan *buyer, 100_000), 0
	repeatedly(t, 2*time.Millisecond, func() { l.send(server) })
	repeatedly(t, 2*time.Millisecond, func() {
		sent++
		if b := (&buyer{user: fmt.Sprint("user-", sent)}); b.buy(server) {
			paid <- b
		}
	})
	var buyers []*buyer
	for round := range 10 {
		eventually(t, "events and payments are acknowledged", func() bool { return len(l.snapshot()) > 30*(round+1) && len(paid) >= 5 })
		for range len(paid) {
			buyers = append(buyers, <-paid)
		}
		acknowledged, elsewhere := l.snapshot(), t.TempDir()
		exits(t, 0, "backup", "--data", folder+"/brisk-data", elsewhere+"/backup")
		config := restless + "data: backup"
		if round%2 == 0 {
			contains(t, exits(t, 0, "restore", "--data", elsewhere+"/brisk-data", elsewhere+"/backup"), "Sale drop is paused")
			config = restless
		}
		restored := serveIn(t, elsewhere, config)
		checkWhole(t, restored, acknowledged)
		restored.audited(30)
		for _, b := range buyers {
			b.check(t, restored)
		}
		audit := decode[audit.Audit](t, restored.ok("GET /v1/sales/drop/audit", ""))
		if audit.State != live.Paused || audit.Divergence != 0 || audit.Items[0].Sold < len(buyers) {
			t.Fatalf("with %d payments before the backup, the sale is %+v", len(buyers), audit)
		}
		restored.cli("sale", "resume", "drop", "--reconciled")
		testenv.Same(t, (&buyer{user: "after the restore"}).buy(restored), true)
		restored.stop()
	}
	t.Logf("10 backups, during %d requests and %d purchases", len(l.snapshot()), len(buyers))
}
