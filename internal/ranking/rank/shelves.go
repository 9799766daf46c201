package rank

import (
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// shelf is one category's share of some standings.
type shelf struct {
	// positions are those of its best products, in order.
	positions []uint32
	// stock covers all its products.
	stock
}

type stock struct {
	units order.Units
	count int
}

func (s *stock) add(other stock) { s.units, s.count = s.units+other.units, s.count+other.count }

// counter is kept small, so that the counters of a large tree stay in the cache.
type counter struct {
	// next is the list's next free place in the memory that all lists share, and room is how many are left.
	next   int
	room   uint32
	parent catalog.Category
}

// shelve returns each category's first top products among those at the given
// positions, or among all if selection is nil. A top of 0 is no limit.
func (s *Standings) shelve(c *catalog.Catalog, selection []uint32, top int) []shelf {
	shelves := s.measure(c, selection)
	counters, total := make([]counter, len(shelves)), 0
	for i := range shelves {
		length := shelves[i].count
		if top > 0 {
			length = min(length, top)
		}
		counters[i] = counter{next: total, room: uint32(length), parent: c.Tree.Parent(catalog.Category(i))}
		total += length
	}
	places := make([]uint32, total)
	for i, counter := range counters {
		shelves[i].positions = places[counter.next:][:counter.room:counter.room]
	}

	var direct []catalog.Category
	s.eachSelected(selection, func(position uint32, product *rankedProduct) {
		direct = c.Categories(direct[:0], product.membership)
		for i, category := range direct {
			// A full list's ancestors are full too, which ends the climb early.
			for at := &counters[category]; at.room > 0; category, at = at.parent, &counters[at.parent] {
				if i > 0 && int(at.room) < len(shelves[category].positions) && places[at.next-1] == position {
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

func (s *Standings) eachSelected(selection []uint32, visit func(position uint32, product *rankedProduct)) {
	for _, position := range selection {
		visit(position, &s.ranked[position])
	}
	if selection == nil {
		for position := range s.ranked {
			visit(uint32(position), &s.ranked[position])
		}
	}
}

// measure returns shelves with their stock, and no positions yet.
func (s *Standings) measure(c *catalog.Catalog, selection []uint32) []shelf {
	shelves := make([]shelf, c.Tree.Len())
	// A product with one category is added there, and reaches the ancestors with that category's sum.
	// One with several must climb by itself, and mark its way so as to stand once in each.
	single, lastSeen := make([]stock, len(shelves)), make([]uint32, len(shelves))
	var direct []catalog.Category
	s.eachSelected(selection, func(position uint32, product *rankedProduct) {
		if direct = c.Categories(direct[:0], product.membership); len(direct) == 1 {
			single[direct[0]].add(stock{product.units, 1})
			return
		}
		for _, category := range direct {
			for ; lastSeen[category] != position+1; category = c.Tree.Parent(category) {
				lastSeen[category] = position + 1
				shelves[category].add(stock{product.units, 1})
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
