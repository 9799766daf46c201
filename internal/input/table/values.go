package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/input/cell"
)

// UnsettledError is a value with two readings that nothing in its file settles.
type UnsettledError struct{ Advice string }

func (e *UnsettledError) Error() string { return e.Advice }

// Values reads numbers and times for one goroutine. Where one has two
// readings, it looks through the whole table, once, for a value that has one.
type Values struct {
	// table is nil for events that come as JSON.
	table         *Table
	options       *Options
	times         cell.Times
	dateColumns   []int
	numberColumns []int
	mark          cell.Mark
}

// NewValues returns a reader for values that belong to no table.
func NewValues(options *Options) *Values {
	v := &Values{options: options, mark: options.DecimalMark}
	v.times = cell.Times{Zone: cmp.Or(options.Zone, time.UTC), Order: func() cell.DateOrder { return cmp.Or(v.dateOrder().order, options.UsualDateOrder) }}
	return v
}

// NewValues returns a reader for the table's values, which lie in the given columns.
func (t *Table) NewValues(dateColumns, numberColumns []int) *Values {
	v := NewValues(&t.Options)
	v.table, v.dateColumns, v.numberColumns, v.times.Since1904 = t, dateColumns, numberColumns, t.since1904
	return v
}

// SetZone gives the zone of the times that follow. nil is the usual one.
func (v *Values) SetZone(zone *time.Location) { v.times.Zone = cmp.Or(zone, v.options.Zone, time.UTC) }

// Zone returns the zone of the times that are written without one.
func (v *Values) Zone() *time.Location { return v.times.Zone }

// Time reads a date and an optional time of day from another cell, as milliseconds since 1970.
func (v *Values) Time(date, clock string) (ms int64, err error) {
	if clock == "" {
		ms, err = v.times.Parse(date)
	} else {
		ms, err = v.times.ParseTwo(date, clock)
	}
	if err != nil {
		return 0, v.explainTime(err)
	}
	return ms, nil
}

func (v *Values) explainTime(err error) error {
	switch {
	case errors.Is(err, cell.ErrAmbiguous) && v.table == nil:
		return &UnsettledError{"could have the day or the month first; pass --date-order dmy or --date-order mdy"}
	case errors.Is(err, cell.ErrAmbiguous):
		return &UnsettledError{"could have the day or the month first, and no date in the file shows which; pass --date-order dmy or --date-order mdy"}
	case !errors.Is(err, cell.ErrOtherOrder):
		return err
	case v.options.DateOrder != "":
		return &UnsettledError{fmt.Sprintf("does not fit --date-order %s; correct the date or the flag", v.options.DateOrder)}
	}
	shown := v.dateOrder()
	return &UnsettledError{fmt.Sprintf("%v from %q on line %d, so no date in the file can be trusted; write them all one way", err, shown.value, shown.line)}
}

// Number reads a number, times 10^places, and any sign or word beside it.
func (v *Values) Number(text string, places int) (value int64, label string, err error) {
	value, label, err = cell.Number(text, places, v.mark)
	if err == nil || !errors.Is(err, cell.ErrAmbiguous) {
		return value, label, err
	}
	if v.mark = v.decimalMark(); v.mark == 0 {
		return 0, "", &UnsettledError{"could have decimals or thousands, and the file's other numbers do not settle it; pass --decimal-mark point or --decimal-mark comma"}
	}
	return cell.Number(text, places, v.mark)
}

// evidence is what a look through the table has found.
type evidence struct {
	order        cell.DateOrder
	value        string
	line         int
	point, comma bool
}

var errSettled = errors.New("settled")

// Survey shows look each good row in turn, until it returns true. The main reading meets and reports any fault that ends this one.
func (t *Table) Survey(look func(*Rows) bool) {
	_, _ = t.Scan(1, func(_ int, rows *Rows) error {
		for rows.isSurvey = true; rows.Next() || rows.resume(); {
			if look(rows) {
				return errSettled
			}
		}
		return rows.Err()
	})
}

// survey shows look the cells of some columns, until it returns true. Each topic is surveyed once.
func (t *Table) survey(topic string, columns []int, look func(found *evidence, text string, line int) bool) evidence {
	once, _ := t.surveys.LoadOrStore(topic, sync.OnceValue(func() (found evidence) {
		t.Survey(func(rows *Rows) bool {
			return slices.ContainsFunc(columns, func(column int) bool { return look(&found, rows.Cell(column), rows.Line()) })
		})
		return found
	}))
	return once.(func() evidence)()
}

// IsEmpty reports whether a column has no value in any row.
func (t *Table) IsEmpty(column int) bool {
	return column < 0 || t.survey(fmt.Sprint("column ", column), []int{column}, func(found *evidence, text string, line int) bool {
		if !cell.IsNull(text) {
			found.line = line
		}
		return found.line > 0
	}).line == 0
}

// resume moves past bad rows to the next good one.
func (r *Rows) resume() bool {
	for r.failure != nil && !r.endsEveryPass() {
		if r.failure = nil; r.Next() {
			return true
		}
	}
	return false
}

func (v *Values) dateOrder() evidence {
	if v.options.DateOrder != "" || v.table == nil {
		return evidence{order: v.options.DateOrder}
	}
	var lastDate string
	return v.table.survey("dates", v.dateColumns, func(found *evidence, text string, line int) bool {
		// Rows in order of time repeat a date many times over.
		if date, _, _ := strings.Cut(text, " "); found.order == "" && date != lastDate {
			lastDate = strings.Clone(date)
			found.order, found.value, found.line = cell.OrderShown(text), strings.Clone(text), line
		}
		return found.order != ""
	})
}

func (v *Values) decimalMark() cell.Mark {
	if v.table == nil {
		return 0
	}
	found := v.table.survey("numbers", v.numberColumns, func(found *evidence, text string, _ int) bool {
		// A lone mark of the kind already seen is no news, and is what most cells have.
		points, commas := strings.Count(text, "."), strings.Count(text, ",")
		if isOld := found.point && points <= 1 && commas == 0 || found.comma && commas <= 1 && points == 0; !isOld {
			mark := cell.MarkShown(text)
			found.point, found.comma = found.point || mark == '.', found.comma || mark == ','
		}
		return found.point && found.comma
	})
	switch {
	case found.comma && found.point:
		return 0
	case found.comma:
		return ','
	// Where decimals take a comma, spreadsheets save with semicolons.
	case found.point || v.table.separator == ',':
		return '.'
	}
	return 0
}
