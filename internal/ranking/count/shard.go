// Package count remembers order events and turns them into exact per-product
// tallies. It is pure: no clock and no I/O. A tally depends only on the set of
// events, never on their order, their repeats or how they were sharded.
package count

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
)

// Shard holds in memory, as they came, the lines of some products and every fact
// about whole orders and buyers. Several Writers may fill it at once. Its other
// methods need all Writers flushed and at rest.
type Shard struct {
	index     int
	placement Placement
	parts     [intern.Parts]part
	labels    *Labels

	hasLineKeys atomic.Bool

	mutex sync.Mutex // guards facts and span
	facts []fact
	span  Span
}

// NewShard returns an empty shard. It ignores the lines that the placement gives to another.
func NewShard(index int, placement Placement, labels *Labels) *Shard {
	return &Shard{index: index, placement: placement, span: emptySpan, labels: labels}
}

func isLine(event *order.Event) bool {
	return event.Type == order.Sale || event.IsTakeBack() && event.ProductID != ""
}

// IsExpired reports whether a horizon that begins at since has passed the event.
// Flags on buyers never expire, and neither do returns and cancels without a date.
func IsExpired(event *order.Event, since order.Time) bool {
	return event.Time < since && event.OrderID != "" && !isUndated(event)
}

// isUndated reports a taking back that has no time. It has 0, so that no cut leaves it out.
func isUndated(event *order.Event) bool {
	return event.Time == 0 && (event.Type == order.Return || event.Type == order.Cancel ||
		event.Type == order.State && event.Cancelled)
}

// Span is the times of the oldest and the newest event.
type Span struct{ Oldest, Newest order.Time }

var emptySpan = Span{Oldest: order.MaxTime, Newest: 0}

// IsEmpty reports whether there were no events.
func (s Span) IsEmpty() bool { return s.Oldest > s.Newest }

func (s Span) with(other Span) Span {
	return Span{Oldest: min(s.Oldest, other.Oldest), Newest: max(s.Newest, other.Newest)}
}

// Span returns the times of the shard's events, of every type.
func (s *Shard) Span() Span { return s.span }

// Regions returns the regions that sales have named, sorted.
func (s *Shard) Regions() []string {
	return slices.Sorted(slices.Values(s.labels.regions.snapshot()[1:]))
}

// Has reports whether the shard has any line of the product.
func (s *Shard) Has(productID string) bool {
	hash := intern.HashOf(productID)
	p := &s.parts[hash.Part()]
	p.numberProducts()
	_, found := p.products.Find(productID, hash)
	return found
}

// HasLineKeys reports whether any product id is an order.LineKey.
func (s *Shard) HasLineKeys() bool { return s.hasLineKeys.Load() }

// LineKeys returns those ids.
func (s *Shard) LineKeys() (keys []string) {
	for i := 0; i < len(s.parts) && s.HasLineKeys(); i++ {
		p := &s.parts[i]
		p.numberProducts()
		for number := range uint32(p.products.Len()) {
			if id := p.products.At(number); order.IsLineKey(id) {
				keys = append(keys, id)
			}
		}
	}
	return keys
}

func (s *Shard) newPlan(job Job) *plan {
	return newPlan(job, newFactIndex([]*factTable{readFacts(encodeFacts(slices.Clone(s.facts)))}, 0).tracked(), s.labels,
		s.span.Oldest)
}

// Count nets the events once, and tallies each product id by itself for each of the job's views.
// The result must go through RollUp.
func (s *Shard) Count(job Job) *PartialScores {
	h := newPartialBuilder(job, s.newPlan(job))
	parallel.Each(len(s.parts), func(c *counter, index int) {
		part := &s.parts[index]
		n := &netter{plan: h.plan}
		part.numberProducts()
		if len(h.tallies) > 0 {
			h.tallies[0][index].reserve(part.products.Len(), part.products.Size())
		}
		var current string
		add := func(view int, t *total) { h.tallies[view][index].add(current, t, h.plan.frames[view].buyers > 0) }
		c.products(part, func(id string, lines []line) {
			current = id
			c.tally(n, lines, oneID, add)
			if len(c.deferred) > 0 {
				h.deferred[index].add(id, c.deferred, job.Rules)
			}
		})
		h.report(n)
	})
	return h.finish(h.plan.facts.stats(job.At))
}

// Stack returns the shard's events in the form that can count families and explain a product.
func (s *Shard) Stack() Stack { return Stack{Layers: []*Layer{s.Seal()}, Labels: s.labels} }
