package api_test

import (
	"net/http"
	"testing"
)

func TestShopifysSampleWebhookDoesNotBecomeTheServersShop(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	send := func(shop, isTest string) answer {
		const body = `{"id": 1}`
		return s.call("", "POST /v1/hooks/shopify", body, "X-Shopify-Topic", "orders/delete",
			"X-Shopify-Hmac-SHA256", sign(body, "old"), "X-Shopify-Shop-Domain", shop, "X-Shopify-Test", isTest)
	}
	send("shop.myshopify.com", "true").want(t)
	send("real.myshopify.com", "false").want(t)
	send("shop.myshopify.com", "false").refused(t, http.StatusConflict, "other_shop")
}
