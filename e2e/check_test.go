//go:build unix

package e2e

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/sale/beacon"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

func (b *tab) seesInCheck(verdict string, parts ...string) {
	b.Helper()
	b.until("document.querySelector('#check')?.dataset.verdict", verdict)
	contains(b.T, b.value("document.querySelector('#check').innerText"), parts...)
}

// forger is a proxy that serves another record than the server's, once it has one.
type forger struct {
	*httptest.Server
	record atomic.Pointer[string]
}

func newForger(t *testing.T, server *process) *forger {
	target, _ := url.Parse(server.url)
	f := &forger{}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if record := f.record.Load(); record != nil && strings.HasSuffix(r.URL.Path, "/draw") {
			_, _ = io.WriteString(w, *record)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(noStore{w}, r)
	}))
	t.Cleanup(f.Close)
	t.Cleanup(server.kill) // which ends the page's stream
	return f
}

// noStore keeps the browser from using a record again.
type noStore struct{ http.ResponseWriter }

func (w noStore) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w noStore) WriteHeader(status int) {
	w.Header().Set("Cache-Control", "no-store")
	w.ResponseWriter.WriteHeader(status)
}

func TestAShopperChecksTheDrawInTheRoomAndSeesATamperedRecordFail(t *testing.T) {
	relay := fakedrand.New(t, time.Now)
	server, b := roomServer(t, relay.Config())
	proxy := newForger(t, server)
	b.open(proxy.URL + "/sales/none")
	relay.Set(fakedrand.Down)
	passes := server.beaconSale("drop", "ann", "bo", "cy")
	relay.Set(fakedrand.Honest)
	b.open(proxy.URL + "/sales/drop#token=" + server.invitation("drop", "ann"))
	b.until("document.querySelector('#record').hidden", "false")
	var me entry.Me
	eventually(t, "the draw is made", func() bool {
		_, reply := server.tryAs(passes[0], "GET /v1/sales/drop/me", "")
		me = decode[entry.Me](t, reply)
		return me.Position != nil
	})
	b.value("document.querySelector('#fair').open = true")
	b.click("Check the draw's record")
	// The chain is the test's own, which the page warns of.
	b.seesInCheck("warn", "The list matches", "Your entry is on the list", "not from drand’s public chain", "made-up",
		fmt.Sprintf("place %d of 3 for Air Example. That is the place that you were given", *me.Position))
	b.inspect("check-drawn")

	// The room has gone on running.
	server.cli("sale", "restock", "drop", "--add", "2")
	b.sees("It is your turn")

	folder := t.TempDir()
	brisk(t, "pages", "export", "drop", folder, "--server", server.url)
	cdn := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer cdn.Close()
	b.open(cdn.URL + "/#check")
	b.seesInCheck("warn", "The list matches", "knows of no entry of yours")
	testenv.Same(t, b.value("faults"), "")

	record := server.ok("GET /v1/sales/drop/draw", "")
	proxy.record.Store(new(strings.Replace(record, me.EntryID, "0123456789abcdef", 1)))
	b.open(proxy.URL + "/sales/drop#check")
	b.seesInCheck("bad", "does not pass the check", "The list does not match")
	b.inspect("check-tampered")
}

// madeUpDraw is a draw of any size, with the status and the shopper that go with it.
type madeUpDraw struct {
	draw.Record
	status live.Status
	me     *entry.Me
	// seen has further fields of the check's context.
	seen map[string]any
}

