package rank

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/ranking/count"
)

// The sort compares a product as a row of 64-bit words: score (two words) and
// units, inverted so that more comes first, then the id, 8 bytes a word. Each
// round sorts by one word, by radix, and leaves the ties to the next. Most
// products tie on a few units, where a comparison sort would chase two ids
// through memory twenty times each. BenchmarkSort compares them.
const (
	scoreHighWord = iota
	scoreLowWord
	unitsWord
	firstIDWord
)

type sortKey struct {
	word uint64
	ref  intern.Ref
	// units saves a visit to the entry, unless it is at its maximum.
	units uint32
}

func (s *Standings) word(key *sortKey, index int) uint64 {
	ref := key.ref
	switch index {
	case scoreHighWord:
		return ^uint64(s.entry(ref).Score.Hi)
	case scoreLowWord:
		return ^s.entry(ref).Score.Lo
	case unitsWord:
		if key.units < math.MaxUint32 {
			return ^uint64(key.units)
		}
		return ^uint64(s.entry(ref).Units)
	}
	var word [8]byte
	id := s.id(ref)
	copy(word[:], id[min(len(id), 8*(index-firstIDWord)):])
	return binary.BigEndian.Uint64(word[:])
}

// compare is the order of the lists: score, then units, then id.
func (s *Standings) compare(a, b intern.Ref) int {
	x := s.entry(a)
	y := s.entry(b)
	if order := cmp.Or(y.Score.Cmp(x.Score), cmp.Compare(y.Units, x.Units)); order != 0 {
		return order
	}
	return strings.Compare(s.id(a), s.id(b))
}

// A band is a range of scores, a quarter of a doubling wide. Scores spread over
// bands far more evenly than over their own top bits.
const bands = 4 * 128

// bandOf numbers bands from the highest. The score must not be negative.
func bandOf(score count.Score) int {
	top := score.Lo
	below := 0
	if score.Hi > 0 {
		top = uint64(score.Hi)
		below = 64
	}
	length := bits.Len64(top)
	return bands - 1 - ((below+length)<<2 | int(top<<(65-length)>>62))
}

// sortBuffers is the memory that a sort takes.
type sortBuffers struct{ keys, spare []sortKey }

// sorted returns the ranked products in the order of compare.
func (s *Standings) sorted(buffer *sortBuffers) []sortKey {
	// Each group of parts has a range of its own in every band.
	const groups = 16
	var next [groups][bands]int
	parallel.EachInBackground(groups, func(_ *struct{}, group int) {
		for part := group; part < intern.Parts; part += groups {
			for i := range s.parts[part].entries {
				if entry := &s.parts[part].entries[i]; entry.Reason == Ranked {
					next[group][bandOf(entry.Score)]++
				}
			}
		}
	})
	var starts [bands + 1]int
	for band := range bands {
		total := starts[band]
		for group := range next {
			next[group][band], total = total, total+next[group][band]
		}
		starts[band+1] = total
	}
	buffer.keys = intern.Sized(buffer.keys, starts[bands])
	buffer.spare = intern.Sized(buffer.spare, starts[bands])
	keys := buffer.keys
	spare := buffer.spare
	parallel.EachInBackground(groups, func(_ *struct{}, group int) {
		for part := group; part < intern.Parts; part += groups {
			for i := range s.parts[part].entries {
				if entry := &s.parts[part].entries[i]; entry.Reason == Ranked {
					at := &next[group][bandOf(entry.Score)]
					keys[*at] = sortKey{
						word:  ^entry.Score.Lo,
						ref:   intern.RefOf(uint8(part), uint32(i)),
						units: uint32(min(entry.Units, math.MaxUint32)),
					}
					*at++
				}
			}
		}
	})
	// The lowest bands are the largest, so they start first.
	parallel.EachInBackground(bands, func(_ *struct{}, i int) {
		band := bands - 1 - i
		if start, end := starts[band], starts[band+1]; band < bandOf(count.Score{Lo: math.MaxUint64}) {
			s.sort(keys[start:end], spare[start:end], scoreHighWord)
		} else if start < end {
			s.sortLoaded(keys[start:end], spare[start:end], scoreLowWord)
		}
	})
	return keys
}

// sort sorts keys by the given word, and each run of ties by the next.
func (s *Standings) sort(keys, spare []sortKey, word int) {
	const few = 12
	// Past the ids' ends every word is zero, though ids may still differ in trailing NULs.
	if len(keys) <= few || word > firstIDWord && keys[0].word == 0 {
		slices.SortFunc(keys, func(a, b sortKey) int { return s.compare(a.ref, b.ref) })
		return
	}
	for i := range keys {
		keys[i].word = s.word(&keys[i], word)
	}
	s.sortLoaded(keys, spare, word)
}

// sortLoaded is sort for keys that hold the word already.
func (s *Standings) sortLoaded(keys, spare []sortKey, word int) {
	var varying uint64
	for i := range keys {
		varying |= keys[i].word ^ keys[0].word
	}
	if varying != 0 {
		radixSort(keys, spare, varying)
	}
	for start, end := 0, 0; start < len(keys); start = end {
		for end < len(keys) && keys[end].word == keys[start].word {
			end++
		}
		if end-start > 1 {
			s.sort(keys[start:end], spare[start:end], word+1)
		}
	}
}

// radixSort sorts by word from the top bits down. varying has the bits in which any two keys differ.
func radixSort(keys, spare []sortKey, varying uint64) {
	const few = 32
	if len(keys) <= few {
		for i := 1; i < len(keys); i++ {
			for j := i; j > 0 && keys[j].word < keys[j-1].word; j-- {
				keys[j], keys[j-1] = keys[j-1], keys[j]
			}
		}
		return
	}
	shift := max(bits.Len64(varying)-8, 0)
	var ends [256]int32
	for i := range keys {
		ends[uint8(keys[i].word>>shift)]++
	}
	var start int32
	for digit, count := range ends {
		ends[digit] = start
		start += count
	}
	for _, key := range keys {
		next := &ends[uint8(key.word>>shift)]
		spare[*next] = key
		*next++
	}
	start = 0
	for _, end := range ends {
		varying = 0
		for i := start; i < end; i++ {
			keys[i] = spare[i]
			varying |= spare[i].word ^ spare[start].word
		}
		if varying != 0 {
			radixSort(keys[start:end], spare[start:end], varying)
		}
		start = end
	}
}
