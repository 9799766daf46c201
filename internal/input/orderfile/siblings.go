package orderfile

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
)

// Siblings are an order's lines that only a line id can tell apart. Those without
// one are numbered from 0, in the same way whether they are rows or items.

// hashSiblings is the same for siblings. A return comes later than its order
// and in any company, so only its very likes may move its number.
func hashSiblings(orderHash uint64, event *order.Event) uint64 {
	key := xxh3.HashStringSeed(event.ProductID, orderHash+uint64(event.Type))
	switch {
	case event.Type == order.Sale:
		return key
	case event.EventID != "":
		return xxh3.HashStringSeed(event.EventID, key)
	}
	units := max(event.Units, -event.Units)
	return xxh3.HashStringSeed("time", key+uint64(event.Time)) + xxh3.HashStringSeed("units", uint64(units))
}

// compareSiblings gives siblings an order that does not depend on their places. It is also the order in which
// the ranking prefers copies of one line.
// So where a later copy of an order has gained a line, its numbering wins whole.
func compareSiblings(a, b *parsedRow) int {
	if a.event.Time != b.event.Time {
		return cmp.Compare(a.event.Time, b.event.Time)
	}
	if byItem := compareItems(&a.event.Item, &b.event.Item); byItem != 0 {
		return byItem
	}
	// Of equal lines, those that have gone back come first, so that each copy takes back the same one.
	return cmp.Compare(b.unitsBack(), a.unitsBack())
}

func compareItems(a, b *order.Item) int {
	if a.Units != b.Units {
		return cmp.Compare(a.Units, b.Units)
	}
	return cmp.Compare(a.Amount, b.Amount)
}

func (row *parsedRow) unitsBack() order.Units {
	if row.takenBack {
		return row.event.Units
	}
	return row.returned
}

// numberItems gives a line id to each of one object's events that is about a product and has none.
func numberItems(rows []parsedRow) {
	siblings := map[uint64][]*parsedRow{}
	for i := range rows {
		if event := &rows[i].event; event.ProductID != "" && event.Type != order.Remark {
			key := hashSiblings(xxh3.HashString(event.OrderID), event)
			siblings[key] = append(siblings[key], &rows[i])
		}
	}
	for _, group := range siblings {
		numberGroup(group)
	}
}

// numberGroup passes over the numbers that some of the siblings have as their own ids.
func numberGroup(group []*parsedRow) {
	own := map[string]bool{}
	for _, row := range group {
		if row.event.LineID != "" {
			own[row.event.LineID] = true
		}
	}
	slices.SortStableFunc(group, compareSiblings)
	next := 0
	for _, row := range group {
		if row.event.LineID != "" {
			continue
		}
		for own[strconv.Itoa(next)] {
			next++
		}
		row.event.LineID = strconv.Itoa(next)
		row.event.IsNumbered = len(own) == 0
		next++
	}
}

// numberStateItems is numberItems for the items of an order's whole state.
func numberStateItems(items []order.Item) {
	rows := make([]parsedRow, len(items))
	for i := range items {
		rows[i].event.Item = items[i]
	}
	numberItems(rows)
	for i := range items {
		items[i].LineID = rows[i].event.LineID
	}
}
