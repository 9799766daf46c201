package orderfile

import "testing"

// A service reads amounts whatever its boards rank by. A doubt about them must cost it neither the sales nor its truth.
func TestStoredSalesGoWithoutDoubtfulAmounts(t *testing.T) {
	const ordersTotal = "Order,Date,SKU,Qty,Total\n1,@,a,1,30\n1,@,b,2,30\n"
	expect(t, ordersTotal, Options{KeepsAll: true}, false,
		"sale 1 a#0 ×1 10-13", "sale 1 b#0 ×2 10-13", `1 × the sales are stored without amounts: "Total" seems to be the whole order's`)
	expect(t, ordersTotal, Options{NeedsAmounts: true}, false, `f: "Total" seems to be the whole order's`)
	expect(t, ordersTotal, Options{}, false, "sale 1 a", "sale 1 b")
	expect(t, "Order,Date,SKU,Qty,Revenue,Line Total\n1,@,a,1,30,25\n", Options{KeepsAll: true}, false,
		"sale 1 a#0 ×1 10-13", `1 × the sales are stored without amounts: amount could be "Revenue" or "Line Total"`)
	expect(t, "Order,Date,SKU,Qty,Revenue,Line Total\n1,@,a,1,30,30\n", Options{KeepsAll: true}, false, "sale 1 a#0 ×1 30")
}
