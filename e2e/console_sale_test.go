//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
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
	b.click("Flash sales")
	b.sees("restored")
	b.fill("rules", "id", "drop", "sku", "a", "stock", "3", "checkout_url", "https://other.example")
	b.click("Create the sale")
	b.sees("A sale has this short name already")
	contains(t, server.ok("GET /v1/sales/drop/rules", ""), "shop.example/pay")

	b.value("location.hash = '#/sales/drop'")
	b.sees("Restored from a backup", "brisk sale record drop FILE")
	b.inspect("console-restored-sale")
	b.click("Resume as reconciled")
	b.click("Yes, resume")
	b.sees("The sale is open")
}

func TestAnOperatorRunsASaleFromItsFormToItsReport(t *testing.T) {
	inBothBrowsers(t, func(t *testing.T, b *tab) {
		server := serveIn(t, t.TempDir(), "")
		b.openConsole(server, "#/sales")
		b.sees("There are no sales yet")
		b.fill("rules", "id", "drop", "name", hostileName, "sku", "a", "stock", "1", "price", "9,50", "order", "fifo", "challenge", "none",
			"opens_at", "2020-01-01T00:00")
		b.click("Create the sale")
		b.sees("Winners would have no way to pay")
		b.inspect("console-sales")
		b.fill("rules", "checkout_url", "https://shop.example/pay")
		b.click("Create the sale")
		b.sees("Every unit is accounted for", hostileName)

		b.fill("inviting", "people", "Ann@example.com\nann@example.com\n=bob")
		b.click("Make the links")
		b.sees("2 links made")
		b.keepDownloads()
		b.click("Download the links")
		b.downloads("drop-invitations.csv", `"'=bob","`+server.url+"/sales/drop#token=")
		var passes []string
		for token := range strings.FieldsSeq(b.value("[...document.querySelectorAll('td input')].map(e => e.value.split('=')[1]).join(' ')")) {
			passes = append(passes, server.enter("drop", token, token[len(token)-9:], "a"))
		}
		hold := "/v1/holds/" + server.awaitState("drop", passes[0], entry.Holding).Hold.ID
		b.sees("1 waiting for a turn")

		b.click("Change the rules")
		b.fill("rules", "name", "Air Example")
		b.inspect("console-rules")
		b.click("Save the rules")
		b.sees("The rules are changed", "Air Example")

		// The second click of a double click lands on the button that has replaced the first.
		b.click("Pause")
		b.sees("The sale is paused", "Resume")
		b.value("document.querySelector('[data-key=pause]').dispatchEvent(new MouseEvent('click', {detail: 2}))")
		testenv.Same(t, b.value("document.querySelector('dialog, [aria-disabled]')"), "null")
		b.inspect("console-sale")

		// Another site, in the same browser, cannot act as the admin.
		stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<p>")) }))
		defer stranger.Close()
		b.open(stranger.URL)
		b.value(`fetch('` + server.url + `/v1/sales/drop/resume', {method: 'POST', mode: 'no-cors', credentials: 'include'}).catch(String)`)
		contains(t, server.ok("GET /v1/sales/drop", ""), `"state":"paused"`)
		contains(t, server.ok("GET /metrics", ""), `code="missing_token"} 1`)

		b.openConsole(server, "#/sales/drop")
		b.click("Resume")
		b.click("Yes, resume")
		b.sees("Pause")
		server.ok("POST "+hold+"/confirm", `{"payment_id": "first"}`)
		server.try("POST "+hold+"/confirm", `{"payment_id": "second"}`)
		b.sees("2 people entered for 1 unit. 1 sold, for 9.50 USD", "1 payment got no item", "9.50 USD")
		b.inspect("console-sale-report")
		b.keepDownloads()
		b.click("Download the buyers")
		b.downloads("drop-buyers.csv", "ann@example.com,a,1,sold")
		b.click("Download the payments")
		b.downloads("drop-refunds.csv", `"second","The order was paid twice"`)

		b.click("Delete")
		b.sees("1 payment to refund is deleted too")
		b.click("Yes, delete it")
		b.sees("There are no sales yet")
	})
}
