package orderfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// Condition keeps the rows of a table that have one of some values in a column, and none of some others.
type Condition struct {
	Column string
	// Each value is an order.Keyword. Without wanted ones, any will do.
	wanted, unwanted []string
}

// ParseConditions reads texts such as COLUMN=VALUE and COLUMN!=VALUE.
func ParseConditions(texts []string) (conditions []Condition, _ error) {
	for _, text := range texts {
		column, value, found := strings.Cut(text, "=")
		column, isUnwanted := strings.CutSuffix(column, "!")
		if !found || cell.Trim(column) == "" {
			return nil, fmt.Errorf("takes COLUMN=VALUE or COLUMN!=VALUE, not %q", text)
		}
		at := slices.IndexFunc(conditions, func(c Condition) bool { return order.Keyword(c.Column) == order.Keyword(column) })
		if at < 0 {
			at = len(conditions)
			conditions = append(conditions, Condition{Column: column})
		}
		values := &conditions[at].wanted
		if isUnwanted {
			values = &conditions[at].unwanted
		}
		*values = append(*values, order.Keyword(cell.Text(value)))
	}
	return conditions, nil
}

func (c *Condition) holdsFor(value string) bool {
	value = order.Keyword(cell.Text(value))
	return (len(c.wanted) == 0 || slices.Contains(c.wanted, value)) && !slices.Contains(c.unwanted, value)
}

var (
	notWanted  = &input.Remark{Text: "row that --where leaves out"}
	noneWanted = &input.Remark{Text: "--where leaves out every row; check how its values are spelled", Warning: true, OnFile: true}
)

// verdict is what the conditions say of one row.
type verdict uint8

// The zero value keeps a row.
const (
	// isSilent is for a row that fails only where its cells are empty. A refund often says less than its sale.
	isSilent verdict = iota + 1
	isUnwanted
)

// rowFilter has a verdict for each line of a table.
type rowFilter []verdict

func (f rowFilter) drops(line int, isTakeBack bool) bool {
	if line >= len(f) {
		return false
	}
	// What takes a sale back changes nothing if that sale is left out.
	return f[line] == isUnwanted || f[line] == isSilent && !isTakeBack
}

// findWanted judges every row beforehand, since a row may take its value from the first row of its order.
func (l *layout) findWanted(conditions []Condition) (filter rowFilter, _ error) {
	for _, condition := range conditions {
		column, err := l.table.ColumnNamed(condition.Column)
		if err != nil {
			return nil, l.columns.Explain("--where: %v", err)
		}
		ofOrders := l.valuesOfOrders(column)
		holdsForAny := false
		l.surveyColumn(column, func(line int, orderID, value string) bool {
			value = cmp.Or(value, ofOrders[orderID])
			filter = append(filter, make(rowFilter, max(line+1-len(filter), 0))...)
			switch {
			case condition.holdsFor(value):
				holdsForAny = true
			case value == "":
				filter[line] = max(filter[line], isSilent)
			default:
				filter[line] = isUnwanted
			}
			return false
		})
		if !holdsForAny {
			l.notes.Add(noneWanted, 0, "")
		}
	}
	return filter, nil
}

// valuesOfOrders returns the value in each order's first row, for a column that its later rows leave empty.
// It returns nil if any later row has another value, since the column then belongs to the lines.
func (l *layout) valuesOfOrders(column int) map[string]string {
	hasEmptyCells := false
	l.surveyColumn(column, func(_ int, _, value string) bool {
		hasEmptyCells = value == ""
		return hasEmptyCells
	})
	if !hasEmptyCells || !l.columns.Has(orderField) {
		return nil
	}
	values := map[string]string{}
	l.surveyColumn(column, func(_ int, orderID, value string) bool {
		if first, isKnown := values[orderID]; !isKnown {
			values[orderID] = strings.Clone(value)
		} else if value != "" && value != first {
			values = nil
		}
		return values == nil
	})
	return values
}

// surveyColumn shows look each row's order and value, until it returns true.
func (l *layout) surveyColumn(column int, look func(line int, orderID, value string) bool) {
	orderColumn := l.columns.First(orderField)
	var orderID string
	l.table.Survey(func(rows *table.Rows) bool {
		// Exports leave the order's id out of its later rows.
		if id := rows.Cell(orderColumn); id != "" && id != orderID {
			orderID = strings.Clone(id)
		}
		return look(rows.Line(), orderID, rows.Cell(column))
	})
}
