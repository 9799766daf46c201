package orderfile

import (
	"errors"
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
)

var (
	unitsColumn = regexp.MustCompile(`qty|quantit|units|pieces`)
	// partOfOrderColumn matches a header that speaks of an order's lines.
	partOfOrderColumn = regexp.MustCompile(unitsColumn.String() + `|sku|product|item|article|line`)
	amountWord        = regexp.MustCompile(`amount`)
)

// checkReturns asks where a table of returns may mean less than its known columns would take back.
func (l *layout) checkReturns() error {
	of := l.columns.Of
	has := l.columns.Has
	explain := l.columns.Explain
	if has(productField) || has(nameField) {
		if units := l.header(unitsColumn); units != "" && !has(unitsField) && !l.isNamed(unitsField) {
			return explain("%q may be the units that came back. Say so with %v, "+
				"or take all of each product back with %v", units, input.NameColumn("units"), input.LeaveOut("units"))
		}
		return nil
	}

	of[lineField] = nil
	part := l.header(partOfOrderColumn)
	amount := l.column(amountWord)
	switch {
	case l.isNamed(productField):
	case part != "":
		return explain("%q suggests that parts of orders came back, but there is no column for product_id. "+
			"Name it with %v, or take whole orders back with %v", part, input.NameColumn("product_id"),
			input.LeaveOut("product_id"))
	case l.refundedColumn >= 0:
		return nil // Each row gives money back on its order.
	case amount >= 0:
		return explain("%q suggests that parts of orders came back. If it is the money that was given back, pass %s; "+
			"to take whole orders back, pass %v",
			l.table.Header[amount], l.columns.Advise(refundedField, amount), input.LeaveOut("product_id"))
	}
	of[unitsField] = nil
	of[refundedField] = nil
	l.refundedColumn = -1
	return nil
}

// parseReturn reads a row of a table of returns: some units, a whole product, or a whole order.
func (r *rowReader) parseReturn(row *parsedRow) *input.Error {
	record := &r.record
	kind := cancelKind
	r.markRefund()
	// Without a column of units, a plain Amount may be the price of what came back, so only a Refund Amount is money
	// alone.
	mayBeMoneyAlone := r.layout.columns.Has(unitsField) || r.layout.refundedColumn >= 0 && !r.layout.isNamed(unitsField)
	if record[unitsField] != "" || mayBeMoneyAlone && record.hasMoney() {
		kind = returnKind
	}
	if !r.layout.columns.Has(statusField) {
		record[statusField] = ""
	}
	// "Returned: no", and a return whose own status is cancelled, did not happen any more than a declined one.
	isDenied := record[cancelledField] != "" && saysNo(record[cancelledField])
	if isDenied || r.layout.hasReturnStatus && strings.HasPrefix(strings.ToLower(record[statusField]), "cancel") {
		record[statusField] = "rejected"
	}
	if fault := r.decode(kind, record, row); fault != nil || row.event.Type != order.Cancel {
		return fault
	}
	if row.event.ProductID == "" {
		r.note(WholeOrder, "")
	} else if r.layout.columns.Has(unitsField) {
		return r.fault(record, unitsField, errors.New("is empty"))
	}
	return nil
}
