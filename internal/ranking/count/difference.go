package count

import (
	"cmp"
	"maps"
	"slices"
)

// recounter holds one goroutine's buffers.
type recounter struct {
	counter
	reader         layerReader
	ranges         []lineRange
	narrowed       []lineRange
	orders, buyers hashSet
	// before and after go by job.
	before, after []netter
	// changes go by job and view, and hold the new totals of touched products in the order of their ids.
	changes [][][]change
	// pending holds the current product's differences.
	pending []difference
	// renetted has the products whose deferred lines are made anew, and newDeferred those lines by job.
	renetted    []string
	newDeferred []deferredPart
}

type change struct {
	id string
	total
}

type difference struct {
	job, view int
	total
}

func (c *recounter) recountPart(r *recount, part int) {
	c.before = c.before[:0]
	c.after = c.after[:0]
	c.changes = c.changes[:0]
	for job, h := range r.after {
		c.before = append(c.before, netter{plan: r.before[job].plan})
		c.after = append(c.after, netter{plan: h.plan})
		c.changes = append(c.changes, make([][]change, len(h.views)))
	}
	c.renetted = c.renetted[:0]
	c.newDeferred = make([]deferredPart, len(r.after))
	touched := r.touched[part]
	for _, id := range slices.Sorted(maps.Keys(touched)) {
		c.recountProduct(r, part, id, touched[id])
	}
	for job, h := range r.after {
		for view, changes := range c.changes[job] {
			h.tallies[view][part] = r.old(job, view, part).with(changes, &h.plan.frames[view])
		}
		h.deferred[part] = r.previous.Partials[job].deferred[part].with(c.renetted, &c.newDeferred[job])
		r.before[job].report(&c.before[job])
		h.report(&c.after[job])
	}
}

func (r *recount) old(job, view, part int) *Tallies {
	return &r.previous.Partials[job].Views[r.after[job].views[view]][part]
}

func (r *recount) hadDeferred(part int, id string) bool {
	return slices.ContainsFunc(r.previous.Partials, func(h *PartialScores) bool { return h.deferred[part].has(id) })
}

func (c *recounter) recountProduct(r *recount, part int, id string, orders []uint64) {
	members := r.previous.members.membersOf(id)
	of := r.now.Families.scopeOf(id)
	if len(members) > 1 {
		of = wholeFamily
	}
	c.ranges = appendRanges(c.ranges[:0], r.previous.stack.Layers, members)
	old := len(c.ranges)
	oldLines := lengthOf(c.ranges)
	c.ranges = appendRanges(c.ranges, r.fresh, members)
	// Deferred lines are replaced all together.
	hadDeferred := r.hadDeferred(part, id)
	// The lines of an order's states do not name its buyer, so a buyer's other orders cannot be found.
	if oldLines > 8*len(orders) && (!r.byBuyer || !r.hasStates) && !hadDeferred {
		saved := slices.Concat(c.before, c.after)
		narrowedOld := c.narrow(r, old, orders)
		defers := false
		c.subtract(r, c.narrowed, narrowedOld, of, func(int) { defers = true })
		if !defers && c.addToOld(r, part, id, true) {
			c.commit(id)
			return
		}
		copy(c.after, saved[copy(c.before, saved):])
	}
	defers := false
	c.subtract(r, c.ranges, old, of, func(job int) {
		defers = true
		c.newDeferred[job].add(id, c.deferred, c.after[job].rules)
	})
	if defers || hadDeferred {
		c.renetted = append(c.renetted, id)
	}
	c.addToOld(r, part, id, false)
	c.commit(id)
}

