//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/testenv"
)

func (b *tab) drop(name, content string) {
	b.Helper()
	b.upload("#file", write(b.T, filepath.Join(b.TempDir(), name), content))
	b.sees(name)
}

const octoberOrders = `Order,SKU,Item,Category,Qty,Total,Date
1,mug,Mug,Kitchen,2,20,2026-10-01
2,pan,Pan,Kitchen,3,90,2026-10-15
3,mug,Mug,Kitchen,4,40,2026-10-31
`

func TestAnOwnerAddsLastMonthsExportAndReadsItsReport(t *testing.T) {
	inBothBrowsers(t, func(t *testing.T, b *tab) {
		server := serveIn(t, t.TempDir(), manualRuns)
		// With these the lists are for a later time, and have nothing of October.
		server.sendCSV("POST /v1/events", "order_id,product_id,name,units,ts\nlater,tent,Tent,1,2026-12-20\nearlier,pan,Pan,9,2026-09-20\n")
		b.openConsole(server, "#/data")
		b.drop("october.csv", octoberOrders)
		b.sees("This is a file of orders", "Oct 1", "31, 2026", "worth 150.00", "All rows are new")
		b.inspect("console-preview")
		testenv.Same(t, strings.Contains(server.ok("GET /v1/imports", ""), "october"), false)

		b.click("Add these orders")
		b.sees("october.csv is added", "All products, Oct 1", "Sep 1")
		b.until("document.querySelector('tbody').innerText.replace(/\\s+/g, ' ')", "1 Mug 6 0 new 2 Pan 3 9 down 1")
		b.inspect("console-report")
		b.fill("period", "metric", "revenue")
		b.click("Show")
		b.sees("150.00")
		b.keepDownloads()
		b.click("Download as CSV")
		b.downloads("sales-2026-10-01-to-2026-10-31.csv", "pan,Pan,1,3,90,1,9,0\nmug,Mug,2,6,60,,0,0\n")
		b.click("Download for Excel")
		b.downloads(".xlsx", "xl/workbook.xml")
		b.click("Did not sell")
		b.sees("Tent")
		b.inspect("console-unsold")

		b.click("Products")
		b.fill("search", "q", "mug")
		b.click("Find")
		b.click("Look in older orders")
		b.click("Mug")
		b.sees("it has not sold in the last 7 days")
		testenv.Same(t, b.value("document.querySelector('h1').innerText"), "Mug")

		b.click("Add data")
		b.drop("again.csv", octoberOrders+"4,mug,Mug,Kitchen,1,10,2026-10-31\n")
		b.until("upload.innerText.replace(/\\s+/g, ' ')", "Already known 3")
		b.click("Discard this file")
		b.click("Undo")
		b.sees("Its 3 rows of orders leave")
		b.click("Yes, undo it")
		b.sees("The import is undone.")
		contains(t, server.ok("GET /v1/reports/all?from=2026-10-01&to=2026-10-31", ""), `"total":0`)
		testenv.Same(t, b.value("faults"), "")
	})
}

func TestEachFileIsTakenForWhatItIsAndKeepsItsOwnChoices(t *testing.T) {
	server, b := roomServer(t, manualRuns)
	b.openConsole(server, "#/data")
	b.drop("tree.csv", "category_id,name\nC1,Garden\n")
	b.sees("This is a file of categories")
	b.click("Replace the categories")
	b.sees("tree.csv is added")

	b.drop("stock.csv", "sku,name,quantity,created at\nmug,Mug,40,2026-10-01\npan,Pan,7,2026-10-02\n")
	b.sees("cannot tell what this file lists")
	b.fill("reading", "kind", "products")
	b.click("Add these products")
	b.sees("stock.csv is added, with 2 rows")

	b.drop("<b>odd.csv", "Ding,Wieviel,Wann\n\xd7ai,1,01/02/2026\n")
	b.fill("reading", "kind", "orders")
	b.sees("cannot tell the column for “Product id or SKU”, “Quantity”, and “Date”")
	b.inspect("console-columns")
	b.click("Overview")
	b.sees("<b>odd.csv could not be added")
	b.click("Go back to it")
	b.fill("reading", "map.product_id", "#1", "map.units", "#2", "map.ts", "#3")
	b.sees("in the menu “Encoding”")
	b.fill("reading", "encoding", "windows-1251")
	b.sees("“Dates such as 01/02/26”")
	b.fill("reading", "date_order", "dmy")
	b.sees("Чai", "Feb 1, 2026")
	b.click("Add these orders")
	b.sees("All products, Feb 1, 2026")

	b.click("Add data")
	b.drop("bad.csv", octoberOrders+"4,mug,Mug,Kitchen,many,10,2026-10-31\n5,mug,Mug,Kitchen,1,10,soon\n")
	b.sees("2 rows cannot be read", `"many"`, `"soon"`)
	testenv.Same(t, b.value("reading.elements.encoding.value + reading.elements['map.units'].selectedOptions[0].text"), "Qty (found)")
	b.inspect("console-bad-rows")
	b.fill("reading", "kind", "products")
	b.sees("this file looks like one of orders")
	b.fill("reading", "kind", "orders")
	b.click("Add these orders and skip 2 bad rows")
	b.sees("bad.csv is added, with 3 rows")

	workbook, path := excelize.NewFile(), filepath.Join(t.TempDir(), "more.xlsx")
	must(t, workbook.SetSheetRow("Sheet1", "A1", &[]any{"order_id", "product_id", "units", "ts"}))
	must(t, workbook.SetSheetRow("Sheet1", "A2", &[]any{"late", "upstart", 900, "2026-10-30"}))
	must(t, workbook.SaveAs(path))
	b.click("Add data")
	b.upload("#file", path)
	b.click("Add these orders")
	b.sees("more.xlsx is added")
	contains(t, server.ok("GET /v1/rankings/all?limit=1", ""), "upstart")
}

func TestTheConsoleOnARealShopsYear(t *testing.T) {
	server, b := roomServer(t, "ranking: {every: 0s}")
	b.openConsole(server, "#/data")
	b.upload("#file", filepath.Join(testenv.PublicData(t), "data", "online-retail.csv.gz"))
	b.sees("This is a file of orders", "Dec 1, 2010", "Dec 9, 2011")
	b.inspect("retail-preview")
	b.click("Add these orders")
	b.sees("WORLD WAR 2 GLIDERS")
	b.fill("period", "from", "2011-11-01", "to", "2011-11-30", "metric", "revenue")
	b.click("Show")
	b.sees("The period before is Oct 1")
	b.inspect("retail-report")
	b.click("Overview")
	b.sees("Best sellers of the last")
	b.inspect("retail-overview")
	b.click("All lists")
	b.sees("Units counted")
	b.inspect("retail-lists")
	b.value("document.querySelector('td a').click()")
	b.sees("It is #1 of", "One buyer counts for at most 5 units a day")
	b.inspect("retail-product")
	b.open(server.url + "/bestsellers")
	b.sees("1–50 of")
	b.inspect("retail-bestsellers")
}
