//go:build unix

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

// publicRoutes is the promise, written apart from the table of routes.
const publicRoutes = `DELETE /v1/sales/{id}/me
GET /assets/{version}/theme.css
GET /bestsellers
GET /healthz
GET /readyz
GET /sales/{id}
GET /v1/badges
GET /v1/bestsellers/{category}
GET /v1/categories
GET /v1/holds/{id}/checkout
GET /v1/holds/{id}/return
GET /v1/movers/{category}
GET /v1/new-releases/{category}
GET /v1/products/{id}/rank
GET /v1/products/{id}/ranks
GET /v1/rankings/{category}
GET /v1/sales/{id}
GET /v1/sales/{id}/challenge
GET /v1/sales/{id}/draw
GET /v1/sales/{id}/me
GET /v1/sales/{id}/stream
GET /v1/trending/{stream}
GET /widget.js
POST /v1/holds/{id}/checkout
POST /v1/hooks/shopify
POST /v1/hooks/stripe
POST /v1/hooks/woocommerce
POST /v1/sales/{id}/entries
POST /v1/sales/{id}/passes
POST /v1/sales/{id}/sign-in
POST /v1/sales/{id}/sign-in/challenge
POST /v1/sales/{id}/sign-in/redeem`

const bothPorts = "listen: 127.0.0.1:0\nadmin_listen: 127.0.0.1:0\n"

func serveWithAdminPort(t *testing.T, folder, config string) (public, admin *process) {
	public = serveIn(t, folder, bothPorts+config)
	return public, public.at(public.greeted("Admin port"))
}

func TestARehearsalSendsItsCrowdToThePublicPort(t *testing.T) {
	t.Parallel()
	public, admin := serveWithAdminPort(t, t.TempDir(), "")
	target, err := url.Parse(public.url)
	must(t, err)
	var entries atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/entries") {
			entries.Add(1)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	admin.cli("sale", "rehearse", "--people", "4", "--bots", "1", "--stock", "9", "--order", "fifo", "--decliners", "0",
		"--leavers", "0", "--shoppers-url", proxy.URL)
	testenv.Same(t, entries.Load() >= 5, true)
}

