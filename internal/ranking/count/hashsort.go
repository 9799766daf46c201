package count

import (
	"math/bits"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
)

// hashSorter sorts items whose order begins with a uniform hash, in linear
// time: the hash's top bits put each item at or near its place.
type hashSorter[T any] struct {
	sorted []T
	starts []uint32
}

// sort returns the items in order, in their own memory or the sorter's.
func (s *hashSorter[T]) sort(items []T, hash func(*T) uint64, compare func(a, b *T) int) []T {
	const few = 8
	if len(items) <= few {
		insertionSort(items, compare)
		return items
	}
	width := bits.Len(uint(len(items)))
	s.starts = zeroed(s.starts, 1<<width)
	s.sorted = intern.Sized(s.sorted, len(items))
	for i := range items {
		s.starts[hash(&items[i])>>(64-width)]++
	}
	startsOf(s.starts)
	for i := range items {
		next := &s.starts[hash(&items[i])>>(64-width)]
		s.sorted[*next] = items[i]
		*next++
	}
	var start uint32
	for _, end := range s.starts {
		if end-start > 2*few {
			slices.SortFunc(s.sorted[start:end], func(a, b T) int { return compare(&a, &b) })
		}
		start = end
	}
	insertionSort(s.sorted, compare)
	return s.sorted
}

func insertionSort[T any](items []T, compare func(a, b *T) int) {
	for i := 1; i < len(items); i++ {
		for j := i; j > 0 && compare(&items[j], &items[j-1]) < 0; j-- {
			items[j], items[j-1] = items[j-1], items[j]
		}
	}
}

// startsOf turns counts into the position where each group starts.
func startsOf(counts []uint32) {
	var start uint32
	for i, count := range counts {
		counts[i] = start
		start += count
	}
}
