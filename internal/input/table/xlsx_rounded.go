package table

import (
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input"
)

// ErrRoundedID is the fault of an id that has lost its last digits. Skipping such rows would leave out real sales.
var ErrRoundedID = input.Fatal(input.Errorf(
	"is a long number that has been rounded, as spreadsheets do, so different ids may have become one. "+
		"Use the export as it was downloaded, or %v with this column as text", input.Again))

// A spreadsheet loses digits in two ways. It shows a number of 12 digits or more as 1.23457E+12, and saves that as CSV.
// And it keeps only 15 digits of any number.
const (
	longDigits  = 12
	shownDigits = 6
	keptDigits  = 15
)

// roundedNumber is a cell of a workbook that seems to have lost digits.
type roundedNumber struct {
	line  int
	value string
}

// longNumbers gathers, for each column of a sheet, the signs that its long numbers have been rounded.
type longNumbers map[int]*longColumn

type longColumn struct {
	// first is the first number that ends in as many zeros as rounding leaves.
	first roundedNumber
	// hasExact is set by a long number with too many digits to have been rounded.
	hasExact bool
	// isCertain is set by a round number that the sheet shows as 1.2E+12.
	isCertain bool
}

func (l longNumbers) add(column, line int, value string, isScientific bool) {
	if len(value) < longDigits || !decimal.IsDigits(value) {
		return
	}
	if l[column] == nil {
		l[column] = &longColumn{}
	}
	seen := l[column]
	digits := len(strings.TrimRight(value, "0"))
	isRound := digits <= shownDigits || len(value) > keptDigits && digits <= keptDigits
	switch {
	case !isRound:
		seen.hasExact = true
	case isScientific && !seen.isCertain:
		seen.first = roundedNumber{line: line, value: value}
		seen.isCertain = true
	case seen.first.line == 0:
		seen.first = roundedNumber{line: line, value: value}
	}
}

// roundedColumns allows for an id that happens to end in zeros, among others that do not.
func (l longNumbers) roundedColumns() map[int]roundedNumber {
	rounded := map[int]roundedNumber{}
	for column, seen := range l {
		if seen.isCertain || !seen.hasExact {
			rounded[column] = seen.first
		}
	}
	return rounded
}

// CheckIDs refuses a workbook that has rounded the numbers in one of the columns. In
// text a rounded id shows in its own cell, where cell.IsRounded finds it.
func (t *Table) CheckIDs(columns ...int) error {
	for _, column := range columns {
		if number, isRounded := t.roundedColumns[column]; isRounded {
			fault := input.CellError(t.Header[column], number.value, ErrRoundedID)
			fault.File = t.Name
			fault.Line = number.line
			return fault
		}
	}
	return nil
}
