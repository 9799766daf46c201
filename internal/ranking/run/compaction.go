package run

import (
	"io"
	"slices"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
)

const (
	// The deltas of a run are of different classes by size, each sizeRatio times as large as the next.
	sizeRatio   = 8
	sizeClasses = 4
	// maxLevels has room for the base, a delta of each class, and the one that is being added.
	maxLevels = 1 + sizeClasses + 1
)

// sizeClass returns 0 for the largest deltas.
func sizeClass(size, baseSize int) (class int) {
	for class < sizeClasses-1 && size*sizeRatio <= baseSize {
		class++
		baseSize /= sizeRatio
	}
	return class
}

// firstToMerge returns the level from which the segments are written as one. A delta takes in each earlier one that is
// not of a larger class. So a run has few segments, and a row is written again only a few times for each class.
func (r *Run) firstToMerge() int {
	baseSize := r.segments[0].size
	level := len(r.segments) - 1
	size := r.own().size
	for level > 1 {
		earlier := r.segments[level-1].size
		// Merging can leave a delta smaller than it was taken for, so the classes alone do not bound the levels.
		if level <= sizeClasses && sizeClass(earlier, baseSize) < sizeClass(size, baseSize) {
			break
		}
		size += earlier
		level--
	}
	return level
}

// writeCompacted writes a run whose last delta is only in memory.
func (r *Run) writeCompacted(out io.Writer) error {
	level := r.firstToMerge()
	e := newEncoder(out, r.Manifest, r.segments[:level])
	for i := range e.contents.Boards {
		described := &e.contents.Boards[i]
		boardView, _ := r.View(described.Name, "")
		overall := boardView.ordering(boardView.OverallView()).summary()
		described.Products = overall.Count
		described.Unlisted = overall.unlisted
	}
	var names []tableName
	for name, o := range r.orderings {
		if o.tables[len(o.tables)-1].level >= level {
			names = append(names, name)
		}
	}
	parallel.EachInBackground(len(names), func(data *tableData, i int) {
		data.reset(names[i])
		r.mergeTables(data, level, e)
		e.write(data)
	})
	return e.close()
}

// mergeTables fills in one table with what the tables from some level on do to those below.
func (r *Run) mergeTables(data *tableData, level int, e *encoder) {
	o := r.ordering(data.name)
	data.hasEnoughBuyers = o.hasEnoughBuyers()
	kept := slices.DeleteFunc(slices.Clone(o.tables), func(t *table) bool { return t.level >= level })
	for next := range o.rowsFrom(level) {
		k := next.key()
		if from := next.table.segment; listedAs(k) == catalog.Unlisted || !r.Edition.Catalog.HasNumberOf(from.catalog, k) {
			k = e.keyOf(from.productOf(k, r.Edition.Catalog))
		}
		data.add(k, o.totalsOf(next))
		for _, t := range kept {
			data.above[t.level] = append(data.above[t.level], next.cutIn(t))
		}
	}
	for _, t := range o.tables[len(kept):] {
		for _, s := range t.removals {
			if lower := s.table.level; lower < level {
				data.removed[lower] = union(data.removed[lower], s.positions)
			}
		}
	}
}

// union merges sorted numbers into others, of which none is the same.
func union(sorted, more []uint32) []uint32 {
	old := len(sorted)
	sorted = append(sorted, more...)
	// Filling from the end overwrites nothing that is still to be read.
	for at := len(sorted) - 1; len(more) > 0; at-- {
		if last := more[len(more)-1]; old > 0 && sorted[old-1] > last {
			old--
			sorted[at] = sorted[old]
		} else {
			sorted[at] = last
			more = more[:len(more)-1]
		}
	}
	return sorted
}
