package admin

import (
	"io"
	"net/http"
	"strings"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/source"
)

func (h *Handler) replayRoutes() []*route.Route {
	return []*route.Route{
		{
			Method:  http.MethodGet,
			Path:    types.BuyerKeyPath,
			Name:    "getBuyerKey",
			Summary: "A fingerprint of the key that buyers are hashed with",
			Scope:   config.ScopeIngest,
			Reply:   types.BuyerKey{},
			Handle:  h.buyerKey,
		},
		{
			Method:  http.MethodPut,
			Path:    types.BuyerKeyPath,
			Name:    "adoptBuyerKey",
			Summary: "Give a server without events another's key",
			Scope:   config.ScopeAdmin,
			Body:    types.BuyerKeyRequest{},
			Reply:   types.BuyerKey{},
			Handle:  h.adoptBuyerKey,
		},
		// The files are taken as they were stored, and so only from the admin.
		{
			Method:  http.MethodPost,
			Path:    types.ReplayCatalogPath,
			Name:    "replayCatalog",
			Summary: "Take another server's catalog, as brisk replay sends it",
			Scope:   config.ScopeAdmin,
			Accepts: []string{types.CatalogExportType},
			Reply:   types.ReplayedCatalog{},
			Handle:  h.replayCatalog,
			Slots:   make(chan struct{}, 1),
		},
	}
}

func (h *Handler) buyerKey(c *route.Call) error {
	return c.Reply(types.BuyerKey{Fingerprint: h.service.Ingest.BuyerKey.Fingerprint()})
}

func (h *Handler) adoptBuyerKey(c *route.Call) error {
	var request types.BuyerKeyRequest
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	// The key's file is read without the white space around it.
	key := strings.TrimSpace(request.Key)
	if key == "" {
		return route.NewProblem(http.StatusBadRequest, "invalid_body",
			"key is missing; send the text of a data folder's buyer-key")
	}
	if err := h.service.Ingest.BuyerKey.Adopt(c.Request.Context(), key); err != nil {
		return err
	}
	return h.buyerKey(c)
}

func (h *Handler) replayCatalog(c *route.Call) error {
	var body source.Spool
	defer body.Close() //nolint:errcheck // only a copy
	if err := c.CopyCatalog(&body); err != nil {
		return err
	}
	taken, err := h.service.Catalog.Replay(c.Request.Context(), io.NewSectionReader(&body, 0, body.Size()))
	if err != nil {
		return err
	}
	c.Note(action.Details{"products": taken.Products, "categories": taken.Categories})
	return c.Reply(types.ReplayedCatalog{
		Products:   taken.Products,
		Categories: taken.Categories,
		Listings:   taken.Listings,
		KeptOwn:    taken.KeptOwn,
	})
}
