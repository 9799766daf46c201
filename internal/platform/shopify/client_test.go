package shopify

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"

	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

func TestEveryDocumentIsValidForShopifysSchema(t *testing.T) {
	schema, err := fakeshop.LoadSchema(testenv.ShopifySchema(t, APIVersion))
	testenv.Must(t, err)
	paths, err := fs.Glob(documents, "graphql/*")
	testenv.Must(t, err)
	testenv.Same(t, len(paths) > 0, true)
	for _, path := range paths {
		text, err := documents.ReadFile(path)
		testenv.Must(t, err)
		if _, faults := gqlparser.LoadQueryWithRules(schema, string(text), nil); len(faults) > 0 {
			t.Errorf("%s: %v", path, faults)
		}
	}
	for name, wrong := range map[string]string{
		"an unknown field":   `{ shop { nothing } }`,
		"a deprecated field": `{ product(id: "1") { featuredImage { url } } }`,
		"a missing argument": `{ job { done } }`,
	} {
		if _, faults := gqlparser.LoadQueryWithRules(schema, wrong, nil); len(faults) == 0 {
			t.Errorf("the check lets %s pass", name)
		}
	}
}

func TestKeysGoOnlyToShopify(t *testing.T) {
	const shop = "https://my-shop.myshopify.com"
	for typed, want := range map[string]string{
		"my-shop":                   shop,
		"  My-Shop.myshopify.com  ": shop,
		"http://my-shop.myshopify.com/admin/orders":      shop,
		"https://admin.shopify.com/store/my-shop/orders": shop,
		"http://127.0.0.1:9":                             "http://127.0.0.1:9",
		"shop.example":                                   "",
		"my-shop.myshopify.com.example":                  "",
		"my-shop.myshopify.com@shop.example":             "",
		"":                                               "",
	} {
		got, err := ShopURL(typed)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q and %v, want %q", typed, got, err, want)
		}
	}
}

// The API's form of an order with tax, discounts, a bundle, a custom line and an edit must count as its webhook does.
func TestAnOrderFromTheAPIEqualsItsWebhook(t *testing.T) {
	bag := func(amount string) string { return `{"shopMoney": {"amount": "` + amount + `"}}` }
	const group = `"lineItemGroup": {"id": "gid://shopify/LineItemGroup/7", "productId": "gid://shopify/Product/30",
		"variantId": "gid://shopify/ProductVariant/31", "variantSku": "SET", "title": "Tea set", "quantity": 1}`
	const restGroup = `"sales_line_item_group_id": 7`
	lines := [][2]string{
		{`"id": "gid://shopify/LineItem/1", "sku": "MUG", "name": "Mug - Red", "quantity": 4, "currentQuantity": 3,
			"product": {"id": "gid://shopify/Product/10"}, "variant": {"id": "gid://shopify/ProductVariant/11"},
			"originalUnitPriceSet": ` + bag("12.0") + `, "discountAllocations": [{"allocatedAmountSet": ` + bag("8.0") + `}],
			"taxLines": [{"priceSet": ` + bag("4.0") + `}], "lineItemGroup": null`,
			`"id": 1, "sku": "MUG", "name": "Mug - Red", "quantity": 4, "current_quantity": 3, "product_id": 10, "variant_id": 11,
			"price": "12.00", "discount_allocations": [{"amount": "8.00"}], "tax_lines": [{"price": "4.00"}]`},
		{`"id": "gid://shopify/LineItem/2", "sku": "CUP", "name": "Cup", "quantity": 2, "product": {"id": "gid://shopify/Product/20"},
			"originalUnitPriceSet": ` + bag("5.0") + `, ` + group,
			`"id": 2, "sku": "CUP", "name": "Cup", "quantity": 2, "product_id": 20, "price": "5.00", ` + restGroup},
		{`"id": "gid://shopify/LineItem/3", "sku": null, "name": "Engraving for Ann", "quantity": 1, "product": null, "variant": null`,
			`"id": 3, "sku": null, "name": "Engraving for Ann", "quantity": 1, "product_id": null`},
	}
	var children [][]byte
	var restLines []string
	for _, line := range lines {
		children = append(children, []byte("{"+line[0]+"}"))
		restLines = append(restLines, "{"+line[1]+"}")
	}
	var node orderNode
	nodes, err := decodeGroup[lineNode]([]byte(`{"id": "gid://shopify/Order/9007199254740993", "createdAt": "2026-10-10T10:00:00Z",
		"processedAt": "2026-10-10T10:00:00Z", "updatedAt": "2026-10-10T11:00:00Z", "cancelledAt": null, "displayFinancialStatus": "PENDING",
		"taxesIncluded": true, "currencyCode": "EUR", "email": null, "customer": {"id": "gid://shopify/Customer/5"}, "sourceName": "pos",
		"tags": ["Trade", "vip"], "totalDiscountsSet": `+bag("8.0")+`, "shippingAddress": null, "billingAddress": {"countryCodeV2": "DE"}}`),
		&node, children)
	testenv.Must(t, err)
	got, err := node.asWebhook(nodes).read()
	testenv.Must(t, err)
	want, err := ReadOrder([]byte(`{"id": 9007199254740993, "created_at": "2026-10-10T12:00:00+02:00", "updated_at": "2026-10-10T11:00:00Z",
		"financial_status": "pending", "taxes_included": true, "currency": "EUR", "customer": {"id": 5}, "source_name": "pos", "tags": "Trade, vip",
		"total_discounts": "8.00", "billing_address": {"country_code": "DE"}, "line_items": [` + strings.Join(restLines, ",") + `],
		"line_item_groups": [{"id": 7, "product_id": 30, "variant_id": 31, "variant_sku": "SET", "title": "Tea set", "quantity": 1}]}`))
	testenv.Must(t, err)
	testenv.Same(t, got, want)
	state := got.Events[0]
	testenv.Same(t, state.Traits, "channel:pos\ntag:trade\ntag:vip\n")
	testenv.Same(t, state.Items[0].Units.String()+" for "+state.Items[0].Amount.String(), "3 for 27")
	testenv.Same(t, len(state.Items), 2)
}

func FuzzReadGroups(f *testing.F) {
	f.Add(`{"id":"a"}` + "\n" + `{"id":"b","__parentId":"a"}` + "\n" + `{"id":"c"}`)
	f.Add(`{"id":"b","__parentId":"a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		visited := 0
		err := readGroups(strings.NewReader(text), func(_ []byte, children [][]byte) error {
			visited += 1 + len(children)
			return nil
		})
		if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; err == nil && text != "" && visited != lines {
			t.Fatalf("%d of %d lines are visited", visited, lines)
		}
	})
}
