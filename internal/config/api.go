package config

import (
	"net/netip"
	"time"

	"github.com/brisk/brisk/internal/ranking/run"
)

// API are the config's share of the interface. They are not changed once it has them.
type API struct {
	Tokens map[Scope][]string
	// TokenNames has the name of each of those in the same place. It is empty, or missing, for a token without one.
	TokenNames map[Scope][]string

	PublicCounts bool
	Badge        run.BadgeRules
	Origins      []string

	MaxAge, StaleWhileRevalidate, StaleIfError time.Duration
	StallTimeout                               time.Duration

	PublicURL string
	// Zone is the shop's. Nil is UTC.
	Zone    *time.Location
	Proxies []netip.Prefix
	// MaxConnections includes those of streams.
	MaxStreams, MaxConnections int
	Heartbeat                  time.Duration

	Pages        Pages
	HasTurnstile bool
}

// TokenName returns the name of one of a scope's tokens, or "".
func (a *API) TokenName(scope Scope, index int) string {
	if names := a.TokenNames[scope]; index < len(names) {
		return names[index]
	}
	return ""
}

// Scope is what a token may do.
type Scope uint8

// The scopes. A route with none is public.
const (
	ScopeIngest Scope = 1 << iota
	ScopeRead
	ScopeCheckout
	adminOnly
	ScopeAdmin = ScopeIngest | ScopeRead | ScopeCheckout | adminOnly
)

func (s Scope) String() string {
	return map[Scope]string{ScopeIngest: "ingest", ScopeRead: "read", ScopeCheckout: "checkout", ScopeAdmin: "admin"}[s]
}

// Covers reports whether a token of this scope may do what another scope allows.
func (s Scope) Covers(needed Scope) bool { return s&needed == needed }
