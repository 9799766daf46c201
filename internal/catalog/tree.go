package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// Limits of the category tree.
const (
	MaxDepth      = 32
	MaxCategories = 1_000_000
	maxPathBytes  = 1 << 30
)

// Category is a category's number in its Tree, always above its parent's. It
// means nothing outside that tree.
type Category uint32

// Root is the category that every product stands in, and RootID is its id.
const (
	Root   Category = 0
	RootID          = "all"
)

const rootName = "All products"

// PathSeparator joins the levels of a path.
const PathSeparator = " > "

// Tree is the category tree.
type Tree struct {
	// ids, names and paths go by category. A path is the names from the top down.
	ids          intern.Table
	names, paths intern.Strings
	nodes        []node
	// byPath numbers the distinct paths, and withPath holds the first category with each.
	byPath   intern.Table
	withPath []Category
	// isFrozen is set on a copy that shares its memory with another tree, and so must not grow.
	isFrozen bool
	// facets are those whose values get categories.
	facets Facets
}

type node struct {
	parent      Category
	depth       uint8
	hasNoBadges bool
}

// NewTree returns a tree that has only its root.
func NewTree() *Tree {
	t := &Tree{nodes: []node{{}}}
	t.ids.Add(RootID, intern.HashOf(RootID))
	t.names.Append(rootName)
	t.paths.Append(rootName)
	return t
}

// frozen returns the tree in a form that takes no new category.
func (t *Tree) frozen() *Tree {
	copied := *t
	copied.isFrozen = true
	return &copied
}

func (t *Tree) pathUnder(parent Category, name string) string {
	if parent == Root {
		return name
	}
	return t.Path(parent) + PathSeparator + name
}

func (t *Tree) add(id, name string, parent Category) (Category, error) {
	category, err := t.addNode(id, name, node{parent: parent})
	if err != nil {
		return 0, err
	}
	path := t.Path(category)
	if _, isFirst := t.byPath.Add(path, intern.HashOf(path)); isFirst {
		t.withPath = append(t.withPath, category)
	}
	return category, nil
}

// addNode fills in the node's depth.
func (t *Tree) addNode(id, name string, n node) (Category, error) {
	parent := n.parent
	switch {
	case t.isFrozen:
		return 0, fmt.Errorf("there is no category %q", name)
	case t.nodes[parent].depth == MaxDepth:
		return 0, fmt.Errorf("category %q is deeper than the limit of %d levels", name, MaxDepth)
	case len(name) > order.MaxIDBytes:
		return 0, fmt.Errorf("a category's name has %d bytes, past the limit of %d", len(name), order.MaxIDBytes)
	case len(t.nodes) > MaxCategories || t.paths.Size() > maxPathBytes:
		return 0, fmt.Errorf("there are more than the limit of %d categories, or of 1 GiB of paths", MaxCategories)
	}
	category := Category(len(t.nodes))
	path := t.pathUnder(parent, name)
	t.ids.Add(id, intern.HashOf(id))
	t.names.Append(name)
	t.paths.Append(path)
	n.depth = t.nodes[parent].depth + 1
	t.nodes = append(t.nodes, n)
	return category, nil
}

// findPath finds a category below parent by its path, or else by the id that the path would give it.
func (t *Tree) findPath(parent Category, path string) (category Category, found bool, err error) {
	if number, found := t.byPath.Find(path, intern.HashOf(path)); found {
		return t.withPath[number], true, nil
	}
	category, found = t.Find(path)
	if found && t.Parent(category) != parent {
		return 0, false, fmt.Errorf("%q is the id of the category %q; rename one of them", path, t.Path(category))
	}
	return category, found, nil
}

// Under puts a further level below each of a cell's paths.
func Under(paths, level string) string {
	return strings.ReplaceAll(paths, "|", PathSeparator+level+"|") + PathSeparator + level
}

// Levels splits a path such as "Audio > Headphones". It ends at its first empty level.
func Levels(path string) []string {
	var levels []string
	for level := range strings.SplitSeq(path, ">") {
		level = strings.TrimSpace(level)
		if level == "" {
			break
		}
		levels = append(levels, level)
	}
	return levels
}

// resolve finds the category that a path or an id names, and makes the levels
// that it lacks. made reports whether it had to.
func (t *Tree) resolve(text string, isID bool) (category Category, made bool, err error) {
	// An id may stand in a column of paths, unless it is also a path.
	if _, isPath := t.byPath.Find(text, intern.HashOf(text)); isID || !isPath {
		if category, known := t.Find(text); known {
			return category, false, nil
		}
	}
	for _, level := range Levels(text) {
		path := t.pathUnder(category, level)
		next, known, err := t.findPath(category, path)
		if err == nil && !known {
			next, err = t.add(path, level, category)
			made = true
		}
		if err != nil {
			return 0, false, err
		}
		category = next
	}
	return category, made, nil
}

// Len returns the number of categories, the root included.
func (t *Tree) Len() int { return len(t.nodes) }

// ID returns a category's id.
func (t *Tree) ID(c Category) string { return t.ids.At(uint32(c)) }

// Name returns a category's own name.
func (t *Tree) Name(c Category) string { return t.names.At(uint32(c)) }

// Path returns a category's names from the top down.
func (t *Tree) Path(c Category) string { return t.paths.At(uint32(c)) }

// Parent returns a category's parent. The root is its own.
func (t *Tree) Parent(c Category) Category { return t.nodes[c].parent }

// Depth returns how many levels below the root a category is.
func (t *Tree) Depth(c Category) int { return int(t.nodes[c].depth) }

// Find returns the category with the given id.
func (t *Tree) Find(id string) (Category, bool) {
	number, found := t.ids.Find(id, intern.HashOf(id))
	return Category(number), found
}

// Search returns the category with the given id or else, sorted by id, those
// whose path or else whose name is text, in any letter case.
func (t *Tree) Search(text string) []Category {
	if category, found := t.Find(strings.TrimSpace(text)); found {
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
	slices.SortFunc(sorted, func(a, b Category) int { return strings.Compare(t.ID(a), t.ID(b)) })
	return sorted
}

// Outline returns every category, each followed by its children in order of name.
func (t *Tree) Outline() []Category {
	byName := t.ByID()
	slices.SortStableFunc(byName, func(a, b Category) int { return strings.Compare(t.Name(a), t.Name(b)) })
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

// Compare orders categories from the broadest, and then by id.
func (t *Tree) Compare(a, b Category) int {
	if order := cmp.Compare(t.Depth(a), t.Depth(b)); order != 0 {
		return order
	}
	return cmp.Compare(t.ID(a), t.ID(b))
}
