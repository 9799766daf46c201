package events_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func shopifyPriced(id int, sku string, quantity int, price, fields string) string {
	return fmt.Sprintf(`{"id": %d, "product_id": %[1]d, "sku": %q, "name": %[2]q, "quantity": %d, "price": %q %s}`, id, sku, quantity, price,
		fields)
}

func shopifyRefundOf(id int, discrepancy string, lines ...string) string {
	return fmt.Sprintf(`{"id": %d, "order_id": 1, "created_at": "2026-10-10T11:0%[1]d:00+02:00", "refund_line_items": [%[3]s],
		"order_adjustments": [{"kind": "shipping_refund", "amount": "-5"}, {"kind": "refund_discrepancy", "amount": %[2]q}]}`, id, discrepancy,
		strings.Join(lines, ","))
}

func shopifyBack(line string, quantity int, subtotal, tax string) string {
	return fmt.Sprintf(`{"quantity": %d, "subtotal": %s, "total_tax": %s, "line_item": %s}`, quantity, subtotal, tax, line)
}

func TestShopifysRevenueAndRefunds(t *testing.T) {
	cheap, dear := shopifyPriced(1, "A", 1, "24",
		`, "tax_lines": [{"price": "4"}]`), shopifyPriced(2, "A", 1, "360", `, "tax_lines": [{"price": "60"}]`)
	other := shopifyPriced(3, "B", 1, "80", "")
	for name, c := range map[string]struct {
		refunds []string
		want    string
	}{
		"tax is left out":         {nil, "A 2 320, B 1 80"},
		"a line takes its amount": {[]string{shopifyRefundOf(1, "0", shopifyBack(dear, 1, "360", "60"))}, "B 1 80, A 1 20"},
		"money alone is shared":   {[]string{shopifyRefundOf(1, "-40")}, "A 2 288, B 1 72"},
		"goods first, money later": {
			[]string{shopifyRefundOf(1, "80", shopifyBack(other, 1, "80", "0")), shopifyRefundOf(2, "-80")}, "A 2 320",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, moneyBoards, apitest.HookSecrets)
			for _, refund := range c.refunds {
				s.DeliverAll("refunds/create " + refund)
			}
			s.DeliverAll(shopifyOrder("1", 5, `"paid", "taxes_included": true, "refunds": [`+strings.Join(c.refunds, ",")+`]`, cheap, dear,
				other))
			testenv.Same(t, netSales(s), c.want)
		})
	}
}

func TestShopifysBundleIsRankedAsItself(t *testing.T) {
	const inBundle = `, "sales_line_item_group_id": 50`
	board, wax := shopifyPriced(1, "BOARD", 2, "90", inBundle), shopifyPriced(2, "WAX", 6, "5", inBundle)
	s := apitest.NewShop(t, moneyBoards, apitest.HookSecrets)
	send := func(minute int, refunds ...string) string {
		for _, refund := range refunds {
			s.DeliverAll("refunds/create " + refund)
		}
		s.DeliverAll(shopifyOrder("1", minute, `"paid", "line_item_groups": [{"id": 50, "title": "Kit", "quantity": 2, "variant_sku": "KIT"}],
			"refunds": [`+strings.Join(refunds, ",")+`]`, board, wax, shopifyPriced(3, "WAX", 4, "6", "")))
		return netSales(s)
	}
	testenv.Same(t, send(0), "KIT 2 210, WAX 4 24")
	part := shopifyRefundOf(1, "0", shopifyBack(wax, 3, "15", "0"))
	testenv.Same(t, send(1, part), "KIT 2 195, WAX 4 24")
	testenv.Same(t, send(2, part, shopifyRefundOf(2, "0", shopifyBack(board, 1, "90", "0"))), "KIT 1 105, WAX 4 24")

	testenv.Contains(t, s.Deliver(shopifyOrder("1", 3, `"paid", "line_item_groups": [{"id": 50}]`, wax)).Want(t),
		"bundle that the order does not name")
	testenv.Same(t, netSales(s), "WAX 6 30")
}

