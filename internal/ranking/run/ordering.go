package run

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// ordering is a run's ranked products of one view, or its movers: the rows of some tables, less those that are removed.
type ordering struct {
	// tables has the oldest first.
	tables []*table
	// subsets has the added and the removed rows of each table, and then any hidden ones.
	subsets  []*subset
	isMovers bool
	// at is the run's time.
	at order.Time

	all, newReleases index
}

// emptyOrdering stands for a view in which nothing is ranked, or that the caller may not read.
var emptyOrdering = &ordering{}

func (o *ordering) add(t *table) {
	o.tables = append(o.tables, t)
	o.subsets = append(o.subsets, t.all)
	o.subsets = append(o.subsets, t.removals...)
}

func (o *ordering) hasEnoughBuyers() bool {
	return len(o.tables) > 0 && o.tables[len(o.tables)-1].hasEnoughBuyers
}

func (o *ordering) totalsOf(r row) totals {
	found := r.table.totalsAt(r.position)
	if o.isMovers {
		found.oldScore = r.table.oldScoreAt(r.position)
	}
	return found
}

// search is table.find or table.scan.
type search func(*table, key) (position uint32, found bool)

// find returns a product's row, unless it has none that is shown.
func (o *ordering) find(p Product, in *catalog.Catalog, by search) (_ row, found bool) {
	// A table that adds a product's row removes the one before it, so only the newest can be shown.
	for _, t := range slices.Backward(o.tables) {
		if position, found := by(t, t.segment.keyOf(p, in)); found {
			return row{t, position}, o.shows(row{t, position})
		}
	}
	return row{}, false
}

// shows reports whether a row is neither removed nor hidden.
func (o *ordering) shows(r row) bool {
	for _, s := range o.subsets {
		if s.table != r.table {
			continue
		}
		if _, isListed := slices.BinarySearch(s.positions, r.position); isListed {
			return false
		}
	}
	return true
}

// summary leaves hidden products in.
func (o *ordering) summary() (sum summary) {
	for _, s := range o.subsets {
		switch own := s.summary.get(s.summarize); s.role {
		case added:
			sum.Add(own.Volume)
			sum.unlisted += own.unlisted
		case removed:
			sum.Subtract(own.Volume)
			sum.unlisted -= own.unlisted
		}
	}
	return sum
}

// overallRank returns a row's rank among all products, without deriving anything.
func (o *ordering) overallRank(r row) int {
	rank := 1
	for _, s := range o.subsets {
		if cut := r.cutIn(s.table); s.role == added {
			rank += int(cut)
		} else {
			rank -= int(countBelow(s.positions, cut))
		}
	}
	return rank
}

// rowsFrom yields the shown rows of the tables from some level on, in order, without deriving anything.
func (o *ordering) rowsFrom(level int) iter.Seq[row] {
	var m merger
	for _, s := range o.subsets {
		if s.table.level >= level {
			m.add(s, s.allPositions())
		}
	}
	return m.rows
}

// term is one subset's share of every category's list.
type term struct {
	*subset
	lists *rank.CategoryLists
}

// index is an ordering's terms for one kind of list, and knows whether readers want them.
type index struct {
	terms  lazy[[]term]
	isUsed atomic.Bool
	// usedAt is when the last run was made whose readers have used this index.
	usedAt atomic.Int64
}

func (x *index) noteUse() {
	// Loading first keeps the cores from contending.
	if !x.isUsed.Load() {
		x.isUsed.Store(true)
	}
}

// keepWarmFor is how long new runs derive an index ahead of its readers, after the last of those.
const keepWarmFor = 10 * time.Minute

// follow takes over from the same index of the run before, and reports whether it is likely to be used.
func (x *index) follow(previous *index, now order.Time) bool {
	usedAt := order.Time(previous.usedAt.Load())
	if previous.isUsed.Load() {
		usedAt = now
	}
	x.usedAt.Store(int64(usedAt))
	return usedAt > 0 && now-usedAt < order.Millis(keepWarmFor)
}

func (o *ordering) allTerms(each parallel.Runner) []term {
	return *o.all.terms.get(func() *[]term {
		terms := make([]term, len(o.subsets))
		// Whoever reads a list looks products up too, so the slots are made beside the lists.
		each(2*len(terms), func(_ *struct{}, task int) {
			if s := o.subsets[task/2]; task%2 == 0 {
				terms[task/2] = term{subset: s, lists: s.byCategory()}
			} else if s.role == added && !o.isMovers {
				s.table.slots.get(s.table.makeSlots)
			}
		})
		return &terms
	})
}

func (o *ordering) newReleaseTerms() []term {
	return *o.newReleases.terms.get(func() *[]term {
		terms := make([]term, len(o.subsets))
		for i, s := range o.subsets {
			terms[i] = term{subset: s, lists: s.newReleases(o.at)}
		}
		return &terms
	})
}

// warmLike derives what the readers of an ordering in an earlier run have used.
func (o *ordering) warmLike(previous *ordering, now order.Time, each parallel.Runner) {
	if o.all.follow(&previous.all, now) {
		o.allTerms(each)
	}
	if o.newReleases.follow(&previous.newReleases, now) {
		o.newReleaseTerms()
	}
}
