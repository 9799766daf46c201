package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

const (
	// LinesType is the media type of JSON Lines.
	LinesType = "application/x-ndjson"
	// LiveRun stands for that run's id, in the path of an audit or of a job's inputs.
	LiveRun = "live"
)

func (a *API) batchRoutes() []*route {
	post := func(path, name, summary string, r route) *route {
		r.method, r.path, r.name, r.summary, r.scope, r.slots = http.MethodPost, path, name, summary, config.ScopeAdmin, make(chan struct{}, 4)
		return &r
	}
	return []*route{
		post("/v1/archive", "archiveNow", "Archive all accepted events now", route{reply: Archive{}, handle: a.archiveNow}),
		post("/v1/names/purge", "purgeNames", "Forget the product names that sales have supplied, and make a run", route{reply: Run{}, handle: a.purgeNames}),
		post("/v1/buyers/erase", "eraseBuyers", "Remove buyers' ids from all that is stored", route{body: EraseRequest{}, reply: Erased{}, handle: a.eraseBuyers}),
		post("/v1/rebuild", "rebuild", "Replace the live state from the archive, and make a run", route{body: RebuildRequest{}, reply: Run{}, handle: a.rebuild}),
		post("/v1/runs/{id}/audit", "auditRun", "Count a run again from the archive", route{reply: RunAudit{}, handle: a.auditRun}),
		post("/v1/runs/{id}/inputs", "getJobInputs", "What a batch job needs to count a run", route{produces: []string{LinesType}, handle: a.jobInputs}),
		post("/v1/runs/audit", "auditJob", "Compare a batch job's output with its run", route{accepts: []string{LinesType}, reply: RunAudit{}, handle: a.auditJob}),
		post("/v1/runs/load", "loadJob", "Make a run of a batch job's output", route{accepts: []string{LinesType}, parameters: []string{"force"}, reply: Run{}, handle: a.loadJob}),
	}
}

// Archive sums up the archive.
type Archive struct {
	Position int64 `json:"log_position"`
	Files    int   `json:"files"`
	Rows     int64 `json:"rows"`
}

// RebuildRequest is the body of a request for a rebuild.
type RebuildRequest struct {
	Force bool `json:"force,omitempty" doc:"Go ahead though some stored events cannot be read."`
}

// RunAudit is how a run differs from a second count of its events.
type RunAudit struct {
	RunID       string            `json:"run_id"`
	Compared    int               `json:"compared" doc:"The entries of either, in all boards, regions and lists."`
	Differing   int               `json:"differing"`
	Differences []Difference      `json:"differences" doc:"The first 10,000 of them."`
	Skipped     map[string]string `json:"skipped,omitempty" doc:"The boards that were not compared, and why."`
	Loss        string            `json:"loss,omitempty" doc:"Stored events that could not be read, and that the second count lacks."`
	Seconds     float64           `json:"seconds"`
}

// Difference is one entry as the run has it, and as the second count does.
type Difference struct {
	Board      string      `json:"board"`
	Region     string      `json:"region,omitempty"`
	List       string      `json:"list" enum:"best,fallback,movers,new"`
	Window     string      `json:"window,omitempty" doc:"Which fallback window, where the list is fallback."`
	CategoryID string      `json:"category_id"`
	Run        *AuditEntry `json:"run,omitempty" doc:"Absent where only the second count has the entry."`
	Recomputed *AuditEntry `json:"recomputed,omitempty" doc:"Absent where only the run has it."`
}

// AuditEntry is a product in a list. The last three fields are a mover's.
type AuditEntry struct {
	ProductID string      `json:"product_id"`
	Rank      int         `json:"rank"`
	Units     json.Number `json:"units"`
	Score     json.Number `json:"score"`
	Buyers    int         `json:"buyers,omitempty" doc:"Distinct buyers, as far as the board counts them."`
	Gain      json.Number `json:"gain,omitempty"`
	OldRank   int         `json:"old_rank,omitempty"`
	NewRank   int         `json:"new_rank,omitempty"`
}

func auditEntry(e *run.Entry) *AuditEntry {
	if e == nil {
		return nil
	}
	entry := &AuditEntry{e.ProductID, e.Rank, report.UnitsNumber(e.Units), report.ScoreNumber(e.Score), e.Buyers, "", e.Move.OldRank, e.Move.NewRank}
	if e.Move.Gain != (run.Entry{}).Move.Gain {
		entry.Gain = json.Number(e.Move.Gain.String())
	}
	return entry
}

func (c *call) replyWithAudit(audit *ranking.Audit, err error) error {
	if err != nil {
		return err
	}
	reply := RunAudit{audit.RunID, audit.Compared, audit.Differing, []Difference{}, audit.Skipped, audit.Loss, float64(audit.Ended-audit.Started) / 1000}
	for _, d := range audit.Differences {
		reply.Differences = append(reply.Differences, Difference{d.Board, d.Region, d.List, d.Window, d.CategoryID, auditEntry(d.Run), auditEntry(d.Second)})
	}
	return c.reply(reply)
}

func (a *API) archiveNow(c *call) error {
	c.expectNothing()
	sum, err := a.service.Archive()
	if err != nil {
		return err
	}
	return c.reply(Archive{sum.Position, sum.Files, sum.Rows})
}

func (a *API) rebuild(c *call) error {
	var request RebuildRequest
	if err := c.readJSON(&request, smallBody, strictly); err != nil {
		return err
	}
	record, err := a.service.Rebuild(context.WithoutCancel(c.request.Context()), request.Force)
	return a.replyWithRun(c, record, err)
}

func (a *API) sourceID(c *call) string {
	if c.expectNothing(); c.subject == LiveRun {
		return ""
	}
	return runID(c, a.service.History())
}

func (a *API) auditRun(c *call) error { return c.replyWithAudit(a.service.Audit(a.sourceID(c))) }

func (a *API) auditJob(c *call) error { return c.replyWithAudit(a.service.AuditAgainst(c)) }

func (a *API) jobInputs(c *call) error {
	inputs, err := a.service.Inputs(c.request.Context(), a.sourceID(c))
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(inputs)
	c.header().Set("Content-Type", LinesType)
	c.writeHeader(http.StatusOK)
	if err := inputs.Write(c); err != nil {
		return errors.Join(context.Canceled, err) // only the connection can fail
	}
	return nil
}

func (a *API) loadJob(c *call) error {
	force := cmp.Or(c.query.Get("force"), "false")
	if force != "true" && force != "false" {
		return badParameter("force takes true or false")
	}
	record, err := a.service.Load(c.request.Context(), c, force == "true")
	return a.replyWithRun(c, record, err)
}
