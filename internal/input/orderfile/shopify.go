package orderfile

import (
	"cmp"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

var shopify = export{
	name: "Shopify orders", marks: []string{"lineitemquantity"},
	hints: map[string]string{
		"order_id":   "Name",
		"name":       "Lineitem name",
		"ts":         "Created at",
		"region":     "Shipping Country",
		"unit_price": "Lineitem price",
		"amount":     "",
		"channel":    "Source",
	},
	silence: "orders go by their Id where there is one; this export does not say which lines a partial refund was " +
		"for, and marks only the Bogus Gateway's orders as tests",
	survey: surveyShopify, prepare: prepareShopify, finish: finishShopify,
}

var withoutID = &input.Remark{
	Text:    "row of an order whose Id is missing or rounded, so that it goes by its Name",
	Warning: true,
}

// errSpoiltID is for a server, where webhooks and other exports know the same order by its Id.
var errSpoiltID = input.Fatal(input.Errorf("is missing or rounded, so the order would count again when a webhook or "+
	"another export brings it. "+
	"Export the orders anew, and open the file in no spreadsheet; or if no order ever comes with its Id, pass %v",
	input.Map.Field("order_id", "Name")))

// orderFields are those that an order may have on one of its rows only.
var orderFields = [...]int{
	orderField, timeField, buyerField, regionField, currencyField, statusField, cancelledField, channelField, tagsField,
}

// shopifyOrder is what an order's rows say together.
type shopifyOrder struct {
	id, billingCountry string
	fields             [len(orderFields)]string
	money              shopifyMoney
	isTest             bool
	// hasVendors is set where any row of the file names one.
	hasVendors *bool
}

// surveyShopify finds each row's order first, since a spreadsheet may have sorted an order's first row anywhere.
func surveyShopify(l *layout) {
	l.dialect.cancelsOrders = true
	l.orderAt = map[int]*shopifyOrder{}
	byName := map[string]*shopifyOrder{}
	var current *shopifyOrder
	var r *rowReader
	hasVendors := new(false)
	l.table.Survey(func(rows *table.Rows) bool {
		if r == nil {
			r = newRowReader(l, &Options{}, Sink{}, rows)
		}
		r.fillRecord()
		if r.record[productField]+r.record[nameField] == "" {
			return false
		}
		id := cell.ID(r.cell("id"))
		if cell.IsRounded(id) || l.table.CheckIDs(l.table.Column("id")) != nil || cell.IsNull(id) {
			id = ""
		}
		name := cmp.Or(r.record[orderField], id)
		if name != "" {
			current = byName[name]
		}
		// Orders that were moved from another shop can share a name.
		if current == nil || id != "" && current.id != "" && current.id != id {
			current = &shopifyOrder{hasVendors: hasVendors}
			byName[strings.Clone(name)] = current
		}
		l.orderAt[rows.Line()] = current
		current.take(r, id)
		return false
	})
}

func keep(into *string, text string) {
	if *into == "" {
		*into = strings.Clone(text)
	}
}

func (o *shopifyOrder) take(r *rowReader, id string) {
	keep(&o.id, id)
	keep(&o.billingCountry, r.cell("billingcountry"))
	for i, field := range orderFields {
		keep(&o.fields[i], r.record[field])
	}
	o.isTest = o.isTest || strings.Contains(strings.ToLower(r.cell("paymentmethod")), "bogus")
	*o.hasVendors = *o.hasVendors || r.cell("vendor") != ""
	if r.layout.columns.Has(unitPriceField) {
		o.money.take(r)
	}
}

// hasNoProduct reports whether staff or an app have typed the row's line.
// Shopify gives every product a vendor, and such a line none.
func (o *shopifyOrder) hasNoProduct(r *rowReader) bool {
	return *o.hasVendors && r.cell("vendor") == ""
}

func prepareShopify(r *rowReader) (*input.Remark, *input.Error) {
	l := r.layout
	record := &r.record
	o := l.orderAt[r.rows.Line()]
	switch {
	case o == nil:
		return nil, nil
	case o.isTest:
		return platform.TestOrder, nil
	case platform.IsGiftCardOrTip(r.cell("lineitemsku"), r.cell("lineitemname")):
		return platform.GiftCardOrTip, nil
	case o.hasNoProduct(r) && platform.SKU(record[productField]) == "":
		return platform.NoProduct, nil
	case o.hasNoProduct(r) && !l.isNamed(nameField):
		record[nameField] = "" // The line counts for its SKU, but its text may be about the buyer.
	}
	for i, field := range orderFields {
		record[field] = cmp.Or(record[field], o.fields[i])
	}
	if !l.isNamed(statusField) && strings.EqualFold(record[statusField], "unpaid") {
		record[statusField] = "pending" // Shopify's reports count both.
	}
	if !l.isNamed(orderField) {
		record[orderField] = cmp.Or(o.id, record[orderField])
		if o.id == "" && l.table.Has("id") {
			if r.options.KeepsAll {
				return nil, input.CellError("Id", r.cell("id"), errSpoiltID)
			}
			r.note(withoutID, "")
		}
	}
	if !l.isNamed(regionField) && l.columns.Has(regionField) {
		record[regionField] = cmp.Or(record[regionField], o.billingCountry)
	}
	if !l.isNamed(buyerField) {
		record[buyerField] = platform.Buyer(record[buyerField])
	}
	if !l.isNamed(productField) {
		record[productField] = order.LineKey(r.id(platform.SKU(record[productField])), cell.Text(record[nameField]))
	}
	return nil, nil
}

func finishShopify(r *rowReader, event *order.Event) *input.Error {
	fault := r.lessDiscount(event, "lineitemdiscount")
	if o := r.layout.orderAt[r.rows.Line()]; o != nil && !r.layout.isNamed(amountField) &&
		!r.layout.isNamed(unitPriceField) {
		event.Amount = o.money.revenue(event.Amount, isShopifyTaxable(r))
	}
	return fault
}
