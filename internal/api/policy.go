package api

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/config"
)

// policy is Settings, made ready for requests.
type policy struct {
	*config.API
	// scopes go by a token's hash, so that the time of a look-up tells nothing of any token.
	scopes       map[[sha256.Size]byte]config.Scope
	cacheControl []string
	// sharedOrigin is the Access-Control-Allow-Origin of replies that a CDN may keep, or nil for none.
	sharedOrigin    []string
	allowsAnyOrigin bool
	site            *site
}

// Header values that are shared, and never changed.
var (
	immutable = []string{"public, max-age=31536000, immutable"}
	noStore   = []string{"private, no-store"}
	anyOrigin = []string{"*"}
	jsonType  = []string{"application/json"}
	noSniff   = []string{"nosniff"}
	gzipped   = []string{"gzip"}
	// usualVary helps the caches that heed it. No reply relies on it.
	usualVary = []string{"Accept-Encoding, Authorization"}
)

func newPolicy(settings *config.API) *policy {
	p := &policy{API: settings, site: newSite(settings), scopes: map[[sha256.Size]byte]config.Scope{}, allowsAnyOrigin: slices.Contains(settings.Origins, "*")}
	for scope, tokens := range settings.Tokens {
		for _, token := range tokens {
			p.scopes[sha256.Sum256([]byte(token))] |= scope
		}
	}
	p.cacheControl = []string{fmt.Sprintf("public, max-age=%.0f, stale-while-revalidate=%.0f, stale-if-error=%.0f",
		settings.MaxAge.Seconds(), settings.StaleWhileRevalidate.Seconds(), settings.StaleIfError.Seconds())}
	switch {
	case len(settings.Origins) == 1:
		p.sharedOrigin = settings.Origins[:1:1]
	case len(settings.Origins) > 1:
		// The header can name only one origin. These replies are public, so no site learns what it could not fetch.
		p.sharedOrigin = anyOrigin
	}
	return p
}

// bearerToken passes over another scheme, which is meant for a proxy in front, as a staging site's password is.
func bearerToken(r *http.Request) (_ string, isSent bool) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), true
	}
	return "", false
}

// authorize returns what the request's token may do, if that covers what is needed. A wrong token is refused on any route.
func (p *policy) authorize(r *http.Request, needed config.Scope) (config.Scope, error) {
	token, isSent := bearerToken(r)
	if !isSent {
		if needed == 0 {
			return 0, nil
		}
		return 0, problemOf(http.StatusUnauthorized, "missing_token", "this needs the header Authorization: Bearer TOKEN, with a token for %s", needed)
	}
	scope := p.scopes[sha256.Sum256([]byte(token))]
	switch {
	case scope == 0:
		return 0, problemOf(http.StatusUnauthorized, "unknown_token", "the token is not one of this server's")
	case !scope.Covers(needed):
		return 0, problemOf(http.StatusForbidden, "wrong_scope", "this needs a token for %s", needed)
	}
	return scope, nil
}

// setCommon sets the headers that every reply has.
func (p *policy) setCommon(header http.Header, r *http.Request) {
	header["X-Content-Type-Options"], header["Vary"] = noSniff, usualVary
	if p.allowsAnyOrigin {
		header["Access-Control-Allow-Origin"] = anyOrigin
	} else if origin := r.Header["Origin"]; len(origin) == 1 && slices.Contains(p.Origins, origin[0]) {
		header["Access-Control-Allow-Origin"] = origin
	}
}

// setShared marks a reply as one that a CDN may keep. Many CDNs ignore Vary, and give the copy that one caller has
// caused to all. So its headers must not depend on who has asked.
func (p *policy) setShared(header http.Header, cacheControl []string) {
	header["Cache-Control"] = cacheControl
	if p.sharedOrigin != nil {
		header["Access-Control-Allow-Origin"] = p.sharedOrigin
	}
}

// forwardingHeaders are those that proxies and CDNs add.
var forwardingHeaders = []string{"X-Forwarded-For", "Forwarded", "Via", "X-Real-Ip", "Cdn-Loop"}

// isProxied reports whether a request says that it has come through a proxy. Anybody can say so.
func isProxied(r *http.Request) bool {
	// No browser speaks HTTP/1.0, but nginx does unless it is told otherwise.
	return !r.ProtoAtLeast(1, 1) || slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header[name] != nil })
}
