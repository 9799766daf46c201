package orderfile

import (
	"math"
	"slices"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
)

// This file measures the columns of money in a table's sample. The figures are only evidence, so they are floats.

// number returns the size of a sampled cell's number, and false if it holds none.
func (s *sample) number(row sampleRow, column int) (float64, bool) {
	value, _, err := s.numbers.Number(s.cell(row, column), order.MoneyPlaces)
	return math.Abs(float64(value)) / float64(decimal.Pow10[order.MoneyPlaces]), err == nil
}

// unitsOf returns a row's units, which are 1 where the table has no column for them.
func (s *sample) unitsOf(row sampleRow) float64 {
	if units, isNumber := s.number(row, s.columns.First(unitsField)); isNumber {
		return units
	}
	return 1
}

// grossOf returns a row's money in a column or, for the column -1, its price times its units.
// slack is how far rounding may have moved that.
func (s *sample) grossOf(row sampleRow, column int) (gross, slack float64, isKnown bool) {
	const cent = 0.01
	if column >= 0 {
		gross, isKnown = s.number(row, column)
		return gross, cent, isKnown
	}
	price, isKnown := s.number(row, s.columns.First(unitPriceField))
	units := s.unitsOf(row)
	return price * units, cent * max(units, 1), isKnown
}

// compareWithGross counts the rows in which a column is above, and below, what grossOf gives.
func (s *sample) compareWithGross(column, grossColumn int) (above, below int) {
	for _, rows := range s.orders {
		for _, row := range rows {
			value, isNumber := s.number(row, column)
			gross, slack, isKnown := s.grossOf(row, grossColumn)
			switch {
			case !isNumber || !isKnown:
			case value > gross+slack:
				above++
			case value < gross-slack:
				below++
			}
		}
	}
	return above, below
}

// differ reports whether two columns have different numbers in any row.
func (s *sample) differ(a, b int) bool {
	above, below := s.compareWithGross(a, b)
	return above+below > 0
}

// spread counts the orders of several rows by how a column's money lies on those rows.
type spread struct {
	// own counts those whose rows each have their own value.
	own int
	// repeated counts those with one value on every row, and alone those with a value on one row only.
	repeated, alone int
	// onFirstRows counts those of alone in which the rows without a value have no date either.
	onFirstRows int
	// tooLarge counts those of repeated and alone whose value is more than one of the lines can have cost.
	tooLarge int
}

// isOrders reports whether a column of totals holds the whole order's. Two lines can cost the same by chance,
// so it takes more to overrule a header that seems to speak of the line.
func (s spread) isOrders(isVague bool) bool {
	shared := s.repeated + s.alone
	return shared > 2*s.own && (isVague || shared >= 3 || s.tooLarge+s.onFirstRows > 0)
}

func (s *sample) spreadOf(column int) (result spread) {
	lonePrices := s.lonePrices(column)
	for _, rows := range s.orders {
		var filled []sampleRow
		var values []float64
		isUndated := false
		for _, row := range rows {
			value, isNumber := s.number(row, column)
			if isNumber {
				filled = append(filled, row)
				values = append(values, value)
			} else if s.columns.First(timeField) >= 0 && s.cell(row, s.columns.First(timeField)) == "" {
				isUndated = true
			}
		}
		if len(values) == 0 || slices.Max(values) == 0 || !s.hasDifferentLines(rows) {
			continue
		}
		fits, isTooLarge := s.fitsLines(filled, values[0], lonePrices)
		switch {
		case fits || slices.Min(values) != slices.Max(values):
			result.own++
			continue
		case len(values) > 1:
			result.repeated++
		case isUndated:
			result.alone++
			result.onFirstRows++
		default:
			result.alone++
		}
		if isTooLarge {
			result.tooLarge++
		}
	}
	return result
}

// productIn returns what tells a sampled row's product from others.
func (s *sample) productIn(row sampleRow) string {
	return s.cell(row, s.columns.First(productField)) + "\x00" + s.cell(row, s.columns.First(nameField))
}

// hasDifferentLines is false for an order whose rows are all alike, such as a sale and its return.
func (s *sample) hasDifferentLines(rows []sampleRow) bool {
	return slices.ContainsFunc(rows[1:], func(row sampleRow) bool {
		return s.productIn(row) != s.productIn(rows[0]) || s.unitsOf(row) != s.unitsOf(rows[0])
	})
}

// lonePrices returns the most that a column gives for one unit of each product, in the orders that have only one row.
func (s *sample) lonePrices(column int) map[string]float64 {
	prices := map[string]float64{}
	for _, rows := range s.orders {
		value, isNumber := s.number(rows[0], column)
		if units := s.unitsOf(rows[0]); len(rows) == 1 && isNumber && units > 0 {
			product := s.productIn(rows[0])
			prices[product] = max(prices[product], value/units)
		}
	}
	return prices
}

// fitsLines compares a value with what each of some rows has cost, by its own price or by its product's elsewhere.
// It fits if it is the cost of each row for which that is known.
func (s *sample) fitsLines(rows []sampleRow, value float64, lonePrices map[string]float64) (fits, isTooLarge bool) {
	known, equal := 0, 0
	for _, row := range rows {
		cost, slack, isKnown := s.grossOf(row, -1)
		if !isKnown {
			cost, isKnown = lonePrices[s.productIn(row)]
			cost *= s.unitsOf(row)
		}
		if !isKnown {
			continue
		}
		known++
		if math.Abs(value-cost) <= slack {
			equal++
		}
		// A tax alone does not add a third.
		isTooLarge = isTooLarge || value > cost*4/3
	}
	return known > 0 && equal == known, isTooLarge
}
