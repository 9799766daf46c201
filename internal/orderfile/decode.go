package orderfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/table"
)

// pricePlaces keeps a unit price finer than money, so that only the line's total is rounded.
const pricePlaces = 6

// statusEventID marks the cancel that a row's status stands for. Every export
// of that row then makes the same cancel, whatever else has changed.
const statusEventID = "\x00status"

// decoder turns the records of tables and of JSON into events, for one goroutine.
type decoder struct {
	options *Options
	values  *table.Values
	sink    Sink
	// label returns what the file calls a field, and note records a remark on the current record.
	label func(field int) string
	note  func(topic table.Topic, example string)

	kinds      memo[kind]
	statuses   memo[status]
	currencies memo[string]
	product    catalog.Row
}

func (d *decoder) fault(r *record, field int, err error) *table.RowError {
	return table.CellError(d.label(field), strings.TrimSpace(r[field]), err)
}

func (d *decoder) kind(r *record) (kind, *table.RowError) {
	if r[typeField] == "" {
		return saleKind, nil
	}
	if known := d.kinds.get(r[typeField], kindOf); known != unknownKind {
		return known, nil
	}
	return 0, d.fault(r, typeField, errors.New("is not a type of event; write sale, return, cancel, flag, unflag, order, OrderPlaced, "+
		"OrderCancelled or OrderRefunded, or if this column means something else, pass --map type="))
}

// fill reads a record's fields into an event whose Type is set.
func (d *decoder) fill(r *record, event *order.Event) *table.RowError {
	event.OrderID, event.EventID, event.BuyerID, event.Region = d.id(r[orderField]), r[eventField], r[buyerField], r[regionField]
	if event.BuyerID = d.id(event.BuyerID); len(event.BuyerID) == len("guest") && strings.EqualFold(event.BuyerID, "guest") {
		event.BuyerID = ""
	}
	if r[timeField] == "" {
		return d.fault(r, timeField, errors.New("is empty"))
	}
	ms, err := d.values.Time(r[timeField], r[clockField])
	if err != nil {
		return table.CellError(d.label(timeField), strings.TrimSpace(r[timeField]+" "+r[clockField]), err)
	}
	event.Time = order.Time(ms)
	return d.fillItem(r, &event.Item, event.Type == order.Sale)
}

func (d *decoder) id(text string) string {
	// Most ids are too long to mean "no value", and show no sign of a spreadsheet.
	if len(text) > 7 && text[len(text)-3] != '+' && text[0] != '\'' && text[0] != '=' {
		return text
	}
	return d.oddID(text)
}

func (d *decoder) oddID(text string) string {
	if cell.IsNull(text) {
		return ""
	}
	if cell.IsRounded(text) {
		d.note(table.RoundedID, "")
	}
	return cell.ID(text)
}

func (d *decoder) fillItem(r *record, item *order.Item, isSale bool) *table.RowError {
	*item = order.Item{ProductID: d.id(r[productField]), LineID: r[lineField]}
	if len(item.LineID) > 4 {
		item.LineID = d.id(item.LineID)
	}
	if item.ProductID == "" && r[nameField] != "" {
		item.ProductID = cell.Text(r[nameField])
	}
	if r[unitsField] != "" {
		units, label, err := d.values.Number(r[unitsField], order.UnitsPlaces)
		if err == nil && label != "" {
			err = cell.CheckPieces(label)
		}
		if err != nil {
			return d.fault(r, unitsField, err)
		}
		item.Units, item.HasUnits = order.Units(units), true
	}
	if isSale && d.options.NeedsAmounts {
		return d.fillAmount(r, item)
	}
	return nil
}

func (d *decoder) fillAmount(r *record, item *order.Item) *table.RowError {
	field, places := amountField, order.MoneyPlaces
	if r[amountField] == "" {
		field, places = unitPriceField, pricePlaces
	}
	if r[field] == "" {
		d.note(NoAmount, "")
		return nil
	}
	amount, sign, err := d.values.Number(r[field], places)
	if err != nil {
		return d.fault(r, field, err)
	}
	if sign != "" {
		if item.Currency = d.currencies.get(sign, knownCurrency); item.Currency == "" {
			return d.fault(r, field, errors.New("is not an amount; write a number, with a currency's sign or code at most"))
		}
	}
	if r[currencyField] != "" {
		if item.Currency = d.currencies.get(r[currencyField], knownCurrency); item.Currency == "" {
			item.Currency = strings.ToUpper(r[currencyField])
		}
	}
	if field == unitPriceField {
		var fits bool
		amount, fits = decimal.Widen(amount).MulDiv(int64(item.Units), decimal.Pow10[pricePlaces+order.UnitsPlaces-order.MoneyPlaces]).Int64()
		if !fits {
			return d.fault(r, field, decimal.ErrRange)
		}
	}
	item.Amount = order.Money(amount)
	return nil
}

func knownCurrency(label string) string {
	if code, known := cell.Currency(label); known {
		return code
	}
	return ""
}

func (d *decoder) validate(r *record, event *order.Event) *table.RowError {
	if err := event.Validate(); err != nil {
		return d.refusal(r, err)
	}
	return nil
}

// refusal words an event's or a product's fault in terms of the file's columns.
func (d *decoder) refusal(r *record, err error) *table.RowError {
	if invalid, isDirect := err.(*order.FieldError); isDirect { //nolint:errorlint // a wrapped one names its item
		field := slices.IndexFunc(fields, func(f table.Field) bool { return f.Name == invalid.Field })
		return d.fault(r, field, errors.New(invalid.Problem))
	}
	return &table.RowError{Problem: err.Error()}
}

// takesBack reports whether a sale with the given status must also be cancelled.
func (d *decoder) takesBack(state status, text string, sale *order.Event) bool {
	switch state {
	case unknownStatus:
		d.note(UnknownStatus, text)
	case partlyRefunded:
		d.note(PartlyRefund, "")
	case declined, takenBack:
		// A credit line with such a status is the taking back itself.
		if sale.Units > 0 {
			d.note(Cancelled, "")
			return true
		}
	}
	return false
}

// send passes on an event and, if its status asks for that, the cancel of it.
func (d *decoder) send(event *order.Event, takenBack bool) error {
	if err := d.sink.Event(event); err != nil || !takenBack {
		return err
	}
	event.Type, event.EventID = order.Cancel, statusEventID
	return d.sink.Event(event)
}

// describe passes on what a sale says of its product.
func (d *decoder) describe(r *record, productID string, at order.Time, onePath bool) *table.RowError {
	d.product = catalog.Row{ID: productID, Name: cell.Text(r[nameField]), NameRank: int64(at), OnePath: onePath}
	if d.options.NeedsCategories {
		d.product.Category = r[categoryField]
		if d.product.Category == "" {
			d.product.Category = r[categoryIDField]
		} else if r[subcategoryField] != "" {
			d.product.Category += catalog.PathSeparator + r[subcategoryField]
		}
		if d.product.Category = cell.Text(d.product.Category); cell.IsNull(d.product.Category) {
			d.product.Category = ""
		}
	}
	if d.product.Name == "" && d.product.Category == "" {
		return nil
	}
	if err := d.sink.Product(&d.product); err != nil {
		return d.refusal(r, err)
	}
	return nil
}
