// Package apitest runs the HTTP interface on real stores, with a clock that a test moves.
package apitest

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

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/logcontext"
	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/trending"
)

var Noon = time.Date(2026, 10, 10, 12, 0, 0, 0, time.UTC)

const (
	Day       = 24 * time.Hour
	PlainDay  = "boards: {default: {window: 24h}}"
	CSVHeader = "type,order_id,product_id,units,buyer_id,region,ts\n"
)

// Shop is a server on real stores, with a clock that the test moves.
type Shop struct {
	T       *testing.T
	Folder  string
	Elapsed atomic.Int64
	Logs    testenv.Buffer
	// clock, if not nil, stands between that time and the server.
	clock *clock.Clock
	// Wrap, if not nil, changes the stores before the service gets them.
	Wrap func(*storage.Stores)
	// WrapActions is Wrap for the store of admin actions.
	WrapActions func(action.Store) action.Store

	Service *ranking.Service
	// Neither runs by itself: the test steps the sales and flushes the webhooks.
	Sales    *sale.Service
	Webhooks *outbox.Sender
	Hooks    *hooks.Receiver
	// Connector makes a pass only when the test calls its Step.
	Connector *connector.Connector
	Trending  *trending.Service
	Actions   *action.Log
	API       *api.API
	Web       *httptest.Server
	Stop      func()
	orders    int
}

// NewShop takes the settings under "ranking", and any others.
func NewShop(t *testing.T, rankingSettings string, others ...string) *Shop {
	s := &Shop{T: t, Folder: t.TempDir()}
	s.Start(rankingSettings, others...)
	return s
}

func (s *Shop) Now() time.Time {
	if s.clock != nil {
		return s.clock.Now()
	}
	return Noon.Add(time.Duration(s.Elapsed.Load()))
}

func (s *Shop) Advance(span time.Duration) { s.Elapsed.Add(int64(span)) }

func (s *Shop) Data(name string) string { return filepath.Join(s.Folder, "data", name) }

// Start starts the server, after stopping it if it runs.
func (s *Shop) Start(rankingSettings string, others ...string) {
	t := s.T
	t.Helper()
	if s.Stop != nil {
		s.Stop()
	}
	path := filepath.Join(s.Folder, "brisk.yaml")
	text := "tokens: {admin: [admin, {name: Ann, token: anns-token}], read: read, ingest: ingest, checkout: checkout}\n" +
		"ranking: {every: 0s, " + rankingSettings + "}\n"
	testenv.Must(t, os.WriteFile(path, []byte(text+strings.Join(others, "\n")), 0o600))
	settings, err := configfile.LoadServer(path, nil)
	testenv.Must(t, err)
	dir, err := datadir.Open(s.Data(""), s.Now)
	testenv.Must(t, err)
	if s.Wrap != nil {
		s.Wrap(&dir.Stores)
	}
	if s.WrapActions != nil {
		dir.Actions = s.WrapActions(dir.Actions)
	}
	lines := slog.NewTextHandler(&s.Logs, &slog.HandlerOptions{Level: slog.LevelDebug})
	logger := slog.New(logcontext.Handler{Handler: lines})
	s.Actions = action.NewLog(action.Options{Store: dir.Actions, Server: "test:80", Key: "key", Now: s.Now, Logger: logger})
	s.Webhooks = outbox.NewSender(dir.Outbox, &settings.Webhooks, s.Now, logger)
	service, err := ranking.Start(t.Context(), ranking.Options{
		Stores:     dir.Stores,
		Settings:   &settings.Ranking,
		EventClock: settings.Clock == "events",
		Now:        s.Now,
		Clock:      s.clock,
		Logger:     logger,
		BuyerKey:   "key",
		Announce:   func(notice serving.Notice) { s.Webhooks.Announce(notice.Type, notice) },
	})
	testenv.Must(t, err)
	if len(settings.Sales.Keys) == 0 {
		settings.Sales.Keys = []string{"key"}
	}
	s.Hooks = hooks.New(service, dir.Outbox, &settings.Hooks, s.Now, logger)
	s.Connector = connector.New(connector.Options{
		Service: service, Hooks: s.Hooks, Settings: settings, Now: s.Now, Logger: logger,
		Caller: platform.Caller{Pause: time.Millisecond},
	})
	s.Sales, err = sale.Start(t.Context(), sale.Options{
		Stores:   dir.Sales,
		Settings: &settings.Sales,
		Now:      s.Now,
		Clock:    s.clock,
		Outbox:   dir.Outbox,
		Shop:     s.Connector,
		Logger:   logger,
	})
	testenv.Must(t, err)
	s.Trending = trending.New(dir.Trending, settings.Trending, s.Now, logger)
	handler, err := api.New(api.Options{
		Service:          service,
		Actions:          s.Actions,
		Trending:         s.Trending,
		Hooks:            s.Hooks,
		Connector:        s.Connector,
		Sales:            s.Sales,
		Webhooks:         s.Webhooks,
		Settings:         &settings.API,
		Clock:            s.clock,
		Logger:           logger,
		IsRefreshFailing: func() bool { return false },
	})
	testenv.Must(t, err)
	s.API = handler
	web := httptest.NewUnstartedServer(nil)
	web.Config, web.Listener = handler.Server(), handler.Limit(web.Listener.(*net.TCPListener))
	web.Start()
	s.Service, s.Web, s.Stop = service, web, sync.OnceFunc(func() {
		testenv.Must(t, web.Config.Shutdown(context.Background()))
		web.Close()
		s.Sales.Close()
		testenv.Must(t, service.Close(context.Background()))
		testenv.Must(t, dir.Close())
	})
	t.Cleanup(s.Stop)
	testenv.Eventually(t, "a run is live", func() bool { return service.Runs.Live() != nil })
}

