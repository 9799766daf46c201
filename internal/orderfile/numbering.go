package orderfile

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/parallel"
)

// numbering gives ids to the rows of a table that has none, by counting the
// like rows before each. So identical rows are separate sales, while a second
// export of the same rows gets the same ids and adds nothing.
type numbering struct {
	turns parallel.Turns
	// seen is a set of 63-bit keys by open addressing, in 256 parts that grow one at a time.
	// Among 150 million rows, two keys collide in one file of 800. One row is
	// then numbered 1 for 0, which matters only if another export has that row too.
	seen   [256]keySet
	again  map[uint64]int
	warmed uint64
}

type keySet struct {
	slots []uint64
	count int
}

// waitingRow is a row that gets its number when its block's turn comes.
type waitingRow struct {
	parsedRow
	key     uint64
	earlier int
}

func (r *rowReader) readAndNumber(n *numbering) error {
	r.waiting = r.waiting[:0]
	for row := (waitingRow{}); r.next(&row.parsedRow); {
		if event := &row.event; r.needsOrders {
			row.key = r.hashContent(event)
		} else {
			row.key = hashSiblings(event)
		}
		r.waiting = append(r.waiting, row)
	}
	n.turns.Take(r.rows.Block, func() { n.number(r.waiting) })
	if err := r.rows.Err(); err != nil {
		return err
	}
	for i := range r.waiting {
		switch row := &r.waiting[i]; {
		case r.needsOrders && row.event.OrderID != "":
			row.event.OrderID = hex.EncodeToString(binary.BigEndian.AppendUint64(nil, row.key)) + "-" + strconv.Itoa(row.earlier)
		case row.event.ProductID != "":
			row.event.LineID = strconv.Itoa(row.earlier)
		}
		if err := r.send(&r.waiting[i].parsedRow); err != nil {
			return err
		}
	}
	return nil
}

// hashSiblings is the same for the rows that only a line id can tell apart. A return
// comes later than its order and in any company, so only its very likes may move its number.
func hashSiblings(event *order.Event) uint64 {
	key := xxh3.HashStringSeed(event.ProductID, xxh3.HashString(event.OrderID)+uint64(event.Type))
	switch {
	case event.Type == order.Sale:
		return key
	case event.EventID != "":
		return xxh3.HashStringSeed(event.EventID, key)
	}
	return xxh3.HashStringSeed("time", key+uint64(event.Time)) + xxh3.HashStringSeed("units", uint64(max(event.Units, -event.Units)))
}

// hashContent identifies a row by all that it says, however its product, time and
// units are spelled. It leaves out the status, which a later export may have changed.
func (r *rowReader) hashContent(event *order.Event) uint64 {
	sum := xxh3.HashStringSeed(event.ProductID, uint64(event.Time)) + xxh3.HashStringSeed("units", uint64(event.Units))
	for column, hash := range r.layout.headerHashes {
		if text := r.rows.Cell(column); text != "" && hash != 0 {
			sum += xxh3.HashStringSeed(text, hash)
		}
	}
	return sum
}

// contentHeaders returns the hash of each header whose cells hashContent takes as they are, and 0 for the others.
func (l *layout) contentHeaders() []uint64 {
	hashes, of := make([]uint64, len(l.table.Header)), l.columns.Of
	for column, name := range l.table.Header {
		hashes[column] = xxh3.HashString(cell.Key(name))
	}
	for _, column := range slices.Concat(of[productField], of[timeField], of[clockField], of[unitsField], of[statusField], of[cancelledField], of[returnedField]) {
		hashes[column] = 0
	}
	return hashes
}

func (n *numbering) number(rows []waitingRow) {
	// Loading every row's slot first lets the cache misses overlap.
	for i := range rows {
		if slots := n.seen[rows[i].key>>56].slots; len(slots) > 0 {
			n.warmed += slots[rows[i].key>>1&uint64(len(slots)-1)]
		}
	}
	for i := range rows {
		if key := rows[i].key; !n.seen[key>>56].add(key | 1) {
			if n.again == nil {
				n.again = map[uint64]int{}
			}
			n.again[key|1]++
			rows[i].earlier = n.again[key|1]
		}
	}
}

// add reports whether a key, which must not be 0, is new.
func (s *keySet) add(key uint64) bool {
	if s.count >= len(s.slots)*3/4 {
		old := s.slots
		s.slots, s.count = make([]uint64, max(2*len(old), 16)), 0
		for _, kept := range old {
			if kept != 0 {
				s.add(kept)
			}
		}
	}
	mask := uint64(len(s.slots) - 1)
	for at := key >> 1 & mask; s.slots[at] != key; at = (at + 1) & mask {
		if s.slots[at] == 0 {
			s.slots[at] = key
			s.count++
			return true
		}
	}
	return false
}
