package orderfile

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAnOrdersDiscountInJSONIsSharedOverItsItems(t *testing.T) {
	const (
		priced     = `"items": [{"sku": "desk", "qty": 1, "price": 300}, {"sku": "shirt", "qty": 2, "price": 50}]`
		discounted = `"items": [{"sku": "desk", "qty": 1, "price": 340, "discount_amount": 40}, {"sku": "shirt", "qty": 2, "price": 50}]`
		paid       = `"items": [{"sku": "desk", "qty": 1, "amount": 270}, {"sku": "shirt", "qty": 2, "amount": 90}]`
	)
	for _, c := range []struct{ name, fields, want string }{
		{"named for the order", `"order_discount": 40, ` + priced, "270 90"},
		{"beside plain prices", priced + `, "discount_amount": "40.00"`, "270 90"},
		{"said twice", `"order_discount": 40, "total_discount": 40, ` + priced, "270 90"},
		{"in an order's state", `"type": "order", "version": 2, "total_discount": 40, ` + priced, "270 90"},
		{"beside one item", `"discount_amount": 30, "items": [{"sku": "jug", "qty": 2, "price": 50}]`, "70"},
		{"more than the order", `"order_discount": 500, ` + priced, "0 0"},
		{"the sum of the items' own", `"total_discount": 40, ` + discounted, "300 100"},
		{"on top of the items' own", `"order_discount": 40, "total_discount": 80, ` + discounted, "270 90"},
		{"beside amounts as paid", `"order_discount": 40, ` + paid, "270 90"},
		{"a code", `"order_discount": "SPRING", ` + priced, "300 100"},
	} {
		var got []string
		sink := discardingSink()
		sink.Event = func(e *order.Event) error {
			if e.Type == order.Sale {
				got = append(got, e.Amount.String())
			}
			for _, item := range e.Items {
				got = append(got, item.Amount.String())
			}
			return nil
		}
		testenv.Must(t, NewMessages(Options{}, sink).Read(`{"order_id": 1, "ts": "2026-10-10T10:00:00Z", `+c.fields+`}`))
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got the amounts %q, want %q", c.name, got, c.want)
		}
	}
}
