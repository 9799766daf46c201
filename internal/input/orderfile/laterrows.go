package orderfile

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// Many exports give an order's date, status and buyer on its first row only. A later row takes them from there.

// lineWord marks a header that speaks of one line, and so never of the lines beside it.
var lineWord = regexp.MustCompile(`item|line|product|return|refund`)

// firstRows finds what the first row of an order says.
type firstRows struct {
	// columns are those that may be filled on the first row only, and statuses the ones among them that hold a status.
	columns, statuses []int
	// index reads the table once more, when the first row comes that may be a later one.
	index func() *firstRowIndex
}

type firstRowIndex struct {
	// cells has each order's first value in each of the columns.
	cells map[string][]string
	// orderAt has, by its line, the order of a row that has no order id either.
	orderAt map[int]string
	// statuses are the columns in which no status means the order's, and not that nothing is amiss.
	statuses []int
}

// findFirstRows returns nil for a table whose rows cannot be grouped, or whose export groups them itself.
func (l *layout) findFirstRows() *firstRows {
	of := l.columns.Of
	if len(of[orderField]) == 0 || l.isReturns || l.export != nil && l.export.survey != nil {
		return nil
	}
	isOfLine := func(column int) bool { return lineWord.MatchString(cell.Key(l.table.Header[column])) }
	f := &firstRows{statuses: slices.DeleteFunc(slices.Clone(of[statusField]), isOfLine)}
	marks := slices.DeleteFunc(slices.Concat(of[cancelledField], l.parcelColumns, l.paidColumns), isOfLine)
	f.columns = slices.Concat(of[timeField], of[clockField], of[buyerField], of[regionField], of[currencyField],
		f.statuses, marks)
	f.index = sync.OnceValue(func() *firstRowIndex { return l.indexFirstRows(f) })
	return f
}

func (l *layout) indexFirstRows(f *firstRows) *firstRowIndex {
	index := &firstRowIndex{cells: map[string][]string{}, orderAt: map[int]string{}}
	orderColumn := l.columns.First(orderField)
	timeColumn := l.columns.First(timeField)
	// isRepeated is set for each of the columns that any order has filled on two rows.
	isRepeated := make([]bool, len(f.columns))
	var current string
	l.table.Survey(func(rows *table.Rows) bool {
		switch id := rows.Cell(orderColumn); {
		case id == "" && rows.Cell(timeColumn) == "" && current != "":
			index.orderAt[rows.Line()] = current
		case id != current:
			current = strings.Clone(id)
		}
		if current == "" {
			return false
		}
		if index.cells[current] == nil {
			index.cells[current] = make([]string, len(f.columns))
		}
		cells := index.cells[current]
		for i, column := range f.columns {
			switch text := rows.Cell(column); {
			case text == "":
			case cells[i] == "":
				cells[i] = strings.Clone(text)
			default:
				isRepeated[i] = true
			}
		}
		return false
	})

	for _, column := range f.statuses {
		at := slices.Index(f.columns, column)
		// A column that is just called Status is the order's if most orders have one, and none has two.
		isOrders := !isRepeated[at] && 2*index.countFilled(at) > len(index.cells)
		if isOrders || cell.Key(l.table.Header[column]) != "status" {
			index.statuses = append(index.statuses, column)
		}
	}
	return index
}

func (x *firstRowIndex) countFilled(at int) (count int) {
	for _, cells := range x.cells {
		if cells[at] != "" {
			count++
		}
	}
	return count
}

// findOrderAbove sets r.above where the row lacks a date or a status that its order has.
func (r *rowReader) findOrderAbove() {
	f := r.layout.firstRows
	columns := r.layout.columns
	r.above, r.orderAbove = nil, ""
	isEmpty := func(column int) bool { return r.rows.Cell(column) == "" }
	isUndated := columns.First(timeField) >= 0 && r.timeCell() == ""
	if !isUndated && !slices.ContainsFunc(f.statuses, isEmpty) {
		return
	}
	// A sum has no date either.
	_, isSum := r.rows.Label()
	if isSum && isEmpty(columns.First(orderField)) ||
		isEmpty(columns.First(productField)) && isEmpty(columns.First(nameField)) {
		return
	}

	index := f.index()
	id := r.rows.Cell(columns.First(orderField))
	if id == "" {
		id = index.orderAt[r.rows.Line()]
	}
	cells := index.cells[id]
	lacksStatus := func(column int) bool { return isEmpty(column) && cells[slices.Index(f.columns, column)] != "" }
	if cells != nil && (isUndated || slices.ContainsFunc(index.statuses, lacksStatus)) {
		r.above = cells
		r.orderAbove = id
	}
}

// cellOrAbove returns the row's cell or, where that is empty in a later row, its order's.
func (r *rowReader) cellOrAbove(column int) string {
	text := r.rows.Cell(column)
	if text != "" || r.above == nil {
		return text
	}
	if column == r.layout.columns.First(orderField) {
		return r.orderAbove
	}
	if at := slices.Index(r.layout.firstRows.columns, column); at >= 0 {
		return r.above[at]
	}
	return ""
}