// narrow fills c.narrowed with the touched orders, and all others of their buyers.
// It takes and returns how many of the ranges are old.
func (c *recounter) narrow(r *recount, old int, orders []uint64) (narrowedOld int) {
	c.orders.reset(orders)
	c.buyers.reset(nil)
	if r.byBuyer {
		c.findOrders(c.ranges)
		c.buyers.hashes = append(c.buyers.hashes, orders...) // an order stands in for a missing buyer
		for _, s := range c.narrowed {
			for i := s.start; i < s.end; i++ {
				if buyer := s.buyers.At(i); buyer != noBuyer && buyer != 0 {
					c.buyers.add(buyer)
				}
			}
		}
		c.buyers.build()
		for _, s := range c.ranges[:old] {
			for i := s.start; i < s.end; i++ {
				if c.buyers.has(s.buyers.At(i)) {
					c.orders.add(s.orders.At(i))
				}
			}
		}
		c.orders.build()
	}
	c.findOrders(c.ranges[:old])
	narrowedOld = len(c.narrowed)
	c.narrowed = append(c.narrowed, c.ranges[old:]...)
	return narrowedOld
}

func (c *recounter) findOrders(ranges []lineRange) {
	c.narrowed = c.narrowed[:0]
	for _, s := range ranges {
		// A family may have as many ids as it has touched orders, and searching each for each would be quadratic.
		if s.end-s.start < len(c.orders.hashes) {
			c.narrowed = appendOrders(c.narrowed, []lineRange{s}, &c.orders)
			continue
		}
		for _, order := range c.orders.hashes {
			start := s.orders.Search(s.start, s.end, order)
			end := start
			for end < s.end && s.orders.At(end) == order {
				end++
			}
			if end > start {
				c.narrowed = append(c.narrowed, lineRange{layerPart: s.layerPart, start: start, end: end, member: s.member})
			}
		}
	}
}

// subtract fills c.pending with the totals of the ranges, less those of the
// old ones among them. The buyers are those of all the ranges. It calls
// onDeferred for each job that leaves some of all their lines in c.deferred.
func (c *recounter) subtract(r *recount, ranges []lineRange, old int, of scope, onDeferred func(job int)) {
	c.pending = c.pending[:0]
	lines := c.reader.linesOf(ranges[:old], r.now.Since)
	for job := range c.before {
		c.tally(&c.before[job], lines, of, func(view int, t *total) {
			c.pending = append(c.pending, difference{
				job:   job,
				view:  view,
				total: total{score: Score{}.Sub(t.score), units: -t.units},
			})
		})
	}
	slices.SortFunc(c.pending, compareDifferences)
	known := len(c.pending)
	lines = c.reader.linesOf(ranges, r.now.Since)
	for job := range c.after {
		c.tally(&c.after[job], lines, of, func(view int, t *total) {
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
		if len(c.deferred) > 0 {
			onDeferred(job)
		}
	}
}

func compareDifferences(a, b difference) int {
	return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.view, b.view))
}

// addToOld turns the pending differences into totals. After a narrowed count it returns
// false if a product had enough buyers and may have no longer, which only all its lines can tell.
func (c *recounter) addToOld(r *recount, part int, id string, isNarrowed bool) bool {
	for i := range c.pending {
		d := &c.pending[i]
		old := r.old(d.job, d.view, part)
		at, found := searchID(&old.IDs, 0, id)
		if !found {
			continue
		}
		d.score = d.score.Add(old.Scores[at])
		d.units += old.Units[at]
		if !isNarrowed {
			continue
		}
		enough := r.after[d.job].plan.frames[d.view].buyers
		known := old.Buyers(uint32(at))
		for _, buyer := range known {
			if !c.buyers.has(buyer) {
				d.buyers = AddBuyer(d.buyers, buyer, enough)
			}
		}
		if len(known) == enough && len(d.buyers) < enough {
			return false
		}
	}
	return true
}

func (c *recounter) commit(id string) {
	for _, d := range c.pending {
		c.changes[d.job][d.view] = append(c.changes[d.job][d.view], change{id: id, total: d.total})
	}
}

// with returns the tallies after some changes.
func (t *Tallies) with(changes []change, f *frame) (changed Tallies) {
	if len(changes) == 0 {
		return *t
	}
	changed.reserveLike(t, len(changes))
	copied := 0
	for i := range changes {
		at, found := searchID(&t.IDs, copied, changes[i].id)
		changed.addRange(t, copied, at)
		copied = at
		if found {
			copied++
		}
		if !changes[i].isZero() {
			changed.add(changes[i].id, &changes[i].total, f.buyers > 0)
		}
	}
	changed.addRange(t, copied, t.IDs.Len())
	return changed
}
