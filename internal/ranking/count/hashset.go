package count

import (
	"math/bits"
	"slices"
)

// hashSet is a set of hashes that denies nearly every other with one look at a bit.
type hashSet struct {
	hashes []uint64
	marks  []uint64
}

func (s *hashSet) reset(hashes []uint64) {
	s.hashes = append(s.hashes[:0], hashes...)
	s.settle()
}

// add takes effect at the next settle.
func (s *hashSet) add(hash uint64) { s.hashes = append(s.hashes, hash) }

func (s *hashSet) settle() {
	slices.Sort(s.hashes)
	s.hashes = slices.Compact(s.hashes)
	s.marks = zeroed(s.marks, 1<<bits.Len(uint(len(s.hashes))))
	for _, hash := range s.hashes {
		s.marks[hash>>6&uint64(len(s.marks)-1)] |= 1 << (hash & 63)
	}
}

func (s *hashSet) has(hash uint64) bool {
	return s.marks[hash>>6&uint64(len(s.marks)-1)]&(1<<(hash&63)) != 0 && s.search(hash)
}

func (s *hashSet) search(hash uint64) bool {
	_, found := slices.BinarySearch(s.hashes, hash)
	return found
}
