package orderfile

import (
	"maps"
	"regexp"
	"slices"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/table"
)

// layout is what the header of a table of orders or returns has settled.
type layout struct {
	table   *table.Table
	schema  *table.Schema
	columns *table.Columns
	dialect dialect
	notes   table.Notes
	// copies lists the fields that come straight from one column.
	copies []struct{ field, column int }
	// constants holds the values that every row has.
	constants record
	// numberColumns and amountColumn include those that the ranking does not need.
	numberColumns                []int
	amountColumn, refundedColumn int

	isReturns, hasReturnStatus, hasVersions bool
	// needsLines is set where the table has no line ids, and rows must be given them.
	needsLines bool
	// content lists the columns that identify a row without an order id.
	content []contentColumn
	usual   usualColumns
	// export is nil for a table of no known platform. orderAt has a Shopify row's order, by its line.
	export  *export
	orderAt map[int]*shopifyOrder
	// sums has the orders of other platforms, by their ids.
	sums map[string]*orderSums
}

func newLayout(t *table.Table, schema *table.Schema, options *Options) (*layout, error) {
	l := &layout{table: t, schema: schema, isReturns: schema == returnsSchema}
	if err := l.recognise(); err != nil {
		return nil, err
	}
	if err := l.bind(options); err != nil {
		return nil, err
	}
	l.settleGuesses()
	if err := l.check(options); err != nil {
		return nil, err
	}
	if err := l.checkIDs(options); err != nil {
		return nil, err
	}

	columns := l.columns
	copy(l.constants[:], columns.Constant)
	if !columns.Has(timeField) {
		l.constants[timeField] = "1970-01-01T00:00:00Z" // returns without dates, which no --at may cut off
	}
	for field, of := range columns.Of {
		if len(of) == 1 {
			l.copies = append(l.copies, struct{ field, column int }{field, of[0]})
		}
	}
	l.dialect.isTable, l.dialect.hasOnePath = true, len(columns.Of[categoryField]) > 1
	if l.dialect.needsOrders = !columns.Has(orderField); l.dialect.needsOrders {
		l.content = l.contentColumns()
	} else {
		l.needsLines = l.constants[lineField] == "" && t.IsEmpty(columns.First(lineField))
	}
	l.hasVersions, l.hasReturnStatus = l.header(versionColumn) != "", l.header(returnStatusColumn) != ""
	if l.export != nil && l.export.survey != nil && !l.dialect.needsOrders {
		l.export.survey(l)
	}
	l.usual = l.findUsualColumns(options)
	return l, nil
}

var (
	versionColumn      = regexp.MustCompile(`^version$`)
	returnStatusColumn = regexp.MustCompile(`^(return|refund)status$`)
	unitsColumn        = regexp.MustCompile(`qty|quantit|units|pieces`)
	productColumn      = regexp.MustCompile(`sku|product|item|article|line`)
	partOfOrderColumn  = regexp.MustCompile(`qty|quantit|units|pieces|sku|product|item|article|line|amount`)
)

// header returns the first header whose key matches, or "".
func (l *layout) header(pattern *regexp.Regexp) string {
	for _, header := range l.table.Header {
		if pattern.MatchString(cell.Key(header)) {
			return header
		}
	}
	return ""
}

// bind finds the columns, and drops those that the ranking does not need.
func (l *layout) bind(options *Options) (err error) {
	if options.KeepsAll {
		options.NeedsAmounts, options.NeedsRegions, options.NeedsCategories = true, true, true
		defer func() {
			if err == nil {
				options.NeedsAmounts, options.NeedsRegions = l.columns.Has(amountField) || l.columns.Has(unitPriceField), false
			}
		}()
	}
	unused := map[int]bool{
		refundedField: !options.NeedsAmounts, amountField: !options.NeedsAmounts, unitPriceField: !options.NeedsAmounts, currencyField: !options.NeedsAmounts,
		regionField: !options.NeedsRegions, typeField: l.isReturns, buyerField: l.isReturns,
		categoryField: !options.NeedsCategories, categoryIDField: !options.NeedsCategories, subcategoryField: !options.NeedsCategories,
	}
	maps.DeleteFunc(unused, func(_ int, isUnused bool) bool { return !isUnused })
	// Unused columns, and a name that is only shown, are not worth a question.
	unimportant := append(slices.Collect(maps.Keys(unused)), nameField)
	if !options.NeedsBuyers && !options.KeepsAll {
		unimportant = append(unimportant, buyerField)
	}
	if l.columns, err = l.table.Bind(l.schema, unimportant...); err != nil {
		return err
	}
	of := l.columns.Of
	l.numberColumns, l.amountColumn = slices.Concat(of[unitsField], of[returnedField], of[amountField], of[unitPriceField]), l.columns.First(amountField)
	l.refundedColumn = l.columns.First(refundedField)
	for field := range unused {
		of[field], l.columns.Constant[field] = nil, ""
	}
	return nil
}

