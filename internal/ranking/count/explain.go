package count

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/intern"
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

// Has reports whether the shard has any line of the product.
func (s *Shard) Has(productID string) bool {
	_, found := s.find(productID)
	return found
}

func (s *Shard) find(productID string) (intern.Ref, bool) {
	hash := intern.HashOf(productID)
	p := &s.parts[hash.Part()]
	p.numberProducts()
	number, found := p.products.Find(productID, hash)
	return intern.RefOf(hash.Part(), number), found
}

// Explain returns the buckets of the view in which the products sold, oldest
// first, with the products added together as a parent's variants are.
func (s *Shard) Explain(rules *board.Board, at order.Time, view View, productIDs []string) []Bucket {
	p := s.newPlan(rules, at, []View{view})
	f := &p.frames[0]
	buckets := map[int32]*Bucket{}
	noteOrder := func(net *netLine, lost Losses) {
		if net.bucket < f.first {
			return
		}
		b := buckets[net.bucket]
		if b == nil {
			b = &Bucket{Start: order.Time(int64(net.bucket) * p.bucketMs), Weight: f.weight(net.bucket)}
			buckets[net.bucket] = b
		}
		b.Sold += net.units + lost.Returned + lost.Cancelled + lost.Flagged
		b.Returned += lost.Returned
		b.Cancelled += lost.Cancelled
		b.Flagged += lost.Flagged
	}
	noteStep := func(step counted) {
		b := buckets[step.bucket]
		b.Capped += step.net - step.units
		b.Counted += step.units
		b.Score = b.Score.Add(step.metric.Mul(b.Weight))
	}

	wanted := map[uint8][]uint32{}
	for _, id := range productIDs {
		if product, found := s.find(id); found {
			wanted[product.Part()] = append(wanted[product.Part()], product.Number())
		}
	}
	var c counter
	for index, numbers := range wanted {
		c.products(&s.parts[index], func(product uint32, lines []line) {
			if slices.Contains(numbers, product) {
				p.total(f, c.netProduct(&netter{plan: p}, lines, noteOrder), &c.total, noteStep)
			}
		})
	}

	result := make([]Bucket, 0, len(buckets))
	for _, b := range buckets {
		result = append(result, *b)
	}
	slices.SortFunc(result, func(a, b Bucket) int { return cmp.Compare(a.Start, b.Start) })
	return result
}
