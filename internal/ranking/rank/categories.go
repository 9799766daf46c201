package rank

import (
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// CategoryList is one category's share of some standings.
type CategoryList struct {
	// Positions are those of its best products, in order.
	Positions []uint32
	// Volume covers all its products.
	Volume
}

// Volume counts products and their units. Volumes can be added and subtracted.
type Volume struct {
	Units order.Units
	Count int
	// Leaders counts the products that have the board's Fallback.BelowTopUnits.
	Leaders int
}

// VolumeOf returns that of one product.
func (r *Request) VolumeOf(units order.Units) Volume {
	volume := Volume{Units: units, Count: 1}
	if units >= r.Board.Fallback.BelowTopUnits {
		volume.Leaders = 1
	}
	return volume
}

// Add adds another volume.
func (v *Volume) Add(other Volume) {
	v.Units += other.Units
	v.Count += other.Count
	v.Leaders += other.Leaders
}

// Subtract takes another volume away.
func (v *Volume) Subtract(other Volume) {
	v.Units -= other.Units
	v.Count -= other.Count
	v.Leaders -= other.Leaders
}

// fillCursor is kept small, so that the counters of a large tree stay in the cache.
type fillCursor struct {
	// next is the list's next free place in the memory that all lists share, and room is how many are left.
	next   int
	free   uint32
	parent catalog.Category
}

// filler fills category lists whose lengths are known.
type filler struct {
	catalog   *catalog.Catalog
	lists     []CategoryList
	cursors   []fillCursor
	positions []uint32
	// aboveRoot stands for the root's parent.
	aboveRoot catalog.Category
}

// listByCategory returns each category's first top products among those at the given
// positions, or among all if selection is nil. A top of 0 is no limit.
func (r *Request) listByCategory(ranked []RankedProduct, selection []uint32, top int) []CategoryList {
	f := newFiller(r.Catalog, r.measure(ranked, selection), top)
	if top == 0 {
		f.fillByBranch(ranked, selection)
		return f.lists
	}
	f.eachCategory(ranked, selection, func(position uint32, category catalog.Category, mayRepeat bool) {
		f.climb(position, category, f.aboveRoot, mayRepeat)
	})
	return f.lists
}

func newFiller(c *catalog.Catalog, lists []CategoryList, top int) *filler {
	f := &filler{
		catalog:   c,
		lists:     lists,
		cursors:   make([]fillCursor, len(lists)),
		aboveRoot: catalog.Category(len(lists)),
	}
	total := 0
	for i := range lists {
		length := lists[i].Count
		if top > 0 {
			length = min(length, top)
		}
		f.cursors[i] = fillCursor{next: total, free: uint32(length), parent: c.Tree.Parent(catalog.Category(i))}
		total += length
	}
	f.cursors[catalog.Root].parent = f.aboveRoot
	f.positions = make([]uint32, total)
	for i, counter := range f.cursors {
		lists[i].Positions = f.positions[counter.next:][:counter.free:counter.free]
	}
	return f
}

// fillByBranch fills the top level's category lists, and then from each of them those below it.
// One branch's category lists fit the cache, where all do not.
func (f *filler) fillByBranch(ranked []RankedProduct, selection []uint32) {
	branchOf := make([]catalog.Category, len(f.lists))
	var branches []catalog.Category
	for category := catalog.Root + 1; category < f.aboveRoot; category++ {
		parent := f.cursors[category].parent
		branchOf[category] = branchOf[parent]
		if parent == catalog.Root {
			branchOf[category] = category
			branches = append(branches, category)
		}
	}
	f.eachCategory(ranked, selection, func(position uint32, category catalog.Category, mayRepeat bool) {
		f.climb(position, branchOf[category], f.aboveRoot, mayRepeat)
	})
	parallel.Each(len(branches), func(_ *struct{}, i int) {
		f.eachCategory(ranked, f.lists[branches[i]].Positions,
			func(position uint32, category catalog.Category, mayRepeat bool) {
				if branchOf[category] == branches[i] {
					f.climb(position, category, branches[i], mayRepeat)
				}
			})
	})
}

func (f *filler) eachCategory(
	ranked []RankedProduct, selection []uint32, visit func(position uint32, category catalog.Category, mayRepeat bool),
) {
	var direct []catalog.Category
	eachSelected(ranked, selection, func(position uint32, product *RankedProduct) {
		direct = f.catalog.Categories(direct[:0], product.Membership)
		for i, category := range direct {
			visit(position, category, i > 0)
		}
	})
}

// climb puts a product on the category lists from a category up to, and without, one of its ancestors.
func (f *filler) climb(position uint32, category, ancestor catalog.Category, mayRepeat bool) {
	for category != ancestor {
		at := &f.cursors[category]
		// Where a list is full, or has the product by another of its categories, the same holds for its ancestors.
		if at.free == 0 || mayRepeat && int(at.free) < len(f.lists[category].Positions) &&
			f.positions[at.next-1] == position {
			return
		}
		f.positions[at.next] = position
		at.next++
		at.free--
		category = at.parent
	}
}

func eachSelected(ranked []RankedProduct, selection []uint32, visit func(position uint32, product *RankedProduct)) {
	for _, position := range selection {
		visit(position, &ranked[position])
	}
	if selection == nil {
		for position := range ranked {
			visit(uint32(position), &ranked[position])
		}
	}
}

// measure returns category lists with their volumes, and no positions yet.
func (r *Request) measure(ranked []RankedProduct, selection []uint32) []CategoryList {
	c := r.Catalog
	lists := make([]CategoryList, c.Tree.Len())
	// A product with one category is added there, and reaches the ancestors with that category's sum.
	// One with several must climb by itself, and mark its way so as to stand once in each.
	single := make([]Volume, len(lists))
	lastSeen := make([]uint32, len(lists))
	var direct []catalog.Category
	eachSelected(ranked, selection, func(position uint32, product *RankedProduct) {
		direct = c.Categories(direct[:0], product.Membership)
		if len(direct) == 1 {
			single[direct[0]].Add(r.VolumeOf(product.Units))
			return
		}
		for _, category := range direct {
			for ; lastSeen[category] != position+1; category = c.Tree.Parent(category) {
				lastSeen[category] = position + 1
				lists[category].Add(r.VolumeOf(product.Units))
			}
		}
	})
	for category := catalog.Category(len(lists) - 1); category != catalog.Root; category-- {
		lists[category].Add(single[category])
		single[c.Tree.Parent(category)].Add(single[category])
	}
	lists[catalog.Root].Add(single[catalog.Root])
	return lists
}
