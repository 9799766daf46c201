package count

import (
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
)

// Recount gives the tallies of Count, but nets again only what has changed: s
// must hold the events of previous's stack and those of the fresh layers.
//
// A product's total is a sum over its buyers. So the orders that the fresh
// events touch, with all others of their buyers, are netted as they were and as
// they are, and the difference is added. Where every total may have moved, as
// when a new bucket has begun, a buyer is flagged or the families are others, it falls back on Count.
func (s Stack) Recount(previous *Result, fresh []*Layer, jobs []Job) *Result {
	if previous == nil || previous.stack.Since != s.Since || previous.stack.Families != s.Families ||
		!slices.EqualFunc(previous.jobs, jobs, sameJob) {
		return s.Count(jobs)
	}
	r := &recount{previous: previous, fresh: fresh, now: s}
	r.now.Layers = slices.Concat(previous.stack.Layers, fresh)
	if !r.findFactOrders() {
		return s.Count(jobs)
	}
	r.before = r.now.builders(jobs, previous.stack.facts())
	r.after = r.now.builders(jobs, r.now.facts())
	r.byBuyer = slices.ContainsFunc(r.after, func(h *partialBuilder) bool { return h.plan.needsBuyers() })
	r.hasStates = summaryOf(r.now.Layers).hasStates
	r.findTouched()
	parallel.EachInBackground(intern.Parts, func(c *recounter, index int) { c.recountPart(r, index) })

	result := &Result{stack: s, jobs: jobs, members: previous.members}
	for i, h := range r.after {
		old := previous.Partials[i]
		stats := old.Stats
		stats.add(r.before[i].stats, -1)
		stats.Repeats += summaryOf(fresh).repeats
		partial := h.finish(stats)
		// Only a full count can tell that a currency is gone, which matters where there are several.
		partial.Unrated = Unrated(partial, old)
		if jobs[i].Rules.CannotAdd(partial.Unrated) {
			return s.Count(jobs)
		}
		result.Partials = append(result.Partials, partial)
	}
	return result
}

func sameJob(a, b Job) bool {
	return a.Rules == b.Rules && a.At == b.At && slices.Equal(a.Views, b.Views)
}

// recount is what the goroutines of one Recount share.
type recount struct {
	previous      *Result
	fresh         []*Layer
	now           Stack
	before, after []*partialBuilder
	// factOrders holds the orders that fresh facts are about.
	factOrders         hashSet
	byBuyer, hasStates bool
	// touched has, for each part, the ranked products that fresh lines or facts touch, with the orders that they touch.
	touched [intern.Parts]map[string][]uint64
}

// findFactOrders returns false if a fresh fact is about a buyer.
func (r *recount) findFactOrders() bool {
	for _, layer := range r.fresh {
		for i := range layer.facts.length {
			if layer.facts.kind(i) == buyerFlagFact {
				return false
			}
			r.factOrders.add(layer.facts.subjects.At(i))
		}
	}
	r.factOrders.build()
	return true
}

func (r *recount) findTouched() {
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) { r.touched[part] = r.touchedIDs(part) })
	members := r.previous.members
	if members == nil {
		return
	}
	members.addLayers(r.fresh)
	for _, touched := range r.touched {
		for id, orders := range touched {
			if head := members.families.Head(id); head != id {
				heads := r.touched[intern.HashOf(head).Part()]
				heads[head] = append(heads[head], orders...)
				delete(touched, id)
			}
		}
	}
}

// touchedIDs returns a part's product ids that fresh lines or facts touch, with the orders that they touch.
func (r *recount) touchedIDs(part int) map[string][]uint64 {
	touched := map[string][]uint64{}
	for _, layer := range r.fresh {
		p := &layer.parts[part]
		for product := range p.products {
			id := p.id(product)
			lines := p.rangeOf(product)
			orders := touched[id]
			for i := lines.start; i < lines.end; i++ {
				orders = append(orders, p.orders.At(i))
			}
			touched[id] = orders
		}
	}
	if len(r.factOrders.hashes) == 0 {
		return touched
	}
	for _, layer := range r.previous.stack.Layers {
		p := &layer.parts[part]
		for i := range p.lines {
			if order := p.orders.At(i); r.factOrders.has(order) {
				id := p.id(p.lineEnds.Search(0, p.products, uint64(i)+1))
				touched[id] = append(touched[id], order)
			}
		}
	}
	return touched
}
