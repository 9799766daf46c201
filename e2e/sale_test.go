//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/tools/rehearsal"
)

// fails runs a command that must fail, and returns what it says.
func (p *process) fails(status int, args ...string) string {
	p.t.Helper()
	var output strings.Builder
	if got := cli.Run(append(args, "--server", p.url, "--token", adminToken), nil, &output, &output); got != status {
		p.t.Fatalf("brisk %q exits with %d, want %d: %s", args, got, status, &output)
	}
	return output.String()
}

// enter takes a shopper token to an entry, and returns the pass.
func (p *process) enter(id, token, device, sku string) string {
	p.t.Helper()
	_, reply := p.tryAs(token, "POST /v1/sales/"+id+"/passes", `{"device": "`+device+`"}`)
	pass := decode[admission.Pass](p.t, reply).Pass
	if status, reply := p.tryAs(pass, "POST /v1/sales/"+id+"/entries",
		`{"device": "`+device+`", "sku": "`+sku+`"}`); status != http.StatusOK {
		p.t.Fatal(reply)
	}
	return pass
}

func (p *process) awaitState(id, pass string, state entry.Standing) (me entry.Me) {
	p.t.Helper()
	eventually(p.t, "the shopper is "+string(state), func() bool {
		_, reply := p.tryAs(pass, "GET /v1/sales/"+id+"/me", "")
		me = decode[entry.Me](p.t, reply)
		return me.State == state
	})
	return me
}

