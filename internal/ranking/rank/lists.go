package rank

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

// List is one category's list.
type List struct {
	// Standings are those that the list is drawn from. Their View tells of a fallback.
	Standings *Standings
	// Total is the list's length before the top was cut.
	Total     int
	positions []uint32
	// Moves has an element for each item, in a list of movers.
	Moves []Move
}

// Item is one product in a list.
type Item struct {
	ID      string
	Product catalog.Product
	Units   order.Units
	Score   count.Score
}

// Len returns the number of items.
func (l *List) Len() int { return len(l.positions) }

// Items appends the items from rank start+1 to rank end.
func (l *List) Items(dst []Item, start, end int) []Item {
	// One short loop for each step through memory lets the cache misses of many items overlap.
	s := l.Standings
	positions := l.positions[start:end]
	base := len(dst)
	dst = slices.Grow(dst, len(positions))[:base+len(positions)]
	items := dst[base:]
	for i, position := range positions {
		items[i].Units = s.ranked[position].Units
	}
	for i, position := range positions {
		entry := s.entry(s.ranked[position].Ref)
		items[i].Product = entry.Product
		items[i].Score = entry.Score
	}
	for i, position := range positions {
		items[i].ID = s.id(s.ranked[position].Ref)
	}
	return dst
}

// RankOf returns a product's rank in a list of best sellers or new releases, or 0 if it is not there.
func (l *List) RankOf(id string) int {
	if entry := l.Standings.Find(id); entry != nil && entry.Reason == Ranked {
		return placeIn(l.positions, entry.position+1)
	}
	return 0
}

// placeIn returns the rank on a category list of the product whose position plus one
// is place. Both are 0 for a product that is not there.
func placeIn(positions []uint32, place uint32) int {
	if at, found := slices.BinarySearch(positions, place-1); found {
		return at + 1
	}
	return 0
}

// Best returns the best sellers, indexed by category. A top of 0 gives every rank.
func (r *Ranking) Best(top int) []List {
	byView := map[count.View][]CategoryList{}
	for _, view := range r.choices() {
		byView[view] = r.listByCategory(r.standings[view].ranked, nil, top)
	}
	lists := make([]List, r.Catalog.Tree.Len())
	for category := range lists {
		view := r.Choose(func(view count.View) Volume { return byView[view][category].Volume })
		chosen := &byView[view][category]
		lists[category] = List{Standings: r.standings[view], Total: chosen.Count, positions: chosen.Positions}
	}
	return lists
}

// Earlier returns every rank of the view that movers are measured from, indexed by category.
func (r *Ranking) Earlier() []List {
	standings := r.standings[r.EarlierView(r.Region)]
	var lists []List
	for _, own := range r.listByCategory(standings.ranked, nil, 0) {
		lists = append(lists, List{Standings: standings, Total: own.Count, positions: own.Positions})
	}
	return lists
}

// All yields each item with its rank.
func (l *List) All(yield func(rank int, item Item) bool) {
	const atOnce = 128
	var items []Item
	for start := 0; start < l.Len(); start += atOnce {
		items = l.Items(items[:0], start, min(start+atOnce, l.Len()))
		for i, item := range items {
			if !yield(start+i+1, item) {
				return
			}
		}
	}
}

// NewReleases returns the best sellers among the products released in the 30
// days up to the ranking's time, indexed by category.
func (r *Ranking) NewReleases(top int) []List {
	byStandings := map[*Standings][]CategoryList{}
	lists := r.Best(1)
	for category := range lists {
		s := lists[category].Standings
		if byStandings[s] == nil {
			recent := []uint32{}
			for position, product := range s.ranked {
				if r.IsNew(s.entry(product.Ref).Product) {
					recent = append(recent, uint32(position))
				}
			}
			byStandings[s] = r.listByCategory(s.ranked, recent, top)
		}
		chosen := &byStandings[s][category]
		lists[category].Total = chosen.Count
		lists[category].positions = chosen.Positions
	}
	return lists
}

// IsNew reports whether a product was released in the 30 days up to the request's time.
func (r *Request) IsNew(product catalog.Product) bool {
	from, until, isKnown := r.NewSpan(product)
	return isKnown && from <= r.At && r.At < until
}

// NewSpan returns the time from which a product is a new release, and that from which it is none any more.
func (r *Request) NewSpan(product catalog.Product) (from, until order.Time, isKnown bool) {
	from, isKnown = r.Catalog.Released(product)
	return from, from + order.Millis(board.NewReleaseAge) + 1, isKnown
}
