package api_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/order"
)

// differences returns an audit's as "board/region list product units→units, …".
func differences(audit api.RunAudit) string {
	var texts []string
	for _, d := range audit.Differences {
		text := d.Board + "/" + d.Region + " " + d.List
		for _, entry := range []*api.AuditEntry{d.Run, d.Recomputed} {
			if entry == nil {
				text += " none"
			} else {
				text += fmt.Sprintf(" %s=%s", entry.ProductID, entry.Units)
			}
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}

func (s *shop) audit(id string) api.RunAudit {
	s.t.Helper()
	return decode[api.RunAudit](s.t, s.ok("POST /v1/runs/"+id+"/audit", ""))
}

// driftingShop has the counts of other sales than it has stored, under sound checksums.
func driftingShop(t *testing.T, settings string) *shop {
	s, other := newShop(t, plainDay), newShop(t, plainDay)
	s.sell(0, "a 9 DE, b 5, c 3, lost 1")
	other.sell(0, "a 2 DE, b 5, c 3, made-up 4")
	s.archive()
	s.stop()
	other.stop()
	must(t, os.Rename(other.files("state/layer*")[0], s.files("state/layer*")[0]))
	s.start(settings)
	same(t, s.top(), "b 5, made-up 4, c 3, a 2")
	return s
}

func TestACorruptedCountIsFoundAndRepairedWhileReadsAndEventsGoOn(t *testing.T) {
	s := driftingShop(t, plainDay)
	wrong := s.audit("live")
	same(t, differences(wrong), "default/ best made-up=4 none, default/ best a=2 a=9, default/ best none lost=1, default/DE best a=2 a=9")
	same(t, []float64{s.metric("audit_differences"), s.metric("audit_drift_ratio"), s.metric("damaged_total")}, []float64{4, 4.0 / 6, 0})

	var isDone atomic.Bool
	var using sync.WaitGroup
	sent := 0
	using.Go(func() {
		for ; sent == 0 || !isDone.Load(); sent++ {
			s.sendRows(fmt.Sprintf("sale,m%d,meanwhile,0.001,,,2026-10-10T12:00:00Z\n", sent))
			s.ok("GET /v1/rankings/all", "")
		}
	})
	for range 3 {
		same(t, decode[api.Run](t, s.ok("POST /v1/rebuild", "")).Live, true)
	}
	isDone.Store(true)
	using.Wait()
	want := fmt.Sprint("meanwhile ", float64(sent)/1000)
	contains(t, s.top(), "a 9, b 5, c 3", "lost 1", want)
	same(t, s.audit("live").Differing, 0)
	same(t, s.metric("audit_drift_ratio"), 0)
	// An earlier run is audited at its own position.
	same(t, differences(s.audit(wrong.RunID)), differences(wrong))
	s.start(plainDay)
	contains(t, s.top(), "a 9, b 5, c 3", want)
}

func TestTheAuditRunsOnceANight(t *testing.T) {
	const settings = plainDay + ", checkpoint_every: 2ms, audit: {at: '23:15', max_drift: 0.25}"
	s := driftingShop(t, settings)
	audits := func() int { return strings.Count(s.logs.String(), "run audited") }
	s.advance(11*time.Hour + 14*time.Minute)
	s.start(settings)
	s.archive()
	same(t, audits(), 0)
	s.advance(time.Minute)
	eventually(t, "the run is audited", func() bool { return s.service.Status().Audit != nil })
	s.start(settings)
	eventually(t, "the result is read", func() bool { return s.service.Status().Audit != nil })
	same(t, []any{audits(), s.metric("audit_differences"), s.metric("audit_max_drift_ratio")}, []any{1, 4.0, 0.25})
	// A night that the server has missed is made up for.
	s.stop()
	s.advance(30 * time.Hour)
	s.start(settings)
	eventually(t, "the run is audited again", func() bool { return audits() == 2 })
}

func TestARebuildDoesNotTradeSoundCountsForADamagedArchive(t *testing.T) {
	s := newShop(t, plainDay)
	for _, sales := range []string{"first 2", "second 1"} {
		s.sell(0, sales)
		s.archive()
		s.advance(time.Hour)
	}
	s.run()
	flipByte(t, s.tables("archive")[0])
	audit := s.audit("live")
	same(t, differences(audit), "default/ best first=2 none")
	contains(t, audit.Loss, "batches 1 to 1", "accepted_hour=12", "checksum")
	contains(t, s.call("admin", "POST /v1/rebuild", "").refused(t, http.StatusConflict, "archive_damaged").Detail, "--force")
	same(t, s.top(), "first 2, second 1")
	s.ok("POST /v1/rebuild", `{"force": true}`)
	same(t, s.list("rankings/all"), "second 1")
	audit = s.audit("live")
	same(t, []any{audit.Loss, audit.Differing, s.archive().Rows, s.hourly()}, []any{"", 0, int64(1), "10-10.13 second 1 1 1"})
	must(t, os.Remove(s.tables("archive")[0]))
	contains(t, s.call("admin", "POST /v1/archive", "").refused(t, http.StatusConflict, "archive_damaged").Detail, "accepted_hour=13")
}

func TestARunWhoseEventsHaveExpiredIsNotAudited(t *testing.T) {
	s := newShop(t, plainDay+", archive: {keep: 1h}, audit: {at: off}")
	s.sell(0, "a 1")
	old := s.run().RunID
	s.advance(4 * day)
	s.archive()
	for _, action := range []string{"/audit", "/inputs"} {
		s.call("admin", "POST /v1/runs/"+old+action, "").refused(t, http.StatusConflict, "unauditable")
	}
}

// jobOutput is what a batch job would write for the board default, given "product units" in rank order.
func jobOutput(runID string, sales ...string) string {
	var totals, lists string
	for i, sale := range sales {
		product, units, _ := strings.Cut(sale, " ")
		shared := fmt.Sprintf(`{"board": "default", "product_id": %q, "units": %q, "score": %s, `, product, units, units)
		totals, lists = totals+shared+`"buyers": 1, "view": "main"}`+"\n", lists+shared+fmt.Sprintf(`"list": "best", "category_id": "all", "rank": %d}`+"\n", i+1)
	}
	return fmt.Sprintf(`{"version": 1, "run_id": %q, "totals": %d, "lists": %[2]d}`+"\n", runID, len(sales)) + totals + lists
}

func TestABatchJobsOutputIsComparedAndGoesThroughTheChecks(t *testing.T) {
	s := newShop(t, "boards: {default: {window: 24h, movers_min_units: 9999}}, gate: {min_units: 1}")
	s.sell(0, "a 3, b 2")
	draft := decode[api.Run](t, s.ok("POST /v1/runs", `{"draft": true}`))
	same(t, []any{outcome(draft), s.list("rankings/all"), s.metric("run_held")}, []any{"held draft", "", 0.0})
	contains(t, s.ok("POST /v1/runs/"+draft.RunID+"/inputs", ""), `"shards":[{"position":1,"from":1,"through":1,"rows":2}]`, `{"kind":"end"}`)
	against := func(output string) string {
		return differences(decode[api.RunAudit](t, s.ok("POST /v1/runs/audit", output)))
	}
	load := func(query, output string) string {
		return outcome(decode[api.Run](t, s.ok("POST /v1/runs/load"+query, output)))
	}
	right, misordered := jobOutput(draft.RunID, "a 3", "b 2"), jobOutput(draft.RunID, "b 2", "a 3")
	same(t, against(right), "")
	same(t, against(jobOutput(draft.RunID, "a 4", "b 2")), "default/ best a=3 a=4")
	same(t, against(misordered), "default/ best a=3 b=2, default/ best b=2 a=3")
	same(t, against(strings.Replace(right[:strings.LastIndex(right, "{")], `"lists": 2`, `"lists": 1`, 1)), "default/ best b=2 none")

	same(t, load("", misordered), "held batch")
	var twenty, others []string
	for i := range 20 {
		twenty, others = append(twenty, fmt.Sprint("p", i, " ", 30-i)), append(others, fmt.Sprint("q", i, " ", 30-i))
	}
	same(t, load("", jobOutput(draft.RunID, twenty...)), "published")
	same(t, load("", jobOutput(draft.RunID, others...)), "held shift")
	same(t, load("?force=true", right), "published")
	same(t, []any{s.list("rankings/all"), s.audit("live").Differing}, []any{"a 3, b 2", 0})

	s.ok("PUT /v1/catalog/products", "product_id,hidden\nz,yes\n")
	s.run()
	same(t, load("", right), "held order")

	// The draft outlasts the runs that are made while the job works, and the job's result does not replace them.
	s.sell(0, "c 1")
	for range 6 {
		s.run()
	}
	same(t, load("", right), "held order")
	for output, cause := range map[string]string{
		"": "does not begin", right[:len(right)-90]: "cannot be read", right[:strings.LastIndex(right, "{")]: "2 totals and 2 rows", right + right: "2 totals and 2 rows",
		strings.Replace(right, `"version": 1`, `"version": 99`, 1): "version 99", strings.Replace(right, "default", "other", 1): `no board "other"`,
		strings.Replace(right, `"main"`, `"fallback"`, 1): "no view", strings.Replace(right, `"all"`, `"none"`, 1): "cannot have", strings.Replace(right, `"score": 3`, `"score": 1e99`, 1): "limit",
	} {
		contains(t, s.call("admin", "POST /v1/runs/load", output).refused(t, http.StatusUnprocessableEntity, "invalid_batch").Detail, cause)
	}
	s.call("admin", "POST /v1/runs/load", jobOutput("gone")).refused(t, http.StatusNotFound, "unknown_run")
	same(t, s.list("rankings/all"), "a 3, b 2, c 1")
}

func TestARebuildLeavesNoBacklogOfWhatCountingHadNotReached(t *testing.T) {
	s, isStuck := slowShop(t, plainDay+", lag_deadline: 10ms")
	isStuck.Store(true)
	s.sell(0, "a 1")
	s.sell(0, "b 2")
	time.AfterFunc(100*time.Millisecond, func() { isStuck.Store(false) })
	s.ok("POST /v1/rebuild", "")
	eventually(t, "the backlog is gone", func() bool { return s.service.Status().BacklogBytes == 0 })
	same(t, s.top(), "b 2, a 1")
}

func TestTextThatIsNotUTF8NeverReachesTheArchive(t *testing.T) {
	s := newShop(t, plainDay)
	const rows = "order_id,product_id,units,ts\n1,mug,2,2026-10-10\n"
	s.call("ingest", "POST /v1/events?set=region=K%F6ln", rows, "Content-Type", "text/csv").refused(t, http.StatusBadRequest, "invalid_parameter")
	s.ok("POST /v1/events?set=region=K%C3%B6ln", rows, "Content-Type", "text/csv")
	s.run()
	same(t, []any{s.list("rankings/all?region=K%C3%B6ln"), s.audit("live").Differing}, []any{"mug 2", 0})
	var batch order.Batch
	batch.Add(&order.Event{Type: order.Cancel, OrderID: "\xff"})
	contains(t, s.post(api.BatchType, string(batch.Bytes())).refused(t, http.StatusUnprocessableEntity, "invalid_events").Detail, "not UTF-8")
}
