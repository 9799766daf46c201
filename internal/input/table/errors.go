package table

import (
	"errors"
	"fmt"
	"strings"
)

// RowError is a fault in one row.
type RowError struct {
	File string
	Line int
	// Number counts the events of a JSON file from 1, if one goroutine reads them.
	Number int
	// Column is the header's name for the cell at fault, or a JSON field's, and Value is its content.
	Column, Value string
	Problem       string
	// Fatal is set where skipping the row would hide a fault of the whole file.
	Fatal bool
}

func (e *RowError) Error() string { return fmt.Sprintf("%s: line %d: %s", e.File, e.Line, e.Detail()) }

// Detail returns the message without the file and the line.
func (e *RowError) Detail() string {
	switch {
	case e.Column == "":
		return e.Problem
	case e.Value == "":
		return fmt.Sprintf("%q %s", e.Column, e.Problem)
	}
	return fmt.Sprintf("%q: %q %s", e.Column, Shorten(e.Value), e.Problem)
}

// CellError describes what err finds wrong with a value.
func CellError(column, value string, err error) *RowError {
	var unsettled *UnsettledError
	problem := err.Error()
	if rest, isEmpty := strings.CutPrefix(problem, "is empty"); isEmpty && value != "" {
		problem = "stands for no value" + rest
	}
	return &RowError{Column: strings.Clone(column), Value: strings.Clone(value), Problem: problem, Fatal: errors.As(err, &unsettled)}
}

// Shorten cuts a value that is too long to quote in a message.
func Shorten(value string) string {
	const most = 60
	if len(value) <= most {
		return value
	}
	return strings.ToValidUTF8(value[:most], "") + "…"
}

// InFile puts a file's name before an error, unless the error has it.
func InFile(name string, err error) error {
	if located := (*RowError)(nil); errors.As(err, &located) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
