package woocommerce

import (
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// ReadHook reads a webhook. It returns nil for a topic that does not matter here.
// A deletion can be undone and has no time, so it takes that of its arrival, and so does its undoing.
func ReadHook(topic string, body []byte, now order.Time) (*platform.News, error) {
	now -= now % 1000
	switch topic {
	case "order.created", "order.updated":
		return ReadOrder(body)
	case "order.restored":
		news, err := ReadOrder(body)
		if err == nil {
			news.Events[0].Version = max(news.Events[0].Version, platform.Moment(now).Version(int(wooRestored)))
		}
		return news, err
	case "product.created", "product.updated", "product.published":
		return wooListing(body, 0)
	case "product.restored":
		return wooListing(body, now+1)
	case "order.deleted":
		deleted, err := platform.DeletedID(body)
		return deletedOrder(deleted, now).Checked(err)
	case "product.deleted":
		deleted, err := platform.DeletedID(body)
		return platform.DeletedProduct(wooListingOf(deleted), now).Checked(err)
	}
	return nil, nil
}

func deletedOrder(id platform.ID, at order.Time) *platform.News {
	version := platform.Moment(at).Version(int(wooDeleted))
	return &platform.News{Events: []order.Event{{Type: order.State, OrderID: string(id), Cancelled: true, Version: version}}}
}
