package count

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// Bucket is what became of a product's sales in one bucket.
type Bucket struct {
	Start order.Time
	Sold  order.Units
	Losses
	Capped, Counted order.Units
	// Weight is in millionths, and Score is what the bucket adds.
	Weight int64
	Score  Score
}

// Add adds another's units and score.
func (b *Bucket) Add(other *Bucket) {
	b.Sold += other.Sold
	b.Capped += other.Capped
	b.Counted += other.Counted
	b.Score = b.Score.Add(other.Score)
	b.Returned += other.Returned
	b.Cancelled += other.Cancelled
	b.Flagged += other.Flagged
}

// AddBuckets adds one shard's buckets to others', which are sorted and stay so.
func AddBuckets(sums, more []Bucket) []Bucket {
	for _, b := range more {
		at, isThere := slices.BinarySearchFunc(sums, b.Start, func(sum Bucket, start order.Time) int {
			return cmp.Compare(sum.Start, start)
		})
		if !isThere {
			sums = slices.Insert(sums, at, b)
			continue
		}
		sums[at].Add(&b)
	}
	return sums
}

// Evidence is one shard's share of an explanation.
type Evidence struct {
	// Buckets say what was sold and taken back, and not yet what counts.
	Buckets []Bucket
	// Lines has the net lines, all of them deferred.
	Lines *PartialScores
}

// Evidence nets the lines of a product's ids, for the job's first view.
func (s Stack) Evidence(job Job, ids []string) Evidence {
	job.Views = job.Views[:1]
	h := s.builders([]Job{job}, s.facts())[0]
	n := &netter{plan: h.plan}
	buckets := bucketSums{plan: h.plan}
	var c layerCounter
	for _, id := range ids {
		lines := c.reader.linesOf(appendRanges(nil, s.Layers, []string{id}), s.Since)
		c.netProduct(n, lines, partOfFamily, buckets.addOrder)
		h.deferred[intern.HashOf(id).Part()].add(id, c.deferred, job.Rules)
	}
	if job.Rules.Metric == board.Revenue && h.plan.facts.hasOrderRefunds {
		s.deferRefundedOrders(h, setOf(ids))
	}
	return Evidence{Buckets: buckets.sorted(), Lines: h.finish(Stats{})}
}

// deferRefundedOrders adds the other products' lines of the orders that have a refund on the whole of them,
// since a line's share of that refund depends on those.
func (s Stack) deferRefundedOrders(h *partialBuilder, isOwn map[string]bool) {
	refunded := h.plan.facts.refundedOrders()
	parallel.Each(intern.Parts, func(c *layerCounter, part int) {
		n := &netter{plan: h.plan}
		var narrowed []lineRange
		c.reader.products(s.Layers, part, func(id string, ranges []lineRange) {
			narrowed = appendOrders(narrowed[:0], ranges, refunded)
			if len(narrowed) > 0 && !isOwn[id] {
				c.netProduct(n, c.reader.linesOf(narrowed, s.Since), oneID, nil)
				h.deferred[part].add(id, c.deferred, h.plan.rules)
			}
		})
	})
}

// appendOrders appends a range for each line that belongs to one of the orders.
func appendOrders(dst, ranges []lineRange, orders *hashSet) []lineRange {
	for _, s := range ranges {
		for i := s.start; i < s.end; i++ {
			if orders.has(s.orders.At(i)) {
				dst = append(dst, lineRange{layerPart: s.layerPart, start: i, end: i + 1, member: s.member})
			}
		}
	}
	return dst
}

// Explain returns the buckets of the job's first view in which a product has sold, oldest first, and
// partial scores with its total. It takes the product's own id, all its ids, and every shard's evidence for those.
func Explain(job Job, head string, ids []string, evidence ...Evidence) ([]Bucket, *PartialScores) {
	job.Views = job.Views[:1]
	var buckets []Bucket
	var sources []*PartialScores
	for _, e := range evidence {
		buckets = AddBuckets(buckets, e.Buckets)
		sources = append(sources, e.Lines)
	}
	r := newRollUp(job, sources)
	var members []deferredProduct
	for part := range intern.Parts {
		members = append(members, r.productsIn(part, func(string) string { return head })...)
	}
	isOwn := setOf(ids)
	members = slices.DeleteFunc(members, func(p deferredProduct) bool { return !isOwn[p.id] })
	slices.SortFunc(members, compareDeferred)

	var c counter
	steps := bucketSums{plan: r.plan}
	net := slices.DeleteFunc(r.netLines(&c, members), func(l netLine) bool { return !r.plan.sees(&l) })
	r.plan.total(&r.plan.frames[0], net, &c.total, steps.addStep)
	c.tallyNet(r.plan, net, r.adder(head, int(intern.HashOf(head).Part())))
	return AddBuckets(buckets, steps.sorted()), r.finish(Stats{})
}

func setOf(ids []string) map[string]bool {
	set := map[string]bool{}
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// bucketSums adds lines up by bucket, for a plan's first view.
type bucketSums struct {
	plan    *plan
	buckets map[int32]*Bucket
}

func (s *bucketSums) of(bucket int32) *Bucket {
	if s.buckets == nil {
		s.buckets = map[int32]*Bucket{}
	}
	if s.buckets[bucket] == nil {
		s.buckets[bucket] = &Bucket{
			Start:  order.Time(int64(bucket) * s.plan.bucketMs),
			Weight: s.plan.frames[0].weight(bucket),
		}
	}
	return s.buckets[bucket]
}

func (s *bucketSums) addOrder(net netLine, lost Losses) {
	if net.bucket < s.plan.frames[0].first {
		return
	}
	// A credit line is shown as returned, or it would hide the sales of its bucket.
	lost.Returned += max(-net.units, 0)
	s.of(net.bucket).Add(&Bucket{Sold: net.units + lost.Returned + lost.Cancelled + lost.Flagged, Losses: lost})
}

func (s *bucketSums) addStep(step scoreStep) {
	b := s.of(step.bucket)
	b.Add(&Bucket{Capped: step.net - step.units, Counted: step.units, Score: step.metric.Mul(b.Weight)})
}

func (s *bucketSums) sorted() []Bucket {
	result := make([]Bucket, 0, len(s.buckets))
	for _, b := range s.buckets {
		result = append(result, *b)
	}
	slices.SortFunc(result, func(a, b Bucket) int { return cmp.Compare(a.Start, b.Start) })
	return result
}
