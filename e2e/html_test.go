package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/brisk/brisk/internal/testenv"
)

func TestPageInABrowser(t *testing.T) {
	ctx, folder := newBrowser(t).ctx, t.TempDir()
	orders, page := filepath.Join(folder, "orders.csv"), filepath.Join(folder, "page.html")
	const hostile = `<img src=x onerror=document.title='hacked'></td><script>document.title='hacked'</script>`
	content := "order_id,product_id,name,category,units,ts\n1,A,Mug,Kitchen > Cups,5,2026-10-13\n2,B," + hostile +
		",Kitchen > Cups,2,2026-10-13\n3,C,Tent,<img src=x,9,2026-10-13\n"
	if err := os.WriteFile(orders, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(page, []byte(brisk(t, "rank", orders, "--format", "html")), 0o600); err != nil {
		t.Fatal(err)
	}

	expect := func(step string, action chromedp.Action[chromedp.Void], want ...string) {
		t.Helper()
		const visible = `[...document.querySelectorAll('td b')].filter(b => b.checkVisibility()).map(b => b.textContent)`
		const faults = `[document.title, performance.getEntriesByType('resource').length, document.querySelectorAll('main script, img').length,
			document.documentElement.scrollWidth > innerWidth].join()`
		err := chromedp.Do(ctx, action)
		names, namesErr := chromedp.Run(ctx, chromedp.Evaluate[[]string](visible))
		state, stateErr := chromedp.Run(ctx, chromedp.Evaluate[string](faults))
		if err := errors.Join(err, namesErr, stateErr); err != nil {
			t.Fatalf("%s: %v", step, err)
		}
		if !slices.Equal(names, want) || state != "Best sellers,0,0,false" {
			t.Errorf("%s shows %q, want %q; its title, requests, injected elements and overflow are %s", step, names, want, state)
		}
	}
	follow := func(link, shown chromedp.CSS) chromedp.Action[chromedp.Void] {
		return chromedp.Steps(chromedp.Click(link), chromedp.WaitVisible(shown))
	}
	expect("the first view", chromedp.Navigate("file://"+page), "Tent", "Mug", hostile)
	expect("a category in the tree", follow(`nav a[href="#c2"]`, "#c2"), "Mug", hostile)
	expect("a phone", chromedp.EmulateViewport(360, 700), "Mug", hostile)
	expect("a subcategory", follow(`#c2 .children a`, "#c3"), "Mug", hostile)
	expect("the way back", follow(`#c3 .trail a`, "#c0"), "Tent", "Mug", hostile)
}

func TestThePageFindsAProductPrintsOneListAndFitsMoversOnAPhone(t *testing.T) {
	b, folder := newBrowser(t), t.TempDir()
	orders := write(t, folder+"/orders.csv", "order_id,product_id,name,category,units,ts\n"+
		"1,A,Crème brûlée dish,Kitchen,15000,2026-10-13\n2,B,Family tent,Outdoors,90000,2026-10-13\n")
	b.open("file://" + write(t, folder+"/page.html", brisk(t, "rank", orders, "--format", "html", "--list", "movers", "--window", "24h", "--decay", "0.9")))
	b.value("(e => (e.value = 'creme', e.dispatchEvent(new Event('input'))))(document.getElementById('find'))")
	b.sees("Crème brûlée dish: #2 in All products")
	b.click("Crème brûlée dish: #1 in Kitchen")
	const shown = "[...document.querySelectorAll('section')].filter(e => e.checkVisibility()).map(e => e.dataset.name) + '.'"
	b.until(shown, "Kitchen.")
	b.inspect("report-movers")

	b.do(chromedp.EmulateViewport(360, 700))
	testenv.Same(t, b.value("document.querySelector('.marked b').getClientRects().length"), "1")
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	testenv.Must(t, err)
	testenv.Same(t, b.value(shown), "Kitchen.")
}
