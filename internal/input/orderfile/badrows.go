package orderfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// mostCheckedEvents is how far BadRows reads, so that an error in a huge file is not long in coming.
const mostCheckedEvents = 1_000_000

var errCheckedEnough = errors.New("checked enough")

// BadRows tells how many of a file's rows have a fault.
type BadRows struct {
	Bad, Good int
	// isStructural is set where a row is bad for its type, and so may be a refund or a cancel.
	isStructural bool
}

// MayBeSkipped reports whether leaving the bad rows out would hardly change a list.
func (b BadRows) MayBeSkipped() bool {
	return !b.isStructural && b.Good > 0 && (b.Bad == 1 || b.Bad*100 <= b.Good)
}

// Reader is Read or ReadReturns.
type Reader func(*source.File, Options, []Sink) (*input.Report, error)

// CountBadRows reads a file again, after a row's fault has ended the first reading.
func CountBadRows(read Reader, file *source.File, options Options) BadRows {
	var rows BadRows
	options.OnBadRow = func(fault *input.Error) {
		rows.Bad++
		rows.isStructural = rows.isStructural || fault.Fatal || errors.Is(fault, errUnknownType)
	}
	sink := discardingSink()
	sink.Event = func(event *order.Event) error {
		if !event.Continues {
			rows.Good++
		}
		if rows.Good == mostCheckedEvents {
			return errCheckedEnough
		}
		return nil
	}
	_, err := read(file, options, []Sink{sink})
	rows.isStructural = rows.isStructural || err != nil && !errors.Is(err, errCheckedEnough)
	return rows
}

func discardingSink() Sink {
	return Sink{Event: func(*order.Event) error { return nil }, Product: func(*catalog.Row) error { return nil }}
}

var errUnknownType = errors.New("is not a type of event")

// typeAdvice says what to do about a value in the type column that Brisk does not know.
// Leaving the column out would count its refunds and fees as sales, so that is offered only where it shows none.
func (l *layout) typeAdvice() error {
	const rewrite = "write sale, return or cancel for it, or delete such rows if they are neither"
	column := l.columns.First(typeField)
	var others []string
	isAboutEvents := column < 0
	l.table.Survey(func(rows *table.Rows) bool {
		text := rows.Cell(column)
		if text == "" || slices.Contains(others, text) {
			return false
		}
		if len(others) < 100 {
			others = append(others, strings.Clone(text))
		}
		key := cell.Key(text)
		isAboutEvents = isAboutEvents || kindOf(text) != unknownKind || otherTypes[key] != nil ||
			undoneWord.MatchString(key)
		return isAboutEvents
	})
	if isAboutEvents {
		return errors.New(rewrite)
	}
	return input.Errorf("if every row is a sale and this column means something else, pass %v; otherwise %s",
		input.LeaveOut("type"), rewrite)
}