func TestASaleFromTheCommandLine(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("BRISK_SALES_SERVICE_HOST", "set by Kubernetes")
	server := serveIn(t, folder, "")
	contains(t, server.cli("sale", "list"), "no sales")
	file := write(t, folder+"/boots.yaml", "\ufeffname: Boots\r\nitems:\r\n  - {sku: 9.10, stock: 010, "+
		"price: 180.00}\r\nopens_at: 2099-01-15 13:00 +0100\r\nip_limit: 0\r\ninvited: [007]\r\n")
	contains(t, server.cli("sale", "create", file, "--rate", "50"), "Sale boots is scheduled, with 10 units", "2099-01-15 12:00:00 UTC")
	contains(t, server.ok("GET /v1/sales/boots/rules", ""), `"sku":"9.10"`, `"price":"180.00"`, `"rate":50`, `"invited":["007"]`)
	for text, want := range map[string]string{
		"items: [{sku: a, stock: '1,000'}]":                       `line 1: stock: "1,000" is not a whole number`,
		"items: [{sku: a, stock: 1}]\nopens_at: 2099-01-15 13:00": "opens_at takes a time with seconds and a zone",
		"items: a\nopens_at: now":                                 "items takes a list",
		"items: [{sku: a, stock: 1,000}]":                         "a comma ends a value",
		"items: [{sku: a, stock: 5, price: 19,99}]":               "99 stands alone",
		"min_acount_age:":                                         "no rule", "invited: vips.txt": "invited takes a list",
		"invited:":  "invited is empty",
		"hold: [1]": "hold takes a span", "rate: 1\n---\nrate: 2": "a second document",
	} {
		contains(t, server.fails(cli.ExitBadInput, "sale", "create", write(t, file, text)), want)
	}
	server.cli("sale", "create", "--replace",
		write(t, file, `{"name": "Drop \ud83d\udd25", "login_url": "https:\/\/shop.example", "invited": "all", "closes_at": "never",
		"opens_at": "+1d", "items": [{"sku": "a", "stock": 1}]}`))
	contains(t, server.cli("sale", "set", "boots", "--invited", "a", "--invited", "b"), "2 invited accounts")
	contains(t, server.ok("GET /v1/sales/boots/rules", ""), `"name":"Drop 🔥"`, `"login_url":"https://shop.example"`)
	contains(t, server.fails(cli.ExitWrongCall, "sale", "create", "x", "--item", "a"), "SKU:STOCK")

	server.cli("sale", "create", "drop", "--item", "a:1:9.90", "--item", "b:1", "--opens-at", "+1h", "--registration-opens-at", "now",
		"--challenge", "none")
	guests := records(t, server.cli("sale", "invite", "drop", "ann", "--count", "1"))
	contains(t, server.cli("sale", "invite", "drop", "ann", "--page", "https://shop.example/drop"),
		"ann,https://shop.example/drop#token=invite1_")
	contains(t, server.fails(cli.ExitBadInput, "sale", "verify", "drop"), "has not been made")
	server.cli("sale", "create", "drop", "--replace", "--item", "a:1:9.90", "--item", "b:1", "--opens-at", "now", "--challenge", "none")
	server.awaitState("drop", server.enter("drop", guests[1][1], "x", "a"), entry.Holding)
	pass := server.enter("drop", guests[2][1], "y", "a")
	contains(t, server.cli("sale", "pause", "drop"), "is paused")
	contains(t, server.cli("sale", "restock", "drop", "--sku", "a", "--add", "1"), "2 units available")
	server.awaitState("drop", pass, entry.Waiting)
	contains(t, server.cli("sale", "resume", "drop"), "is open")
	server.awaitState("drop", pass, entry.Holding)
	contains(t, server.fails(cli.ExitBadInput, "sale", "create", "drop", "--replace", "--item", "a:5", "--opens-at", "now"),
		"can no longer change")
	server.cli("sale", "set", "drop", "--rate", "10", "--checkout-url", "https://shop.example")
	contains(t, server.cli("sale", "status", "drop"), "Entries: 2", "match the holds")
	contains(t, server.cli("sale", "close", "drop"), "is closed")
	contains(t, server.fails(cli.ExitBadInput, "sale", "delete", "drop"), "open holds")
	contains(t, server.cli("sale", "list"), "boots  scheduled", "drop   closed")

	// A backup has the sale, and the key of its passes.
	elsewhere := t.TempDir()
	brisk(t, "backup", "--data", folder+"/brisk-data", elsewhere+"/brisk-data")
	restored := serveIn(t, elsewhere, "")
	restored.awaitState("drop", pass, entry.Holding)
	write(t, elsewhere+"/brisk.yaml", "sales: {keys: a-new-key-that-is-long-enough}")
	must(t, restored.command.Process.Signal(syscall.SIGHUP))
	eventually(t, "the old key is refused", func() bool {
		status, _ := restored.tryAs(pass, "GET /v1/sales/drop/me", "")
		return status == http.StatusUnauthorized
	})
}

func TestBotsThatEnterFirstWinOnlyByOrderOfArrival(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, "")
	reports := decode[[]rehearsal.Report](t,
		server.cli("sale", "rehearse", "--people", "400", "--bots", "100", "--stock", "40", "--hold", "4s", "--keep", "--json"))
	for _, r := range reports {
		testenv.Same(t, [3]any{r.Sold, r.Divergence, r.AllPaidSec != nil}, [3]any{40, 0, true})
	}
	// The bounds leave a fair draw a chance of under one in a million to fail.
	// A slow machine can make people late, which is no fault of the draw.
	if lottery := reports[0]; lottery.Late == 0 && lottery.BotHolds > lottery.Holds*3/5 {
		t.Errorf("in the lottery: %+v", lottery)
	}
	if fifo := reports[1]; fifo.BotHolds < min(fifo.Holds, 100) {
		t.Errorf("by order of arrival: %+v", fifo)
	}
	testenv.Same(t, server.ok("GET /v1/webhooks", ""), `{"webhooks":[],"next":null}`+"\n")

	address := server.url + "/v1/sales/" + reports[0].SaleID
	record := server.ok("GET /v1/sales/"+reports[0].SaleID+"/draw", "")
	_, entry, _ := strings.Cut(record, `"entry_id":"`)
	contains(t, brisk(t, "sale", "verify", address, "--entry", entry[:16]), "The draw is sound", "has position")
	contains(t, brisk(t, "sale", "verify", write(t, folder+"/draw.json", record)), "The draw is sound")
	contains(t, server.fails(cli.ExitBadInput, "sale", "verify", address, "--seed-sha256", strings.Repeat("0", 64)), "NOT sound")
	contains(t, server.fails(cli.ExitBadInput, "sale", "verify",
		write(t, folder+"/draw.json", strings.Replace(record, `"tier":0`, `"tier":1`, 1))), "NOT sound")
}