func TestThePublicPortHasOnlyThePublicRoutes(t *testing.T) {
	t.Parallel()
	public, admin := serveWithAdminPort(t, t.TempDir(),
		"shopify: {secret: s}\nwoocommerce: {secret: s}\ntrending: {streams: {x: {window: 1h, public: true}}}\n")
	testenv.Same(t, public.greeted("Console"), admin.url+"/admin")
	routes := []string{
		"GET /admin", "GET /bestsellers", "GET /sales/{id}", "GET /widget.js", "GET /assets/{version}/theme.css",
		"GET /debug/pprof/", "GET /debug/pprof/heap", "GET /debug/pprof/profile", "GET /debug/pprof/trace",
	}
	document := decode[struct{ Paths map[string]map[string]any }](t, admin.ok("GET /openapi.json", ""))
	for path, operations := range document.Paths {
		for method := range operations {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	var found []string
	for _, route := range routes {
		request := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "x")
		if _, reply := admin.tryAs("wrong", request, ""); strings.Contains(reply, "no such route") {
			t.Errorf("the admin port lacks %s", route)
		}
		status, reply := public.try(request, "")
		if status != http.StatusNotFound || !strings.Contains(reply, "are at admin_listen") {
			found = append(found, route)
		}
	}
	slices.Sort(found)
	testenv.Same(t, strings.Join(found, "\n"), publicRoutes)

	contains(t, admin.ok("GET /debug/pprof/goroutine?debug=1", ""), "goroutine profile")
	status, _ := admin.tryAs("wrong", "GET /debug/pprof/heap", "")
	testenv.Same(t, status, http.StatusUnauthorized)
	status, _ = admin.try("GET /debug/pprof/cmdline", "")
	testenv.Same(t, status, http.StatusNotFound)
	status, _ = serveIn(t, t.TempDir(), "").try("GET /debug/pprof/heap", "")
	testenv.Same(t, status, http.StatusNotFound)
}

const threeBuyers = `[
	{"order_id": "1", "product_id": "mug", "quantity": 2, "buyer_id": "a", "time": "2026-01-01T10:00:00Z"},
	{"order_id": "2", "product_id": "mug", "quantity": 2, "buyer_id": "b", "time": "2026-01-01T10:00:00Z"},
	{"order_id": "3", "product_id": "mug", "quantity": 2, "buyer_id": "c", "time": "2026-01-01T10:00:00Z"}]`

func TestATokenOpensNothingOnThePublicPort(t *testing.T) {
	t.Parallel()
	public, admin := serveWithAdminPort(t, t.TempDir(),
		"ranking: {every: 0s}\ntrending: {streams: {search: {window: 1h}}}")
	admin.ok("POST /v1/events", threeBuyers)
	admin.lists("")
	contains(t, admin.ok("GET /v1/rankings/all", ""), `"units"`)
	// So many reads move the connection to the listener's fast loop.
	for range 100 {
		list := public.ok("GET /v1/rankings/all", "")
		contains(t, list, "mug")
		testenv.Same(t, strings.Contains(list, `"units"`), false)
	}
	status, _ := public.try("GET /v1/runs", "")
	testenv.Same(t, status, http.StatusNotFound)
	admin.ok("GET /v1/trending/search", "")
	status, _ = public.try("GET /v1/trending/search", "")
	testenv.Same(t, status, http.StatusNotFound)
}

func TestCommandsFindTheAdminPortAndBothPortsStartAgain(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	public, admin := serveWithAdminPort(t, folder, "")
	config := strings.ReplaceAll(fmt.Sprintf("listen: %s\nadmin_listen: %s\n", public.url, admin.url), "http://", "")
	public.stop()
	status, _ := admin.try("GET /healthz", "")
	testenv.Same(t, status, 0)

	serveIn(t, folder, config)
	report := brisk(t, "doctor", "--config", filepath.Join(folder, "brisk.yaml"), "--token", adminToken)
	contains(t, report, admin.url+" has seen no shopper")
}

func TestAFullPublicPortClosesNoConnectionOfTheAdmin(t *testing.T) {
	t.Parallel()
	public, admin := serveWithAdminPort(t, t.TempDir(), "max_connections: 20\ntimeouts: {stall: 10m}")
	dial := func(p *process) net.Conn {
		connection, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
		must(t, err)
		t.Cleanup(func() { must(t, connection.Close()) })
		must(t, connection.SetDeadline(time.Now().Add(2*time.Minute)))
		return connection
	}
	askHealth := func(connection net.Conn) {
		_, err := io.WriteString(connection, "GET /healthz HTTP/1.1\r\nHost: brisk\r\n\r\n")
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		must(t, err)
		must(t, response.Body.Close())
	}
	quiet, first := dial(admin), dial(public)
	askHealth(quiet)
	for range 60 {
		askHealth(dial(public))
	}
	if _, err := first.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the public port has kept its quietest connection: %v", err)
	}
	askHealth(quiet)
	admin.ok("GET /metrics", "")
}

func TestTheConsoleOnTheAdminPortLinksToThePublicOne(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	public, admin := serveWithAdminPort(t, t.TempDir(), "")
	admin.ok("POST /v1/events", threeBuyers)
	admin.lists("")
	admin.ok("PUT /v1/sales/mugs", `{"opens_at": "2099-01-01T00:00:00Z", "items": [{"sku": "mug", "stock": 1}]}`)
	const links = `[...document.links].map((link) => link.href).join(' ')`
	b.openConsole(admin, "#/")
	b.until(links, public.url+"/bestsellers")
	b.openConsole(admin, "#/sales/mugs")
	b.until(links, public.url+"/sales/mugs")
	b.open(public.url + "/bestsellers")
	b.sees("mug")
}

func TestAClusterWorksThroughItsAdminPorts(t *testing.T) {
	config := newDeployment(t).on("postgres", "blob") + "ranking: {every: 0s}\n"
	public, admin := serveWithAdminPort(t, t.TempDir(), config+"roles: api")
	probes, worker := serveWithAdminPort(t, t.TempDir(), config+"roles: [counter, ranker, allocator]")
	awaitShards(t, 1, worker)
	admin.ok("POST /v1/events", threeBuyers)
	admin.lists("")
	contains(t, public.ok("GET /v1/rankings/all", ""), "mug")
	probes.ok("GET /readyz", "")
	status, _ := probes.try("GET /metrics", "")
	testenv.Same(t, status, http.StatusNotFound)
	contains(t, admin.cli("doctor", "--config", filepath.Join(public.command.Dir, "brisk.yaml"), "--clock", "events"),
		strings.TrimPrefix(probes.url, "http://")+" runs", admin.url+" has seen no shopper")
	contains(t, refusedStart(t, t.TempDir(), config+"acme: {url: 'https://127.0.0.1:0/', listen: off}\n"+
		"local_listen: 127.0.0.1:0", "--domain", "brisk.shop.test"), "for a single server")
}
