package rank

import (
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// Shelf is one category's share of some standings.
type Shelf struct {
	// Positions are those of its best products, in order.
	Positions []uint32
	// Stock covers all its products.
	Stock
}

// Stock counts products and their units.
type Stock struct {
	Units order.Units
	Count int
}

func (s *Stock) add(other Stock) { s.Units, s.Count = s.Units+other.Units, s.Count+other.Count }

// counter is kept small, so that the counters of a large tree stay in the cache.
type counter struct {
	// next is the list's next free place in the memory that all lists share, and room is how many are left.
	next   int
	room   uint32
	parent catalog.Category
}

// Shelve returns each category's first top products among those at the given
// positions, or among all if selection is nil. A top of 0 is no limit.
func Shelve(c *catalog.Catalog, ranked []Placed, selection []uint32, top int) []Shelf {
	shelves := measure(c, ranked, selection)
	counters, total := make([]counter, len(shelves)), 0
	for i := range shelves {
		length := shelves[i].Count
		if top > 0 {
			length = min(length, top)
		}
		counters[i] = counter{next: total, room: uint32(length), parent: c.Tree.Parent(catalog.Category(i))}
		total += length
	}
	places := make([]uint32, total)
	for i, counter := range counters {
		shelves[i].Positions = places[counter.next:][:counter.room:counter.room]
	}

	var direct []catalog.Category
	eachSelected(ranked, selection, func(position uint32, product *Placed) {
		direct = c.Categories(direct[:0], product.Membership)
		for i, category := range direct {
			// A full list's ancestors are full too, which ends the climb early.
			for at := &counters[category]; at.room > 0; category, at = at.parent, &counters[at.parent] {
				if i > 0 && int(at.room) < len(shelves[category].Positions) && places[at.next-1] == position {
					break // another of the product's categories has led here
				}
				places[at.next], at.next, at.room = position, at.next+1, at.room-1
				if category == catalog.Root {
					break
				}
			}
		}
	})
	return shelves
}

func eachSelected(ranked []Placed, selection []uint32, visit func(position uint32, product *Placed)) {
	for _, position := range selection {
		visit(position, &ranked[position])
	}
	if selection == nil {
		for position := range ranked {
			visit(uint32(position), &ranked[position])
		}
	}
}

// measure returns shelves with their stock, and no positions yet.
func measure(c *catalog.Catalog, ranked []Placed, selection []uint32) []Shelf {
	shelves := make([]Shelf, c.Tree.Len())
	// A product with one category is added there, and reaches the ancestors with that category's sum.
	// One with several must climb by itself, and mark its way so as to stand once in each.
	single, lastSeen := make([]Stock, len(shelves)), make([]uint32, len(shelves))
	var direct []catalog.Category
	eachSelected(ranked, selection, func(position uint32, product *Placed) {
		if direct = c.Categories(direct[:0], product.Membership); len(direct) == 1 {
			single[direct[0]].add(Stock{product.Units, 1})
			return
		}
		for _, category := range direct {
			for ; lastSeen[category] != position+1; category = c.Tree.Parent(category) {
				lastSeen[category] = position + 1
				shelves[category].add(Stock{product.Units, 1})
			}
		}
	})
	for category := catalog.Category(len(shelves) - 1); category != catalog.Root; category-- {
		shelves[category].add(single[category])
		single[c.Tree.Parent(category)].add(single[category])
	}
	shelves[catalog.Root].add(single[catalog.Root])
	return shelves
}
