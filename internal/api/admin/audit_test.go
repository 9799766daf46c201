package admin_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

// differences returns an audit's as "board/region list product units→units, …".
func differences(audit types.RunAudit) string {
	var texts []string
	for _, d := range audit.Differences {
		text := d.Board + "/" + d.Region + " " + d.List
		for _, entry := range []*types.AuditEntry{d.Run, d.Recomputed} {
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

// driftingShop has the counts of other sales than it has stored, under sound checksums.
func driftingShop(t *testing.T, settings string) *apitest.Shop {
	s, other := apitest.NewShop(t, apitest.PlainDay), apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, "a 9 DE, b 5, c 3, lost 1")
	other.Sell(0, "a 2 DE, b 5, c 3, made-up 4")
	s.Archive()
	s.Stop()
	other.Stop()
	testenv.Must(t, os.Rename(other.Files("state/layer*")[0], s.Files("state/layer*")[0]))
	s.Start(settings)
	testenv.Same(t, s.Top(), "b 5, made-up 4, c 3, a 2")
	return s
}

func TestACorruptedCountIsFoundAndRepairedWhileReadsAndEventsGoOn(t *testing.T) {
	s := driftingShop(t, apitest.PlainDay)
	wrong := s.Audit("live")
	testenv.Same(t, differences(wrong), "default/ best made-up=4 none, default/ best a=2 a=9, default/ best none lost=1, "+
		"default/DE best a=2 a=9")
	testenv.Same(t, []float64{s.Metric("audit_differences"), s.Metric("audit_drift_ratio"), s.Metric("damaged_total")},
		[]float64{4, 4.0 / 6, 0})

	var isDone atomic.Bool
	var using sync.WaitGroup
	sent := 0
	using.Go(func() {
		for ; sent == 0 || !isDone.Load(); sent++ {
			s.SendRows(fmt.Sprintf("sale,m%d,meanwhile,0.001,,,2026-10-10T12:00:00Z\n", sent))
			s.OK("GET /v1/rankings/all", "")
		}
	})
	for range 3 {
		testenv.Same(t, testenv.Decode[types.Run](t, s.OK("POST /v1/rebuild", "")).Live, true)
	}
	isDone.Store(true)
	using.Wait()
	want := fmt.Sprint("meanwhile ", float64(sent)/1000)
	testenv.Contains(t, s.Top(), "a 9, b 5, c 3", "lost 1", want)
	testenv.Same(t, s.Audit("live").Differing, 0)
	testenv.Same(t, s.Metric("audit_drift_ratio"), 0)
	// An earlier run is audited at its own position.
	testenv.Same(t, differences(s.Audit(wrong.RunID)), differences(wrong))
	s.Start(apitest.PlainDay)
	testenv.Contains(t, s.Top(), "a 9, b 5, c 3", want)
}

func TestTheAuditRunsOnceANight(t *testing.T) {
	const settings = apitest.PlainDay + ", checkpoint_every: 2ms, audit: {at: '23:15', max_drift: 0.25}"
	s := driftingShop(t, settings)
	audits := func() int { return strings.Count(s.Logs.String(), "run audited") }
	s.Advance(11*time.Hour + 14*time.Minute)
	s.Start(settings)
	s.Archive()
	testenv.Same(t, audits(), 0)
	s.Advance(time.Minute)
	testenv.Eventually(t, "the run is audited", func() bool { return s.Service.Status().Audit != nil })
	s.Start(settings)
	testenv.Eventually(t, "the result is read", func() bool { return s.Service.Status().Audit != nil })
	testenv.Same(t, []any{audits(), s.Metric("audit_differences"), s.Metric("audit_max_drift_ratio")}, []any{1, 4.0, 0.25})
	// A night that the server has missed is made up for.
	s.Stop()
	s.Advance(30 * time.Hour)
	s.Start(settings)
	testenv.Eventually(t, "the run is audited again", func() bool { return audits() == 2 })
}

func TestARebuildDoesNotTradeSoundCountsForADamagedArchive(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for _, sales := range []string{"first 2", "second 1"} {
		s.Sell(0, sales)
		s.Archive()
		s.Advance(time.Hour)
	}
	s.Run()
	flipByte(t, s.Tables("archive")[0])
	audit := s.Audit("live")
	testenv.Same(t, differences(audit), "default/ best first=2 none")
	testenv.Contains(t, audit.Loss, "batches 1 to 1", "accepted_hour=12", "checksum")
	testenv.Contains(t, s.Call("admin", "POST /v1/rebuild", "").Refused(t, http.StatusConflict, "archive_damaged").Detail, "--force")
	testenv.Same(t, s.Top(), "first 2, second 1")
	s.OK("POST /v1/rebuild", `{"force": true}`)
	testenv.Same(t, s.List("rankings/all"), "second 1")
	audit = s.Audit("live")
	testenv.Same(t, []any{audit.Loss, audit.Differing, s.Archive().Rows, hourlyTable(s)}, []any{"", 0, int64(1), "10-10.13 second 1 1 1"})
	testenv.Must(t, os.Remove(s.Tables("archive")[0]))
	testenv.Contains(t, s.Call("admin", "POST /v1/archive", "").Refused(t, http.StatusConflict, "archive_damaged").Detail, "accepted_hour=13")
}

func TestARunWhoseEventsHaveExpiredIsNotAudited(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay+", archive: {keep: 1h}, audit: {at: off}")
	s.Sell(0, "a 1")
	old := s.Run().RunID
	s.Advance(4 * apitest.Day)
	s.Archive()
	for _, action := range []string{"/audit", "/inputs"} {
		s.Call("admin", "POST /v1/runs/"+old+action, "").Refused(t, http.StatusConflict, "unauditable")
	}
}

func TestABatchJobsOutputIsComparedAndGoesThroughTheChecks(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, movers_min_units: 9999}}, gate: {min_units: 1}")
	s.Sell(0, "a 3, b 2")
	draft := testenv.Decode[types.Run](t, s.OK("POST /v1/runs", `{"draft": true}`))
	testenv.Same(t, []any{apitest.Outcome(draft), s.List("rankings/all"), s.Metric("run_held")}, []any{"held draft", "", 0.0})
	testenv.Contains(t, s.OK("POST /v1/runs/"+draft.RunID+"/inputs", ""), `"shards":[{"position":1,"from":1,"through":1,"rows":2}]`,
		`{"kind":"end"}`)
	against := func(output string) string {
		return differences(testenv.Decode[types.RunAudit](t, s.OK("POST /v1/runs/audit", output)))
	}
	load := func(query, output string) string {
		return apitest.Outcome(testenv.Decode[types.Run](t, s.OK("POST /v1/runs/load"+query, output)))
	}
	right, misordered := apitest.JobOutput(draft.RunID, "a 3", "b 2"), apitest.JobOutput(draft.RunID, "b 2", "a 3")
	testenv.Same(t, against(right), "")
	testenv.Same(t, against(apitest.JobOutput(draft.RunID, "a 4", "b 2")), "default/ best a=3 a=4")
	testenv.Same(t, against(misordered), "default/ best a=3 b=2, default/ best b=2 a=3")
	testenv.Same(t, against(strings.Replace(right[:strings.LastIndex(right, "{")], `"lists": 2`, `"lists": 1`, 1)), "default/ best b=2 none")

	testenv.Same(t, load("", misordered), "held batch")
	var twenty, others []string
	for i := range 20 {
		twenty, others = append(twenty, fmt.Sprint("p", i, " ", 30-i)), append(others, fmt.Sprint("q", i, " ", 30-i))
	}
	testenv.Same(t, load("", apitest.JobOutput(draft.RunID, twenty...)), "published")
	testenv.Same(t, load("", apitest.JobOutput(draft.RunID, others...)), "held shift")
	testenv.Same(t, load("?force=true", right), "published")
	testenv.Same(t, []any{s.List("rankings/all"), s.Audit("live").Differing}, []any{"a 3, b 2", 0})

	s.OK("PUT /v1/catalog/products", "product_id,hidden\nz,yes\n")
	s.Run()
	testenv.Same(t, load("", right), "held order")

	// The draft outlasts the runs that are made while the job works, and the job's result does not replace them.
	s.Sell(0, "c 1")
	for range 6 {
		s.Run()
	}
	testenv.Same(t, load("", right), "held order")
	for output, cause := range map[string]string{
		"": "does not begin", right[:len(right)-90]: "cannot be read", right[:strings.LastIndex(right, "{")]: "2 totals and 2 rows",
		right + right: "2 totals and 2 rows",
		strings.Replace(right, `"version": 1`, `"version": 99`, 1): "version 99",
		strings.Replace(right, "default", "other", 1):              `no board "other"`,
		strings.Replace(right, `"main"`, `"fallback"`, 1):          "no view", strings.Replace(right, `"all"`, `"none"`, 1): "cannot have",
		strings.Replace(right, `"score": 3`, `"score": 1e99`, 1): "limit",
	} {
		testenv.Contains(t, s.Call("admin", "POST /v1/runs/load", output).Refused(t, http.StatusUnprocessableEntity, "invalid_batch").Detail,
			cause)
	}
	s.Call("admin", "POST /v1/runs/load", apitest.JobOutput("gone")).Refused(t, http.StatusNotFound, "unknown_run")
	testenv.Same(t, s.List("rankings/all"), "a 3, b 2, c 1")
}

