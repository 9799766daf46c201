//go:build unix

package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

const (
	easyChallenges = "sales: {challenge_tries: 5, heartbeat: 1s}\n"
	hostileName    = `<img src=x onerror="faults.push(1)"></script>`
)

func roomServer(t *testing.T, config string) (*process, *tab) {
	browser := newBrowser(t)
	return serveIn(t, t.TempDir(), easyChallenges+config), browser
}

func (p *process) invitation(id, user string) string {
	return decode[operator.Invitations](p.t, p.ok("POST /v1/sales/"+id+"/invitations", `{"user_ids": ["`+user+`"]}`)).Invitations[0].Token
}

// crowdedSale opens one whose only unit somebody else holds, and returns that hold's path.
func (p *process) crowdedSale(id string) string {
	p.cli("sale", "create", id, "--name", "Air Example", "--item", "a:1:180.00", "--opens-at", "now", "--challenge", "none", "--ip-limit",
		"0", "--claim", "0s")
	return "/v1/holds/" + p.awaitState(id, p.enter(id, p.invitation(id, "first"), "first", "a"), entry.Holding).Hold.ID
}

func TestAShopperSignsInByKeyboardAloneWinsAndPays(t *testing.T) {
	var logs testenv.Buffer
	shop, address := startExampleShop(t, &logs)
	server, b := roomServer(t, "listen: "+address+"\nshop: {secret: secret}\ntokens: {checkout: checkout}\npages: {name: Example Shop}")
	server.cli("sale", "create", "drop", "--name", "Air Example", "--item", "US 9:1:180.00", "--item", "US 10:1:180.00", "--item",
		"US 11:1:180.00",
		"--opens-at", "+9m", "--login-url", shop+"/login", "--checkout-url", shop+"/checkout")
	b.open(server.url + "/sales/drop?utm=%zz;")
	b.sees("Sign in to take part", "until the draw")
	b.inspect("room-sign-in")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.sees("Make your choice")
	testenv.Same(t, b.value("location.hash"), "")
	b.inspect("room-choose")

	server.cli("sale", "set", "drop", "--opens-at", "+12s", "--registration-opens-at", "now")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.ArrowRight), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.until("announcer.textContent", "US 10")
	b.inspect("room-entered")
	b.do(chromedp.Reload())
	b.sees("US 10", "It is your turn", "left to pay")
	b.until("announcer.textContent + document.title", "It is your turn")
	b.inspect("room-holding")
	b.sees("Price: $180.00")

	second := b.newTab()
	second.open(server.url + "/sales/drop")
	second.click("Go to checkout")
	second.click("Pay 180.00 USD of pretend money")
	second.sees("It is yours")
	b.sees("Your order of 1 × US 10 is confirmed")
	testenv.Same(t, decode[audit.Audit](t, server.ok("GET /v1/sales/drop/audit", "")).Entries, 1)
}

func TestAShopperWithAWrongClockIsEnteredAtTheOpeningAndHasTheRightTime(t *testing.T) {
	server, b := roomServer(t, "pages: {accent: '#ffd400', language: de, strings: {holding_title: 'Du bist <b>dran</b>'}}")
	b.beforeEachPage(`{ const now = Date.now; Date.now = () => now() + 3 * 86400e3; }`)
	server.cli("sale", "create", "drop", "--name", hostileName, "--item", "a:1:1299.50", "--order", "fifo", "--opens-at", "+9m", "--hold",
		"10m")
	b.open(server.url + "/sales/drop")
	b.sees("nur mit Einladung")
	// A browser that is driven is a suspected bot, so this also takes the harder challenge.
	b.value("location.hash = 'token=" + server.invitation("drop", "ann") + "'")
	b.sees("Sie nehmen noch nicht teil", "8:")
	server.cli("sale", "set", "drop", "--opens-at", "+2s", "--registration-opens-at", "now")
	b.sees("Du bist <b>dran</b>", "9:")
	contains(t, b.value("document.querySelector('.hero').innerText"), hostileName, "1.299,50")
	b.inspect("room-themed")
	b.click("Reservierung aufgeben")
	b.sees("Ihre Reservierung ist beendet")
}

func TestAShopperOnStandbyIsPromotedThoughTheStreamIsBufferedAndTheServerSheds(t *testing.T) {
	server, b := roomServer(t, "")
	hold := server.crowdedSale("drop")
	target, _ := url.Parse(server.url)
	var refusals, leavings atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/stream"):
			<-r.Context().Done()
		case strings.HasSuffix(r.URL.Path, "/entries") && refusals.Add(1) <= 2, r.Method == http.MethodDelete && leavings.Add(1) == 1:
			http.Error(w, "<html>", http.StatusServiceUnavailable)
		default:
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	defer proxy.CloseClientConnections()
	defer proxy.Listener.Close() //nolint:errcheck // so that the page cannot come back
	b.open(proxy.URL + "/sales/drop#token=" + server.invitation("drop", "ann"))
	b.sees("You are on standby", "Ahead of you: at most 0")
	server.cli("sale", "pause", "drop")
	b.sees("The sale is paused. Your place is safe")
	b.inspect("room-standby")
	server.cli("sale", "resume", "drop")
	server.ok("POST "+hold+"/release", "")
	b.sees("It is your turn")
	b.click("Give up my hold")
	b.sees("Your hold has ended")
}

