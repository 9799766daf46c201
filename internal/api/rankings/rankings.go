// Package rankings has the routes that read a run: the public lists, ranks and badges with their caches, and the
// explanation, the export, the diff, the search and the reports, which need a token.
// It also has the overrides that keep products out of them.
package rankings

import (
	"net/http"
	"slices"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Handler has the routes of this package.
type Handler struct {
	service *ranking.Service
	// policy returns the current one.
	policy func() *route.Policy
	cache  replyCache
	large  largeReplies
	names  categoryNames
	// trees has one turn, since a large tree takes a core for a while, and several times its reply in memory.
	trees route.Semaphore
	// olderRuns is for reading a run that is not live, which may have to be opened and have its lists derived.
	olderRuns route.Semaphore
}

// New returns a handler. policy returns the current one.
func New(service *ranking.Service, policy func() *route.Policy) *Handler {
	return &Handler{
		service:   service,
		policy:    policy,
		trees:     make(route.Semaphore, 1),
		olderRuns: make(route.Semaphore, 4),
	}
}

const categoriesPath = "/v1/categories"

var (
	viewParameters = []string{"board", "region", "run"}
	pageParameters = slices.Concat([]string{"limit", "offset"}, viewParameters)
)

// Routes returns this package's part of the table.
func (h *Handler) Routes() []*route.Route {
	return slices.Concat(h.readRoutes(), h.overrideRoutes(), []*route.Route{h.reportRoute(), h.searchRoute()})
}

func (h *Handler) readRoutes() []*route.Route {
	return []*route.Route{
		{
			Method: http.MethodGet, Path: "/v1/rankings/{category}", Name: "getRanking",
			Summary:    "A category's best sellers",
			Parameters: pageParameters,
			Reply:      types.Ranking{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderRanking, digest: digestOf((*run.BoardView).Best)}),
		},
		{
			Method: http.MethodGet, Path: "/v1/bestsellers/{category}", Name: "getBestsellers",
			Summary:    "A category's best sellers, in short",
			Parameters: pageParameters,
			Reply:      types.Bestsellers{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderBestsellers, digest: digestOf((*run.BoardView).Best)}),
		},
		{
			Method: http.MethodGet, Path: "/v1/movers/{category}", Name: "getMovers",
			Summary:    "The products that gained most in a day",
			Parameters: pageParameters,
			Reply:      types.Movers{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderMovers}),
		},
		{
			Method: http.MethodGet, Path: "/v1/new-releases/{category}", Name: "getNewReleases",
			Summary:    "The best sellers released in the last 30 days",
			Parameters: pageParameters,
			Reply:      types.Ranking{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderNewReleases, digest: digestOf((*run.BoardView).NewReleases)}),
		},
		{
			Method: http.MethodGet, Path: "/v1/products/{id}/ranks", Name: "getRanks",
			Summary:    "A product's rank in each of its categories",
			Parameters: viewParameters,
			Reply:      types.Ranks{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderRanks}),
		},
		{
			Method: http.MethodGet, Path: "/v1/products/{id}/rank", Name: "getBadge",
			Summary:    "A product's best rank",
			Parameters: viewParameters,
			Reply:      types.Badge{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderBadge}),
		},
		{
			Method: http.MethodGet, Path: "/v1/badges", Name: "getBadges",
			Summary:    "The best ranks of up to 100 products",
			Parameters: append([]string{"ids", "id"}, viewParameters...),
			Reply:      types.Badges{},
			IsHot:      true,
			Handle:     h.public(renderer{value: renderBadges}),
		},
		{
			Method: http.MethodGet, Path: categoriesPath, Name: "getCategories",
			Summary:    "The category tree",
			Parameters: append([]string{"parent"}, viewParameters...),
			Reply:      types.Categories{},
			Handle:     h.public(renderer{value: renderCategories}),
		},
		{
			Method: http.MethodGet, Path: "/v1/products/{id}/explain", Name: "explainProduct",
			Summary:    "Why a product stands where it does",
			Scope:      config.ScopeRead,
			Parameters: viewParameters,
			Reply:      types.Explanation{},
			Slots:      make(route.Semaphore, 16),
			Handle:     h.explain,
		},
		{
			Method: http.MethodGet, Path: "/v1/export", Name: "exportRanks",
			Summary:    "All ranks of all products, for a search index",
			Scope:      config.ScopeRead,
			Parameters: append([]string{"format", "unranked"}, viewParameters...),
			Produces:   []string{types.LinesType, "text/csv"},
			Slots:      make(route.Semaphore, 4),
			Handle:     h.export,
		},
		{
			Method: http.MethodGet, Path: "/v1/runs/{id}/diff", Name: "diffRuns",
			Summary:    "How a top list differs from another run's",
			Scope:      config.ScopeRead,
			Parameters: []string{"against", "category", "limit", "board", "region"},
			Reply:      types.Diff{},
			Slots:      make(route.Semaphore, 16),
			Handle:     h.diffRuns,
		},
	}
}
