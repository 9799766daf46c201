package rank

import (
	"github.com/brisk/brisk/internal/base/parallel"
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
	// TopUnits is the most that one of the products has.
	TopUnits order.Units
	Count    int
}

// AddProduct counts one more product.
func (s *Stock) AddProduct(units order.Units) { s.add(Stock{Units: units, TopUnits: units, Count: 1}) }

func (s *Stock) add(other Stock) {
	s.Units += other.Units
	s.TopUnits = max(s.TopUnits, other.TopUnits)
	s.Count += other.Count
}

// counter is kept small, so that the counters of a large tree stay in the cache.
type counter struct {
	// next is the list's next free place in the memory that all lists share, and room is how many are left.
	next   int
	room   uint32
	parent catalog.Category
}

// filler fills shelves whose lengths are known.
type filler struct {
	catalog  *catalog.Catalog
	shelves  []Shelf
	counters []counter
	places   []uint32
	// beyond stands for the root's parent.
	beyond catalog.Category
}

// Shelve returns each category's first top products among those at the given
// positions, or among all if selection is nil. A top of 0 is no limit.
func Shelve(c *catalog.Catalog, ranked []Placed, selection []uint32, top int) []Shelf {
	f := newFiller(c, measure(c, ranked, selection), top)
	if top == 0 {
		f.fillByBranch(ranked, selection)
		return f.shelves
	}
	f.eachCategory(ranked, selection, func(position uint32, category catalog.Category, mayRepeat bool) {
		f.climb(position, category, f.beyond, mayRepeat)
	})
	return f.shelves
}

func newFiller(c *catalog.Catalog, shelves []Shelf, top int) *filler {
	f := &filler{catalog: c, shelves: shelves, counters: make([]counter, len(shelves)), beyond: catalog.Category(len(shelves))}
	total := 0
	for i := range shelves {
		length := shelves[i].Count
		if top > 0 {
			length = min(length, top)
		}
		f.counters[i] = counter{next: total, room: uint32(length), parent: c.Tree.Parent(catalog.Category(i))}
		total += length
	}
	f.counters[catalog.Root].parent = f.beyond
	f.places = make([]uint32, total)
	for i, counter := range f.counters {
		shelves[i].Positions = f.places[counter.next:][:counter.room:counter.room]
	}
	return f
}

// fillByBranch fills the top level's shelves, and then from each of them those below it. One branch's shelves fit the cache, where all do not.
func (f *filler) fillByBranch(ranked []Placed, selection []uint32) {
	branchOf := make([]catalog.Category, len(f.shelves))
	var branches []catalog.Category
	for category := catalog.Root + 1; category < f.beyond; category++ {
		parent := f.counters[category].parent
		branchOf[category] = branchOf[parent]
		if parent == catalog.Root {
			branchOf[category] = category
			branches = append(branches, category)
		}
	}
	f.eachCategory(ranked, selection, func(position uint32, category catalog.Category, mayRepeat bool) {
		f.climb(position, branchOf[category], f.beyond, mayRepeat)
	})
	parallel.Each(len(branches), func(_ *struct{}, i int) {
		f.eachCategory(ranked, f.shelves[branches[i]].Positions, func(position uint32, category catalog.Category, mayRepeat bool) {
			if branchOf[category] == branches[i] {
				f.climb(position, category, branches[i], mayRepeat)
			}
		})
	})
}

func (f *filler) eachCategory(ranked []Placed, selection []uint32, visit func(position uint32, category catalog.Category, mayRepeat bool)) {
	var direct []catalog.Category
	eachSelected(ranked, selection, func(position uint32, product *Placed) {
		direct = f.catalog.Categories(direct[:0], product.Membership)
		for i, category := range direct {
			visit(position, category, i > 0)
		}
	})
}

// climb puts a product on the shelves from a category up to, and without, one of its ancestors.
func (f *filler) climb(position uint32, category, ancestor catalog.Category, mayRepeat bool) {
	for category != ancestor {
		at := &f.counters[category]
		// Where a list is full, or has the product by another of its categories, the same holds for its ancestors.
		if at.room == 0 || mayRepeat && int(at.room) < len(f.shelves[category].Positions) && f.places[at.next-1] == position {
			return
		}
		f.places[at.next] = position
		at.next = at.next + 1
		at.room = at.room - 1
		category = at.parent
	}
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
	single := make([]Stock, len(shelves))
	lastSeen := make([]uint32, len(shelves))
	var direct []catalog.Category
	eachSelected(ranked, selection, func(position uint32, product *Placed) {
		direct = c.Categories(direct[:0], product.Membership)
		if len(direct) == 1 {
			single[direct[0]].AddProduct(product.Units)
			return
		}
		for _, category := range direct {
			for ; lastSeen[category] != position+1; category = c.Tree.Parent(category) {
				lastSeen[category] = position + 1
				shelves[category].AddProduct(product.Units)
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
