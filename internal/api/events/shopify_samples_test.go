package events_test

import (
	"net/http"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
)

func TestShopifysSampleWebhookDoesNotBecomeTheServersShop(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	send := func(shop, isTest string) apitest.Answer {
		const body = `{"id": 1}`
		return s.Call("", "POST /v1/hooks/shopify", body, "X-Shopify-Topic", "orders/delete",
			"X-Shopify-Hmac-SHA256", apitest.Sign(body, "old"), "X-Shopify-Shop-Domain", shop, "X-Shopify-Test", isTest)
	}
	send("shop.myshopify.com", "true").Want(t)
	send("real.myshopify.com", "false").Want(t)
	send("shop.myshopify.com", "false").Refused(t, http.StatusConflict, "other_shop")
}
