package count

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
)

// Recount gives the tallies of Count, but nets again only what has changed: s must hold the events of previous's
// stack and those of the fresh layers. It changes previous's partial scores in place, and takes them over.
//
// A product's total is a sum over its buyers. So the orders that the fresh events touch, with all others of their
// buyers, are netted as they were and as they are, and the difference is added. Where every total may have moved, as
// when a new bucket has begun or the families are others, it falls back on Count.
func (s Stack) Recount(previous *Result, fresh []*Layer, jobs []Job) *Result {
	if !previous.fits(s, jobs) {
		return s.Count(jobs)
	}
	r := &recount{previous: previous, fresh: fresh, now: s}
	r.now.Layers = slices.Concat(previous.stack.Layers, fresh)
	r.facts = r.now.facts()
	for _, job := range jobs {
		r.before = append(r.before, r.now.changeBuilder(job, previous.stack.facts()))
		r.after = append(r.after, r.now.changeBuilder(job, r.facts))
	}
	r.byBuyer = slices.ContainsFunc(r.after, func(b *changeBuilder) bool { return b.plan.needsBuyers() })
	r.hasStates = summaryOf(r.now.Layers).hasStates
	r.findTouched()
	parallel.EachInBackground(intern.Parts, func(c *recounter, index int) { c.recountPart(r, index) })

	result := &Result{Partials: previous.Partials, stack: s, jobs: jobs, members: previous.members}
	for i, partial := range previous.Partials {
		stats := partial.Stats
		stats.add(r.before[i].stats, -1)
		stats.Repeats += summaryOf(fresh).repeats
		changes := r.after[i].finishChanges(stats)
		// Only a full count can tell that a currency is gone, which matters where there are several.
		changes.Unrated = Unrated(&changes.PartialScores, partial)
		hasNewCurrency := len(changes.Unrated) > len(partial.Unrated)
		if jobs[i].Rules.CannotAdd(changes.Unrated) && (hasNewCurrency || r.mayTakeBack()) {
			return s.Count(jobs)
		}
		partial.Apply(changes)
		result.Changes = append(result.Changes, changes)
	}
	return result
}

// fits reports whether Recount can go on from a result, which may be nil.
func (r *Result) fits(s Stack, jobs []Job) bool {
	return r != nil && r.stack.Since == s.Since && r.stack.Families.identity() == s.Families.identity() &&
		slices.EqualFunc(r.jobs, jobs, sameJob)
}

func sameJob(a, b Job) bool {
	return a.Rules == b.Rules && a.At == b.At && slices.Equal(a.Views, b.Views)
}

// recount is what the goroutines of one Recount share.
type recount struct {
	previous *Result
	fresh    []*Layer
	now      Stack
	// facts are the old and the fresh ones.
	facts *factIndex
	// before and after go by job.
	before, after      []*changeBuilder
	byBuyer, hasStates bool
	// touched has, for each part, the ranked products that fresh lines or facts touch, with the orders that they touch.
	touched [intern.Parts]map[string][]uint64
}

// mayTakeBack reports whether the fresh events can have changed an order that was counted before.
func (r *recount) mayTakeBack() (isKnown bool) {
	note := func(int, string) { isKnown = true }
	for _, touched := range r.touched {
		for _, orders := range touched {
			for _, order := range orders {
				for _, layer := range r.previous.stack.Layers {
					layer.eachProductOf(order, note)
				}
			}
		}
	}
	return isKnown
}

func (r *recount) findTouched() {
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) { r.touched[part] = r.touchedByLines(part) })
	for _, order := range r.ordersOfFreshFacts() {
		touch := func(part int, id string) { r.touched[part][id] = append(r.touched[part][id], order) }
		for _, layer := range r.previous.stack.Layers {
			layer.eachProductOf(order, touch)
		}
	}
	members := r.previous.members
	if members == nil {
		return
	}
	members.families = r.now.Families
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

// touchedByLines returns a part's product ids that have fresh lines, with the orders of those.
func (r *recount) touchedByLines(part int) map[string][]uint64 {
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
	return touched
}

// ordersOfFreshFacts returns the orders that fresh facts are about, and the old orders of the buyers that they are about.
func (r *recount) ordersOfFreshFacts() (orders []uint64) {
	add := func(order uint64) { orders = append(orders, order) }
	for _, layer := range r.fresh {
		for i := range layer.facts.length {
			subject := layer.facts.subjects.At(i)
			if layer.facts.kind(i) != buyerFlagFact {
				add(subject)
				continue
			}
			for _, old := range r.previous.stack.Layers {
				old.eachOrderOf(subject, 0, old.lines, add)
				old.eachRestatedOrderOf(subject, add)
			}
		}
	}
	slices.Sort(orders)
	return slices.Compact(orders)
}

// changeBuilder is a partialBuilder for Changes. It makes room for a view only once that has one.
type changeBuilder struct {
	partialBuilder
	viewsMutex sync.Mutex
	changed    map[View]*[intern.Parts]Tallies
}

func (s Stack) changeBuilder(job Job, facts *factIndex) *changeBuilder {
	b := &changeBuilder{changed: map[View]*[intern.Parts]Tallies{}}
	b.plan = newPlan(job, facts, s.Labels, summaryOf(s.Layers).span.Oldest)
	return b
}

func (b *changeBuilder) talliesOf(view View, part int) *Tallies {
	b.viewsMutex.Lock()
	defer b.viewsMutex.Unlock()
	if b.changed[view] == nil {
		b.changed[view] = new([intern.Parts]Tallies)
	}
	return &b.changed[view][part]
}

func (b *changeBuilder) finishChanges(extra Stats) *Changes {
	changes := &Changes{PartialScores: *b.finish(extra)}
	changes.Views = b.changed
	return changes
}
