package admin

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

func runOf(record *run.Record, history *run.History) types.Run {
	isLive := record.ID == history.Live
	heldBoards := map[string]string{}
	for name, source := range record.Sources {
		if source.Run != record.ID {
			heldBoards[name] = source.Run
		}
	}
	return types.Run{
		RunID: record.ID,
		State: record.State,
		Live:  isLive,
		Pinned: isLive &&
			history.Pinned,
		Partial:    record.Partial,
		ComputedAt: types.ComputedAt(&record.Manifest),
		CreatedAt:  record.Created.String(),
		Checks:     record.Checks,
		Position:   record.Position,
		ComparedTo: record.Compare,
		LoadedFor:  record.LoadedFor,
		HeldBoards: heldBoards,
		Catalog:    record.Catalog,
		Boards:     record.Boards,
	}
}

func (h *Handler) listRuns(c *route.Call) error {
	history := h.service.Runs.History()
	runs := make([]types.Run, len(history.Runs))
	for i := range runs {
		runs[i] = runOf(&history.Runs[i], history)
	}
	return c.Reply(types.Runs{Runs: runs})
}

func (h *Handler) getRun(c *route.Call) error {
	history := h.service.Runs.History()
	record := history.Find(types.ResolveRunID(c.ID, history))
	if record == nil {
		return serving.ErrUnknownRun
	}
	return c.Reply(runOf(record, history))
}

func (h *Handler) replyWithRun(c *route.Call, record *run.Record, err error) error {
	if err != nil {
		return err
	}
	made := runOf(record, h.service.Runs.History())
	c.NoteSubject(made.RunID)
	c.Note(action.Details{"state": made.State, "pinned": made.Pinned})
	return c.Reply(made)
}

// intendRun records a call that may replace the live run, with the run that it would replace.
func (h *Handler) intendRun(c *route.Call, details action.Details) {
	history := h.service.Runs.History()
	details["live_before"] = history.Live
	details["pinned_before"] = history.Pinned
	c.Intend(details)
}

func (h *Handler) makeRun(c *route.Call) error {
	var request types.RunRequest
	if err := c.ReadJSON(&request, route.SmallBody,
		json.JoinOptions(route.Strictly, jsontext.AllowDuplicateNames(true))); err != nil {
		return err
	}
	wanted := coordinator.Request{Force: request.Force && !request.Draft, IsDraft: request.Draft}
	h.intendRun(c, action.Details{"force": wanted.Force, "draft": wanted.IsDraft})
	record, err := h.service.Leader.Run(c.Request.Context(), wanted)
	return h.replyWithRun(c, record, err)
}

func (h *Handler) publishRun(c *route.Call) error {
	c.ClearDeadlines()
	h.intendRun(c, action.Details{})
	record, err := h.service.Runs.Publish(c.Request.Context(), c.ID)
	return h.replyWithRun(c, record, err)
}

func (h *Handler) resumeRuns(c *route.Call) error {
	c.ClearDeadlines()
	h.intendRun(c, action.Details{})
	if err := h.service.Runs.Resume(c.Request.Context()); err != nil {
		return err
	}
	record, err := h.service.Leader.Run(c.Request.Context(), coordinator.Request{})
	return h.replyWithRun(c, record, err)
}
