package orderfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/source"
	"github.com/brisk/brisk/internal/table"
)

func readTable(file *source.File, schema *table.Schema, options *Options, sinks []Sink) (*table.Report, error) {
	t, err := table.Open(file, schema, options.Options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	l, err := newLayout(t, schema, options)
	if err != nil {
		return nil, err
	}

	numbering := &numbering{}
	readers := make([]*rowReader, len(sinks))
	notes, err := t.Scan(len(sinks), func(worker int, rows *table.Rows) error {
		if readers[worker] == nil {
			readers[worker] = newRowReader(l, options, sinks[worker], rows)
		}
		if l.needsOrders || l.needsLines {
			return readers[worker].readAndNumber(numbering)
		}
		return readers[worker].read()
	})
	if err != nil {
		return nil, err
	}
	if options.NeedsBuyers && !l.columns.Has(buyerField) {
		notes.Add(NoBuyers, 0, "")
	}
	return &table.Report{Name: t.Name, Form: t.Form, Columns: l.columns.String(), Notes: notes}, nil
}

// rowReader turns one goroutine's rows into events.
type rowReader struct {
	decoder
	*layout
	rows    *table.Rows
	record  record
	waiting []waitingRow
}

func newRowReader(l *layout, options *Options, sink Sink, rows *table.Rows) *rowReader {
	return &rowReader{layout: l, rows: rows, record: l.constants, decoder: decoder{
		options: options, sink: sink, label: l.columns.Label, note: rows.Note,
		values: l.table.NewValues(slices.Concat(l.columns.Of[timeField], l.columns.Of[clockField]), l.numberColumns),
	}}
}

func (r *rowReader) read() error {
	var row parsedRow
	for r.next(&row) {
		if err := r.send(&row.event, row.takenBack); err != nil {
			return err
		}
	}
	return r.rows.Err()
}

// parsedRow is a row's event, and whether its status also cancels it.
type parsedRow struct {
	event     order.Event
	takenBack bool
}

// next parses rows until one makes an event.
func (r *rowReader) next(row *parsedRow) bool {
	for r.rows.Next() {
		if r.usual.applies && r.parseUsual(row) {
			return true
		}
		for _, c := range r.copies {
			r.record[c.field] = r.rows.Cell(c.column)
		}
		parse := r.parseOrder
		if r.isReturns {
			parse = r.parseReturn
		}
		switch used, fault := parse(row); {
		case fault == nil && used:
			return true
		case fault == nil:
		case r.isTotals():
			r.rows.Skip(table.Totals, "")
		default:
			r.rows.Refuse(fault)
		}
	}
	return false
}

// isTotals reports whether a row that is no event is a sum of the others.
func (r *rowReader) isTotals() bool {
	if _, err := r.values.Time(r.rows.Cell(r.columns.First(timeField)), ""); err == nil {
		return false
	}
	unlabelled := r.record[orderField] == "" && r.record[productField] == "" && r.record[nameField] == ""
	return r.rows.IsTotals() || unlabelled && r.rows.IsLast()
}

// placeholderOrder lets a row be validated before it has been given its order id.
const placeholderOrder = "?"

func (r *rowReader) parseOrder(row *parsedRow) (used bool, fault *table.RowError) {
	event, record := &row.event, &r.record
	kind, fault := r.kind(record)
	if fault != nil {
		return false, fault
	}
	if r.constants[timeField] != "" && r.rows.IsBareTotals() {
		r.rows.Skip(table.Totals, "") // no missing date gives it away
		return false, nil
	}
	event.Type = eventTypes[kind]
	if fault := r.fill(record, event); fault != nil {
		return false, fault
	}
	if kind == orderRefundedKind && event.ProductID == "" {
		event.Type = order.Cancel
	}
	if r.needsOrders {
		if fault := r.standAlone(event); fault != nil {
			return false, fault
		}
	}
	if fault := r.validate(record, event); fault != nil {
		return false, fault
	}
	if row.takenBack = false; event.Type != order.Sale {
		return true, nil
	}
	if r.describes {
		if len(r.columns.Of[categoryField]) > 1 {
			record[categoryField] = r.columns.Path(r.rows, categoryField)
		}
		if fault := r.describe(record, event.ProductID, event.Time, len(r.columns.Of[categoryField]) > 1); fault != nil {
			return false, fault
		}
	}
	r.noteProductID(event.ProductID)
	if len(r.columns.Of[statusField])+len(r.columns.Of[cancelledField]) > 0 {
		state, text := r.status()
		if r.isMarked() {
			state = takenBack
		}
		row.takenBack = r.takesBack(state, text, event)
	}
	return true, nil
}

// eventTypes gives the event that a single row or item of each kind makes.
var eventTypes = [...]order.Type{
	saleKind: order.Sale, returnKind: order.Return, cancelKind: order.Cancel, flagKind: order.Flag, unflagKind: order.Unflag,
	stateKind: order.Sale, placedKind: order.Sale, orderCancelledKind: order.Cancel, orderRefundedKind: order.Return,
}

// standAlone fits an event to a table without order ids, where each row is its own order.
func (r *rowReader) standAlone(event *order.Event) *table.RowError {
	switch {
	case event.Type == order.Flag || event.Type == order.Unflag:
		return nil
	case event.Type != order.Sale && !event.HasUnits:
		return &table.RowError{Problem: "a cancel without units needs its order's id; name that column with --map order_id=COLUMN"}
	case event.Type != order.Sale:
		// With no order to take units from, a return can only be a credit line.
		event.Type = order.Sale
		if r.options.NeedsAmounts {
			if fault := r.fillAmount(&r.record, &event.Item); fault != nil {
				return fault
			}
		}
		event.Units, event.Amount = min(event.Units, -event.Units), min(event.Amount, -event.Amount)
	}
	event.OrderID = placeholderOrder
	return nil
}

func (r *rowReader) noteProductID(id string) {
	if whole, found := strings.CutSuffix(id, ".0"); found && decimal.IsDigits(whole) {
		r.note(DecimalID, id)
	} else if r.describes && r.columns.Has(productField) && cell.IsNull(r.record[productField]) {
		r.note(NameAsID, id)
	}
}

// status returns the gravest of the row's statuses.
func (r *rowReader) status() (state status, text string) {
	for _, column := range r.columns.Of[statusField] {
		if next := r.statuses.get(r.rows.Cell(column), statusOf); next > state {
			state, text = next, r.rows.Cell(column)
		}
	}
	return state, text
}

// isMarked reports whether a column such as "Cancelled at" or "Returned" holds a date or a yes.
func (r *rowReader) isMarked() bool {
	return slices.ContainsFunc(r.columns.Of[cancelledField], func(column int) bool {
		text := r.rows.Cell(column)
		if cell.IsNull(text) || strings.HasPrefix(text, "0000-00-00") {
			return false
		}
		yes, notBool := cell.Bool(text)
		return yes || notBool != nil && strings.ContainsAny(text, "123456789")
	})
}

// parseReturn reads a row of a table of returns: some units, a whole product, or a whole order.
func (r *rowReader) parseReturn(row *parsedRow) (used bool, fault *table.RowError) {
	event, record := &row.event, &r.record
	state, text := r.status()
	if state == declined || strings.HasPrefix(strings.ToLower(text), "cancel") || len(r.columns.Of[cancelledField]) > 0 && r.isDenied() {
		r.rows.Skip(NotReturned, "")
		return false, nil
	}
	if !r.columns.Has(timeField) {
		record[timeField] = "1970-01-01T00:00:00Z" // before every sale, so no --at cuts it off
	}
	event.Type, row.takenBack = order.Cancel, false
	if fault := r.fill(record, event); fault != nil {
		return false, fault
	}
	if event.HasUnits {
		event.Type = order.Return
	} else if r.columns.Has(unitsField) && event.ProductID != "" {
		return false, r.fault(record, unitsField, errors.New("is empty"))
	}
	return true, r.validate(record, event)
}

// isDenied reports whether a "Returned" column says no.
func (r *rowReader) isDenied() bool {
	return slices.ContainsFunc(r.columns.Of[cancelledField], func(column int) bool {
		yes, notBool := cell.Bool(r.rows.Cell(column))
		return !yes && notBool == nil
	})
}
