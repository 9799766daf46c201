package detect

import (
	"testing"

	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/platform/woocommerce"
)

func FuzzHooks(f *testing.F) {
	const line = `{"id":1,"product_id":2,"sku":"a","name":"A - b","quantity":2,"current_quantity":1,"price":"1.5","total":"3","discount_allocations":[{"amount":"1"}]}`
	const refund = `{"id":3,"order_id":1,"refund_line_items":[{"line_item_id":1,"quantity":1,"line_item":` + line + `}]}`
	f.Add(`{"id":1,"created_at":"2026-10-10T11:00:00Z","financial_status":"paid","total_discounts":"2","subtotal_price":1,"line_items":[` +
		line + `],"refunds":[` + refund + `]}`)
	f.Add(`{"id":1,"status":"failed","date_created_gmt":"2026-10-10T11:00:00","line_items":[` + line + `],"refunds":[{}]}`)
	f.Add(`{"id":1,"handle":"a","title":"A","published_at":null,"variants":[{"sku":"'1","inventory_management":null}],"categories":[{"name":"a"}]}`)
	f.Add(`{"refund":` + refund + `}`)
	const part = `{"id":1,"quantity":2,"current_quantity":1,"price":"9","sales_line_item_group_id":"gid://shopify/LineItemGroup/4","tax_lines":[{"price":"1"}]}`
	f.Add(`{"id":1,"created_at":"2026-10-10T11:00:00Z","processed_at":"2020-01-01T00:00:00Z","financial_status":"paid","taxes_included":true,` +
		`"line_item_groups":[{"id":4,"title":"Kit","quantity":1}],"line_items":[` + part + `],"refunds":[` + refund + `]}`)
	f.Add(`{"id":2,"amount":"9","date_created_gmt":"2026-10-10T11:00:00","line_items":[` + line + `],"fee_lines":[{"total":"-1"}],` +
		`"_links":{"self":[{"href":"https://a.example/wp-json/wc/v3/orders/1/refunds/2"}]}}`)
	f.Fuzz(func(t *testing.T, body string) {
		check := func(news *platform.News, err error) {
			for i := 0; err == nil && news != nil && i < len(news.Events); i++ {
				if err := news.Events[i].Validate(); err != nil {
					t.Errorf("an invalid event got through: %v", err)
				}
			}
		}
		for _, topic := range []string{"orders/create", "orders/delete", "refunds/create", "products/update"} {
			check(shopify.ReadHook(topic, []byte(body), 1))
		}
		for _, topic := range []string{"order.created", "order.deleted", "product.updated"} {
			check(woocommerce.ReadHook(topic, []byte(body), 1))
		}
		_, news, err := Read(body)
		check(news, err)
	})
}
