package orderfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

var (
	discountWord = regexp.MustCompile(`discount|rabatt|remise|descuento|desconto|sconto|korting`)
	// notMoneyWord marks a column that tells something about a discount or a refund, or is about more than the goods.
	notMoneyWord = regexp.MustCompile(`code|coupon|cupo|name|reason|motiv|grund|type|note|policy|method|number|id$|` +
		`tax|vat|shipping|envio|frete|versand|fee|price|before|after`)
	// paidColumn matches the likes of Net Total, Sale Price and Amount Paid.
	paidColumn = regexp.MustCompile(
		`^(net|paid|final|sale|selling|sold|deal|special|actual|discounted)(unit|line|item)?` +
			`(price|total|amount|value)|(price|total|amount)(paid|net|afterdiscount)`)
	orderWord = regexp.MustCompile(`order|cart|bestell|commande|pedido|orden`)
)

var discountFields = []int{discountField, discountPercentField, orderDiscountField}

// chooseDiscount keeps the one column of discounts that is still to be taken off the amounts, if there is any.
func (c *amountChooser) chooseDiscount() error {
	of := c.columns.Of
	found := map[int]int{}
	for _, field := range discountFields {
		if c.isGuessed(field) {
			found[field] = of[field][0]
			of[field] = nil
		}
	}
	if slices.ContainsFunc(discountFields, c.isNamed) || !c.needsDiscount() {
		return nil
	}

	for _, field := range discountFields {
		column, isFound := found[field]
		if !isFound || !c.hasMoney(column) {
			continue
		}
		if field == discountField {
			field, isFound = c.kindOfDiscount(column)
		}
		if !isFound {
			return c.questionAboutDiscount(column)
		}
		of[field] = []int{column}
		// A discount on the line and one on the order both apply, while a percentage only says the first again.
		if whole, hasWhole := found[orderDiscountField]; hasWhole {
			of[orderDiscountField] = []int{whole}
		}
		return nil
	}
	for column, header := range c.table.Header {
		key := cell.Key(header)
		if discountWord.MatchString(key) && !notMoneyWord.MatchString(key) && !c.isUsed(column) && c.hasMoney(column) {
			return c.questionAboutDiscount(column)
		}
	}
	return c.questionAboutLowerPrice()
}

// questionAboutLowerPrice asks about an unused column such as Net Total or Sale Price that is below the chosen amounts.
func (c *amountChooser) questionAboutLowerPrice() error {
	if c.isNamed(unitPriceField) {
		return nil
	}
	gross := c.columns.First(amountField)
	for column, header := range c.table.Header {
		if !paidColumn.MatchString(cell.Key(header)) || c.isUsed(column) || c.evidence().spreadOf(column).isOrders(true) {
			continue
		}
		price := c.columns.First(unitPriceField)
		isSamePrice := price >= 0 && !c.evidence().differ(column, price)
		if above, below := c.evidence().compareWithGross(column, gross); above == 0 && below > 0 && !isSamePrice {
			return input.Errorf("%q may be what was paid. If it is for the whole line, pass %s; if for one unit, %s; "+
				"and to leave it out, %s", header,
				c.columns.Advise(amountField, column), c.columns.Advise(unitPriceField, column), c.adviseGross(gross))
		}
	}
	return nil
}

// needsDiscount reports whether the amounts that have been chosen are before any discount.
func (c *amountChooser) needsDiscount() bool {
	if c.columns.Has(amountField) {
		return c.isBeforeDiscount
	}
	price := c.columns.First(unitPriceField)
	return price >= 0 && !netPriceColumn.MatchString(cell.Key(c.table.Header[price]))
}

// hasMoney reports whether a column has a number other than 0. It looks past the sample, since such rows may be rare.
func (c *amountChooser) hasMoney(column int) (found bool) {
	c.table.Survey(func(rows *table.Rows) bool {
		if text := rows.Cell(column); text != "" && !isZero(text) {
			_, _, err := c.values.Number(strings.TrimSuffix(text, "%"), order.MoneyPlaces)
			found = err == nil
		}
		return found
	})
	return found
}

// kindOfDiscount returns the field that a column such as Discount holds, and false if it could be several.
func (c *amountChooser) kindOfDiscount(column int) (field int, isClear bool) {
	header := c.table.Header[column]
	values := c.evidence().values(column)
	hasPercentSign := func(text string) bool { return strings.Contains(text, "%") }
	spread := c.evidence().spreadOf(column)
	switch {
	case hasPercentSign(header):
		return discountPercentField, true
	case spread.own == 0 && spread.onFirstRows > 0:
		return orderDiscountField, true
	case slices.ContainsFunc(values, hasPercentSign):
		return discountField, true // Each cell says what it is.
	case spread.own == 0 && spread.repeated > 0:
		return 0, false
	case c.rankOf(column) == weakRank:
		return discountField, true // The header says that it is money.
	}
	// 0.15 and 15 are both ways to write a rate.
	isFraction := func(text string) bool {
		return isZero(text) || strings.HasPrefix(text, "0.") || strings.HasPrefix(text, "0,")
	}
	isPercent := func(text string) bool {
		return isZero(text) || decimal.IsDigits(text) && (len(text) < 3 || text == "100")
	}
	return discountField, !isTrueOfAll(values, isFraction) && !isTrueOfAll(values, isPercent)
}

