package api

import (
	"net/http"
	"slices"

	"github.com/brisk/brisk/internal/config"
)

const (
	eventsPath = "/v1/events"
	// BatchType is the media type of an order.Batch, which brisk import sends.
	BatchType = "application/vnd.brisk.events"
)

var (
	sheetParameters = []string{"board", "region", "run"}
	pageParameters  = slices.Concat([]string{"limit", "offset"}, sheetParameters)
	tableParameters = []string{"map", "timezone", "date_order", "decimal_mark", "encoding"}
)

func (a *API) routes() []*route {
	read := func(path, name, summary string, parameters []string, reply any, render func(*reading) (any, error)) *route {
		return &route{method: http.MethodGet, path: path, name: name, summary: summary, parameters: parameters, reply: reply, handle: a.serveRead, render: render}
	}
	slots := func(count int) chan struct{} { return make(chan struct{}, count) }
	uploads := newCatalogUploads()
	catalog := func(method, path, name, summary string, change catalogChange) *route {
		return &route{
			method: method, path: path, name: name, summary: summary, scope: config.ScopeIngest, parameters: slices.Concat([]string{"sheet", "skip_bad_rows", "allow_empty"}, tableParameters, importParameters),
			accepts: []string{"text/csv", "application/json", "application/octet-stream"}, reply: CatalogReply{}, handle: a.changeCatalog(uploads, change), slots: uploads.slots,
		}
	}
	return []*route{
		read("/v1/rankings/{category}", "getRanking", "A category's best sellers", pageParameters, Ranking{}, renderRanking),
		read("/v1/bestsellers/{category}", "getBestsellers", "A category's best sellers, in short", pageParameters, Bestsellers{}, renderBestsellers),
		read("/v1/movers/{category}", "getMovers", "The products that gained most in a day", pageParameters, Movers{}, renderMovers),
		read("/v1/new-releases/{category}", "getNewReleases", "The best sellers released in the last 30 days", pageParameters, Ranking{}, renderNewReleases),
		read("/v1/products/{id}/ranks", "getRanks", "A product's rank in each of its categories", sheetParameters, Ranks{}, renderRanks),
		read("/v1/products/{id}/rank", "getBadge", "A product's best rank", sheetParameters, Badge{}, renderBadge),
		read("/v1/badges", "getBadges", "The best ranks of up to 100 products", append([]string{"ids", "id"}, sheetParameters...), Badges{}, renderBadges),
		read(categoriesPath, "getCategories", "The category tree", append([]string{"parent"}, sheetParameters...), Categories{}, renderCategories),
		{
			method: http.MethodGet, path: "/v1/products/{id}/explain", name: "explainProduct", summary: "Why a product stands where it does",
			scope: config.ScopeRead, parameters: sheetParameters, reply: Explanation{}, handle: a.explain, slots: slots(16),
		},
		{
			method: http.MethodGet, path: "/v1/export", name: "exportRanks", summary: "All ranks of all products, for a search index",
			scope: config.ScopeRead, parameters: append([]string{"format"}, sheetParameters...), produces: []string{LinesType, "text/csv"}, handle: a.export, slots: slots(4),
		},

		{
			method: http.MethodPost, path: eventsPath, name: "sendEvents", summary: "Store order events, all or none",
			scope: config.ScopeIngest, parameters: slices.Concat([]string{"set", "sheet", "shop", "import_events"}, tableParameters, importParameters),
			accepts: eventTypes(), reply: Receipt{}, handle: a.ingest, slots: slots(4096),
		},
		catalog(http.MethodPut, "/v1/catalog/products", "replaceProducts", "Replace the products", a.replaceProducts),
		catalog(http.MethodPatch, "/v1/catalog/products", "changeProducts", "Add or change some products", a.patchProducts),
		catalog(http.MethodPut, "/v1/catalog/categories", "replaceCategories", "Replace the categories", a.replaceCategories),
		catalog(http.MethodPatch, "/v1/catalog/categories", "changeCategories", "Add or change some categories", a.patchCategories),

		{method: http.MethodGet, path: "/v1/runs", name: "listRuns", summary: "The kept runs, newest first", scope: config.ScopeRead, reply: Runs{}, handle: a.listRuns},
		{method: http.MethodPost, path: "/v1/runs", name: "makeRun", summary: "Make a run now", scope: config.ScopeAdmin, body: RunRequest{}, reply: Run{}, handle: a.makeRun, slots: slots(64)},
		{method: http.MethodGet, path: "/v1/runs/{id}", name: "getRun", summary: "One run", scope: config.ScopeRead, reply: Run{}, handle: a.getRun},
		{
			method: http.MethodGet, path: "/v1/runs/{id}/diff", name: "diffRuns", summary: "How a top list differs from another run's",
			scope: config.ScopeRead, parameters: []string{"against", "category", "limit", "board", "region"}, reply: Diff{}, handle: a.diffRuns, slots: slots(16),
		},
		{method: http.MethodPost, path: "/v1/runs/{id}/publish", name: "publishRun", summary: "Make a kept run live, and pin it", scope: config.ScopeAdmin, reply: Run{}, handle: a.publishRun, slots: slots(64)},
		{method: http.MethodPost, path: "/v1/runs/resume", name: "resumeRuns", summary: "Lift the pin, and make a run now", scope: config.ScopeAdmin, reply: Run{}, handle: a.resumeRuns, slots: slots(64)},

		{method: http.MethodGet, path: "/healthz", name: "getHealth", summary: "Whether the server is up", reply: Health{}, handle: a.health},
		{method: http.MethodGet, path: "/readyz", name: "getReadiness", summary: "Whether a run is loaded", parameters: []string{"strict"}, reply: Health{}, handle: a.readiness},
		{method: http.MethodGet, path: "/metrics", name: "getMetrics", summary: "Prometheus metrics", scope: config.ScopeRead, produces: []string{"text/plain"}, handle: a.metrics.serve},
		{method: http.MethodGet, path: "/openapi.json", name: "getOpenAPI", summary: "This document", produces: jsonType, handle: a.serveOpenAPI},
	}
}

// Health is the reply of a probe.
type Health struct {
	Status  string   `json:"status" enum:"ok,degraded"`
	Ranking string   `json:"ranking,omitempty" enum:"off" doc:"Set on a server that has only sales."`
	Faults  []Outage `json:"faults,omitempty" doc:"Why the status of /readyz is degraded."`
}

func (a *API) health(c *call) error {
	if a.service.IsOff() {
		return c.reply(Health{Status: "ok", Ranking: "off"})
	}
	return c.reply(Health{Status: "ok"})
}

func (a *API) readiness(c *call) error {
	if _, err := a.service.Open(""); err != nil && !a.service.IsOff() && !a.hasOnlyProbes {
		return err
	}
	if faults := a.faults(); len(faults) > 0 {
		return a.replyDegraded(c, faults)
	}
	return a.health(c)
}

func (a *API) serveOpenAPI(c *call) error {
	c.send(http.StatusOK, jsonType[0], a.openAPI)
	return nil
}
