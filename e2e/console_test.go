//go:build unix

package e2e

import (
	"fmt"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

func (b *tab) openConsole(server *process, route string) {
	b.Helper()
	b.open(server.url + "/admin#token=" + adminToken)
	b.until("document.querySelector('h1')?.innerText", "Overview")
	b.value(fmt.Sprintf("location.hash = %q", route))
}

// keepDownloads has the page note each download in place of saving it.
func (b *tab) keepDownloads() {
	b.value(`(URL.createObjectURL = content => (window.downloaded = content, 'blob:none'),
		document.createElement = (create => tag => Object.assign(create(tag), tag === 'a' && {click() {
			this.download ? window.downloadName = this.download : HTMLElement.prototype.click.call(this);
		}}))(document.createElement.bind(document)))`)
}

func (b *tab) downloads(name, part string) {
	b.Helper()
	b.until("window.downloadName", name)
	b.until("downloaded.text()", part)
}

func TestAWrongTokenIsRefused(t *testing.T) {
	server, b := roomServer(t, manualRuns)
	b.open(server.url + "/admin#token=wrong")
	b.sees("not one of this server's")
	b.inspect("console-sign-in")
	b.fill("signing", "token", adminToken)
	b.click("Open the console")
	b.sees("Nothing is ranked yet")
	b.inspect("console-welcome")
}

func TestTheConsoleNoticesAHungServerAndRecoversByItself(t *testing.T) {
	t.Parallel()
	server, b := roomServer(t, manualRuns)
	server.cli("import", write(t, t.TempDir()+"/orders.csv", sixtyProducts()))
	b.openConsole(server, "#/status")
	b.sees("Current")
	b.inspect("console-status")
	must(t, server.command.Process.Signal(syscall.SIGSTOP))
	b.sees("The server does not answer", "There are no figures")
	b.click("Products")
	b.sees("Loading…", "Waiting for the server")
	b.inspect("console-outage")
	must(t, server.command.Process.Signal(syscall.SIGCONT))
	b.sees("Product 1")
	b.until("banner.hidden", "true")
}

func TestAnOwnerConnectsAShopSortsItAndPinsAProduct(t *testing.T) {
	store := weeksOfOrders()
	site := httptest.NewServer(&fakeshop.Shopify{Store: store})
	defer site.Close()
	shown := func() (handles string) {
		store.Edit(func() {
			for _, product := range store.Collections[0].Products {
				handles += product.Handle + " "
			}
		})
		return handles
	}
	server, b := roomServer(t, "ranking: {boards: {default: {window: 30d}}}")
	b.openConsole(server, "#/")
	b.click("Connect a shop")
	b.fill("connection", "shop", site.URL, "key", fakeshop.Key, "secret", "wrong")
	b.click("Connect")
	b.sees("refuses the client id and secret")
	b.inspect("console-connect")
	b.fill("connection", "secret", fakeshop.Secret)
	b.click("Connect")
	b.sees("last in step with your shop", "Nothing is sorted yet")

	b.click("Preview the order")
	b.sees("Of its 2 products, 1 will move")
	b.inspect("console-sort-preview")
	testenv.Same(t, shown(), "cup mug ")
	b.click("Yes, sort it")
	b.sees("1 product changed")
	b.inspect("console-shop")
	testenv.Same(t, shown(), "mug cup ")

	b.value("location.hash = '#/products/cup'")
	b.click("Pin it to the top of “all”")
	b.sees("Unpin it in “all”")
	server.cli("sync")
	testenv.Same(t, shown(), "cup mug ")

	b.click("Shop")
	b.click("Put the old order back")
	b.click("Yes, put it back")
	b.sees("Nothing is sorted yet")
	b.click("Disconnect")
	b.click("Yes, disconnect")
	b.sees("Connect your shop")
}
