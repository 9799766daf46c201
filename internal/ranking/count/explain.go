package count

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/order"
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
	b.Sold, b.Capped, b.Counted, b.Score = b.Sold+other.Sold, b.Capped+other.Capped, b.Counted+other.Counted, b.Score.Add(other.Score)
	b.Returned, b.Cancelled, b.Flagged = b.Returned+other.Returned, b.Cancelled+other.Cancelled, b.Flagged+other.Flagged
}

// AddBuckets adds one shard's buckets to others', which are sorted and stay so.
func AddBuckets(sums, more []Bucket) []Bucket {
	for _, b := range more {
		at, isThere := slices.BinarySearchFunc(sums, b.Start, func(sum Bucket, start order.Time) int { return cmp.Compare(sum.Start, start) })
		if !isThere {
			sums = slices.Insert(sums, at, b)
			continue
		}
		sums[at].Add(&b)
	}
	return sums
}

// explainer adds products' lines up by bucket, for one view.
type explainer struct {
	counter
	plan    *plan
	buckets map[int32]*Bucket
}

func newExplainer(job Job, newPlan func(Job) *plan) *explainer {
	job.Views = job.Views[:1]
	return &explainer{plan: newPlan(job), buckets: map[int32]*Bucket{}}
}

func (e *explainer) add(lines []line) {
	f := &e.plan.frames[0]
	e.plan.total(f, e.netProduct(&netter{plan: e.plan}, lines, e.noteOrder), &e.total, e.noteStep)
}

func (e *explainer) noteOrder(net *netLine, lost Losses) {
	f := &e.plan.frames[0]
	if net.bucket < f.first {
		return
	}
	b := e.buckets[net.bucket]
	if b == nil {
		b = &Bucket{Start: order.Time(int64(net.bucket) * e.plan.bucketMs), Weight: f.weight(net.bucket)}
		e.buckets[net.bucket] = b
	}
	b.Sold += net.units + lost.Returned + lost.Cancelled + lost.Flagged
	b.Returned += lost.Returned
	b.Cancelled += lost.Cancelled
	b.Flagged += lost.Flagged
}

func (e *explainer) noteStep(step counted) {
	b := e.buckets[step.bucket]
	b.Capped += step.net - step.units
	b.Counted += step.units
	b.Score = b.Score.Add(step.metric.Mul(b.Weight))
}

func (e *explainer) result() []Bucket {
	result := make([]Bucket, 0, len(e.buckets))
	for _, b := range e.buckets {
		result = append(result, *b)
	}
	slices.SortFunc(result, func(a, b Bucket) int { return cmp.Compare(a.Start, b.Start) })
	return result
}
