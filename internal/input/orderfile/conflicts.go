package orderfile

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
)

// seenLines finds, within one file or request, two lines of one identity with different units or amounts.
// The ranking would take them for copies of one line, and count only one.
//
// Copies that differ in anything else are let through: a stream repeats a line when it is sent again, paid or
// cancelled.
// Several goroutines may use it. Its parts have a lock each, so that the goroutines seldom wait for each other.
type seenLines []struct {
	mutex sync.Mutex
	// byIdentity is keyed by a 64-bit hash. Among 100 million lines, two share one in one file of 3,600.
	byIdentity map[uint64]seenLine
}

// partsForAFile is the length of a file's seenLines. A message needs only one part, since one goroutine reads it.
const partsForAFile = 64

type seenLine struct{ valuesHash, line uint32 }

// check notes the lines of an event that is on the given line of its file. It returns a fault if one conflicts.
func (s seenLines) check(row *parsedRow, line int, isTable bool) *input.Error {
	event, items := &row.event, row.event.Items
	// Some exports zero a cancelled line's units.
	isZeroed := event.Type == order.Sale && event.Units == 0
	switch {
	case event.Type == order.State:
	case event.IsCumulative || isZeroed:
		return nil
	case event.Type == order.Sale || event.IsTakeBack():
		items = []order.Item{event.Item}
	}
	for i := range items {
		if otherLine, conflicts := s.add(hashIdentity(event, &items[i]), hashValues(event, &items[i]), line); conflicts {
			return conflictFault(event, &items[i], otherLine, line, isTable)
		}
	}
	return nil
}

func (s seenLines) add(identity uint64, valuesHash uint32, line int) (otherLine int, conflicts bool) {
	part := &s[identity%uint64(len(s))]
	part.mutex.Lock()
	defer part.mutex.Unlock()
	if other, isSeen := part.byIdentity[identity]; isSeen {
		return int(other.line), other.valuesHash != valuesHash
	}
	if part.byIdentity == nil {
		part.byIdentity = map[uint64]seenLine{}
	}
	part.byIdentity[identity] = seenLine{valuesHash, uint32(line)}
	return 0, false
}

// hashIdentity follows the ranking's rules for repeats. It also tells
// copies apart by what settles their conflict: a payment, a version or a cancel.
func hashIdentity(event *order.Event, item *order.Item) uint64 {
	hash := xxh3.HashStringSeed(event.Type.String(), uint64(event.Version))
	for _, text := range [...]string{event.Payment.String(), event.OrderID, item.ProductID, cmp.Or(item.LineID, "0")} {
		hash = xxh3.HashStringSeed(text, hash)
	}
	switch {
	case event.Cancelled:
		return xxh3.HashStringSeed("cancelled", hash)
	case !event.IsTakeBack():
		return hash
	}
	return hashSiblings(hash, event)
}

func hashValues(event *order.Event, item *order.Item) uint32 {
	units := item.Units
	if event.IsTakeBack() {
		units = max(units, -units)
	}
	return uint32(xxh3.HashStringSeed("amount", xxh3.HashStringSeed("units", uint64(units))+uint64(item.Amount)))
}

func conflictFault(event *order.Event, item *order.Item, otherLine, line int, isTable bool) *input.Error {
	what := fmt.Sprintf("order %q has two", input.Shorten(event.OrderID))
	if event.IsTakeBack() {
		what += " " + event.Type.String() + "s"
	} else {
		what += " lines"
	}
	if item.ProductID != "" {
		what += fmt.Sprintf(" of product %q", input.Shorten(order.LabelOf(item.ProductID)))
	}
	if item.LineID == "" || event.IsNumbered {
		what += " without a line id"
	} else {
		what += fmt.Sprintf(" with the line id %q", input.Shorten(item.LineID))
	}
	if otherLine != line {
		what += fmt.Sprintf(", here and on line %d,", otherLine)
	}
	advice := input.Errorf("Give each its own line_id, or list them as the items of one event. " +
		"To correct an order, send an order event with a higher version")
	switch {
	case event.IsTakeBack():
		advice = input.Errorf("Give each its own event_id")
	case isTable:
		advice = input.Errorf("Give each its own line id, or pass %v to have the rows numbered. "+
			"If they come from two exports, keep those in separate files", input.LeaveOut("line_id"))
	}
	return input.RowError(input.Fatal(input.Errorf("%s whose units or amounts differ, so only one would count. %v", what,
		advice)))
}

// readAndCheck reads a block of a table that has its own line ids.
func (r *rowReader) readAndCheck(lines seenLines) error {
	var row parsedRow
	for r.next(&row) {
		if fault := lines.check(&row, r.rows.Line(), true); fault != nil {
			r.rows.Refuse(fault)
		} else if err := r.send(&row); err != nil {
			return err
		}
	}
	return r.rows.Err()
}
