package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// Facet is a way to group products beside the tree of categories.
//
// A product keeps its values as labels, as it keeps its categories. A tree that lists a facet has a category for each
// value, under one for the facet. On any other tree the labels stand for the root. So lists can be switched on and off
// without the catalog being sent again.
type Facet uint8

// The facets.
const (
	Collection Facet = iota
	Brand
	Tag
	facetCount
)

// facetNames has each facet's name in the settings, the start of its categories' ids, and its name in the tree.
var facetNames = [facetCount]struct{ setting, idPrefix, title string }{
	{"collections", "collection:", "Collections"},
	{"brands", "brand:", "Brands"},
	{"tags", "tag:", "Tags"},
}

// Facets is a set of facets.
type Facets uint8

// Has reports whether the set has a facet.
func (s Facets) Has(f Facet) bool { return s&(1<<f) != 0 }

// ParseFacets reads the names of some facets.
func ParseFacets(names []string) (set Facets, _ error) {
	for _, name := range names {
		before := set
		for f, known := range facetNames {
			if strings.EqualFold(strings.TrimSpace(name), known.setting) {
				set |= 1 << f
				before &^= 1 << f
			}
		}
		if set == before {
			return 0, fmt.Errorf("%q is no kind of list; write collections, brands or tags", name)
		}
	}
	return set, nil
}

// CategoryID returns the id of the category that lists a value. A collection goes by its handle.
func (f Facet) CategoryID(value string) string { return facetNames[f].idPrefix + value }

// FacetValues has what a row says of each facet: a result of Facet.Join, or "" for nothing.
type FacetValues [facetCount]string

// Join returns all of a product's values as one text, which is not empty even if there are none.
// It passes over a value that is too long for a category's name.
func (f Facet) Join(values ...string) string {
	var kept []string
	for _, value := range values {
		value = strings.TrimSpace(strings.ReplaceAll(value, "\n", " "))
		if f == Tag {
			value = order.Keyword(value)
		}
		if _, name := splitValue(f, value); name != "" && len(name) <= order.MaxIDBytes {
			kept = append(kept, value)
		}
	}
	slices.Sort(kept)
	return strings.Join(slices.Compact(kept), "\n") + "\n"
}

// CollectionValue returns the value of a collection, which has a handle for its id and a title for its name.
func CollectionValue(handle, title string) string { return handle + "\t" + title }

func splitValue(f Facet, value string) (key, name string) {
	if f != Collection {
		// "Acme" and "ACME" are one brand.
		return order.Keyword(value), value
	}
	key, name, _ = strings.Cut(value, "\t")
	return key, name
}

// ListFacets gives the values of some facets categories of their own, for all products that are placed from now on.
func (t *Tree) ListFacets(facets Facets) { t.facets = facets }

// GivesBadges reports whether a badge may name a category. A brand's or a tag's list is too narrow to boast of.
func (t *Tree) GivesBadges(c Category) bool { return !t.nodes[c].hasNoBadges }

// placeValue finds or makes the category of a facet's value.
func (t *Tree) placeValue(f Facet, value string) (Category, error) {
	if !t.facets.Has(f) {
		return Root, nil
	}
	group, err := t.findOrAddBeside(f.CategoryID(""), facetNames[f].title, node{parent: Root, hasNoBadges: true})
	if err != nil {
		return 0, err
	}
	key, name := splitValue(f, value)
	return t.findOrAddBeside(f.CategoryID(key), name, node{parent: group, hasNoBadges: f != Collection})
}

// findOrAddBeside adds a category that no path leads to, so that a shop's own "Brands" stays apart from the facet.
func (t *Tree) findOrAddBeside(id, name string, n node) (Category, error) {
	if category, found := t.ids.Find(id, intern.HashOf(id)); found {
		return Category(category), nil
	}
	return t.addNode(id, name, n)
}

// resolveFacets adds a label to w.labels for each of a row's values.
func (w *Writer) resolveFacets(row *Row) error {
	for f, values := range &row.Facets {
		for value := range strings.Lines(values) {
			if err := w.resolveCell(value, firstFacetLabel+labelKind(f), true); err != nil {
				return err
			}
		}
	}
	return nil
}

// Facets returns those that any product may have a value of.
func (c *Catalog) Facets() (set Facets) {
	for _, kind := range c.labelKinds {
		if f, isFacet := kind.facet(); isFacet {
			set |= 1 << f
		}
	}
	if c.amendments != nil {
		set |= c.amendments.products.Facets()
	}
	return set
}

// HasTag reports whether a product has a tag, which must be an order.Keyword.
func (c *Catalog) HasTag(p Product, tag string) bool {
	labels, holder := c.labelsOf(p)
	return slices.ContainsFunc(labels, func(l label) bool {
		return holder.labelKinds[l] == firstFacetLabel+labelKind(Tag) && holder.labels.At(uint32(l)) == tag
	})
}

// Tagged returns the ids of the products that have any of some tags. The strings are copies.
func (c *Catalog) Tagged(tags []string) (ids []string) {
	if len(tags) == 0 || !c.Facets().Has(Tag) {
		return nil
	}
	for p := range c.eachProduct {
		if c.Family(p) == p && slices.ContainsFunc(tags, func(tag string) bool { return c.HasTag(p, tag) }) {
			ids = append(ids, strings.Clone(c.ID(p)))
		}
	}
	return ids
}
