package rank

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
)

// CategoryLists holds every category's whole list, in memory that follows the products and not the size of the tree.
type CategoryLists struct {
	// Lists has each list that is not empty, and perhaps the others.
	Lists []CategoryList
	// places, if not nil, says where in Lists each category's list is. Otherwise Lists goes by category.
	places map[catalog.Category]uint32
}

// emptyList is never changed.
var emptyList CategoryList

// Of returns a category's list, which must not be changed.
func (s *CategoryLists) Of(category catalog.Category) *CategoryList {
	if s.places == nil {
		return &s.Lists[category]
	}
	if at, found := s.places[category]; found {
		return &s.Lists[at]
	}
	return &emptyList
}

// ListAll returns the whole lists of some products.
func (r *Request) ListAll(ranked []RankedProduct) CategoryLists {
	// A list for every category is faster to make and to find, and is small beside enough products.
	const maxCategoriesPerProduct = 16
	if r.Catalog.Tree.Len() <= maxCategoriesPerProduct*len(ranked) {
		return CategoryLists{Lists: r.listByCategory(ranked, nil, 0)}
	}
	return r.listSparsely(ranked)
}

func (r *Request) listSparsely(ranked []RankedProduct) CategoryLists {
	c := r.Catalog
	// Each entry is a category above a position, so sorting them brings each list together and in order.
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

	s := CategoryLists{places: map[catalog.Category]uint32{}}
	positions := make([]uint32, len(entries))
	for next := 0; next < len(entries); {
		var list CategoryList
		start := next
		category := catalog.Category(entries[start] >> 32)
		for ; next < len(entries) && catalog.Category(entries[next]>>32) == category; next++ {
			positions[next] = uint32(entries[next])
			list.Add(r.VolumeOf(ranked[positions[next]].Units))
		}
		list.Positions = positions[start:next:next]
		s.places[category] = uint32(len(s.Lists))
		s.Lists = append(s.Lists, list)
	}
	return s
}
