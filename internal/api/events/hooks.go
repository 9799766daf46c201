package events

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
)

// hookReader reads a shop's webhook.
type hookReader func(topic string, body []byte, now order.Time) (*platform.News, error)

func (h *Handler) takeFromShop(
	platformName, shopHeader, topicHeader string, read hookReader,
) func(*route.Call, []byte) (*types.HookReceipt, error) {
	return func(c *route.Call, body []byte) (*types.HookReceipt, error) {
		topic := c.Request.Header.Get(topicHeader)
		// A shop shows nobody the reply, so the log must say it.
		refuse := func(cause error) error {
			h.logger.WarnContext(c.Request.Context(), "a webhook is refused",
				"route", c.Route.Name, "topic", input.Shorten(topic), "error", cause)
			return route.NewProblem(http.StatusUnprocessableEntity, "invalid_webhook", "nothing was stored, because %v",
				cause)
		}
		news, err := read(topic, body, order.TimeOf(h.hooks.Now()))
		switch {
		case topic == "":
			return nil, refuse(errors.New("it has no " + topicHeader))
		case err != nil:
			return nil, refuse(err)
		case news == nil:
			return &types.HookReceipt{Status: "ignored"}, nil
		}
		address := cmp.Or(platform.Address(c.Request.Header.Get(shopHeader)), news.Shop)
		if c.Request.Header.Get("X-Shopify-Test") == "true" {
			address = "" // Shopify's samples name a made-up shop, which must not become the server's.
		}
		if err := h.checkShop(c, platformName, address); err != nil {
			return nil, err
		}
		remarks, err := h.hooks.Take(c.Request.Context(), news)
		if errors.Is(err, hooks.ErrFuture) {
			return nil, refuse(err)
		}
		return &types.HookReceipt{Status: "stored", Remarks: remarks}, err
	}
}

// checkShop refuses what a second shop of a platform sends. An empty address passes.
func (h *Handler) checkShop(c *route.Call, platformName, address string) error {
	err := h.hooks.CheckShop(c.Request.Context(), platformName, address)
	if !errors.As(err, new(*hooks.OtherShopError)) {
		return err
	}
	h.logger.WarnContext(c.Request.Context(), "another shop is refused", "route", c.Route.Name, "error", err)
	return route.NewProblem(http.StatusConflict, "other_shop", "nothing was stored, because %v", err)
}
