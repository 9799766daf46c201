package events_test

import (
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func shopifyMug(minute int, fields string) string {
	return fmt.Sprintf(`products/update {"id": 11, "updated_at": "2026-10-10T11:%02d:00Z", "handle": "mug", "title": "Mug", %s}`, minute,
		fields)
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
					s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
					s.OK("PUT /v1/catalog/products", p.export)
					s.Sell(0, p.id+" 2, other 1")
					if hasHeardBefore {
						s.DeliverAll(p.webhook(0, "Kids"))
					}
					s.OK(method+" /v1/catalog/products", `[{"product_id": "`+p.id+`", "hidden": true, "category": "Picks", "name": "Ours"}]`)
					s.DeliverAll(p.webhook(1, "Kids"), p.webhook(2, "Kids"))
					s.Start(apitest.PlainDay, apitest.HookSecrets)
					testenv.Same(t, netSales(s), "other 1 1")
					s.OK("PATCH /v1/catalog/products", `[{"product_id": "`+p.id+`", "hidden": false}]`)
					s.DeliverAll(p.webhook(3, "Kids"))
					testenv.Same(t, categoriesOf(s, p.id), "Picks")
					testenv.Contains(t, s.OK("GET /v1/rankings/all", ""), `"Ours"`)
					s.DeliverAll(p.webhook(4, "Offers"))
					testenv.Same(t, categoriesOf(s, p.id), "Offers")
				})
			}
		}
	}
}

func TestAProductsFirstWebhookCorrectsTheShopsOwnExport(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.OK("PUT /v1/catalog/products", "Handle,Title,Product Category,Variant SKU,Status,Gift "+
		"Card\nmug,Cup,Old,M,draft,false\ncard,Treat,,C,active,true\n")
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "hat", "hidden": true}]`)
	s.Sell(0, "mug 1, card 2")
	s.DeliverAll(shopifyMug(1, `"status": "active", "category": {"full_name": "New"}`),
		`products/update {"id": 5, "handle": "card", "status": "active"}`)
	testenv.Same(t, categoriesOf(s, "mug"), "New")
	testenv.Same(t, s.Top(), "mug 1")
	testenv.Contains(t, s.OK("GET /v1/rankings/all", ""), `"Mug"`)
}

func TestShopifysCategoryOrTypeIsFollowedWhenItChangesOrGoes(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.OK("PUT /v1/catalog/products", shopifyProducts)
	s.Sell(0, "mug 1")
	for minute, step := range [][2]string{
		// A payload without the field says nothing of the category.
		{`"product_type": "Jugs"`, "Kitchen, Kitchen > Mugs"},
		{`"product_type": "Jugs", "category": null`, "Jugs"},
		{`"product_type": "Pots", "category": null`, "Pots"},
		{`"product_type": "Pots", "category": {"full_name": "Home"}`, "Home"},
		{`"product_type": "", "category": null`, ""},
	} {
		s.DeliverAll(shopifyMug(minute, step[0]))
		testenv.Same(t, categoriesOf(s, "mug"), step[1])
	}

	s = apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.OK("PUT /v1/catalog/products", "Handle,Title,Product Category,Type,Variant SKU\nmug,Mug,,Cups,M\n")
	s.Sell(0, "mug 1")
	for minute, productType := range []string{"Jugs", ""} {
		s.DeliverAll(shopifyMug(minute, `"product_type": "`+productType+`"`))
		testenv.Same(t, categoriesOf(s, "mug"), productType)
	}
}

func TestSalesKeepSupplyingCategoriesUntilAWholeCatalogComes(t *testing.T) {
	for name, first := range map[string]func(*apitest.Shop){
		"a patch":   func(s *apitest.Shop) { s.OK("PATCH /v1/catalog/products", `[{"product_id": "mug", "name": "Mug"}]`) },
		"a webhook": func(s *apitest.Shop) { s.DeliverAll(shopifyMug(0, `"status": "active"`)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
			sell := func(product, category string) {
				s.Post("text/csv", "order_id,product_id,units,category,ts\n"+category+","+product+",1,"+category+","+s.In(0)+"\n").Want(t)
			}
			sell("mug", "Kitchen")
			sell("kite", "Toys")
			first(s)
			sell("mug", "Gifts")
			testenv.Same(t, categoriesOf(s, "mug")+"; "+categoriesOf(s, "kite"), "Gifts, Kitchen; Toys")
			s.OK("PATCH /v1/catalog/products", `[{"product_id": "kite", "category": "Sport"}]`)
			s.Start(apitest.PlainDay, apitest.HookSecrets)
			sell("hat", "Wear")
			testenv.Same(t, categoriesOf(s, "mug")+"; "+categoriesOf(s, "kite")+"; "+categoriesOf(s, "hat"), "Gifts, Kitchen; Sport; Wear")
			s.OK("PUT /v1/catalog/products", `[{"product_id": "kite", "category": "Sport"}]`)
			testenv.Same(t, categoriesOf(s, "hat"), "")
		})
	}
}
