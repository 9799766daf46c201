package orderfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// pricePlaces keeps a unit price finer than money, so that only the line's total is rounded.
const pricePlaces = 6

// ErrFuture is the fault of a time after Options.Latest.
var ErrFuture = errors.New("is more than 10 minutes ahead of the server's clock; " +
	"check the sender's clock and time zone")

// fill reads a record's values into an event whose Type is set.
func (d *decoder) fill(r *record, event *order.Event) *input.Error {
	event.OrderID, event.EventID, event.BuyerID, event.Region = d.id(
		r[orderField]), d.id(r[eventField]), d.id(r[buyerField]), r[regionField]
	event.BuyerID = order.Buyer(event.BuyerID)
	if r[timeField] == "" {
		return d.fault(r, timeField, errors.New("is empty"))
	}
	ms, err := d.values.Time(r[timeField], r[clockField])
	if err != nil {
		return d.faultOf(timeField, strings.TrimSpace(r[timeField]+" "+r[clockField]), err)
	}
	event.Time = order.Time(ms)
	if d.options.Latest > 0 && event.Time > d.options.Latest {
		return d.fault(r, timeField, ErrFuture)
	}
	return d.fillItem(r, &event.Item, event.Type == order.Sale)
}

func (d *decoder) id(text string) string {
	if text == "" || isUsualID(text) {
		return text
	}
	switch {
	case !d.isTable:
		return text
	case cell.IsNull(text):
		return ""
	}
	return cell.ID(text)
}

func (d *decoder) fillItem(r *record, item *order.Item, isSale bool) (fault *input.Error) {
	if fault := d.checkIDs(r); fault != nil {
		return fault
	}
	item.ProductID, item.LineID, item.Currency, item.Units, item.Amount = d.id(
		r[productField]), d.id(r[lineField]), "", 0, 0
	if item.ProductID == "" && r[nameField] != "" {
		item.ProductID = cell.Text(r[nameField])
	}
	item.HasUnits = r[unitsField] != "" && (!d.isTable || !isBlank(r[unitsField]))
	if item.HasUnits {
		item.Units, fault = d.units(r, unitsField)
		if fault != nil {
			return fault
		}
	}
	if isSale && d.options.NeedsAmounts {
		return d.fillAmount(r, item)
	}
	return nil
}

func (d *decoder) units(r *record, field int) (order.Units, *input.Error) {
	units, label, err := d.values.Number(r[field], order.UnitsPlaces)
	if err == nil && label != "" {
		err = cell.CheckPieces(label)
	}
	if err != nil {
		return 0, d.fault(r, field, err)
	}
	return order.Units(units), nil
}

// isBlank reports whether a number's cell says that there is none. A failed formula hides a number, so it does not.
func isBlank(text string) bool { return cell.IsNull(text) && !cell.IsFailedFormula(text) }

// hasMoney reports whether a record of a refund says how much was given back.
func (r *record) hasMoney() bool { return !isBlank(r[amountField]) || !isBlank(r[refundedField]) }

// fillAmount reads a sale's total.
func (d *decoder) fillAmount(r *record, item *order.Item) *input.Error {
	if isBlank(r[amountField]) && isBlank(r[unitPriceField]) {
		d.note(NoAmount, "")
		return nil
	}
	if fault := d.fillTotal(r, item, amountField); fault != nil {
		return fault
	}
	fault := d.takeDiscount(r, item)
	if item.Units < 0 && item.Amount > 0 {
		d.note(PositiveCredit, "")
	}
	return fault
}

// fillRefund reads the money that a return or a cancel gives back. It is positive, however it is written.
func (d *decoder) fillRefund(r *record, item *order.Item) *input.Error {
	field := refundedField
	if isBlank(r[field]) {
		field = amountField
	}
	if !d.options.NeedsAmounts || isBlank(r[field]) && isBlank(r[unitPriceField]) {
		return nil
	}
	fault := d.fillTotal(r, item, field)
	if fault == nil && field == amountField {
		fault = d.takeDiscount(r, item)
	}
	item.Amount = max(item.Amount, -item.Amount)
	return fault
}

// fillTotal reads the money in a field, or where that is blank, the unit price times the units.
func (d *decoder) fillTotal(r *record, item *order.Item, field int) *input.Error {
	if !isBlank(r[field]) {
		amount, currency, fault := d.money(r, field, order.MoneyPlaces)
		item.Amount = order.Money(amount)
		item.Currency = currency
		return fault
	}
	price, currency, fault := d.money(r, unitPriceField, pricePlaces)
	if fault != nil {
		return fault
	}
	scale := decimal.Pow10[pricePlaces+order.UnitsPlaces-order.MoneyPlaces]
	amount, fits := decimal.Widen(price).MulDiv(int64(item.Units), scale).Int64()
	if !fits {
		return d.fault(r, unitPriceField, decimal.ErrRange)
	}
	// Some ledgers put the minus on a credit line's price as well as on its units.
	if item.Units < 0 {
		amount = min(amount, -amount)
	}
	item.Amount = order.Money(amount)
	item.Currency = currency
	return nil
}

// money reads a field's number, times 10^places, and its currency.
func (d *decoder) money(r *record, field, places int) (value int64, currency string, fault *input.Error) {
	value, sign, err := d.values.Number(r[field], places)
	if err == nil {
		currency, err = d.currency(sign, r[currencyField])
	}
	if err != nil {
		return 0, "", d.fault(r, field, err)
	}
	return value, currency, nil
}

// currency returns the one that an amount's sign and its record's currency field agree on.
func (d *decoder) currency(sign, named string) (code string, err error) {
	if sign != "" {
		code = d.currencies.get(sign, knownCurrency)
		if code == "" {
			return "", errors.New("is not an amount; write a number, with a currency's sign or code at most")
		}
	}
	if named == "" {
		return code, nil
	}
	namedCode := d.currencies.get(named, knownCurrency)
	if len(code) == len("EUR") && len(namedCode) == len(code) && namedCode != code {
		return "", fmt.Errorf("is not in the row's currency, %s", namedCode)
	}
	if namedCode == "" {
		return strings.ToUpper(named), nil
	}
	return namedCode, nil
}

func knownCurrency(label string) string {
	if code, known := cell.Currency(label); known {
		return code
	}
	return ""
}
