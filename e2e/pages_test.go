//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/testenv"
)

const manualRuns = "ranking: {every: 0s, compare: 0s, badge: {min_buyers: 1}, gate: {max_shift: 1}, boards: {default: {window: 7d}}}"

// sixtyProducts sell 100, 99, … units, the first ten as mugs.
func sixtyProducts() string {
	rows := "order_id,product_id,name,category,units,ts\n"
	for i := range 60 {
		name, category := fmt.Sprint("Product ", i+1), "Audio > Speakers"
		if i < 10 {
			category = "Kitchen > Mugs"
		}
		if i == 1 {
			name = `"` + strings.ReplaceAll(hostileName, `"`, `""`) + `"`
		}
		rows += fmt.Sprintf("%d,p%d,%s,%s,%d,2026-10-10\n", i, i+1, name, category, 100-i)
	}
	return rows
}

func TestAnOperatorUploadsFilesRollsBackAndRunsASale(t *testing.T) {
	server, b := roomServer(t, manualRuns)
	folder, workbook := t.TempDir(), excelize.NewFile()
	must(t, workbook.SetSheetRow("Sheet1", "A1", &[]any{"order_id", "product_id", "units", "ts"}))
	must(t, workbook.SetSheetRow("Sheet1", "A2", &[]any{"late", "upstart", 900, "2026-10-10"}))
	must(t, workbook.SaveAs(folder+"/more.xlsx"))
	upload := func(path string) { b.do(chromedp.SetUploadFiles(chromedp.CSS("#orders"), []string{path})) }
	b.open(server.url + "/admin#token=wrong")
	b.sees("not one of this server's")
	b.inspect("console-sign-in")
	b.open(server.url + "/admin#token=" + adminToken)
	b.sees("Nothing is ranked yet")
	upload(write(t, folder+"/bad.csv", "product_id,units,ts\na,many,2026-10-10\n"))
	b.sees("bad.csv: Nothing was stored")
	upload(write(t, folder+"/odd.csv", "Ding,Wieviel,Wann\na,1,2026-10-10\n"))
	b.sees("Name it with “Columns”: product_id=COLUMN")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#categories"), []string{write(t, folder+"/tree.csv", "category_id,name\nC1,Garden\n")}))
	b.sees("Categories in the catalog: 1", "up to date")
	upload(write(t, folder+"/orders.csv", sixtyProducts()))
	b.sees("60 rows are stored", hostileName)
	upload(folder + "/more.xlsx")
	b.sees("upstart")

	b.click("Runs")
	b.click("Compare")
	b.sees("the run before", "new")
	b.click("Roll back")
	b.sees("A run is pinned")
	b.inspect("console-runs")
	contains(t, server.ok("GET /v1/rankings/all?limit=1", ""), `"product_id":"p1"`)
	b.click("Resume")
	b.sees("The new run is live")

	// A button stays busy while the page around it is refreshed.
	b.value(`(send => (window.reads = 0, window.fetch = async (url, options) => (options.method === 'POST' ? await new Promise(go => window.release = go) : reads++, send(url, options)), window.send = send))(fetch)`)
	b.click("Run now")
	b.until("typeof release", "function")
	b.value("reads = 0")
	b.until("reads >= 2", "true")
	testenv.Same(t, b.value("document.querySelector('[aria-disabled]')?.innerText"), "Run now")
	b.value("(fetch = send, release())")
	b.until("document.querySelector('[aria-disabled]')", "null")

	b.click("Sales")
	b.sees("There are no sales yet")
	b.inspect("console-sales")
	b.value(fmt.Sprintf(`Object.entries({id: 'drop', name: %q, sku: 'a', stock: 2}).forEach(([name, value]) => creation.elements[name].value = value)`, hostileName))
	b.click("Create the sale")
	b.sees("Counters match", hostileName)
	b.click("Pause")
	b.sees("The sale is paused")
	b.value("restocking.elements.quantity.value = 3")
	b.click("Restock")
	b.sees("of 5")
	testenv.Same(t, b.value("faults"), "")

	// Another site, in the same browser, cannot act as the admin.
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	b.open(stranger.URL)
	b.value(`fetch('` + server.url + `/v1/sales/drop/resume', {method: 'POST', mode: 'no-cors', credentials: 'include'})`)
	contains(t, server.ok("GET /v1/sales/drop", ""), `"state":"paused"`)
	contains(t, server.ok("GET /metrics", ""), `code="missing_token"} 1`)
}

