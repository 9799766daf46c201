package orderfile

import (
	"slices"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// sideField is a JSON field whose meaning depends on the object's other fields.
// A table settles these by all of its rows.
type sideField uint8

const (
	noSideField sideField = iota
	// paidMark is a yes or no, such as "paid".
	paidMark
	// lineTotal may be the line's amount, or its order's.
	lineTotal
	// lineDiscount is money that may already have been taken off.
	lineDiscount
	// wholeDiscount is money off the whole order, by its name.
	wholeDiscount
	sideFieldCount
)

type sideValues [sideFieldCount]jsonfile.Value

var lineTotalKeys = []string{"total", "totalprice", "totalamount", "rowtotal", "lineitemtotal"}

var discountSumKeys = []string{"totaldiscount", "totaldiscounts", "discounttotal"}

// sideFieldOf takes a field's key, and what a table would make of it.
func (r *objectReader) sideFieldOf(key string, match table.Match) sideField {
	isMapped := func(field int) bool {
		_, mapped := r.mapped[fields[field].Name]
		return mapped
	}
	switch {
	case paidMarkColumn.MatchString(key) && !isMapped(statusField):
		return paidMark
	case slices.Contains(lineTotalKeys, key) && !isMapped(amountField) && !isMapped(unitPriceField):
		return lineTotal
	case isMapped(discountField) || isMapped(orderDiscountField):
		return noSideField
	case match.Field == discountField && match.Rank == weakRank, slices.Contains(discountSumKeys, key):
		return lineDiscount
	case match.Field == orderDiscountField:
		return wholeDiscount
	}
	return noSideField
}

// applySideFields completes a record that has been read from one object.
func (r *objectReader) applySideFields(values *sideValues, into *record, isItem bool) {
	// Cash on delivery is not paid either, and its status says why.
	if values[paidMark] == "false" && r.statuses.get(into[statusField], statusOf) != due {
		into[statusField] = r.graver(statusField, into[statusField], "unpaid")
	}
	if !isItem && into[itemsField] != "" {
		r.discounts.whole, _ = r.plainMoney(values[wholeDiscount])
		r.discounts.sum, _ = r.plainMoney(values[lineDiscount])
	}
	if into[amountField] != "" {
		return
	}
	// A total that is no item's own is the order's, unless it is less than this line would cost without a discount.
	total, hasTotal := r.plainMoney(values[lineTotal])
	if hasTotal && (isItem && into[unitPriceField] == "" || r.isBelowPrice(total, into)) {
		into[amountField] = total
		return
	}
	discount, hasDiscount := r.plainMoney(values[lineDiscount])
	if hasDiscount && into[unitPriceField] != "" {
		into[discountField] = discount
	}
}

// plainMoney returns a value that is a number, or a string of one, as a record holds it.
func (r *objectReader) plainMoney(value jsonfile.Value) (text string, isMoney bool) {
	if value == "" {
		return "", false
	}
	text, err := r.textOf(amountField, value)
	if err != nil {
		return "", false
	}
	if _, _, err := r.values.Number(text, order.MoneyPlaces); err != nil {
		return "", false
	}
	return text, true
}

func (r *objectReader) isBelowPrice(total string, line *record) bool {
	amount, _, totalErr := r.values.Number(total, order.MoneyPlaces)
	price, _, priceErr := r.values.Number(line[unitPriceField], order.MoneyPlaces)
	units, unitsErr := decimal.Parse(line[unitsField], order.UnitsPlaces)
	if totalErr != nil || priceErr != nil || unitsErr != nil {
		return false
	}
	return amount >= 0 && decimal.Widen(amount).Cmp(decimal.Widen(price).MulDiv(units, int64(order.Unit))) < 0
}
