package count

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
)

// Stack is the events in some layers that the horizon at Since has not passed.
// It counts as a Shard with those events does, however they are spread over the layers.
type Stack struct {
	Layers []*Layer
	Labels *Labels
	Since  order.Time
	// Families, if not nil, has each product's ids counted together.
	Families *Families
}

// Result is a Stack's count, from which Recount can go on.
type Result struct {
	// Partials go by job. They must go through RollUp.
	Partials []*PartialScores
	// Changes go by job too. They are nil if every line was netted.
	Changes []*Changes

	stack Stack
	jobs  []Job
	// members is taken over by the next Recount, which adds to it.
	members *memberIndex
}

// Totals returns how many the result has in all its views.
func (r *Result) Totals() (totals int) {
	for _, partial := range r.Partials {
		totals += partial.Len()
	}
	return totals
}

func (s Stack) facts() *factIndex {
	var tables []*factTable
	for _, layer := range s.Layers {
		tables = append(tables, layer.facts)
	}
	return newFactIndex(tables, s.Since)
}

func summaryOf(layers []*Layer) layerSummary {
	summary := layerSummary{span: emptySpan}
	for _, layer := range layers {
		summary.add(layer.layerSummary)
	}
	return summary
}

func (s Stack) builders(jobs []Job, facts *factIndex) []*partialBuilder {
	builders := make([]*partialBuilder, len(jobs))
	for i, job := range jobs {
		builders[i] = newPartialBuilder(job, newPlan(job, facts, s.Labels, summaryOf(s.Layers).span.Oldest))
	}
	return builders
}

// layerCounter holds one goroutine's buffers.
type layerCounter struct {
	counter
	reader layerReader
	// builder is filled first, so that the tallies that are kept have no spare room.
	builder [][]Tallies
}

// Count nets every line, for each job.
func (s Stack) Count(jobs []Job) *Result {
	facts := s.facts().tracked()
	builders := s.builders(jobs, facts)
	members := newMemberIndex(s.Families, s.Layers)
	parallel.EachInBackground(intern.Parts, func(c *layerCounter, index int) { c.countPart(s, members, builders, index) })

	result := &Result{stack: s, jobs: jobs, members: members}
	for i, h := range builders {
		stats := facts.stats(jobs[i].At)
		stats.Repeats = summaryOf(s.Layers).repeats
		result.Partials = append(result.Partials, h.finish(stats))
	}
	return result
}

func (c *layerCounter) countPart(s Stack, members *memberIndex, builders []*partialBuilder, index int) {
	var current string
	netters := make([]netter, len(builders))
	adders := make([]func(int, *total), len(builders))
	for job, h := range builders {
		if job == len(c.builder) {
			c.builder = append(c.builder, make([]Tallies, len(h.views)))
		}
		netters[job].plan = h.plan
		adders[job] = func(view int, t *total) {
			if !t.isZero() {
				c.builder[job][view].add(current, t, h.plan.frames[view].buyers > 0)
			}
		}
	}
	members.products(&c.reader, s, index, func(id string, ranges []lineRange, of scope) {
		current = id
		lines := c.reader.linesOf(ranges, s.Since)
		for job, h := range builders {
			c.tally(&netters[job], lines, of, adders[job])
			if len(c.deferred) > 0 {
				h.deferred[index].add(id, c.deferred, h.plan.rules)
			}
		}
	})
	for job, h := range builders {
		for view := range c.builder[job] {
			h.tallies[view][index] = c.builder[job][view].take()
		}
		h.report(&netters[job])
	}
}

// RegionsBySize returns the regions that have lines, the one with the most first. It reads every line.
func (s Stack) RegionsBySize() []string {
	names := s.Labels.regions.snapshot()
	sizes := make([]int, len(names))
	for _, layer := range s.Layers {
		for part := range layer.parts {
			for p, i := &layer.parts[part], 0; i < p.lines; i++ {
				if order.Time(p.times.At(i)) >= s.Since {
					sizes[uint16(p.regions.At(i))]++
				}
			}
		}
	}
	byName := map[string]int{}
	for code, size := range sizes {
		if code > 0 && size > 0 {
			byName[names[code]] = size
		}
	}
	return slices.SortedFunc(maps.Keys(byName), func(a, b string) int {
		return cmp.Or(cmp.Compare(byName[b], byName[a]), cmp.Compare(a, b))
	})
}

// LineKeys returns the product ids that are an order.LineKey.
func (s Stack) LineKeys() []string { return slices.Compact(slices.Sorted(s.lineKeys)) }

// HasLineKeys reports whether any product id is an order.LineKey.
func (s Stack) HasLineKeys() bool {
	for range s.lineKeys {
		return true
	}
	return false
}

// lineKeys yields each line key once for each layer that has it. They come first in each part.
func (s Stack) lineKeys(yield func(string) bool) {
	for _, layer := range s.Layers {
		for i := range layer.parts {
			for p, product := &layer.parts[i], 0; product < p.products && p.id(product) < " "; product++ {
				if id := p.id(product); order.IsLineKey(id) && !yield(id) {
					return
				}
			}
		}
	}
}

// layerReader reads several layers as one.
type layerReader struct {
	ranges []lineRange
	lines  []line
	sorter hashSorter[line]
}

// cursor is a layer's next product.
type cursor struct {
	part    *layerPart
	product int
	id      string
}

// products calls visit for each of a part's products, in the order of their ids.
func (r *layerReader) products(layers []*Layer, part int, visit func(id string, ranges []lineRange)) {
	// The cursors stay sorted. The largest layer's is usually first, and then costs one comparison a product.
	var cursors []cursor
	sortFirst := func() {
		for i := 1; i < len(cursors) && cursors[i].id < cursors[i-1].id; i++ {
			cursors[i], cursors[i-1] = cursors[i-1], cursors[i]
		}
	}
	for _, layer := range layers {
		if p := &layer.parts[part]; p.products > 0 {
			cursors = slices.Insert(cursors, 0, cursor{part: p, id: p.id(0)})
			sortFirst()
		}
	}
	for len(cursors) > 0 {
		id := cursors[0].id
		for r.ranges = r.ranges[:0]; len(cursors) > 0 && cursors[0].id == id; sortFirst() {
			c := &cursors[0]
			r.ranges = append(r.ranges, c.part.rangeOf(c.product))
			c.product++
			if c.product < c.part.products {
				c.id = c.part.id(c.product)
			} else {
				cursors = cursors[1:]
			}
		}
		visit(id, r.ranges)
	}
}

// linesOf returns a product's lines in the order of compareLines. They are valid until the next call.
func (r *layerReader) linesOf(ranges []lineRange, since order.Time) []line {
	r.lines = r.lines[:0]
	for _, s := range ranges {
		r.lines = s.appendLines(r.lines, since)
	}
	if len(ranges) == 1 {
		return r.lines
	}
	return r.sorter.sort(r.lines, orderOf, compareLines)
}
