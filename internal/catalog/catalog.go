// Package catalog holds a shop's products and its category tree, in flat
// arrays. It is pure: package catalogfile reads the files.
package catalog

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/prefetch"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// Product is a product's number in its Catalog.
type Product = intern.Ref

// Unlisted is the Product of an id that the catalog lacks. It has no name, no
// parent and no category but the root.
const Unlisted = intern.NoRef

// Catalog is an immutable set of products and their category tree.
type Catalog struct {
	Tree  *Tree
	parts [intern.Parts]part
	// labels are the categories as rows have named them, and placements are what each means in Tree.
	labels     intern.Strings
	labelKinds []labelKind
	placements []Category
	// groups holds the labels of products that have several: a count, then that many.
	groups []label
	// aliases holds each alias and then its product's id, sorted.
	aliases intern.Strings
	// assumedShopFields are every product's, in a file from before products had their own.
	assumedShopFields ShopFields
	// file, if not nil, holds the columns.
	file *stored.File
	// hasDeclaredTree is set if any of the tree's categories are declared. The others, which labels have made, begin at
	// firstUndeclared.
	hasDeclaredTree bool
	firstUndeclared Category
	// amendments, if not nil, replace some of the products in parts, and add others.
	amendments *amendments
	derived    *derived
}

// part holds the products whose hash falls to it, a column for each field. A
// column that no product uses stays empty.
type part struct {
	ids         intern.Table
	memberships []Membership
	marks       []mark
	texts       [textFields]texts
	// families hold each product's topmost ancestor, and parents its nearest, where any differs.
	families, parents []Product
	// releases hold the time plus one.
	releases []order.Time
}

const (
	nameText = iota
	urlText
	imageText
	textFields
)

// texts is a column of text.
type texts struct {
	spans []span
	text  []byte
}

// Membership names the categories that a product is directly in: one label, or
// with the top bit set a place in Catalog.groups.
type Membership uint32

const groupBit Membership = 1 << 31

// span is where some text starts, above 16 bits of its length.
type span uint64

func (s span) of(text []byte) string { return view(text[s>>16:][:uint16(s)]) }

// view returns bytes that will not change as a string, without a copy.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

type mark uint8

const (
	hiddenMark mark = 1 << iota
	inStockMark
	outOfStockMark
)

// Len returns the number of products.
func (c *Catalog) Len() (count int) {
	for i := range c.parts {
		count += c.parts[i].ids.Len()
	}
	if c.amendments != nil {
		count += c.amendments.added
	}
	return count
}

// Find returns the product with the given id, or Unlisted.
func (c *Catalog) Find(id string, hash intern.Hash) Product {
	number, found := c.parts[hash.Part()].ids.Find(id, hash)
	switch {
	case found:
		return intern.RefOf(hash.Part(), number)
	case c.amendments != nil:
		return c.amendments.findAdded(id, hash)
	}
	return Unlisted
}

// ID returns the id of a listed product.
func (c *Catalog) ID(p Product) string {
	if !c.isStored(p) {
		c, p = c.holder(p)
	}
	return c.parts[p.Part()].ids.At(p.Number())
}

// cell returns a product's value in a column, which may be shorter than the part.
func cell[T any](column []T, p Product) (value T) {
	if int(p.Number()) < len(column) {
		return column[p.Number()]
	}
	return value
}

func (c *Catalog) text(field int, p Product) string {
	c, p = c.holder(p)
	column := &c.parts[p.Part()].texts[field]
	return cell(column.spans, p).of(column.text)
}

// Name returns a product's name, which may be empty.
func (c *Catalog) Name(p Product) string { return c.text(nameText, p) }

// Links returns the addresses of a product's page and its image, which may be empty.
func (c *Catalog) Links(p Product) (url, image string) {
	return c.text(urlText, p), c.text(imageText, p)
}

// Prefetch starts loading what Find, Family and Membership need of a part, if that pays for so many look-ups.
func (c *Catalog) Prefetch(part uint8, lookups int) {
	if p := &c.parts[part]; lookups > p.ids.Len()/16 {
		p.ids.Prefetch()
		prefetch.All(p.memberships)
		prefetch.All(p.families)
	}
}

// Named returns the ids of the products with the given name, in any letter case, sorted.
func (c *Catalog) Named(name string) []string {
	var ids []string
	for p := range c.eachProduct {
		if strings.EqualFold(c.Name(p), name) {
			ids = append(ids, c.ID(p))
		}
	}
	slices.Sort(ids)
	return ids
}

