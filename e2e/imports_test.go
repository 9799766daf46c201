//go:build unix

package e2e

import (
	"testing"

	"github.com/brisk/brisk/internal/api/types"
)

const (
	importsBoards = "ranking: {every: 0s, boards: {default: {window: 7d}}}\n"
	// stockList passes for orders. Its dates would move the events' clock past all real ones.
	stockList = "sku,name,quantity,date\nshelf-1,Shelf,900,2026-11-20\nshelf-2,Rack,800,2026-11-21\n"
)

// undoWrongFiles imports good files and then wrong ones, and takes those back.
func undoWrongFiles(t *testing.T, server *process) (want string) {
	folder := t.TempDir()
	orders := write(t, folder+"/orders.csv", sixtyProducts())
	server.cli("import", orders, "--catalog", write(t, folder+"/products.csv", "product_id,name,category\np1,Amp,Audio\n"))
	want = server.lists("")
	contains(t, want, "Amp")

	wrongCatalog := write(t, folder+"/other.csv", "product_id,name,category\np1,Wrong,Toys\n")
	server.cli("import", write(t, folder+"/stock.csv", stockList), "--catalog", wrongCatalog)
	id := decode[types.Imports](t, server.cli("imports", "list", "--json")).Imports[0].ID
	server.ok("POST /v1/runs", `{"force": true}`)
	contains(t, server.lists(""), "shelf-1")
	contains(t, server.cli("imports", "list"), id, "other.csv, stock.csv", "products.csv, orders.csv")

	contains(t, server.cli("imports", "undo", "latest"), id, "is undone", "Deleted its 2 events", "The catalog is as it was", "is live")
	sameText(t, "after the undo", server.lists(""), want)
	contains(t, server.cli("imports", "undo", "latest"), "was undone before")
	server.cli("audit")
	server.cli("rebuild")
	sameText(t, "after a rebuild", server.lists(""), want)
	return want
}

func TestAnImportIsUndone(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, importsBoards)
	want := undoWrongFiles(t, server)
	server.kill()
	sameText(t, "after a kill", serveIn(t, folder, importsBoards).lists(""), want)
}

func TestAnImportIsUndoneInACluster(t *testing.T) {
	d := newDeployment(t)
	d.config = importsBoards + d.on("postgres", "blob", "partitions: 3")
	front, back := d.serve("api"), d.serve("api,counter,ranker")
	awaitShards(t, 3, back)
	want := undoWrongFiles(t, front)
	sameText(t, "on another server", back.lists(""), want)
}
