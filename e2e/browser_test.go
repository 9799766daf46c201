package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/brisk/brisk/internal/testenv"
)

// tab is one of a real browser's.
type tab struct {
	*testing.T
	ctx context.Context
}

// watchFaults runs before each page. Dialogs get a yes.
const watchFaults = `window.faults = []; window.confirm = () => true;
	addEventListener('error', e => e.message && faults.push(e.message));
	addEventListener('unhandledrejection', e => faults.push(String(e.reason)));
	addEventListener('securitypolicyviolation', e => faults.push(e.violatedDirective + ' ' + e.blockedURI));`

// newBrowser starts one with a profile of its own.
func newBrowser(t *testing.T) *tab {
	if testing.Short() {
		t.Skip("browser tests are not short")
	}
	// The defaults switch off the browser's own traffic, and its sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Browser(t)),
		chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update",
			true), chromedp.Flag("disable-quic", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	t.Cleanup(stop)
	return (&tab{t, ctx}).newTab()
}

func (b *tab) newTab() *tab {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.Cleanup(closeTab)
	opened := &tab{b.T, ctx}
	opened.do(chromedp.EmulateViewport(1280, 800))
	opened.beforeEachPage(watchFaults)
	return opened
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testenv.Must(b, chromedp.Do(b.ctx, steps...))
}

func (b *tab) beforeEachPage(script string) {
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
	testenv.Must(b, err)
}

func (b *tab) setLife(state page.SetWebLifecycleStateState) {
	_, err := chromedp.Call(b.ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: state})
	testenv.Must(b, err)
}

func (b *tab) open(url string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func (b *tab) try(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
}

func (b *tab) value(expression string) string {
	b.Helper()
	value, err := b.try(expression)
	testenv.Must(b, err)
	return value
}

// until waits for an expression to have some text. Its time limit only ends a test that has failed.
func (b *tab) until(expression, part string) {
	b.Helper()
	for deadline := time.Now().Add(60 * time.Second); ; time.Sleep(30 * time.Millisecond) {
		value, err := b.try(expression)
		if err == nil && strings.Contains(value, part) {
			return
		}
		if time.Now().After(deadline) {
			faults, _ := b.try("faults")
			b.Fatalf("%s never has %q: %q, %v; the page's faults: %s", expression, part, value, err, faults)
		}
	}
}

func (b *tab) sees(parts ...string) {
	b.Helper()
	for _, part := range parts {
		b.until("(document.querySelector('#card') ?? document.body).innerText + (document.querySelector('#banner')?.innerText ?? '')", part)
	}
}

// click waits for a link, a button or a label with the given words. A | parts several that will do.
func (b *tab) click(words string) {
	b.Helper()
	b.until(fmt.Sprintf(`(e => e ? (setTimeout(() => e.click()), 'found') : '')([...document.querySelectorAll('a, button, label')].find(e => e.checkVisibility() && %q.split('|').includes(e.innerText.trim())))`, words), "found")
}

// inspect checks the page as it is: on a desktop and a phone, light and dark.
// BRISK_TEST_SHOTS names a folder for screenshots.
func (b *tab) inspect(name string) {
	b.Helper()
	testenv.Same(b, b.value("faults"), "")
	testenv.Same(b, b.value("performance.getEntriesByType('resource').filter(r => !r.name.startsWith('http://127.0.0.1:')).map(r => r.name)"),
		"")
	b.Run("axe-core on "+name, func(t *testing.T) {
		own := &tab{t, b.ctx}
		_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](testenv.Axe(t)+";true"))
		testenv.Must(t, err)
		for _, look := range []struct {
			width  int64
			scheme string
		}{{360, "dark"}, {1280, "light"}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}, {
					Name: "prefers-reduced-motion", Value: "reduce",
				}},
			})
			testenv.Must(t, err)
			own.do(chromedp.EmulateViewport(look.width, 800))
			if folder := os.Getenv("BRISK_TEST_SHOTS"); folder != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				testenv.Must(t, err)
				testenv.Must(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, look.width)), picture, 0o600))
			}
			const findings = `axe.run({preload: false}).then(r => r.violations.filter(v => ['serious', 'critical'].includes(v.impact)).map(v => v.id + ': ' + v.nodes[0].html))`
			testenv.Same(t, own.value(findings)+own.value("document.documentElement.scrollWidth > innerWidth ? 'too wide' : ''"), "")
		}
	})
}
