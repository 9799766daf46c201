package orderfile

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/decimal"
	"github.com/brisk/brisk/internal/table"
)

// layout is what the header of a table of orders or returns has settled.
type layout struct {
	table   *table.Table
	columns *table.Columns
	// copies lists the fields that come straight from one column.
	copies []struct{ field, column int }
	// constants holds the values that the user set for every row.
	constants record
	// numberColumns includes the ones that are not read, since they too show the decimal mark.
	numberColumns []int
	isReturns     bool
	// needsOrders and needsLines are set where the table has no such ids, and rows must be given them.
	needsOrders, needsLines bool
	describes               bool
	// headerHashes let a row's content be hashed whatever the order of the columns.
	headerHashes []uint64
	usual        usualColumns
}

func newLayout(t *table.Table, schema *table.Schema, options *Options) (*layout, error) {
	// Unused columns, and a name that is only shown, are not worth a question.
	unused := map[int]bool{
		amountField: !options.NeedsAmounts, unitPriceField: !options.NeedsAmounts, currencyField: !options.NeedsAmounts,
		regionField:   !options.NeedsRegions,
		categoryField: !options.NeedsCategories, categoryIDField: !options.NeedsCategories, subcategoryField: !options.NeedsCategories,
	}
	unimportant := []int{nameField}
	for field, isUnused := range unused {
		if isUnused {
			unimportant = append(unimportant, field)
		}
	}
	if !options.NeedsBuyers {
		unimportant = append(unimportant, buyerField)
	}
	columns, err := t.Bind(schema, unimportant...)
	if err != nil {
		return nil, err
	}

	l := &layout{table: t, columns: columns, isReturns: schema == returnsSchema}
	l.numberColumns = slices.Concat(columns.Of[unitsField], columns.Of[amountField], columns.Of[unitPriceField])
	for field, isUnused := range unused {
		if isUnused {
			columns.Of[field], columns.Constant[field] = nil, ""
		}
	}
	if err := l.settleTime(); err != nil {
		return nil, err
	}
	l.settleGuesses(schema)
	if err := l.checkNeeds(options); err != nil {
		return nil, err
	}

	copy(l.constants[:], columns.Constant)
	for field, of := range columns.Of {
		if len(of) == 1 && field != statusField && field != cancelledField {
			l.copies = append(l.copies, struct{ field, column int }{field, of[0]})
		}
	}
	l.needsOrders = !columns.Has(orderField)
	l.needsLines = !l.needsOrders && t.FirstValue(columns.First(lineField)) == "" && l.constants[lineField] == ""
	l.describes = !l.isReturns && (columns.Has(nameField) || columns.Has(categoryField) || columns.Has(categoryIDField))
	if l.needsOrders {
		l.headerHashes = l.contentHeaders()
	}
	l.usual = l.findUsualColumns(options)
	return l, nil
}

// settleTime decides whether the date and the time of day are in one column or two.
func (l *layout) settleTime() error {
	of := l.columns.Of
	_, clockIsNamed := l.table.Options.Map["time"]
	switch date := l.table.FirstValue(l.columns.First(timeField)); {
	case len(of[timeField]) > 2:
		return l.columns.Explain("ts takes one column, or two for a date and a time of day")
	case len(of[timeField]) == 2:
		of[timeField], of[clockField] = of[timeField][:1], of[timeField][1:]
	case !l.columns.Has(timeField):
		of[timeField], of[clockField] = of[clockField], nil
	case hasTimeOfDay(date) && !clockIsNamed:
		of[clockField] = nil
	}
	return nil
}

func hasTimeOfDay(date string) bool {
	if _, err := decimal.Parse(date, 0); err == nil {
		return len(strings.TrimSuffix(date, ".0")) > len("20261031") || strings.Contains(strings.TrimSuffix(date, ".0"), ".")
	}
	return strings.Contains(date, ":") && !strings.Contains(date, "00:00:00") && !strings.HasSuffix(date, " 00:00")
}

// settleGuesses drops a column that was found by a loose name where there is a better source.
func (l *layout) settleGuesses(schema *table.Schema) {
	of, named := l.columns.Of, func(field int) bool {
		_, mapped := l.table.Options.Map[fields[field].Name]
		return mapped || l.columns.Constant[field] != ""
	}
	isWeak := func(column int) bool {
		match, _ := schema.Match(l.table.Header[column])
		return match.Rank >= weakRank
	}
	// A column called "Total" is often the whole order's, repeated on each line.
	if len(of[amountField]) > 0 && !named(amountField) && l.columns.Has(unitPriceField) && (named(unitPriceField) || isWeak(of[amountField][0])) {
		of[amountField] = nil
	}
	// A column called "Refunded" may hold a yes or no, but as well an amount or a count.
	if !named(cancelledField) {
		of[cancelledField] = slices.DeleteFunc(of[cancelledField], func(column int) bool {
			first := l.table.FirstValue(column)
			_, notBool := cell.Bool(first)
			return isWeak(column) && (notBool != nil || first[0] <= '9')
		})
	}
	if named(categoryField) && !named(subcategoryField) {
		of[subcategoryField] = nil
	}
	if named(categoryIDField) && !named(categoryField) {
		of[categoryField] = nil
	}
	if l.isReturns {
		of[typeField], of[buyerField] = nil, nil
	}
}

func (l *layout) checkNeeds(options *Options) error {
	has, mapFlag := l.columns.Has, options.MapFlag
	switch {
	case options.NeedsAmounts && !has(amountField) && !has(unitPriceField):
		return l.columns.Explain("found no column for amount, which ranking by revenue needs. Name it with %s amount=COLUMN or %s unit_price=COLUMN", mapFlag, mapFlag)
	case options.NeedsRegions && !has(regionField):
		return l.columns.Explain("found no column for region. Name it with %s region=COLUMN, or give the file's with --set region=VALUE", mapFlag)
	case l.isReturns && has(unitsField) && !has(productField) && !has(nameField):
		return l.columns.Explain("found units but no column for product_id. Name it with %s product_id=COLUMN, or take whole orders back with %s units=", mapFlag, mapFlag)
	}
	return nil
}
