package platform

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// IsSigned reports whether a signature is the base64 of a body's HMAC-SHA256 under one of the secrets, as both shops make it.
func IsSigned(body []byte, signature string, secrets []string) bool {
	given, err := base64.StdEncoding.DecodeString(strings.TrimSpace(signature))
	return err == nil && slices.ContainsFunc(secrets, func(secret string) bool {
		mac := hmac.New(sha256.New, []byte(secret))
		_, _ = mac.Write(body) // a hash takes anything
		return hmac.Equal(given, mac.Sum(nil))
	})
}

// deletedID reads a deletion. The topic is not signed, so a whole order or product must not pass for one.
func deletedID(body []byte) (id, error) {
	var deletion struct {
		ID      id             `json:"id"`
		Lines   jsontext.Value `json:"line_items"`
		Title   jsontext.Value `json:"title"`
		Name    jsontext.Value `json:"name"`
		OrderID jsontext.Value `json:"order_id"`
	}
	err := decode(body, &deletion)
	if err == nil && (deletion.ID == "" || len(deletion.Lines)+len(deletion.Title)+len(deletion.Name)+len(deletion.OrderID) > 0) {
		err = errors.New("it is not a deletion, which has only an id")
	}
	return deletion.ID, err
}

func deletedProduct(l *catalog.Listing, at order.Time) *News {
	l.Say(catalog.HiddenFact, "true", at)
	return &News{Listings: []*catalog.Listing{l}}
}

// ShopifyHook reads a webhook. It returns nil for a topic that does not matter here.
func ShopifyHook(topic string, body []byte, _ order.Time) (*News, error) {
	switch topic {
	case "orders/create", "orders/updated", "orders/paid", "orders/cancelled", "orders/fulfilled", "orders/partially_fulfilled":
		return ShopifyOrder(body)
	case "refunds/create":
		return ShopifyRefund(body)
	case "products/create", "products/update":
		return shopifyListing(body)
	case "orders/delete":
		deleted, err := deletedID(body)
		return (&News{Events: []order.Event{{Type: order.Cancel, OrderID: string(deleted)}}}).checked(err)
	case "products/delete":
		deleted, err := deletedID(body)
		return deletedProduct(&catalog.Listing{Key: shopifyKey(deleted)}, order.MaxTime).checked(err)
	}
	return nil, nil
}

// WooHook is ShopifyHook for WooCommerce. A deletion there can be undone and has no time, so it takes that of its arrival, and so does its undoing.
func WooHook(topic string, body []byte, now order.Time) (*News, error) {
	now -= now % 1000
	switch topic {
	case "order.created", "order.updated":
		return WooOrder(body)
	case "order.restored":
		news, err := WooOrder(body)
		if err == nil {
			news.Events[0].Version = max(news.Events[0].Version, moment(now).version(int(wooRestored)))
		}
		return news, err
	case "product.created", "product.updated", "product.published":
		return wooListing(body, 0)
	case "product.restored":
		return wooListing(body, now+1)
	case "order.deleted":
		deleted, err := deletedID(body)
		return (&News{Events: []order.Event{{Type: order.State, OrderID: string(deleted), Cancelled: true, Version: moment(now).version(int(wooDeleted))}}}).checked(err)
	case "product.deleted":
		deleted, err := deletedID(body)
		return deletedProduct(wooListingOf(deleted), now).checked(err)
	}
	return nil, nil
}
