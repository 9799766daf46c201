package route

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
)

// Router finds a request's route, and takes the request through the middleware to the route's handler.
type Router struct {
	// Actions records what is done with an admin token. It is set before the first request.
	Actions *action.Log

	logger  *slog.Logger
	policy  atomic.Pointer[Policy]
	mux     *http.ServeMux
	metrics *httpMetrics
	hot     []hotPath
}

// NewRouter returns a router without routes.
func NewRouter(settings *config.API, logger *slog.Logger) *Router {
	router := &Router{logger: logger, mux: http.NewServeMux(), metrics: newHTTPMetrics()}
	router.Reconfigure(settings)
	return router
}

// Reconfigure takes effect for the next request.
func (router *Router) Reconfigure(settings *config.API) { router.policy.Store(newPolicy(settings)) }

// Policy returns the current one.
func (router *Router) Policy() *Policy { return router.policy.Load() }

// Collectors returns the metrics of requests.
func (router *Router) Collectors() []prometheus.Collector {
	m := router.metrics
	return []prometheus.Collector{m.requests, m.refusals, m.seconds, Collector(router.collectActions)}
}

func (router *Router) collectActions(s Sampler) {
	if router.Actions != nil {
		s.Add("actions_unsaved", "Admin actions that wait in memory for the store.", float64(router.Actions.Unsaved()))
	}
}

// Mount sets the table of routes, and is called once. Pages differ from routes in that they answer no preflight.
// notFound is what a caller is told of any other path.
func (router *Router) Mount(routes, pages []*Route, notFound string) {
	for _, r := range slices.Concat(routes, pages) {
		pattern := r.Method + " " + r.Path
		router.mount(pattern, pattern, r)
		if r.IsHot {
			router.hot = append(router.hot, hotPathOf(r))
		}
	}
	router.mount("/", "other", &Route{IgnoresQuery: true, Handle: handleUnrouted(routes, notFound)})
}

func (router *Router) mount(pattern, label string, r *Route) {
	r.meter = router.metrics.meter(label)
	router.mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
		router.serve(&Call{Route: r, Writer: w, Request: request})
	})
}

func (router *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) { router.mux.ServeHTTP(w, r) }

// RefuseHeaders answers a request that has too many header lines.
func (router *Router) RefuseHeaders(w http.ResponseWriter, r *http.Request) {
	c := &Call{Writer: w, Request: r, Policy: router.Policy()}
	c.setDefaultHeaders()
	c.Header().Set("Connection", "close")
	c.refuse(listener.ErrTooManyHeaders)
}

// serve takes a call that has its route, its writer and its request.
func (router *Router) serve(c *Call) {
	started := time.Now()
	c.ID = cmp.Or(c.Request.PathValue("id"), c.Request.PathValue("category"))
	c.Policy = router.Policy()
	c.actions = router.Actions
	if err := supervise.Catch(c.run); err != nil {
		router.fail(c, err)
	}
	c.closeAction(nil)
	c.Route.meter.count(c.Status)
	c.Route.meter.seconds.Observe(time.Since(started).Seconds())
}

func (router *Router) fail(c *Call, err error) {
	problem, isServerFault := AsProblem(err)
	c.labelLogLines()
	c.closeAction(problem)
	ctx := c.Request.Context()
	// Paths, queries and details may hold buyers' ids, so none is logged.
	router.logger.DebugContext(ctx, "request refused", "route", c.Route.Name, "code", problem.Code)
	if isServerFault {
		router.logger.ErrorContext(ctx, "request failed", "route", c.Route.Name, "error", err)
	}
	router.metrics.refusals.WithLabelValues(problem.Code).Inc()
	if c.Status != 0 {
		panic(http.ErrAbortHandler) // so that a reply that is cut short cannot pass for a whole one
	}
	c.refuse(problem)
}

// run is the middleware. In turn it checks the token, records an action, reads the query and a shopper's body, and
// takes a slot.
func (c *Call) run() error {
	r := c.Route
	c.setDefaultHeaders()
	if err := c.admit(); err != nil {
		return err
	}
	if c.Scope != 0 && r.Slots != nil {
		done := listener.Protect(c.Request)
		defer done()
	}
	if c.Request.URL.RawQuery != "" && !r.IgnoresQuery {
		if err := c.readQuery(); err != nil {
			return err
		}
	}
	hasBody := c.Request.ContentLength != 0
	if hasBody && r.isForStrangers() {
		charged, done := listener.ChargeBody(c.Request)
		defer done()
		c.Request = charged
	}
	if hasBody && r.Bearer != "" {
		if err := c.readShopperBody(); err != nil {
			return err
		}
	}
	if r.Slots == nil {
		return r.Handle(c)
	}
	if !r.Slots.tryAcquire() {
		return Overloaded(fmt.Sprintf("more than the limit of %d such requests are under way", cap(r.Slots)))
	}
	defer r.Slots.Release()
	// Over HTTP/2 a write deadline ends the request even while nothing is written.
	c.setWriteDeadline(time.Time{})
	if !hasBody {
		c.ClearDeadlines()
	}
	return r.Handle(c)
}

// admit checks the token, and records the start of an action.
func (c *Call) admit() (err error) {
	r := c.Route
	if !r.isForStrangers() {
		c.Scope, err = c.Policy.Authorize(c.Request, r.Scope)
	}
	// Public reads and hot routes log nothing of a request unless it fails.
	if r.Scope != 0 || r.isForStrangers() && !r.IsHot {
		c.labelLogLines()
	}
	// A stranger gets no row, or anybody could fill the record.
	if c.Scope == 0 || !r.IsAction() {
		return err
	}
	c.openAction()
	if err == nil {
		c.Intend(nil)
	}
	return err
}

// handleUnrouted answers what no route takes: a browser's preflight, a wrong method or a wrong path.
func handleUnrouted(routes []*Route, notFound string) func(*Call) error {
	methodsOf := map[string][]string{}
	for _, r := range routes {
		methodsOf[r.Path] = append(methodsOf[r.Path], r.Method)
	}
	paths := http.NewServeMux()
	for path := range methodsOf {
		paths.Handle(path, http.NotFoundHandler())
	}
	return func(c *Call) error {
		_, path := paths.Handler(c.Request)
		allowed := strings.Join(methodsOf[path], ", ")
		if allowed == "" {
			return NewProblem(http.StatusNotFound, "unknown_route", "%s", notFound)
		}
		c.Header().Set("Allow", allowed)
		if c.Request.Method != http.MethodOptions {
			return NewProblem(http.StatusMethodNotAllowed, "wrong_method", "the route takes %s", allowed)
		}
		c.Header().Set("Access-Control-Allow-Methods", allowed)
		c.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
		c.Header().Set("Access-Control-Max-Age", "7200")
		c.WriteHeader(http.StatusNoContent)
		return nil
	}
}
