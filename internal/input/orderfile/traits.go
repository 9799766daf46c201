package orderfile

import (
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// traitFields are read only for a board that leaves orders out by them, since every shard must keep an order's traits.
var traitFields = []int{channelField, tagsField, renewalField}

// fillTraits gives a sale, or an order's state, the traits that its record names.
func (d *decoder) fillTraits(r *record, event *order.Event) *input.Error {
	if len(r[channelField])+len(r[tagsField])+len(r[renewalField]) == 0 {
		return nil
	}
	isRenewal := false
	if !cell.IsNull(r[renewalField]) {
		var err error
		isRenewal, err = cell.Bool(r[renewalField])
		if err != nil {
			return d.fault(r, renewalField, err)
		}
	}
	event.Traits = order.Traits(cell.Text(r[channelField]), cell.Text(r[tagsField]), isRenewal)
	return d.validate(r, event)
}

// sendWithTraits passes on a sale, and then its traits. Those are the whole order's, so they need an event that every
// shard is given.
func (d *decoder) sendWithTraits(sale *order.Event) error {
	d.extra = *sale
	d.extra.Traits = ""
	if err := d.sink.Event(&d.extra); err != nil {
		return err
	}
	d.extra = order.Event{Type: order.Remark, Continues: true, OrderID: sale.OrderID, Time: sale.Time, Traits: sale.Traits}
	return d.sink.Event(&d.extra)
}
