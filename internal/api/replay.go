package api

import (
	"io"
	"net/http"
	"strings"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/source"
)

// What brisk replay needs beside the route for events.
const (
	BuyerKeyPath      = "/v1/replay/buyer-key"
	ReplayCatalogPath = "/v1/replay/catalog"
	// CatalogExportType is the media type of a ranking.CatalogExport.
	CatalogExportType = "application/x-tar"
)

// BuyerKey tells whether two servers give an e-mail address the same hash.
type BuyerKey struct {
	Fingerprint string `json:"fingerprint" doc:"The same on servers that have the same key."`
}

// BuyerKeyRequest gives a new server the key of the one whose events it is to get.
type BuyerKeyRequest struct {
	Key string `json:"key" doc:"The text in that server's file buyer-key."`
}

// ReplayedCatalog says that another server's catalog is on disk. It takes effect in the next run.
type ReplayedCatalog struct {
	Products   int  `json:"products" doc:"The products that were taken."`
	Categories int  `json:"categories" doc:"The categories that were taken, besides the root."`
	Listings   int  `json:"listings" doc:"The products and categories that webhooks had told of."`
	KeptOwn    bool `json:"kept_own" doc:"Set if the server had products or categories, which it has kept."`
}

func (a *API) replayRoutes() []*route {
	return []*route{
		{
			method: http.MethodGet, path: BuyerKeyPath, name: "getBuyerKey", summary: "A fingerprint of the key that buyers are hashed with",
			scope: config.ScopeIngest, reply: BuyerKey{}, handle: a.buyerKey,
		},
		{
			method: http.MethodPut, path: BuyerKeyPath, name: "adoptBuyerKey", summary: "Give a server without events another's key",
			scope: config.ScopeAdmin, body: BuyerKeyRequest{}, reply: BuyerKey{}, handle: a.adoptBuyerKey,
		},
		// The files are taken as they were stored, and so only from the admin.
		{
			method: http.MethodPost, path: ReplayCatalogPath, name: "replayCatalog", summary: "Take another server's catalog, as brisk replay sends it",
			scope: config.ScopeAdmin, accepts: []string{CatalogExportType}, reply: ReplayedCatalog{}, handle: a.replayCatalog, slots: make(chan struct{}, 1),
		},
	}
}

func (a *API) buyerKey(c *call) error { return c.reply(BuyerKey{a.service.BuyerKeyFingerprint()}) }

func (a *API) adoptBuyerKey(c *call) error {
	var request BuyerKeyRequest
	if err := c.readJSON(&request, smallBody, strictly); err != nil {
		return err
	}
	// The key's file is read without the white space around it.
	key := strings.TrimSpace(request.Key)
	if key == "" {
		return problemOf(http.StatusBadRequest, "invalid_body", "key is missing; send the text of a data folder's buyer-key")
	}
	if err := a.service.AdoptBuyerKey(c.request.Context(), key); err != nil {
		return err
	}
	return a.buyerKey(c)
}

func (a *API) replayCatalog(c *call) error {
	var body source.Spool
	defer body.Close() //nolint:errcheck // only a copy
	if err := c.spool(&body); err != nil {
		return err
	}
	taken, err := a.service.ReplayCatalog(c.request.Context(), io.NewSectionReader(&body, 0, body.Size()))
	if err != nil {
		return err
	}
	return c.reply(ReplayedCatalog{taken.Products, taken.Categories, taken.Listings, taken.KeptOwn})
}
