package count

import (
	"math/bits"
	"slices"

	"github.com/brisk/brisk/internal/base/stored"
)

// hashIndex finds the rows of a table that may have a hash, for under 5 bytes a row.
//
// The low bits of a row's key choose a bucket of about eight rows. An entry of the bucket has the row's number above
// a tag, which is as many of the key's top bits as there is room for. So the entries of a bucket are sorted by row.
type hashIndex struct {
	// starts has where each bucket's entries start, and then where the last one's end.
	starts, entries []uint32
	tagBits         int
}

// noKey is the key of a row that is left out of an index.
const noKey = 0

// keyOf takes the low bits, since the top ones of an erased buyer's hash are zero.
func keyOf(hash uint64) uint32 { return max(uint32(hash), 1) }

func tagBitsFor(rows int) int { return 32 - bits.Len(uint(rows)) }

// newHashIndex takes the key of each row.
func newHashIndex(keys []uint32) hashIndex {
	x := hashIndex{starts: make([]uint32, 1<<bits.Len(uint(len(keys)/16))+1), tagBits: tagBitsFor(len(keys))}
	for _, key := range keys {
		if key != noKey {
			x.starts[x.bucketOf(key)]++
		}
	}
	var end uint32
	for bucket, count := range x.starts {
		end += count
		x.starts[bucket] = end
	}
	// Filling each bucket from its end leaves its start.
	x.entries = make([]uint32, end)
	for row, key := range slices.Backward(keys) {
		if key != noKey {
			start := &x.starts[x.bucketOf(key)]
			*start--
			x.entries[*start] = uint32(row)<<x.tagBits | x.tagOf(key)
		}
	}
	return x
}

func (x *hashIndex) bucketOf(key uint32) uint32 { return key & uint32(len(x.starts)-2) }
func (x *hashIndex) tagOf(key uint32) uint32    { return key >> (32 - x.tagBits) }

// each visits the rows from start to end that have a hash, and a few that do not.
func (x *hashIndex) each(hash uint64, start, end int, visit func(row int)) {
	key := keyOf(hash)
	bucket := x.bucketOf(key)
	entries := x.entries[x.starts[bucket]:x.starts[bucket+1]]
	first, _ := slices.BinarySearch(entries, uint32(start)<<x.tagBits)
	for _, entry := range entries[first:] {
		row := int(entry >> x.tagBits)
		if row >= end {
			return
		}
		if entry == uint32(row)<<x.tagBits|x.tagOf(key) {
			visit(row)
		}
	}
}

func (x *hashIndex) store(w *stored.Writer) {
	w.Section(stored.Bytes(x.starts))
	w.Section(stored.Bytes(x.entries))
}

func loadHashIndex(sections *stored.Sections, rows int) hashIndex {
	x := hashIndex{tagBits: tagBitsFor(rows)}
	x.starts = stored.Array[uint32](sections.Next())
	x.entries = stored.Array[uint32](sections.Next())
	return x
}