// Family returns the product that is ranked for p: its topmost ancestor, or itself.
func (c *Catalog) Family(p Product) Product {
	if families := c.parts[p.Part()].families; int(p.Number()) < len(families) {
		return families[p.Number()]
	}
	return p
}

// RankableIDs yields the id of each product that is no variant.
func (c *Catalog) RankableIDs(yield func(id string) bool) {
	for p := range c.eachProduct {
		if c.Family(p) == p && !yield(c.ID(p)) {
			return
		}
	}
}

// Variants returns the ids of the products below a family's head, sorted.
func (c *Catalog) Variants(head Product) (ids []string) {
	for i := range c.parts {
		for number, family := range c.parts[i].families {
			if p := intern.RefOf(uint8(i), uint32(number)); family == head && p != head {
				ids = append(ids, c.ID(p))
			}
		}
	}
	slices.Sort(ids)
	return ids
}

func (c *Catalog) marksOf(p Product) mark {
	c, p = c.holder(p)
	return cell(c.parts[p.Part()].marks, p)
}

// IsHidden reports whether any of a product's rows hides it.
func (c *Catalog) IsHidden(p Product) bool { return c.marksOf(p)&hiddenMark != 0 }

// IsOutOfStock reports whether a product's rows say it is out of stock, and none that it is in.
func (c *Catalog) IsOutOfStock(p Product) bool {
	return c.marksOf(p)&(inStockMark|outOfStockMark) == outOfStockMark
}

// Released returns a product's release time, if it has one.
func (c *Catalog) Released(p Product) (order.Time, bool) {
	c, p = c.holder(p)
	at := cell(c.parts[p.Part()].releases, p)
	return at - 1, at > 0
}

// HasReleaseIn reports whether any product is released after one time and up to another.
func (c *Catalog) HasReleaseIn(after, through order.Time) bool {
	isWithin := func(stored order.Time) bool { return stored > 0 && after < stored-1 && stored-1 <= through }
	for i := range c.parts {
		for number, stored := range c.parts[i].releases {
			if !isWithin(stored) {
				continue
			}
			if holder, _ := c.holder(intern.RefOf(uint8(i), uint32(number))); holder == c {
				return true
			}
		}
	}
	return c.amendments != nil && c.amendments.products.HasReleaseIn(after, through)
}

// Membership returns the name of the set of categories that a product is directly in.
func (c *Catalog) Membership(p Product) Membership {
	holder, own := c.holder(p)
	m := cell(holder.parts[own.Part()].memberships, own)
	if holder != c {
		m |= amendedBit
	}
	return m
}

// Categories appends the categories of a membership, without their ancestors. One may come twice.
func (c *Catalog) Categories(dst []Category, m Membership) []Category {
	if c.amendments != nil && m&amendedBit != 0 {
		return c.amendments.products.Categories(dst, m&^amendedBit)
	}
	if m&groupBit == 0 {
		return append(dst, c.placements[m])
	}
	for _, l := range c.group(m) {
		dst = append(dst, c.placements[l])
	}
	return dst
}

// labelsOf returns a product's labels, which is noLabel alone for one without a category, and the catalog that they are
// labels of.
func (c *Catalog) labelsOf(p Product) ([]label, *Catalog) {
	c, p = c.holder(p)
	m := cell(c.parts[p.Part()].memberships, p)
	if m&groupBit != 0 {
		return c.group(m), c
	}
	return []label{label(m)}, c
}

// hasCategory reports whether any row has named a category for a product.
func (c *Catalog) hasCategory(p Product) bool {
	labels, holder := c.labelsOf(p)
	return slices.ContainsFunc(labels, func(l label) bool { return l != noLabel && holder.labelKinds[l] < firstFacetLabel })
}

func (c *Catalog) group(m Membership) []label {
	group := c.groups[m&^groupBit:]
	return group[1 : 1+group[0]]
}

// NameOr is Name, or else the name that spare has for the id. spare may be nil.
func (c *Catalog) NameOr(fallback *Catalog, id string, product Product) string {
	if name := c.Name(product); name != "" || fallback == nil {
		return name
	}
	return fallback.Name(fallback.Find(id, intern.HashOf(id)))
}
