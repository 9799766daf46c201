package api_test

import "testing"

func TestAHiddenProductsLinesWithoutASKULeaveAnOlderRun(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.deliverAll(`orders/create {"id": 1, "created_at": "2026-10-10T11:00:00Z", "financial_status": "paid", "line_items": [
		{"id": 1, "name": "Sock - Red", "quantity": 4},
		{"id": 2, "name": "Sock - Wool - Blue", "quantity": 3},
		{"id": 3, "name": "Sock Puppet", "quantity": 2}]}`)
	s.pinNewRun()
	const products = "Handle,Title,Variant SKU,Status\nsock,Sock,,draft\n"
	s.ok("PUT /v1/catalog/products", products)
	same(t, s.shown(""), "1 Sock Puppet of 1")
	s.ok("PUT /v1/catalog/products", products+"wool,Sock - Wool,,active\n")
	same(t, s.shown(""), "1 Sock - Wool - Blue, 2 Sock Puppet of 2")
}

func TestAHiddenProductsTitleDoesNotHideAnotherOnesHandle(t *testing.T) {
	s := newShop(t, plainDay)
	s.ok("PUT /v1/catalog/products", "Handle,Title,Variant SKU,Status\nmug,Big Mug,,active\nmug-1,Mug,,draft\n")
	s.sell(0, "mug 1")
	s.run()
	same(t, s.shown(""), "1 mug of 1")
}

func TestADeletedShopifyProductThatOnlyOrdersHaveNamedLeavesTheLists(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.deliverAll(`orders/create {"id": 1, "created_at": "2026-10-10T11:00:00Z", "financial_status": "paid", "line_items": [
		{"id": 1, "product_id": 1, "name": "Cap - Red", "quantity": 4},
		{"id": 2, "product_id": 2, "sku": "B-1", "name": "Bag", "quantity": 3},
		{"id": 3, "product_id": 3, "name": "Pot", "quantity": 2}]}`)
	s.run()
	s.deliverAll(`products/delete {"id": 1}`, `products/delete {"id": 2}`)
	same(t, s.shown(""), "1 Pot of 1")
	s.ok("PUT /v1/catalog/products", "Handle,Title,Variant SKU,Status\npot,Pot,,active\n")
	s.run()
	same(t, s.shown(""), "1 pot of 1")

	s.deliverAll(`products/create {"id": 4, "handle": "bag", "title": "Bag", "status": "active", "variants": [{"sku": "B-1"}]}`)
	s.run()
	same(t, s.shown(""), "1 bag, 2 pot of 2")
	same(t, s.ranked("B-1"), "bag[{all 1}]")
}

func TestADeletedWooCommerceProductStaysOffTheListsAfterANewerExport(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.ok("PUT /v1/catalog/products", "product_id\n1\n2\n")
	s.sell(0, "1 2, 2 1")
	s.deliverAll(`product.deleted {"id": 1}`)
	s.ok("PUT /v1/catalog/products", "product_id\n2\n")
	s.run()
	same(t, s.shown(""), "1 2 of 1")
}
