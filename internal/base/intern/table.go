// Package intern gives ids small, dense numbers, in flat arrays without
// pointers. BenchmarkTable compares it with a Go map.
package intern

import (
	"math/bits"

	"github.com/brisk/brisk/internal/base/prefetch"
	"github.com/brisk/brisk/internal/base/stored"
)

// Parts is how many ways products are split by hash. A part's table fits the
// processor's cache, and parts are worked on side by side.
const Parts = 256

// MaxLen is the most ids that one Table holds.
const MaxLen = 1<<numberBits - 2

const (
	numberBits = 24
	numberMask = 1<<numberBits - 1
)

// Ref names an id among Parts tables: its part, and its number there.
type Ref uint32

// NoRef is the Ref of no id.
const NoRef = ^Ref(0)

// RefOf joins a part and a number.
func RefOf(part uint8, number uint32) Ref { return Ref(part)<<numberBits | Ref(number) }

// Part returns the table that holds the id.
func (r Ref) Part() uint8 { return uint8(r >> numberBits) }

// Number returns the id's number in its table.
func (r Ref) Number() uint32 { return uint32(r & numberMask) }

// Table numbers distinct ids from 0, in order of arrival. The zero value is
// empty and ready. It uses the low 32 bits of a Hash. Callers keep it within MaxLen.
type Table struct {
	ids Strings
	// Open addressing. A slot is 0, or 8 bits of the hash above the number plus one.
	slots []uint32
}

// Len returns the number of ids.
func (t *Table) Len() int { return t.ids.Len() }

// Size returns the number of bytes in all the ids.
func (t *Table) Size() int { return t.ids.Size() }

// At returns the id with the given number.
func (t *Table) At(number uint32) string { return t.ids.At(number) }

// Find returns an id's number, and whether the table has it.
func (t *Table) Find(id string, hash Hash) (uint32, bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	slot := *t.slotFor(id, uint32(hash))
	return slot&numberMask - 1, slot != 0
}

// Add returns an id's number, and whether the id is new.
func (t *Table) Add(id string, hash Hash) (number uint32, added bool) {
	// A slot must stay empty, or the search for an absent id would never end.
	if 4*(t.Len()+1) > 3*len(t.slots) {
		t.makeSlots(1)
	}
	slot := t.slotFor(id, uint32(hash))
	added = *slot == 0
	if added {
		t.ids.Append(id)
		*slot = uint32(hash)&^numberMask | uint32(t.Len())
	}
	return *slot&numberMask - 1, added
}

// Reserve makes room for count more ids of size bytes in all.
func (t *Table) Reserve(count, size int) {
	t.makeSlots(count)
	t.ids.Reserve(count, size)
}

// Reset empties the table and reserves room, in its old memory if that is enough.
// It spoils the ids that At has returned.
func (t *Table) Reset(count, size int) {
	t.ids.Reset()
	t.ids.Reserve(count, size)
	t.slots = Sized(t.slots, slotsFor(count))
	clear(t.slots)
}

// slotFor returns the slot that holds id, or the empty one where it belongs.
func (t *Table) slotFor(id string, hash uint32) *uint32 {
	slots := t.slots
	for at := hash; ; at++ {
		slot := &slots[at&uint32(len(slots)-1)]
		if *slot == 0 || *slot^hash <= numberMask && t.ids.At(*slot&numberMask-1) == id {
			return slot
		}
	}
}

func slotsFor(ids int) int { return 1 << bits.Len(uint(ids*4/3+1)) }

// makeSlots keeps the table at most three quarters full after count more ids.
func (t *Table) makeSlots(count int) {
	if (t.Len()+count)*4/3 < len(t.slots) {
		return
	}
	t.slots = make([]uint32, slotsFor(t.Len()+count))
	mask := uint32(len(t.slots) - 1)
	for number := range uint32(t.Len()) {
		hash := uint32(HashOf(t.ids.At(number)))
		at := hash & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = hash&^numberMask | (number + 1)
	}
}

// Store writes the table as three sections.
func (t *Table) Store(w *stored.Writer) {
	t.ids.Store(w)
	// A table that was reserved for more ids than came is stored without the spare slots.
	tight := Table{ids: t.ids, slots: t.slots}
	if len(t.slots) > slotsFor(t.Len()) {
		tight.slots = nil
		tight.makeSlots(0)
	}
	w.Section(stored.Bytes(tight.slots))
}

// Load makes the table a view of what Store wrote. It must not be added to.
func (t *Table) Load(sections *stored.Sections) {
	t.ids.Load(sections)
	t.slots = stored.Array[uint32](sections.Next())
}

// Prefetch starts loading the whole table, before many look-ups.
func (t *Table) Prefetch() {
	prefetch.All(t.slots)
	prefetch.All(t.ids.ends)
	prefetch.All(t.ids.text)
}
