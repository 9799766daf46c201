package orderfile

import (
	"regexp"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// layout is what the header of a table of orders or returns has settled.
type layout struct {
	table   *table.Table
	schema  *table.Schema
	columns *table.Columns
	dialect dialect
	notes   input.Notes
	// copies lists the fields that come straight from one column.
	copies []struct{ field, column int }
	// constants holds the values that every row has.
	constants record
	// numberColumns and amountColumn include those that the ranking does not need.
	numberColumns                []int
	amountColumn, refundedColumn int

	isReturns, hasReturnStatus, hasVersions bool
	// ranksRevenue is set where a list depends on the amounts today.
	ranksRevenue bool
	// needsLines is set where the table has no line ids, and rows must be given them.
	needsLines bool
	// content lists the columns that identify a row without an order id.
	content []contentColumn
	usual   usualColumns
	// export is nil for a table of no known platform. orderAt has a Shopify row's order, by its line.
	export  *export
	orderAt map[int]*shopifyOrder
	// sums has the orders of other platforms, by their ids.
	sums     map[string]*orderSums
	balances map[string]*balance

	// values reads numbers while the columns are being settled, and sample is nil until evidence has been asked for.
	values *table.Values
	sample *sample
	// priceColumn shows a line that was free, and skuColumn a product that is only named like a tip.
	priceColumn, skuColumn int
	// orderDiscounts is nil unless a column has a discount on the whole order.
	orderDiscounts map[string]*orderDiscount
	// parcelColumns hold the status of a parcel, and claimColumns that of a return.
	parcelColumns, claimColumns []int
	firstRows                   *firstRows
	otherRows                   otherRows
	// paidColumns say yes or no to whether a sale is paid.
	paidColumns []int
	// errNoProduct, if not nil, is the fault of a sale without a product's id, where a column of names was not trusted.
	errNoProduct error
	// recurringNames is nil unless a row without a product's id could have free text for a name.
	recurringNames func() map[uint64]bool
}

func newLayout(t *table.Table, schema *table.Schema, options *Options) (*layout, error) {
	l := &layout{table: t, schema: schema, isReturns: schema == returnsSchema, ranksRevenue: options.NeedsAmounts}
	if err := l.recognise(); err != nil {
		return nil, err
	}
	if err := l.bind(options); err != nil {
		return nil, err
	}
	l.settleGuesses()
	l.findStatuses()
	products := productChooser{layout: l}
	if err := products.choose(); err != nil {
		return nil, err
	}
	if err := l.settleAmounts(options); err != nil {
		return nil, err
	}
	if options.KeepsAll {
		options.NeedsAmounts = l.columns.Has(amountField) || l.columns.Has(unitPriceField)
		options.NeedsRegions = false
	}
	if err := l.check(options); err != nil {
		return nil, err
	}
	if err := l.checkIDs(options); err != nil {
		return nil, err
	}
	l.planRows()
	if err := l.survey(options); err != nil {
		return nil, err
	}
	return l, nil
}

// planRows works out how a row is read, once the columns are settled.
func (l *layout) planRows() {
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
	l.dialect.isTable = true
	l.dialect.hasOnePath = len(columns.Of[categoryField]) > 1
	l.dialect.needsOrders = !columns.Has(orderField)
	if l.dialect.needsOrders {
		l.content = l.contentColumns()
	} else {
		l.needsLines = l.constants[lineField] == "" && l.table.IsEmpty(columns.First(lineField))
	}
	l.hasVersions = l.header(versionColumn) != ""
	l.hasReturnStatus = l.header(returnStatusColumn) != ""
	l.dialect.ratesAreFractions = l.hasFractions()
	l.dialect.typeAdvice = sync.OnceValue(l.typeAdvice)
	l.firstRows = l.findFirstRows()
	l.otherRows = l.findOtherRows()
	// A program that writes Brisk's own field "name" means the product's.
	if l.dialect.hasDoubtfulNames && columns.Has(productField) && l.table.Header[columns.First(nameField)] != "name" {
		l.recurringNames = sync.OnceValue(l.findRecurringNames)
	}
}

// survey reads the table beforehand for whatever a row needs to know of the others. A plain table needs nothing.
func (l *layout) survey(options *Options) error {
	hasOrders := !l.dialect.needsOrders
	if l.export != nil && l.export.survey != nil && hasOrders {
		l.export.survey(l)
	}
	if err := l.askAboutUnused(options); err != nil {
		return err
	}
	if l.columns.Has(orderDiscountField) && hasOrders {
		l.surveyOrderDiscounts(options)
	}
	if l.hasRevisions() {
		l.surveyRevisions(options)
	}
	l.usual = l.findUsualColumns(options)
	return nil
}

var (
	versionColumn      = regexp.MustCompile(`^version$`)
	returnStatusColumn = regexp.MustCompile(`^(return|refund)status$`)
)

// column returns the first column whose header's key matches, or -1.
func (l *layout) column(pattern *regexp.Regexp) int {
	return slices.IndexFunc(l.table.Header, func(header string) bool { return pattern.MatchString(cell.Key(header)) })
}

// header returns the first header whose key matches, or "".
func (l *layout) header(pattern *regexp.Regexp) string {
	if column := l.column(pattern); column >= 0 {
		return l.table.Header[column]
	}
	return ""
}

// bind finds the columns, and drops those that the ranking does not need.
func (l *layout) bind(options *Options) (err error) {
	if options.KeepsAll {
		options.NeedsAmounts = true
		options.NeedsRegions = true
		options.NeedsCategories = true
	}
	var unused []int
	if !options.NeedsAmounts {
		unused = append(unused, moneyFields...)
	}
	if !options.NeedsRegions {
		unused = append(unused, regionField)
	}
	if !options.NeedsCategories {
		unused = append(unused, categoryField, categoryIDField, subcategoryField)
	}
	if !options.NeedsTraits && (!options.KeepsAll || l.export == nil) {
		unused = append(unused, traitFields...)
	}
	if l.isReturns {
		unused = append(unused, typeField, buyerField, updatedField)
	}
	// Unused columns, and a name that is only shown, are not worth a question. Those about money come later.
	unimportant := slices.Concat(unused, discountFields, []int{nameField, updatedField})
	if l.export == nil && !l.isReturns {
		unimportant = append(unimportant, amountField, unitPriceField, refundedField)
	}
	if !options.NeedsTraits {
		unimportant = append(unimportant, traitFields...)
	}
	if !options.NeedsBuyers && !options.KeepsAll {
		unimportant = append(unimportant, buyerField)
	}
	l.columns, err = l.table.Bind(l.schema, unimportant...)
	if err != nil {
		return err
	}

	of := l.columns.Of
	first := l.columns.First
	l.numberColumns = slices.Concat(of[unitsField], of[returnedField], of[amountField], of[unitPriceField])
	l.values = l.table.NewValues(nil, l.numberColumns)
	l.amountColumn, l.refundedColumn = first(amountField), first(refundedField)
	l.priceColumn, l.skuColumn = first(unitPriceField), l.table.Column("sku")
	if l.priceColumn < 0 {
		l.priceColumn = l.amountColumn
	}
	if l.skuColumn < 0 {
		l.skuColumn = first(productField)
	}
	for _, field := range unused {
		of[field], l.columns.Constant[field] = nil, ""
	}
	return nil
}

func (l *layout) isMapped(field int) bool {
	_, mapped := l.table.Options.Map[fields[field].Name]
	return mapped
}

func (l *layout) isNamed(field int) bool { return l.isMapped(field) || l.columns.Constant[field] != "" }

// isGuessed reports whether a field has a column that was found by its header.
func (l *layout) isGuessed(field int) bool { return !l.isNamed(field) && len(l.columns.Of[field]) > 0 }

// isUsed reports whether any field is read from a column.
func (l *layout) isUsed(column int) bool {
	has := func(columns []int) bool { return slices.Contains(columns, column) }
	return slices.ContainsFunc(l.columns.Of, has) || has(l.parcelColumns) || has(l.claimColumns) || has(l.paidColumns)
}

// rankOf returns how loosely a column's header names its field.
func (l *layout) rankOf(column int) int {
	match, _ := l.schema.Match(l.table.Header[column])
	return match.Rank
}

// rank returns how loosely a field's column was found by its name: 0 if it was named, or there is none.
func (l *layout) rank(field int) int {
	if !l.isGuessed(field) {
		return 0
	}
	return l.rankOf(l.columns.First(field))
}

// candidates returns the unused columns whose headers name a field, the likeliest first.
func (l *layout) candidates(field int) (columns []int) {
	for column, header := range l.table.Header {
		if match, isKnown := l.schema.Match(header); isKnown && match.Field == field && !l.isUsed(column) {
			columns = append(columns, column)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return l.rankOf(a) - l.rankOf(b) })
	return columns
}

// settleGuesses gives way, where a column was found by its name, to one that the user named or that says more.
func (l *layout) settleGuesses() {
	of := l.columns.Of
	has := l.columns.Has
	if len(of[timeField]) == 2 {
		of[timeField], of[clockField] = of[timeField][:1], of[timeField][1:]
	} else if !has(timeField) {
		of[timeField] = of[clockField]
		of[clockField] = nil
	}
	if l.isNamed(categoryField) && !l.isNamed(subcategoryField) {
		of[subcategoryField] = nil
	}
	if l.isNamed(categoryIDField) && !l.isNamed(categoryField) {
		of[categoryField] = nil
	}
	if l.isReturns && has(returnedField) && !l.isNamed(unitsField) {
		of[unitsField] = of[returnedField]
		of[returnedField] = nil
	}
}

// check refuses a table that lacks what the ranking needs, and warns of guesses that may be wrong.
func (l *layout) check(options *Options) error {
	has := l.columns.Has
	explain := l.columns.Explain
	switch {
	case len(l.columns.Of[timeField]) > 2:
		return explain("ts takes one column, or two for a date and a time of day")
	case options.NeedsAmounts && !l.isReturns && !has(amountField) && !has(unitPriceField):
		return explain("found no column for amount, which revenue and free lines go by. Name it with %v or %v",
			input.NameColumn("amount"), input.NameColumn("unit_price"))
	case options.NeedsRegions && !has(regionField):
		return explain("found no column for region. Name it with %v, or give the file's with %v",
			input.NameColumn("region"), input.Set.Field("region", "VALUE"))
	case options.NeedsChannels && !has(channelField):
		return explain("found no column for channel, which orders are left out by. Name it with %v", input.NameColumn("channel"))
	case options.NeedsTags && !has(tagsField):
		return explain("found no column for tags, which orders are left out by. Name it with %v", input.NameColumn("tags"))
	case options.NeedsTraits && !options.KeepsAll && !slices.ContainsFunc(traitFields, has):
		return explain("found no column to leave orders out by. Name it with %v, %v or %v",
			input.NameColumn("channel"), input.NameColumn("tags"), input.NameColumn("renewal"))
	case l.isReturns:
		if err := l.checkReturns(); err != nil {
			return err
		}
	}

	for topic, applies := range map[*input.Remark]bool{
		NoBuyers:     options.NeedsBuyers && !has(buyerField),
		DoubtfulName: !has(productField) && l.rank(nameField) == anyonesNameRank,
	} {
		if applies {
			l.notes.Add(topic, 0, "")
		}
	}
	return nil
}
