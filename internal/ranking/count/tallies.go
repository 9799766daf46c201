package count

import (
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// Tallies holds the products of one part that have net lines in a view. Nothing
// is qualified or cut yet, since the ranker may have to add some together.
//
// Those of a Stack can be searched, and changed in place. Those of RollUp are in the order of their ids, and can be
// searched too.
type Tallies struct {
	IDs    intern.Strings
	Scores []Score
	Units  []order.Units
	// buyerSpans has, for each product, where its buyers start above 16 bits of their number.
	// It is empty unless the board asks for several buyers.
	buyerSpans []uint64
	buyers     []uint64
	// index is made by copyWithRoom.
	index intern.Index
}

const buyerCountBits = 16

// Buyers returns up to the board's BuyersToCount of product i's buyer hashes.
func (t *Tallies) Buyers(i uint32) []uint64 {
	if len(t.buyerSpans) == 0 {
		return nil
	}
	span := t.buyerSpans[i]
	return t.buyers[span>>buyerCountBits:][:uint16(span):uint16(span)]
}

// Find returns the number of a product.
func (t *Tallies) Find(id string, hash intern.Hash) (number uint32, found bool) {
	if !t.index.IsEmpty() {
		return t.index.Find(&t.IDs, id, hash)
	}
	at, found := searchID(&t.IDs, 0, id)
	return uint32(at), found
}

// totalAt returns a total whose buyers lie in the tallies.
func (t *Tallies) totalAt(i uint32) total {
	return total{score: t.Scores[i], units: t.Units[i], buyers: t.Buyers(i)}
}

// totalOf is totalAt for an id. A product that is not there has zeros.
func (t *Tallies) totalOf(id string) total {
	if number, found := t.Find(id, intern.HashOf(id)); found {
		return t.totalAt(number)
	}
	return total{}
}

func (t *total) equals(other *total) bool {
	return t.units == other.units && t.score == other.score && slices.Equal(t.buyers, other.buyers)
}

// reserve makes room for so many products, whose ids have size bytes.
func (t *Tallies) reserve(count, size int) {
	t.IDs.Reserve(count, size)
	t.Scores = make([]Score, 0, count)
	t.Units = make([]order.Units, 0, count)
}

func (t *Tallies) add(id string, total *total, withBuyers bool) {
	t.IDs.Append(id)
	t.addTotal(total, withBuyers)
}

func (t *Tallies) addTotal(total *total, withBuyers bool) {
	t.Scores = append(intern.Room(t.Scores, 1), total.score)
	t.Units = append(intern.Room(t.Units, 1), total.units)
	if withBuyers {
		t.buyerSpans = append(intern.Room(t.buyerSpans, 1), t.appendBuyers(total.buyers))
	}
}

func (t *Tallies) appendBuyers(buyers []uint64) (span uint64) {
	span = uint64(len(t.buyers))<<buyerCountBits | uint64(len(buyers))
	t.buyers = append(intern.Room(t.buyers, len(buyers)), buyers...)
	return span
}

// apply gives each of the changed products its new total. One whose total has gone keeps its place, with zeros.
func (t *Tallies) apply(changes *Tallies) {
	count := changes.IDs.Len()
	if cap(t.Scores)-len(t.Scores) < count || cap(t.buyers)-len(t.buyers) < len(changes.buyers) {
		*t = t.copyWithRoom(changes)
	}
	withBuyers := len(changes.buyerSpans) > 0
	for i := range uint32(count) {
		id := changes.IDs.At(i)
		next := changes.totalAt(i)
		if number, isNew := t.index.Add(&t.IDs, id, intern.HashOf(id)); isNew {
			t.addTotal(&next, withBuyers)
		} else {
			t.replace(number, &next)
		}
	}
}

func (t *Tallies) replace(number uint32, next *total) {
	t.Scores[number] = next.score
	t.Units[number] = next.units
	switch old := t.Buyers(number); {
	case len(old) == len(next.buyers):
		copy(old, next.buyers)
	default:
		t.buyerSpans[number] = t.appendBuyers(next.buyers)
	}
}

// copyWithRoom returns a copy that has room for some changes, and for a sixteenth more. Doubling, as append does,
// would double the memory of a server. The copy lacks the buyers that changes have replaced.
func (t *Tallies) copyWithRoom(changes *Tallies) (copied Tallies) {
	room := func(used, needed int) int { return used + used/16 + needed }
	count := t.IDs.Len()
	copied.reserve(room(count, changes.IDs.Len()), room(t.IDs.Size(), changes.IDs.Size()))
	if count > 0 {
		copied.IDs.AppendRange(&t.IDs, 0, count)
		copied.index.MakeRoom(&copied.IDs, changes.IDs.Len())
	}
	copied.Scores = append(copied.Scores, t.Scores...)
	copied.Units = append(copied.Units, t.Units...)
	if len(t.buyerSpans)+len(changes.buyerSpans) == 0 {
		return copied
	}
	buyers := 0
	for _, span := range t.buyerSpans {
		buyers += int(uint16(span))
	}
	copied.buyers = make([]uint64, 0, room(buyers, len(changes.buyers)))
	copied.buyerSpans = make([]uint64, count, cap(copied.Scores))
	for i := range uint32(count) {
		copied.buyerSpans[i] = copied.appendBuyers(t.Buyers(i))
	}
	return copied
}

// take returns a copy with little spare room, and empties t.
func (t *Tallies) take() Tallies {
	copied := t.copyWithRoom(&Tallies{})
	t.IDs.Reset()
	t.Scores = t.Scores[:0]
	t.Units = t.Units[:0]
	t.buyers = t.buyers[:0]
	t.buyerSpans = t.buyerSpans[:0]
	return copied
}
