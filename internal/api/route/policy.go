package route

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/config"
)

// Values of Cache-Control. Like the other header values below, they are shared between replies and never changed.
var (
	NoStore    = []string{"private, no-store"}
	ForASecond = []string{"public, max-age=1"}
	ForAMinute = []string{"public, max-age=60"}
	ForAnHour  = []string{"public, max-age=3600, stale-if-error=86400"}
	Immutable  = []string{"public, max-age=31536000, immutable"}
)

var (
	anyOrigin = []string{"*"}
	noSniff   = []string{"nosniff"}
	gzipped   = []string{"gzip"}
	// defaultVary helps the caches that heed it. No reply relies on it.
	defaultVary = []string{"Accept-Encoding, Authorization"}
)

// Policy is the settings, made ready for requests. A reload replaces it as a whole.
type Policy struct {
	*config.API
	// CacheControl is that of a public list.
	CacheControl []string
	// holders go by a token's hash, so that the time of a look-up tells nothing of any token.
	holders map[[sha256.Size]byte]holder
	// sharedOrigin is the Access-Control-Allow-Origin of replies that a CDN may keep, or nil for none.
	sharedOrigin    []string
	allowsAnyOrigin bool
}

// holder is what is known of a token.
type holder struct {
	scope config.Scope
	name  string
}

func newPolicy(settings *config.API) *Policy {
	cacheControl := fmt.Sprintf("public, max-age=%.0f, stale-while-revalidate=%.0f, stale-if-error=%.0f",
		settings.MaxAge.Seconds(), settings.StaleWhileRevalidate.Seconds(), settings.StaleIfError.Seconds())
	p := &Policy{
		API:             settings,
		CacheControl:    []string{cacheControl},
		holders:         map[[sha256.Size]byte]holder{},
		allowsAnyOrigin: slices.Contains(settings.Origins, "*"),
	}
	for scope, tokens := range settings.Tokens {
		for i, token := range tokens {
			hash := sha256.Sum256([]byte(token))
			p.holders[hash] = holder{scope: p.holders[hash].scope | scope, name: settings.TokenName(scope, i)}
		}
	}
	switch {
	case len(settings.Origins) == 1:
		p.sharedOrigin = slices.Clip(settings.Origins)
	case len(settings.Origins) > 1:
		// The header can name only one origin. These replies are public, so no site learns what it could not fetch.
		p.sharedOrigin = anyOrigin
	}
	return p
}

func (p *Policy) holderOf(token string) holder { return p.holders[sha256.Sum256([]byte(token))] }

// BearerToken ignores any other scheme, which is meant for a proxy in front, as a staging site's password is.
func BearerToken(r *http.Request) (token string, isSent bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}

// Authorize returns what the request's token may do, and an error unless that covers what is needed.
// A wrong token is refused even where none is needed.
func (p *Policy) Authorize(r *http.Request, needed config.Scope) (config.Scope, error) {
	token, isSent := BearerToken(r)
	if !isSent && needed == 0 {
		return 0, nil
	}
	if !isSent {
		return 0, NewProblem(http.StatusUnauthorized, "missing_token",
			"this needs the header Authorization: Bearer TOKEN, with a token for %s", needed)
	}
	scope := p.holderOf(token).scope
	switch {
	case scope == 0:
		return 0, NewProblem(http.StatusUnauthorized, "unknown_token", "the token is not one of this server's")
	case !scope.Covers(needed):
		return scope, NewProblem(http.StatusForbidden, "wrong_scope", "this needs a token for %s", needed)
	}
	return scope, nil
}

// setCommon sets the headers that every reply has.
func (p *Policy) setCommon(header http.Header, r *http.Request) {
	header["X-Content-Type-Options"] = noSniff
	header["Vary"] = defaultVary
	if p.allowsAnyOrigin {
		header["Access-Control-Allow-Origin"] = anyOrigin
	} else if origin := r.Header["Origin"]; len(origin) == 1 && slices.Contains(p.Origins, origin[0]) {
		header["Access-Control-Allow-Origin"] = origin
	}
}

// SetShared marks a reply as one that a CDN may keep. Many CDNs ignore Vary, and give everybody the copy that the
// first caller got. So the headers of such a reply must not depend on who has asked.
func (p *Policy) SetShared(header http.Header, cacheControl []string) {
	header["Cache-Control"] = cacheControl
	if p.sharedOrigin != nil {
		header["Access-Control-Allow-Origin"] = p.sharedOrigin
	}
}