type Answer struct {
	Status int
	Header http.Header
	Body   string
}

var RawClient = &http.Client{
	Transport:     &http.Transport{DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Call takes a method and a path, and headers as names and values in turn.
func (s *Shop) Call(token, request, body string, headers ...string) Answer {
	s.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, s.Web.URL+path, strings.NewReader(body))
	testenv.Must(s.T, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := RawClient.Do(r)
	testenv.Must(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testenv.Must(s.T, err)
	return Answer{response.StatusCode, response.Header, string(text)}
}

// OK makes a call as the admin, which must succeed.
func (s *Shop) OK(request, body string, headers ...string) string {
	s.T.Helper()
	a := s.Call("admin", request, body, headers...)
	if a.Status != http.StatusOK {
		s.T.Fatalf("%s answers %d: %s", request, a.Status, a.Body)
	}
	return a.Body
}

// Refused checks a problem document's status and code, and returns it.
func (a Answer) Refused(t *testing.T, status int, code string) types.Problem {
	t.Helper()
	if a.Status != status || a.Header.Get("Content-Type") != "application/problem+json" ||
		!strings.Contains(a.Header.Get("Cache-Control"), "no-store") {
		t.Fatalf("got %d %v %s, want the problem %d", a.Status, a.Header, a.Body, status)
	}
	problem := testenv.Decode[types.Problem](t, a.Body)
	testenv.Same(t, problem.Code, code)
	return problem
}

func (s *Shop) Post(mediaType, body string, headers ...string) Answer {
	s.T.Helper()
	return s.Call("ingest", "POST /v1/events", body, append(headers, "Content-Type", mediaType)...)
}

func (s *Shop) SendRows(rows string) types.Receipt {
	s.T.Helper()
	return testenv.Decode[types.Receipt](s.T, s.OK("POST /v1/events", CSVHeader+rows, "Content-Type", "text/csv"))
}

// Sell takes sales as "product units [region], …", each in an order of its own, some time ago.
func (s *Shop) Sell(ago time.Duration, sales string) types.Receipt {
	s.T.Helper()
	var rows strings.Builder
	for sale := range strings.SplitSeq(sales, ",") {
		words := append(strings.Fields(sale), "")
		s.orders++
		fmt.Fprintf(&rows, "sale,o%d,%s,%s,b%d,%s,%s\n", s.orders, words[0], words[1], s.orders, words[2],
			s.Now().Add(-ago).Format(time.RFC3339))
	}
	return s.SendRows(rows.String())
}

// Many returns sales for sell, of so many products with a prefix, the first with the most units.
func Many(prefix string, count, leastUnits int) string {
	var sales []string
	for i := range count {
		sales = append(sales, fmt.Sprintf("%s%d %d", prefix, i+1, leastUnits+count-1-i))
	}
	return strings.Join(sales, ",")
}

func (s *Shop) Run() types.Run {
	s.T.Helper()
	return testenv.Decode[types.Run](s.T, s.OK("POST /v1/runs", ""))
}

// List returns a list as "product units, …".
func (s *Shop) List(path string) string {
	s.T.Helper()
	var items []string
	for _, item := range testenv.Decode[types.Ranking](s.T, s.OK("GET /v1/"+path, "")).Items {
		items = append(items, item.ProductID+" "+string(item.Units))
	}
	return strings.Join(items, ", ")
}

// Top makes a run, and returns the list of all products.
func (s *Shop) Top() string {
	s.T.Helper()
	testenv.Same(s.T, s.Run().Live, true)
	return s.List("rankings/all")
}

func (s *Shop) Metric(series string) float64 {
	s.T.Helper()
	_, rest, found := strings.Cut(s.OK("GET /metrics", ""), "\nbrisk_"+series+" ")
	value, err := strconv.ParseFloat(strings.Fields(rest + " none")[0], 64)
	if !found || err != nil {
		s.T.Fatalf("there is no metric %s", series)
	}
	return value
}

func (s *Shop) Files(pattern string) []string {
	s.T.Helper()
	paths, err := filepath.Glob(s.Data(pattern + ".brisk"))
	testenv.Must(s.T, err)
	return paths
}
