package catalog

import (
	"iter"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
)

// amendments lie over a stored catalog, their base, so that changing a few products does not copy all the others.
//
// They replace all of a product but its parent and its aliases, or add a product that has neither. The base's products
// keep their numbers, and an added one has a number past those of its part.
type amendments struct {
	base *Catalog
	// products has the amended ones, under numbers of its own.
	products *Catalog
	// numbers finds those, by the numbers that they have in the amended catalog.
	numbers map[Product]Product
	// filter spares nearly all other products the look-up.
	filter *intern.Filter
	added  int
}

// amendedBit marks the membership of an amended product. Its labels are those of amendments.products.
const amendedBit Membership = 1 << 30

func filterHash(p Product) intern.Hash {
	return intern.Hash(p) * 0x9e3779b97f4a7c15 >> 20 * 0x9e3779b97f4a7c15
}

// holder returns the catalog that has a product's values, and the product's number there.
func (c *Catalog) holder(p Product) (*Catalog, Product) {
	if a := c.amendments; a != nil && a.filter.MayHave(filterHash(p)) {
		if own, isAmended := a.numbers[p]; isAmended {
			return a.products, own
		}
	}
	return c, p
}

// findAdded takes an id that the base lacks.
func (a *amendments) findAdded(id string, hash intern.Hash) Product {
	own := a.products.Find(id, hash)
	if own == Unlisted {
		return Unlisted
	}
	return intern.RefOf(own.Part(), uint32(a.base.parts[own.Part()].ids.Len())+own.Number())
}

// isStored reports whether a product is one of the base's, or of a catalog without amendments.
func (c *Catalog) isStored(p Product) bool { return int(p.Number()) < c.parts[p.Part()].ids.Len() }

func (c *Catalog) base() *Catalog {
	if c.amendments == nil {
		return c
	}
	return c.amendments.base
}

// Amendments returns the products to store beside the catalog's base, or nil if it is whole.
func (c *Catalog) Amendments() *Catalog {
	if c.amendments == nil {
		return nil
	}
	return c.amendments.products
}

// amendedIn yields the amended products of one part.
func (c *Catalog) amendedIn(part int) iter.Seq[Product] {
	return func(yield func(Product) bool) {
		if c.amendments == nil {
			return
		}
		ids := &c.amendments.products.parts[part].ids
		for number := range uint32(ids.Len()) {
			if !yield(c.find(ids.At(number))) {
				return
			}
		}
	}
}

// productsIn yields all the products of one part.
func (c *Catalog) productsIn(part int) iter.Seq[Product] {
	return func(yield func(Product) bool) {
		for number := range uint32(c.parts[part].ids.Len()) {
			if !yield(intern.RefOf(uint8(part), number)) {
				return
			}
		}
		for p := range c.amendedIn(part) {
			if !c.isStored(p) && !yield(p) {
				return
			}
		}
	}
}

// eachProduct yields all the products.
func (c *Catalog) eachProduct(yield func(Product) bool) {
	for part := range intern.Parts {
		for p := range c.productsIn(part) {
			if !yield(p) {
				return
			}
		}
	}
}

// WithAmendments returns a whole catalog with stored amendments over it. The two share one tree, so this fails with
// ErrMisfit if the amendments name a category that the tree lacks.
func (c *Catalog) WithAmendments(products *Catalog) (*Catalog, error) {
	return c.withAmendmentsOn(c.Tree.frozen(), products)
}

// WithAmendmentsOn is On and WithAmendments together. The tree grows by the paths that either names.
func (c *Catalog) WithAmendmentsOn(tree *Tree, products *Catalog) (*Catalog, error) {
	moved, err := c.On(tree)
	if err != nil {
		return nil, err
	}
	return moved.withAmendmentsOn(tree, products)
}

func (c *Catalog) withAmendmentsOn(tree *Tree, products *Catalog) (*Catalog, error) {
	placed, err := products.placedOn(tree, c.hasDeclaredTree)
	if err != nil {
		return nil, err
	}
	a := &amendments{base: c, products: placed, numbers: map[Product]Product{}, filter: intern.NewFilter(4 * placed.Len())}
	amended := *c
	amended.amendments = a
	for own := range placed.eachProduct {
		p := amended.find(placed.ID(own))
		a.numbers[p] = own
		a.filter.Add(filterHash(p))
		if !c.isStored(p) {
			a.added++
		}
	}
	return &amended, nil
}

// HasNumberOf reports whether a number is sure to mean the same product as in another catalog.
func (c *Catalog) HasNumberOf(other *Catalog, p Product) bool {
	return c == other || c.base() == other.base() && c.isStored(p)
}

// Same returns the product that another catalog has under an id and a number, or Unlisted.
func (c *Catalog) Same(other *Catalog, id string, p Product) Product {
	if c.HasNumberOf(other, p) {
		return p
	}
	return c.find(id)
}

// ChangesSince returns, sorted, the ids of the ranked products that an older catalog qualifies or places in another way.
// It reports false unless the two have the same categories, and rank every id under the same product.
func (c *Catalog) ChangesSince(older *Catalog) (ids []string, isKnown bool) {
	if c == older {
		return nil, true
	}
	if c.base() != older.base() {
		return nil, false
	}
	for _, amended := range []*Catalog{c.Amendments(), older.Amendments()} {
		if amended == nil {
			continue
		}
		for own := range amended.eachProduct {
			id := amended.ID(own)
			now := c.find(id)
			before := older.find(id)
			isRelisted := (now == Unlisted) != (before == Unlisted) || c.IsHidden(now) != older.IsHidden(before)
			// An alias goes to the product that is shown, and yields to a product with that id.
			if isRelisted && c.HasAliases() {
				return nil, false
			}
			if c.Family(now) == now && (isRelisted || !c.ranksLike(now, older, before)) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), true
}

// ranksLike reports whether two catalogs on one tree give a product the same stock, release and categories.
func (c *Catalog) ranksLike(p Product, other *Catalog, same Product) bool {
	released, _ := c.Released(p)
	otherReleased, _ := other.Released(same)
	var own, others [8]Category
	return c.IsOutOfStock(p) == other.IsOutOfStock(same) && released == otherReleased &&
		slices.Equal(c.Categories(own[:0], c.Membership(p)), other.Categories(others[:0], other.Membership(same)))
}
