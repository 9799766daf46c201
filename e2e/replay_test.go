//go:build unix

package e2e

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAReplayCarriesTheCatalogAndTheBuyerKey(t *testing.T) {
	folder := t.TempDir()
	old, data := serveIn(t, folder, quietShop), folder+"/brisk-data"
	// The catalog that comes next overrules this.
	old.updateProduct(`{"id": 6, "handle": "pan", "title": "Former name", "status": "active"}`)
	old.stock()
	old.ok("POST /v1/events", `{"order_id":"7","product_id":"note","name":"Private","units":1,"ts":"2026-10-10T12:00:00Z"}`)
	contains(t, old.lists(""), "Private")
	old.cli("purge-names")
	want := old.lists("")
	contains(t, want, "kitchen,2,pan,Pan,2,")
	old.stop()

	stranger := serveIn(t, t.TempDir(), quietShop)
	stranger.sell("8", "own", "dee@shop.example", 1)
	contains(t, stranger.fails(cli.ExitBadInput, "replay", data), "nothing was sent", "under its own buyer key", "--ignore-buyer-key")
	testenv.Same(t, strings.Contains(stranger.lists(""), "mug"), false)
	stranger.ok("PUT /v1/catalog/products", "product_id,name\nmug,Newer mug\n")
	contains(t, stranger.fails(0, "replay", "--ignore-buyer-key", data), "has a catalog already")
	contains(t, stranger.lists(""), "mug,Newer mug,5,")

	moved := t.TempDir()
	server := serveIn(t, moved, quietShop)
	for _, spoil := range []damage{ofFiles("buyer-key", deleted), ofFiles("buyer-key", bytes.ToLower)} {
		contains(t, server.fails(cli.ExitBadInput, "replay", damagedCopy(t, folder, spoil)+"/brisk-data"), "is missing or is not their key")
	}
	for range 2 {
		server.cli("replay", data)
		sameText(t, "the lists", server.lists(""), want)
	}
	testenv.Same(t, server.countsFlaggedBuyer(), false)
	server.stop()
	server = serveIn(t, moved, quietShop)
	server.sell("100", "cheated", "cheat@shop.example", 1)
	testenv.Same(t, server.countsFlaggedBuyer(), false)

	damaged := damagedCopy(t, folder, ofFiles("archive/*/*/*", deleted))
	contains(t, server.fails(cli.ExitBadInput, "replay", damaged+"/brisk-data"), "all that is sound was sent", "archive/accepted_date=")
}

func TestAMoveToAClusterKeepsTheCatalogAndTheKey(t *testing.T) {
	d, folder, backup := newDeployment(t), t.TempDir(), t.TempDir()
	single := serveIn(t, folder, quietShop)
	single.stock()
	want := single.lists("")
	single.stop()
	exits(t, 0, "backup", "--data", folder+"/brisk-data", backup)
	d.config = quietShop + d.on("postgres", "blob")

	// A first server without its key must not give the cluster a new one.
	contains(t, refusedStart(t, damagedCopy(t, folder, ofFiles("buyer-key", deleted)), d.config), "buyer-key is missing")
	first, second := serveIn(t, folder, d.config), d.serve("all")
	second.cli("replay", backup)
	sameText(t, "in the cluster", first.lists(""), want)
	testenv.Same(t, second.countsFlaggedBuyer(), false)
	first.stop()

	// Now PostgreSQL has the key too.
	must(t, os.Remove(folder+"/brisk-data/buyer-key"))
	testenv.Same(t, strings.Contains(serveIn(t, folder, d.config).lists(""), ",secret,"), false)
	contains(t, exits(t, cli.ExitBadInput, "backup", "--data", folder+"/brisk-data", t.TempDir()), "has served with --postgres")
}
