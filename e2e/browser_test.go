package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	// A tab of Chromium has ctx, and one of Firefox has firefox.
	ctx     context.Context
	firefox *firefox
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
	return (&tab{T: t, ctx: ctx}).newTab()
}

func (b *tab) newTab() *tab {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.Cleanup(closeTab)
	opened := &tab{T: b.T, ctx: ctx}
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
	for _, next := range []string{"about:blank", url} {
		if b.firefox != nil {
			testenv.Must(b, b.firefox.navigate(next))
		} else {
			b.do(chromedp.Navigate(next))
		}
	}
}

func (b *tab) reload() {
	b.Helper()
	b.value("(window.isOld = true, setTimeout(() => location.reload()))")
	b.until("window.isOld + document.readyState", "undefinedcomplete")
}

func (b *tab) upload(selector, path string) {
	b.Helper()
	b.until(fmt.Sprintf("!!document.querySelector(%q)", selector), "true")
	if b.firefox != nil {
		testenv.Must(b, b.firefox.setFiles(selector, []string{path}))
	} else {
		b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
	}
}

func (b *tab) try(expression string) (string, error) {
	expression = "(async () => String(await (" + expression + ")))()"
	if b.firefox != nil {
		result, err := b.firefox.evaluate(expression)
		return fmt.Sprint(result.Value), err
	}
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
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

// isSettled is true while a page is not about to replace its view.
const isSettled = "!document.querySelector('[aria-busy]')"

// click waits for a link, a button or a label with the given words. A | parts several that will do.
func (b *tab) click(words string) {
	b.Helper()
	const script = `(e => e && %s ? (setTimeout(() => e.click()), 'found') : '')([...(document.querySelector('dialog') ?? document)
		.querySelectorAll('a, button, label')].find(e => e.checkVisibility() && !e.ariaDisabled && %q.split('|').includes(e.innerText.trim())))`
	b.until(fmt.Sprintf(script, isSettled, words), "found")
	b.pause()
}

// pause lets the page take the events that are due, such as a change of its address.
func (b *tab) pause() {
	_, _ = b.try("new Promise(goOn => setTimeout(() => setTimeout(goOn, 20)))") // the page may be left meanwhile
}

// fill waits for each of a form's fields, and gives it a value. It takes pairs of a name and a value.
func (b *tab) fill(formID string, pairs ...string) {
	b.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		b.setField(fmt.Sprintf("document.forms[%q]?.elements[%q]", formID, pair[0]), pair[1])
	}
}

// choose picks a value in the menu with a label.
func (b *tab) choose(label, value string) {
	b.Helper()
	b.setField(fmt.Sprintf("[...document.querySelectorAll('label')].find(e => e.firstChild.textContent.trim() === %q)?.control", label), value)
}

func (b *tab) setField(expression, value string) {
	b.Helper()
	const script = `(e => e && %s && (e.value = %q) === e.value && e.dispatchEvent(new Event('change', {bubbles: true})))(%s)`
	b.until(fmt.Sprintf(script, isSettled, value, expression), "true")
	b.pause()
}

func (b *tab) setScheme(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	testenv.Must(b, err)
}

// inspect checks the page as it is: on a desktop and a phone, light and dark.
// BRISK_TEST_SHOTS names a folder for screenshots, which are of both schemes at both widths.
func (b *tab) inspect(name string) {
	b.Helper()
	testenv.Same(b, b.value("faults"), "")
	if b.firefox != nil {
		return
	}
	type look struct {
		width  int64
		scheme string
	}
	looks := []look{{360, "dark"}, {1280, "light"}}
	folder := os.Getenv("BRISK_TEST_SHOTS")
	if folder != "" {
		looks = append([]look{{360, "light"}, {1280, "dark"}}, looks...)
	}
	testenv.Same(b, b.value("performance.getEntriesByType('resource').filter(r => !r.name.startsWith('http://127.0.0.1:')).map(r => r.name)"),
		"")
	b.Run("axe-core on "+name, func(t *testing.T) {
		own := &tab{T: t, ctx: b.ctx}
		_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](testenv.Axe(t)+";true"))
		testenv.Must(t, err)
		for _, look := range looks {
			own.setScheme(look.scheme)
			own.do(chromedp.EmulateViewport(look.width, 800))
			if folder != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				testenv.Must(t, err)
				testenv.Must(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, look.width, look.scheme)), picture, 0o600))
			}
			const findings = `axe.run({preload: false}).then(r => r.violations.filter(v => ['serious', 'critical'].includes(v.impact)).map(v => v.id + ': ' + v.nodes[0].html))`
			testenv.Same(t, own.value(findings)+own.value("document.documentElement.scrollWidth > innerWidth ? 'too wide' : ''"), "")
		}
	})
}
