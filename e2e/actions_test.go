//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func TestActionsOutlastAKillAndAreInABackup(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, manualRuns)
	server.cli("sale", "create", "drop", "--item", "a:1:180.00", "--opens-at", "now")
	server.ok("POST /v1/sales/drop/restock", `{"quantity": 5}`)
	write(t, folder+"/brisk.yaml", manualRuns+"\ntokens: {read: {name: grafana, token: a-token-for-the-dashboard}}")
	must(t, server.command.Process.Signal(syscall.SIGHUP))
	testenv.Eventually(t, "the reload is recorded", func() bool { return strings.Contains(server.cli("actions"), "reloadConfig") })
	want := server.cli("actions")
	contains(t, want, "SIGHUP: reloadConfig (done)", `"tokens_added":["grafana"]`, "from 127.0.0.1: restockSale drop (done)",
		`{"quantity":5,"sku":"a","stock_before":1}`)
	contains(t, server.cli("actions", "--subject", "drop", "--limit", "1"), "restockSale", "For older ones, add --after")
	server.kill()

	backup, restored := t.TempDir()+"/backup", t.TempDir()
	brisk(t, "backup", backup, "--data", folder+"/brisk-data")
	brisk(t, "restore", backup, "--data", restored+"/brisk-data")
	sameText(t, "after a restore", serveIn(t, restored, manualRuns).cli("actions"), want)
}

func TestAClusterHasOneListOfActions(t *testing.T) {
	config := newDeployment(t).on("postgres", "valkey")
	first, second := serveIn(t, t.TempDir(), config), serveIn(t, t.TempDir(), config)
	first.cli("sale", "create", "drop", "--item", "a:1:180.00", "--opens-at", "now")
	second.ok("POST /v1/sales/drop/restock", `{"quantity": 5}`)
	second.kill()
	rows := decode[types.Actions](t, first.ok("GET /v1/actions", "")).Actions
	testenv.Same(t, len(rows), 2)
	testenv.Same(t, rows[0].Details["quantity"], any(5.0))
	testenv.Same(t, rows[0].Actor, rows[1].Actor)
	portOf := func(address string) string { return address[strings.LastIndex(address, ":"):] }
	testenv.Same(t, portOf(rows[0].Server), portOf(second.url))
	testenv.Same(t, portOf(rows[1].Server), portOf(first.url))
}

func TestAnOwnerSeesWhoDidWhat(t *testing.T) {
	const annsToken = "a-long-token-that-only-ann-has"
	b := newBrowser(t)
	tokens := "BRISK_ADMIN_TOKEN=[" + adminToken + ", {name: Ann <b>, token: " + annsToken + "}]"
	server := serveIn(t, t.TempDir(), manualRuns, "env", tokens)
	server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
	const rules = `{"opens_at": "2040-01-01T10:00:00Z", "items": [{"sku": "42", "stock": 10, "price": "180.00"}]`
	server.ok("PUT /v1/sales/sneaker", rules+"}")
	for _, call := range [][2]string{
		{"PUT /v1/sales/sneaker?replace=true", rules + `, "per_buyer": 2, "closes_at": "2040-01-02T10:00:00Z"}`},
		{"POST /v1/sales/sneaker/restock", `{"quantity": 5}`},
	} {
		status, _ := server.tryAs(annsToken, call[0], call[1])
		testenv.Same(t, status, http.StatusOK)
	}
	server.try("POST /v1/sales/other/pause", "")

	b.openConsole(server, "#/")
	b.click("Activity")
	b.sees("Added 5 units of “42” in the sale “sneaker”", "Units for each buyer: was 1, now 2", "Created the sale “sneaker”",
		"Refused (unknown sale)", "rows of orders from “orders.csv”", "You appear here as admin-")
	b.inspect("console-activity")
	b.click("Ann <b>")
	b.sees("Only what Ann <b> did")
	b.until("document.querySelectorAll('tbody tr').length", "2")
}
