package orderfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/order"
)

func inItem(index int, fault *input.Error) *input.Error {
	fault.Problem = input.Errorf("%v (in item %d)", fault.Problem, index+1)
	return fault
}

// sumFields add up over an order's items.
var sumFields = []int{amountField, discountField, refundedField, returnedField, cancelledUnitsField}

// readItems fills r.items, each with the fields that it shares with the others.
func (r *objectReader) readItems(shared *record) (fault *input.Error) {
	items := jsonfile.Value(shared[itemsField])
	if !items.IsList() {
		return r.fault(shared, itemsField, errors.New("is not a list"))
	}
	err := r.list.Elements(items, func(value jsonfile.Value) error {
		if len(r.items) == order.MaxItems {
			return fmt.Errorf("has more than the limit of %d", order.MaxItems)
		}
		var item record
		fault = r.readObject(string(value), &item, nil)
		if fault != nil {
			return inItem(len(r.items), fault)
		}
		r.items = append(r.items, item)
		return nil
	})
	if err != nil && fault == nil {
		fault = input.CellError("items", "", err)
	}
	for i := range r.items {
		item := &r.items[i]
		for field, text := range shared {
			// Beside several items, a sum is the order's own and no item's.
			isSum := slices.Contains(sumFields, field)
			isOrders := field == lineField || field == nameField || isSum && len(r.items) > 1
			if field == statusField || field == cancelledField {
				item[field] = r.graver(field, text, item[field])
			} else if item[field] == "" && !isOrders {
				item[field] = text
			}
		}
	}
	return fault
}

// parseWhole reads an event that has no items.
func (r *objectReader) parseWhole(kind kind, shared *record) *input.Error {
	if kind != saleKind && kind != returnKind {
		shared[nameField] = "" // the order's name, if anything, and never a product's id
	}
	if r.hasUnusedName && kind == saleKind && shared[nameField] == "" && shared[itemsField]+r.unreadList == "" {
		if shared[productField] == "" {
			return r.fault(shared, productField, errUnusedName)
		}
		r.note(UnusedName, "")
	}
	r.parsed = append(r.parsed, parsedRow{})
	switch event := &r.parsed[0].event; {
	case shared[productField] != "" || kind == flagKind || kind == unflagKind:
	case r.unreadList != "" && shared[itemsField] == "":
		return input.CellError(r.unreadList, "",
			input.Errorf("seems to hold the event's items; call it items, or pass %v", input.Map.Field("items", r.unreadList)))
	case kind == placedKind || kind == saleKind && shared[itemsField] != "":
		r.note(NoItems, "")
		event.Type = order.Remark
		return cmp.Or(r.fill(shared, event), r.validate(shared, event))
	}
	return r.decode(kind, shared, &r.parsed[0])
}

func (r *objectReader) parseItem(kind kind, item *record) *input.Error {
	// Without its product, an item would pass for the whole order.
	if item[productField] == "" && item[nameField] == "" {
		if r.hasUnusedName {
			return r.fault(item, productField, errUnusedName)
		}
		return r.fault(item, productField, errors.New("is empty"))
	}
	r.parsed = append(r.parsed, parsedRow{})
	return r.decode(kind, item, &r.parsed[len(r.parsed)-1])
}

func (r *objectReader) parseState(shared *record) *input.Error {
	event := order.Event{Type: order.State}
	shared[nameField] = ""
	if fault := r.fill(shared, &event); fault != nil {
		return fault
	}
	var err error
	event.Version, err = strconv.ParseInt(shared[versionField], 10, 64)
	if err != nil {
		return r.fault(shared, versionField, errors.New("must be a whole number in an order event"))
	}
	if r.statuses.get(shared[statusField], statusOf) == unknownStatus {
		return r.fault(shared, statusField, errors.New("is not a status; write placed, pending, unpaid or cancelled"))
	}
	payment, isCancelled, fault := r.judgeOrder(shared)
	if fault != nil {
		return fault
	}
	event.Payment = payment
	event.Cancelled = isCancelled
	if payment == order.Unpaid && !isCancelled {
		r.note(NotPaid, "")
	}
	if shared[itemsField] == "" && !event.Cancelled {
		return r.fault(shared, itemsField, errors.New("is missing; an order event lists all that the order holds"))
	}

	event.Item, event.Items = order.Item{}, make([]order.Item, len(r.items))
	for i := range r.items {
		item := &r.items[i]
		for _, field := range [...]int{orderField, buyerField, regionField} {
			if item[field] != shared[field] {
				return inItem(i, r.faultOf(field, "", errors.New("belongs to the whole order; move it out of the item")))
			}
		}
		if fault := r.fillItem(item, &event.Items[i], true); fault != nil {
			return inItem(i, fault)
		}
		if r.leavesOut(item) {
			event.Items[i].Units, event.Items[i].Amount = 0, 0
		}
		if !event.Cancelled && r.statuses.get(item[statusField], statusOf) >= takenBack {
			event.Items[i].Units, event.Items[i].Amount = 0, 0
			r.note(Cancelled, "")
		}
	}
	if fault := r.takeDiscountOffItems(shared, event.Items); fault != nil {
		return fault
	}
	numberStateItems(event.Items)
	if fault := r.validate(shared, &event); fault != nil {
		return fault
	}
	for i := range r.items {
		// A credit line may have a clerk's remark for a name.
		if event.Items[i].Units < 0 {
			continue
		}
		if fault := r.describe(&r.items[i], event.Items[i].ProductID, event.Time); fault != nil {
			return inItem(i, fault)
		}
	}
	r.parsed = append(r.parsed, parsedRow{event: event})
	return nil
}
