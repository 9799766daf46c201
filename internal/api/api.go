// Package api is the HTTP interface.
package api

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/trending"
)

// Options are what the interface is made of.
type Options struct {
	Service  *ranking.Service
	Sales    *sale.Service
	Webhooks *outbox.Sender
	Hooks    *hooks.Receiver
	Trending *trending.Service
	Settings *config.API
	Logger   *slog.Logger
	Version  string
	// IsRefreshFailing reports whether the catalog's last refresh has failed.
	IsRefreshFailing func() bool
	// Clock, if not nil, has its jumps measured.
	Clock *clock.Clock
	// Measure, if not nil, adds metrics.
	Measure func(add func(name, help string, value float64))
	// Faults, if not nil, returns what keeps the server from doing all its work.
	Faults func() []Outage
	// HasOnlyProbes leaves out all routes but those of health and metrics.
	HasOnlyProbes bool
}

// API is an http.Handler.
type API struct {
	service  *ranking.Service
	sales    *sale.Service
	webhooks *outbox.Sender
	hooks    *hooks.Receiver
	trending *trending.Service
	logger   *slog.Logger
	policy   atomic.Pointer[policy]
	// prepared is the cache for a run that is about to go live.
	cache, prepared atomic.Pointer[replyCache]
	readLimits      *readLimits
	mux             *http.ServeMux
	// methods lists those of each path.
	methods map[string][]string
	metrics *metrics
	openAPI []byte
	// bodyBytes counts the bytes of the event requests that are in memory.
	bodyBytes     atomic.Int64
	reads         atomic.Int64
	streams       *streams
	connections   connections
	hasOnlyProbes bool
	// faults is never nil.
	faults func() []Outage
}

// New returns the interface of a service.
func New(options Options) (_ *API, err error) {
	a := &API{service: options.Service, sales: options.Sales, webhooks: options.Webhooks, hooks: options.Hooks, trending: options.Trending,
		logger: options.Logger, mux: http.NewServeMux(), methods: map[string][]string{}, streams: newStreams()}
	a.connections.open = map[*connection]struct{}{}
	a.readLimits = newReadLimits()
	a.metrics = newMetrics(options, a.streams, &a.connections)
	a.Reconfigure(options.Settings)
	routes := slices.Concat(a.routes(), a.batchRoutes(), a.importRoutes(), a.replayRoutes(), a.trendingRoutes(), a.saleRoutes(), a.hookRoutes())
	a.faults = options.Faults
	if a.faults == nil {
		a.faults = func() []Outage { return nil }
	}
	if a.hasOnlyProbes = options.HasOnlyProbes; a.hasOnlyProbes {
		routes = slices.DeleteFunc(routes, func(r *route) bool { return strings.HasPrefix(r.path, "/v1/") })
	}
	for _, r := range routes {
		r.meter = a.metrics.meter(r.method + " " + r.path)
		a.mux.HandleFunc(r.method+" "+r.path, func(w http.ResponseWriter, request *http.Request) { a.serve(r, w, request) })
		a.methods[r.path] = append(a.methods[r.path], r.method)
	}
	if !a.hasOnlyProbes {
		a.routePages()
		a.service.BeforePublishing(a.prepare)
	}
	unknown := &route{handle: a.refuseUnknown(routes), ignoresQuery: true, meter: a.metrics.meter("other")}
	a.mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) { a.serve(unknown, w, request) })
	a.openAPI, err = describe(routes, options.Version)
	return a, err
}

// Reconfigure takes effect for the next request.
func (a *API) Reconfigure(settings *config.API) { a.policy.Store(newPolicy(settings)) }

// Settings returns the current ones.
func (a *API) Settings() *config.API { return a.policy.Load().API }

// Reads returns how many reads and requests of shoppers there have been.
func (a *API) Reads() int64 { return a.reads.Load() }

// Server returns a server with the time-outs and limits that the interface relies on.
func (a *API) Server() *http.Server {
	stall := a.policy.Load().StallTimeout
	server := &http.Server{
		Handler: a, ReadTimeout: stall, WriteTimeout: stall, IdleTimeout: 2 * time.Minute, ConnState: noteState, ConnContext: withConnection,
		MaxHeaderBytes: maxHeaderBytes, DisableGeneralOptionsHandler: true,
		// A frame's buffer is made before the frame has come, so frames are kept to the least size that HTTP/2 allows.
		HTTP2: &http.HTTP2Config{
			MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerStream: http2Window, WriteByteTimeout: stall,
		},
		ErrorLog: slog.NewLogLogger(a.logger.Handler(), slog.LevelDebug),
	}
	server.RegisterOnShutdown(a.streams.stop)
	return server
}

// ServeHTTP charges the request's connection for its headers, and answers it.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cost, lines := headerCost(r)
	handler := a.dispatch
	if lines > maxHeaderLines {
		handler = a.refuseHeaders
	}
	switch own := connectionOf(r); {
	case own == nil:
		handler(w, r)
	case r.ProtoMajor == 2:
		own.serveStream(handler, w, r, cost)
	default:
		own.charge(own.headers.replace(cost))
		handler(w, r)
	}
}

func (a *API) refuseHeaders(w http.ResponseWriter, r *http.Request) {
	c := &call{writer: w, request: r, policy: a.policy.Load()}
	c.policy.setCommon(c.header(), r)
	c.header()["Cache-Control"] = noStore
	c.header().Set("Connection", "close")
	c.refuse(errTooManyHeaders)
}

// dispatch answers a public read that it has answered before from the same run without routing it.
func (a *API) dispatch(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		a.reads.Add(1)
		if cache := a.currentCache(); cache.live != nil && r.Header["Authorization"] == nil {
			if reply := cache.get(r.RequestURI); reply != nil {
				reply.route.meter.count(reply.write(w, r, cache.policy))
				return
			}
		}
	}
	a.mux.ServeHTTP(w, r)
}

// refuseUnknown answers what no route takes: a browser's preflight, a wrong method or a wrong path.
func (a *API) refuseUnknown(routes []*route) func(*call) error {
	paths := http.NewServeMux()
	for _, r := range routes {
		if r.method == a.methods[r.path][0] {
			paths.Handle(r.path, http.NotFoundHandler())
		}
	}
	return func(c *call) error {
		_, path := paths.Handler(c.request)
		methods := a.methods[path]
		if len(methods) == 0 && a.hasOnlyProbes {
			return problemOf(http.StatusNotFound, "unknown_route", "this server lacks the role api; ask one that has it")
		} else if len(methods) == 0 {
			return problemOf(http.StatusNotFound, "unknown_route", "there is no such route; /openapi.json lists them, and a / in an id is written %%2F")
		}
		allowed := strings.Join(methods, ", ")
		if c.header().Set("Allow", allowed); c.request.Method != http.MethodOptions {
			return problemOf(http.StatusMethodNotAllowed, "wrong_method", "the route takes %s", allowed)
		}
		c.header().Set("Access-Control-Allow-Methods", allowed)
		c.header().Set("Access-Control-Allow-Headers", "Authorization, *")
		c.header().Set("Access-Control-Max-Age", "7200")
		c.writeHeader(http.StatusNoContent)
		return nil
	}
}
