package orderfile

import (
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// An order can be edited between two exports. Where a table shows how new it is, its sales are sent as rows of their
// orders' states, so that the newer export replaces the older one in any order of import.

// pastTimes are the keys of the headers under which platforms give the times of what has happened to an order.
var pastTimes = strings.Fields("paidat fulfilledat cancelledat datepaid dateshipped paidtime shippedtime cancelledtime")

var badUpdateTime = &input.Remark{
	Text: "row whose time of update cannot be read, so that it may not replace an older export", Warning: true,
}

// revision is one order as one table has it.
type revision struct {
	// version is a time in milliseconds.
	version int64
	// digest covers the order's rows in the table's order, since their line ids may come from that.
	digest uint64
	// progress counts the steps from a checkout to a paid order that the order has taken.
	progress int64
}

// hasRevisions reports whether the table shows how new its orders are.
func (l *layout) hasRevisions() bool {
	updated := l.columns.First(updatedField)
	return !l.isReturns && !l.dialect.needsOrders && (l.export != nil || !l.table.IsEmpty(updated) ||
		l.constants[updatedField] != "")
}

func isStateRow(event *order.Event) bool { return event.Type == order.Sale && event.Units >= 0 }

// surveyRevisions finds each order's version first, since some tables give each line its own time of update.
func (l *layout) surveyRevisions(options *Options) {
	revisions := map[string]*revision{}
	var newest int64
	l.surveyEvents(options, func(r *rowReader, event *order.Event) {
		updated, hasUpdate := r.pastTime(r.record[updatedField])
		newest = max(newest, updated, int64(event.Time))
		if l.export != nil {
			for _, key := range pastTimes {
				at, _ := r.pastTime(r.cell(key))
				newest = max(newest, at)
			}
		}
		if !isStateRow(event) {
			return
		}
		if !hasUpdate && !cell.IsNull(r.record[updatedField]) {
			l.notes.Add(badUpdateTime, r.rows.Line(), "")
		}
		current := revisions[event.OrderID]
		if current == nil {
			current = &revision{}
			revisions[strings.Clone(event.OrderID)] = current
		}
		if hasUpdate || l.export == nil {
			current.version = max(current.version, updated, int64(event.Time))
		}
		current.add(event)
	})
	if l.export != nil {
		for _, each := range revisions {
			if each.version == 0 {
				each.version = newest
			}
			// Two exports can end at the same second. The one in which the order has got further is then the newer.
			each.version += each.progress
		}
	}
	l.dialect.revisions = revisions
	l.dialect.hasDigests = l.export != nil
}

// reviseOrder makes the parsed items the rows of their order's state, if the object says when it was updated.
func (r *objectReader) reviseOrder(shared *record) {
	updated, hasUpdate := r.pastTime(shared[updatedField])
	if !hasUpdate {
		return
	}
	sale := &r.parsed[0].event
	r.version = max(updated, int64(sale.Time))
	r.revisions = map[string]*revision{sale.OrderID: {version: r.version}}
}

// pastTime reads a time, and returns 0 and false for anything else.
// A time still to come would outrank every later export.
func (d *decoder) pastTime(text string) (ms int64, isTime bool) {
	if cell.IsNull(text) {
		return 0, false
	}
	ms, err := d.values.Time(text, "")
	if err != nil || ms < 0 || order.Time(ms) > order.MaxTime ||
		d.options.Latest > 0 && order.Time(ms) > d.options.Latest {
		return 0, false
	}
	return ms, true
}

func (v *revision) add(event *order.Event) {
	v.digest = xxh3.HashStringSeed(event.ProductID, v.digest+uint64(event.Units))
	v.digest = xxh3.HashStringSeed(event.LineID, v.digest+uint64(event.Amount))
	v.digest = xxh3.HashStringSeed(event.Currency, v.digest+uint64(event.Payment))
	progress := [...]int64{order.Unpaid: 0, order.Due: 2, order.Paid: 4}[event.Payment]
	if event.Amount != 0 {
		progress++
	}
	v.progress = max(v.progress, progress)
}

// sendStateRow passes on a sale as one row of its order's state.
func (d *decoder) sendStateRow(sale *order.Event, of *revision) error {
	d.stateItem[0] = sale.Item
	if sale.LineID == "" {
		d.stateItem[0].LineID = "0"
	}
	d.extra = order.Event{
		Type: order.State, IsRow: true, Payment: sale.Payment, Continues: sale.Continues,
		OrderID: sale.OrderID, BuyerID: sale.BuyerID, Region: sale.Region, Time: sale.Time,
		Version: of.version, Items: d.stateItem[:], Traits: sale.Traits,
	}
	if d.hasDigests {
		d.extra.EventID = strconv.FormatUint(of.digest, 36)
	}
	return d.sink.Event(&d.extra)
}
