// Package intern gives ids small, dense numbers, in flat arrays without
// pointers. BenchmarkTable compares it with a Go map.
package intern

import (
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
// empty and ready. Callers keep it within MaxLen.
type Table struct {
	ids   Strings
	index Index
}

// Len returns the number of ids.
func (t *Table) Len() int { return t.ids.Len() }

// Size returns the number of bytes in all the ids.
func (t *Table) Size() int { return t.ids.Size() }

// At returns the id with the given number.
func (t *Table) At(number uint32) string { return t.ids.At(number) }

// Find returns an id's number, and whether the table has it.
func (t *Table) Find(id string, hash Hash) (uint32, bool) { return t.index.Find(&t.ids, id, hash) }

// Add returns an id's number, and whether the id is new.
func (t *Table) Add(id string, hash Hash) (number uint32, added bool) {
	return t.index.Add(&t.ids, id, hash)
}

// Reserve makes room for count more ids of size bytes in all.
func (t *Table) Reserve(count, size int) {
	t.index.MakeRoom(&t.ids, count)
	t.ids.Reserve(count, size)
}

// Reset empties the table and reserves room, in its old memory if that is enough.
// It spoils the ids that At has returned.
func (t *Table) Reset(count, size int) {
	t.ids.Reset()
	t.ids.Reserve(count, size)
	t.index.slots = Sized(t.index.slots, slotsFor(count))
	clear(t.index.slots)
}

// Store writes the table as three sections.
func (t *Table) Store(w *stored.Writer) {
	t.ids.Store(w)
	// A table that was reserved for more ids than came is stored without the spare slots.
	tight := t.index
	if len(t.index.slots) > slotsFor(t.Len()) {
		tight.slots = nil
		tight.MakeRoom(&t.ids, 0)
	}
	w.Section(stored.Bytes(tight.slots))
}

// Load makes the table a view of what Store wrote. It must not be added to.
func (t *Table) Load(sections *stored.Sections) {
	t.ids.Load(sections)
	t.index.slots = stored.Array[uint32](sections.Next())
}

// Prefetch starts loading the whole table, before many look-ups.
func (t *Table) Prefetch() {
	prefetch.All(t.index.slots)
	prefetch.All(t.ids.ends)
	prefetch.All(t.ids.text)
}
