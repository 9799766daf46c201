package orderfile

import (
	"regexp"
	"slices"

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

// settleAmounts chooses the columns that give each line's money. Where it cannot, a ranking by revenue stops.
// A server without such a board stores the sales without amounts, and the table can be sent again.
func (l *layout) settleAmounts(options *Options) error {
	if !options.NeedsAmounts {
		return nil
	}
	question := l.chooseAmounts()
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

func (l *layout) chooseAmounts() error {
	of := l.columns.Of
	if l.export != nil || l.isReturns {
		l.keepNamedMoney()
		return nil
	}
	if l.isNamed(unitPriceField) && !l.isNamed(amountField) {
		of[amountField] = nil
	}
	if question := l.choosePrice(); question != nil {
		return question
	}
	if l.isGuessed(amountField) && !l.hasOwnAmountColumn() {
		if question := l.chooseTotal(); question != nil {
			return question
		}
	}
	if question := l.chooseDiscount(); question != nil {
		return question
	}
	if l.isGuessed(refundedField) {
		l.placeRefunds()
	}
	return l.questionAboutRefunds()
}

// keepNamedMoney is for a table whose columns are known: a platform's export, or a table of returns.
func (l *layout) keepNamedMoney() {
	of := l.columns.Of
	for _, field := range []int{discountField, discountPercentField, orderDiscountField, refundedField} {
		isChosen := l.isNamed(field) || l.table.Options.Hints[fields[field].Name] != ""
		if !isChosen && (field != refundedField || !l.isReturns) {
			of[field] = nil
		}
	}
	// A column called Total is often the whole order's. In a table of returns, so is any beside the refund's own.
	isDoubtful := l.rank(amountField) >= weakRank && (l.isReturns || l.columns.Has(unitPriceField))
	isOutranked := l.isNamed(unitPriceField) || l.isReturns && l.columns.Has(refundedField)
	isHinted := l.table.Options.Hints["amount"] != ""
	if !l.isNamed(amountField) && (isOutranked || isDoubtful && !isHinted) {
		of[amountField] = nil
	}
}

// hasOwnAmountColumn reports whether the table uses the names of Brisk's own fields, which mean what the docs say.
func (l *layout) hasOwnAmountColumn() bool {
	return slices.Contains(l.table.Header, "amount") && slices.Contains(l.table.Header, "product_id")
}

// choosePrice asks where two columns have equal claim to be the unit price, and no total makes that idle.
func (l *layout) choosePrice() error {
	if !l.isGuessed(unitPriceField) {
		return nil
	}
	price := l.columns.First(unitPriceField)
	l.columns.Of[unitPriceField] = nil
	others := l.candidates(unitPriceField)
	l.columns.Of[unitPriceField] = []int{price}
	for _, other := range others {
		if other == price || l.rankOf(other) != l.rankOf(price) || !l.differ(price, other) {
			continue
		}
		if l.columns.Has(amountField) {
			l.columns.Of[unitPriceField] = nil
			return nil
		}
		return input.Errorf("the price could be %q or %q. Choose the price of one unit with %s, or a line's total with %s",
			l.table.Header[price], l.table.Header[other], l.columns.Advise(unitPriceField, price),
			l.columns.Advise(amountField, price))
	}
	return nil
}

// chooseTotal finds the column with what each line came to. Where it leaves none, that is the price times the units.
func (l *layout) chooseTotal() error {
	of := l.columns.Of
	header := l.table.Header
	of[amountField] = nil
	var nets, totals, grosses, wholes, empties []int
	for _, column := range l.candidates(amountField) {
		key := cell.Key(header[column])
		isVague := l.rankOf(column) >= weakRank || totalColumn.MatchString(key)
		switch {
		case l.table.IsEmpty(column):
			empties = append(empties, column)
		case l.spreadOf(column).isOrders(isVague):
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
	hasGross := gross >= 0 || l.columns.Has(unitPriceField)
	// A total above the line's price holds something besides the goods.
	var mixed []int
	totals = slices.DeleteFunc(totals, func(column int) bool {
		above, below := l.compareWithGross(column, gross)
		if above > 0 && below > 0 {
			mixed = append(mixed, column)
		}
		return above > 0
	})
	// Beside a column that says what it is, a total matters only if it is lower, as it is after a discount.
	if len(nets) > 0 {
		totals = slices.DeleteFunc(totals, func(column int) bool {
			_, below := l.compareWithGross(column, nets[0])
			return below == 0 || l.rankOf(nets[0]) > 0
		})
	}

	switch choices := slices.Concat(nets, totals); {
	case len(choices) > 0:
		return l.chooseAmong(choices)
	case len(mixed) > 0 && !l.columns.Has(discountField) && !l.columns.Has(discountPercentField):
		return input.Errorf("%q is sometimes above a line's price and sometimes below it. "+
			"If it is what each line was sold for, "+
			"pass %s; to go by the prices, pass %s", header[mixed[0]], l.columns.Advise(amountField, mixed[0]),
			l.adviseGross(gross))
	case gross >= 0:
		l.isBeforeDiscount = true
		return l.chooseAmong(grosses)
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

func (l *layout) adviseGross(gross int) input.Advice {
	if gross >= 0 {
		return l.columns.Advise(amountField, gross)
	}
	return l.columns.Advise(unitPriceField, l.columns.First(unitPriceField))
}

// chooseAmong takes the first of some columns as the amount, unless another has as good a claim and other values.
func (l *layout) chooseAmong(columns []int) error {
	best := columns[0]
	for _, other := range columns[1:] {
		// Amount is the first name that Brisk looks for, but it says less than any of the others.
		isRival := l.rankOf(other) == l.rankOf(best) || l.rankOf(best) == 0
		if isRival && l.differ(best, other) {
			return input.Errorf("amount could be %q or %q. Choose what each line was sold for with %s or %s",
				l.table.Header[best], l.table.Header[other], l.columns.Advise(amountField, best),
				l.columns.Advise(amountField, other))
		}
	}
	l.columns.Of[amountField] = []int{best}
	isTotal := totalColumn.MatchString(cell.Key(l.table.Header[best]))
	if isTotal && l.columns.Has(orderField) && !l.columns.Has(unitPriceField) && l.spreadOf(best).own == 0 {
		l.notes.Add(DoubtfulAmount, 0, "")
	}
	return nil
}

// placeRefunds finds out whether the refunded money in a sale's row is the line's or the whole order's.
func (l *layout) placeRefunds() {
	column := l.columns.First(refundedField)
	spread := l.spreadOf(column)
	if !orderWord.MatchString(cell.Key(l.table.Header[column])) && (spread.own > 0 ||
		spread.repeated+spread.onFirstRows == 0) {
		return
	}
	if l.columns.Has(returnedField) {
		l.columns.Of[refundedField] = nil // The returned units take their share of the money back.
	} else {
		l.dialect.refundsOrders = l.columns.Has(orderField)
	}
}