func TestBestSellersPageThroughOneRunAndWidgetsWorkOnAnotherOrigin(t *testing.T) {
	server, b := roomServer(t, manualRuns)
	server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
	b.open(server.url + "/bestsellers")
	b.sees("1–50 of 60", hostileName, "Ranked by the sales of the last 7 days.")
	server.ok("POST /v1/events", `{"order_id": "x", "product_id": "p60", "units": 900, "ts": "2026-10-10T00:00:00Z"}`)
	server.ok("POST /v1/runs", "")
	b.click("Next")
	b.sees("51–60 of 60", "Product 60")
	b.click("Best sellers")
	b.sees("Up 59", "Down 1")
	b.click("Kitchen")
	b.click("Mugs")
	b.sees("Best sellers in Mugs")
	b.do(chromedp.Reload())
	b.until("tree.innerText.split(/\\s*\\n/)", "All products,Kitchen,Mugs")
	b.open(server.url + "/bestsellers?category=none")
	b.sees("There is no such list")

	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src "+server.url)
		fmt.Fprintf(w, `<!doctype html><script src="%s/widget.js" async></script><brisk-list limit="3"></brisk-list>`, server.url)
		for i := range 150 {
			fmt.Fprintf(w, `<brisk-badge product="p%d"></brisk-badge>`, i+1)
		}
	}))
	defer shop.Close()
	const shown = "[...document.querySelectorAll('brisk-list, brisk-badge')].map(e => e.shadowRoot?.textContent).join('|')"
	b.open(shop.URL)
	b.until(shown, "#1Product 60#2Product 1#3"+hostileName+"|#1 in Kitchen|#2 in Kitchen|")
	b.until("performance.getEntriesByType('resource').filter(r => r.name.includes('/badges')).length === 2", "true")
	server.kill()
	b.value("document.querySelectorAll('brisk-list, brisk-badge').forEach(e => e.setAttribute('region', 'DE'))")
	b.until("document.querySelectorAll('[filled]').length + ' filled, ' + "+shown+".replaceAll('|', '') + faults + '.'", "0 filled, .")
}

func TestTheDemo(t *testing.T) {
	t.Parallel()
	b, temporary := newBrowser(t), t.TempDir()
	var stderr testenv.Buffer
	demo := exec.Command("brisk", "demo", "--listen", "127.0.0.1:0")
	demo.Env, demo.Stderr = append(os.Environ(), "TMPDIR="+temporary), &stderr
	stdout, err := demo.StdoutPipe()
	must(t, err)
	must(t, demo.Start())
	t.Cleanup(func() { _, _ = demo.Process.Kill(), demo.Wait() })
	var url string
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "The demo shop is on %s", &url)
	must(t, err)

	b.open(url)
	b.until("document.querySelector('brisk-list[filled]') && document.querySelector('brisk-badge').shadowRoot.textContent", " in ")
	b.inspect("demo")
	b.click("Join the drop")
	b.click("Sign in")
	b.click("US 9")
	b.click("Enter the draw|Join the line")
	b.until("announcer.textContent", "US 9")
	visitor, room := b, b.value("location.href")
	b = b.newTab()
	// With more stock the visitor is sure of a turn, though a driven browser is last in the draw.
	b.open(url)
	b.click("Console")
	b.sees("Events a second")
	b.until("document.querySelectorAll('.chart').length", "1")
	b.inspect("console-overview")
	b.value("document.querySelector('td a').click()")
	b.sees("Units in each bucket")
	b.inspect("console-product")
	b.value("location.hash = '#/sales/" + filepath.Base(room) + "'")
	b.sees("account too new")
	b.value("(restocking.elements.sku.value = 'us-9', restocking.elements.quantity.value = 300)")
	b.click("Restock")
	b.sees("of 360")
	b.inspect("console-sale")
	b.open(url + "/bestsellers")
	b.sees("1–50 of")
	b.inspect("bestsellers")

	b.open("about:blank")
	b = visitor
	b.do(chromedp.Reload())
	b.click("Go to checkout")
	b.sees("No card is needed")
	b.inspect("demo-checkout")
	b.click("Pay 180.00 USD")
	b.sees("It is yours")
	b.inspect("room-purchased")
	b.open("about:blank")
	must(t, demo.Process.Signal(os.Interrupt))
	must(t, demo.Wait())
	left, err := os.ReadDir(temporary)
	must(t, err)
	testenv.Same(t, fmt.Sprint(left, &stderr), "[] ")
}

func TestABadgeSaysHowManyHaveBoughtTheProduct(t *testing.T) {
	server, b := roomServer(t, "ranking: {every: 0s, badge: {bought_from: 10}, boards: {default: {window: 30d}}}")
	rows := "order_id,buyer_id,product_id,units,ts\n"
	for i := range 27 {
		rows += fmt.Sprintf("%d,b%d,mug,1,2026-10-10\n", i, i)
	}
	server.cli("import", write(t, t.TempDir()+"/orders.csv", rows+"c,b1,cup,1,2026-10-10\n"))
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script src="%s/widget.js"></script><brisk-badge product="mug"></brisk-badge>
			<brisk-badge product="cup"></brisk-badge><brisk-badge product="mug" bought-text="{count}+ sold"></brisk-badge>`, server.url)
	}))
	defer shop.Close()
	b.open(shop.URL)
	b.until("[...document.querySelectorAll('brisk-badge')].map(e => e.shadowRoot?.textContent).join('|')",
		"20+ bought in the past month||20+ sold")
}
