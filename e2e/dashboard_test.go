//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
)

// dashboard is deploy/grafana/brisk.json, on a Prometheus that scrapes some servers.
type dashboard struct {
	t          *testing.T
	prometheus *testenv.Prometheus
	// at is the moment that all queries ask about, so that a later scrape that times out cannot change an answer.
	at time.Time

	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Datasource  struct{ UID string }
		Targets     []struct{ Expr, LegendFormat string }
	}
}

var (
	// withVariables does what Grafana does to a query.
	withVariables  = strings.NewReplacer("$job", "brisk", "$sale", ".+", "$__rate_interval", "1m").Replace
	seriesSelector = regexp.MustCompile(`\w+\{job="brisk"[^}]*\}`)
	labelMatcher   = regexp.MustCompile(`(\w+)(?:=|!=|=~|!~)"`)
	labelGrouping  = regexp.MustCompile(`(?:by|ignoring) \(([^)]*)\)`)
	legendLabel    = regexp.MustCompile(`\{\{(\w+)\}\}`)
	labelValues    = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
)

func openDashboard(t *testing.T, servers ...*process) *dashboard {
	var targets []string
	for _, server := range servers {
		targets = append(targets, strings.TrimPrefix(server.url, "http://"))
	}
	d := decode[*dashboard](t, doc(t, "deploy/grafana/brisk.json"))
	d.t = t
	d.prometheus = testenv.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: brisk, authorization: {credentials: %s}, static_configs: [{targets: ['%s']}]}]
`, testenv.Root()+"/deploy/prometheus/alerts.yaml", adminToken, strings.Join(targets, "', '")))
	return d
}

func (d *dashboard) query(expression string) []testenv.Sample {
	return d.prometheus.Query(expression, d.at)
}

// watchADrop has Ann buy one of five units, and keeps the server busy until every rate has data and an alert fires.
func (d *dashboard) watchADrop(server *process) {
	server.ok("PUT /v1/catalog/products", randomCatalog)
	server.cli("sale", "create", "drop", "--item", "a:5:9.90", "--opens-at", "now", "--order", "fifo",
		"--challenge", "none")
	pass := server.enter("drop", records(d.t, server.cli("sale", "invite", "drop", "ann"))[1][1], "laptop", "a")
	confirm := "POST /v1/holds/" + server.awaitState("drop", pass, entry.Holding).Hold.ID + "/confirm"
	server.ok(confirm, `{"payment_id": "first"}`)
	round := 0
	eventually(d.t, "Prometheus has seen the servers work", func() bool {
		round++
		server.ok("POST /v1/events", saleOf(round, "p2"))
		server.ok("POST /v1/runs", `{"force": true}`)
		server.ok("GET /v1/rankings/all", "")
		server.tryAs(pass, "POST /v1/sales/drop/entries", `{"device": "another"}`)
		// A further payment is refused, which is what BriskRefundRequired is about.
		server.try(confirm, fmt.Sprintf(`{"payment_id": "further-%d"}`, round))
		time.Sleep(200 * time.Millisecond)
		// Every scrape that began by then has ended.
		d.at = time.Now().Add(-2 * time.Second)
		return len(d.query(`ALERTS{alertname="BriskRefundRequired"} and on () min(up) == 1 and on () `+
			`min(count_over_time(brisk_board_age_seconds[1m])) > 2 and on () brisk_sale_refusals_total`)) > 0
	})
}

// labelsOf returns the names of the labels that an expression's results have.
func (d *dashboard) labelsOf(expression string) (names []string) {
	for _, sample := range d.query(expression) {
		for name := range sample.Labels {
			names = append(names, name)
		}
	}
	return names
}

// checkQuery wants a number from a query, series from each of its selectors, and every label that it names.
func (d *dashboard) checkQuery(panel, query, legend string) {
	want := func(labels, among []string) {
		for _, label := range labels {
			if !slices.Contains(among, label) {
				d.t.Errorf("%s: there is no series with the label %s in %s", panel, label, query)
			}
		}
	}
	if !slices.ContainsFunc(d.query(query), func(s testenv.Sample) bool { return s.Value[1] != "NaN" }) {
		d.t.Errorf("%s: there is no data for %s", panel, query)
	}
	if strings.Contains(seriesSelector.ReplaceAllString(query, ""), "brisk_") {
		d.t.Errorf("%s: a metric is not limited to the job in %s", panel, query)
	}
	var selected []string
	for _, selector := range seriesSelector.FindAllString(query, -1) {
		labels := d.labelsOf(selector)
		want(captures(labelMatcher, selector), labels)
		selected = append(selected, labels...)
	}
	for _, list := range captures(labelGrouping, query) {
		want(strings.Split(list, ", "), selected)
	}
	want(captures(legendLabel, legend), d.labelsOf(query))
}

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// check holds every query to checkQuery, except that those of the idle rows need only be valid.
func (d *dashboard) check(idleRows ...string) {
	for _, variable := range d.Templating.List {
		if variable.Type == "query" {
			parts := labelValues.FindStringSubmatch(withVariables(variable.Query))
			testenv.Same(d.t, slices.Contains(d.labelsOf(parts[1]), parts[2]), true)
		}
	}
	var row string
	shown := map[string]any{}
	for _, panel := range d.Panels {
		if panel.Type == "row" {
			row = panel.Title
			continue
		}
		testenv.Same(d.t, panel.Datasource.UID, "${datasource}")
		for _, target := range panel.Targets {
			query := withVariables(target.Expr)
			if samples := d.query(query); len(samples) == 1 {
				shown[panel.Title+": "+target.LegendFormat] = samples[0].Value[1]
			}
			if !slices.Contains(idleRows, row) {
				d.checkQuery(panel.Title, query, target.LegendFormat)
			}
		}
	}
	// These are the same however many servers there are.
	for figure, want := range map[string]string{
		"Units: available": "4", "Units: held": "0", "Units: sold": "1", "Entries: Entries": "1", "Servers: down": "0",
		"Paused or failing: Paused or failing": "0", "Stale or held boards: Stale or held boards": "0",
	} {
		if shown[figure] != want {
			d.t.Errorf("the dashboard shows %v for %q, want %s", shown[figure], figure, want)
		}
	}
}

func TestTheDashboardShowsOneServer(t *testing.T) {
	t.Parallel()
	server := serveIn(t, t.TempDir(), "")
	d := openDashboard(t, server)
	d.watchADrop(server)
	d.check("Cluster", "Kafka topic")
}

func TestTheDashboardShowsACluster(t *testing.T) {
	t.Parallel()
	cluster := newDeployment(t)
	cluster.config = cluster.on("postgres", "valkey", "blob", "partitions: 2, topic: "+cluster.name)
	cluster.produce(saleOf(0, "p1"))
	servers := []*process{cluster.serve("all"), cluster.serve("all")}
	d := openDashboard(t, servers...)
	awaitShards(t, 2, servers...)
	d.watchADrop(servers[0])
	d.check()
}
