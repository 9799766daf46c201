package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input/table"
)

// cacheBusters are the names that clients give to a parameter whose only job is to get past a cache.
var cacheBusters = []string{
	"cb", "cachebust", "cachebuster", "cache_bust", "cache_buster", "nocache",
	"t", "ts", "timestamp", "v", "rand", "random",
}

// boardRules are what callers try to choose in a query, though only a board can choose them.
var boardRules = []string{"window", "period", "days", "metric", "decay"}

// readQuery sets c.query to the parameters that the route takes. It refuses any other that could have a meaning,
// since the caller would take the reply for an answer to it.
func (c *call) readQuery() error {
	query, err := url.ParseQuery(c.request.URL.RawQuery)
	if err != nil {
		return badParameter("the query cannot be read; percent-encode each %%, ; and & in a value")
	}
	var unknown []string
	for name := range query {
		switch {
		case slices.Contains(c.route.parameters, name):
		case c.mayIgnore(name):
			delete(query, name)
			c.hasIgnoredParameters = true
		default:
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		return c.route.refuseParameter(slices.Min(unknown))
	}
	c.query = query
	return nil
}

// mayIgnore reports whether a parameter is a campaign's tag or a cache-buster.
func (c *call) mayIgnore(name string) bool {
	name = strings.ToLower(name)
	isNumber := strings.Trim(name, "0123456789.") == ""
	if isNumber || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "utm_") {
		return true
	}
	// No cache keeps the reply to a write, so there a word such as ts is meant to do something.
	return c.route.method == http.MethodGet && slices.Contains(cacheBusters, name)
}

func (r *route) refuseParameter(name string) *Problem {
	if len(r.parameters) == 0 {
		return badParameter("there is no parameter %q; this route takes none", table.Shorten(name))
	}
	hint := ""
	if slices.Contains(boardRules, strings.ToLower(name)) && slices.Contains(r.parameters, "board") {
		hint = ". A board sets the window and the metric, so choose one with board; /v1/categories lists the boards"
	}
	known := strings.Join(r.parameters, ", ")
	return badParameter("there is no parameter %q; there are %s%s", table.Shorten(name), known, hint)
}