func (l *layout) isMapped(field int) bool {
	_, mapped := l.table.Options.Map[fields[field].Name]
	return mapped
}

func (l *layout) isNamed(field int) bool { return l.isMapped(field) || l.columns.Constant[field] != "" }

// rank returns how loosely a field's column was found by its name: 0 if it was named, or there is none.
func (l *layout) rank(field int) int {
	if l.isNamed(field) || len(l.columns.Of[field]) == 0 {
		return 0
	}
	match, _ := l.schema.Match(l.table.Header[l.columns.First(field)])
	return match.Rank
}

// settleGuesses gives way, where a column was found by its name, to one that the user named or that says more.
func (l *layout) settleGuesses() {
	of, has := l.columns.Of, l.columns.Has
	if len(of[timeField]) == 2 {
		of[timeField], of[clockField] = of[timeField][:1], of[timeField][1:]
	} else if !has(timeField) {
		of[timeField], of[clockField] = of[clockField], nil
	}
	// A column called "Total" is often the whole order's, repeated on each line.
	if !l.isNamed(amountField) && has(unitPriceField) && (l.isNamed(unitPriceField) || l.rank(amountField) >= weakRank) {
		of[amountField] = nil
	}
	if l.isNamed(categoryField) && !l.isNamed(subcategoryField) {
		of[subcategoryField] = nil
	}
	if l.isNamed(categoryIDField) && !l.isNamed(categoryField) {
		of[categoryField] = nil
	}
	// Beside a refund's own column, or under a name such as "Total", the money in a table of returns is the sale's.
	if l.isReturns && !l.isNamed(amountField) && (has(refundedField) || l.rank(amountField) >= weakRank) {
		of[amountField] = nil
	}
	// A platform's column of refunds may be the order's, with its tax and shipping.
	if l.export != nil && l.export.hints["refunded_amount"] == "" && !l.isNamed(refundedField) {
		of[refundedField] = nil
	}
	if l.isReturns && has(returnedField) && !l.isNamed(unitsField) {
		of[unitsField], of[returnedField] = of[returnedField], nil
	}
}

// check refuses a table that lacks what the ranking needs, and warns of guesses that may be wrong.
func (l *layout) check(options *Options) error {
	has, explain, mapFlag := l.columns.Has, l.columns.Explain, options.MapFlag
	hasProduct := has(productField) || has(nameField)
	switch {
	case len(l.columns.Of[timeField]) > 2:
		return explain("ts takes one column, or two for a date and a time of day")
	case options.NeedsAmounts && !l.isReturns && !has(amountField) && !has(unitPriceField):
		return explain("found no column for amount, which ranking by revenue needs. Name it with %s amount=COLUMN or %s unit_price=COLUMN", mapFlag, mapFlag)
	case options.NeedsRegions && !has(regionField):
		return explain("found no column for region. Name it with %s region=COLUMN, or give the file's with --set region=VALUE", mapFlag)
	case l.isReturns && !hasProduct && !l.isNamed(productField) && has(refundedField) && l.header(unitsColumn) == "" && l.header(productColumn) == "":
		l.columns.Of[lineField] = nil
	case l.isReturns && !hasProduct && !l.isNamed(productField) && l.header(partOfOrderColumn) != "":
		return explain("%q suggests that parts of orders came back, but there is no column for product_id. Name it with %s product_id=COLUMN, or take whole orders back with %s product_id=",
			l.header(partOfOrderColumn), mapFlag, mapFlag)
	case l.isReturns && !hasProduct:
		l.columns.Of[unitsField], l.columns.Of[lineField] = nil, nil
		l.columns.Of[refundedField], l.refundedColumn = nil, -1
	case l.isReturns && !has(unitsField) && !l.isNamed(unitsField) && l.header(unitsColumn) != "":
		return explain("%q may be the units that came back. Say so with %s units=COLUMN, or take all of each product back with %s units=", l.header(unitsColumn), mapFlag, mapFlag)
	}

	for topic, applies := range map[table.Topic]bool{
		NoBuyers:       options.NeedsBuyers && !has(buyerField),
		DoubtfulAmount: has(orderField) && l.rank(amountField) >= weakRank,
		DoubtfulName:   !has(productField) && l.rank(nameField) == anyonesNameRank,
	} {
		if applies {
			l.notes.Add(topic, 0, "")
		}
	}
	return nil
}
