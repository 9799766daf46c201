package api

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"regexp"

	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/sale/payment"
)

const maxHookBytes = 8 << 20

// HookReceipt says that a webhook is dealt with.
type HookReceipt struct {
	Status  string   `json:"status" enum:"stored,ignored" doc:"ignored for a topic that does not matter here."`
	Remarks []string `json:"remarks,omitempty"`
}

// hook is how one sender's webhooks are checked and taken.
type hook struct {
	name, setting, signatureHeader string
	secrets                        func() []string
	isSigned                       func(body []byte, signature string, secrets []string) bool
	take                           func(c *call, body []byte) (*HookReceipt, error)
	// ping, if not nil, matches a body that the sender does not sign.
	ping *regexp.Regexp
}

func (a *API) hookRoutes() (routes []*route) {
	for _, h := range []*hook{
		{
			name: "shopify", setting: "shopify.secret", signatureHeader: "X-Shopify-Hmac-SHA256", isSigned: platform.IsSigned,
			secrets: func() []string { return a.hooks.Settings().ShopifySecrets },
			take:    a.takeFromShop(platform.Shopify, "X-Shopify-Shop-Domain", "X-Shopify-Topic", platform.ShopifyHook),
		},
		{
			name: "woocommerce", setting: "woocommerce.secret", signatureHeader: "X-WC-Webhook-Signature", isSigned: platform.IsSigned, ping: regexp.MustCompile(`^webhook_id=\d+\s*$`),
			secrets: func() []string { return a.hooks.Settings().WooSecrets },
			take:    a.takeFromShop(platform.WooCommerce, "X-WC-Webhook-Source", "X-WC-Webhook-Topic", platform.WooHook),
		},
		{name: "stripe", setting: "stripe.webhook_secret", signatureHeader: "Stripe-Signature", isSigned: payment.IsSigned, secrets: a.sales.StripeSecrets, take: a.takeFromStripe},
	} {
		routes = append(routes, &route{
			method: http.MethodPost, path: "/v1/hooks/" + h.name, name: h.name + "Hook", summary: "Take a webhook that is signed in " + h.signatureHeader,
			isSigned: true, ignoresQuery: true, accepts: jsonType, reply: HookReceipt{}, handle: func(c *call) error { return c.answer(a.takeHook(c, h)) },
		})
	}
	return routes
}

func (a *API) takeHook(c *call, h *hook) (*HookReceipt, error) {
	secrets := h.secrets()
	if len(secrets) == 0 {
		return nil, problemOf(http.StatusNotFound, "hook_off", "this hook is off; set %s", h.setting)
	}
	// Anybody can send a body, so it has the server's own deadline, and gets memory only as its bytes come.
	body, err := io.ReadAll(io.LimitReader(c.request.Body, maxHookBytes+1))
	switch {
	case err != nil:
		return nil, errIncompleteBody
	case len(body) > maxHookBytes:
		return nil, problemOf(http.StatusRequestEntityTooLarge, "too_large", "the webhook is past the limit of 8 MiB")
	case h.ping != nil && h.ping.Match(body):
		return &HookReceipt{Status: "ignored"}, nil
	case !h.isSigned(body, c.request.Header.Get(h.signatureHeader), secrets):
		return nil, problemOf(http.StatusUnauthorized, "invalid_signature", "%s is missing or wrong; check %s, and that nothing changes the body on its way", h.signatureHeader, h.setting)
	}
	defer c.spare()()
	return h.take(c, body)
}

// hookReader reads a shop's webhook.
type hookReader func(topic string, body []byte, now order.Time) (*platform.News, error)

func (a *API) takeFromShop(platformName, shopHeader, topicHeader string, read hookReader) func(*call, []byte) (*HookReceipt, error) {
	return func(c *call, body []byte) (*HookReceipt, error) {
		topic := c.request.Header.Get(topicHeader)
		// A shop shows nobody the reply, so the log must say it.
		refuse := func(cause error) error {
			a.logger.Warn("a webhook is refused", "route", c.route.name, "topic", table.Shorten(topic), "error", cause)
			return problemOf(http.StatusUnprocessableEntity, "invalid_webhook", "nothing was stored, because %v", cause)
		}
		news, err := read(topic, body, order.TimeOf(a.hooks.Now()))
		switch {
		case topic == "":
			return nil, refuse(errors.New("it has no " + topicHeader))
		case err != nil:
			return nil, refuse(err)
		case news == nil:
			return &HookReceipt{Status: "ignored"}, nil
		}
		address := cmp.Or(platform.Address(c.request.Header.Get(shopHeader)), news.Shop)
		if c.request.Header.Get("X-Shopify-Test") == "true" {
			address = "" // Shopify's samples name a made-up shop, which must not become the server's.
		}
		if err := a.checkShop(c, platformName, address); err != nil {
			return nil, err
		}
		remarks, err := a.hooks.Take(c.request.Context(), news)
		if errors.Is(err, hooks.ErrFuture) {
			return nil, refuse(err)
		}
		return &HookReceipt{"stored", remarks}, err
	}
}

// checkShop refuses what a second shop of a platform sends. An empty address passes.
func (a *API) checkShop(c *call, platformName, address string) error {
	err := a.hooks.CheckShop(c.request.Context(), platformName, address)
	if !errors.As(err, new(*hooks.OtherShopError)) {
		return err
	}
	a.logger.Warn("another shop is refused", "route", c.route.name, "error", err)
	return problemOf(http.StatusConflict, "other_shop", "nothing was stored, because %v", err)
}

func (a *API) takeFromStripe(c *call, body []byte) (*HookReceipt, error) {
	event := payment.ReadEvent(body)
	if event == nil {
		return &HookReceipt{Status: "ignored"}, nil
	}
	return &HookReceipt{Status: "stored"}, a.sales.HearFromStripe(c.request.Context(), event)
}