func TestARoomSurvivesASleepARestartAndABadLink(t *testing.T) {
	folder := t.TempDir()
	b := newBrowser(t)
	server := serveIn(t, folder, easyChallenges)
	hold, link := server.crowdedSale("drop"), server.url+"/sales/drop#token="
	b.open(link + server.invitation("drop", "ann"))
	b.sees("You are on standby")
	b.open(link + "junk")
	b.sees("That link does not work", "You are on standby")
	b.open(link + server.invitation("drop", "bob"))
	b.click("Switch to bob")
	b.sees("Another account has entered", "You are on standby")

	b.setLife(page.SetWebLifecycleStateStateFrozen)
	server.kill()
	server = serveIn(t, folder, easyChallenges+"listen: "+strings.TrimPrefix(server.url, "http://"))
	server.ok("POST "+hold+"/release", "")
	b.setLife(page.SetWebLifecycleStateStateActive)
	b.sees("It is your turn")
	b.click("Not you? Sign out")
	b.sees("by invitation")
}

func TestAShopperIsToldOfASignInThatWillNotLastAndCanSwitchFromASoldOutSize(t *testing.T) {
	server, b := roomServer(t, "shop: {secret: secret}")
	server.cli("sale", "create", "drop", "--item", "S:1", "--item", "M:1", "--opens-at", "+2h", "--order", "fifo", "--challenge", "none",
		"--ip-limit", "0", "--claim", "0s")
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub": "ann", "aud": "brisk", "account_created_at": 1, "exp": time.Now().Add(time.Hour).Unix(),
	}).SignedString([]byte("secret"))
	must(t, err)
	b.open(server.url + "/sales/drop#token=" + token)
	b.click("S")
	b.click("Count me in")
	b.sees("You are early")

	server.cli("sale", "set", "drop", "--opens-at", "+9m", "--registration-opens-at", time.Now().Add(-time.Hour).Format(time.RFC3339))
	const series = "JSON.parse(localStorage['brisk:sale:drop']).passSeries"
	current := func() string { return decode[live.Status](t, server.ok("GET /v1/sales/drop", "")).PassSeries }
	b.open(server.url + "/sales/drop")
	b.until(series, current())
	b.open("about:blank")
	// This voids the pass.
	server.cli("sale", "set", "drop", "--opens-at", "now", "--min-account-age", "1d")
	hold := server.awaitState("drop", server.enter("drop", server.invitation("drop", "first"), "first", "S"), entry.Holding).Hold.ID
	b.open(server.url + "/sales/drop")
	b.sees("You are on standby")
	testenv.Same(t, b.value(series), current())
	server.ok("POST /v1/holds/"+hold+"/confirm", `{"payment_id": "p"}`)
	b.click("Choose another")
	b.click("M")
	b.click("Join the line")
	b.sees("We are holding 1 × M")
}

func TestAShopperLosesInARoomOnAnotherOrigin(t *testing.T) {
	server, b := roomServer(t, "")
	hold, folder := server.crowdedSale("drop"), t.TempDir()
	brisk(t, "pages", "export", "drop", folder, "--server", server.url)
	var packed bytes.Buffer
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(folder + "/" + name)
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(content)
		return cmp.Or(err, packer.Close())
	}))
	t.Logf("the room has %d bytes, gzipped", packed.Len())
	if packed.Len() > 60_000 {
		t.Error("that is too many")
	}
	cdn := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer cdn.Close()
	b.open(cdn.URL + "/#token=" + server.invitation("drop", "ann"))
	b.sees("You are on standby")
	b.click("Leave the line")
	b.click("Join the line")
	b.sees("Ahead of you: at most 1")
	server.ok("POST "+hold+"/confirm", `{"payment_id": "p"}`)
	b.sees("Sold out")
	b.inspect("room-sold-out")
	b.open(server.url + "/sales/none")
	b.sees("There is no such sale")
}

func TestAGuestPaysAtStripeThoughTheServerIsKilledBetweenCaptureAndConfirm(t *testing.T) {
	b, stripe, folder := newBrowser(t), testenv.NewStripe(t), t.TempDir()
	config := easyChallenges + stripe.Config()
	server := serveIn(t, folder, config)
	contains(t, server.cli("sale", "create", "drop", "--item", "a:1:180.00", "--opens-at", "now", "--payment", "stripe",
		"--shipping-countries", "US,CA"), "Ships to:     CA, US")
	stripe.Fail("create", testenv.StripeFault{Status: http.StatusTooManyRequests})
	killed := make(chan struct{})
	stripe.Fail("capture", testenv.StripeFault{Then: func() { server.kill(); close(killed) }})
	b.open(server.url + "/sales/drop#token=" + server.invitation("drop", "ann"))
	b.click("Go to checkout")
	b.click("Pay")
	<-killed
	server = serveIn(t, folder, config+"\nlisten: "+strings.TrimPrefix(server.url, "http://"))
	b.open(server.url + "/sales/drop")
	b.sees("It is yours")
	testenv.Same(t, stripe.Checkouts()[0].Captures, 1)
}

func TestPagesHaveAStrictPolicyAndTheDemosRoutesAreNotServed(t *testing.T) {
	server := serveIn(t, t.TempDir(), "")
	for _, path := range []string{"/sales/drop", "/bestsellers", "/admin"} {
		response, err := http.Get(server.url + path)
		must(t, err)
		must(t, response.Body.Close())
		policy := response.Header.Get("Content-Security-Policy")
		contains(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for")
		testenv.Same(t, strings.Contains(policy, "unsafe") || len(response.Cookies()) > 0, false)
	}
	for _, path := range []string{"/demo/login", "/demo/checkout", "/demo/drop", "/assets/x/none.js"} {
		_, reply := server.try("GET "+path, "")
		testenv.Same(t, fmt.Sprint(path, decode[types.Problem](t, reply).Status), path+"404")
	}
}
