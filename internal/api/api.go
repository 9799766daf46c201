// Package api assembles the HTTP interface from the packages below it, and describes it in an OpenAPI document.
//
// A request comes in through package listener. Unless it is a cached read, package route then takes it through the
// middleware to a handler of package rankings, events, shop, sales, admin or pages.
package api

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/brisk/brisk/internal/api/admin"
	"github.com/brisk/brisk/internal/api/events"
	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/api/pages"
	"github.com/brisk/brisk/internal/api/rankings"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/sales"
	"github.com/brisk/brisk/internal/api/shop"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/trending"
)

// Outage is something that keeps a server from part of its work.
type Outage = types.Outage

// The outages.
const (
	PostgresReadOnly    = types.PostgresReadOnly
	PostgresUnreachable = types.PostgresUnreachable
)

// Options are what the interface is made of.
type Options struct {
	Service   *ranking.Service
	Sales     *sale.Service
	Webhooks  *outbox.Sender
	Hooks     *hooks.Receiver
	Connector *connector.Connector
	Trending  *trending.Service
	Settings  *config.API
	Logger    *slog.Logger
	Version   string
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
	logger      *slog.Logger
	connections *listener.Connections
	handlers    listener.Handlers
	router      *route.Router
	rankings    *rankings.Handler
	sales       *sales.Handler
	pages       *pages.Handler
	monitor     *admin.Monitor
	openAPI     []byte
	reads       atomic.Int64
}

// New returns the interface of some services.
func New(options Options) (*API, error) {
	a := &API{
		logger: options.Logger,
		router: route.NewRouter(options.Settings, options.Logger),
		pages:  pages.New(options.Settings),
	}
	a.connections = listener.New(a.Settings)
	a.handlers = listener.Handlers{Handle: a.dispatch, Refuse: a.router.RefuseHeaders, IsHot: a.router.IsHot}
	a.rankings = rankings.New(options.Service, a.router.Policy)
	a.sales = sales.New(sales.Options{
		Sales:       options.Sales,
		Webhooks:    options.Webhooks,
		Logger:      options.Logger,
		Policy:      a.router.Policy,
		WaitingPage: a.pages.Waiting,
		Site:        a.pages.Site,
		CountRead:   func() { a.reads.Add(1) },
	})
	ingest := events.New(options.Service, options.Hooks, options.Trending, options.Logger)
	connected := shop.New(options.Connector)
	a.monitor = admin.NewMonitor(admin.MonitorOptions{
		Service:          options.Service,
		Version:          options.Version,
		Clock:            options.Clock,
		HasOnlyProbes:    options.HasOnlyProbes,
		Faults:           options.Faults,
		IsRefreshFailing: options.IsRefreshFailing,
		Measure:          options.Measure,
		RefusedEvents:    ingest.RefusedEvents,
		Connections:      a.connections,
		Collectors: append(a.router.Collectors(),
			route.Collector(ingest.Collect), route.Collector(a.sales.Collect), route.Collector(connected.Collect)),
	})

	routes := append(a.monitor.Routes(), a.openAPIRoute())
	if options.HasOnlyProbes {
		a.router.Mount(routes, nil, "this server lacks the role api; ask one that has it")
	} else {
		operations := admin.New(options.Service, options.Sales)
		routes = slices.Concat(a.rankings.Routes(), ingest.Routes(), connected.Routes(), operations.Routes(),
			a.sales.Routes(), routes)
		const advice = "there is no such route; /openapi.json lists them, and a / in an id is written %2F"
		a.router.Mount(routes, a.pages.Routes(), advice)
	}
	var err error
	a.openAPI, err = describe(routes, options.Version)
	return a, err
}

func (a *API) openAPIRoute() *route.Route {
	return &route.Route{
		Method: http.MethodGet, Path: "/openapi.json", Name: "getOpenAPI",
		Summary:  "This document",
		Produces: []string{types.JSONType},
		Handle: func(c *route.Call) error {
			c.Send(http.StatusOK, types.JSONType, a.openAPI)
			return nil
		},
	}
}

// Reconfigure takes effect for the next request.
func (a *API) Reconfigure(settings *config.API) {
	a.pages.Reconfigure(settings)
	a.router.Reconfigure(settings)
}

// NoteReload takes the outcome of reading the config again, for the metrics.
func (a *API) NoteReload(err error) { a.monitor.NoteReload(err) }

// Settings returns the current ones.
func (a *API) Settings() *config.API { return a.router.Policy().API }

// Reads returns how many reads and requests of shoppers there have been.
func (a *API) Reads() int64 { return a.reads.Load() }

// Server returns a server with the timeouts and limits that the interface relies on.
func (a *API) Server() *http.Server {
	server := a.connections.Server(a, a.logger)
	server.RegisterOnShutdown(a.sales.StopStreams)
	return server
}

// Limit returns the listener for Server to serve plain HTTP on.
func (a *API) Limit(tcp *net.TCPListener) net.Listener { return a.connections.Limit(tcp) }

// ServeTLS serves HTTPS on a server that Server has returned.
func (a *API) ServeTLS(server *http.Server, tcp *net.TCPListener, config *tls.Config) error {
	return a.connections.ServeTLS(server, tcp, config)
}

// ServeHTTP charges the request's connection for its headers, and answers the request.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	listener.Serve(w, r, &a.handlers)
}

// dispatch answers a cached read without routing it, and passes any other request to the router.
func (a *API) dispatch(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		a.reads.Add(1)
		if a.rankings.ServeCached(w, r) {
			return
		}
	}
	a.router.ServeHTTP(w, r)
}
