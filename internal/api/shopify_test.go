package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/order"
)

func shopifyPriced(id int, sku string, quantity int, price, fields string) string {
	return fmt.Sprintf(`{"id": %d, "product_id": %[1]d, "sku": %q, "name": %[2]q, "quantity": %d, "price": %q %s}`, id, sku, quantity, price, fields)
}

func shopifyRefundOf(id int, discrepancy string, lines ...string) string {
	return fmt.Sprintf(`{"id": %d, "order_id": 1, "created_at": "2026-10-10T11:0%[1]d:00+02:00", "refund_line_items": [%[3]s],
		"order_adjustments": [{"kind": "shipping_refund", "amount": "-5"}, {"kind": "refund_discrepancy", "amount": %[2]q}]}`, id, discrepancy, strings.Join(lines, ","))
}

func shopifyBack(line string, quantity int, subtotal, tax string) string {
	return fmt.Sprintf(`{"quantity": %d, "subtotal": %s, "total_tax": %s, "line_item": %s}`, quantity, subtotal, tax, line)
}

func TestShopifysRevenueAndRefunds(t *testing.T) {
	cheap, dear := shopifyPriced(1, "A", 1, "24", `, "tax_lines": [{"price": "4"}]`), shopifyPriced(2, "A", 1, "360", `, "tax_lines": [{"price": "60"}]`)
	other := shopifyPriced(3, "B", 1, "80", "")
	for name, c := range map[string]struct {
		refunds []string
		want    string
	}{
		"tax is left out":          {nil, "A 2 320, B 1 80"},
		"a line takes its amount":  {[]string{shopifyRefundOf(1, "0", shopifyBack(dear, 1, "360", "60"))}, "B 1 80, A 1 20"},
		"money alone is shared":    {[]string{shopifyRefundOf(1, "-40")}, "A 2 288, B 1 72"},
		"goods first, money later": {[]string{shopifyRefundOf(1, "80", shopifyBack(other, 1, "80", "0")), shopifyRefundOf(2, "-80")}, "A 2 320"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, moneyBoards, hookSecrets)
			for _, refund := range c.refunds {
				s.deliverAll("refunds/create " + refund)
			}
			s.deliverAll(shopifyOrder("1", 5, `"paid", "taxes_included": true, "refunds": [`+strings.Join(c.refunds, ",")+`]`, cheap, dear, other))
			same(t, s.netSales(), c.want)
		})
	}
}

func TestShopifysBundleIsRankedAsItself(t *testing.T) {
	const inBundle = `, "sales_line_item_group_id": 50`
	board, wax := shopifyPriced(1, "BOARD", 2, "90", inBundle), shopifyPriced(2, "WAX", 6, "5", inBundle)
	s := newShop(t, moneyBoards, hookSecrets)
	send := func(minute int, refunds ...string) string {
		for _, refund := range refunds {
			s.deliverAll("refunds/create " + refund)
		}
		s.deliverAll(shopifyOrder("1", minute, `"paid", "line_item_groups": [{"id": 50, "title": "Kit", "quantity": 2, "variant_sku": "KIT"}],
			"refunds": [`+strings.Join(refunds, ",")+`]`, board, wax, shopifyPriced(3, "WAX", 4, "6", "")))
		return s.netSales()
	}
	same(t, send(0), "KIT 2 210, WAX 4 24")
	part := shopifyRefundOf(1, "0", shopifyBack(wax, 3, "15", "0"))
	same(t, send(1, part), "KIT 2 195, WAX 4 24")
	same(t, send(2, part, shopifyRefundOf(2, "0", shopifyBack(board, 1, "90", "0"))), "KIT 1 105, WAX 4 24")

	contains(t, s.deliver(shopifyOrder("1", 3, `"paid", "line_item_groups": [{"id": 50}]`, wax)).want(t), "bundle that the order does not name")
	same(t, s.netSales(), "WAX 6 30")
}

func TestShopifysPaymentStatusesAreTheSameInWebhooksAndExports(t *testing.T) {
	hooked, imported := newShop(t, moneyBoards, hookSecrets), newShop(t, moneyBoards)
	export := "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Lineitem fulfillment status\n"
	for i, status := range strings.Fields("paid authorized pending unpaid partially_paid expired voided refunded") {
		hooked.deliverAll(shopifyOrder(fmt.Sprint(i+1), 0, `"`+status+`"`, shopifyPriced(1+i, status, 1, "1", "")))
		export += fmt.Sprintf("#%d,%s,2026-10-10 11:00:00 +0200,1,%[2]s,1,%[2]s,pending\n", i+1, status)
	}
	imported.post("text/csv", export).want(t)
	for _, s := range []*shop{hooked, imported} {
		same(t, s.top(), "authorized 1, paid 1, partially_paid 1, pending 1, unpaid 1")
		same(t, s.list("rankings/all?board=paid"), "authorized 1, paid 1")
	}
}

func TestShopifysExportLeavesOutTaxThatItsTotalShowsToBeIncluded(t *testing.T) {
	s := newShop(t, moneyBoards)
	s.post("text/csv", `Name,Financial Status,Subtotal,Shipping,Taxes,Total,Tax 1 Name,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem taxable
#1,paid,600,12,102,612,VAT 20%,2026-10-10 11:00:00 +0200,1,shipping taxed,600,true
#2,paid,490,12,80,502,VAT 20%,2026-10-10 11:00:00 +0200,1,shipping untaxed,480,true
#2,,,,,,,2026-10-10 11:00:00 +0200,1,exempt,10,false
#3,paid,300,12,60,372,VAT 20%,2026-10-10 11:00:00 +0200,1,tax on top,300,true
`).want(t)
	same(t, s.netSales(), "shipping taxed 1 500, shipping untaxed 1 400, tax on top 1 300, exempt 1 10")
}

