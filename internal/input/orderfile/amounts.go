package orderfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// An export has many columns of money, and their headers do not say which is what a line was sold for. A total may be
// the whole order's or hold the shipping, and a price may be before a discount. So the values decide.

var (
	// grossColumn matches a line's total before its discount.
	grossColumn = regexp.MustCompile(`subtotal|soustotal|zwischensumme|gross|^rowtotal`)
	// totalColumn matches a total that may hold tax, shipping or fees.
	totalColumn = regexp.MustCompile(`^(total|netamount|grandtotal|gesamt|valortotal|importetotal|montanttotal)`)
	// netPriceColumn matches a unit price that is after its discount.
	netPriceColumn = regexp.MustCompile(`^(net|deal|paid|discounted|final)|afterdiscount`)
)

// amountChooser decides which of a layout's columns give the money of a line. Its errors are questions to the user.
type amountChooser struct {
	*layout
	// isBeforeDiscount is set where the amount's column is a line's total before its discount.
	isBeforeDiscount bool
}

// settleAmounts chooses the columns that give each line's money. Where it cannot, a ranking by revenue stops.
// A server without such a board stores the sales without amounts, and the table can be sent again.
func (l *layout) settleAmounts(options *Options) error {
	if !options.NeedsAmounts {
		return nil
	}
	chooser := amountChooser{layout: l}
	question := chooser.choose()
	switch {
	case question == nil:
		return nil
	case l.ranksRevenue:
		return l.columns.Explain("%s", question)
	}
	l.notes.Add(&input.Remark{
		Text:    "the sales are stored without amounts: %v",
		Args:    []any{question},
		Warning: true,
		OnFile:  true,
	}, 0, "")
	for _, field := range moneyFields {
		l.columns.Of[field] = nil
	}
	return nil
}

func (c *amountChooser) choose() error {
	of := c.columns.Of
	if c.export != nil || c.isReturns {
		c.keepNamedMoney()
		return nil
	}
	if c.isNamed(unitPriceField) && !c.isNamed(amountField) {
		of[amountField] = nil
	}
	if question := c.choosePrice(); question != nil {
		return question
	}
	if c.isGuessed(amountField) && !c.hasOwnAmountColumn() {
		if question := c.chooseTotal(); question != nil {
			return question
		}
	}
	if question := c.chooseDiscount(); question != nil {
		return question
	}
	if c.isGuessed(refundedField) {
		c.placeRefunds()
	}
	return c.questionAboutRefunds()
}

// keepNamedMoney is for a table whose columns are known: a platform's export, or a table of returns.
func (c *amountChooser) keepNamedMoney() {
	of := c.columns.Of
	for _, field := range []int{discountField, discountPercentField, orderDiscountField, refundedField} {
		isChosen := c.isNamed(field) || c.table.Options.Hints[fields[field].Name] != ""
		if !isChosen && (field != refundedField || !c.isReturns) {
			of[field] = nil
		}
	}
	// A column called Total is often the whole order's. In a table of returns, so is any beside the refund's own.
	isDoubtful := c.rank(amountField) >= weakRank && (c.isReturns || c.columns.Has(unitPriceField))
	isOutranked := c.isNamed(unitPriceField) || c.isReturns && c.columns.Has(refundedField)
	isHinted := c.table.Options.Hints["amount"] != ""
	if !c.isNamed(amountField) && (isOutranked || isDoubtful && !isHinted) {
		of[amountField] = nil
	}
}

// hasOwnAmountColumn reports whether the table uses the names of Brisk's own fields, which mean what the docs say.
func (c *amountChooser) hasOwnAmountColumn() bool {
	return slices.Contains(c.table.Header, "amount") && slices.Contains(c.table.Header, "product_id")
}

// choosePrice asks where two columns have equal claim to be the unit price, and no total makes that idle.
func (c *amountChooser) choosePrice() error {
	if !c.isGuessed(unitPriceField) {
		return nil
	}
	price := c.columns.First(unitPriceField)
	c.columns.Of[unitPriceField] = nil
	others := c.candidates(unitPriceField)
	c.columns.Of[unitPriceField] = []int{price}
	for _, other := range others {
		if other == price || c.rankOf(other) != c.rankOf(price) || !c.evidence().differ(price, other) {
			continue
		}
		if c.columns.Has(amountField) {
			c.columns.Of[unitPriceField] = nil
			return nil
		}
		return input.Errorf("the price could be %q or %q. Choose the price of one unit with %s, or a line's total with %s",
			c.table.Header[price], c.table.Header[other], c.columns.Advise(unitPriceField, price),
			c.columns.Advise(amountField, price))
	}
	return nil
}

