package orderfile

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func TestJSONFieldsThatDependOnTheOthers(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"a price alone", `"sku": "jug", "qty": 2, "price": 50`, "100 paid"},
		{"a total after a discount", `"sku": "jug", "qty": 2, "price": 50, "discount_amount": 30, "total": 70`, "70 paid"},
		{"the order's total", `"sku": "jug", "qty": 2, "price": 50, "total": 250`, "100 paid"},
		{"a discount", `"sku": "jug", "qty": 2, "price": "50.00", "discount_amount": "30.00"`, "70 paid"},
		{"a discount beside the amount", `"sku": "jug", "qty": 2, "amount": 70, "discount_amount": 30`, "70 paid"},
		{"an item's total", `"total": 99, "items": [{"sku": "jug", "qty": 2, "total": 70}]`, "70 paid"},
		{"a total that is no number", `"sku": "jug", "qty": 2, "price": 50, "total": {"gross": 1}`, "100 paid"},
		{"not paid", `"paid": false, "items": [{"sku": "jug", "qty": 2, "price": 50}]`, "100 unpaid"},
		{"paid", `"sku": "jug", "qty": 2, "price": 50, "is_paid": true`, "100 paid"},
		{"to be paid on delivery", `"sku": "jug", "qty": 2, "price": 50, "paid": false, "status": "cod"`, "100 due"},
	} {
		var got []string
		sink := discardingSink()
		sink.Event = func(e *order.Event) error {
			got = append(got, e.Amount.String()+" "+e.Payment.String())
			return nil
		}
		testenv.Must(t, NewMessages(Options{}, sink).Read(`{"order_id": 1, "ts": "2026-10-10T10:00:00Z", `+c.fields+`}`))
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
