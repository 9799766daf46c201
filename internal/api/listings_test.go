package api_test

import (
	"fmt"
	"testing"
)

func shopifyMug(minute int, fields string) string {
	return fmt.Sprintf(`products/update {"id": 11, "updated_at": "2026-10-10T11:%02d:00Z", "handle": "mug", "title": "Mug", %s}`, minute, fields)
}

func TestAWebhookThatRepeatsAValueLeavesWhatTheOperatorHasSet(t *testing.T) {
	platforms := map[string]struct {
		export, id string
		webhook    func(step int, category string) string
	}{
		"Shopify": {shopifyProducts, "mug", func(step int, category string) string {
			return shopifyMug(step, `"status": "active", "category": {"full_name": "`+category+`"}`)
		}},
		"WooCommerce": {shirts, "3", func(step int, category string) string { return wooProductIn(3, step, len(category), category, "") }},
	}
	for name, p := range platforms {
		for _, method := range []string{"PUT", "PATCH"} {
			for _, hasHeardBefore := range []bool{false, true} {
				t.Run(fmt.Sprint(name, " ", method, " ", hasHeardBefore), func(t *testing.T) {
					s := newShop(t, plainDay, hookSecrets)
					s.ok("PUT /v1/catalog/products", p.export)
					s.sell(0, p.id+" 2, other 1")
					if hasHeardBefore {
						s.deliverAll(p.webhook(0, "Kids"))
					}
					s.ok(method+" /v1/catalog/products", `[{"product_id": "`+p.id+`", "hidden": true, "category": "Picks", "name": "Ours"}]`)
					s.deliverAll(p.webhook(1, "Kids"), p.webhook(2, "Kids"))
					s.start(plainDay, hookSecrets)
					same(t, s.netSales(), "other 1 1")
					s.ok("PATCH /v1/catalog/products", `[{"product_id": "`+p.id+`", "hidden": false}]`)
					s.deliverAll(p.webhook(3, "Kids"))
					same(t, s.categoriesOf(p.id), "Picks")
					contains(t, s.ok("GET /v1/rankings/all", ""), `"Ours"`)
					s.deliverAll(p.webhook(4, "Offers"))
					same(t, s.categoriesOf(p.id), "Offers")
				})
			}
		}
	}
}

func TestAProductsFirstWebhookCorrectsTheShopsOwnExport(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.ok("PUT /v1/catalog/products", "Handle,Title,Product Category,Variant SKU,Status,Gift Card\nmug,Cup,Old,M,draft,false\ncard,Treat,,C,active,true\n")
	s.ok("PATCH /v1/catalog/products", `[{"product_id": "hat", "hidden": true}]`)
	s.sell(0, "mug 1, card 2")
	s.deliverAll(shopifyMug(1, `"status": "active", "category": {"full_name": "New"}`), `products/update {"id": 5, "handle": "card", "status": "active"}`)
	same(t, s.categoriesOf("mug"), "New")
	same(t, s.top(), "mug 1")
	contains(t, s.ok("GET /v1/rankings/all", ""), `"Mug"`)
}

func TestShopifysCategoryOrTypeIsFollowedWhenItChangesOrGoes(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.ok("PUT /v1/catalog/products", shopifyProducts)
	s.sell(0, "mug 1")
	for minute, step := range [][2]string{
		// A payload without the field says nothing of the category.
		{`"product_type": "Jugs"`, "Kitchen, Kitchen > Mugs"},
		{`"product_type": "Jugs", "category": null`, "Jugs"},
		{`"product_type": "Pots", "category": null`, "Pots"},
		{`"product_type": "Pots", "category": {"full_name": "Home"}`, "Home"},
		{`"product_type": "", "category": null`, ""},
	} {
		s.deliverAll(shopifyMug(minute, step[0]))
		same(t, s.categoriesOf("mug"), step[1])
	}

	s = newShop(t, plainDay, hookSecrets)
	s.ok("PUT /v1/catalog/products", "Handle,Title,Product Category,Type,Variant SKU\nmug,Mug,,Cups,M\n")
	s.sell(0, "mug 1")
	for minute, productType := range []string{"Jugs", ""} {
		s.deliverAll(shopifyMug(minute, `"product_type": "`+productType+`"`))
		same(t, s.categoriesOf("mug"), productType)
	}
}

func TestSalesKeepSupplyingCategoriesUntilAWholeCatalogComes(t *testing.T) {
	for name, first := range map[string]func(*shop){
		"a patch":   func(s *shop) { s.ok("PATCH /v1/catalog/products", `[{"product_id": "mug", "name": "Mug"}]`) },
		"a webhook": func(s *shop) { s.deliverAll(shopifyMug(0, `"status": "active"`)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, plainDay, hookSecrets)
			sell := func(product, category string) {
				s.post("text/csv", "order_id,product_id,units,category,ts\n"+category+","+product+",1,"+category+","+s.in(0)+"\n").want(t)
			}
			sell("mug", "Kitchen")
			sell("kite", "Toys")
			first(s)
			sell("mug", "Gifts")
			same(t, s.categoriesOf("mug")+"; "+s.categoriesOf("kite"), "Gifts, Kitchen; Toys")
			s.ok("PATCH /v1/catalog/products", `[{"product_id": "kite", "category": "Sport"}]`)
			s.start(plainDay, hookSecrets)
			sell("hat", "Wear")
			same(t, s.categoriesOf("mug")+"; "+s.categoriesOf("kite")+"; "+s.categoriesOf("hat"), "Gifts, Kitchen; Sport; Wear")
			s.ok("PUT /v1/catalog/products", `[{"product_id": "kite", "category": "Sport"}]`)
			same(t, s.categoriesOf("hat"), "")
		})
	}
}
