//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

var storedName = flag.String("write-stored", "", "write this release's data to testdata/stored, under a name such as version-4")

// storedConfig keeps everything for a century, so that the data is the same whenever it is opened.
const storedConfig = `clock: events
ranking:
  every: 0s
  archive: {keep: 36500d}
  audit: {at: off}
  boards:
    default: {window: 24h, buyer_cap: 5}
trending: {streams: {search: {window: 36500d, bucket: 365d, epsilon: 0.01}}}
sales: {keep: 36000d}
`

// Each release runs this once, and TestDataOfEarlierReleasesOpensWhole then holds all later ones to what it writes.
func TestWritingThisReleasesData(t *testing.T) {
	if *storedName == "" {
		t.Skip("this needs -write-stored")
	}
	t.Run("a server", func(t *testing.T) {
		folder := t.TempDir()
		storeEverything(t, folder, "")
		packStored(t, folder, *storedName)
	})
	t.Run("a cluster", func(t *testing.T) {
		folder := t.TempDir()
		d := newDeployment(t)
		must(t, os.Mkdir(folder+"/blobs", 0o700))
		storeEverything(t, folder, d.on("postgres")+fmt.Sprintf("blob: file://%s/blobs\n", folder))
		dump := runPostgresTool(t, "", "pg_dump", "--no-owner", "--schema", d.name, d.Postgres)
		write(t, folder+"/postgres.sql", strings.ReplaceAll(dump, d.name, "the_fixtures_schema"))
		packStored(t, folder, *storedName+"-cluster")
	})
}

func storeEverything(t *testing.T, folder, stores string) {
	relay := fakedrand.New(t, time.Now)
	mail := fmt.Sprintf("mail: {url: %q, from: drops@shop.example}\n", testenv.StartMailpit(t).URL)
	server := serveIn(t, folder, storedConfig+stores+mail+relay.Config())
	server.storeSales()
	// The twin says what the next run must be, so that the last orders can stay in the log, unranked.
	twin := serveIn(t, t.TempDir(), storedConfig)
	catalog := write(t, t.TempDir()+"/catalog.csv", "product_id,name,category,parent_id\np1,Mug,A > 1,\np2,Red mug,,p1\np3,Pan,B,\n")
	server.cli("import", "--catalog", catalog)
	twin.cli("import", "--catalog", catalog)
	server.ok("POST /v1/trending/search", `["mug", "pan", "mug"]`)
	random := rand.New(rand.NewPCG(1, 0))
	sendOrders := func() {
		for line := range strings.Lines(eventsOfOneBuyerEach(random, 150)) {
			server.ok("POST /v1/events", line)
			twin.ok("POST /v1/events", line)
		}
	}
	sendOrders()
	server.lists("")
	server.cli("archive")
	sendOrders()
	write(t, folder+"/live.csv", server.lists(""))
	sendOrders()
	write(t, folder+"/next.csv", twin.lists(""))
	must(t, os.Mkdir(folder+"/replies", 0o700))
	for path := range strings.FieldsSeq("sales/drop/rules sales/drop/holds sales/drawn/draw trending/search") {
		reply := decode[object](t, server.ok("GET /v1/"+path, ""))
		// These follow from the time of the request.
		delete(reply, "computed_at")
		delete(reply, "from")
		text, err := json.Marshal(reply)
		must(t, err)
		write(t, folder+"/replies/"+strings.ReplaceAll(path, "/", "+"), adminToken+"\n"+string(text))
	}
	server.stop()
}

// storeSales leaves a draw by a beacon, an address, and a buyer who has had a second hold.
func (p *process) storeSales() {
	p.beaconSale("drawn", "ann", "bo")
	eventually(p.t, "the draw is made", func() bool { return p.saleStatus("drawn").Beacon.State == live.BeaconDrawn })
	p.cli("sale", "close", "drawn")

	drop := p.newStory("drop", 2, "--claim 3s --feed-rankings false --waiting-list true --room-url https://shop.example/drop")
	p.ok("POST /v1/sales/drop/invitations", `{"user_ids": ["cy@example.com"], "send": true}`)
	drop.enters("ann", 1)
	drop.letsLapse()
	p.tryAs(drop.passes["ann"], "POST /v1/sales/drop/entries", `{"device": "ann", "again": true}`)
	drop.pays(drop.hold("ann", entry.Holding))
}

func packStored(t *testing.T, folder, name string) {
	write(t, folder+"/brisk.yaml", storedConfig)
	archive := filepath.Join(testenv.Root(), "e2e/testdata/stored", name+".tar.gz")
	must(t, exec.Command("tar", "-czf", archive, "--owner=0", "--group=0", "--exclude=*.lock", "-C", folder, ".").Run())
}
