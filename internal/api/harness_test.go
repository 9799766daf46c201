package api_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/trending"
)

var noon = time.Date(2026, 10, 10, 12, 0, 0, 0, time.UTC)

const (
	day       = 24 * time.Hour
	plainDay  = "boards: {default: {window: 24h}}"
	csvHeader = "type,order_id,product_id,units,buyer_id,region,ts\n"
)

// shop is a server on real stores, with a clock that the test moves.
type shop struct {
	t       *testing.T
	folder  string
	elapsed atomic.Int64
	logs    testenv.Buffer
	// clock, if not nil, stands between that time and the server.
	clock *clock.Clock
	// wrap, if not nil, changes the stores before the service gets them.
	wrap func(*ranking.Stores)

	service *ranking.Service
	// Neither runs by itself: the test steps the sales and flushes the webhooks.
	sales    *sale.Service
	webhooks *outbox.Sender
	hooks    *hooks.Receiver
	trending *trending.Service
	web      *httptest.Server
	stop     func()
	orders   int
}

var must, contains, eventually = testenv.Must, testenv.Contains, testenv.Eventually

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	testenv.Same(t, got, want)
}

// newShop takes the settings under "ranking", and any others.
func newShop(t *testing.T, rankingSettings string, others ...string) *shop {
	s := &shop{t: t, folder: t.TempDir()}
	s.start(rankingSettings, others...)
	return s
}

func (s *shop) now() time.Time {
	if s.clock != nil {
		return s.clock.Now()
	}
	return noon.Add(time.Duration(s.elapsed.Load()))
}

func (s *shop) advance(span time.Duration) { s.elapsed.Add(int64(span)) }
func (s *shop) data(name string) string    { return filepath.Join(s.folder, "data", name) }

