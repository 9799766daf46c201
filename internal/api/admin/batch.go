package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/audit"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

func auditEntry(e *run.Entry) *types.AuditEntry {
	if e == nil {
		return nil
	}
	entry := &types.AuditEntry{
		ProductID: e.ProductID,
		Rank:      e.Rank,
		Units:     report.UnitsNumber(e.Units),
		Score:     report.ScoreNumber(e.Score),
		Buyers:    e.Buyers,
		Gain:      "",
		OldRank:   e.Move.OldRank,
		NewRank:   e.Move.NewRank,
	}
	if e.Move.Gain != (run.Entry{}).Move.Gain {
		entry.Gain = json.Number(e.Move.Gain.String())
	}
	return entry
}

func replyWithAudit(c *route.Call, audit *audit.Result, err error) error {
	if err != nil {
		return err
	}
	reply := types.RunAudit{
		RunID:       audit.RunID,
		Compared:    audit.Compared,
		Differing:   audit.Differing,
		Differences: []types.Difference{},
		Skipped:     audit.Skipped,
		Loss:        audit.Loss,
		Seconds:     float64(audit.Ended-audit.Started) / 1000,
	}
	for _, d := range audit.Differences {
		reply.Differences = append(reply.Differences, types.Difference{
			Board:      d.Board,
			Region:     d.Region,
			List:       d.List,
			Window:     d.Window,
			CategoryID: d.CategoryID,
			Run:        auditEntry(d.Run),
			Recomputed: auditEntry(d.Second),
		})
	}
	c.NoteSubject(reply.RunID)
	c.Note(action.Details{"differing": reply.Differing})
	return c.Reply(reply)
}

func (h *Handler) archiveNow(c *route.Call) error {
	c.ClearDeadlines()
	sum, err := h.service.Archive()
	if err != nil {
		return err
	}
	c.Note(action.Details{"log_position": sum.Position})
	return c.Reply(types.Archive{Position: sum.Position, Files: sum.Files, Rows: sum.Rows})
}

func (h *Handler) rebuild(c *route.Call) error {
	var request types.RebuildRequest
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	h.intendRun(c, action.Details{"force": request.Force})
	record, err := h.service.Rebuild(context.WithoutCancel(c.Request.Context()), request.Force)
	return h.replyWithRun(c, record, err)
}

func (h *Handler) sourceID(c *route.Call) string {
	c.ClearDeadlines()
	if c.ID == types.LiveRun {
		return ""
	}
	return types.ResolveRunID(c.ID, h.service.Runs.History())
}

func (h *Handler) auditRun(c *route.Call) error {
	audit, err := h.service.Auditor.Audit(h.sourceID(c))
	return replyWithAudit(c, audit, err)
}

func (h *Handler) auditJob(c *route.Call) error {
	audit, err := h.service.Auditor.AuditAgainst(c)
	return replyWithAudit(c, audit, err)
}

func (h *Handler) jobInputs(c *route.Call) error {
	var scope refcount.Scope
	defer scope.Release()
	inputs, err := h.service.Auditor.Inputs(c.Request.Context(), h.sourceID(c), &scope)
	if err != nil {
		return err
	}
	c.Header().Set("Content-Type", types.LinesType)
	c.WriteHeader(http.StatusOK)
	if err := inputs.Write(c); err != nil {
		return errors.Join(context.Canceled, err) // only the connection can fail
	}
	return nil
}

func (h *Handler) loadJob(c *route.Call) error {
	force := cmp.Or(c.Query.Get("force"), "false")
	if force != "true" && force != "false" {
		return route.BadParameter("force takes true or false")
	}
	h.intendRun(c, action.Details{"force": force == "true"})
	record, err := h.service.Auditor.Load(c, force == "true")
	return h.replyWithRun(c, record, err)
}
