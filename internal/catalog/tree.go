package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// Limits of the category tree.
const (
	MaxDepth      = 32
	MaxCategories = 1_000_000
)

// Category is a category's number in its Tree, always above its parent's. It
// means nothing outside that tree.
type Category uint32

// Root is the category that every product stands in, and RootID is its id.
const (
	Root   Category = 0
	RootID          = "all"
)

// PathSeparator joins the levels of a path.
const PathSeparator = " > "

// Tree is the category tree.
type Tree struct {
	nodes []node
	byID  map[string]Category
	// byPath finds a category by its names from the top down.
	byPath map[string]Category
}

type node struct {
	id, name, path string
	parent         Category
	depth          int
}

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

// NewTree returns a tree that has only its root.
func NewTree() *Tree {
	return &Tree{
		nodes:  []node{{id: RootID, name: "All products"}},
		byID:   map[string]Category{RootID: Root},
		byPath: map[string]Category{},
	}
}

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
			return nil, &RowError{row.Line, fmt.Sprintf("category %q has parent %q here and %q on line %d; keep one", row.ID, row.ParentID, first.ParentID, first.Line)}
		}
	}
	for i := range declared {
		if _, err := t.declare(&declared[i], rows, nil); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// declare adds a row's ancestors and then the row. below lists the rows that wait for it.
func (t *Tree) declare(row *Declared, rows map[string]*Declared, below []string) (Category, error) {
	if row.ID == RootID && row.ParentID != "" {
		return 0, &RowError{row.Line, fmt.Sprintf("the id %q is the root's and takes no parent; give this category another id", RootID)}
	}
	if category, done := t.byID[row.ID]; done {
		return category, nil
	}
	if at := slices.Index(below, row.ID); at >= 0 {
		return 0, &RowError{row.Line, fmt.Sprintf("category %q is its own ancestor, a cycle through %q; correct its parent_id", row.ID, below[at:])}
	}
	if len(below) > MaxDepth {
		return 0, &RowError{row.Line, fmt.Sprintf("category %q is in a cycle, or deeper than the limit of %d levels", below[0], MaxDepth)}
	}
	parent, err := Root, error(nil)
	if parentRow, known := rows[row.ParentID]; known {
		if parent, err = t.declare(parentRow, rows, append(below, row.ID)); err != nil {
			return 0, err
		}
	} else if !isNoParent(row.ParentID) && row.ParentID != RootID {
		return 0, &RowError{row.Line, fmt.Sprintf("category %q has the unknown parent %q; add a row for it, or empty the parent_id", row.ID, row.ParentID)}
	}
	category, err := t.add(row.ID, cmp.Or(row.Name, row.ID), parent)
	if err != nil {
		return 0, &RowError{row.Line, err.Error()}
	}
	return category, nil
}

// isNoParent reports whether id is how databases write "none". It is asked
// only of ids that match no row.
func isNoParent(id string) bool { return id == "" || id == "0" || strings.EqualFold(id, "null") }

func (t *Tree) pathUnder(parent Category, name string) string {
	if parent == Root {
		return name
	}
	return t.nodes[parent].path + PathSeparator + name
}

func (t *Tree) add(id, name string, parent Category) (Category, error) {
	switch {
	case t.nodes[parent].depth == MaxDepth:
		return 0, fmt.Errorf("category %q is deeper than the limit of %d levels", name, MaxDepth)
	case len(name) > order.MaxIDBytes:
		return 0, fmt.Errorf("a category's name has %d bytes, past the limit of %d", len(name), order.MaxIDBytes)
	case len(t.nodes) > MaxCategories:
		return 0, fmt.Errorf("there are more than the limit of %d categories", MaxCategories)
	}
	added := node{id: strings.Clone(id), name: strings.Clone(name), parent: parent, depth: t.nodes[parent].depth + 1}
	added.path = t.pathUnder(parent, added.name)
	category := Category(len(t.nodes))
	t.nodes = append(t.nodes, added)
	t.byID[added.id] = category
	if _, taken := t.byPath[added.path]; !taken {
		t.byPath[added.path] = category
	}
	return category, nil
}

// Levels splits a path such as "Audio > Headphones". It ends at its first empty level.
func Levels(path string) []string {
	var levels []string
	for level := range strings.SplitSeq(path, ">") {
		if level = strings.TrimSpace(level); level == "" {
			break
		}
		levels = append(levels, level)
	}
	return levels
}

// resolve finds the category that a path or an id names, and makes the levels
// that it lacks. made reports whether it had to.
func (t *Tree) resolve(text string, isID bool) (category Category, made bool, err error) {
	if category, known := t.byID[text]; known && isID {
		return category, false, nil
	}
	for _, level := range Levels(text) {
		path := t.pathUnder(category, level)
		next, known := t.byPath[path]
		if !known {
			next, known = t.byID[path]
		}
		if !known {
			if next, err = t.add(path, level, category); err != nil {
				return 0, false, err
			}
			made = true
		}
		category = next
	}
	return category, made, nil
}

// Len returns the number of categories, the root included.
func (t *Tree) Len() int { return len(t.nodes) }

// ID returns a category's id.
func (t *Tree) ID(c Category) string { return t.nodes[c].id }

// Name returns a category's own name.
func (t *Tree) Name(c Category) string { return t.nodes[c].name }

// Path returns a category's names from the top down.
func (t *Tree) Path(c Category) string { return cmp.Or(t.nodes[c].path, t.nodes[c].name) }

// Parent returns a category's parent. The root is its own.
func (t *Tree) Parent(c Category) Category { return t.nodes[c].parent }

// Depth returns how many levels below the root a category is.
func (t *Tree) Depth(c Category) int { return t.nodes[c].depth }

// Find returns the category with the given id.
func (t *Tree) Find(id string) (Category, bool) {
	category, found := t.byID[id]
	return category, found
}

// Search returns the category with the given id or else, sorted by id, those
// whose path or else whose name is text, in any letter case.
func (t *Tree) Search(text string) []Category {
	if category, found := t.byID[strings.TrimSpace(text)]; found {
		return []Category{category}
	}
	path := strings.Join(Levels(text), PathSeparator)
	for _, label := range []func(Category) string{t.Path, t.Name} {
		found := slices.DeleteFunc(t.ByID(), func(c Category) bool { return !strings.EqualFold(label(c), path) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// ByID returns every category, sorted by the bytes of its id.
func (t *Tree) ByID() []Category {
	sorted := make([]Category, len(t.nodes))
	for i := range sorted {
		sorted[i] = Category(i)
	}
	slices.SortFunc(sorted, func(a, b Category) int { return strings.Compare(t.nodes[a].id, t.nodes[b].id) })
	return sorted
}

// Outline returns every category, each followed by its children in order of name.
func (t *Tree) Outline() []Category {
	byName := t.ByID()
	slices.SortStableFunc(byName, func(a, b Category) int { return strings.Compare(t.nodes[a].name, t.nodes[b].name) })
	children := make([][]Category, len(t.nodes))
	for _, c := range byName {
		if c != Root {
			children[t.Parent(c)] = append(children[t.Parent(c)], c)
		}
	}
	outline := byName[:0]
	var visit func(Category)
	visit = func(c Category) {
		outline = append(outline, c)
		for _, child := range children[c] {
			visit(child)
		}
	}
	visit(Root)
	return outline
}
