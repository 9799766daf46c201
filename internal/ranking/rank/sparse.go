package rank

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
)

// CategoryLists holds every category's whole category list, in memory that follows the products and not the size of the
// tree.
type CategoryLists struct {
	// Lists has each category list that is not empty, and perhaps the others.
	Lists []CategoryList
	// categories, if not nil, has the category of each kept category list, sorted. Otherwise Kept goes by category.
	categories []catalog.Category
}

// emptyList is never changed.
var emptyList CategoryList

// Of returns a category's category list, which must not be changed.
func (s *CategoryLists) Of(category catalog.Category) *CategoryList {
	if s.categories == nil {
		return &s.Lists[category]
	}
	at, found := slices.BinarySearch(s.categories, category)
	if !found {
		return &emptyList
	}
	return &s.Lists[at]
}

// ListAll is Shelve for all the products, with no limit.
func ListAll(c *catalog.Catalog, ranked []RankedProduct) CategoryLists {
	// A category list for every category is faster to make and to find, and is small beside enough products.
	const maxCategoriesPerProduct = 4
	if c.Tree.Len() <= maxCategoriesPerProduct*len(ranked) {
		return CategoryLists{Lists: ListByCategory(c, ranked, nil, 0)}
	}
	return listSparsely(c, ranked)
}

func listSparsely(c *catalog.Catalog, ranked []RankedProduct) CategoryLists {
	// Each entry is a category above a position, so sorting them brings each category list together and in order.
	var entries []uint64
	var direct []catalog.Category
	for position := range ranked {
		entries = append(entries, uint64(catalog.Root)<<32|uint64(position))
		direct = c.Categories(direct[:0], ranked[position].Membership)
		for _, category := range direct {
			for ; category != catalog.Root; category = c.Tree.Parent(category) {
				entries = append(entries, uint64(category)<<32|uint64(position))
			}
		}
	}
	slices.Sort(entries)
	entries = slices.Compact(entries)

	s := CategoryLists{categories: []catalog.Category{}}
	for i, entry := range entries {
		if i == 0 || entry>>32 != entries[i-1]>>32 {
			s.categories = append(s.categories, catalog.Category(entry>>32))
		}
	}
	s.Lists = make([]CategoryList, len(s.categories))
	positions := make([]uint32, len(entries))
	next := 0
	for i, category := range s.categories {
		list := &s.Lists[i]
		start := next
		for ; next < len(entries) && catalog.Category(entries[next]>>32) == category; next++ {
			positions[next] = uint32(entries[next])
			list.AddProduct(ranked[positions[next]].Units)
		}
		list.Positions = positions[start:next:next]
	}
	return s
}
