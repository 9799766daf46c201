package route

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/input"
)

// cacheBusters are the names that clients give to a parameter whose only job is to get past a cache.
var cacheBusters = []string{
	"cb", "cachebust", "cachebuster", "cache_bust", "cache_buster", "nocache",
	"t", "ts", "timestamp", "v", "rand", "random",
}

// boardRules are what callers try to choose in a query, though only a board can choose them.
var boardRules = []string{"window", "period", "days", "metric", "decay"}

// readQuery sets c.Query to the parameters that the route takes. It refuses any other that could have a meaning,
// since the caller would take the reply for an answer to it.
func (c *Call) readQuery() error {
	query, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return BadParameter("the query cannot be read; percent-encode each %%, ; and & in a value")
	}
	var unknown []string
	for name := range query {
		switch {
		case slices.Contains(c.Route.Parameters, name):
		case c.Route.mayIgnore(name):
			delete(query, name)
			c.HasIgnoredParameters = true
		default:
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		return c.Route.refuseParameter(slices.Min(unknown))
	}
	c.Query = query
	return nil
}

// mayIgnore reports whether a parameter is a campaign's tag or a cache-buster.
func (r *Route) mayIgnore(name string) bool {
	name = strings.ToLower(name)
	isNumber := strings.Trim(name, "0123456789.") == ""
	if isNumber || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "utm_") {
		return true
	}
	// No cache keeps the reply to a write, so there a word such as ts is meant to do something.
	return r.Method == http.MethodGet && slices.Contains(cacheBusters, name)
}

func (r *Route) refuseParameter(name string) error {
	if len(r.Parameters) == 0 {
		return BadParameter("there is no parameter %q; this route takes none", input.Shorten(name))
	}
	hint := ""
	if slices.Contains(boardRules, strings.ToLower(name)) && slices.Contains(r.Parameters, "board") {
		hint = ". A board sets the window and the metric, so choose one with board; /v1/categories lists the boards"
	}
	known := strings.Join(r.Parameters, ", ")
	return BadParameter("there is no parameter %q; there are %s%s", input.Shorten(name), known, hint)
}

// Number returns a parameter that is a whole number from least to most, or byDefault if it is absent.
func (c *Call) Number(name string, byDefault, least, most int) (int, error) {
	text := c.Query.Get(name)
	if text == "" {
		return byDefault, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < least || value > most {
		return 0, BadParameter("%s takes a whole number from %d to %d", name, least, most)
	}
	return value, nil
}
