package api

import (
	"net/http"
	"net/http/pprof"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/config"
)

// profileRoutes returns those of pprof, less the command line, which may hold a password.
func profileRoutes() []*route.Route {
	slots := make(route.Semaphore, 4)
	profile := func(path string, handler http.HandlerFunc) *route.Route {
		return &route.Route{
			Method: http.MethodGet, Path: "/debug/pprof/" + path, Name: "getProfile",
			Scope:        config.ScopeAdmin,
			IgnoresQuery: true,
			Slots:        slots,
			Handle: func(c *route.Call) error {
				c.Status = http.StatusOK
				handler(c.Writer, c.Request)
				return nil
			},
		}
	}
	return []*route.Route{profile("", pprof.Index), profile("profile", pprof.Profile), profile("trace", pprof.Trace)}
}
