//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

// serveStoredItems starts a server on JSON orders whose items were numbered across products. Some are
// in the checkpoint and the archive, and some in the log. It returns the folder, and the lists that they give.
func serveStoredItems(t *testing.T) (_ *process, folder, lists string) {
	folder = t.TempDir()
	must(t, exec.Command("tar", "-xzf", filepath.Join(testenv.Root(), "e2e/testdata/stored/version-3-items.tar.gz"), "-C", folder).Run())
	config, err := os.ReadFile(folder + "/brisk.yaml")
	must(t, err)
	return serveIn(t, folder, string(config)), folder,
		"category_id,rank,product_id,name,units,score\nall,1,cap,,3,60\nall,2,jar,,3,30\nall,3,mug,,3,30\n"
}

func TestAnOrderStoredBeforeItemsWereNumberedByProductCountsOnceWhenSentAgain(t *testing.T) {
	server, folder, want := serveStoredItems(t)
	sameText(t, "as stored", server.lists(""), want)
	server.cli("import", folder+"/sent.jsonl", folder+"/sent.csv", folder+"/later.jsonl")
	sameText(t, "sent again", server.lists(""), want)
	server.ok("POST /v1/events", `{"type": "OrderPlaced", "order_id": 3, "ts": "2026-10-10T12:00:00Z",
		"items": [{"product_id": "mug", "units": 2, "amount": 20}, {"product_id": "cap", "units": 1, "amount": 20}]}`)
	sameText(t, "sent with its items in another order", server.lists(""), want)
	server.cli("archive")
	server.audited(3)
}

func TestSparkAgreesOnAnArchiveOfBothVersions(t *testing.T) {
	needsAllOfSpark(t)
	server, folder, _ := serveStoredItems(t)
	server.cli("import", folder+"/sent.jsonl")
	server.sparkAgrees(folder+"/brisk-data/archive", 3)
}
