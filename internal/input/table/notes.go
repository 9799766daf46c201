package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Topic is a kind of remark on a file. Text follows a count, as in "3 × bad row", unless it is OnFile.
type Topic struct {
	Text string
	// Warning is set where the results may be wrong or incomplete.
	Warning bool
	// OnFile is set for a remark on the file as a whole.
	OnFile bool
}

// Remarks that any table may get.
var (
	AboveHeader    = Topic{Text: "row above the header, passed over"}
	RepeatedHeader = Topic{Text: "repeated header or title, passed over"}
	Remark         = Topic{Text: "comment row, passed over"}
	Totals         = Topic{Text: "totals row, passed over"}
	ShortRow       = Topic{Text: "row with fewer cells than the header; the missing ones count as empty", Warning: true}
	Swallowed      = Topic{Text: "quoted cell that seems to hold whole rows; look for a stray quote", Warning: true}
	BadRow         = Topic{Text: "bad row, skipped", Warning: true}
)

// Note counts the remarks on one topic, and shows the first.
type Note struct {
	Topic
	Count   int64
	Line    int
	Example string
}

// Notes is what reading a file has to tell.
type Notes struct {
	// Rows counts the rows or events that were used.
	Rows    int64
	byTopic map[Topic]*Note
}

// Add records one remark.
func (n *Notes) Add(topic Topic, line int, example string) {
	n.merge(Note{topic, 1, line, example})
}

func (n *Notes) merge(note Note) {
	kept := n.byTopic[note.Topic]
	if kept == nil {
		if n.byTopic == nil {
			n.byTopic = map[Topic]*Note{}
		}
		kept = &Note{Topic: note.Topic, Line: note.Line + 1}
		n.byTopic[note.Topic] = kept
	}
	if kept.Count += note.Count; note.Line < kept.Line {
		kept.Line, kept.Example = note.Line, strings.Clone(strings.ToValidUTF8(note.Example, "?"))
	}
}

// Merge adds another goroutine's notes on the same file.
func (n *Notes) Merge(other *Notes) {
	n.Rows += other.Rows
	for _, note := range other.byTopic {
		n.merge(*note)
	}
}

// List returns the notes in the order of their first lines.
func (n *Notes) List() []*Note {
	return slices.SortedFunc(maps.Values(n.byTopic), func(a, b *Note) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), strings.Compare(a.Text, b.Text))
	})
}

// Reject returns a row's fault, or notes it and returns nil if it may be skipped.
func (n *Notes) Reject(problem *RowError, options *Options) error {
	if options.OnBadRow != nil {
		options.OnBadRow(problem)
		return nil
	}
	if !options.SkipBadRows || problem.Fatal {
		return problem
	}
	n.Add(BadRow, problem.Line, problem.Detail())
	return nil
}

// CheckSomethingRead refuses a file whose rows were all skipped as bad.
func (n *Notes) CheckSomethingRead(file string) error {
	if bad := n.byTopic[BadRow]; bad != nil && n.Rows == 0 {
		return fmt.Errorf("%s: every row is bad; the first is line %d: %s", file, bad.Line, bad.Example)
	}
	return nil
}

// Report is how a file was read.
type Report struct {
	Name, Form string
	// Columns lists the columns chosen. It is empty for events in JSON.
	Columns string
	// HasUncheckedLines is set where the caller asked not to compare the lines of one identity, and the file may have some.
	HasUncheckedLines bool
	*Notes
}
