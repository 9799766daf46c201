package run

import (
	"iter"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// List is one category's list.
type List struct {
	Category catalog.Category
	// View tells of a fallback.
	View count.View

	of       *BoardView
	ordering *ordering
	terms    []term
	// volume has the hidden products too, and length does not.
	volume rank.Volume
	length int
}

// Item is one product in a list.
type Item struct {
	Product
	Rank  int
	Units order.Units
	Score count.Score

	row row
}

func (l *List) setTerms(terms []term) {
	l.terms = terms
	l.volume = rank.Volume{}
	hiddenProducts := 0
	for _, t := range terms {
		switch own := t.lists.Of(l.Category); t.role {
		case added:
			l.volume.Add(own.Volume)
		case removed:
			l.volume.Subtract(own.Volume)
		case hidden:
			hiddenProducts += own.Count
		}
	}
	l.length = l.volume.Count - hiddenProducts
}

// Len returns the number of items.
func (l *List) Len() int { return l.length }

// Items yields the items from rank start+1 to rank end, as far as there are any.
func (l *List) Items(start, end int) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for rank, r := range l.rows(start, end) {
			if !yield(l.of.Run.itemOf(r, rank)) {
				return
			}
		}
	}
}

// rows is Items for their ranks and rows alone.
func (l *List) rows(start, end int) iter.Seq2[int, row] {
	return func(yield func(int, row) bool) {
		if start >= min(end, l.length) {
			return
		}
		var m merger
		for _, t := range l.terms {
			m.add(t.subset, t.lists.Of(l.Category).Positions)
		}
		// Walking past a few rows is quicker than a search in each table.
		const worthSearching = 200
		rank := 0
		if start > worthSearching || len(l.terms) == 1 {
			m.skipTo(func(r row) bool { return l.countBefore(r) >= start })
			rank = start
		}
		for r := range m.rows {
			rank++
			if rank > start && !yield(rank, r) || rank == end {
				return
			}
		}
	}
}

// Item returns the item at rank i+1, which must be there.
func (l *List) Item(i int) Item {
	for item := range l.Items(i, i+1) {
		return item
	}
	panic("run: a rank past the end of a list")
}

// cuts has, for each level, how many of its rows come before some row.
type cuts [maxLevels]uint32

func (o *ordering) cutsOf(r row) (c cuts) {
	for _, t := range o.tables {
		c[t.level] = r.cutIn(t)
	}
	return c
}

// countBefore returns how many of the list's items come before a row, which need not be one of them.
func (l *List) countBefore(r row) int { return l.countWithin(l.ordering.cutsOf(r)) }

func (l *List) countWithin(c cuts) (count int) {
	for _, t := range l.terms {
		within := int(countBelow(t.lists.Of(l.Category).Positions, c[t.table.level]))
		if t.role == added {
			count += within
		} else {
			count -= within
		}
	}
	return count
}

// RankOf returns a product's rank, or 0 if it is not in the list.
func (l *List) RankOf(p Product) int {
	r, found := l.ordering.find(p, l.of.Run.Edition.Catalog, (*table).find)
	if !found || !l.has(r) {
		return 0
	}
	return l.countBefore(r) + 1
}

// has takes a row that is shown.
func (l *List) has(r row) bool {
	for _, t := range l.terms {
		if t.subset == r.table.all {
			_, found := slices.BinarySearch(t.lists.Of(l.Category).Positions, r.position)
			return found
		}
	}
	return false
}

// Move returns how an item of a list of movers has risen.
func (l *List) Move(item *Item) rank.Move {
	earlier := l.of.listIn(l.of.Request.EarlierView(l.View.Region), l.Category)
	now := l.of.listIn(l.View, l.Category)
	return rank.Move{
		Gain:    rank.GainOf(item.Score, item.row.table.oldScoreAt(item.row.position)),
		OldRank: earlier.RankOf(item.Product),
		NewRank: now.RankOf(item.Product),
	}
}

// Entry returns all that the list says of one of its items.
func (l *List) Entry(item Item) Entry {
	entry := l.ordering.entryOf(item.row, item.Rank)
	if l.ordering.isMovers {
		entry.Move = l.Move(&item)
	}
	return entry
}
