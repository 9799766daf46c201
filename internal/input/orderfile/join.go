package orderfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

// lineFields belong to one line. A column of a table of orders that seems to hold one has the whole order's sum.
var lineFields = []int{
	orderField, productField, lineField, unitsField, returnedField, cancelledUnitsField, amountField, unitPriceField,
	discountField, discountPercentField, refundedField, nameField,
}

// ReadOrdersTable reads a table with a row for each order, for joining to tables of their items.
func ReadOrdersTable(file *source.File, options input.Options) (*input.Lookup, *input.Report, error) {
	t, err := table.Open(file, returnsSchema, options)
	if err != nil {
		return nil, nil, err
	}
	defer t.Close()
	key, err := t.ColumnOf(Fields, "order_id")
	if err != nil {
		return nil, nil, input.InFile(t.Name, err)
	}
	// Items mostly refer to a plain id, even where the orders have a number for people too.
	if id := t.Column("id"); id >= 0 && !options.IsMapped("order_id") && !t.Has("orderid") {
		key = id
	}
	if key < 0 {
		return nil, nil, input.InFile(t.Name, errors.New("found no column with the order's id; name it with --orders-key"))
	}
	lookup := &input.Lookup{Name: t.Name, Field: "order_id", Rows: map[string]string{}}
	var joined []int
	for column, header := range t.Header {
		match, isKnown := Fields.Match(header)
		if column != key && header != "" && (!isKnown || !slices.Contains(lineFields, match.Field)) {
			joined = append(joined, column)
			lookup.Header = append(lookup.Header, header)
		}
	}
	cells := make([]string, len(joined))
	notes, err := t.Scan(1, func(_ int, rows *table.Rows) error {
		for rows.Next() {
			for i, column := range joined {
				cells[i] = rows.Cell(column)
			}
			id := rows.Cell(key)
			row := strings.Clone(strings.Join(cells, input.LookupSeparator))
			if known, isRepeated := lookup.Rows[id]; id != "" && isRepeated && known != row {
				rows.Refuse(input.CellError(t.Header[key], id, errors.New("has two different rows; keep one for each order")))
			} else if id != "" {
				lookup.Rows[strings.Clone(id)] = row
			}
		}
		return rows.Err()
	})
	return lookup, &input.Report{Name: t.Name, Form: t.Form + ", joined by " + t.Header[key], Notes: notes}, err
}