// newMadeUpDraw draws by a round that quicknet has published.
func newMadeUpDraw(entries int) *madeUpDraw {
	const round = 123
	seed := make([]byte, draw.SeedBytes)
	due := beacon.Quicknet.DueAt(round)
	d := &madeUpDraw{seen: map[string]any{}}
	d.Summary = draw.Summary{
		Seed: hex.EncodeToString(seed), SeedSHA256: draw.SeedSHA256(seed), Beacon: new(draw.DrandName),
		Drand: &draw.Drand{
			ChainHash: beacon.Quicknet.Hash, AnnouncedRound: round, Round: round, DueAt: due,
			PublishedAt: due.Add(-time.Second),
			Signature:   "b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482e26cd02df835d3546d23c4b13e0dfc92",
		},
	}
	signature, _ := hex.DecodeString(d.Drand.Signature)
	d.Drand.Randomness = hex.EncodeToString(draw.Randomness(signature))
	d.status = live.Status{
		ID: "drop", OpensAt: due.Add(-10 * time.Second), SeedSHA256: d.SeedSHA256, Items: []live.ItemStatus{},
		Beacon: &live.BeaconStatus{
			ChainHash: beacon.Quicknet.Hash, Round: round, AnnouncedRound: round, State: live.BeaconDrawn,
		},
	}
	for i := range entries {
		sku := []string{"US 9", "US 10", `Größe "]}`}[i%3]
		d.Entries = append(d.Entries, draw.Entry{ID: fmt.Sprintf("%016x", i*7919), SKU: sku, Tier: i % 10 / 9})
	}
	d.redraw()
	return d
}

// redraw works the hashes out, and the place of the first entry's shopper.
func (d *madeUpDraw) redraw() {
	key, _ := hex.DecodeString(d.Seed)
	if d.Drand != nil {
		key, _ = hex.DecodeString(d.Drand.Randomness)
	}
	list := draw.List{Len: len(d.Entries), At: func(i int) draw.Entry { return d.Entries[i] }}
	d.ListSHA256 = list.SHA256()
	d.status.ListSHA256 = d.ListSHA256
	order := list.Sorted(list.Order(key, d.ListSHA256))
	d.OrderSHA256 = order.SHA256()
	d.me = nil
	for i, position := 0, 0; i < order.Len && d.me == nil; i++ {
		if order.At(i).SKU == d.Entries[0].SKU {
			position++
		}
		if order.At(i) == d.Entries[0] {
			d.me = &entry.Me{EntryID: d.Entries[0].ID, SKU: d.Entries[0].SKU, Position: &position}
		}
	}
}

// serve has the forger serve the record, and returns the script that checks it.
func (d *madeUpDraw) serve(t *testing.T, proxy *forger) string {
	encode := func(value any) string {
		text, err := json.Marshal(value)
		must(t, err)
		return string(text)
	}
	lines := make([]string, len(d.Entries))
	for i := range lines {
		lines[i] = "\n" + encode(d.Entries[i])
	}
	summary := strings.TrimSuffix(encode(d.Summary), "}")
	proxy.record.Store(new(summary + `,"entries":[` + strings.Join(lines, ",") + "]}\n"))
	d.seen["status"], d.seen["me"] = d.status, d.me
	return `import(new URL('check.js', document.querySelector('script[src]').src))
		.then(({showCheck}) => showCheck(document.querySelector('#check'), ` + encode(d.seen) + `))`
}

