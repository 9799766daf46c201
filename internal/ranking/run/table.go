package run

import (
	"math/bits"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/prefetch"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// table is the rows that one segment adds to an ordering, in rank order, and those that it removes.
type table struct {
	segment *segment
	// level is the number of the segment's parents.
	level   int
	request *rank.Request
	// hasEnoughBuyers is of the whole view, as of this segment.
	hasEnoughBuyers bool

	keys                                 []key
	units, scoresLow, scoresHigh, buyers stored.Column
	// Only movers have old scores.
	oldScoresLow, oldScoresHigh stored.Column
	// above has, for each lower level, how many of that level's rows come before each row of this table.
	above [][]uint32

	all *subset
	// removals are rows of lower levels.
	removals []*subset
	// slots is open addressing over positions plus one.
	slots lazy[[]uint32]
}

// totals are what a row says of its product.
type totals struct {
	units order.Units
	score count.Score
	// buyers counts distinct buyers, as far as the board needs them.
	buyers int
	// oldScore is a mover's score of a day before.
	oldScore count.Score
}

func (t *table) totalsAt(position uint32) totals {
	i := int(position)
	return totals{
		units:  order.Units(t.units.At(i)),
		score:  count.Score{Hi: int64(t.scoresHigh.At(i)), Lo: t.scoresLow.At(i)},
		buyers: int(t.buyers.At(i)),
	}
}

func (t *table) oldScoreAt(position uint32) count.Score {
	return count.Score{Hi: int64(t.oldScoresHigh.At(int(position))), Lo: t.oldScoresLow.At(int(position))}
}

func slotOf(k key, slots []uint32) int {
	return int(uint64(k) * 0x9e3779b97f4a7c15 >> (65 - bits.Len(uint(len(slots)))))
}

func (t *table) makeSlots() *[]uint32 {
	slots := make([]uint32, 1<<bits.Len(uint(len(t.keys)*3/2+1)))
	for position, k := range t.keys {
		const ahead = 16
		if position+ahead < len(t.keys) {
			prefetch.At(&slots[slotOf(t.keys[position+ahead], slots)])
		}
		at := slotOf(k, slots)
		for slots[at] != 0 {
			at = (at + 1) & (len(slots) - 1)
		}
		slots[at] = uint32(position) + 1
	}
	return &slots
}

// find returns the position of a product's row.
func (t *table) find(k key) (position uint32, found bool) {
	if k == intern.NoRef {
		return 0, false
	}
	slots := *t.slots.get(t.makeSlots)
	at := slotOf(k, slots)
	for slots[at] != 0 && t.keys[slots[at]-1] != k {
		at = (at + 1) & (len(slots) - 1)
	}
	return slots[at] - 1, slots[at] != 0
}

// scan is find for a table that is not worth indexing.
func (t *table) scan(k key) (position uint32, found bool) {
	at := slices.Index(t.keys, k)
	return uint32(at), at >= 0
}

// row is a place in a table. The rows of all of an ordering's tables, removed or not, stand in one order: by their
// totals, and a newer one before an older one that is the same.
type row struct {
	table    *table
	position uint32
}

func (r row) key() key   { return r.table.keys[r.position] }
func (r row) id() string { return r.table.segment.idOf(r.key()) }

func (r row) precedes(other row) bool {
	switch {
	case r.table == other.table:
		return r.position < other.position
	case r.table.level > other.table.level:
		return r.table.above[other.table.level][r.position] <= other.position
	}
	return other.table.above[r.table.level][other.position] > r.position
}

// cutIn returns how many rows of a table come before this one.
func (r row) cutIn(t *table) uint32 {
	switch {
	case t == r.table:
		return r.position
	case t.level < r.table.level:
		return r.table.above[t.level][r.position]
	}
	return countBelow(t.above[r.table.level], r.position+1)
}

// countBelow returns how many of some sorted numbers are less than a limit.
func countBelow(sorted []uint32, limit uint32) uint32 {
	at, _ := slices.BinarySearch(sorted, limit)
	return uint32(at)
}