func TestARefundInShopifysExportIsSharedUntilAWebhookHasItsLines(t *testing.T) {
	s := newShop(t, moneyBoards, hookSecrets)
	s.post("text/csv", `Name,Id,Financial Status,Subtotal,Taxes,Total,Refunded Amount,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku
#1,1,partially_refunded,400,40,440,110,2026-10-10 11:00:00 +0200,3,A,100,A
#1,,,,,,,2026-10-10 11:00:00 +0200,1,B,100,B
`).want(t)
	same(t, s.netSales(), "A 3 225, B 1 75")
	a, b := shopifyPriced(1, "A", 3, "100", ""), shopifyPriced(2, "B", 1, "100", "")
	s.deliverAll(shopifyOrder("1", 1, `"partially_refunded", "refunds": [`+shopifyRefundOf(1, "0", shopifyBack(a, 1, "100", "10"))+`]`, a, b))
	same(t, s.netSales(), "A 2 200, B 1 100")
}

func TestShopifysGiftCardsTipsAndCustomLinesAreNeitherRankedNorNamed(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	s.deliverAll(shopifyOrder("1", 0, `"paid"`, shopifyPriced(1, "Tip Ring", 3, "1", ""), shopifyPriced(2, "Treat", 1, "1", `, "gift_card": true`),
		`{"id": 3, "name": "Til holdet", "quantity": 1, "tip_payment_gateway": "shopify_payments"}`,
		`{"id": 4, "product_id": null, "name": "Repair for Oakenshaw", "quantity": 1}`,
		`{"id": 5, "product_id": null, "sku": "MUG", "name": "Mug for Oakenshaw", "quantity": 2}`))
	s.post("text/csv", `Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Vendor
#2,paid,2026-10-10 11:00:00 +0200,1,Deposit of Oakenshaw,1,,
#2,,2026-10-10 11:00:00 +0200,1,Carte cadeau - 50 €,1,GC,Acme
#2,,2026-10-10 11:00:00 +0200,1,Napiwek,1,,
#2,,2026-10-10 11:00:00 +0200,1,Gift Card Holder,1,,Acme
`).want(t)
	same(t, s.top(), "Tip Ring 3, MUG 2, Gift Card Holder 1")
	if list := s.ok("GET /v1/rankings/all", ""); strings.Contains(list, "Oakenshaw") {
		t.Errorf("a custom line's text is public: %s", list)
	}
}

func TestAnOrderThatAnEarlierReleaseHasStoredTakesTheNewReading(t *testing.T) {
	s := newShop(t, "boards: {default: {window: 24h, metric: revenue}}", hookSecrets)
	created := order.TimeOf(noon.Add(-3 * time.Hour))
	var stored order.Batch
	for _, id := range []string{"1", "2"} {
		item := order.Item{ProductID: order.LineKey("A", "A"), LineID: "1", Currency: "EUR", Units: order.Unit, HasUnits: true, Amount: 240_000}
		stored.Add(&order.Event{Type: order.State, OrderID: id, Time: created, Version: int64(created)*1000 + 1, Items: []order.Item{item}})
	}
	s.post(api.BatchType, string(stored.Bytes())).want(t)
	same(t, s.netSales(), "A 2 48")
	line := shopifyPriced(1, "A", 1, "24", `, "tax_lines": [{"price": "4"}]`)
	s.deliverAll(shopifyOrder("1", 0, `"paid", "taxes_included": true`, line), shopifyOrder("2", 0, `"paid", "processed_at": "2024-01-01T00:00:00Z"`, line))
	same(t, s.netSales(), "A 1 20")
	s.deliverAll(shopifyOrder("3", 0, `"paid", "processed_at": "2026-10-10T01:00:00Z"`, line))
	same(t, s.netSales(), "A 2 44")
}

func TestASecondShopsWebhooksAreRefusedByName(t *testing.T) {
	s := newShop(t, plainDay, hookSecrets)
	woo := func(source string, product int) answer {
		_, body, _ := strings.Cut(wooOrder(1001, "completed", product, "", wooLine(1, product, 1)), " ")
		return s.call("", "POST /v1/hooks/woocommerce", body, "X-WC-Webhook-Topic", "order.updated", "X-WC-Webhook-Signature", sign(body, "old"), "X-WC-Webhook-Source", source)
	}
	shopify := func(domain string) answer {
		const body = `{"id": 1001}`
		return s.call("", "POST /v1/hooks/shopify", body, "X-Shopify-Topic", "products/delete", "X-Shopify-Hmac-SHA256", sign(body, "old"), "X-Shopify-Shop-Domain", domain)
	}
	woo("http://a.example/", 1).want(t)
	shopify("a.myshopify.com").want(t)
	s.start(plainDay, hookSecrets)
	woo("https://www.A.example", 1).want(t)
	contains(t, woo("https://a.example/staging/", 2).refused(t, http.StatusConflict, "other_shop").Detail, `"a.example/staging"`, `"a.example"`, "woocommerce.addresses")
	contains(t, shopify("b.myshopify.com").refused(t, http.StatusConflict, "other_shop").Detail, "b.myshopify.com", "shopify.addresses")
	same(t, s.top(), "1 1")

	s.start(plainDay, "woocommerce: {secret: old, addresses: ['https://new.example/']}")
	woo("https://new.example/", 3).want(t)
	woo("https://a.example/", 4).refused(t, http.StatusConflict, "other_shop")
	same(t, s.netSales(), "3 1 1")
}
