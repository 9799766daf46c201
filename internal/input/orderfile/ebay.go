package orderfile

import (
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// eBay's transaction report is a statement of account, in which orders and refunds stand among fees and payouts.
var eBayTransactions = export{
	name: "eBay transactions", marks: []string{"type", "ordernumber", "itemsubtotal", "grosstransactionamount"},
	hints: map[string]string{
		"order_id":   "Order number",
		"product_id": "Item ID",
		"name":       "Item title",
		"buyer_id":   "Buyer username",
		"amount":     "Item subtotal",
		"currency":   "Transaction currency",
		"region":     "Ship to country",
		"line_id":    "",
		"status":     "",
	},
	silence: "a refund takes its order's units back only if the order is in the same report, and is refunded in full",
	survey:  surveyEBayTransactions, prepare: prepareEBayTransaction,
}

var eBayOrderSum = &input.Remark{Text: "row that sums up an order of several items, passed over"}

// surveyEBayTransactions finds what is left of each order's money, since a refund does not say how many units it is
// for.
func surveyEBayTransactions(l *layout) {
	l.balances = map[string]*balance{}
	gross := l.table.Column("grosstransactionamount")
	kind := l.table.Column("type")
	l.table.Survey(func(rows *table.Rows) bool {
		money, _, err := l.values.Number(rows.Cell(gross), order.MoneyPlaces)
		if err != nil {
			return false
		}
		id := rows.Cell(l.columns.First(orderField))
		if l.balances[id] == nil {
			l.balances[strings.Clone(id)] = &balance{}
		}
		switch sums := l.balances[id]; rows.Cell(kind) {
		case "Order":
			sums.paid = max(sums.paid, money) // An order of several items has its total on a row of its own.
		case "Refund", "Claim":
			sums.refunded -= money
		}
		return false
	})
}

// balance is what a buyer has paid for an order, and what they have got back.
type balance struct{ paid, refunded int64 }

func prepareEBayTransaction(r *rowReader) (*input.Remark, *input.Error) {
	record := &r.record
	// The buyer is a user name, which the service hashes as it does an address.
	if !cell.IsNull(record[buyerField]) && !r.layout.isNamed(buyerField) {
		record[buyerField] += "@ebay"
	}
	switch r.cell("type") {
	case "Order":
		if cell.IsNull(record[productField]) && cell.IsNull(record[nameField]) {
			return eBayOrderSum, nil
		}
	case "Refund", "Claim":
		record[typeField] = "refund"
		sums := r.layout.balances[record[orderField]]
		if sums != nil && sums.paid > 0 && sums.refunded >= sums.paid {
			record[typeField] = "cancel"
			record[productField] = ""
			record[nameField] = ""
			record[unitsField] = ""
		} else if isBlank(record[amountField]) {
			record[refundedField] = r.cell("grosstransactionamount")
		}
	default:
		return noGoods, nil
	}
	return nil, nil
}
