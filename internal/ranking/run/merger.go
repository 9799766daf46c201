package run

import "sort"

// cursor is the rest of some rows of one table.
type cursor struct {
	table     *table
	positions []uint32
}

func (c *cursor) head() row { return row{c.table, c.positions[0]} }

// merger goes through the rows of several tables in their one order, and passes over those that are left out.
type merger struct {
	// added has a cursor for each table. Every row in leftOut is also in one of those.
	added, leftOut []cursor
}

func (m *merger) add(s *subset, positions []uint32) {
	switch c := (cursor{table: s.table, positions: positions}); {
	case len(positions) == 0:
	case s.role == added:
		m.added = append(m.added, c)
	default:
		m.leftOut = append(m.leftOut, c)
	}
}

// rows uses the merger up.
func (m *merger) rows(yield func(row) bool) {
	for {
		var first *cursor
		for i := range m.added {
			if c := &m.added[i]; len(c.positions) > 0 && (first == nil || c.head().precedes(first.head())) {
				first = c
			}
		}
		if first == nil {
			return
		}
		next := first.head()
		first.positions = first.positions[1:]
		if !m.takeIfLeftOut(next) && !yield(next) {
			return
		}
	}
}

func (m *merger) takeIfLeftOut(r row) bool {
	for i := range m.leftOut {
		if c := &m.leftOut[i]; len(c.positions) > 0 && c.head() == r {
			c.positions = c.positions[1:]
			return true
		}
	}
	return false
}

// skipTo drops, of each table's rows, those before the first that passes a test. The test must pass from some row on.
func (m *merger) skipTo(isWanted func(row) bool) {
	for i := range m.added {
		c := &m.added[i]
		skipped := sort.Search(len(c.positions), func(i int) bool { return isWanted(row{c.table, c.positions[i]}) })
		if skipped == 0 {
			continue
		}
		for j := range m.leftOut {
			if other := &m.leftOut[j]; other.table == c.table {
				other.positions = other.positions[countBelow(other.positions, c.positions[skipped-1]+1):]
			}
		}
		c.positions = c.positions[skipped:]
	}
}
