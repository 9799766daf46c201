//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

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

// shopPage serves a page of a shop with the widgets' script, and returns its address.
func shopPage(t *testing.T, server *process, markup string) string {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src "+server.url)
		fmt.Fprintf(w, `<!doctype html><script src="%s/widget.js" async></script>%s`, server.url, markup)
	}))
	t.Cleanup(shop.Close)
	return shop.URL
}

const widgetTexts = "[...document.querySelectorAll('brisk-list, brisk-badge')].map(e => e.shadowRoot?.textContent).join('|')"

func TestBestSellersPageThroughOneRunAndKeepTheirPlace(t *testing.T) {
	inBothBrowsers(t, func(t *testing.T, b *tab) {
		server := serveIn(t, t.TempDir(), manualRuns+"\npages: {name: Example Shop, shop_url: 'https://shop.example'}")
		server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
		b.open(server.url + "/bestsellers")
		b.sees("1–50 of 60", hostileName, "Ranked by the sales of the last 7 days.", "Back to the shop")
		testenv.Same(t, b.value("document.title"), "Best sellers · Example Shop")
		server.ok("POST /v1/events", `{"order_id": "x", "product_id": "p60", "units": 900, "ts": "2026-10-10T00:00:00Z"}`)
		server.ok("POST /v1/runs", "")
		b.value("scrollTo(0, 700)")
		b.click("Next")
		b.sees("51–60 of 60", "Product 60")
		testenv.Same(t, b.value("location.search"), "?page=2")
		b.reload()
		b.sees("Product 50", "51–60 of 60")

		b.value("history.back()")
		b.sees("1–50 of 60", "Up 59", "Down 1")
		b.until("Math.round(scrollY)", "700")
		b.reload()
		b.until("Math.round(scrollY)", "700")

		b.click("Kitchen")
		b.click("Mugs")
		b.sees("Best sellers in Mugs")
		b.reload()
		b.until("tree.innerText.trim().split(/\\s*\\n/)", "All products,Kitchen,Mugs")
		b.open(server.url + "/bestsellers?category=none")
		b.sees("There is no such list")
		testenv.Same(t, b.value("faults"), "")
	})
}

func TestBestSellersOfferNothingThatLeadsNowhere(t *testing.T) {
	server, b := roomServer(t, "ranking: {every: 0s, boards: {default: {window: 24h}, month: {window: 30d}, "+
		"nothing: {window: 24h, min_buyers: 900}}}")
	rows := "order_id,product_id,name,category,region,units,ts\nold,tent,Tent,Outdoors,US,1,2026-10-01\n"
	long := strings.Repeat("Enamelled ", 40)
	for i := range 12 {
		rows += fmt.Sprintf("%d,p%d,%s,Home > Kitchen and dining > Cookware and bakeware > Shelf %d,DE,1,2026-10-10\n", i, i, long, i)
	}
	server.cli("import", write(t, t.TempDir()+"/orders.csv", rows))
	const offered = "[...document.querySelectorAll('#lists a, #tree a, option')].map(e => e.innerText).join()"
	b.open(server.url + "/bestsellers")
	b.until(offered+" + '.'", "Best sellers,Last 24 hours,Last 30 days,Everywhere,Germany,All products,Home.")

	b.open(server.url + "/bestsellers?category=Outdoors")
	b.sees("Nothing here has sold in the last 24 hours.")
	b.open(server.url + "/bestsellers?list=new")
	b.sees("No product here that was released")
	b.open(server.url + "/bestsellers?category=Outdoors&board=month")
	b.sees("Tent")
	b.choose("Region", "DE")
	b.until("location.search + '.'", "?board=month&region=DE.")

	b.do(chromedp.EmulateViewport(360, 740))
	b.open(server.url + "/bestsellers?category=cookware+and+bakeware")
	b.sees("Shelf 0")
	const inView = "e => e.getBoundingClientRect().right <= innerWidth && e.getBoundingClientRect().top < innerHeight"
	testenv.Same(t, b.value("[...document.querySelectorAll('.here, .below')].every("+inView+")"), "true")
	testenv.Same(t, b.value("products.firstChild.offsetHeight < 100"), "true")
	b.inspect("bestsellers-deep")
}

