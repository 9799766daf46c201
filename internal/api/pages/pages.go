// Package pages serves the pages and assets of package web.
package pages

import (
	"cmp"
	"net/http"
	"sync/atomic"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/web"
)

// ConsolePath is where the console is.
const ConsolePath = "/admin"

// Handler serves the site that the current settings make.
type Handler struct {
	site atomic.Pointer[site]
	// mainURL stands in for a public_url that is not set.
	mainURL string
}

// site is the pages and their assets, ready to write.
type site struct {
	version     string
	room        *file
	bestsellers *file
	console     *file
	widget      *file
	waiting     web.File
	source      *web.Site
	assets      map[string]*file
}

type file struct {
	reply          *route.Reply
	securityPolicy []string
}

// New returns a handler. mainURL is where shoppers' pages are, if that is not where the console is.
func New(settings *config.API, mainURL string) *Handler {
	h := &Handler{mainURL: mainURL}
	h.Reconfigure(settings)
	return h
}

// Site returns the pages that some settings make.
func Site(s *config.API) *web.Site {
	return web.New(&s.Pages, web.Options{
		Heartbeat: s.Heartbeat, HasTurnstile: s.HasTurnstile, Zone: s.Zone, PublicURL: s.PublicURL,
	})
}

// Reconfigure takes effect for the next request.
func (h *Handler) Reconfigure(settings *config.API) {
	shown := *settings
	shown.PublicURL = cmp.Or(settings.PublicURL, h.mainURL)
	pages := Site(&shown)
	assets := pages.Assets()
	next := &site{
		version:     pages.Version(),
		room:        newFile(pages.Room(), route.ForAMinute),
		bestsellers: newFile(pages.Bestsellers(), route.ForAMinute),
		console:     newFile(pages.Console(), route.NoStore),
		widget:      newFile(assets["widget.js"], route.ForAnHour),
		waiting:     pages.Waiting(),
		source:      pages,
		assets:      map[string]*file{},
	}
	for name, asset := range assets {
		next.assets[name] = newFile(asset, route.Immutable)
	}
	h.site.Store(next)
}

func newFile(from web.File, cacheControl []string) *file {
	return &file{reply: route.NewReply(from.Body, from.Type, cacheControl), securityPolicy: []string{from.Policy}}
}

// Waiting returns the page that a shopper sees while a checkout cannot be opened.
func (h *Handler) Waiting() web.File { return h.site.Load().waiting }

// Site returns what the current pages are made from.
func (h *Handler) Site() *web.Site { return h.site.Load().source }

// Routes returns the routes that browsers ask for. They are not in the OpenAPI document.
func (h *Handler) Routes() []*route.Route {
	return []*route.Route{
		h.page("/sales/{id}", func(s *site, _ *http.Request) *file { return s.room }),
		h.page("/bestsellers", func(s *site, _ *http.Request) *file { return s.bestsellers }),
		h.page(ConsolePath, func(s *site, _ *http.Request) *file { return s.console }),
		h.page("/widget.js", func(s *site, _ *http.Request) *file { return s.widget }),
		h.page("/assets/{version}/{name...}", (*site).asset),
	}
}

func (h *Handler) page(path string, pick func(*site, *http.Request) *file) *route.Route {
	return &route.Route{
		Method: http.MethodGet, Path: path, Name: "getPage",
		Bearer:       route.Anyone,
		IgnoresQuery: true,
		Handle: func(c *route.Call) error {
			picked := pick(h.site.Load(), c.Request)
			if picked == nil {
				return route.NewProblem(http.StatusNotFound, "unknown_route", "there is no such asset")
			}
			c.Header()["Content-Security-Policy"] = picked.securityPolicy
			c.SendPrepared(picked.reply)
			return nil
		},
	}
}

// asset returns nil for an unknown name. A page that was cached before an upgrade asks for an older version. It gets
// the current file, which caches must then not keep for long under the old version's path.
func (s *site) asset(r *http.Request) *file {
	asset := s.assets[r.PathValue("name")]
	if asset == nil || r.PathValue("version") == s.version {
		return asset
	}
	return &file{reply: asset.reply.WithCacheControl(route.ForAMinute), securityPolicy: asset.securityPolicy}
}
