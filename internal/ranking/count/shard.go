// Package count remembers order events and turns them into exact per-product
// tallies. It is pure: no clock and no I/O. A tally depends only on the set of
// events, never on their order, their repeats or how they were sharded.
package count

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/order"
)

// Shard holds the lines of some products, and every fact about whole orders
// and buyers. Several Writers may fill it at once. Its other methods need all
// Writers flushed and at rest.
type Shard struct {
	index, of  int
	parts      [intern.Parts]part
	regions    *labels
	currencies *labels

	mutex sync.Mutex // guards facts and span
	facts []fact
	span  Span
}

// NewShard returns an empty shard, number index of so many. It ignores the
// lines of products that ShardOf gives to another.
func NewShard(index, of int) *Shard {
	return &Shard{
		index: index, of: of, span: emptySpan,
		regions:    newLabels("region", MaxRegions),
		currencies: newLabels("currency", MaxCurrencies),
	}
}

// Everywhere is ShardOf's answer for an event that every shard needs.
const Everywhere = -1

// ShardOf says which of n shards must be given the event.
func ShardOf(event *order.Event, n int) int {
	if !isLine(event) {
		return Everywhere
	}
	return intern.HashOf(event.ProductID).Shard(n)
}

func isLine(event *order.Event) bool {
	return event.Type == order.Sale || event.Type == order.Return || event.Type == order.Cancel && event.ProductID != ""
}

// Span is the times of the oldest and the newest event.
type Span struct{ Oldest, Newest order.Time }

var emptySpan = Span{Oldest: order.MaxTime, Newest: 0}

// IsEmpty reports whether there were no events.
func (s Span) IsEmpty() bool { return s.Oldest > s.Newest }

func (s Span) with(other Span) Span {
	return Span{min(s.Oldest, other.Oldest), max(s.Newest, other.Newest)}
}

// Span returns the times of the shard's events, of every type.
func (s *Shard) Span() Span { return s.span }

// Regions returns the regions that sales have named, sorted.
func (s *Shard) Regions() []string { return s.regions.sorted() }

// Seal turns the mutable tail into immutable sorted segments, without
// repeats. Tallies stay the same; later ones have less to sort.
func (s *Shard) Seal() { s.seal(false) }

// Compact is Seal, and also merges the segments into one.
func (s *Shard) Compact() { s.seal(true) }

func (s *Shard) seal(merge bool) {
	s.eachPart(func(walk *walker, p *part) {
		var kept []segment
		if !merge {
			kept, p.segments = p.segments, nil
		}
		var sealed segment
		walk.products(p, func(_ uint32, lines []line) {
			for len(lines) > 0 {
				var winner *line
				winner, lines = s.firstEvent(lines, &p.dropped)
				sealed = append(sealed, *winner)
			}
		})
		if len(sealed) > 0 {
			kept = append(kept, slices.Clip(sealed))
		}
		p.segments, p.tail, p.numbered = kept, nil, 0
	})
}
