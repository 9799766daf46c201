package shopify

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/platform"
)

var webhookTopics = []string{
	"ORDERS_CREATE", "ORDERS_UPDATED", "ORDERS_DELETE", "REFUNDS_CREATE",
	"PRODUCTS_CREATE", "PRODUCTS_UPDATE", "PRODUCTS_DELETE",
}

type subscription struct {
	ID    string `json:"id"`
	Topic string `json:"topic"`
	URI   string `json:"uri"`
}

// subscriptions returns those of the app that lead to a Brisk server. The app may serve other programs too.
func (c *Client) subscriptions(ctx context.Context) (own []subscription, _ error) {
	for values := (variables{}); ; {
		var data struct {
			Page page[subscription] `json:"webhookSubscriptions"`
		}
		if err := c.ask(ctx, "webhooks", values, &data); err != nil {
			return nil, err
		}
		for _, s := range data.Page.Nodes {
			if strings.HasSuffix(s.URI, platform.HookPath(platform.Shopify)) {
				own = append(own, s)
			}
		}
		if !data.Page.next(values) {
			return own, nil
		}
	}
}

// KeepWebhooks makes those that the shop lacks, as it does once it has dropped one that kept failing.
// It returns how many it has made.
func (c *Client) KeepWebhooks(ctx context.Context, wanted platform.Webhooks) (made int, _ error) {
	if c.Secret == "" {
		return 0, errors.New("Shopify signs them with the app's API secret key, so connect again with that as the secret")
	}
	own, err := c.subscriptions(ctx)
	if err != nil {
		return 0, err
	}
	for _, topic := range webhookTopics {
		if slices.ContainsFunc(own, func(s subscription) bool { return s.Topic == topic && s.URI == wanted.URL }) {
			continue
		}
		if _, err := c.change(ctx, "create_webhook", variables{"topic": topic, "uri": wanted.URL}); err != nil {
			return made, err
		}
		made++
	}
	return made, nil
}

// RemoveWebhooks deletes those that lead to a URL.
func (c *Client) RemoveWebhooks(ctx context.Context, link string) error {
	own, err := c.subscriptions(ctx)
	for _, s := range own {
		if s.URI == link && err == nil {
			_, err = c.change(ctx, "delete_webhook", variables{"id": s.ID})
		}
	}
	return err
}
