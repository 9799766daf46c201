package orderfile

import (
	"cmp"
	"regexp"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// shopifyMoney is what the rows of one order in Shopify's export say of its discount, its tax and its refunds.
type shopifyMoney struct {
	discount                         platform.Discount
	shipping, taxes, total, refunded order.Money
	// taxable is the sum of the lines that bear tax, before the order's discount.
	taxable order.Money
	// rate is that of the order's first tax, in ten-thousandths of a percent, or 0.
	rate int64
}

// roundingSlack is two cents, since Shopify rounds the tax of each line.
const roundingSlack order.Money = 200

// taxRate finds the rate in a name such as "VAT 19%".
var taxRate = regexp.MustCompile(`(\d{1,2}(?:\.\d{1,4})?) ?%`)

// take adds a row. The main reading reports a line's number that cannot be read.
func (m *shopifyMoney) take(r *rowReader) {
	number := func(text string, places int) (value int64, isNumber bool) {
		value, _, err := r.values.Number(text, places)
		return value, err == nil
	}
	money := func(key string) order.Money {
		value, _ := number(r.cell(key), order.MoneyPlaces)
		return order.Money(min(max(value, -value), int64(order.MaxAmount)))
	}
	d := &m.discount
	if !r.layout.isNamed(refundedField) {
		m.refunded = max(m.refunded, money("refundedamount"))
	}
	d.Whole = max(d.Whole, money("discountamount"))
	if _, isNumber := number(r.cell("subtotal"), order.MoneyPlaces); isNumber && !d.HasSubtotal {
		d.Subtotal = money("subtotal")
		d.HasSubtotal = true
		m.shipping, m.taxes, m.total = money("shipping"), money("taxes"), money("total")
		if match := taxRate.FindStringSubmatch(r.cell("tax1name")); match != nil {
			m.rate, _ = decimal.Parse(match[1], 4) // the pattern admits only what it reads
		}
	}
	name := r.cell("lineitemname")
	if platform.IsTip(r.cell("lineitemsku"), name) {
		return
	}
	units, _ := number(r.record[unitsField], order.UnitsPlaces)
	amount := platform.Total(money("lineitemprice"), order.Units(units)) - money("lineitemdiscount")
	isGiftCard := platform.IsGiftCard(name)
	d.AddLine(amount, money("lineitemdiscount"), isGiftCard)
	if isShopifyTaxable(r) && !isGiftCard {
		m.taxable = min(m.taxable+max(amount, 0), order.MaxAmount)
	}
}

func isShopifyTaxable(r *rowReader) bool {
	isTaxable, err := cell.Bool(r.cell("lineitemtaxable"))
	return isTaxable || err != nil || r.cell("lineitemtaxable") == ""
}

func isNear(a, b order.Money) bool { return max(a-b, b-a) <= roundingSlack }

// paidShipping returns the shipping that the total has, where the total shows that prices include tax.
// A discount may have made shipping free.
func (m *shopifyMoney) paidShipping() (shipping order.Money, includesTax bool) {
	rest := m.total - m.discount.Subtotal
	switch {
	case m.taxes == 0 || m.total == 0 || isNear(rest, m.shipping+m.taxes):
		return 0, false
	case isNear(rest, m.shipping):
		return m.shipping, true
	}
	return 0, rest == 0
}

// revenue takes off a line's amount its shares of the order's discount, of a tax that prices include, and of the
// refunds.
func (m *shopifyMoney) revenue(amount order.Money, isTaxable bool) order.Money {
	amount = m.discount.Apply(amount)
	if isTaxable {
		amount = m.lessTax(amount)
	}
	// The refunds are no events, which would count again once a webhook has brought the order with their lines.
	paid := cmp.Or(m.total, m.discount.Apply(m.discount.Lines))
	if m.refunded == 0 || paid <= 0 {
		return amount
	}
	return platform.Share(amount, int64(max(paid-m.refunded, 0)), int64(paid))
}

func (m *shopifyMoney) lessTax(amount order.Money) order.Money {
	shipping, includesTax := m.paidShipping()
	if !includesTax {
		return amount
	}
	// Shipping bears its share, unless the rate shows that the lines alone account for the tax.
	const whole = 100 * 10_000
	taxed := m.discount.Apply(m.taxable)
	if !isNear(m.taxes, platform.Share(taxed, m.rate, whole+m.rate)) {
		taxed += shipping
	}
	if taxed <= m.taxes {
		return amount
	}
	return platform.Share(amount, int64(taxed-m.taxes), int64(taxed))
}
