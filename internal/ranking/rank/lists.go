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
	s, positions, base := l.Standings, l.positions[start:end], len(dst)
	dst = slices.Grow(dst, len(positions))[:base+len(positions)]
	items := dst[base:]
	for i, position := range positions {
		items[i].Units = s.ranked[position].units
	}
	for i, position := range positions {
		entry := s.entry(s.ranked[position].ref)
		items[i].Product, items[i].Score = entry.Product, entry.Score
	}
	for i, position := range positions {
		items[i].ID = s.id(s.ranked[position].ref)
	}
	return dst
}

// RankOf returns a product's rank in a list of best sellers or new releases, or 0 if it is not there.
func (l *List) RankOf(id string) int { return rankAmong(l.positions, l.Standings.Find(id)) }

func rankAmong(positions []uint32, entry *Entry) int {
	if entry == nil || entry.Reason != Ranked {
		return 0
	}
	at, found := slices.BinarySearch(positions, entry.position)
	if !found {
		return 0
	}
	return at + 1
}

// Best returns the best sellers, indexed by category. A top of 0 gives every rank.
func (r *Ranking) Best(top int) []List {
	shelves := map[count.View][]shelf{}
	for _, view := range r.choices() {
		shelves[view] = r.standings[view].shelve(r.Catalog, nil, top)
	}
	lists := make([]List, r.Catalog.Tree.Len())
	for category := range lists {
		inRegion := func(region string) (count.View, *shelf) {
			view := r.mainView(region)
			if shelves[view][category].units < r.Board.Fallback.BelowUnits {
				view = r.fallbackView(region)
			}
			return view, &shelves[view][category]
		}
		view, chosen := inRegion(r.Region)
		if r.Region != "" && chosen.units < r.Board.RegionFallbackBelow {
			view, chosen = inRegion("")
		}
		lists[category] = List{Standings: r.standings[view], Total: chosen.count, positions: chosen.positions}
	}
	return lists
}

// NewReleases returns the best sellers among the products released in the 30
// days up to the ranking's time, indexed by category.
func (r *Ranking) NewReleases(top int) []List {
	since := r.At - order.Time(board.NewReleaseAge.Milliseconds())
	shelves := map[*Standings][]shelf{}
	lists := r.Best(1)
	for category := range lists {
		s := lists[category].Standings
		if shelves[s] == nil {
			recent := []uint32{}
			for position, product := range s.ranked {
				if at, known := r.Catalog.Released(s.entry(product.ref).Product); known && at >= since && at <= r.At {
					recent = append(recent, uint32(position))
				}
			}
			shelves[s] = s.shelve(r.Catalog, recent, top)
		}
		chosen := &shelves[s][category]
		lists[category].Total, lists[category].positions = chosen.count, chosen.positions
	}
	return lists
}
