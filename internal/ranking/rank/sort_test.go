package rank

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// unsorted makes products of which most tie on a few units, and some have scores past 64 bits.
func unsorted(products int) (*Standings, []sortKey) {
	random := rand.New(rand.NewPCG(1, 1))
	s := &Standings{}
	for _, i := range random.Perm(products) {
		id := fmt.Sprintf("P%07d", i)
		units := int64(1 / (random.Float64() + 1e-6))
		part := &s.parts[intern.HashOf(id).Part()]
		part.ids.Add(id, intern.HashOf(id))
		part.entries = append(part.entries, Entry{Score: decimal.Widen(units / 2).Mul(1e17), Units: order.Units(units)})
	}
	var keys []sortKey
	s.each(func(ref intern.Ref, _ *Entry) { keys = append(keys, sortKey{ref: ref}) })
	return s, keys
}

func TestSortEqualsComparisonSort(t *testing.T) {
	s, keys := unsorted(50_000)
	want := slices.SortedFunc(slices.Values(keys), func(a, b sortKey) int { return s.compare(a.ref, b.ref) })
	if !slices.EqualFunc(s.sorted(&sortBuffers{}), want, func(a, b sortKey) bool { return a.ref == b.ref }) {
		t.Error("the orders differ")
	}
}

func BenchmarkSort(b *testing.B) {
	s, keys := unsorted(1_000_000)
	b.Run("brisk", func(b *testing.B) {
		for b.Loop() {
			s.sorted(&sortBuffers{})
		}
	})
	b.Run("slices", func(b *testing.B) {
		for b.Loop() {
			slices.SortFunc(slices.Clone(keys), func(a, b sortKey) int { return s.compare(a.ref, b.ref) })
		}
	})
}
