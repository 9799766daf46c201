package table

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

var (
	errDateOrder = input.Fatal(input.Errorf("could have the day or the month first; pass %v or %v",
		input.DateOrder.To("dmy"), input.DateOrder.To("mdy")))
	errDateOrderInTable = input.Fatal(input.Errorf(
		"could have the day or the month first, and no date in the file shows which; pass %v or %v",
		input.DateOrder.To("dmy"), input.DateOrder.To("mdy")))
	errDecimalMark = input.Fatal(input.Errorf(
		"could have decimals or thousands, and the file's other numbers do not settle it; pass %v or %v",
		input.DecimalMark.To("point"), input.DecimalMark.To("comma")))
	errUnknownZone = input.Errorf("%v; write an offset such as +02:00, or name the zone with %v",
		cell.ErrUnknownZone, input.Timezone)
)

// Values reads numbers and times for one goroutine.
// If a value has two readings, it looks through the whole table, once, for a value that has only one.
type Values struct {
	// table is nil for events that come as JSON.
	table         *Table
	options       *input.Options
	times         cell.Times
	dateColumns   []int
	numberColumns []int
	mark          cell.Mark
}

// NewValues returns a reader for values that belong to no table.
func NewValues(options *input.Options) *Values {
	v := &Values{options: options, mark: options.DecimalMark}
	v.times = cell.Times{Zone: cmp.Or(options.Zone, time.UTC), Order: v.dateOrder}
	return v
}

// NewValues returns a reader for the table's values, which lie in the given columns.
func (t *Table) NewValues(dateColumns, numberColumns []int) *Values {
	v := NewValues(&t.Options)
	v.table = t
	v.dateColumns = dateColumns
	v.numberColumns = numberColumns
	v.times.Since1904 = t.since1904
	return v
}

// SetZone gives the zone of the times that follow. Nil restores that of the options.
func (v *Values) SetZone(zone *time.Location) { v.times.Zone = cmp.Or(zone, v.options.Zone, time.UTC) }

// Zone returns the zone of the times that are written without one.
func (v *Values) Zone() *time.Location { return v.times.Zone }

// Time reads a date, and an optional time of day from another cell, as milliseconds since 1970.
func (v *Values) Time(date, clock string) (ms int64, err error) {
	if clock == "" {
		ms, err = v.times.Parse(date)
	} else {
		ms, err = v.times.ParseTwo(date, clock)
	}
	if err != nil {
		return 0, v.adviseOnTime(err)
	}
	return ms, nil
}

func (v *Values) adviseOnTime(err error) error {
	switch {
	case errors.Is(err, cell.ErrUnknownZone):
		return errUnknownZone
	case errors.Is(err, cell.ErrAmbiguous) && v.table == nil:
		return errDateOrder
	case errors.Is(err, cell.ErrAmbiguous):
		return errDateOrderInTable
	case !errors.Is(err, cell.ErrOtherOrder):
		return err
	case v.options.DateOrder != "":
		given := input.DateOrder.To(string(v.options.DateOrder))
		return input.Fatal(input.Errorf("does not fit %v; correct the date or the flag", given))
	}
	proof := v.findDateProof()
	const problem = "%w from %q on line %d, so no date in the file can be trusted; write them all one way"
	return input.Fatal(fmt.Errorf(problem, err, proof.value, proof.line))
}

// Number reads a number, times 10^places, and any sign or word beside it.
func (v *Values) Number(text string, places int) (value int64, label string, err error) {
	value, label, err = cell.Number(text, places, v.mark)
	if err == nil || !errors.Is(err, cell.ErrAmbiguous) {
		return value, label, err
	}
	v.mark = v.findDecimalMark()
	if v.mark == 0 {
		return 0, "", errDecimalMark
	}
	return cell.Number(text, places, v.mark)
}

// surveyOnce shows look the cells of some columns, until it returns true. It returns what look has found, and remembers
// that under a name, for all goroutines.
func surveyOnce[Found any](
	t *Table, name string, columns []int, look func(found *Found, text string, line int) bool,
) Found {
	survey := sync.OnceValue(func() Found {
		var found Found
		t.Survey(func(rows *Rows) bool {
			for _, column := range columns {
				if look(&found, rows.Cell(column), rows.Line()) {
					return true
				}
			}
			return false
		})
		return found
	})
	shared, _ := t.surveys.LoadOrStore(name, survey)
	return shared.(func() Found)()
}

// IsEmpty reports whether a column has no value in any row.
func (t *Table) IsEmpty(column int) bool {
	if column < 0 {
		return true
	}
	return !surveyOnce(t, fmt.Sprint("column ", column), []int{column}, func(hasValue *bool, text string, _ int) bool {
		*hasValue = !cell.IsNull(text)
		return *hasValue
	})
}

func (v *Values) dateOrder() cell.DateOrder {
	if v.options.DateOrder != "" || v.table == nil {
		return v.options.DateOrder
	}
	return cmp.Or(v.findDateProof().order, v.table.UsualDateOrder)
}

// dateProof is the first date of a table that fits one order only. Its order is empty if there is none.
type dateProof struct {
	order cell.DateOrder
	value string
	line  int
}

func (v *Values) findDateProof() dateProof {
	if v.table == nil {
		return dateProof{}
	}
	var lastDate string
	return surveyOnce(v.table, "dates", v.dateColumns, func(proof *dateProof, text string, line int) bool {
		// Rows in order of time repeat a date many times over.
		date, _, _ := strings.Cut(text, " ")
		if date == lastDate {
			return false
		}
		lastDate = strings.Clone(date)
		*proof = dateProof{order: cell.OrderShown(text), value: strings.Clone(text), line: line}
		return proof.order != ""
	})
}

// marksShown says which decimal marks a table's numbers prove it to use.
type marksShown struct{ point, comma bool }

func (m *marksShown) add(text string, _ int) (hasBoth bool) {
	// A lone mark of a kind that has been seen is no news, and is what most cells have.
	points := strings.Count(text, ".")
	commas := strings.Count(text, ",")
	if m.point && points <= 1 && commas == 0 || m.comma && commas <= 1 && points == 0 {
		return false
	}
	mark := cell.MarkShown(text)
	m.point = m.point || mark == '.'
	m.comma = m.comma || mark == ','
	return m.point && m.comma
}

// findDecimalMark returns 0 if the table does not settle it.
func (v *Values) findDecimalMark() cell.Mark {
	if v.table == nil {
		return 0
	}
	shown := surveyOnce(v.table, "numbers", v.numberColumns, (*marksShown).add)
	switch {
	case shown.comma && shown.point:
		return 0
	case shown.comma:
		return ','
	// Where decimals take a comma, spreadsheets save with semicolons.
	case shown.point || v.table.separator == ',' || v.table.openTyped != nil:
		return '.'
	}
	return 0
}
