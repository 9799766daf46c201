package rank

import (
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// ThinCategories follows a board's steps, and knows the categories that have had too few units in every step so far.
//
// Only those categories go on to the next step, so that step needs only their products. The lists of the thin
// categories are then still complete, and no other category reads that step. In a large shop this leaves out
// nearly all of the longer windows.
type ThinCategories struct {
	catalog  *catalog.Catalog
	fallback *board.Fallback
	// volume holds what each category has sold in the current step. Once that is enough, it stays as it is.
	volume []Volume
	// lastAdded is the number of the last product that each category was given, so that it gets none twice.
	lastAdded []uint32
	added     uint32
	// touched has each category that has been given a product, so that a region with few sales takes little time.
	touched []catalog.Category
}

// Reset makes every category thin, as it is before the request's first step.
func (t *ThinCategories) Reset(r *Request) {
	t.catalog = r.Catalog
	t.fallback = &r.Board.Fallback
	t.added = 0
	for _, category := range t.touched {
		t.volume[category] = Volume{}
		t.lastAdded[category] = 0
	}
	t.touched = t.touched[:0]
	t.volume = intern.Sized(t.volume, r.Catalog.Tree.Len())
	t.lastAdded = intern.Sized(t.lastAdded, r.Catalog.Tree.Len())
}

// Add counts a product that is ranked in the current step.
func (t *ThinCategories) Add(membership catalog.Membership, units order.Units) {
	t.added++
	var buffer [8]catalog.Category
	for _, category := range t.catalog.Categories(buffer[:0], membership) {
		// The ancestors of a category that has enough have enough too. The root is its own parent.
		for t.IsThin(category) && t.lastAdded[category] != t.added {
			if t.lastAdded[category] == 0 {
				t.touched = append(t.touched, category)
			}
			t.volume[category].AddProduct(units)
			t.lastAdded[category] = t.added
			category = t.catalog.Tree.Parent(category)
		}
	}
}

// AddAll counts every ranked product of a step.
func (t *ThinCategories) AddAll(s *Standings) {
	s.each(func(_ intern.Ref, entry *Entry) {
		if entry.Reason == Ranked {
			t.Add(entry.membership, entry.Units)
		}
	})
}

// EndStep prepares for the next step, and reports whether any category needs it.
func (t *ThinCategories) EndStep() (isAnyThin bool) {
	isAnyThin = len(t.touched) < len(t.volume) && !t.fallback.IsEnough(0, 0)
	for _, category := range t.touched {
		if t.IsThin(category) {
			t.volume[category] = Volume{}
			isAnyThin = true
		}
	}
	return isAnyThin
}

// IsThin reports whether a category has had too few units so far.
func (t *ThinCategories) IsThin(category catalog.Category) bool {
	return !t.fallback.IsEnough(t.volume[category].Units, t.volume[category].TopUnits)
}

// Needs reports whether a product stands in a thin category.
func (t *ThinCategories) Needs(membership catalog.Membership) bool {
	var buffer [8]catalog.Category
	// A thin category's descendants are thin too, so the product's own categories tell.
	for _, category := range t.catalog.Categories(buffer[:0], membership) {
		if t.IsThin(category) {
			return true
		}
	}
	return false
}
