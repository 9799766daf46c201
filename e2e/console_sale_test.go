//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brisk/brisk/internal/storage/sqlite"
)

func TestTheConsoleReconcilesARestoredSaleAndReplacesNone(t *testing.T) {
	b, folder := newBrowser(t), t.TempDir()
	server := serveIn(t, folder, "")
	server.createOpenSale("drop", "--checkout-url", "https://shop.example/pay")
	server.stop()
	database, backup := filepath.Join(folder, "brisk-data", "sales.db"), filepath.Join(folder, "backup.db")
	must(t, sqlite.CopySales(t.Context(), database, backup))
	must(t, os.Rename(backup, database))
	server = serveIn(t, folder, "")

	b.open(server.url + "/admin#token=" + adminToken)
	b.click("Sales")
	b.sees("restored")
	b.value(`Object.assign(creation.elements.id, {value: 'drop'}), creation.elements.sku.value = 'a',
		creation.elements.stock.value = 3`)
	b.click("Create the sale")
	b.sees("A sale has this id already")
	contains(t, server.ok("GET /v1/sales/drop/rules", ""), "shop.example/pay")

	b.value("location.hash = '#/sales/drop'")
	b.sees("Restored from a backup", "brisk sale record drop FILE")
	b.inspect("console-restored-sale")
	b.click("Resume as reconciled")
	b.sees("The sale is open")
}