// start starts the server, after stopping it if it runs.
func (s *shop) start(rankingSettings string, others ...string) {
	t := s.t
	t.Helper()
	if s.stop != nil {
		s.stop()
	}
	path := filepath.Join(s.folder, "brisk.yaml")
	text := "tokens: {admin: admin, read: read, ingest: ingest, checkout: checkout}\nranking: {every: 0s, " + rankingSettings + "}\n"
	must(t, os.WriteFile(path, []byte(text+strings.Join(others, "\n")), 0o600))
	settings, err := configfile.LoadServer(path, nil)
	must(t, err)
	dir, err := datadir.Open(s.data(""), s.now)
	must(t, err)
	if s.wrap != nil {
		s.wrap(&dir.Stores)
	}
	logger := slog.New(slog.NewTextHandler(&s.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.webhooks = outbox.NewSender(dir.Outbox, &settings.Webhooks, s.now, logger)
	service, err := ranking.Start(t.Context(), ranking.Options{
		Stores: dir.Stores, Settings: &settings.Ranking, EventClock: settings.Clock == "events", Now: s.now, Clock: s.clock, Logger: logger,
		BuyerKey: "key", Announce: func(notice ranking.Notice) { s.webhooks.Announce(notice.Type, notice) },
	})
	must(t, err)
	if len(settings.Sales.Keys) == 0 {
		settings.Sales.Keys = []string{"key"}
	}
	s.sales, err = sale.Start(t.Context(), sale.Options{Stores: dir.Sales, Settings: &settings.Sales, Now: s.now, Clock: s.clock, Logger: logger})
	must(t, err)
	s.hooks = hooks.New(service, dir.Outbox, &settings.Hooks, s.now, logger)
	s.trending = trending.New(dir.Trending, settings.Trending, s.now, logger)
	handler, err := api.New(api.Options{Service: service, Trending: s.trending, Hooks: s.hooks, Sales: s.sales, Webhooks: s.webhooks, Settings: &settings.API, Clock: s.clock, Logger: logger, IsRefreshFailing: func() bool { return false }})
	must(t, err)
	web := httptest.NewUnstartedServer(nil)
	web.Config, web.Listener = handler.Server(), handler.Limit(web.Listener.(*net.TCPListener))
	web.Start()
	s.service, s.web, s.stop = service, web, sync.OnceFunc(func() {
		must(t, web.Config.Shutdown(context.Background()))
		web.Close()
		s.sales.Close()
		must(t, service.Close(context.Background()))
		must(t, dir.Close())
	})
	t.Cleanup(s.stop)
	eventually(t, "a run is live", func() bool { return service.Live() != nil })
}

type answer struct {
	status int
	header http.Header
	body   string
}

var rawClient = &http.Client{Transport: &http.Transport{DisableCompression: true}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// call takes a method and a path, and headers as names and values in turn.
func (s *shop) call(token, request, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, s.web.URL+path, strings.NewReader(body))
	must(s.t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := rawClient.Do(r)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

// ok makes a call as the admin, which must succeed.
func (s *shop) ok(request, body string, headers ...string) string {
	s.t.Helper()
	a := s.call("admin", request, body, headers...)
	if a.status != http.StatusOK {
		s.t.Fatalf("%s answers %d: %s", request, a.status, a.body)
	}
	return a.body
}

// refused checks a problem document's status and code, and returns it.
func (a answer) refused(t *testing.T, status int, code string) api.Problem {
	t.Helper()
	if a.status != status || a.header.Get("Content-Type") != "application/problem+json" || !strings.Contains(a.header.Get("Cache-Control"), "no-store") {
		t.Fatalf("got %d %v %s, want the problem %d", a.status, a.header, a.body, status)
	}
	problem := decode[api.Problem](t, a.body)
	same(t, problem.Code, code)
	return problem
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	return testenv.Decode[T](t, text)
}

func (s *shop) post(mediaType, body string, headers ...string) answer {
	s.t.Helper()
	return s.call("ingest", "POST /v1/events", body, append(headers, "Content-Type", mediaType)...)
}

func (s *shop) sendRows(rows string) api.Receipt {
	s.t.Helper()
	return decode[api.Receipt](s.t, s.ok("POST /v1/events", csvHeader+rows, "Content-Type", "text/csv"))
}

// sell takes sales as "product units [region], …", each in an order of its own, some time ago.
func (s *shop) sell(ago time.Duration, sales string) api.Receipt {
	s.t.Helper()
	var rows strings.Builder
	for sale := range strings.SplitSeq(sales, ",") {
		words := append(strings.Fields(sale), "")
		s.orders++
		fmt.Fprintf(&rows, "sale,o%d,%s,%s,b%d,%s,%s\n", s.orders, words[0], words[1], s.orders, words[2], s.now().Add(-ago).Format(time.RFC3339))
	}
	return s.sendRows(rows.String())
}

// many returns sales for sell, of so many products with a prefix, the first with the most units.
func many(prefix string, count, leastUnits int) string {
	var sales []string
	for i := range count {
		sales = append(sales, fmt.Sprintf("%s%d %d", prefix, i+1, leastUnits+count-1-i))
	}
	return strings.Join(sales, ",")
}

func (s *shop) run() api.Run {
	s.t.Helper()
	return decode[api.Run](s.t, s.ok("POST /v1/runs", ""))
}

// list returns a list as "product units, …".
func (s *shop) list(path string) string {
	s.t.Helper()
	var items []string
	for _, item := range decode[api.Ranking](s.t, s.ok("GET /v1/"+path, "")).Items {
		items = append(items, item.ProductID+" "+string(item.Units))
	}
	return strings.Join(items, ", ")
}

// top makes a run, and returns the list of all products.
func (s *shop) top() string {
	s.t.Helper()
	same(s.t, s.run().Live, true)
	return s.list("rankings/all")
}

func (s *shop) metric(series string) float64 {
	s.t.Helper()
	_, rest, found := strings.Cut(s.ok("GET /metrics", ""), "\nbrisk_"+series+" ")
	value, err := strconv.ParseFloat(strings.Fields(rest + " none")[0], 64)
	if !found || err != nil {
		s.t.Fatalf("there is no metric %s", series)
	}
	return value
}

func (s *shop) files(pattern string) []string {
	s.t.Helper()
	paths, err := filepath.Glob(s.data(pattern + ".brisk"))
	must(s.t, err)
	return paths
}
