package orderfile

import (
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// idFields returns the fields in which a rounded id would merge things that the ranking tells apart.
func (o *Options) idFields() []int {
	if o.NeedsBuyers || o.KeepsAll {
		return allIDFields
	}
	return allIDFields[1:]
}

var allIDFields = []int{buyerField, orderField, productField, lineField, eventField}

// checkIDs refuses a record with an id such as 1.23E+15.
func (d *decoder) checkIDs(r *record) *input.Error {
	for _, field := range d.options.idFields() {
		if id := order.LabelOf(r[field]); cell.IsRounded(id) {
			return d.faultOf(field, id, table.ErrRoundedID)
		}
	}
	return nil
}

// checkIDs refuses a workbook that has rounded a column of ids.
func (l *layout) checkIDs(options *Options) error {
	for _, field := range options.idFields() {
		if err := l.table.CheckIDs(l.columns.First(field)); err != nil {
			return err
		}
	}
	return nil
}
