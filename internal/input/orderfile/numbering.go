package orderfile

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
)

// numbering gives ids to the rows of a table that has none, by counting the
// like rows before each. So identical rows are separate sales, while a second
// export of the same rows gets the same ids and adds nothing.
//
// A run is the rows of one order that stand together, up to order.MaxItems. Within
// a run, like rows are counted in the order of compareSiblings, as JSON items are.
type numbering struct {
	turns parallel.Turns
	// seen is a set of 63-bit keys by open addressing, in 256 parts that grow one at a time.
	// Among 150 million rows, two keys collide in one file of 800. One row is
	// then numbered 1 for 0, which matters only if another export has that row too.
	seen   [256]keySet
	again  map[uint64]int
	warmed uint64

	// openRun holds the rows of the latest run, runOrder the hash of its order id, and runLength its length.
	openRun    []waitingRow
	runOrder   uint64
	runLength  int
	lastReader *rowReader
}

type keySet struct {
	slots []uint64
	count int
}

// waitingRow is a row that gets its number when its block's turn comes.
type waitingRow struct {
	parsedRow
	key, orderHash uint64
	earlier        int
	// startsRun is set on the first of an order's rows that stand together.
	startsRun bool
}

func (r *rowReader) readAndNumber(n *numbering) error {
	defer n.turns.Pass(r.rows.Block)
	r.waiting = r.waiting[:0]
	for row := (waitingRow{}); r.next(&row.parsedRow); {
		if event := &row.event; r.needsOrders {
			row.key = r.hashContent(event)
			row.orderHash = row.key
		} else {
			row.orderHash = xxh3.HashString(event.OrderID)
			row.key = hashSiblings(row.orderHash, event)
		}
		r.waiting = append(r.waiting, row)
	}
	var finished, whole []waitingRow
	n.turns.Take(r.rows.Block, func() {
		n.number(r.waiting)
		finished, whole = n.carryOver(r.waiting)
		n.lastReader = r
	})
	if err := r.rows.Err(); err != nil {
		return err
	}
	if err := r.sendNumbered(finished); err != nil {
		return err
	}
	return r.sendNumbered(whole)
}

// carryOver holds a block's last run back, since the next block may go on with it.
// It returns the run from earlier blocks that this one has finished, and the runs that lie wholly in this one.
func (n *numbering) carryOver(rows []waitingRow) (finished, whole []waitingRow) {
	first := len(rows)
	last := len(rows)
	for i := range rows {
		rows[i].startsRun = rows[i].orderHash != n.runOrder || n.runLength == order.MaxItems
		if rows[i].startsRun {
			n.runOrder = rows[i].orderHash
			n.runLength = 0
			first = min(first, i)
			last = i
		}
		n.runLength++
	}
	n.openRun = appendClones(n.openRun, rows[:first])
	if first == len(rows) {
		return nil, nil
	}
	finished = n.openRun
	n.openRun = appendClones(nil, rows[last:])
	return finished, rows[first:last]
}

// appendClones copies rows with their strings, which point into a block.
func appendClones(kept, rows []waitingRow) []waitingRow {
	for _, row := range rows {
		e := &row.event
		for _, text := range [...]*string{
			&e.OrderID, &e.EventID, &e.BuyerID, &e.Region, &e.ProductID, &e.LineID, &e.Currency,
		} {
			*text = strings.Clone(*text)
		}
		kept = append(kept, row)
	}
	return kept
}

// finish sends the table's last run, once every block has been read.
func (n *numbering) finish() error {
	if n.lastReader == nil {
		return nil
	}
	return n.lastReader.sendNumbered(n.openRun)
}

// sendNumbered gives whole runs their ids, and sends them.
func (r *rowReader) sendNumbered(rows []waitingRow) error {
	if !r.needsOrders {
		sortRuns(rows)
	}
	for i := range rows {
		switch row := &rows[i]; {
		case r.needsOrders && row.event.OrderID != "":
			row.event.OrderID = hex.EncodeToString(binary.BigEndian.AppendUint64(nil, row.key)) + "-" +
				strconv.Itoa(row.earlier)
		case row.event.ProductID != "":
			row.event.LineID = strconv.Itoa(row.earlier)
			row.event.IsNumbered = row.event.Type == order.Sale || row.event.IsTakeBack()
		}
		if err := r.send(&rows[i].parsedRow); err != nil {
			return err
		}
	}
	return nil
}

// sortRuns deals the numbers of the siblings in each run out again, so that it does not matter which came first.
func sortRuns(rows []waitingRow) {
	start, hasSiblings := 0, false
	for i := range rows {
		hasSiblings = hasSiblings || rows[i].earlier > 0
		if i+1 < len(rows) && !rows[i+1].startsRun {
			continue
		}
		if hasSiblings && i > start {
			sortSiblings(rows[start : i+1])
		}
		start = i + 1
		hasSiblings = false
	}
}

func sortSiblings(run []waitingRow) {
	sorted := make([]*waitingRow, len(run))
	for i := range run {
		sorted[i] = &run[i]
	}
	slices.SortStableFunc(sorted, func(a, b *waitingRow) int { return cmp.Compare(a.key, b.key) })
	for len(sorted) > 0 {
		count := 1
		for count < len(sorted) && sorted[count].key == sorted[0].key {
			count++
		}
		siblings := sorted[:count]
		lowest := sorted[0].earlier
		slices.SortStableFunc(siblings, func(a, b *waitingRow) int { return compareSiblings(&a.parsedRow, &b.parsedRow) })
		for i, row := range siblings {
			row.earlier = lowest + i
		}
		sorted = sorted[count:]
	}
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
		s.slots = make([]uint64, max(2*len(old), 16))
		s.count = 0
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
