package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Declared is one row of a categories file.
type Declared struct {
	ID, ParentID, Name string
	Line               int
}

// RowError is a fault that shows only once a whole file is read.
type RowError struct {
	Line    int
	Problem string
}

func (e *RowError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Declare builds the tree of the declared categories, which may come in any
// order. Its errors are of type *RowError.
func Declare(declared []Declared) (*Tree, error) {
	t := NewTree()
	rows := make(map[string]*Declared, len(declared))
	for i := range declared {
		row := &declared[i]
		if first, repeated := rows[row.ID]; !repeated {
			rows[row.ID] = row
		} else if first.ParentID != row.ParentID {
			return nil, &RowError{
				Line: row.Line,
				Problem: fmt.Sprintf("category %q has parent %q here and %q on line %d; keep one", row.ID, row.ParentID,
					first.ParentID, first.Line),
			}
		}
	}
	for i := range declared {
		if _, err := t.declare(&declared[i], rows, nil); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Declared returns the rows that Declare makes the tree of.
func (t *Tree) Declared() []Declared {
	declared := make([]Declared, 0, t.Len())
	for c := Root + 1; int(c) < t.Len(); c++ {
		declared = append(declared, Declared{ID: t.ID(c), ParentID: t.ID(t.Parent(c)), Name: t.Name(c)})
	}
	return declared
}

// declare adds a row's ancestors and then the row. below lists the rows that wait for it.
func (t *Tree) declare(row *Declared, rows map[string]*Declared, below []string) (Category, error) {
	if row.ID == RootID && row.ParentID != "" {
		return 0, &RowError{
			Line:    row.Line,
			Problem: fmt.Sprintf("the id %q is the root's and takes no parent; give this category another id", RootID),
		}
	}
	if category, done := t.Find(row.ID); done {
		return category, nil
	}
	if at := slices.Index(below, row.ID); at >= 0 {
		return 0, &RowError{
			Line: row.Line,
			Problem: fmt.Sprintf("category %q is its own ancestor, a cycle through %q; correct its parent_id", row.ID,
				below[at:]),
		}
	}
	if len(below) > MaxDepth {
		return 0, &RowError{
			Line:    row.Line,
			Problem: fmt.Sprintf("category %q is in a cycle, or deeper than the limit of %d levels", below[0], MaxDepth),
		}
	}
	parent := Root
	err := error(nil)
	if parentRow, known := rows[row.ParentID]; known {
		parent, err = t.declare(parentRow, rows, append(below, row.ID))
		if err != nil {
			return 0, err
		}
	} else if !isNoParent(row.ParentID) && row.ParentID != RootID {
		return 0, &RowError{
			Line: row.Line,
			Problem: fmt.Sprintf("category %q has the unknown parent %q; add a row for it, or empty the parent_id", row.ID,
				row.ParentID),
		}
	}
	category, err := t.add(row.ID, cmp.Or(row.Name, row.ID), parent)
	if err != nil {
		return 0, &RowError{Line: row.Line, Problem: err.Error()}
	}
	return category, nil
}

// isNoParent reports whether id is how databases write "none". It is asked
// only of ids that match no row.
func isNoParent(id string) bool { return id == "" || id == "0" || strings.EqualFold(id, "null") }
