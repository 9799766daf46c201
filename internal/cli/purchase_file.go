package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// The fields of purchaseSchema.
const (
	paymentField = iota
	holdField
	// plainIDField is a hold's id in the table of holds that Brisk writes, and something else in other tables.
	plainIDField
	userField
	skuField
	quantityField
	statusField
)

// purchaseSchema also knows the names in a checkout's metadata at Stripe.
var purchaseSchema = table.NewSchema([]table.Field{
	{Name: "payment_id", Headers: []string{"paymentid", "paymentintentid"}},
	{Name: "hold_id", Headers: []string{"holdid", "briskhold briskholdmetadata"}},
	{Name: "id", Headers: []string{"id"}},
	{Name: "user_id", Headers: []string{"userid"}},
	{Name: "sku", Headers: []string{"sku"}},
	{Name: "quantity", Headers: orderfile.UnitsHeaders()},
	{Name: "status", Headers: []string{"paymentstatus financialstatus", "status", "state"}},
}, []int{paymentField})

// These are statuses as cell.Key gives them. Any other is refused, since a guess could sell a unit twice.
var (
	paidStatuses   = strings.Fields("paid sold succeeded captured complete completed processing partiallyrefunded")
	unpaidStatuses = strings.Fields("unpaid pending held expired released refunded failed canceled cancelled voided " +
		"uncaptured incomplete")
)

var errNoPurchase = errors.New("the row is no purchase")

// readPurchases reads the table that brisk sale record takes.
func readPurchases(path string, stdin io.Reader, log *log) (purchases []ledger.Purchase, _ error) {
	file, err := source.Open(path, stdin, "")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	paid, err := table.Open(file, purchaseSchema, input.Options{})
	if err != nil {
		return nil, err
	}
	defer paid.Close()
	columns, err := paid.Bind(purchaseSchema)
	if err != nil {
		return nil, fmt.Errorf("%s needs a header with one column payment_id, "+
			"and one each of hold_id, user_id, sku, quantity and status where you have them", path)
	}
	passedOver := 0
	_, err = paid.Scan(1, func(_ int, rows *table.Rows) error {
		for rows.Next() {
			purchase, err := purchaseOf(rows, columns)
			switch {
			case errors.Is(err, errNoPurchase):
				passedOver++
			case err != nil:
				return fmt.Errorf("line %d: %w", rows.Line(), err)
			default:
				purchases = append(purchases, purchase)
			}
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	if len(purchases) == 0 {
		return nil, fmt.Errorf("%s has no paid purchases", path)
	}
	log.info("%s: %s", file.Name, report.Count(len(purchases), "purchase"))
	log.info("  columns: %s", columns)
	if passedOver > 0 {
		log.info("  passed over as unpaid, refunded or a total: %s", report.Count(passedOver, "row"))
	}
	return purchases, nil
}

func purchaseOf(rows *table.Rows, columns *table.Columns) (ledger.Purchase, error) {
	text := func(field int) string {
		if !columns.Has(field) {
			return ""
		}
		return strings.Clone(cell.ID(cell.Trim(rows.Cell(columns.First(field)))))
	}
	purchase := ledger.Purchase{
		PaymentID: text(paymentField), HoldID: text(holdField), UserID: text(userField), SKU: text(skuField),
	}
	// A buyer's id may be a word for a total too.
	label, isTotals := rows.Label()
	isTotals = isTotals && (purchase.PaymentID == "" || purchase.PaymentID == label)
	status := cell.Key(text(statusField))
	switch {
	case isTotals || slices.Contains(unpaidStatuses, status):
		return purchase, errNoPurchase
	case columns.Has(statusField) && !slices.Contains(paidStatuses, status):
		return purchase, fmt.Errorf("the status %q does not tell whether it is paid; write paid or unpaid",
			text(statusField))
	case purchase.PaymentID == "":
		return purchase, errors.New("it has no payment_id")
	}
	if id := text(plainIDField); purchase.HoldID == "" && strings.HasPrefix(id, "hold_") {
		purchase.HoldID = id
	}
	if text(quantityField) == "" {
		return purchase, nil
	}
	number, _, err := cell.Number(text(quantityField), order.UnitsPlaces, cell.MarkShown(text(quantityField)))
	units := order.Units(number)
	if err != nil || units < order.Unit || units%order.Unit != 0 {
		return purchase, errors.New("quantity takes a whole number from 1")
	}
	purchase.Quantity = int(units / order.Unit)
	return purchase, nil
}