func isTrueOfAll(values []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(values, func(text string) bool { return !holds(text) })
}

func (c *amountChooser) questionAboutDiscount(column int) error {
	advise := c.columns.Advise
	return input.Errorf("%q seems to lower the prices. If it is money off its line, pass %s; "+
		"if money off the whole order, %s; "+
		"if a rate, %s; and if the prices are after it, %v", c.table.Header[column],
		advise(discountField, column), advise(orderDiscountField, column), advise(discountPercentField, column),
		input.LeaveOut("discount"))
}

// hasFractions reports whether the column of rates writes 15% as 0.15, as a spreadsheet stores it.
func (l *layout) hasFractions() bool {
	column := l.columns.First(discountPercentField)
	return column >= 0 && isTrueOfAll(l.evidence().values(column), func(text string) bool {
		rate, _, err := l.values.Number(text, order.MoneyPlaces)
		return err != nil || max(rate, -rate) <= decimal.Pow10[order.MoneyPlaces]
	})
}

// takeDiscount brings an amount nearer to 0 by its record's discount, whichever sign that has.
func (d *decoder) takeDiscount(r *record, item *order.Item) *input.Error {
	whole := int64(max(item.Amount, -item.Amount))
	for _, field := range [...]int{discountField, discountPercentField} {
		if isBlank(r[field]) {
			continue
		}
		text, isPercent := strings.CutSuffix(r[field], "%")
		discount, _, err := d.values.Number(cell.Trim(text), order.MoneyPlaces)
		if err != nil {
			return d.fault(r, field, err)
		}
		discount = max(discount, -discount)
		if isPercent || field == discountPercentField {
			all := decimal.Pow10[order.MoneyPlaces]
			if isPercent || !d.ratesAreFractions {
				all *= 100
			}
			if discount > all {
				return d.fault(r, field, errors.New("is more than 100%"))
			}
			discount, _ = decimal.Widen(whole).MulDiv(discount, all).Int64() // It only shrinks.
		}
		whole -= min(discount, whole)
	}
	if item.Amount < 0 {
		whole = -whole
	}
	item.Amount = order.Money(whole)
	return nil
}

// orderDiscount is an order's discount, and the sum of the lines that it is shared over.
type orderDiscount struct{ discount, lines order.Money }

// surveyOrderDiscounts adds up each order first, since its rows may lie anywhere.
func (l *layout) surveyOrderDiscounts(options *Options) {
	orders := map[string]*orderDiscount{}
	l.surveyEvents(options, func(r *rowReader, event *order.Event) {
		if event.Type != order.Sale || event.Amount <= 0 {
			return
		}
		sums := orders[event.OrderID]
		if sums == nil {
			sums = &orderDiscount{}
			orders[strings.Clone(event.OrderID)] = sums
		}
		discount, _ := r.orderDiscountOf(&r.record)
		sums.discount = max(sums.discount, discount)
		sums.lines = min(sums.lines+event.Amount, order.MaxAmount)
	})
	l.orderDiscounts = orders
}

func (d *decoder) orderDiscountOf(r *record) (order.Money, *input.Error) {
	if isBlank(r[orderDiscountField]) {
		return 0, nil
	}
	discount, _, fault := d.money(r, orderDiscountField, order.MoneyPlaces)
	return order.Money(max(discount, -discount)), fault
}

// lower returns a line's amount less its share of the discount. A credit line has no share.
func (o *orderDiscount) lower(amount order.Money) order.Money {
	if amount <= 0 {
		return amount
	}
	paid := max(o.lines-o.discount, 0)
	lowered, _ := decimal.Widen(int64(amount)).MulDiv(int64(paid), int64(o.lines)).Int64() // It only shrinks.
	return order.Money(lowered)
}

// takeOrderDiscount takes a sale's share of its order's discount off its amount.
func (r *rowReader) takeOrderDiscount(event *order.Event) *input.Error {
	_, fault := r.orderDiscountOf(&r.record)
	if sums := r.layout.orderDiscounts[event.OrderID]; sums != nil {
		event.Amount = sums.lower(event.Amount)
	}
	return fault
}
