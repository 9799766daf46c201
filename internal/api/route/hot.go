package route

import (
	"net/http"
	"strings"
)

// hotPath matches the requests of a hot route, whose path has at most one wildcard.
type hotPath struct {
	method, prefix, suffix string
	hasWildcard            bool
}

func hotPathOf(r *Route) hotPath {
	prefix, rest, hasWildcard := strings.Cut(r.Path, "{")
	_, suffix, _ := strings.Cut(rest, "}")
	return hotPath{method: r.Method, prefix: prefix, suffix: suffix, hasWildcard: hasWildcard}
}

func (p *hotPath) matches(method, path string) bool {
	rest, hasPrefix := strings.CutPrefix(path, p.prefix)
	if !hasPrefix || method != p.method {
		return false
	}
	value, hasSuffix := strings.CutSuffix(rest, p.suffix)
	// The router answers a path with a dot for its value by a redirect.
	return hasSuffix && (value != "") == p.hasWildcard && !strings.Contains(value, "/") && value != "." && value != ".."
}

// IsHot reports whether a request is for a hot route. It is much quicker than routing the request.
func (router *Router) IsHot(r *http.Request) bool {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	for i := range router.hot {
		if router.hot[i].matches(r.Method, path) {
			return true
		}
	}
	return false
}
