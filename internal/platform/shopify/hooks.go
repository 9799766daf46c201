package shopify

import (
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// ReadHook reads a webhook. It returns nil for a topic that does not matter here.
func ReadHook(topic string, body []byte, _ order.Time) (*platform.News, error) {
	switch topic {
	case "orders/create", "orders/updated", "orders/paid", "orders/cancelled", "orders/fulfilled",
		"orders/partially_fulfilled":
		return ReadOrder(body)
	case "refunds/create":
		return ReadRefund(body)
	case "products/create", "products/update":
		return readListing(body)
	case "orders/delete":
		deleted, err := platform.DeletedID(body)
		return deletedOrder(deleted).Checked(err)
	case "products/delete":
		deleted, err := platform.DeletedID(body)
		return deletedProduct(deleted).Checked(err)
	}
	return nil, nil
}

func deletedOrder(id platform.ID) *platform.News {
	return &platform.News{Events: []order.Event{{Type: order.Cancel, OrderID: string(id)}}}
}

// deletedProduct is dated after all other news, since Shopify cannot undo a deletion.
func deletedProduct(id platform.ID) *platform.News {
	return platform.DeletedProduct(&catalog.Listing{Key: listingKey(id)}, order.MaxTime)
}
