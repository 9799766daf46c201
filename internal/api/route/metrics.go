package route

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/brisk/brisk/internal/base/refusal"
)

// httpMetrics counts and times requests.
type httpMetrics struct {
	requests *prometheus.CounterVec
	refusals *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

func newHTTPMetrics() *httpMetrics {
	m := &httpMetrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "brisk_http_requests_total",
			Help: "Requests, by route and status.",
		}, []string{"route", "status"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "brisk_http_refusals_total",
			Help: "Refused requests, by the problem's code.",
		}, []string{"code"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "brisk_http_request_seconds",
			Help:    "The time of the requests that were not answered from the cache.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, []string{"route"}),
	}
	// An alert sees a counter rise only if it was there before.
	for _, code := range []string{"disk_full", "internal", string(refusal.Unavailable), string(refusal.Overloaded)} {
		m.refusals.WithLabelValues(code)
	}
	return m
}

// meter has one route's metrics, so that a successful request looks up no label.
type meter struct {
	requests *prometheus.CounterVec
	ok       prometheus.Counter
	seconds  prometheus.Observer
}

func (m *httpMetrics) meter(route string) *meter {
	requests := m.requests.MustCurryWith(prometheus.Labels{"route": route})
	return &meter{requests: requests, ok: requests.WithLabelValues("200"), seconds: m.seconds.WithLabelValues(route)}
}

func (m *meter) count(status int) {
	if status == http.StatusOK {
		m.ok.Inc()
		return
	}
	m.requests.WithLabelValues(strconv.Itoa(status)).Inc()
}

// CountRequest counts a request of the route that was answered without the router.
func (r *Route) CountRequest(status int) { r.meter.count(status) }

// Collector is a prometheus.Collector of values that are read at each scrape.
type Collector func(Sampler)

// Describe implements prometheus.Collector, as an unchecked one.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (collect Collector) Collect(out chan<- prometheus.Metric) { collect(out) }

// Sampler takes the values of one scrape.
type Sampler chan<- prometheus.Metric

// Add takes the labels' names, and then their values. A name that ends in _total makes a counter.
func (s Sampler) Add(name, help string, value float64, labels ...string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	half := len(labels) / 2
	description := prometheus.NewDesc("brisk_"+name, help, labels[:half], nil)
	s <- prometheus.MustNewConstMetric(description, kind, value, labels[half:]...)
}

// OneIf returns a condition as the value of a gauge.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
