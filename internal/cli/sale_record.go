package cli

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/client"
	"github.com/brisk/brisk/internal/report"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/source"
	"github.com/brisk/brisk/internal/table"
)

// The fields of purchaseSchema.
const (
	paymentField = iota
	holdField
	userField
	skuField
	quantityField
)

// purchaseSchema also knows the names in a checkout's metadata at Stripe.
var purchaseSchema = table.NewSchema([]table.Field{
	{Name: "payment_id", Headers: []string{"paymentid", "paymentintentid"}},
	{Name: "hold_id", Headers: []string{"holdid", "briskhold"}},
	{Name: "user_id", Headers: []string{"userid"}},
	{Name: "sku", Headers: []string{"sku"}},
	{Name: "quantity", Headers: []string{"quantity"}},
}, []int{paymentField})

func newRecordCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "record ID FILE",
		Short: "Record the purchases that a restored sale lacks",
		Long: "Reads a table with a row for each paid purchase.\n" +
			"Its columns are payment_id, hold_id, user_id, sku and quantity.\n" +
			"Only payment_id is always needed. Purchases that the sale has are passed over, so it is safe to repeat.",
		Example: "  brisk sale record sneaker-001 paid.csv",
		Args:    cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := connect(command.Flags(), api.Admin)
			if err != nil {
				return err
			}
			purchases, err := readPurchases(args[1], command.InOrStdin())
			if err != nil {
				return badInput(err)
			}
			var total sale.Recorded
			for some := range slices.Chunk(purchases, sale.MaxPurchases) {
				var reply sale.Recorded
				call := client.JSON(http.MethodPost, salePath(args[0], "/purchases"), sale.Recording{Purchases: some})
				if err := server.Do(command.Context(), call, &reply); err != nil {
					return remoteError(err)
				}
				total.Added += reply.Added
				total.Known += reply.Known
			}
			return badInput(show(command, &total, func(out io.Writer, total *sale.Recorded) {
				fmt.Fprintf(out, "Recorded %s; the sale had %s already.\n",
					report.Count(total.Added, "purchase"), grouped(total.Known))
			}))
		},
	}
}

func readPurchases(path string, stdin io.Reader) (purchases []ledger.Purchase, _ error) {
	file, err := source.Open(path, stdin, "")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	paid, err := table.Open(file, purchaseSchema, table.Options{})
	if err != nil {
		return nil, err
	}
	defer paid.Close()
	columns, err := paid.Bind(purchaseSchema)
	if err != nil {
		return nil, fmt.Errorf("%s needs a header with one column payment_id, "+
			"and one each of hold_id, user_id, sku and quantity where you have them", path)
	}
	_, err = paid.Scan(1, func(_ int, rows *table.Rows) error {
		text := func(field int) string {
			if !columns.Has(field) {
				return ""
			}
			return strings.Clone(cell.ID(strings.TrimSpace(rows.Cell(columns.First(field)))))
		}
		for rows.Next() {
			purchase := ledger.Purchase{
				PaymentID: text(paymentField), HoldID: text(holdField), UserID: text(userField), SKU: text(skuField),
			}
			if purchase.PaymentID == "" {
				return fmt.Errorf("%s: line %d has no payment_id", path, rows.Line())
			}
			if quantity := text(quantityField); quantity != "" {
				number, err := strconv.Atoi(quantity)
				if err != nil || number < 1 {
					return fmt.Errorf("%s: line %d: quantity takes a whole number from 1", path, rows.Line())
				}
				purchase.Quantity = number
			}
			purchases = append(purchases, purchase)
		}
		return rows.Err()
	})
	if err == nil && len(purchases) == 0 {
		return nil, fmt.Errorf("%s has no purchases", path)
	}
	return purchases, err
}
