package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Error is a fault of a file, or of one of its rows.
type Error struct {
	File string
	// Line is 0 for a fault of the file as a whole.
	Line int
	// Number counts the events of a JSON file from 1, if one goroutine reads them.
	Number int
	// Column is the header of the cell at fault, or the name of a field. It may be empty.
	Column string
	// Value is the content of that cell.
	Value string
	// IsConstant is set if the value comes from Options.Set. Column is then the field's name.
	IsConstant bool
	// Problem is worded to follow the value, if there is a Column.
	Problem error
	// Fatal is set if skipping the row would hide a fault of the whole file.
	Fatal bool
}

func (e *Error) Error() string { return e.word(Spelling{}) }

// Unwrap returns the Problem.
func (e *Error) Unwrap() error { return e.Problem }

func (e *Error) word(s Spelling) string {
	if e.Line == 0 {
		return e.File + ": " + s.Detail(e)
	}
	return fmt.Sprintf("%s: line %d: %s", e.File, e.Line, s.Detail(e))
}

// Detail returns a fault's message without the file and the line.
func (s Spelling) Detail(e *Error) string {
	problem := s.Text(e.Problem)
	switch {
	case e.Column == "":
		return problem
	case e.Value == "":
		return fmt.Sprintf("%q %s", s.Label(e), problem)
	}
	return fmt.Sprintf("%q: %q %s", s.Label(e), Shorten(e.Value), problem)
}

// Label returns where a faulty value comes from: its column, or the option that has set it.
func (s Spelling) Label(e *Error) string {
	if e.IsConstant {
		return Set.To(e.Column).word(s)
	}
	return e.Column
}

// ErrEmpty is the problem of a cell that needs a value.
var ErrEmpty = errors.New("is empty")

// CellError returns the fault of a value. It clones the strings, which may point into a block of the file.
func CellError(column, value string, problem error) *Error {
	// A word such as NULL counts as empty, but to call it so would puzzle the user.
	if rest, isEmpty := strings.CutPrefix(problem.Error(), ErrEmpty.Error()); isEmpty && value != "" {
		problem = errors.New("stands for no value" + rest)
	}
	return &Error{Column: strings.Clone(column), Value: strings.Clone(value), Problem: problem, Fatal: IsFatal(problem)}
}

// RowError returns a fault of a row that lies in no one cell.
func RowError(problem error) *Error { return &Error{Problem: problem, Fatal: IsFatal(problem)} }

// InFile makes an error a fault of the named file, unless it is an *Error already.
func InFile(name string, err error) error {
	if _, isLocated := errors.AsType[*Error](err); isLocated {
		return err
	}
	return &Error{File: name, Problem: err}
}

// AsBadRow returns the fault in err, if it is that of one row.
func AsBadRow(err error) (*Error, bool) {
	fault, isFault := errors.AsType[*Error](err)
	return fault, isFault && fault.Line > 0
}

// message is a text that is formatted only once the front end is known.
type message struct {
	format string
	args   []any
}

// Errorf is like fmt.Errorf for a message with advice. An argument that is an Option, an Advice, Again or an error of
// this package is worded by the front end. The result wraps every argument that is an error. Use %v for all of these.
func Errorf(format string, args ...any) error {
	m := &message{format: format, args: slices.Clone(args)}
	for i, arg := range args {
		// The message outlives the block that a cell's text points into.
		if text, isText := arg.(string); isText {
			m.args[i] = strings.Clone(text)
		}
	}
	return m
}

func (m *message) word(s Spelling) string { return s.sprintf(m.format, m.args) }
func (m *message) Error() string          { return m.word(Spelling{}) }

func (m *message) Unwrap() []error {
	var causes []error
	for _, arg := range m.args {
		if cause, isError := arg.(error); isError {
			causes = append(causes, cause)
		}
	}
	return causes
}

// Join is strings.Join for arguments of Errorf.
func Join[T any](parts []T, separator string) error {
	args := make([]any, len(parts))
	for i, part := range parts {
		args[i] = part
	}
	return Errorf(strings.Join(slices.Repeat([]string{"%v"}, len(parts)), separator), args...)
}

type fatalError struct{ cause error }

func (e fatalError) word(s Spelling) string { return s.Text(e.cause) }
func (e fatalError) Error() string          { return e.cause.Error() }
func (e fatalError) Unwrap() error          { return e.cause }

// Fatal marks a problem that shows in one row but concerns the whole file, such as a date with two readings.
// Options.SkipBadRows does not skip such a row, since the rows that it would leave out are real sales.
func Fatal(problem error) error { return fatalError{cause: problem} }

// IsFatal reports whether a problem has been marked by Fatal.
func IsFatal(problem error) bool {
	_, isFatal := errors.AsType[fatalError](problem)
	return isFatal
}

// Shorten cuts a value that is too long to quote in a message.
func Shorten(value string) string {
	const maxBytes = 60
	if len(value) <= maxBytes {
		return value
	}
	return strings.ToValidUTF8(value[:maxBytes], "") + "…"
}