func TestShopifysPaymentStatusesAreTheSameInWebhooksAndExports(t *testing.T) {
	hooked, imported := apitest.NewShop(t, moneyBoards, apitest.HookSecrets), apitest.NewShop(t, moneyBoards)
	export := "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Lineitem fulfillment status\n"
	for i, status := range strings.Fields("paid authorized pending unpaid partially_paid expired voided refunded") {
		hooked.DeliverAll(shopifyOrder(fmt.Sprint(i+1), 0, `"`+status+`"`, shopifyPriced(1+i, status, 1, "1", "")))
		export += fmt.Sprintf("#%d,%s,2026-10-10 11:00:00 +0200,1,%[2]s,1,%[2]s,pending\n", i+1, status)
	}
	imported.Post("text/csv", export).Want(t)
	for _, s := range []*apitest.Shop{hooked, imported} {
		testenv.Same(t, s.Top(), "authorized 1, paid 1, partially_paid 1, pending 1, unpaid 1")
		testenv.Same(t, s.List("rankings/all?board=paid"), "authorized 1, paid 1")
	}
}

func TestShopifysExportLeavesOutTaxThatItsTotalShowsToBeIncluded(t *testing.T) {
	s := apitest.NewShop(t, moneyBoards)
	s.Post("text/csv", `Name,Financial Status,Subtotal,Shipping,Taxes,Total,Tax 1 Name,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem taxable
#1,paid,600,12,102,612,VAT 20%,2026-10-10 11:00:00 +0200,1,shipping taxed,600,true
#2,paid,490,12,80,502,VAT 20%,2026-10-10 11:00:00 +0200,1,shipping untaxed,480,true
#2,,,,,,,2026-10-10 11:00:00 +0200,1,exempt,10,false
#3,paid,300,12,60,372,VAT 20%,2026-10-10 11:00:00 +0200,1,tax on top,300,true
`).Want(t)
	testenv.Same(t, netSales(s), "shipping taxed 1 500, shipping untaxed 1 400, tax on top 1 300, exempt 1 10")
}

func TestARefundInShopifysExportIsSharedUntilAWebhookHasItsLines(t *testing.T) {
	s := apitest.NewShop(t, moneyBoards, apitest.HookSecrets)
	s.Post("text/csv", `Name,Id,Financial Status,Subtotal,Taxes,Total,Refunded Amount,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku
#1,1,partially_refunded,400,40,440,110,2026-10-10 11:00:00 +0200,3,A,100,A
#1,,,,,,,2026-10-10 11:00:00 +0200,1,B,100,B
`).Want(t)
	testenv.Same(t, netSales(s), "A 3 225, B 1 75")
	a, b := shopifyPriced(1, "A", 3, "100", ""), shopifyPriced(2, "B", 1, "100", "")
	s.DeliverAll(shopifyOrder("1", 1, `"partially_refunded", "refunds": [`+shopifyRefundOf(1, "0", shopifyBack(a, 1, "100", "10"))+`]`, a, b))
	testenv.Same(t, netSales(s), "A 2 200, B 1 100")
}

