package api

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/run"
)

type metrics struct {
	Options
	streams            *streams
	connections        *connections
	handler            http.Handler
	requests, refusals *prometheus.CounterVec
	seconds            *prometheus.HistogramVec
	// These count the events of refused requests.
	invalid, future, withOthers atomic.Int64
	isReloadFailing             atomic.Bool
}

func newMetrics(options Options, open *streams, all *connections) *metrics {
	m := &metrics{
		Options: options, streams: open, connections: all,
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "brisk_http_requests_total", Help: "Requests, by route and status."}, []string{"route", "status"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "brisk_http_refusals_total", Help: "Refused requests, by the problem's code."}, []string{"code"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "brisk_http_request_seconds", Help: "The time of the requests that were not answered from the cache.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, []string{"route"}),
	}
	// An alert sees a counter rise only if it was there before.
	for _, code := range []string{"disk_full", "internal", "unavailable", string(refusal.Overloaded)} {
		m.refusals.WithLabelValues(code)
	}
	registry := prometheus.NewRegistry()
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:`)})
	registry.MustRegister(m, m.requests, m.refusals, m.seconds, collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) serve(c *call) error {
	c.status = http.StatusOK
	m.handler.ServeHTTP(c.writer, c.request)
	return nil
}

func (m *metrics) countBad(bad *faults, good int) {
	if bad.count > 0 {
		m.invalid.Add(int64(bad.count - bad.future))
		m.future.Add(int64(bad.future))
		m.withOthers.Add(int64(good))
	}
}

// meter holds one route's metrics, so that a request looks up no label.
type meter struct {
	requests *prometheus.CounterVec
	ok       prometheus.Counter
	seconds  prometheus.Observer
}

func (m *metrics) meter(route string) *meter {
	requests := m.requests.MustCurryWith(prometheus.Labels{"route": route})
	return &meter{requests, requests.WithLabelValues("200"), m.seconds.WithLabelValues(route)}
}

func (m *meter) count(status int) {
	if status == http.StatusOK {
		m.ok.Inc()
	} else {
		m.requests.WithLabelValues(strconv.Itoa(status)).Inc()
	}
}

// Describe implements prometheus.Collector, as an unchecked one.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	status := m.Service.Status()
	m.collectIngest(sampler(out), &status)
	m.collectRuns(sampler(out), &status)
	m.collectStorage(sampler(out), &status)
	collectAudit(sampler(out), &status)
	sampler(out).add("connections", "Open connections.", float64(m.connections.count()))
	sampler(out).add("connections_closed_total", "Connections that were closed to keep within max_connections.", float64(m.connections.closed.Load()))
	m.collectProcess(sampler(out))
	sampler(out).add("connections_over_budget_total", "Connections that were closed since unfinished requests held too much memory.",
		float64(m.connections.budget.closed.Load()))
	m.collectTrending(sampler(out))
	m.collectSales(sampler(out))
	m.collectOutbox(sampler(out))
}

type sampler chan<- prometheus.Metric

// add takes the labels' names, and then their values. A name that ends in _total makes a counter.
func (s sampler) add(name, help string, value float64, label ...string) {
	kind, half := prometheus.GaugeValue, len(label)/2
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("brisk_"+name, help, label[:half], nil), kind, value, label[half:]...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (m *metrics) collectIngest(s sampler, status *ranking.Status) {
	s.add("events_accepted_total", "Events that were stored.", float64(status.Accepted))
	for reason, count := range map[string]int64{
		"invalid": m.invalid.Load(), "future": m.future.Load(), "beside_a_bad_one": m.withOthers.Load(), "late": status.Late, "over_limit": status.Uncounted,
	} {
		s.add("events_dropped_total", "Events that were refused, or stored but not ranked.", float64(count), "reason", reason)
	}
	for reason, count := range map[string]int64{
		"repeat": status.Ignored.Repeats, "conflict": status.Ignored.Conflicts, "ahead": status.Ignored.AfterCut,
		"unmatched_return": status.Ignored.Unmatched, "stray_cancel": status.Ignored.StrayCancels,
	} {
		s.add("lines_ignored", "Remembered lines that had no effect on the last run.", float64(count), "reason", reason)
	}
	for stage, position := range map[string]int64{"accepted": status.Appended, "counted": status.Counted, "checkpointed": status.Checkpointed, "archived": status.Archived} {
		s.add("log_position", "The last batch that has reached each stage.", float64(position), "stage", stage)
	}
	s.add("lag_seconds", "How long the oldest batch that is not yet counted has waited.", status.Lag.Seconds())
	s.add("backlog_bytes", "Accepted events that wait to be counted.", float64(status.BacklogBytes))
	s.add("lines_remembered", "Lines and facts within the horizon.", float64(status.RememberedRows))
	s.add("rebuilding", "1 while a longer window is being rebuilt.", oneIf(status.IsRebuilding))
}

func (m *metrics) collectRuns(s sampler, status *ranking.Status) {
	for _, state := range []run.State{run.Published, run.Held} {
		s.add("runs_total", "Runs that were made.", float64(status.Runs[state]), "state", string(state))
	}
	s.add("run_duration_seconds", "The time that the last run took.", status.LastRunTime.Seconds())
	s.add("run_stale_after_seconds", "The setting ranking.stale_after.", status.StaleAfter.Seconds())
	s.add("run_pinned", "1 while a run is pinned.", oneIf(status.IsPinned))
	hasFailed := status.Newest != nil && len(run.Failed(status.Newest.Checks)) > 0
	s.add("run_held", "1 if the newest run or one of its boards is held, and no run is pinned.", oneIf(hasFailed && !status.IsPinned))
	s.add("ready", "1 once a run is loaded.", oneIf(status.Live != nil || m.Service.IsOff() || m.HasOnlyProbes))
	if status.Live == nil || m.HasOnlyProbes && !status.IsLeader {
		return
	}
	s.add("run_age_seconds", "The time since the live run was made.", time.Since(status.Live.Created.UTC()).Seconds())
	s.add("run_partial", "1 if the live run lacks events that had been accepted.", oneIf(status.Live.Partial))
	if live := m.Service.Live(); live != nil {
		for _, name := range live.BoardNames() {
			collectBoard(s, live.Board(name))
		}
	}
	// A currency that holds a run is only in that run, which is not the live one.
	for _, b := range cmp.Or(status.Newest, status.Live).Boards {
		unrated := oneIf(hasRates(b.Rules) || b.Withheld != "") * float64(len(b.Unrated))
		s.add("unrated_currencies", "Currencies whose revenue is not ranked, for want of a rate.", unrated, "board", b.Name)
	}
}

func collectBoard(s sampler, b *ranking.ServedBoard) {
	s.add("board_held", "1 while a board's newest lists have failed a check.", oneIf(b.IsHeld), "board", b.Name)
	served := &run.BoardManifest{}
	if b.Source != nil {
		served = b.Source.Board(b.Name)
		age := time.Since(b.Source.Created.UTC())
		s.add("board_age_seconds", "The time since the lists that a board serves were made.", age.Seconds(), "board", b.Name)
	}
	s.add("ranked_products", "Products in the lists that a board serves, as they were made.", float64(served.Products), "board", b.Name)
	s.add("unlisted_products", "Those of them that the catalog lacks.", float64(served.Unlisted), "board", b.Name)
}

func collectAudit(s sampler, status *ranking.Status) {
	s.add("audit_max_drift_ratio", "The setting ranking.audit.max_drift.", status.MaxDrift)
	if audit := status.Audit; audit != nil {
		if status.IsAuditedNightly {
			s.add("audit_age_seconds", "The time since the last audit against the archive.", time.Since(audit.Ended.UTC()).Seconds())
		}
		s.add("audit_duration_seconds", "The time that the last audit took.", float64(audit.Ended-audit.Started)/1000)
		s.add("audit_differences", "The entries that differed in it.", float64(audit.Differing))
		s.add("audit_drift_ratio", "Their share of all that were compared.", audit.Drift())
	}
}

func hasRates(rules map[string]string) bool {
	for rule := range rules {
		if strings.HasPrefix(rule, "rates.") {
			return true
		}
	}
	return false
}

func (m *metrics) collectStorage(s sampler, status *ranking.Status) {
	if m.Measure != nil {
		m.Measure(func(name, help string, value float64) { s.add(name, help, value) })
	}
	s.add("build_info", "1, with the version.", 1, "version", m.Version)
	s.add("catalog_products", "Products in the catalog.", float64(status.CatalogProducts))
	s.add("catalog_refresh_failing", "1 if the catalog's last refresh has failed.", oneIf(m.IsRefreshFailing()))
	s.add("damaged_total", "Stored files and records that were found damaged or missing.", float64(status.Damaged))
	s.add("lost_batches", "Accepted batches that could not be read back.", float64(status.LostBatches))
	for _, task := range ranking.Tasks {
		s.add("task_failures_total", "Failures of background work.", float64(status.Failures[task]), "task", string(task))
	}
	for _, folder := range ranking.Folders {
		s.add("disk_bytes", "The size of each of the data folder's subfolders.", float64(status.DiskBytes[folder]), "folder", folder)
	}
}
