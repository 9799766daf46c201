package catalog

import "github.com/brisk/brisk/internal/base/intern"

// ProductSet is a set of one catalog's products.
type ProductSet struct{ parts [intern.Parts][]bool }

// Has reports whether the product is in the set. Unlisted never is.
func (s *ProductSet) Has(p Product) bool { return cell(s.parts[p.Part()], p) }

// HasFamilies reports whether any product has a variant or an alias.
func (c *Catalog) HasFamilies() bool {
	for i := range c.parts {
		if len(c.parts[i].families) > 0 {
			return true
		}
	}
	return c.HasAliases()
}

// Heads returns the products that have a variant or an alias.
func (c *Catalog) Heads() *ProductSet {
	heads := &ProductSet{}
	add := func(head Product) {
		part := head.Part()
		if heads.parts[part] == nil {
			heads.parts[part] = make([]bool, c.parts[part].ids.Len())
		}
		heads.parts[part][head.Number()] = true
	}
	for i := range c.parts {
		for number, head := range c.parts[i].families {
			if head != intern.RefOf(uint8(i), uint32(number)) {
				add(head)
			}
		}
	}
	for i := range c.aliasCount() {
		_, id := c.alias(i)
		if head := c.Family(c.find(id)); head != Unlisted {
			add(head)
		}
	}
	return heads
}
