package intern

import (
	"math/bits"

	"github.com/brisk/brisk/internal/base/prefetch"
)

// Filter remembers a set of ids in about a byte each. It never denies an id
// that it was given, and wrongly admits about one other in sixteen.
type Filter struct {
	words []uint64
	shift int
}

// NewFilter returns an empty filter for about so many ids.
func NewFilter(ids int) *Filter {
	width := max(bits.Len(uint(ids/16)), 8)
	return &Filter{words: make([]uint64, 1<<width), shift: 64 - width}
}

func bitsOf(hash Hash) uint64 { return 1<<(hash&63) | 1<<(hash>>6&63) }

// Add adds an id. Goroutines may add at once if no two have ids of the same part.
func (f *Filter) Add(hash Hash) { f.words[hash>>f.shift] |= bitsOf(hash) }

// Prefetch starts loading what MayHave will need.
func (f *Filter) Prefetch(hash Hash) { prefetch.At(&f.words[hash>>f.shift]) }

// MayHave reports whether the id may have been added.
func (f *Filter) MayHave(hash Hash) bool { return ^f.words[hash>>f.shift]&bitsOf(hash) == 0 }
