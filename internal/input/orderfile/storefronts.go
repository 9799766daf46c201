package orderfile

import (
	"regexp"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// These are the exports of shops' own sites that have a row for each line.

// Squarespace has copied Shopify's headers, so it must be tried first.
var squarespace = export{
	name: "Squarespace orders", marks: []string{"orderid", "lineitemquantity", "lineitemvariant"},
	silence: sharedRefunds,
	open: exportColumns{
		orderField: "orderid", timeField: "createdat", buyerField: "email", regionField: "shippingcountry",
		productField: "lineitemsku", nameField: "lineitemname", unitsField: "lineitemquantity",
		unitPriceField: "lineitemprice", orderDiscountField: "discountamount", currencyField: "currency",
		statusField: "financialstatus", cancelledField: "cancelledat",
	}.choose,
	survey:  (&orderMoney{refund: "amountrefunded"}).survey,
	prepare: prepareShare,
}

var (
	wix = wixExport("ordernumber", "totalorderquantity", "item", "qty")
	// olderWix is the layout that Wix wrote before that one.
	olderWix = wixExport("order", "itemsname", "itemsprice", "qty")
)

func wixExport(marks ...string) export {
	money := &orderMoney{
		total: "total", refund: "refundedamount", credits: []string{"giftcardamount"},
		charges: []string{"shippingrate", "shipping", "totaltax", "tax", "additionalfees"},
	}
	return export{
		name: "Wix orders", marks: marks,
		silence: "this export has no product ids, so a product goes by its SKU, or else by its name",
		open: exportColumns{
			orderField: "ordernumber order", timeField: "datecreated date", clockField: "time",
			buyerField: "contactemail buyersemail", regionField: "deliverycountry", currencyField: "currency",
			productField: "sku", nameField: "item itemsname", unitsField: "qty", returnedField: "quantityrefunded",
			unitPriceField: "price itemsprice", orderDiscountField: "total",
			statusField: "paymentstatus fulfillmentstatus payment fulfillment",
		}.choose,
		survey: money.survey,
		prepare: func(r *rowReader) (*input.Remark, *input.Error) {
			r.orElse(regionField, "billingcountry")
			return prepareShare(r)
		},
	}
}

var ecwid = export{
	name: "Ecwid orders", marks: []string{"ordernumber", "shiptopersonname", "name", "quantity"},
	silence: "this export does not give partial refunds",
	open: func(t *table.Table) {
		columns := exportColumns{
			orderField: "ordernumber", timeField: "timestamp", buyerField: "email", productField: "sku",
			nameField:   "name",
			regionField: "shiptopersoncountrycode shiptopersoncountryname", unitsField: "quantity",
			amountField:        "total",
			orderDiscountField: "discount", statusField: "paymentstatus fulfillmentstatus",
		}
		// The codes are in English, whatever the shop's language.
		if t.Has("paymentstatuscode", "fulfillmentstatuscode") {
			columns[statusField] = "paymentstatuscode fulfillmentstatuscode"
		}
		columns.choose(t)
	},
	prepare: func(r *rowReader) (*input.Remark, *input.Error) {
		r.orElse(regionField, "billpersoncountrycode billpersoncountryname")
		return nil, nil
	},
}

// wooOrderExport is the plug-in Advanced Order Export. Its "Item Cost" is after discounts and without tax.
var wooOrderExport = export{
	name: "WooCommerce's Advanced Order Export", marks: []string{"ordernumber", "quantityrefund", "itemcost"},
	silence: "this export's quantities are net of refunds, but it does not say which line a refund of money " +
		"alone was for",
	open: exportColumns{
		orderField: "ordernumber", timeField: "orderdate", buyerField: "emailbilling", currencyField: "currency",
		regionField: "countrycodeshipping countrycodebilling", statusField: "orderstatus",
		productField: "productid sku", nameField: "productnamemain itemname productname name",
		updatedField: "modificationdate", unitsField: "quantityrefund", unitPriceField: "itemcost",
	}.choose,
	prepare: func(r *rowReader) (*input.Remark, *input.Error) {
		r.orElse(regionField, "countrycodebilling")
		return nil, nil
	},
}

const prestaShopAdvice = "this is PrestaShop's list of orders, which has no products. " +
	"Under Advanced Parameters > Database > SQL Manager, export the query in docs/reference/input-files.md"

// prestaShop is the result of the query in docs/reference/input-files.md, under the names of PrestaShop's own columns.
var prestaShop = export{
	name: "PrestaShop order details", marks: []string{"idorder", "productquantity", "valid", "currentstate"},
	silence: "an order counts while PrestaShop marks it as valid, as in its own statistics",
	open: exportColumns{
		orderField: "idorder", timeField: "dateadd", updatedField: "dateupd",
		buyerField: "idcustomer", currencyField: "isocode",
		productField: "productid", nameField: "productname", lineField: "idorderdetail", statusField: "valid",
		unitsField: "productquantity", amountField: "totalpricetaxexcl", orderDiscountField: "totaldiscountstaxexcl",
		cancelledUnitsField: "productquantityrefunded", returnedField: "productquantityreturn",
	}.choose,
	prepare: preparePrestaShop,
}

// combination matches the end of "Tee (Size: S - Color: Red)", and of the older "Tee - Size : S, Color : Red".
var combination = regexp.MustCompile(` \([^()]+: [^()]+\)$| - [^-]+ : .*$`)

func preparePrestaShop(r *rowReader) (*input.Remark, *input.Error) {
	// These are the ids of the states that every shop is installed with.
	const cancelledState, refundedState = "6", "7"
	switch state := r.cell("currentstate"); {
	case r.layout.isNamed(statusField):
	case r.cell("valid") == "1":
		r.record[statusField] = "paid"
	case state == cancelledState || state == refundedState:
		r.record[statusField] = "cancelled"
	default:
		r.record[statusField] = "unpaid"
	}
	if !saysNo(r.cell("productattributeid")) {
		r.record[nameField] = combination.ReplaceAllString(r.record[nameField], "")
	}
	return nil, nil
}

// In SumUp's sales report, a "price" is the whole line's.
var (
	sumUp       = sumUpExport("transactionid", "description", "pricegross", "pricenet")
	germanSumUp = sumUpExport("transaktionsnummer", "beschreibung", "preisbrutto", "preisnetto")
)

func sumUpExport(marks ...string) export {
	return export{
		name: "SumUp sales", marks: marks,
		silence: "this report does not say which items a refund was for, so it lowers revenue and leaves units",
		open: exportColumns{
			orderField: "transactionid transaktionsnummer", timeField: "date datum", clockField: "time zeit",
			productField: "sku", nameField: "description beschreibung", unitsField: "quantity menge",
			amountField: "pricenet preisnetto", currencyField: "currency wahrung",
		}.choose,
		prepare: prepareSumUp,
	}
}

func prepareSumUp(r *rowReader) (*input.Remark, *input.Error) {
	record := &r.record
	kind := cell.Key(r.firstCell("type typ"))
	name := cell.Key(record[nameField])
	switch {
	case kind == "refund" || kind == "ruckerstattung":
		record[typeField] = "return"
		if name == "" {
			record[unitsField] = "" // The row says 1, but only money goes back.
		}
	case name == "" || name == "customamount" || name == "individuellerbetrag":
		return customAmount, nil
	}
	return nil, nil
}
