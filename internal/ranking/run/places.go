package run

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
)

// Place is a product's rank in one list.
type Place struct {
	List
	Rank int

	row row
}

// placer finds one product's places. Most are in one view, so it remembers where the product stands in the last.
type placer struct {
	view    *BoardView
	product Product

	ordering *ordering
	isRanked bool
	row      row
	cuts     cuts
}

// placeIn takes the list of one of the product's categories, or of an ancestor. The rank is 0 if the product is not in it.
func (p *placer) placeIn(list List) Place {
	place := Place{List: list}
	if o := place.ordering; o != p.ordering {
		p.ordering = o
		p.row, p.isRanked = o.find(p.product, p.view.Run.Edition.Catalog, (*table).find)
		if p.isRanked {
			p.cuts = o.cutsOf(p.row)
		}
	}
	if p.isRanked {
		place.row = p.row
		place.Rank = place.countWithin(p.cuts) + 1
	}
	return place
}

// appendCategories appends a product's categories and their ancestors: the broadest first, then by id.
func (s *BoardView) appendCategories(categories []catalog.Category, p Product) []catalog.Category {
	c := s.Run.Edition.Catalog
	var direct [8]catalog.Category
	for _, category := range c.Categories(direct[:0], c.Membership(p.Listed)) {
		for ; category != catalog.Root; category = c.Tree.Parent(category) {
			categories = append(categories, category)
		}
	}
	categories = append(categories, catalog.Root)
	slices.SortFunc(categories, c.Tree.Compare)
	return slices.Compact(categories)
}

// Places returns a product's ranks, in its categories and their ancestors: the broadest first, then by id.
func (s *BoardView) Places(p Product) (places []Place) {
	finder := placer{view: s, product: p}
	for _, category := range s.appendCategories(nil, p) {
		if place := finder.placeIn(s.Best(category)); place.Rank > 0 {
			places = append(places, place)
		}
	}
	return places
}

// BadgeRules say which ranks are worth a badge.
type BadgeRules struct {
	MaxRank, MinProducts int
	// MinBought is the fewest buyers that a badge tells of. With 0 it tells of none.
	MinBought int
}

// Badge returns a product's best rank: on a tie that in the broader category, then by id.
// A rank counts only if the product has the run's BadgeMinBuyers over the window of that list.
func (s *BoardView) Badge(p Product, rules BadgeRules) (best Place, found bool) {
	finder := placer{view: s, product: p}
	var buffer [16]catalog.Category
	// A parent's list has all of its child's products, unless it is over another window. So where the rank in a child is
	// too low, that in the parent is too, and the search of its longer list is saved.
	type categoryList struct {
		category catalog.Category
		ordering *ordering
	}
	tooLow := make([]categoryList, 0, len(buffer))
	lowest := rules.MaxRank
	for _, category := range slices.Backward(s.appendCategories(buffer[:0], p)) {
		list := s.Best(category)
		var place Place
		if !slices.Contains(tooLow, categoryList{category, list.ordering}) {
			place = finder.placeIn(list)
		}
		if place.Rank == 0 || place.Rank > lowest {
			tooLow = append(tooLow, categoryList{s.Run.Tree().Parent(category), list.ordering})
		} else if place.Len() >= rules.MinProducts && place.hasBuyers(s.Board.BadgeMinBuyers) &&
			s.Run.Tree().GivesBadges(category) {
			best = place
			found = true
			lowest = place.Rank
		}
	}
	return best, found
}

func (p *Place) hasBuyers(least int) bool {
	return least <= 1 || int(p.row.table.buyers.At(int(p.row.position))) >= least
}
