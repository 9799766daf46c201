package live

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/payment"
)

// Policy is the settings, made ready for requests.
type Policy struct {
	*config.Sales
	Shop guard.Shop
	// Signer signs passes, receipts and invitations.
	Signer *guard.Keys
	// Providers has the hosted checkouts that are set up, by the names that a sale's rules give them.
	Providers map[string]payment.Provider

	stopJWKS context.CancelFunc
}

// Policy returns the current one.
func (s *Sales) Policy() *Policy { return s.policy.Load() }

// Reconfigure takes effect for the next request. After an error nothing has changed.
func (s *Sales) Reconfigure(settings *config.Sales, providers map[string]payment.Provider) error {
	keys := guard.NewKeys(settings.Keys)
	next := &Policy{
		Sales: settings,
		Shop: guard.Shop{
			Keys:     keys,
			Secrets:  settings.ShopSecrets,
			Issuer:   settings.Issuer,
			Audience: settings.Audience,
		},
		Signer:    keys,
		Providers: providers,
	}
	if turnstile := guard.Turnstile(settings.Turnstile); turnstile.PassesEverybody() {
		s.Logger.Warn("turnstile.secret is Cloudflare's test key, which lets every bot pass; replace it before a real sale")
	}
	old := s.Policy()
	if old != nil && old.JWKSURL == settings.JWKSURL {
		next.Shop.JWKS = old.Shop.JWKS
		next.stopJWKS = old.stopJWKS
		s.policy.Store(next)
		return nil
	}
	if err := next.followJWKS(s.Logger); err != nil {
		return fmt.Errorf("shop.jwks_url: %w", err)
	}
	s.policy.Store(next)
	if old != nil {
		old.Close()
	}
	return nil
}

func (p *Policy) followJWKS(logger *slog.Logger) (err error) {
	var ctx context.Context
	ctx, p.stopJWKS = context.WithCancel(context.Background())
	if p.JWKSURL == "" {
		return nil
	}
	p.Shop.JWKS, err = guard.FollowJWKS(ctx, p.JWKSURL, logger)
	if err != nil {
		p.Close()
	}
	return err
}

// Close stops following the shop's keys.
func (p *Policy) Close() { p.stopJWKS() }
