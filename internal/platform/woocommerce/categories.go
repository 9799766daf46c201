package woocommerce

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type wooCategory struct {
	ID       platform.ID `json:"id"`
	ParentID platform.ID `json:"parent"`
	Name     string      `json:"name"`
	Slug     string      `json:"slug"`
}

func wooCategoryKey(category platform.ID) string { return KeyPrefix + "category/" + string(category) }

func (c *wooCategory) name() string { return cmp.Or(platform.Category(Text(c.Name)), catalog.RootID) }

// sayWooCategories notes a product's categories, and returns the ids of those whose parents are to be asked for.
func sayWooCategories(l *catalog.Listing, categories []wooCategory, at order.Time) (ids []string) {
	var said []catalog.ShopCategory
	for _, c := range categories {
		category := catalog.ShopCategory{Name: c.name()}
		if c.ID != "" && category.Name != catalog.RootID {
			category.Key = wooCategoryKey(c.ID)
			category.Slug, _ = url.PathUnescape(c.Slug) // a broken one tells nothing
			ids = append(ids, string(c.ID))
		}
		said = append(said, category)
	}
	l.SayCategories(said, at)
	return ids
}

// Tree has all of a shop's categories.
type Tree map[platform.ID]wooCategory

// Has reports whether the tree has a category.
func (t Tree) Has(category string) bool { return t[platform.ID(category)].ID != "" }

// Listing returns the news of a category's path. It is nil unless the tree has the category and all its ancestors.
func (t Tree) Listing(category string, at order.Time) *catalog.Listing {
	var names []string
	for next := platform.ID(category); next != ""; next = t[next].ParentID {
		c, isKnown := t[next]
		if !isKnown || len(names) == catalog.MaxDepth {
			return nil
		}
		names = append(names, Text(strings.ReplaceAll(c.Name, "|", "/")))
	}
	slices.Reverse(names)
	l := &catalog.Listing{Key: wooCategoryKey(platform.ID(category))}
	l.Say(catalog.PathFact, strings.Join(names, catalog.PathSeparator), at)
	return l
}
