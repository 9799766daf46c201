package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
	"github.com/brisk/brisk/internal/sale/payment/stripe"
	"github.com/brisk/brisk/internal/sale/rule"
)

// askTimeout bounds what doctor waits for the running server, or for one trial at Stripe.
const askTimeout = 20 * time.Second

// runningServer returns a client for the server that uses the settings, or nil if there is no token to ask it with.
func runningServer(flags *pflag.FlagSet) (*client.Client, error) {
	server, err := Connect(flags, config.ScopeRead)
	switch {
	case flags.Changed("server"):
		return server, err
	case err != nil || server.Token == "":
		return nil, nil
	}
	return server, nil
}

func ask(ctx context.Context, server *client.Client, path string, reply any) error {
	if server == nil {
		return errors.New("there is no token for it; set BRISK_TOKEN")
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return server.Do(ctx, client.JSON(http.MethodGet, path, nil), reply)
}

// checkSales looks for what would turn sound shoppers away, or let bots in.
func (e *Examination) checkSales(ctx context.Context, server *client.Client) error {
	settings := e.settings
	e.warnIf((*guard.Turnstile)(&settings.Sales.Turnstile).PassesEverybody(),
		"turnstile.secret is Cloudflare's test key, which lets every bot pass; replace it before a real sale")
	hasProxy := strings.HasPrefix(settings.API.PublicURL, "https://") && !settings.HasTLS()
	e.warnIf(hasProxy && len(settings.API.Proxies) == 0,
		"public_url is HTTPS and tls.cert is not set, so there is a proxy in front, but trusted_proxies is empty; "+
			"all shoppers would share one ip_limit, so add the proxy's address")
	if server == nil {
		e.say(fine, "no running server is asked about its proxies, since there is no token; to have that, set BRISK_TOKEN")
		return nil
	}
	var metrics strings.Builder
	if err := ask(ctx, server, "/metrics", &metrics); err != nil {
		e.say(risky, "the running server is not checked for an untrusted proxy: %v", err)
		return nil
	}
	isSound := true
	for _, fault := range admission.ProxyFaults {
		_, rest, _ := strings.Cut(metrics.String(), fmt.Sprintf("\nbrisk_sale_proxied_requests_total{cause=%q} ", fault))
		requests, _, _ := strings.Cut(rest, "\n")
		if requests != "" && requests != "0" {
			isSound = false
			e.say(risky, "%s (requests so far: %s; the server's log names the address, if it is private)",
				fault.Advice(), requests)
		}
	}
	if isSound {
		e.say(fine, "%s has seen no shopper behind a proxy that it does not trust", server.Server)
	}
	return nil
}

// checkStripe tries the key, and then the checkouts of each sale that is not closed.
func (e *Examination) checkStripe(ctx context.Context, server *client.Client) error {
	settings := &e.settings.Sales.Stripe
	account := stripe.New(settings)
	checking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := account.CheckKey(checking); err != nil {
		return err
	}
	e.say(fine, "the key may write checkouts, payments and refunds")
	e.warnIf(strings.Contains(settings.SecretKey, "_test_"), "it is a test key, so no real money is taken")
	e.warnIf(len(settings.WebhookSecrets) == 0, "without stripe.webhook_secret, Brisk does not hear of refunds")
	var list types.Sales
	if err := ask(ctx, server, "/v1/sales", &list); err != nil {
		e.say(risky, "no sale is tried, since the running server cannot be asked for them: %v", err)
		return nil
	}
	for _, audit := range list.Sales {
		if audit.State == live.Closed || audit.IsErased {
			continue
		}
		if err := e.trySale(ctx, server, account, audit.ID); err != nil {
			e.say(broken, "sale %s: %v", audit.ID, err)
		}
	}
	return nil
}

func (e *Examination) trySale(ctx context.Context, server *client.Client, account payment.Gateway, id string) error {
	var rules rule.Rules
	if err := ask(ctx, server, salePath(id, "/rules"), &rules); err != nil || rules.Payment != rule.Stripe {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := checkout.Try(ctx, account, id, &rules, time.Now()); err != nil {
		return err
	}
	e.say(fine, "sale %s: Stripe makes its smallest and its largest checkout", id)
	return nil
}
