package api

import (
	"net/http"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/web"
)

var forAnHour = []string{"public, max-age=3600, stale-if-error=86400"}

// site is the pages and their assets, ready to write.
type site struct {
	version                    string
	room, bestsellers, console *siteFile
	widget                     *siteFile
	waiting                    web.File
	assets                     map[string]*siteFile
}

type siteFile struct {
	*reply
	policy []string
}

// Site returns the pages that some settings make.
func Site(s *config.API) *web.Site {
	return web.New(&s.Pages, web.Options{Heartbeat: s.Heartbeat, HasTurnstile: s.HasTurnstile})
}

func newSite(settings *config.API) *site {
	ready := func(file web.File, cacheControl []string) *siteFile {
		r := newReply(file.Body, cacheControl, &call{})
		r.mediaType = []string{file.Type}
		return &siteFile{r, []string{file.Policy}}
	}
	pages := Site(settings)
	assets := pages.Assets()
	s := &site{
		version: pages.Version(), room: ready(pages.Room(), forAMinute), bestsellers: ready(pages.Bestsellers(), forAMinute), console: ready(pages.Console(), noStore),
		widget: ready(assets["widget.js"], forAnHour), waiting: pages.Waiting(), assets: map[string]*siteFile{},
	}
	for name, file := range assets {
		s.assets[name] = ready(file, immutable)
	}
	return s
}

// routePages adds the routes that browsers ask for. They are not in the OpenAPI document.
func (a *API) routePages() {
	for path, pick := range map[string]func(*site, *http.Request) *siteFile{
		"/sales/{id}":                 func(s *site, _ *http.Request) *siteFile { return s.room },
		"/bestsellers":                func(s *site, _ *http.Request) *siteFile { return s.bestsellers },
		"/admin":                      func(s *site, _ *http.Request) *siteFile { return s.console },
		"/widget.js":                  func(s *site, _ *http.Request) *siteFile { return s.widget },
		"/assets/{version}/{name...}": (*site).asset,
	} {
		page := &route{name: "getPage", bearer: anyone, ignoresQuery: true, meter: a.metrics.meter("GET " + path), handle: func(c *call) error {
			file := pick(c.policy.site, c.request)
			if file == nil {
				return problemOf(http.StatusNotFound, "unknown_route", "there is no such asset")
			}
			c.header()["Content-Security-Policy"] = file.policy
			c.status = file.write(c.writer, c.request, c.policy)
			return nil
		}}
		a.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, request *http.Request) { a.serve(page, w, request) })
	}
}

// asset gives a page that a cache has kept from before an upgrade today's file, which must then not be kept under that name.
func (s *site) asset(r *http.Request) *siteFile {
	file := s.assets[r.PathValue("name")]
	if file == nil || r.PathValue("version") == s.version {
		return file
	}
	return &siteFile{&reply{plain: file.plain, cacheControl: forAMinute, mediaType: file.mediaType}, file.policy}
}
