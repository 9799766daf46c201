package admin

import (
	"net/http"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/rewriter"
)

func (h *Handler) importRoutes() []*route.Route {
	return []*route.Route{
		{
			Method: http.MethodGet, Path: "/v1/imports", Name: "listImports", Summary: "The last imports, newest first",
			Scope: config.ScopeRead, Reply: types.Imports{}, Handle: h.listImports, Slots: make(chan struct{}, 16),
		},
		{
			Method:  http.MethodPost,
			Path:    "/v1/imports/{id}/undo",
			Name:    "undoImport",
			Summary: "Take an import back for good",
			Scope:   config.ScopeAdmin,
			Body:    types.UndoRequest{},
			Reply:   types.Undone{},
			Handle:  h.undoImport,
			Slots:   make(chan struct{}, 4),
		},
	}
}

func importOf(i *ingest.Import) types.Import {
	return types.Import{
		ID:      i.ID,
		SentAt:  i.At.String(),
		State:   i.State,
		Files:   i.Files,
		Events:  i.Events,
		Catalog: i.HasCatalog,
	}
}

func (h *Handler) listImports(c *route.Call) error {
	listed, err := h.service.Imports.All(c.Request.Context())
	if err != nil {
		return err
	}
	reply := types.Imports{Imports: []types.Import{}}
	for i := range listed {
		reply.Imports = append(reply.Imports, importOf(&listed[i]))
	}
	return c.Reply(reply)
}

func (h *Handler) undoImport(c *route.Call) error {
	var request types.UndoRequest
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	options := rewriter.UndoOptions{KeepsCatalog: request.KeepCatalog, DropsPatches: request.Force}
	c.Intend(action.Details{"keep_catalog": request.KeepCatalog, "force": request.Force})
	undone, err := h.service.Rewriter.UndoImport(c.Request.Context(), c.ID, options)
	if err != nil {
		return err
	}
	c.NoteSubject(undone.Import.ID)
	c.Note(action.Details{
		"files": undone.Import.Files, "events": undone.Import.Events,
		"already_undone": undone.IsRepeat, "catalog_restored": undone.IsCatalogRestored,
	})
	return c.Reply(types.Undone{
		Import: importOf(&undone.Import), AlreadyUndone: undone.IsRepeat, CatalogRestored: undone.IsCatalogRestored,
		Run: runOf(undone.Run, h.service.Runs.History()),
	})
}
