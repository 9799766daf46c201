package run

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// deltaTask writes one table of a delta.
type deltaTask struct {
	delta    *Delta
	name     tableName
	request  *rank.Request
	partials []*count.PartialScores
	// families are the products that may have changed.
	families []*rank.Family

	buyers []uint64
}

// newRow is a row that is not in a table yet.
type newRow struct {
	Product
	totals
}

func (t *deltaTask) write(e *encoder, data *tableData) {
	previous := t.delta.Previous.ordering(t.name)
	data.reset(t.name)
	data.hasEnoughBuyers = !t.name.isMovers && t.request.HasEnoughBuyers(t.name.view, t.partials)
	hasChanged := data.hasEnoughBuyers != previous.hasEnoughBuyers() && t.name.view.Region != ""
	var rows []newRow
	for _, family := range t.families {
		next, isRanked := t.rowOf(family)
		old, wasRanked := previous.find(next.Product, t.request.Catalog, (*table).find)
		if isRanked && wasRanked && previous.totalsOf(old) == next.totals && !t.delta.changes(family.ID) {
			continue
		}
		if wasRanked {
			data.removed[old.table.level] = append(data.removed[old.table.level], old.position)
		}
		if isRanked {
			rows = append(rows, next)
		}
		hasChanged = hasChanged || wasRanked || isRanked
	}
	if !hasChanged {
		return
	}
	slices.SortFunc(rows, func(a, b newRow) int {
		if order := t.compareTotals(&a.totals, &b.totals); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	for i := range rows {
		data.add(e.keyOf(rows[i].Product), rows[i].totals)
	}
	for _, older := range previous.tables {
		data.above[older.level] = t.appendAbove(data.above[older.level], rows, previous, older)
		slices.Sort(data.removed[older.level])
	}
	e.write(data)
}

// changes reports whether the catalog has changed a product.
func (d *Delta) changes(id string) bool {
	_, found := slices.BinarySearch(d.ChangedProducts, id)
	return found
}

// rowOf returns the row that a product has now, and whether it belongs in the table.
func (t *deltaTask) rowOf(family *rank.Family) (_ newRow, isRanked bool) {
	entryIn := func(view count.View) (entry rank.Entry) {
		entry, t.buyers = t.request.EntryFrom(family, view, t.partials, t.buyers)
		return entry
	}
	next := newRow{Product: Product{ID: family.ID, Listed: family.Product}}
	if !t.name.isMovers {
		entry := entryIn(t.name.view)
		next.totals = totalsOf(&entry)
		return next, entry.Reason == rank.Ranked
	}
	entry := entryIn(t.request.MainView(t.name.view.Region))
	// This spares most products the look-up.
	if entry.Units < t.request.Board.MoversMinUnits {
		return next, false
	}
	next.totals = totalsOf(&entry)
	next.oldScore = entryIn(t.name.view).Score
	return next, t.request.IsMover(&entry, next.oldScore)
}

// compareTotals is the order of the table, but for ids, which settle ties.
func (t *deltaTask) compareTotals(a, b *totals) int {
	if t.name.isMovers {
		if order := rank.GainOf(b.score, b.oldScore).Compare(rank.GainOf(a.score, a.oldScore)); order != 0 {
			return order
		}
	}
	return cmp.Or(b.score.Cmp(a.score), cmp.Compare(b.units, a.units))
}

// appendAbove appends, for each of some sorted rows, how many rows of an older table come before it.
func (t *deltaTask) appendAbove(above []uint32, rows []newRow, o *ordering, older *table) []uint32 {
	start := 0
	for i := range rows {
		isBelow := func(offset int) bool {
			other := row{older, uint32(start + offset)}
			if order := t.compareTotals(&rows[i].totals, new(o.totalsOf(other))); order != 0 {
				return order < 0
			}
			return rows[i].ID <= other.id()
		}
		// The next row is mostly near the last, so the search looks ever further ahead.
		rest := len(older.keys) - start
		reach := 1
		for reach < rest && !isBelow(reach-1) {
			reach *= 4
		}
		start += sort.Search(min(reach, rest), isBelow)
		above = append(above, uint32(start))
	}
	return above
}