func TestARehearsalWithTooFewBuyersEndsAndLeavesNothingBehind(t *testing.T) {
	server := serveIn(t, t.TempDir(), "sales: {challenge_tries: 2}")
	report := server.cli("sale", "rehearse", "--people", "6", "--bots", "1", "--stock", "20", "--order", "fifo", "--challenge", "altcha",
		"--hold", "2s")
	contains(t, strings.Join(strings.Fields(report), " "), "All paid after never", "Holds given 7")
	contains(t, server.cli("sale", "list"), "no sales")
}

// startExampleShop runs examples/drop beside a server that has yet to start, and returns both addresses.
func startExampleShop(t *testing.T, logs io.Writer) (shop, server string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server = listener.Addr().String()
	binary := filepath.Join(t.TempDir(), "drop")
	if output, err := exec.Command("go", "build", "-o", binary, filepath.Join(testenv.Root(), "examples/drop")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	command := exec.CommandContext(t.Context(), binary, "-listen", "127.0.0.1:0", "-brisk", "http://"+server)
	command.Env, command.Stderr = append(os.Environ(), "BRISK_SHOP_SECRET=secret", "BRISK_CHECKOUT_TOKEN=checkout",
		"BRISK_WEBHOOKS_SECRET=aG9va3M="), logs
	stdout, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "The shop is on %s", &shop)
	must(t, err)
	must(t, listener.Close())
	return shop, server
}

func TestTheExampleShopSellsAndItsPurchaseIsRanked(t *testing.T) {
	var logs testenv.Buffer
	shop, address := startExampleShop(t, &logs)
	server := serveIn(t, t.TempDir(), fmt.Sprintf("listen: %s\nshop: {secret: secret}\ntokens: {checkout: checkout}\nwebhooks: {url: "+
		"%s/webhooks, secret: aG9va3M=}", address, shop))
	server.cli("sale", "create", filepath.Join(testenv.Root(), "examples/drop/sneaker-001.yaml"),
		"--opens-at", "now", "--checkout-url", shop+"/checkout", "--feed-rankings", "true", "--challenge", "none")
	visit := func(method, url string) string {
		request, err := http.NewRequest(method, url, nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(t, err)
		return strings.TrimSpace(string(page))
	}
	pass := server.enter("sneaker-001", visit("GET", shop+"/token?user=ann"), "laptop", "us-10")
	hold := server.awaitState("sneaker-001", pass, entry.Holding).Hold
	contains(t, visit("GET", hold.CheckoutURL), "Pay 180.00 USD")
	contains(t, visit("POST", hold.CheckoutURL+"x"), "not a checkout's")
	contains(t, visit("POST", hold.CheckoutURL), "It is yours")
	server.awaitState("sneaker-001", pass, entry.Purchased)
	server.try("POST /v1/holds/"+hold.ID+"/confirm", `{"payment_id": "second"}`)
	eventually(t, "the shop hears", func() bool {
		return strings.Contains(logs.String(), "ship what") && strings.Contains(logs.String(), `refund payment "second"`)
	})
	eventually(t, "the purchase is ranked", func() bool { return strings.Contains(server.lists("board=month"), "P10,,1,") })
	server.ok("POST /v1/holds/"+hold.ID+"/refund", "")
	eventually(t, "the refund is", func() bool { return !strings.Contains(server.lists("board=month"), "P10") })
}
