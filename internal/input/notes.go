package input

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Remark is something that a reader may have to say about a file. Remarks are told apart by their addresses.
type Remark struct {
	// Text follows a count, as in "3 × bad row", unless OnFile is set.
	Text string
	// Args, if there are any, make Text a format as for Errorf.
	Args []any
	// Warning is set if the results may be wrong or incomplete.
	Warning bool
	// OnFile is set for a remark on the file as a whole.
	OnFile bool
}

func (r *Remark) word(s Spelling) string {
	if len(r.Args) == 0 {
		return r.Text
	}
	return s.sprintf(r.Text, r.Args)
}

// BadRow is the remark on a row that Options.SkipBadRows has left out.
var BadRow = &Remark{Text: "bad row, skipped", Warning: true}

// Notes counts the remarks on one file. The zero value is empty. It belongs to one goroutine.
type Notes struct {
	// Rows counts the rows or events that were used.
	Rows    int64
	tallies map[*Remark]*tally
}

// tally counts one remark, and keeps its first occurrence.
type tally struct {
	count   int64
	line    int
	example string
	// fault takes the place of the example for BadRow.
	fault *Error
}

// Add records one remark. The line is 0 and the example is empty where there is none.
func (n *Notes) Add(remark *Remark, line int, example string) {
	n.add(remark, tally{count: 1, line: line, example: example})
}

func (n *Notes) add(remark *Remark, more tally) {
	kept := n.tallies[remark]
	if kept == nil {
		if n.tallies == nil {
			n.tallies = map[*Remark]*tally{}
		}
		kept = &tally{line: math.MaxInt}
		n.tallies[remark] = kept
	}
	kept.count += more.count
	if more.line < kept.line {
		kept.line = more.line
		kept.example = strings.Clone(more.example)
		kept.fault = more.fault
	}
}

// Merge adds another goroutine's notes on the same file.
func (n *Notes) Merge(other *Notes) {
	n.Rows += other.Rows
	for remark, counted := range other.tallies {
		n.add(remark, *counted)
	}
}

// Reject returns a row's fault, or nil if the options let reading go on.
func (n *Notes) Reject(fault *Error, options *Options) error {
	if options.OnBadRow != nil {
		options.OnBadRow(fault)
		return nil
	}
	if !options.SkipBadRows || fault.Fatal {
		return fault
	}
	n.add(BadRow, tally{count: 1, line: fault.Line, fault: fault})
	return nil
}

// CheckSomethingRead refuses a file whose rows were all skipped as bad.
func (n *Notes) CheckSomethingRead(file string) error {
	bad := n.tallies[BadRow]
	if bad == nil || n.Rows > 0 {
		return nil
	}
	return InFile(file, Errorf("every row is bad; the first is line %d: %v", bad.line, DetailOf(bad.fault)))
}

// DetailOf stands, among the arguments of Errorf, for a fault's message without the file and the line.
func DetailOf(fault *Error) any { return detail{fault: fault} }

type detail struct{ fault *Error }

func (d detail) word(s Spelling) string { return s.Detail(d.fault) }

// Note is a remark in a front end's words, with its count and its first occurrence.
type Note struct {
	Remark *Remark
	Text   string
	// Warning and OnFile repeat those of the remark.
	Warning bool
	OnFile  bool
	Count   int64
	Line    int
	Example string
}

// Notes words a file's notes, in the order of their first lines.
func (s Spelling) Notes(n *Notes) []*Note {
	var notes []*Note
	for remark, counted := range n.tallies {
		example := counted.example
		if counted.fault != nil {
			example = s.Detail(counted.fault)
		}
		notes = append(notes, &Note{
			Remark:  remark,
			Text:    remark.word(s),
			Warning: remark.Warning,
			OnFile:  remark.OnFile,
			Count:   counted.count,
			Line:    counted.line,
			Example: strings.ToValidUTF8(example, "?"),
		})
	}
	slices.SortFunc(notes, func(a, b *Note) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), strings.Compare(a.Text, b.Text))
	})
	return notes
}

// List returns the notes in the words of the command line's usual flags.
func (n *Notes) List() []*Note { return Spelling{}.Notes(n) }

// Report says how a file was read.
type Report struct {
	// Name is the file's, with the sheet's if it has several.
	Name string
	// Form describes how the file is written, as in "semicolon-separated".
	Form string
	// Columns lists the columns that were chosen. It is empty for events in JSON.
	Columns string
	// Headers has the same by the fields' names.
	Headers map[string]string
	// HasUncheckedLines is set if the caller asked not to compare order lines of one identity, and there may be some.
	HasUncheckedLines bool
	*Notes
}
