package orderfile

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

func readTable(file *source.File, schema *table.Schema, options *Options, sinks []Sink) (*input.Report, error) {
	t, err := table.Open(file, schema, options.Options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	l, err := newLayout(t, schema, options)
	if err != nil {
		return nil, err
	}

	filter, err := l.findWanted(options.Where)
	if err != nil {
		return nil, err
	}

	numbering := &numbering{}
	lines := make(seenLines, partsForAFile)
	isNumbered := l.dialect.needsOrders || l.needsLines
	readers := make([]*rowReader, len(sinks))
	notes, err := t.Scan(len(sinks), func(worker int, rows *table.Rows) error {
		if readers[worker] == nil {
			readers[worker] = newRowReader(l, options, sinks[worker], rows)
			readers[worker].filter = filter
		}
		switch {
		case isNumbered:
			return readers[worker].readAndNumber(numbering)
		case options.SkipsLineCheck:
			return readers[worker].read()
		}
		return readers[worker].readAndCheck(lines)
	})
	if err == nil {
		err = numbering.finish()
	}
	if err != nil {
		return nil, err
	}
	notes.Merge(&l.notes)
	return &input.Report{
		Name:              t.Name,
		Form:              t.Form,
		Columns:           l.columns.String(),
		Headers:           l.columns.Headers(),
		Notes:             notes,
		HasUncheckedLines: options.SkipsLineCheck && !isNumbered,
	}, nil
}

// rowReader turns one goroutine's rows into events.
type rowReader struct {
	decoder
	layout *layout
	rows   *table.Rows
	record record
	// filter is nil in a survey, which must see the whole of each order.
	filter  rowFilter
	waiting []waitingRow
	zones   memo[*time.Location]
	// packed and sums belong to the current row of an export.
	packed packedRow
	sums   *orderSums
	// above holds what the first row of its order says, where the current row is a later one. orderAbove is that order.
	above      []string
	orderAbove string

	otherTypes     memo[*input.Remark]
	isStatusHeader memo[bool]
	giftCards      giftCardMemo
}

func newRowReader(l *layout, options *Options, sink Sink, rows *table.Rows) *rowReader {
	of := l.columns.Of
	return &rowReader{layout: l, rows: rows, record: l.constants, decoder: decoder{
		options: options, sink: sink, dialect: l.dialect, faultOf: l.columns.Fault, note: rows.Note,
		values: l.table.NewValues(slices.Concat(of[timeField], of[clockField], of[updatedField]), l.numberColumns),
		isFree: func() bool { return isZero(rows.Cell(l.priceColumn)) },
	}}
}

var errSurveyed = errors.New("surveyed")

// surveyRows shows look each good row as it is parsed, until it returns true. The main reading reports the others.
func (l *layout) surveyRows(options *Options, look func(*rowReader, *parsedRow) bool) {
	onBadRow := l.table.Options.OnBadRow
	l.table.Options.OnBadRow = func(*input.Error) {}
	defer func() { l.table.Options.OnBadRow = onBadRow }()

	var r *rowReader
	var row parsedRow
	_, _ = l.table.Scan(1, func(_ int, rows *table.Rows) error {
		if r == nil {
			r = newRowReader(l, options, discardingSink(), rows)
		}
		for r.next(&row) {
			if look(r, &row) {
				return errSurveyed
			}
		}
		return rows.Err()
	})
}

// surveyEvents shows look each good row's own event.
func (l *layout) surveyEvents(options *Options, look func(*rowReader, *order.Event)) {
	l.surveyRows(options, func(r *rowReader, row *parsedRow) bool {
		look(r, &row.event)
		return false
	})
}

func (r *rowReader) read() error {
	var row parsedRow
	for r.next(&row) {
		if err := r.send(&row); err != nil {
			return err
		}
	}
	return r.rows.Err()
}

// next parses rows until one makes an event.
func (r *rowReader) next(row *parsedRow) bool {
	for len(r.packed.rest) > 0 || r.rows.Next() {
		if r.layout.usual.applies && r.filter == nil && r.parseUsual(row) {
			return true
		}
		r.fillRecord()
		// Without an order id, nothing else tells a sum from a product called "Total".
		if r.needsOrders && table.IsTotalsLabel(cmp.Or(r.record[productField], r.record[nameField])) && r.timeCell() != "" {
			r.rows.Skip(DoubtfulTotals)
			continue
		}
		leftOut, fault := r.parse(row)
		if leftOut != nil {
			r.rows.Skip(leftOut)
			continue
		}
		if r.filter.drops(r.rows.Line(), fault == nil && row.event.IsTakeBack()) {
			r.rows.Skip(notWanted)
			continue
		}
		if fault == nil && r.layout.constants[timeField] == "" {
			return true
		}
		switch topic, isTotals := r.totals(fault != nil); {
		case isTotals:
			r.rows.Skip(topic)
		case fault != nil && r.hasOnlyAmount():
			r.rows.Skip(onlyAmount)
		case fault != nil:
			r.rows.Refuse(fault)
		default:
			return true
		}
	}
	return false
}

// parse returns why the row is left out, if it is.
func (r *rowReader) parse(row *parsedRow) (leftOut *input.Remark, fault *input.Error) {
	e := r.layout.export
	if r.layout.isReturns {
		return nil, r.parseReturn(row)
	}
	leftOut = r.whyLeftOut()
	if leftOut != nil {
		return leftOut, nil
	}
	if e == nil {
		return nil, r.parseOrder(row)
	}
	leftOut, fault = e.prepare(r)
	if leftOut != nil || fault != nil {
		return leftOut, fault
	}
	fault = r.parseOrder(row)
	if fault != nil || e.finish == nil || row.event.Type != order.Sale {
		return nil, fault
	}
	fault = e.finish(r, &row.event)
	if fault != nil {
		return nil, fault
	}
	return nil, r.validate(&r.record, &row.event)
}

func (r *rowReader) fillRecord() {
	l := r.layout
	if l.export != nil {
		r.record = l.constants // the last row may have been given fields that have no column
	}
	if l.firstRows != nil {
		r.findOrderAbove()
	}
	for _, c := range l.copies {
		r.record[c.field] = r.cellOrAbove(c.column)
	}
	for _, field := range [...]int{statusField, cancelledField} {
		if columns := l.columns.Of[field]; len(columns) > 1 {
			r.record[field] = ""
			for _, column := range columns {
				r.record[field] = r.graver(field, r.record[field], r.cellOrAbove(column))
			}
		}
	}
	if l.hasOtherStatuses() {
		r.addOtherStatuses()
	}
	if isBlank(r.record[nameField]) {
		r.record[nameField] = ""
	}
	if r.hasOnePath {
		r.record[categoryField] = l.columns.Path(r.rows, categoryField)
	}
}

// timeCell returns the row's own time, which is empty where all rows are given one.
func (r *rowReader) timeCell() string { return r.rows.Cell(r.layout.columns.First(timeField)) }

// totals reports whether a row is a sum of the others. A sum has no time, which
// usually makes it faulty; where all rows are given one, its label must be plain.
func (r *rowReader) totals(isFaulty bool) (topic *input.Remark, isTotals bool) {
	label, isLabelled := r.rows.Label()
	when := r.timeCell()
	switch {
	case !isFaulty:
		return table.Totals, table.IsTotalsLabel(label)
	case when != "" && when != label:
		return topic, false
	case isLabelled:
		return table.Totals, label != r.record[nameField] || table.IsTotalsLabel(label)
	}
	return DoubtfulTotals, r.record[orderField]+r.record[productField]+r.record[nameField]+when == ""
}

func (r *rowReader) parseOrder(row *parsedRow) *input.Error {
	record := &r.record
	kind, fault := r.kind(record)
	if fault != nil {
		return fault
	}
	if kind == stateKind && r.layout.hasVersions {
		return r.fault(record, typeField,
			input.Fatal(input.Errorf(
				"with a version is an order's whole state, which a table cannot hold; write such events as JSON")))
	}
	if kind != saleKind {
		r.markRefund()
	} else if r.layout.errNoProduct != nil && record[productField] == "" {
		return r.fault(record, productField, r.layout.errNoProduct)
	}
	if fault := r.decode(kind, record, row); fault != nil || row.event.Type != order.Sale {
		return fault
	}
	if fault := r.fillTraits(record, &row.event); fault != nil {
		return fault
	}
	if r.layout.orderDiscounts != nil {
		if fault := r.takeOrderDiscount(&row.event); fault != nil {
			return fault
		}
	}
	id := row.event.ProductID
	if whole, found := strings.CutSuffix(id, ".0"); found && decimal.IsDigits(whole) {
		r.note(DecimalID, id)
	} else if record[nameField] != "" && r.layout.columns.Has(productField) && cell.IsNull(record[productField]) {
		r.note(NameAsID, id)
	}
	return nil
}

// markRefund fills in the amounts where the ranking does not read them, since they mark a refund of money alone.
func (r *rowReader) markRefund() {
	if r.options.NeedsAmounts {
		return
	}
	r.record[amountField] = r.rows.Cell(r.layout.amountColumn)
	if r.layout.refundedColumn >= 0 {
		r.record[refundedField] = r.rows.Cell(r.layout.refundedColumn)
	}
}