func TestTheCheckSaysWhatIsWrongWithADraw(t *testing.T) {
	server, b := roomServer(t, "")
	proxy := newForger(t, server)
	server.cli("sale", "create", "drop", "--name", "Air Example", "--item", "US 9:1", "--opens-at", "+1h")
	b.open(proxy.URL + "/sales/drop")
	bySeed := func(d *madeUpDraw) {
		d.Beacon, d.Drand, d.status.Beacon = nil, nil, nil
		d.redraw()
	}
	zeros := strings.Repeat("0", 64)
	for _, c := range []struct {
		verdict, want string
		change        func(*madeUpDraw)
	}{
		{"good", "secret number whose fingerprint", bySeed},
		{"good", "Entries on it: 0", func(d *madeUpDraw) { d.Entries = nil; d.redraw() }},
		{"good", "came after the list was closed", func(d *madeUpDraw) { d.me.EntryID = "f"; d.me.IsLate = true }},
		{"good", "drawn after the others", func(d *madeUpDraw) { d.Entries[0].Tier = 1; d.redraw() }},
		{"none", "has not been made", func(d *madeUpDraw) { d.status.Beacon.State = live.BeaconLate }},
		{"warn", "announced round 100", func(d *madeUpDraw) {
			d.Drand.AnnouncedRound, d.status.Beacon.AnnouncedRound = 100, 100
		}},
		{"bad", "missing from the list", func(d *madeUpDraw) { d.me.EntryID = "f" }},
		{"bad", "but you were given place", func(d *madeUpDraw) { *d.me.Position++ }},
		{"bad", "for another item", func(d *madeUpDraw) { d.me.SKU = "US 10" }},
		{"bad", "does not match", func(d *madeUpDraw) { d.status.ListSHA256 = zeros }},
		{"bad", "saw earlier", func(d *madeUpDraw) { d.seen["seenListSHA256"] = zeros }},
		{"bad", "more than once", func(d *madeUpDraw) { d.Entries[9].ID = d.Entries[1].ID; d.redraw() }},
		{"bad", "another order", func(d *madeUpDraw) { d.OrderSHA256 = zeros }},
		{"bad", "does not belong to the signature", func(d *madeUpDraw) { d.Drand.Randomness = zeros; d.redraw() }},
		{"bad", "does not use the round", func(d *madeUpDraw) { d.seen["seenRound"] = 122 }},
		{"bad", "does not use the round", func(d *madeUpDraw) { d.Drand.DueAt = time.Now() }},
		{"bad", "does not use the round", func(d *madeUpDraw) { bySeed(d); d.seen["seenRound"] = 123 }},
		{"bad", "secret number is not", func(d *madeUpDraw) { bySeed(d); d.status.SeedSHA256 = zeros }},
		{"bad", "not a valid record", func(d *madeUpDraw) { d.Entries[3].Tier = 2 }},
		{"good", "has not checked that this number", func(*madeUpDraw) {}},
	} {
		d := newMadeUpDraw(40)
		c.change(d)
		b.value(d.serve(t, proxy))
		b.seesInCheck(c.verdict, c.want)
	}
	contains(t, b.value("document.querySelector('#check li a').href"), "api.drand.sh/"+beacon.Quicknet.Hash+"/public/123")
	b.inspect("check-quicknet")

	// Lists of these lengths end at every place in a block of the hash.
	for length := range 64 {
		d := newMadeUpDraw(2)
		d.Entries[1].SKU = strings.Repeat("x", length+1)
		d.redraw()
		b.value(d.serve(t, proxy))
		b.seesInCheck("good")
	}

	script := newMadeUpDraw(40).serve(t, proxy)
	proxy.record.Store(new((*proxy.record.Load())[:2000]))
	b.value(script)
	b.seesInCheck("none", "could not be loaded")
	newMadeUpDraw(40).serve(t, proxy)
	b.click("Try again")
	b.seesInCheck("good")
}

// BRISK_TEST_ENTRIES sets the size, and BRISK_TEST_SLOWDOWN by how many times the browser's processor is slowed.
func TestTheCheckOfALargeDrawLetsThePageRun(t *testing.T) {
	entries, _ := strconv.Atoi(os.Getenv("BRISK_TEST_ENTRIES"))
	slowdown, _ := strconv.ParseFloat(os.Getenv("BRISK_TEST_SLOWDOWN"), 64)
	server, b := roomServer(t, "")
	proxy := newForger(t, server)
	b.open(proxy.URL + "/sales/drop")
	script := newMadeUpDraw(cmp.Or(entries, 100_000)).serve(t, proxy)
	_, err := chromedp.Call(b.ctx, emulation.SetCPUThrottlingRate,
		emulation.SetCPUThrottlingRateParams{Rate: max(slowdown, 1)})
	must(t, err)
	type figures struct{ Ms, LongestMs, Turns, HeapMB float64 }
	got := decode[figures](t, b.value(`(async () => {
		const began = performance.now();
		let last = began, LongestMs = 0, Turns = 0, HeapMB = 0;
		const timer = setInterval(() => {
			LongestMs = Math.max(LongestMs, performance.now() - last);
			HeapMB = Math.max(HeapMB, performance.memory.usedJSHeapSize / 1e6);
			last = performance.now();
			Turns += document.querySelector('#check').innerText.includes('Entries read');
		}, 5);
		await `+script+`;
		clearInterval(timer);
		return JSON.stringify({Ms: performance.now() - began, LongestMs, Turns, HeapMB});
	})()`))
	t.Logf("%+v, for a record of %d bytes", got, len(*proxy.record.Load()))
	b.seesInCheck("good", "That is the place that you were given")
	testenv.Same(t, got.Turns > 0, true)
}
