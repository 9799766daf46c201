//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

const dayAndMonth = "ranking: {every: 0s, compare: 0s, gate: {max_shift: 1}, " +
	"boards: {default: {window: 24h}, month: {window: 30d, buyer_cap: 5}}}"

const threeProducts = `order_id,buyer_id,product_id,name,category,units,ts
1,ann@example.com,pot,Crème Pot,Kitchen,9,2026-10-01
2,bob@example.com,pot,Crème Pot,Kitchen,2,2026-10-02
3,cy@example.com,pan,Iron Pan,Kitchen,4,2026-10-10
4,di@example.com,tent,Tent,Outdoors,3,2026-10-10
`

func TestAnOwnerFindsExplainsHidesAndExcludes(t *testing.T) {
	inBothBrowsers(t, func(t *testing.T, b *tab) {
		server := serveIn(t, t.TempDir(), dayAndMonth)
		server.cli("import", write(t, t.TempDir()+"/orders.csv", threeProducts))
		b.openConsole(server, "#/products")
		b.choose("Ranking", "month")
		b.sees("over the last 30 days")
		b.choose("Compare with", "default")
		b.click("Kitchen")
		b.sees("Kitchen, over the last 30 days")
		b.until("document.querySelector('tbody').innerText.replace(/\\s+/g, ' ')", "1 Crème Pot 7 None 2 Iron Pan 4 #1")
		b.inspect("console-lists")

		// The link keeps the board, on which alone this product has sold.
		b.click("Crème Pot")
		b.sees("It is #1 of 3 products, with 7 units in the last 30 days", "at most 5 units a day", "4 were over that limit")
		b.fill("exclusion", "what", "buyer_id", "who", "Ann@example.com")
		b.click("Apply")
		b.sees("9 units of this product no longer counted", "It has fallen from #1", "from 7 to 2")
		b.inspect("console-product")
		b.fill("exclusion", "type", "unflag", "what", "buyer_id", "who", "ann@example.com")
		b.click("Apply")
		b.sees("9 units of this product counted again", "It is #1 of 3")

		b.click("Hide it from the lists")
		b.sees("because you have hidden it")
		testenv.Same(t, strings.Contains(server.ok("GET /v1/rankings/all?board=month", ""), "pot"), false)
		server.ok("POST /v1/runs", "")
		b.fill("search", "q", "creme")
		b.click("Find")
		b.sees("Found", "hidden")
		b.inspect("console-search")
		b.click("Crème Pot")
		b.click("Show it again")
		b.sees("It is #1 of 3")
		testenv.Same(t, b.value("faults"), "")
	})
}

func TestTheConsoleSaysWhenAListDoesNotGoByUnits(t *testing.T) {
	const boards = "ranking: {every: 0s, boards: {default: {window: 24h, decay: 0.5}, plain: {window: 2d}}}"
	const orders = "product_id,units,ts\npot,9,2026-10-09T12:00:00Z\npan,4,2026-10-10T00:00:00Z\n"
	const note = "does not go by units alone"
	server, b := roomServer(t, boards)
	server.cli("import", write(t, t.TempDir()+"/orders.csv", orders))
	b.openConsole(server, "#/")
	b.sees(note)
	b.click("All lists")
	b.sees(", over the last 24 hours", note)
	b.choose("Ranking", "plain")
	b.until("document.querySelector('tbody').innerText.replace(/\\s+/g, ' ')", "1 pot 9")
	testenv.Same(t, strings.Contains(b.value("document.body.innerText"), note), false)
}

func TestTheConsoleAsksBeforeARollbackAndAResume(t *testing.T) {
	server, b := roomServer(t, dayAndMonth)
	server.cli("import", write(t, t.TempDir()+"/orders.csv", threeProducts))
	server.sendCSV("POST /v1/events", "order_id,product_id,name,category,units,ts\n5,wok,Wok,Kitchen,50,2026-10-10\n")
	server.ok("POST /v1/runs", "")
	top := func() string { return server.ok("GET /v1/rankings/all?limit=1", "") }
	b.openConsole(server, "#/runs")
	b.click("Compare")
	b.choose("Ranking", "month")
	b.sees("Crème Pot")
	b.click("Kitchen")
	b.until("document.querySelector('tbody').innerText.replace(/\\s+/g, ' ') + '.'", "Crème Pot 1 1 – Wok – 2 new Iron Pan 2 3 down 1.")
	b.inspect("console-comparison")

	b.click("Back to the history")
	b.click("Roll back")
	b.sees("They stay until you resume", "gone")
	b.inspect("console-rollback")
	b.click("Cancel")
	b.until("document.querySelector('dialog, [aria-disabled]')", "null")
	contains(t, top(), "wok")
	b.click("Roll back")
	b.click("Yes, show these")
	b.sees("Updates are paused")
	b.inspect("console-history")
	contains(t, top(), "pan")

	b.value("location.hash = '#/products/wok'")
	b.sees("Its sales came after the lists that shoppers see now", "it is #1")
	b.click("Overview")
	b.click("Look at it")
	b.click("Resume")
	b.sees("Resume the updates?", "Wok")
	b.click("Yes, resume")
	b.sees("The lists are up to date")
	contains(t, top(), "wok")

	// A button stays busy while the page around it is refreshed.
	b.value(`(send => (window.reads = 0, window.fetch = async (url, options) => (options.method === 'POST' ? await new Promise(go => window.release = go) : reads++, send(url, options)), window.send = send))(fetch)`)
	b.click("Update now")
	b.until("typeof release", "function")
	b.value("reads = 0")
	b.until("reads >= 2", "true")
	testenv.Same(t, b.value("document.querySelector('[aria-disabled]')?.innerText"), "Update now")
	b.value("(fetch = send, release())")
	b.until("document.querySelector('[aria-disabled]')", "null")
}

func TestAnOwnerAcceptsAShift(t *testing.T) {
	server, b := roomServer(t, "ranking: {every: 0s, gate: {min_units: 1}, boards: {default: {window: 7d}}}")
	server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
	b.openConsole(server, "#/data")
	// Sixty other products sell far more.
	header, rows, _ := strings.Cut(sixtyProducts(), "\n")
	b.drop("shifted.csv", header+"\n"+strings.NewReplacer(",p", ",q", ",2026", "00,2026").Replace(rows))
	b.click("Add these orders")
	b.sees("The new lists are held back")
	b.click("History")
	b.click("Accept the change")
	b.click("Yes, show them")
	b.sees("The lists are up to date")
	contains(t, server.ok("GET /v1/rankings/all?limit=1", ""), `"product_id":"q1"`)
}
