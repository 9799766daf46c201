package catalog

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
)

// Patched is Apply for some rows, with nothing to stop it.
func (c *Catalog) Patched(tree *Tree, rows []Row) (*Catalog, error) {
	return c.Apply(tree, ChangesOf(rows), func() error { return nil })
}

// Apply returns a catalog on a new tree, with some products added or changed.
// A field that a product's changes leave empty stays as it is. Of several changes
// the last one stands, except that their categories add up.
//
// It builds one part at a time, and frees that part's changes, so it takes little more memory than the result.
// It calls stopped before each part, and gives up on an error.
func (c *Catalog) Apply(tree *Tree, changes *Changes, stopped func() error) (*Catalog, error) {
	b := NewBuilder(tree)
	added, err := c.checkChanges(b.NewWriter(), changes)
	if err != nil {
		return nil, err
	}
	b.Expect(c.Len()+added, math.MaxInt64)
	failures := make([]error, intern.Parts)
	parallel.Each(intern.Parts, func(w **Writer, index int) {
		if *w == nil {
			*w = b.NewWriter()
		}
		failures[index] = stopped()
		if failures[index] == nil {
			failures[index] = c.applyToPart(*w, index, &changes.parts[index], c.productsIn(index))
			changes.parts[index] = intern.Strings{}
		}
	})
	for _, err := range failures {
		if err != nil {
			return nil, err
		}
	}
	for i := range c.aliasCount() {
		alias, id := c.alias(i)
		b.aliases = append(b.aliases, [2]string{alias, id})
	}
	b.aliases = slices.DeleteFunc(b.aliases, func(pair [2]string) bool { return changes.removedAlias[pair] })
	return b.Build()
}

// checkChanges returns the fault on the first line, or how many rows are of new products. It also makes the rows'
// categories, before those of the unchanged products, so that they come out the same every time.
func (c *Catalog) checkChanges(w *Writer, changes *Changes) (added int, _ error) {
	var first *RowError
	for index := range changes.parts {
		for row := range changes.rowsIn(index) {
			if c.find(row.ID) == Unlisted {
				added++
			}
			err := w.check(row)
			if err != nil && (first == nil || row.Line < first.Line) {
				first = &RowError{Line: row.Line, Problem: err.Error()}
			}
		}
	}
	if first != nil {
		return 0, first
	}
	return added, nil
}

// applyToPart builds one part from its changes, the last one first, and from what they leave of some of its products.
func (c *Catalog) applyToPart(w *Writer, index int, changes *intern.Strings, products iter.Seq[Product]) error {
	byID := map[string][]*Row{}
	for i := changes.Len() - 1; i >= 0; i-- {
		row := &Row{}
		packedRow(changes.At(uint32(i))).unpack(row)
		later := byID[row.ID]
		row.clearOverridden(later)
		if err := w.Add(row); err != nil {
			return &RowError{Line: row.Line, Problem: err.Error()}
		}
		// Only a row that still says something is kept, so that there are few for each product.
		if row.addsTo(later) {
			byID[row.ID] = append(later, row)
		}
	}
	for product := range products {
		if err := c.copyProduct(w, product, byID[c.ID(product)]); err != nil {
			return err
		}
	}
	return w.finishPart(index)
}

// clearOverridden clears each field but the categories that a later row has.
func (r *Row) clearOverridden(later []*Row) {
	for _, change := range later {
		for _, pair := range [...][2]*string{
			{&r.Name, &change.Name}, {&r.ParentID, &change.ParentID}, {&r.URL, &change.URL}, {&r.Image, &change.Image},
		} {
			if *pair[1] != "" {
				*pair[0] = ""
			}
		}
		for f, values := range &change.Facets {
			if values != "" {
				r.Facets[f] = ""
			}
		}
		if change.InStock || change.OutOfStock {
			r.InStock = false
			r.OutOfStock = false
		}
		if change.Hidden || change.Shown {
			r.Hidden, r.Shown = false, false
			r.FromShop &^= ShopHidden
		}
		if change.Name+change.URL+change.Image != "" {
			r.FromShop &^= ShopText
		}
		if hasCategory(change) {
			r.FromShop &^= ShopCategories | ShopType
		}
		r.HasRelease = r.HasRelease && !change.HasRelease
	}
}

func hasCategory(row *Row) bool { return row.Category != "" }

func (k labelKind) isReplacedBy(change *Row) bool {
	if f, isFacet := k.facet(); isFacet {
		return change.Facets[f] != ""
	}
	return hasCategory(change)
}

// addsTo takes the rows that r has yielded to.
func (r *Row) addsTo(later []*Row) bool {
	return r.Name+r.ParentID+r.URL+r.Image != "" || r.InStock || r.OutOfStock || r.Hidden || r.Shown || r.HasRelease ||
		r.Facets != FacetValues{} || hasCategory(r) && !slices.ContainsFunc(later, hasCategory)
}

// copyProduct adds what the changes leave of a product.
func (c *Catalog) copyProduct(w *Writer, p Product, changes []*Row) error {
	row := c.row(p)
	row.clearOverridden(changes)
	labels, holder := c.labelsOf(p)
	w.labels = w.labels[:0]
	for _, l := range labels {
		kind := holder.labelKinds[l]
		if slices.ContainsFunc(changes, kind.isReplacedBy) {
			continue
		}
		if err := w.resolveCell(holder.labels.At(uint32(l)), kind, true); err != nil {
			return err
		}
	}
	if len(w.labels) == 0 {
		w.labels = append(w.labels, noLabel)
	}
	return w.stage(&row)
}

// row returns all that is known of a product but its categories.
func (c *Catalog) row(p Product) Row {
	part := &c.parts[p.Part()]
	marks := c.marksOf(p)
	parent := c.Family(p)
	if int(p.Number()) < len(part.parents) {
		parent = part.parents[p.Number()]
	}
	// The last line, so that a cycle is blamed on the change that made it.
	row := Row{
		ID: c.ID(p), Name: c.Name(p), ParentID: c.ID(parent), Line: math.MaxInt32, FromShop: c.shopFields(p),
		Hidden: marks&hiddenMark != 0, InStock: marks&inStockMark != 0, OutOfStock: marks&outOfStockMark != 0,
	}
	row.URL, row.Image = c.Links(p)
	row.Released, row.HasRelease = c.Released(p)
	return row
}

// Patched returns a tree with some categories added or changed. An empty name
// or parent stays as it is; the parent "all" moves a category to the top.
func (t *Tree) Patched(changes []Declared) (*Tree, error) {
	declared := make([]Declared, 0, len(changes)+t.Len())
	changed := map[string]bool{}
	for _, row := range changes {
		if c, known := t.Find(row.ID); known && c != Root {
			row.Name = cmp.Or(row.Name, t.Name(c))
			row.ParentID = cmp.Or(row.ParentID, t.ID(t.Parent(c)))
		}
		declared = append(declared, row)
		changed[row.ID] = true
	}
	for _, row := range t.Declared() {
		if !changed[row.ID] {
			declared = append(declared, row)
		}
	}
	return Declare(declared)
}
