package rankings_test

import (
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAHiddenProductsLinesWithoutASKULeaveAnOlderRun(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.DeliverAll(`orders/create {"id": 1, "created_at": "2026-10-10T11:00:00Z", "financial_status": "paid", "line_items": [
		{"id": 1, "name": "Sock - Red", "quantity": 4},
		{"id": 2, "name": "Sock - Wool - Blue", "quantity": 3},
		{"id": 3, "name": "Sock Puppet", "quantity": 2}]}`)
	pinNewRun(s)
	const products = "Handle,Title,Variant SKU,Status\nsock,Sock,,draft\n"
	s.OK("PUT /v1/catalog/products", products)
	testenv.Same(t, s.Shown(""), "1 Sock Puppet of 1")
	s.OK("PUT /v1/catalog/products", products+"wool,Sock - Wool,,active\n")
	testenv.Same(t, s.Shown(""), "1 Sock - Wool - Blue, 2 Sock Puppet of 2")
}

func TestAHiddenProductsTitleDoesNotHideAnotherOnesHandle(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("PUT /v1/catalog/products", "Handle,Title,Variant SKU,Status\nmug,Big Mug,,active\nmug-1,Mug,,draft\n")
	s.Sell(0, "mug 1")
	s.Run()
	testenv.Same(t, s.Shown(""), "1 mug of 1")
}

func TestADeletedShopifyProductThatOnlyOrdersHaveNamedLeavesTheLists(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.DeliverAll(`orders/create {"id": 1, "created_at": "2026-10-10T11:00:00Z", "financial_status": "paid", "line_items": [
		{"id": 1, "product_id": 1, "name": "Cap - Red", "quantity": 4},
		{"id": 2, "product_id": 2, "sku": "B-1", "name": "Bag", "quantity": 3},
		{"id": 3, "product_id": 3, "name": "Pot", "quantity": 2}]}`)
	s.Run()
	s.DeliverAll(`products/delete {"id": 1}`, `products/delete {"id": 2}`)
	testenv.Same(t, s.Shown(""), "1 Pot of 1")
	s.OK("PUT /v1/catalog/products", "Handle,Title,Variant SKU,Status\npot,Pot,,active\n")
	s.Run()
	testenv.Same(t, s.Shown(""), "1 pot of 1")

	s.DeliverAll(`products/create {"id": 4, "handle": "bag", "title": "Bag", "status": "active", "variants": [{"sku": "B-1"}]}`)
	s.Run()
	testenv.Same(t, s.Shown(""), "1 bag, 2 pot of 2")
	testenv.Same(t, s.Ranked("B-1"), "bag[{all 1}]")
}

func TestADeletedWooCommerceProductStaysOffTheListsAfterANewerExport(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.OK("PUT /v1/catalog/products", "product_id\n1\n2\n")
	s.Sell(0, "1 2, 2 1")
	s.DeliverAll(`product.deleted {"id": 1}`)
	s.OK("PUT /v1/catalog/products", "product_id\n2\n")
	s.Run()
	testenv.Same(t, s.Shown(""), "1 2 of 1")
}
