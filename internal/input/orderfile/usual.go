package orderfile

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/order"
)

// usualColumns is the layout of a table that can take the short way: one that
// a program wrote, with ids and a whole time in columns of their own. A column
// that it lacks is -1.
type usualColumns struct {
	applies                                                bool
	kind, order, product, line, units, time, buyer, region int
	latest                                                 order.Time
}

func (l *layout) findUsualColumns(options *Options) usualColumns {
	first := l.columns.First
	u := usualColumns{
		kind:    first(typeField),
		order:   first(orderField),
		product: first(productField),
		line:    first(lineField),
		units:   first(unitsField),
		time:    first(timeField),
		buyer:   first(buyerField),
		region:  first(regionField),
		latest:  cmp.Or(options.Latest, order.MaxTime),
	}
	hasOtherColumns := l.otherRows.areMarked() || l.hasOtherStatuses()
	u.applies = !hasOtherColumns && !l.isReturns && l.export == nil && !options.NeedsAmounts &&
		l.constants == record{} && min(u.order, u.product, u.units, u.time) >= 0 &&
		!slices.ContainsFunc([]int{
			clockField, statusField, cancelledField, returnedField, cancelledUnitsField, nameField, categoryField,
			categoryIDField, channelField, tagsField, renewalField,
		}, l.columns.Has)
	return u
}

// parseUsual is parseOrder for a sale with nothing odd about it, in less
// time (BenchmarkRows). It returns false for any other row, and notes nothing.
// TestUsualRowsEqualOthers holds the two equal.
func (r *rowReader) parseUsual(into *parsedRow) bool {
	row := r.rows
	if !row.IsPlain() {
		return false
	}
	u := &r.layout.usual
	event := &into.event
	if kind := row.PlainCell(u.kind); kind != "sale" && kind != "" && r.kinds.get(kind, kindOf) != saleKind {
		return false
	}
	orderID := row.PlainCell(u.order)
	productID := row.PlainCell(u.product)
	lineID := row.PlainCell(u.line)
	buyerID := row.PlainCell(u.buyer)
	region := row.PlainCell(u.region)
	if !isUsualID(orderID) || !isUsualID(productID) || buyerID != "" && !isUsualBuyer(buyerID) ||
		lineID != "" && !isUsualID(lineID) ||
		len(orderID)+len(productID)+len(lineID)+len(buyerID)+len(region) > order.MaxIDBytes || mayBeGiftCardID(productID) {
		return false
	}

	digits := row.PlainCell(u.units)
	units := order.Units(0)
	if digits == "" || len(digits) > len("999999") {
		return false
	}
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return false
		}
		units = units*10 + order.Units(digits[i]-'0')
	}
	ms, err := r.values.Time(row.PlainCell(u.time), "")
	if err != nil || ms < 0 || order.Time(ms) > u.latest {
		return false
	}

	event.Type = order.Sale
	event.Time = order.Time(ms)
	event.OrderID = orderID
	event.EventID = ""
	event.BuyerID = buyerID
	event.Region = region
	event.ProductID = productID
	event.LineID = lineID
	event.Units = units * order.Unit
	event.HasUnits = true
	return true
}

// isUsualID accepts an id that is no word for "none", such as NULL or guest, and
// shows no sign of a spreadsheet: '007, ="007", 12.0, 1.2E+15 or #N/A.
func isUsualID(id string) bool {
	n := len(id)
	if n < 3 {
		return n > 0 && id[0] >= '0' && id[0] != '\\' && id[n-1] >= '0'
	}
	return id[0] >= '0' && id[0] != '=' && id[n-2] != '.' && id[n-3] != '+' && (id[n-1]-'0' <= 9 || n > len("guest"))
}

// isUsualBuyer also refuses the two words for a guest that isUsualID lets through: 0 and anonymous.
func isUsualBuyer(id string) bool {
	return isUsualID(id) && id != "0" && (len(id) != len("anonymous") || id[0]|0x20 != 'a')
}