func TestShopifysGiftCardsTipsAndCustomLinesAreNeitherRankedNorNamed(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	s.DeliverAll(shopifyOrder("1", 0, `"paid"`, shopifyPriced(1, "Tip Ring", 3, "1", ""),
		shopifyPriced(2, "Treat", 1, "1", `, "gift_card": true`),
		`{"id": 3, "name": "Til holdet", "quantity": 1, "tip_payment_gateway": "shopify_payments"}`,
		`{"id": 4, "product_id": null, "name": "Repair for Oakenshaw", "quantity": 1}`,
		`{"id": 5, "product_id": null, "sku": "MUG", "name": "Mug for Oakenshaw", "quantity": 2}`))
	s.Post("text/csv", `Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Vendor
#2,paid,2026-10-10 11:00:00 +0200,1,Deposit of Oakenshaw,1,,
#2,,2026-10-10 11:00:00 +0200,1,Carte cadeau - 50 €,1,GC,Acme
#2,,2026-10-10 11:00:00 +0200,1,Napiwek,1,,
#2,,2026-10-10 11:00:00 +0200,1,Gift Card Holder,1,,Acme
`).Want(t)
	testenv.Same(t, s.Top(), "Tip Ring 3, MUG 2, Gift Card Holder 1")
	if list := s.OK("GET /v1/rankings/all", ""); strings.Contains(list, "Oakenshaw") {
		t.Errorf("a custom line's text is public: %s", list)
	}
}

func TestAnOrderThatAnEarlierReleaseHasStoredTakesTheNewReading(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, metric: revenue}}", apitest.HookSecrets)
	created := order.TimeOf(apitest.Noon.Add(-3 * time.Hour))
	var stored order.Batch
	for _, id := range []string{"1", "2"} {
		item := order.Item{ProductID: order.LineKey("A", "A"), LineID: "1", Currency: "EUR", Units: order.Unit, HasUnits: true, Amount: 240_000}
		stored.Add(&order.Event{Type: order.State, OrderID: id, Time: created, Version: int64(created)*1000 + 1, Items: []order.Item{item}})
	}
	s.Post(types.BatchType, string(stored.Bytes())).Want(t)
	testenv.Same(t, netSales(s), "A 2 48")
	line := shopifyPriced(1, "A", 1, "24", `, "tax_lines": [{"price": "4"}]`)
	s.DeliverAll(shopifyOrder("1", 0, `"paid", "taxes_included": true`, line),
		shopifyOrder("2", 0, `"paid", "processed_at": "2024-01-01T00:00:00Z"`, line))
	testenv.Same(t, netSales(s), "A 1 20")
	s.DeliverAll(shopifyOrder("3", 0, `"paid", "processed_at": "2026-10-10T01:00:00Z"`, line))
	testenv.Same(t, netSales(s), "A 2 44")
}

func TestASecondShopsWebhooksAreRefusedByName(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	woo := func(source string, product int) apitest.Answer {
		_, body, _ := strings.Cut(wooOrder(1001, "completed", product, "", wooLine(1, product, 1)), " ")
		return s.Call("", "POST /v1/hooks/woocommerce", body, "X-WC-Webhook-Topic", "order.updated", "X-WC-Webhook-Signature",
			apitest.Sign(body, "old"), "X-WC-Webhook-Source", source)
	}
	shopify := func(domain string) apitest.Answer {
		const body = `{"id": 1001}`
		return s.Call("", "POST /v1/hooks/shopify", body, "X-Shopify-Topic", "products/delete", "X-Shopify-Hmac-SHA256",
			apitest.Sign(body, "old"), "X-Shopify-Shop-Domain", domain)
	}
	woo("http://a.example/", 1).Want(t)
	shopify("a.myshopify.com").Want(t)
	s.Start(apitest.PlainDay, apitest.HookSecrets)
	woo("https://www.A.example", 1).Want(t)
	testenv.Contains(t, woo("https://a.example/staging/", 2).Refused(t, http.StatusConflict, "other_shop").Detail, `"a.example/staging"`,
		`"a.example"`, "woocommerce.addresses")
	testenv.Contains(t, shopify("b.myshopify.com").Refused(t, http.StatusConflict, "other_shop").Detail, "b.myshopify.com",
		"shopify.addresses")
	testenv.Same(t, s.Top(), "1 1")

	s.Start(apitest.PlainDay, "woocommerce: {secret: old, addresses: ['https://new.example/']}")
	woo("https://new.example/", 3).Want(t)
	woo("https://a.example/", 4).Refused(t, http.StatusConflict, "other_shop")
	testenv.Same(t, netSales(s), "3 1 1")
}
