package catalog

import (
	"maps"
	"slices"
	"strings"
)

// ShopFields is a set of a product's fields that a shop's export or webhook has set. The others are the operator's.
type ShopFields mark

// The fields. They are stored among a product's marks.
const (
	// ShopText is the name and the links.
	ShopText ShopFields = 1 << (iota + 3)
	ShopHidden
	ShopCategories
	// ShopType is set where Shopify's product type stands in for a category.
	ShopType

	allShopFields = ShopText | ShopHidden | ShopCategories | ShopType
)

func (c *Catalog) shopFields(p Product) ShopFields {
	c, p = c.holder(p)
	return ShopFields(c.marksOf(p))&allShopFields | c.assumedShopFields
}

var categoryFacts = []Fact{CategoryFact, SpareCategoryFact, CategoryNamesFact, ShopCategoriesFact}

// changesTo returns the listing with only its id and the facts that change a product of the catalog.
//
// A fact that has changed since the catalog came does.
// The first that a shop says of something may be a change or a repeat:
// it replaces what the shop's own export has said, and leaves what the operator has set.
func (c *Catalog) changesTo(p Product, l Listing, after int64) *Listing {
	fromShop := c.shopFields(p)
	row := c.row(p)
	hasOwnCategory := c.hasCategory(p) && fromShop&ShopCategories == 0
	knewCategory := slices.ContainsFunc(categoryFacts, func(fact Fact) bool {
		value, isSaid := l.Facts[fact]
		return isSaid && value.Change <= after
	})
	isOperators := map[Fact]bool{
		NameFact:   row.Name != "" && fromShop&ShopText == 0,
		URLFact:    row.URL != "" && fromShop&ShopText == 0,
		ImageFact:  row.Image != "" && fromShop&ShopText == 0,
		HiddenFact: row.Hidden && fromShop&ShopHidden == 0,
	}
	for _, fact := range categoryFacts {
		isOperators[fact] = hasOwnCategory || knewCategory
	}
	l.Facts = maps.Clone(l.Facts)
	maps.DeleteFunc(l.Facts, func(fact Fact, value Said) bool {
		return fact != IDFact && (value.Change <= after || value.IsFirst && isOperators[fact])
	})
	return &l
}

// CategoriesFrom returns the changes that give each product without a category those that it has in another catalog.
func (c *Catalog) CategoriesFrom(other *Catalog) (changes []Row) {
	for p := range other.eachProduct {
		id, own := c.Ranked(other.ID(p))
		if c.hasCategory(own) || !other.hasCategory(p) {
			continue
		}
		labels, holder := other.labelsOf(p)
		for _, l := range labels {
			changes = append(changes, Row{ID: id, Category: holder.labels.At(uint32(l)), OnePath: true})
		}
	}
	return changes
}

// ShownByShop returns the ids of the products that a shop's export or webhook has said to be shown. They are copies.
func (c *Catalog) ShownByShop() (ids []string) {
	for p := range c.eachProduct {
		if ShopFields(c.marksOf(p))&ShopHidden != 0 && !c.IsHidden(p) && c.Family(p) == p {
			ids = append(ids, strings.Clone(c.ID(p)))
		}
	}
	return ids
}
