package orderfile

import (
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// These mark the cancel and the return that a sale's own record stands for. Every
// export of that record then makes the same event, whatever else has changed.
const (
	statusEventID   = "\x00status"
	returnedEventID = "\x00returned"
)

// placeholderOrder lets a row be validated before it has been given its order id.
const placeholderOrder = "?"

// decoder turns the records of tables and of JSON into events, for one goroutine.
type decoder struct {
	options *Options
	values  *table.Values
	sink    Sink
	dialect
	// faultOf returns a fault under the file's own name for a field.
	faultOf func(field int, value string, problem error) *input.Error
	// note records a remark on the current record.
	note func(topic *input.Remark, example string)

	kinds      memo[kind]
	statuses   memo[status]
	currencies memo[string]
	product    catalog.Row
	// extra holds an event that a record makes beside its own, which would otherwise be allocated.
	extra     order.Event
	stateItem [1]order.Item
	// isFree reports whether the current record has a price of 0. It is nil for JSON.
	isFree func() bool
}

// dialect is how a file's records differ from plain events.
type dialect struct {
	// isTable is set where ids may bear a spreadsheet's marks, and needsOrders where each row is its own order.
	isTable, needsOrders bool
	// hasOnePath is set where the category is built from columns, so that a "|" in it is text.
	hasOnePath bool
	// cancelsOrders is set where only an order's first row has its status.
	cancelsOrders bool
	// refundsOrders is set where the refunded money in a sale's row is the whole order's.
	refundsOrders bool
	// ratesAreFractions is set where a discount of 15% is written as 0.15.
	ratesAreFractions bool
	// hasDoubtfulNames is set where the column of names may hold remarks too.
	// commonNames then has each product's usual ones.
	hasDoubtfulNames bool
	commonNames      map[string][]string
	// revisions has, by id, the orders whose sales are sent as rows of a state.
	// With hasDigests, the rows bear the digest.
	revisions  map[string]*revision
	hasDigests bool
	// typeAdvice, if not nil, says what to do about an unknown type.
	typeAdvice func() error
}

// parsedRow is a record's event, and what the record takes back of it.
type parsedRow struct {
	event     order.Event
	takenBack bool
	// returned counts the units that came back or were cancelled, and cancelled the latter alone.
	returned, cancelled order.Units
	// refunded is the money that the record says was given back.
	refunded order.Money
}

func (d *decoder) fault(r *record, field int, err error) *input.Error {
	return d.faultOf(field, r[field], err)
}

func (d *decoder) kind(r *record) (kind, *input.Error) {
	if r[typeField] == "" {
		return saleKind, nil
	}
	if known := d.kinds.get(r[typeField], kindOf); known != unknownKind {
		return known, nil
	}
	if d.typeAdvice != nil {
		return 0, d.fault(r, typeField, input.Errorf("%v; %v", errUnknownType, d.typeAdvice()))
	}
	return 0, d.fault(r, typeField, input.Errorf("%v; write sale, return, cancel, flag, unflag, order, OrderPlaced, "+
		"OrderCancelled or OrderRefunded, or if every event is a sale and this field means something else, pass %v",
		errUnknownType, input.LeaveOut("type")))
}

// eventTypes gives the event that a single row or item of each kind makes.
var eventTypes = [...]order.Type{
	saleKind:           order.Sale,
	returnKind:         order.Return,
	cancelKind:         order.Cancel,
	flagKind:           order.Flag,
	unflagKind:         order.Unflag,
	stateKind:          order.Sale,
	placedKind:         order.Sale,
	orderCancelledKind: order.Cancel,
	orderRefundedKind:  order.Return,
}

// decode reads a record about one line, or about a whole order or buyer. The event is valid unless it returns a fault.
func (d *decoder) decode(kind kind, r *record, row *parsedRow) *input.Error {
	event := &row.event
	event.Type = eventTypes[kind]
	event.Payment = order.Paid
	event.Traits = ""
	row.takenBack = false
	row.returned = 0
	row.cancelled = 0
	row.refunded = 0
	if fault := d.fill(r, event); fault != nil {
		return fault
	}
	if event.Type == order.Return || event.Type == order.Cancel {
		if fault := d.settleTakeBack(kind, r, event); fault != nil {
			return fault
		}
	}
	if d.needsOrders && event.Type != order.Flag && event.Type != order.Unflag {
		event.OrderID = placeholderOrder
	}
	if fault := d.validate(r, event); fault != nil || event.Type != order.Sale {
		return fault
	}
	if len(r[statusField])+len(r[cancelledField])+len(r[returnedField])+len(r[cancelledUnitsField])+
		len(r[refundedField]) > 0 {
		if fault := d.judgeSale(r, row); fault != nil {
			return fault
		}
	}
	// A credit line may have a clerk's remark for a name.
	if event.Units < 0 {
		return nil
	}
	return d.describe(r, event.ProductID, event.Time)
}

// settleTakeBack decides what a return or a cancel is about.
func (d *decoder) settleTakeBack(kind kind, r *record, event *order.Event) *input.Error {
	isWhole := event.ProductID == "" && event.Units == 0
	hasMoney := event.Type == order.Return && r.hasMoney()
	if hasMoney && !isWhole && !d.needsOrders {
		event.HasUnits = true // Without units, only money goes back.
	}
	switch state := d.statuses.get(r[statusField], statusOf); {
	case cell.IsFailedFormula(r[productField]) && d.isTable:
		return d.fault(r, productField, errors.New("is empty"))
	case state == rejected || state == failed:
		event.Type = order.Remark
		d.note(NotReturned, "")
	case isWhole && hasMoney:
		d.note(AmountRefund, "")
		event.LineID = ""
		fault := d.fillRefund(r, &event.Item)
		if event.Amount == 0 || d.needsOrders {
			event.Type = order.Remark
		}
		return fault
	case d.needsOrders && !event.HasUnits:
		return input.RowError(input.Errorf(
			"a return or a cancel without units needs its order's id; name that column with %v",
			input.NameColumn("order_id")))
	case d.needsOrders:
		// With no order to take units from, it can only be a credit line.
		event.Type = order.Sale
		event.Units = min(event.Units, -event.Units)
		fault := d.fillRefund(r, &event.Item)
		event.Amount = -event.Amount
		return fault
	case isWhole && kind != returnKind:
		event.Type = order.Cancel
		if event.LineID != "" {
			d.note(LineCancel, "")
		}
	case event.HasUnits:
		return d.fillRefund(r, &event.Item)
	}
	return nil
}

func (d *decoder) validate(r *record, event *order.Event) *input.Error {
	if err := event.Validate(); err != nil {
		return d.refusal(r, err)
	}
	return nil
}

// refusal words an event's or a product's fault in terms of the file's columns.
func (d *decoder) refusal(r *record, err error) *input.Error {
	if invalid, isDirect := err.(*order.FieldError); isDirect { //nolint:errorlint // a wrapped one names its item
		field := slices.IndexFunc(fields, func(f table.Field) bool { return f.Name == invalid.Field })
		return d.fault(r, field, errors.New(invalid.Problem))
	}
	return input.RowError(err)
}

// send passes on a record's event, and then whatever the record takes back of it.
func (d *decoder) send(row *parsedRow) error {
	if err := d.sendOwn(&row.event); err != nil {
		return err
	}
	if !row.takenBack && row.returned == 0 && row.refunded == 0 {
		return nil
	}
	return d.sendTakeBack(row)
}

func (d *decoder) sendOwn(event *order.Event) error {
	if d.revisions != nil && isStateRow(event) {
		if revision := d.revisions[event.OrderID]; revision != nil {
			return d.sendStateRow(event, revision)
		}
	}
	if event.Traits != "" && event.Type == order.Sale {
		return d.sendWithTraits(event)
	}
	return d.sink.Event(event)
}

// sendTakeBack passes on the cancel or the return that a sale's own record stands for.
// It is cumulative, since a later export states all that has gone back so far.
func (d *decoder) sendTakeBack(row *parsedRow) error {
	event := row.event
	event.Continues = true
	event.IsCumulative = true
	event.Traits = ""
	event.Payment = order.Paid
	switch {
	case !row.takenBack && d.refundsOrders && row.returned == 0:
		event.Type = order.Return
		event.EventID = returnedEventID
		event.IsNumbered = false
		event.Item = order.Item{Amount: row.refunded, Currency: event.Currency}
	case !row.takenBack:
		event.Type, event.EventID, event.Units, event.Amount = order.Return, returnedEventID, row.returned, row.moneyBack()
	case d.cancelsOrders:
		event.Type = order.Cancel
		event.Item = order.Item{}
		event.IsCumulative = false
		event.IsNumbered = false
	default:
		event.Type, event.EventID = order.Cancel, statusEventID
	}
	d.extra = event
	return d.sink.Event(&d.extra)
}

// moneyBack returns the record's own refund, and the share of its amount for the units that this does not cover.
func (row *parsedRow) moneyBack() order.Money {
	sale := &row.event
	units := row.returned
	if row.refunded != 0 {
		units = row.cancelled
	}
	if sale.Units <= 0 {
		return row.refunded
	}
	// The amount only shrinks, so it fits.
	share, _ := decimal.Widen(int64(sale.Amount)).MulDiv(int64(min(units, sale.Units)), int64(sale.Units)).Int64()
	return min(row.refunded+order.Money(share), order.MaxAmount)
}

// describe passes on what a sale says of its product.
func (d *decoder) describe(r *record, productID string, at order.Time) *input.Error {
	var category string
	if d.options.NeedsCategories {
		category = r[categoryField]
		if cell.IsNull(category) {
			category = r[categoryIDField]
		} else if r[subcategoryField] != "" {
			category = catalog.Under(category, r[subcategoryField])
		}
		if cell.IsNull(category) {
			category = ""
		}
	}
	name := r[nameField]
	rank := int64(at)
	// A line without a price may be a write-off, with a clerk's remark for a name. In a column that is surely for
	// products' names it may be a gift, whose name stands until a paid line gives another.
	isFree := name != "" && d.isFree != nil && d.isFree()
	if d.hasDoubtfulNames && (isFree || d.isStrayName(r[productField], name)) {
		name = ""
	} else if isFree {
		rank = 0
	}
	if name == "" && category == "" {
		return nil
	}
	p := &d.product
	p.ID, p.Name, p.NameRank, p.Category, p.OnePath = order.LabelOf(
		productID), cell.Text(name), rank, cell.Text(category), d.hasOnePath
	if err := d.sink.Product(p); err != nil {
		return d.refusal(r, err)
	}
	return nil
}
