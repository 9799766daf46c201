package intern

import "math/bits"

// Index finds the numbers of some distinct Strings. It uses the low 32 bits of a Hash. The zero value finds none.
type Index struct {
	// Open addressing. A slot is 0, or 8 bits of the hash above the number plus one.
	slots []uint32
}

// IsEmpty reports whether the index has never had room made.
func (x *Index) IsEmpty() bool { return len(x.slots) == 0 }

// Find returns an id's number, and whether it is among the ids.
func (x *Index) Find(ids *Strings, id string, hash Hash) (uint32, bool) {
	if len(x.slots) == 0 {
		return 0, false
	}
	slot := *x.slotFor(ids, id, uint32(hash))
	return slot&numberMask - 1, slot != 0
}

// Add appends an id to the ids, unless it is among them. It returns its number, and whether it is new.
func (x *Index) Add(ids *Strings, id string, hash Hash) (number uint32, added bool) {
	// A slot must stay empty, or the search for an absent id would never end.
	if 4*(ids.Len()+1) > 3*len(x.slots) {
		x.MakeRoom(ids, 1)
	}
	slot := x.slotFor(ids, id, uint32(hash))
	added = *slot == 0
	if added {
		ids.Append(id)
		*slot = uint32(hash)&^numberMask | uint32(ids.Len())
	}
	return *slot&numberMask - 1, added
}

// slotFor returns the slot that holds id, or the empty one where it belongs.
func (x *Index) slotFor(ids *Strings, id string, hash uint32) *uint32 {
	slots := x.slots
	for at := hash; ; at++ {
		slot := &slots[at&uint32(len(slots)-1)]
		if *slot == 0 || *slot^hash <= numberMask && ids.At(*slot&numberMask-1) == id {
			return slot
		}
	}
}

func slotsFor(ids int) int { return 1 << bits.Len(uint(ids*4/3+1)) }

// MakeRoom keeps the index at most three quarters full after count more ids. An empty index then has all the ids.
func (x *Index) MakeRoom(ids *Strings, count int) {
	if (ids.Len()+count)*4/3 < len(x.slots) {
		return
	}
	x.slots = make([]uint32, slotsFor(ids.Len()+count))
	mask := uint32(len(x.slots) - 1)
	for number := range uint32(ids.Len()) {
		hash := uint32(HashOf(ids.At(number)))
		at := hash & mask
		for x.slots[at] != 0 {
			at = (at + 1) & mask
		}
		x.slots[at] = hash&^numberMask | (number + 1)
	}
}
