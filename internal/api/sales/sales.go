// Package sales has the routes of flash sales: those of shoppers, checkouts and operators, the status stream, Stripe's
// webhooks, and the list of outgoing webhooks.
package sales

import (
	"log/slog"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/payment/stripe"
	"github.com/brisk/brisk/internal/web"
)

// Options are what a Handler is made of.
type Options struct {
	Sales    *sale.Service
	Webhooks *outbox.Sender
	Logger   *slog.Logger
	// Policy returns the current one, for streams, which outlast a reload.
	Policy func() *route.Policy
	// WaitingPage returns what a shopper sees while a checkout cannot be opened.
	WaitingPage func() web.File
	// Site returns the pages in the shop's current look.
	Site func() *web.Site
	// CountRead counts a shopper's request as a read, so that background work gives way to a rush.
	CountRead func()
}

// Handler has the routes of this package.
type Handler struct {
	sales       *sale.Service
	webhooks    *outbox.Sender
	logger      *slog.Logger
	policy      func() *route.Policy
	waitingPage func() web.File
	site        func() *web.Site
	countRead   func()
	streams     *streams
}

// New returns a handler.
func New(options Options) *Handler {
	return &Handler{
		sales:       options.Sales,
		webhooks:    options.Webhooks,
		logger:      options.Logger,
		policy:      options.Policy,
		waitingPage: options.WaitingPage,
		site:        options.Site,
		countRead:   options.CountRead,
		streams:     newStreams(),
	}
}

// StopStreams ends the status streams, which would otherwise keep the server from stopping.
func (h *Handler) StopStreams() { h.streams.stop() }

// Collect adds the metrics of the sales and of the outbox.
func (h *Handler) Collect(s route.Sampler) {
	h.collectSales(s)
	h.collectOutbox(s)
}

func (h *Handler) stripeHook() *route.Hook {
	return &route.Hook{
		Name:            "stripe",
		Setting:         "stripe.webhook_secret",
		SignatureHeader: "Stripe-Signature",
		Secrets:         func() []string { return h.sales.Live.Policy().Stripe.WebhookSecrets },
		IsSigned:        stripe.IsSigned,
		Take:            h.takeFromStripe,
	}
}

func (h *Handler) takeFromStripe(c *route.Call, body []byte) (*types.HookReceipt, error) {
	event := stripe.ReadEvent(body)
	if event == nil {
		return &types.HookReceipt{Status: "ignored"}, nil
	}
	return &types.HookReceipt{Status: "stored"}, h.sales.Hosted.TakeWebhook(c.Request.Context(), event)
}
