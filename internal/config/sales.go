package config

import (
	"time"
)

// Webhooks say where webhooks go. Without a URL none is sent.
type Webhooks struct {
	URL string
	// Secrets each sign, so that the receiver can move from one to the next.
	Secrets []string
	// Types is nil for all.
	Types []string
}

// Turnstile are those of a site at Cloudflare. URL is where tokens are checked.
type Turnstile struct{ SiteKey, Secret, URL string }

// Stripe are the config's share of payments.
type Stripe struct {
	SecretKey      string
	WebhookSecrets []string
	URL            string
	// Rate is how many requests a second each of Stripe's endpoints gets.
	Rate int
}

// Sales are the config's share of the service. They are not changed once it has them.
type Sales struct {
	// Keys, of which there must be one, sign passes, invitations, receipts and challenges.
	Keys        []string
	ShopSecrets []string
	JWKSURL     string
	// Issuer and Audience are the iss and aud that shopper tokens must have.
	Issuer, Audience string
	Turnstile        Turnstile
	Stripe           Stripe
	Drand            Drand
	Mail             Mail
	// ChallengeTries is how many an ALTCHA challenge takes on average.
	ChallengeTries int
	// Keep is how long personal data outlasts its sale.
	Keep time.Duration
}
