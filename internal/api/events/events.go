// Package events has the routes that take data in: order events, catalogs, shops' webhooks, and the keys of trending.
package events

import (
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/platform/woocommerce"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/trending"
)

// Handler has the routes of this package.
type Handler struct {
	service  *ranking.Service
	hooks    *hooks.Receiver
	trending *trending.Service
	logger   *slog.Logger
	// bodyBytes counts the bytes of the event requests that are in memory.
	bodyBytes atomic.Int64
	// These count the events of refused requests.
	invalid, future, withOthers atomic.Int64
}

// New returns a handler.
func New(service *ranking.Service, hooks *hooks.Receiver, trending *trending.Service, logger *slog.Logger) *Handler {
	return &Handler{service: service, hooks: hooks, trending: trending, logger: logger}
}

var tableParameters = []string{"map", "timezone", "date_order", "decimal_mark", "encoding"}

// Routes returns this package's part of the table.
func (h *Handler) Routes() []*route.Route {
	send := &route.Route{
		Method: http.MethodPost, Path: types.EventsPath, Name: "sendEvents",
		Summary:    "Store order events, all or none",
		Scope:      config.ScopeIngest,
		Parameters: slices.Concat([]string{"set", "sheet", "shop", "skip_bad_rows", "import_events"}, tableParameters, importParameters),
		Accepts:    eventTypes(),
		Reply:      types.Receipt{},
		Slots:      make(route.Semaphore, 4096),
		Handle:     h.ingest,
	}
	return slices.Concat([]*route.Route{send, h.previewRoute()}, h.catalogRoutes(), h.trendingRoutes(), h.hookRoutes())
}

func (h *Handler) catalogRoutes() []*route.Route {
	uploads := newCatalogUploads()
	parameters := slices.Concat([]string{"sheet", "skip_bad_rows", "allow_empty"}, tableParameters, importParameters)
	upload := func(method, part, name, summary string, change catalogChange) *route.Route {
		return &route.Route{
			Method: method, Path: "/v1/catalog/" + part, Name: name,
			Summary:    summary,
			Scope:      config.ScopeIngest,
			Parameters: parameters,
			Accepts:    []string{"text/csv", types.JSONType, anyFile},
			Reply:      types.CatalogReply{},
			Slots:      uploads.slots,
			Handle:     h.changeCatalog(uploads, change),
		}
	}
	return []*route.Route{
		upload(http.MethodPut, "products", "replaceProducts", "Replace the products", h.replaceProducts),
		upload(http.MethodPatch, "products", "changeProducts", "Add or change some products", h.patchProducts),
		upload(http.MethodPut, "categories", "replaceCategories", "Replace the categories", h.replaceCategories),
		upload(http.MethodPatch, "categories", "changeCategories", "Add or change some categories", h.patchCategories),
	}
}

func (h *Handler) hookRoutes() []*route.Route {
	shopify := &route.Hook{
		Name:            "shopify",
		Setting:         "shopify.secret",
		SignatureHeader: "X-Shopify-Hmac-SHA256",
		Secrets:         func() []string { return h.hooks.Settings().ShopifySecrets },
		IsSigned:        platform.IsSigned,
		Take:            h.takeFromShop(platform.Shopify, "X-Shopify-Shop-Domain", "X-Shopify-Topic", shopify.ReadHook),
	}
	wooCommerce := &route.Hook{
		Name:            "woocommerce",
		Setting:         "woocommerce.secret",
		SignatureHeader: "X-WC-Webhook-Signature",
		Secrets:         func() []string { return h.hooks.Settings().WooSecrets },
		IsSigned:        platform.IsSigned,
		Ping:            regexp.MustCompile(`^webhook_id=\d+\s*$`),
		Take: h.takeFromShop(platform.WooCommerce, "X-WC-Webhook-Source", "X-WC-Webhook-Topic",
			woocommerce.ReadHook),
	}
	return []*route.Route{shopify.Route(), wooCommerce.Route()}
}

func (h *Handler) countBad(bad *faults, good int) {
	if bad.count > 0 {
		h.invalid.Add(int64(bad.count - bad.future))
		h.future.Add(int64(bad.future))
		h.withOthers.Add(int64(good))
	}
}

// RefusedEvents counts the events of refused requests, by the reason that the metrics give.
func (h *Handler) RefusedEvents() map[string]int64 {
	return map[string]int64{
		"invalid":          h.invalid.Load(),
		"future":           h.future.Load(),
		"beside_a_bad_one": h.withOthers.Load(),
	}
}
