package woocommerce

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/platform"
)

// webhookName tells Brisk's own webhooks from those that the owner has made.
const webhookName = "Brisk sync"

var webhookTopics = []string{
	"order.created", "order.updated", "order.deleted", "order.restored",
	"product.created", "product.updated", "product.deleted", "product.restored",
}

type webhook struct {
	ID     platform.ID `json:"id"`
	Name   string      `json:"name"`
	Status string      `json:"status"`
	Topic  string      `json:"topic"`
	URL    string      `json:"delivery_url"`
}

func (c *Client) webhooks(ctx context.Context) (all []webhook, err error) {
	err = c.eachPage(ctx, "webhooks", func(text []byte) (int, error) {
		var page []webhook
		err := platform.Decode(text, &page)
		all = append(all, page...)
		return len(page), err
	})
	return all, err
}

// KeepWebhooks makes those that the shop lacks, and revives those that it has switched off after failures.
// One that the owner has made for the same address serves as well, and one that the owner has paused stays so.
// It returns how many it has changed.
func (c *Client) KeepWebhooks(ctx context.Context, wanted platform.Webhooks) (int, error) {
	all, err := c.webhooks(ctx)
	if err != nil {
		return 0, err
	}
	var changes batch
	for _, topic := range webhookTopics {
		own := object{"name": webhookName, "topic": topic, "delivery_url": wanted.URL, "secret": wanted.Secret}
		own["status"] = "active"
		at := slices.IndexFunc(all, func(w webhook) bool { return w.Topic == topic && w.URL == wanted.URL })
		switch {
		case at < 0:
			changes.Create = append(changes.Create, own)
		case all[at].Name == webhookName && wanted.IsSecretNew:
			own["id"] = all[at].ID
			changes.Update = append(changes.Update, own)
		case all[at].Status == "disabled":
			changes.Update = append(changes.Update, object{"id": all[at].ID, "status": "active"})
		}
	}
	changed := len(changes.Create) + len(changes.Update)
	if changed == 0 {
		return 0, nil
	}
	err = c.send(ctx, "webhooks", changes)
	if isDenial(err) {
		return 0, errors.New("that needs a key with Read/Write")
	}
	return changed, err
}

// RemoveWebhooks deletes those of Brisk's own that lead to a URL.
func (c *Client) RemoveWebhooks(ctx context.Context, link string) error {
	all, err := c.webhooks(ctx)
	var changes batch
	for _, w := range all {
		if w.Name == webhookName && w.URL == link {
			changes.Delete = append(changes.Delete, w.ID)
		}
	}
	if err != nil || len(changes.Delete) == 0 {
		return err
	}
	return c.send(ctx, "webhooks", changes)
}
