package rank

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
)

// Shelves holds every category's whole shelf, in memory that follows the products and not the size of the tree.
type Shelves struct {
	// Kept has each shelf that is not empty, and perhaps the others.
	Kept []Shelf
	// categories, if not nil, has the category of each kept shelf, sorted. Otherwise Kept goes by category.
	categories []catalog.Category
}

// noShelf is never changed.
var noShelf Shelf

// Of returns a category's shelf, which must not be changed.
func (s *Shelves) Of(category catalog.Category) *Shelf {
	if s.categories == nil {
		return &s.Kept[category]
	}
	at, found := slices.BinarySearch(s.categories, category)
	if !found {
		return &noShelf
	}
	return &s.Kept[at]
}

// ShelveAll is Shelve for all the products, with no limit.
func ShelveAll(c *catalog.Catalog, ranked []Placed) Shelves {
	// A shelf for every category is faster to make and to find, and is small beside enough products.
	const maxCategoriesPerProduct = 4
	if c.Tree.Len() <= maxCategoriesPerProduct*len(ranked) {
		return Shelves{Kept: Shelve(c, ranked, nil, 0)}
	}
	return shelveSparsely(c, ranked)
}

func shelveSparsely(c *catalog.Catalog, ranked []Placed) Shelves {
	// Each entry is a category above a position, so sorting them brings each shelf together and in order.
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

	s := Shelves{categories: []catalog.Category{}}
	for i, entry := range entries {
		if i == 0 || entry>>32 != entries[i-1]>>32 {
			s.categories = append(s.categories, catalog.Category(entry>>32))
		}
	}
	s.Kept = make([]Shelf, len(s.categories))
	positions := make([]uint32, len(entries))
	next := 0
	for i, category := range s.categories {
		shelf, start := &s.Kept[i], next
		for ; next < len(entries) && catalog.Category(entries[next]>>32) == category; next++ {
			positions[next] = uint32(entries[next])
			shelf.AddProduct(ranked[positions[next]].Units)
		}
		shelf.Positions = positions[start:next:next]
	}
	return s
}
