// Package sketch is a count-min sketch with a heap of candidates, for the most frequent of more keys than can be
// counted. It is pure: no clock and no I/O.
package sketch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// MaxCounters is 1 GiB of them.
const MaxCounters = 1 << 27

// Shape is the size of a sketch. Only sketches of one shape can be merged.
type Shape struct{ Rows, Width int }

// ShapeFor returns the shape in which an estimate is more than epsilon × all keys too high with a probability of at
// most delta.
func ShapeFor(epsilon, delta float64) (Shape, error) {
	if !(epsilon > 0 && epsilon < 1) {
		return Shape{}, errors.New("epsilon must be above 0 and below 1, such as 0.0001")
	}
	if !(delta >= 1e-12 && delta < 1) {
		return Shape{}, errors.New("delta must be at least 1e-12 and below 1, such as 0.01")
	}
	rows := math.Ceil(math.Log(1 / delta))
	width := math.Ceil(math.E / epsilon)
	if rows*width > MaxCounters {
		return Shape{}, fmt.Errorf("%.0f rows of %.0f counters are past the limit of 1 GiB; raise epsilon or delta", rows,
			width)
	}
	return Shape{Rows: max(int(rows), 1), Width: int(width)}, nil
}

// Bytes returns the memory of the counters.
func (s Shape) Bytes() int64 { return 8 * int64(s.Rows) * int64(s.Width) }

// MaxError returns how far too high an estimate may be, among so many keys.
// Errors are whole numbers, so it rounds down.
func MaxError(epsilon float64, total uint64) uint64 {
	return uint64(epsilon * float64(total) * (1 + 1e-12))
}

// Sketch counts keys in a fixed amount of memory. No estimate is ever too low.
type Sketch struct {
	Shape
	// Total counts all keys, repeats included.
	Total      uint64
	counters   []uint64
	candidates candidates
}

// New returns an empty sketch that remembers so many of the most frequent keys.
func New(shape Shape, keys int) *Sketch {
	return &Sketch{
		Shape:      shape,
		counters:   make([]uint64, shape.Rows*shape.Width),
		candidates: candidates{limit: keys, places: map[string]*candidate{}},
	}
}

// counter derives each row's place from two hashes, which keeps the bound (Kirsch and Mitzenmacher).
// They have no seed, so that any two sketches can be merged.
func (s *Sketch) counter(hash xxh3.Uint128, row int) *uint64 {
	column, _ := bits.Mul64(hash.Hi+uint64(row)*hash.Lo, uint64(s.Width))
	return &s.counters[row*s.Width+int(column)]
}

// Add counts a key once, and does not keep the string.
func (s *Sketch) Add(key string) {
	hash := xxh3.HashString128(key)
	estimate := uint64(math.MaxUint64)
	for row := range s.Rows {
		counter := s.counter(hash, row)
		*counter++
		estimate = min(estimate, *counter)
	}
	s.Total++
	s.candidates.offer(key, estimate)
}

// Estimate returns at least how often a key was added.
func (s *Sketch) Estimate(key string) uint64 {
	hash := xxh3.HashString128(key)
	estimate := uint64(math.MaxUint64)
	for row := range s.Rows {
		estimate = min(estimate, *s.counter(hash, row))
	}
	return estimate
}

// Merge adds sketches of the same shape, cell by cell, and then keeps the best of all their candidates.
func (s *Sketch) Merge(others ...*Sketch) {
	keys := s.candidates.keys(nil)
	for _, other := range others {
		for i, count := range other.counters {
			s.counters[i] += count
		}
		s.Total += other.Total
		keys = other.candidates.keys(keys)
	}
	s.replaceCandidates(keys)
}

// replaceCandidates replaces the candidates with the best of some keys.
func (s *Sketch) replaceCandidates(keys []string) {
	slices.Sort(keys)
	s.candidates = candidates{limit: s.candidates.limit, places: map[string]*candidate{}}
	for _, entry := range s.ranked(slices.Compact(keys)) {
		s.candidates.offer(entry.Key, entry.Estimate)
	}
}

// Entry is a key and its estimate.
type Entry struct {
	Key      string
	Estimate uint64
}

func (s *Sketch) ranked(keys []string) []Entry {
	entries := make([]Entry, len(keys))
	for i, key := range keys {
		entries[i] = Entry{Key: key, Estimate: s.Estimate(key)}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(b.Estimate, a.Estimate), strings.Compare(a.Key, b.Key))
	})
	return entries
}

// Top returns up to so many candidates: the highest estimate first, then by key.
func (s *Sketch) Top(count int) []Entry {
	entries := s.ranked(s.candidates.keys(nil))
	return entries[:min(count, len(entries))]
}
