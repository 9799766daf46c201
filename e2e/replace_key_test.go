//go:build unix

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// countsFlaggedBuyer reports whether a new order of the buyer whom stock has flagged is ranked.
func (p *process) countsFlaggedBuyer() bool {
	p.t.Helper()
	p.sell("99", "cheated", "cheat@shop.example", 1)
	return strings.Contains(p.lists(""), ",cheated,")
}

func TestALostOrWrongKeyStopsTheStartUntilItIsBackOrGivenUp(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, quietShop)
	server.stock()
	pass := server.openSale("drop")
	server.stop()

	swap := func(t *testing.T, data string) {
		for _, move := range [][2]string{{"buyer-key", "spare"}, {"signing-key", "buyer-key"}, {"spare", "signing-key"}} {
			must(t, os.Rename(filepath.Join(data, move[0]), filepath.Join(data, move[1])))
		}
	}
	replaced := func(text string) func([]byte) []byte { return func([]byte) []byte { return []byte(text) } }
	for name, c := range map[string]struct {
		spoil damage
		says  string
	}{
		"no buyer-key":        {ofFiles("buyer-key", deleted), "buyer-key is missing"},
		"no signing-key":      {ofFiles("signing-key", deleted), "signing-key is missing"},
		"an empty key":        {ofFiles("buyer-key", replaced("\n")), "buyer-key is missing or empty"},
		"another signing-key": {ofFiles("signing-key", replaced("another")), "signing-key is not the key"},
		"swapped keys":        {swap, "buyer-key is not the key"},
	} {
		t.Run(name, func(t *testing.T) {
			damaged := damagedCopy(t, folder, c.spoil)
			contains(t, refusedStart(t, damaged, quietShop), c.says, "copy it from a backup", "brisk replace-key")
			contains(t, exits(t, cli.ExitBadInput, "backup", "--data", damaged+"/brisk-data", t.TempDir()),
				"-key is missing or is not the folder's")
		})
	}

	t.Run("a key that is put back", func(t *testing.T) {
		damaged := damagedCopy(t, folder, swap)
		refusedStart(t, damaged, quietShop)
		swap(t, damaged+"/brisk-data")
		contains(t, exits(t, 0, "replace-key", "--data", damaged+"/brisk-data", "buyer-key"), "is not lost")
		testenv.Same(t, serveIn(t, damaged, quietShop).countsFlaggedBuyer(), false)
	})
	t.Run("a key that is given up", func(t *testing.T) {
		damaged := damagedCopy(t, folder, ofFiles("buyer-key", deleted))
		contains(t, exits(t, 0, "replace-key", "--data", damaged+"/brisk-data", "buyer-key"), "send the flags")
		server := serveIn(t, damaged, quietShop)
		testenv.Same(t, server.countsFlaggedBuyer(), true)
		status, _ := server.tryAs(pass, "GET /v1/sales/drop/me", "")
		testenv.Same(t, status, http.StatusOK)
	})
	t.Run("a signing key that the config replaces", func(t *testing.T) {
		damaged := damagedCopy(t, folder, ofFiles("signing-key", deleted))
		serveIn(t, damaged, quietShop+"sales: {keys: a-new-key-that-is-long-enough}").stop()
		exits(t, 0, "backup", "--data", damaged+"/brisk-data", t.TempDir())
	})
}

func TestAKeyThatWasLostBeforeTheUpgradeIsMissedToo(t *testing.T) {
	folder := t.TempDir()
	must(t, exec.Command("tar", "-xzf", filepath.Join(testenv.Root(), "e2e/testdata/stored/version-3.tar.gz"), "-C", folder).Run())
	must(t, os.Remove(folder+"/brisk-data/buyer-key"))
	for range 2 {
		contains(t, refusedStart(t, folder, ""), "buyer-key is missing")
	}
}
