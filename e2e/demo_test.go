//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/brisk/brisk/internal/testenv"
)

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
	b.sees("Best sellers of the last")
	b.inspect("console-overview")
	b.value("document.querySelector('td a').click()")
	b.sees("Units sold in")
	b.inspect("demo-product")
	b.value("location.hash = '#/sales/" + filepath.Base(room) + "'")
	b.sees("account too new")
	b.fill("restocking", "sku", "us-9", "quantity", "300")
	b.click("Restock")
	b.sees("of 360")
	b.inspect("demo-sale")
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
	b.open(url)
	b.click("check its draw")
	b.until("location.hash", "#check")

	b.open(url + "/demo/drop?by=email")
	b.sees("We mail you a link")
	b.fill("email-form", "email", "ann@example.com")
	b.click("Mail me a link")
	b.sees("Check your mail")
	eventually(t, "the inbox has the link", func() bool {
		b.open(url + "/demo/mail")
		return strings.Contains(b.value("document.body.innerText"), "To ann@example.com")
	})
	b.inspect("demo-inbox")
	b.click("Sign in to Air Example First Edition")
	b.sees("Use this link to sign in")
	b.click("Sign in")
	b.click("Continue")
	b.sees("US 9")
	b.open("about:blank")
	must(t, demo.Process.Signal(os.Interrupt))
	must(t, demo.Wait())
	left, err := os.ReadDir(temporary)
	must(t, err)
	testenv.Same(t, fmt.Sprint(left, &stderr), "[] ")
}
