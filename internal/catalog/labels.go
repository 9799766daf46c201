package catalog

import (
	"errors"
	"fmt"
	"slices"
)

// label numbers a category as a row has named it. Products keep their labels and
// not their categories, so that they can be put on another tree.
type label uint32

// noLabel is that of an empty cell.
const noLabel label = 0

const maxLabels = 4 * MaxCategories

type labelKind uint8

// A row with both an id and a path has declaredIDLabel and sparePathLabel. The id holds where
// categories are declared, and the path where none are.
const (
	pathLabel labelKind = iota
	idLabel
	declaredIDLabel
	sparePathLabel
	// firstFacetLabel and those after it are the values of each Facet.
	firstFacetLabel
)

func (k labelKind) facet() (_ Facet, isFacet bool) {
	return Facet(k - firstFacetLabel), k >= firstFacetLabel
}

// place finds or makes the category that a label names.
func (t *Tree) place(text string, kind labelKind, isDeclared bool) (category Category, isUndeclaredID bool, err error) {
	if f, isFacet := kind.facet(); isFacet {
		category, err = t.placeValue(f, text)
		return category, false, err
	}
	if kind == declaredIDLabel && !isDeclared || kind == sparePathLabel && isDeclared {
		return Root, false, nil
	}
	isID := kind == idLabel || kind == declaredIDLabel
	category, made, err := t.resolve(text, isID)
	return category, made && isID && isDeclared, err
}

func (b *Builder) resolve(text string, kind labelKind) (label, error) {
	b.treeMutex.Lock()
	defer b.treeMutex.Unlock()
	if l, known := b.labels[categoryKey(text, kind)]; known || text == "" {
		return l, nil
	}
	if len(b.labels) == maxLabels || b.catalog.labels.Size() > maxPathBytes {
		return 0, fmt.Errorf("categories are written in more than the limit of %d ways, or of 1 GiB", maxLabels)
	}
	category, isUndeclared, err := b.catalog.Tree.place(text, kind, b.declared)
	if err != nil {
		return 0, err
	}
	if isUndeclared {
		b.undeclared = append(b.undeclared, b.catalog.Tree.ID(category))
	}
	return b.addLabel(text, kind, category), nil
}

func (b *Builder) addLabel(text string, kind labelKind, category Category) label {
	c := b.catalog
	l := label(len(c.placements))
	c.labels.Append(text)
	c.labelKinds = append(c.labelKinds, kind)
	c.placements = append(c.placements, category)
	b.labels[categoryKey(text, kind)] = l
	return l
}

// ErrMisfit is wrapped by the errors of On.
var ErrMisfit = errors.New("the products do not fit these categories")

// On returns the same products on a tree of declared categories, which grows by the paths that they name.
// Any amendments are left out.
func (c *Catalog) On(tree *Tree) (*Catalog, error) { return c.base().placedOn(tree, tree.Len() > 1) }

func (c *Catalog) placedOn(tree *Tree, isDeclared bool) (*Catalog, error) {
	moved := *c
	moved.Tree = tree
	moved.hasDeclaredTree = isDeclared
	moved.firstUndeclared = Category(tree.Len())
	moved.derived = &derived{}
	moved.placements = make([]Category, len(c.labelKinds))
	for l, kind := range c.labelKinds {
		var err error
		moved.placements[l], _, err = tree.place(c.labels.At(uint32(l)), kind, isDeclared)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrMisfit, err)
		}
	}
	return &moved, nil
}

// HasSparePaths reports whether declaring any category would move products from their paths to their ids.
func (c *Catalog) HasSparePaths() bool {
	return slices.Contains(c.labelKinds, sparePathLabel) || c.amendments != nil && c.Amendments().HasSparePaths()
}