func TestBestSellersInOtherLanguagesAndWithADarkLogo(t *testing.T) {
	b, folder := newBrowser(t), t.TempDir()
	write(t, folder+"/logo.svg", `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 20" width="90" height="20"><text y="16">Example Shop</text></svg>`)
	for language, want := range map[string]string{
		"de-AT": "ltr Bestseller", "fr": "ltr Meilleures ventes", "es": "ltr Los más vendidos", "he": "rtl Best sellers",
	} {
		server := serveIn(t, folder, manualRuns+"\npages: {name: Shop, logo: logo.svg, language: "+language+"}")
		server.cli("import", write(t, folder+"/orders.csv", sixtyProducts()))
		b.open(server.url + "/bestsellers")
		b.sees("Product 1")
		testenv.Same(t, b.value("document.dir + ' ' + document.querySelector('h1').innerText"), want)
		if language == "he" {
			b.inspect("bestsellers-right-to-left")
			b.setScheme("dark")
			testenv.Same(t, b.value("getComputedStyle(document.querySelector('.logo')).backgroundColor"), "rgb(255, 255, 255)")
		}
		server.stop()
	}
}

func TestWidgetsWorkOnAnotherOriginAndLeadToTheirProduct(t *testing.T) {
	inBothBrowsers(t, func(t *testing.T, b *tab) {
		server := serveIn(t, t.TempDir(), manualRuns)
		server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
		markup := `<brisk-list limit="2" category="mugs"></brisk-list>`
		for i := range 150 {
			markup += fmt.Sprintf(`<brisk-badge product="p%d"></brisk-badge>`, i+1)
		}
		b.open(shopPage(t, server, markup))
		b.until(widgetTexts, "#1Product 1#2"+hostileName+"|#1 in All products|#2 in All products|")
		b.until("performance.getEntriesByType('resource').filter(r => r.name.includes('/badges')).length === 2", "true")

		server.ok("PUT /v1/catalog/products", "product_id,name,image\np1,Product 1,"+server.url+"/assets/any/icon.svg\n")
		server.ok("POST /v1/runs", "")
		b.open(shopPage(t, server, `<div lang="de-DE"><brisk-badge product="p57" link></brisk-badge><brisk-list limit="1"></brisk-list></div>`))
		b.until(widgetTexts, "Nr. 57 in Alle Produkte|#1Product 1")
		b.until("document.querySelector('brisk-list').shadowRoot.querySelector('img').naturalWidth > 0", "true")
		b.value("setTimeout(() => document.querySelector('brisk-badge').shadowRoot.querySelector('a').click())")
		b.sees("51–60 of 60")
		b.until("document.activeElement.innerText", "Product 57")
	})
}

func TestBestSellersAndWidgetsRecoverFromAHungServer(t *testing.T) {
	t.Parallel()
	server, b := roomServer(t, manualRuns)
	server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
	b.open(server.url + "/bestsellers")
	b.sees("Kitchen")
	shop := b.newTab()
	shop.open(shopPage(t, server, `<brisk-badge product="p1"></brisk-badge>`))
	shop.until(widgetTexts, "#1")

	must(t, server.command.Process.Signal(syscall.SIGSTOP))
	shop.value("document.querySelector('brisk-badge').setAttribute('product', 'p2')")
	b.click("Kitchen")
	b.sees("This page keeps trying")
	testenv.Same(t, shop.value("document.querySelectorAll('[filled]').length + "+widgetTexts+" + faults"), "0")
	server.kill()
	serveIn(t, server.command.Dir, manualRuns+"\nlisten: "+strings.TrimPrefix(server.url, "http://"))
	b.sees("Best sellers in Kitchen")
	shop.until(widgetTexts, "#2")
}

func TestABadgeSaysHowManyHaveBoughtTheProduct(t *testing.T) {
	server, b := roomServer(t, "ranking: {every: 0s, badge: {bought_from: 10}, boards: {default: {window: 30d}}}")
	rows := "order_id,buyer_id,product_id,units,ts\n"
	for i := range 27 {
		rows += fmt.Sprintf("%d,b%d,mug,1,2026-10-10\n", i, i)
	}
	server.cli("import", write(t, t.TempDir()+"/orders.csv", rows+"c,b1,cup,1,2026-10-10\n"))
	b.open(shopPage(t, server, `<brisk-badge product="mug"></brisk-badge><brisk-badge product="cup"></brisk-badge>
		<brisk-badge product="mug" bought-text="{count}+ sold"></brisk-badge>`))
	b.until(widgetTexts, "20+ bought in the past month||20+ sold")
}
