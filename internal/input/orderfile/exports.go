package orderfile

import (
	"errors"
	"html"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// export is one shop platform's table of orders.
type export struct {
	name string
	// marks are the keys of the headers that tell it, and hints its columns. An empty hint leaves a field out.
	marks []string
	hints map[string]string
	// silence says what the format cannot tell.
	silence string
	// open runs before the columns are bound, and survey after. All but prepare may be nil.
	open   func(*table.Table)
	survey func(*layout)
	// prepare changes a row's record, or returns why the row is left out. finish changes its sale.
	prepare func(*rowReader) (*input.Remark, *input.Error)
	finish  func(*rowReader, *order.Event) *input.Error
}

var exports = []*export{
	&squarespace, &shopify, &amazon, &etsy, &square,
	&bigCommerce, &bigCommerceByLine, &bigCartel, &wix, &olderWix, &ecwid, &wooOrderExport, &prestaShop, &sumUp,
	&germanSumUp,
	&tikTok, &eBayOrders, &eBayTransactions, &lazada, &shein, &shopee, &portugueseShopee, &mercadoLibre, &mercadoLivre,
}

// wrongExports are those that a shop has beside the right one.
var wrongExports = []struct{ marks, advice string }{
	{"purchasepoint purchasedate", "this is Magento's order grid, which has no products. " +
		"Export the table sales_order_item, or Reports > Products > Ordered by day"},
	{"saledate orderid numberofitems", "this is Etsy's list of orders, which has no products. " +
		"Under Settings > Options > Download Data, choose the type Order Items"},
	{"transactionid grosssales totalcollected", "this is Square's list of transactions, which has no products. " +
		"Under Transactions > Export, choose Items Detail CSV"},
	{"order name kind gateway", "this is Shopify's transaction history, which has no products. " +
		"Under Orders > Export, choose Export orders"},
	{"order status customertype itemssold", "this is WooCommerce's order report, which has no line for each product. " +
		"Save the JSON of /wp-json/wc/v3/orders"},
	{"reference newclient payment", prestaShopAdvice},
	{"reference nouveauclient paiement", prestaShopAdvice},
	{"timezone gross fee fromemailaddress", "this is PayPal's activity report, which lists payments and not order " +
		"lines. Export the orders from the shop that took them"},
	{"handle variantsku", "this is Shopify's product export; give it as the catalog"},
	{"urlhandle sku", "this is Shopify's product export; give it as the catalog"},
	{"id sku published instock", "this is WooCommerce's product export; give it as the catalog"},
}

// recognise finds the export that the table is, if any.
func (l *layout) recognise() error {
	t := l.table
	if at := slices.IndexFunc(exports, func(e *export) bool { return t.Has(e.marks...) }); at >= 0 && !l.isReturns {
		l.export = exports[at]
		t.Options.Hints = l.export.hints
		t.Form = l.export.name + ", " + t.Form
		l.notes.Add(&input.Remark{Text: l.export.silence, OnFile: true}, 0, "")
		if l.export.open != nil {
			l.export.open(t)
		}
		return nil
	}
	for _, wrong := range wrongExports {
		if t.Has(strings.Fields(wrong.marks)...) && !l.isReturns && !l.isMapped(productField) && !l.isMapped(nameField) {
			return input.InFile(t.Name, errors.New(wrong.advice))
		}
	}
	return nil
}

// cell returns the row's cell under a header's key.
func (r *rowReader) cell(key string) string { return r.rows.Cell(r.layout.table.Column(key)) }

// lessDiscount takes a column's money off a sale, whichever sign it has.
func (r *rowReader) lessDiscount(event *order.Event, key string) *input.Error {
	text := r.cell(key)
	if !r.options.NeedsAmounts || cell.IsNull(text) || r.layout.isNamed(amountField) {
		return nil
	}
	discount, _, err := r.values.Number(text, order.MoneyPlaces)
	if err != nil {
		return input.CellError(r.layout.table.Header[r.layout.table.Column(key)], text, err)
	}
	event.Amount -= min(order.Money(max(discount, -discount)), max(event.Amount, 0))
	return nil
}

var otherChannel = &input.Remark{Text: "row that Amazon has only shipped for another channel, left out"}

var amazon = export{
	name: "Amazon orders", marks: []string{"amazonorderid", "purchasedate", "itemprice", "quantity"},
	hints: map[string]string{"order_id": "amazon-order-id", "amount": "item-price"},
	silence: "this report has no returns, buyers or parent products; " +
		"take returns back with --returns, and join variants with a catalog",
	open: (*table.Table).KeepQuotesInCells,
	prepare: func(r *rowReader) (*input.Remark, *input.Error) {
		if strings.HasPrefix(r.cell("saleschannel"), "Non-Amazon") {
			return otherChannel, nil
		}
		return nil, nil
	},
	finish: func(r *rowReader, event *order.Event) *input.Error {
		return r.lessDiscount(event, "itempromotiondiscount")
	},
}

var etsy = export{
	name: "Etsy sold items", marks: []string{"saledate", "listingid", "transactionid"},
	hints:   map[string]string{"product_id": "Listing ID", "line_id": "Transaction ID", "amount": "Item Total"},
	silence: "this export has no refunds, cancels or times of day, and its amounts are before coupons",
	open:    func(t *table.Table) { t.UsualDateOrder = "mdy" },
	prepare: func(r *rowReader) (*input.Remark, *input.Error) {
		// The buyer is a name, which the service hashes as it does an address.
		if buyer := &r.record[buyerField]; !cell.IsNull(*buyer) {
			*buyer += "@etsy"
		}
		r.record[nameField] = html.UnescapeString(r.record[nameField])
		return nil, nil
	},
}
