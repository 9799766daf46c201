package admin

import (
	"net/http"
	"regexp"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
)

// MonitorOptions are what a Monitor reports on.
type MonitorOptions struct {
	Service     *ranking.Service
	Connections *listener.Connections
	Version     string
	// Clock, if not nil, has its jumps measured.
	Clock *clock.Clock
	// HasOnlyProbes is set on a server that serves no lists, and so is ready without a run.
	HasOnlyProbes bool
	// Faults, if not nil, returns what keeps the server from doing all its work.
	Faults func() []types.Outage
	// IsRefreshFailing reports whether the catalog's last refresh has failed.
	IsRefreshFailing func() bool
	// RefusedEvents counts the events of refused requests, by reason.
	RefusedEvents func() map[string]int64
	// Measure, if not nil, adds metrics without labels.
	Measure func(add func(name, help string, value float64))
	// Collectors have the metrics of the other handlers.
	Collectors []prometheus.Collector
}

// Monitor has the probes and the metrics.
type Monitor struct {
	MonitorOptions
	metrics         http.Handler
	isReloadFailing atomic.Bool
}

// NewMonitor returns a monitor.
func NewMonitor(options MonitorOptions) *Monitor {
	m := &Monitor{MonitorOptions: options}
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:`)}
	registry := prometheus.NewRegistry()
	registry.MustRegister(options.Collectors...)
	registry.MustRegister(
		route.Collector(m.collect),
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	m.metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

// NoteReload takes the outcome of reading the config again.
func (m *Monitor) NoteReload(err error) { m.isReloadFailing.Store(err != nil) }

// Routes returns the monitor's part of the table. Every server has these, whatever its roles.
func (m *Monitor) Routes() []*route.Route {
	return []*route.Route{
		{
			Method: http.MethodGet, Path: "/healthz", Name: "getHealth",
			Summary: "Whether the server is up",
			Reply:   types.Health{},
			Handle:  func(c *route.Call) error { return c.Reply(m.health()) },
		},
		{
			Method: http.MethodGet, Path: "/readyz", Name: "getReadiness",
			Summary:    "Whether a run is loaded",
			Parameters: []string{"strict"},
			Reply:      types.Health{},
			Handle:     m.readiness,
		},
		{
			Method: http.MethodGet, Path: "/metrics", Name: "getMetrics",
			Summary:  "Prometheus metrics",
			Scope:    config.ScopeRead,
			Produces: []string{"text/plain"},
			Handle:   m.serveMetrics,
		},
	}
}

func (m *Monitor) health() types.Health {
	if m.Service.IsOff() {
		return types.Health{Status: "ok", Ranking: "off"}
	}
	return types.Health{Status: "ok"}
}

// readiness answers 200 on a degraded server unless it is asked to be strict. Every server has the same fault at the
// same time, so a load balancer that dropped them for it would take down the lists too, which they can all still serve.
func (m *Monitor) readiness(c *route.Call) error {
	var scope refcount.Scope
	defer scope.Release()
	if _, err := m.Service.Runs.Open("", &scope); err != nil && !m.Service.IsOff() && !m.HasOnlyProbes {
		return err
	}
	health := m.health()
	if m.Faults != nil {
		health.Faults = m.Faults()
	}
	if len(health.Faults) == 0 {
		return c.Reply(health)
	}
	if c.Query.Get("strict") == "true" {
		return route.NewProblem(http.StatusServiceUnavailable, string(refusal.Unavailable),
			"the server is degraded: %v", health.Faults)
	}
	health.Status = "degraded"
	return c.Reply(health)
}

func (m *Monitor) serveMetrics(c *route.Call) error {
	c.Status = http.StatusOK
	c.SetRequestID()
	m.metrics.ServeHTTP(c.Writer, c.Request)
	return nil
}