// chooseTotal finds the column with what each line came to. Where it leaves none, that is the price times the units.
func (c *amountChooser) chooseTotal() error {
	of := c.columns.Of
	header := c.table.Header
	of[amountField] = nil
	var nets, totals, grosses, wholes, empties []int
	for _, column := range c.candidates(amountField) {
		key := cell.Key(header[column])
		isVague := c.rankOf(column) >= weakRank || totalColumn.MatchString(key)
		switch {
		case c.table.IsEmpty(column):
			empties = append(empties, column)
		case c.evidence().spreadOf(column).isOrders(isVague):
			wholes = append(wholes, column)
		case grossColumn.MatchString(key):
			grosses = append(grosses, column)
		case totalColumn.MatchString(key):
			totals = append(totals, column)
		default:
			nets = append(nets, column)
		}
	}

	gross := -1
	if len(grosses) > 0 {
		gross = grosses[0]
	}
	hasGross := gross >= 0 || c.columns.Has(unitPriceField)
	// A total above the line's price holds something besides the goods.
	var mixed []int
	totals = slices.DeleteFunc(totals, func(column int) bool {
		above, below := c.evidence().compareWithGross(column, gross)
		if above > 0 && below > 0 {
			mixed = append(mixed, column)
		}
		return above > 0
	})
	// Beside a column that says what it is, a total matters only if it is lower, as it is after a discount.
	if len(nets) > 0 {
		totals = slices.DeleteFunc(totals, func(column int) bool {
			_, below := c.evidence().compareWithGross(column, nets[0])
			return below == 0 || c.rankOf(nets[0]) > 0
		})
	}

	switch choices := slices.Concat(nets, totals); {
	case len(choices) > 0:
		return c.chooseAmong(choices)
	case len(mixed) > 0 && !c.columns.Has(discountField) && !c.columns.Has(discountPercentField):
		return input.Errorf("%q is sometimes above a line's price and sometimes below it. "+
			"If it is what each line was sold for, "+
			"pass %s; to go by the prices, pass %s", header[mixed[0]], c.columns.Advise(amountField, mixed[0]),
			c.adviseGross(gross))
	case gross >= 0:
		c.isBeforeDiscount = true
		return c.chooseAmong(grosses)
	case !hasGross && len(wholes) > 0:
		return input.Errorf("%q seems to be the whole order's, since an order's lines do not differ in it. "+
			"Name a line's total with "+
			"%v or its price with %v, or export the orders with their lines' prices",
			header[wholes[0]], input.NameColumn("amount"), input.NameColumn("unit_price"))
	case !hasGross && len(empties) > 0:
		of[amountField] = empties[:1]
	}
	return nil
}

func (c *amountChooser) adviseGross(gross int) input.Advice {
	if gross >= 0 {
		return c.columns.Advise(amountField, gross)
	}
	return c.columns.Advise(unitPriceField, c.columns.First(unitPriceField))
}

// chooseAmong takes the first of some columns as the amount, unless another has as good a claim and other values.
func (c *amountChooser) chooseAmong(columns []int) error {
	best := columns[0]
	for _, other := range columns[1:] {
		// Amount is the first name that Brisk looks for, but it says less than any of the others.
		isRival := c.rankOf(other) == c.rankOf(best) || c.rankOf(best) == 0
		if isRival && c.evidence().differ(best, other) {
			return input.Errorf("amount could be %q or %q. Choose what each line was sold for with %s or %s",
				c.table.Header[best], c.table.Header[other], c.columns.Advise(amountField, best),
				c.columns.Advise(amountField, other))
		}
	}
	c.columns.Of[amountField] = []int{best}
	isTotal := totalColumn.MatchString(cell.Key(c.table.Header[best]))
	if isTotal && c.columns.Has(orderField) && !c.columns.Has(unitPriceField) && c.evidence().spreadOf(best).own == 0 {
		c.notes.Add(DoubtfulAmount, 0, "")
	}
	return nil
}

// placeRefunds finds out whether the refunded money in a sale's row is the line's or the whole order's.
func (c *amountChooser) placeRefunds() {
	column := c.columns.First(refundedField)
	spread := c.evidence().spreadOf(column)
	if !orderWord.MatchString(cell.Key(c.table.Header[column])) && (spread.own > 0 ||
		spread.repeated+spread.onFirstRows == 0) {
		return
	}
	if c.columns.Has(returnedField) {
		c.columns.Of[refundedField] = nil // The returned units take their share of the money back.
	} else {
		c.dialect.refundsOrders = c.columns.Has(orderField)
	}
}

// questionAboutRefunds asks about a column of refunded money that has an unknown header.
func (c *amountChooser) questionAboutRefunds() error {
	if c.isNamed(refundedField) || c.columns.Has(refundedField) || c.columns.Has(returnedField) {
		return nil
	}
	if amount := c.columns.First(amountField); amount >= 0 && strings.HasPrefix(cell.Key(c.table.Header[amount]), "net") {
		return nil
	}
	_, money := c.suspects()
	for _, column := range money {
		if c.hasMoney(column) {
			return input.Errorf("%q seems to be money that was given back. "+
				"If it is its line's, pass %s; to leave it out, pass %v",
				c.table.Header[column], c.columns.Advise(refundedField, column), input.LeaveOut("refunded_amount"))
		}
	}
	return nil
}