func TestARebuildLeavesNoBacklogOfWhatCountingHadNotReached(t *testing.T) {
	s, isStuck := apitest.SlowShop(t, apitest.PlainDay+", lag_deadline: 10ms")
	isStuck.Store(true)
	s.Sell(0, "a 1")
	s.Sell(0, "b 2")
	time.AfterFunc(100*time.Millisecond, func() { isStuck.Store(false) })
	s.OK("POST /v1/rebuild", "")
	testenv.Eventually(t, "the backlog is gone", func() bool { return s.Service.Status().BacklogBytes == 0 })
	testenv.Same(t, s.Top(), "b 2, a 1")
}

func TestTextThatIsNotUTF8NeverReachesTheArchive(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const rows = "order_id,product_id,units,ts\n1,mug,2,2026-10-10\n"
	s.Call("ingest", "POST /v1/events?set=region=K%F6ln", rows, "Content-Type", "text/csv").Refused(t, http.StatusBadRequest,
		"invalid_parameter")
	s.OK("POST /v1/events?set=region=K%C3%B6ln", rows, "Content-Type", "text/csv")
	s.Run()
	testenv.Same(t, []any{s.List("rankings/all?region=K%C3%B6ln"), s.Audit("live").Differing}, []any{"mug 2", 0})
	var batch order.Batch
	batch.Add(&order.Event{Type: order.Cancel, OrderID: "\xff"})
	testenv.Contains(t, s.Post(types.BatchType, string(batch.Bytes())).Refused(t, http.StatusUnprocessableEntity, "invalid_events").Detail,
		"not UTF-8")
}
