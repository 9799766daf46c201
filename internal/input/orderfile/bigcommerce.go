package orderfile

import (
	"html"
	"regexp"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// BigCommerce's default template has a row for each order. Other templates have a row for each line.
var (
	bigCommerce = export{
		name: "BigCommerce orders", marks: []string{"orderid", "productdetails", "ordertotalextax"},
		silence: sharedRefunds, open: bigCommerceColumns.choose,
		prepare: prepareBigCommerceOrder,
	}
	bigCommerceByLine = export{
		name: "BigCommerce orders", marks: []string{"orderid", "productqty", "producttotalprice", "ordertotalextax"},
		silence: sharedRefunds, open: bigCommerceColumns.choose,
		survey: bigCommerceMoney.survey, prepare: prepareBigCommerceLine,
	}
)

var bigCommerceColumns = exportColumns{
	orderField: "orderid", timeField: "orderdate", clockField: "ordertime", buyerField: "customeremail customerid",
	regionField: "shippingcountry billingcountry", currencyField: "ordercurrencycode", statusField: "orderstatus",
	productField: "productdetails productid productsku", nameField: "productname",
	unitsField: "productdetails productqty", amountField: "productdetails producttotalprice",
	orderDiscountField: "ordertotalextax",
}

var bigCommerceMoney = orderMoney{
	total: "ordertotalextax", refund: "refundamount",
	credits: []string{"storecreditredeemed", "giftcertificateamountredeemed"},
	charges: []string{"shippingcostextax", "handlingcostextax"},
}

var bigCommerceLines = packing{
	column: "productdetails", units: "totalquantity", money: bigCommerceMoney, split: splitBigCommerce,
}

var bigCommerceLabel = regexp.MustCompile(`(?:^|, )(?:Product|Peachtree) ([A-Z][A-Za-z ]{1,30}):`)

// splitBigCommerce reads "Product ID: 7, Product Qty: 2, Product SKU: M1, Product Name: Mug, …|Product ID: 8, …".
func splitBigCommerce(text string) (lines []packedLine) {
	for _, part := range splitBefore(text, "|") {
		values := labelledValues(part, bigCommerceLabel)
		lines = append(lines, packedLine{
			product: bigCommerceProduct(values["id"], values["sku"]), name: values["name"],
			units: cell.Unambiguous(values["qty"]), amount: cell.Unambiguous(values["totalprice"]),
		})
	}
	return lines
}

// bigCommerceProduct returns "" for a custom line or a gift certificate. Those have the id 0, and no SKU.
func bigCommerceProduct(id, sku string) string {
	if id == "0" || id == "" {
		return sku
	}
	return id
}

func prepareBigCommerceOrder(r *rowReader) (*input.Remark, *input.Error) {
	leftOut, fault := bigCommerceLines.nextLine(r)
	if leftOut == nil && fault == nil {
		tidyBigCommerce(r)
	}
	return leftOut, fault
}

func prepareBigCommerceLine(r *rowReader) (*input.Remark, *input.Error) {
	if r.record[productField] == "0" {
		r.record[productField] = r.cell("productsku")
		if r.record[productField] == "" {
			return typedLine, nil
		}
	}
	leftOut, fault := prepareShare(r)
	tidyBigCommerce(r)
	return leftOut, fault
}

// In BigCommerce, a pending order is a checkout that the buyer has left.
var bigCommerceStatuses = map[string]string{"pending": "unpaid", "manualverificationrequired": "on hold"}

func tidyBigCommerce(r *rowReader) {
	r.record[nameField] = html.UnescapeString(r.record[nameField])
	r.orElse(regionField, "billingcountry")
	r.translateStatus(bigCommerceStatuses)
	// Older shops call an order refunded when only a part of it was.
	if s := r.sums; r.record[statusField] == "Refunded" && s != nil && s.refund > 0 && s.refund < s.paid() {
		r.record[statusField] = "partially refunded"
	}
}
