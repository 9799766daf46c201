package count

import (
	"cmp"
	"maps"
	"slices"
)

// recounter holds one goroutine's buffers.
type recounter struct {
	counter
	reader   layerReader
	narrower narrower
	// before and after go by job.
	before, after []netter
	// saved has the stats of both as they were before the current product.
	saved []Stats
	// The rest is about the current product.
	part   int
	id     string
	scope  scope
	ranges []lineRange
	// pending holds its differences.
	pending []difference
}

type difference struct {
	job, view int
	total
	// old is the total that it is added to.
	old total
}

func (c *recounter) recountPart(r *recount, part int) {
	c.part = part
	c.before = c.before[:0]
	c.after = c.after[:0]
	for job := range r.after {
		c.before = append(c.before, netter{plan: r.before[job].plan})
		c.after = append(c.after, netter{plan: r.after[job].plan})
	}
	touched := r.touched[part]
	for _, id := range slices.Sorted(maps.Keys(touched)) {
		c.id = id
		c.recountProduct(r, touched[id])
		c.commit(r)
	}
	for job := range r.after {
		r.before[job].report(&c.before[job])
		r.after[job].report(&c.after[job])
	}
}

// recountProduct leaves the product's new totals in c.pending.
func (c *recounter) recountProduct(r *recount, orders []uint64) {
	members := r.previous.members.membersOf(c.id)
	c.scope = r.now.Families.scopeOf(c.id)
	if len(members) > 1 {
		c.scope = wholeFamily
	}
	c.ranges = appendRanges(c.ranges[:0], r.previous.stack.Layers, members)
	old := len(c.ranges)
	c.ranges = appendRanges(c.ranges, r.fresh, members)
	hadDeferred := func(h *PartialScores) bool { return h.deferred[c.part].has(c.id) }
	// Deferred lines are replaced all together.
	isWorthNarrowing := lengthOf(c.ranges[:old]) > 8*len(orders) && !slices.ContainsFunc(r.previous.Partials, hadDeferred)
	if isWorthNarrowing && c.narrower.narrow(r, c.ranges[:old], c.ranges[old:], orders) && c.recountNarrowed(r) {
		return
	}
	c.subtract(r, c.ranges, old, func(job int) {
		changes := &r.after[job].deferred[c.part]
		if len(c.deferred) > 0 {
			changes.add(c.id, c.deferred, c.after[job].rules)
		} else if hadDeferred(r.previous.Partials[job]) {
			changes.addRemoval(c.id)
		}
	})
	c.addToOld(r)
}

// recountNarrowed returns false, and leaves no trace, if the narrowed lines cannot tell the totals.
func (c *recounter) recountNarrowed(r *recount) bool {
	c.saved = c.saved[:0]
	for job := range c.before {
		c.saved = append(c.saved, c.before[job].stats, c.after[job].stats)
	}
	defers := false
	c.subtract(r, c.narrower.ranges, c.narrower.old, func(int) { defers = defers || len(c.deferred) > 0 })
	c.addToOld(r)
	if !defers && c.addUntouchedBuyers(r) {
		return true
	}
	for job := range c.before {
		c.before[job].stats = c.saved[2*job]
		c.after[job].stats = c.saved[2*job+1]
	}
	return false
}

// subtract fills c.pending with the totals of the ranges, less those of the old ones among them. The buyers are those
// of all the ranges. It calls onNetted for each job, while c.deferred has what the job has deferred of all the ranges.
func (c *recounter) subtract(r *recount, ranges []lineRange, old int, onNetted func(job int)) {
	c.pending = c.pending[:0]
	lines := c.reader.linesOf(ranges[:old], r.now.Since)
	for job := range c.before {
		c.tally(&c.before[job], lines, c.scope, func(view int, t *total) {
			negated := total{score: Score{}.Sub(t.score), units: -t.units}
			c.pending = append(c.pending, difference{job: job, view: view, total: negated})
		})
	}
	slices.SortFunc(c.pending, compareDifferences)
	known := len(c.pending)
	lines = c.reader.linesOf(ranges, r.now.Since)
	for job := range c.after {
		c.tally(&c.after[job], lines, c.scope, func(view int, t *total) {
			at, found := slices.BinarySearchFunc(c.pending[:known], difference{job: job, view: view}, compareDifferences)
			if !found {
				at = len(c.pending)
				c.pending = append(c.pending, difference{job: job, view: view})
			}
			d := &c.pending[at]
			d.score = d.score.Add(t.score)
			d.units += t.units
			d.buyers = slices.Clone(t.buyers)
		})
		onNetted(job)
	}
}

func compareDifferences(a, b difference) int {
	return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.view, b.view))
}

// addToOld turns the pending differences of scores and units into totals.
func (c *recounter) addToOld(r *recount) {
	for i := range c.pending {
		d := &c.pending[i]
		view := r.previous.jobs[d.job].Views[d.view]
		d.old = r.previous.Partials[d.job].Views[view][c.part].totalOf(c.id)
		d.score = d.score.Add(d.old.score)
		d.units += d.old.units
	}
}

// addUntouchedBuyers adds the known buyers whose lines were not netted again. It returns false if a product had enough
// buyers and may have no longer, which only all its lines can tell.
func (c *recounter) addUntouchedBuyers(r *recount) bool {
	for i := range c.pending {
		d := &c.pending[i]
		enough := r.after[d.job].plan.frames[d.view].buyers
		for _, buyer := range d.old.buyers {
			if !c.narrower.buyers.has(buyer) {
				d.buyers = AddBuyer(d.buyers, buyer, enough)
			}
		}
		if len(d.old.buyers) == enough && len(d.buyers) < enough {
			return false
		}
	}
	return true
}

// commit adds the pending totals that differ from the old ones to the changes.
func (c *recounter) commit(r *recount) {
	for i := range c.pending {
		d := &c.pending[i]
		if d.equals(&d.old) {
			continue
		}
		changes := r.after[d.job]
		view := r.previous.jobs[d.job].Views[d.view]
		changes.talliesOf(view, c.part).add(c.id, &d.total, changes.plan.frames[d.view].buyers > 0)
	}
}
