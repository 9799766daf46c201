package route

import (
	"net/http"
	"slices"

	"github.com/brisk/brisk/internal/config"
)

const notPublic = "this port has no such route; the console, and all that needs a token, are at admin_listen"

func notPublicProblem() error { return NewProblem(http.StatusNotFound, "unknown_route", notPublic) }

// Require checks the token on a public route, for a request that turns out to be about something private.
func (c *Call) Require(scope config.Scope) error {
	if c.isOnPublicPort {
		return notPublicProblem()
	}
	_, err := c.Policy.Authorize(c.Request, scope)
	return err
}

// Public returns a handler for the part of Mount's table that is not private. No token of the config counts there, so
// one that has leaked opens nothing, and a read that carries one gets what everybody gets.
func (router *Router) Public(routes, pages []*Route, isPrivate func(*Route) bool) http.Handler {
	unrouted := &Route{
		IgnoresQuery: true,
		Handle:       handleUnrouted(slices.DeleteFunc(slices.Clone(routes), isPrivate), notPublic),
		meter:        router.metrics.meter("other"),
	}
	// A private route keeps its pattern, so that its requests do not fall to a wider one.
	hidden := *unrouted
	hidden.Handle = func(*Call) error { return notPublicProblem() }

	mux := http.NewServeMux()
	mount := func(pattern string, r *Route) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			if !r.isForStrangers() {
				delete(request.Header, "Authorization")
			}
			router.serve(&Call{Route: r, Writer: w, Request: request, isOnPublicPort: true})
		})
	}
	for _, r := range slices.Concat(routes, pages) {
		if isPrivate(r) {
			mount(r.Method+" "+r.Path, &hidden)
		} else {
			mount(r.Method+" "+r.Path, r)
		}
	}
	mount("/", unrouted)
	return mux
}
