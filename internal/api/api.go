// Package api assembles the HTTP interface from the packages below it, and describes it in an OpenAPI document.
//
// A request comes in through package listener. Unless it is a cached read, package route then takes it through the
// middleware to a handler of package rankings, events, shop, sales, admin or pages.
package api

import (
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/brisk/brisk/internal/action"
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
	// Actions records what is done with an admin token.
	Actions *action.Log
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
	// HasAdminPort leaves the main port only the routes that need no token.
	HasAdminPort bool
	// MainURL, if not empty, is where the console's links to shoppers' pages lead without a public_url.
	MainURL string
	// AdminConnections is how many connections the admin port may have.
	AdminConnections int
}

// API is the interface of one server.
type API struct {
	// Port is the main one, which shoppers use.
	*Port
	// Admin has every route. Its connections have limits of their own, so a crowd on the main port cannot close them.
	Admin *Port

	logger   *slog.Logger
	router   *route.Router
	rankings *rankings.Handler
	sales    *sales.Handler
	pages    *pages.Handler
	monitor  *admin.Monitor
	openAPI  []byte
	routes   []*route.Route
	reads    atomic.Int64
}

// New returns the interface of some services.
func New(options Options) (*API, error) {
	a := &API{
		logger: options.Logger,
		router: route.NewRouter(options.Settings, options.Logger),
		pages:  pages.New(options.Settings, options.MainURL),
	}
	a.router.Actions = options.Actions
	connections := listener.New(a.Settings)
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
		Connections:      connections,
		Collectors: append(a.router.Collectors(),
			route.Collector(ingest.Collect), route.Collector(a.sales.Collect), route.Collector(connected.Collect)),
	})

	routes := append(a.monitor.Routes(), a.openAPIRoute())
	var files []*route.Route
	advice := "this server lacks the role api; ask one that has it"
	if !options.HasOnlyProbes {
		operations := admin.New(options.Service, options.Sales)
		routes = slices.Concat(a.rankings.Routes(), ingest.Routes(), connected.Routes(), operations.Routes(),
			admin.ActionRoutes(options.Actions), a.sales.Routes(), routes)
		files = a.pages.Routes()
		advice = "there is no such route; /openapi.json lists them, and a / in an id is written %2F"
	}
	routes = withFileRoutes(routes)
	var mainRouter http.Handler = a.router
	if options.HasAdminPort {
		files = append(files, profileRoutes()...)
		mainRouter = a.router.Public(routes, files, isPrivate)
	}
	a.router.Mount(routes, files, advice)
	a.Port = a.newPort(connections, mainRouter)
	a.Admin = a.newPort(listener.NewLimited(a.Settings, options.AdminConnections), a.router)
	a.routes = routes
	var err error
	a.openAPI, err = describe(routes, options.Version)
	return a, err
}

const openAPIPath = "/openapi.json"

func (a *API) openAPIRoute() *route.Route {
	return &route.Route{
		Method: http.MethodGet, Path: openAPIPath, Name: "getOpenAPI",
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

// Routes returns the table of routes.
func (a *API) Routes() []*route.Route { return a.routes }

// Reads returns how many reads and requests of shoppers there have been.
func (a *API) Reads() int64 { return a.reads.Load() }

// isPrivate reports whether a route belongs on the admin port alone.
func isPrivate(r *route.Route) bool {
	return r.Scope != 0 || r.Path == openAPIPath || r.Path == pages.ConsolePath
}
