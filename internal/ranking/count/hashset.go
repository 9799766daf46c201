package count

import (
	"math/bits"
	"slices"
)

// hashSet is a set of hashes that denies nearly every other with one look at a bit.
type hashSet struct {
	hashes []uint64
	bitmap []uint64
}

func (s *hashSet) reset(hashes []uint64) {
	s.hashes = append(s.hashes[:0], hashes...)
	s.build()
}

// add takes effect at the next settle.
func (s *hashSet) add(hash uint64) { s.hashes = append(s.hashes, hash) }

func (s *hashSet) build() {
	slices.Sort(s.hashes)
	s.hashes = slices.Compact(s.hashes)
	s.bitmap = zeroed(s.bitmap, 1<<bits.Len(uint(len(s.hashes))))
	for _, hash := range s.hashes {
		s.bitmap[hash>>6&uint64(len(s.bitmap)-1)] |= 1 << (hash & 63)
	}
}

func (s *hashSet) has(hash uint64) bool {
	return s.bitmap[hash>>6&uint64(len(s.bitmap)-1)]&(1<<(hash&63)) != 0 && s.search(hash)
}

func (s *hashSet) search(hash uint64) bool {
	_, found := slices.BinarySearch(s.hashes, hash)
	return found
}
