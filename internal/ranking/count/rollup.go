package count

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// RollUp returns the shards' partial scores for a job and, if any has deferred lines, one more with the totals of
// those.
// families may be nil where no product has several ids.
//
// A product's total is a sum over its buyers, so a shard may add up some buyers' lines and defer all those of
// the others. It defers a line whose worth depends on lines that lie elsewhere: a variant's in a cluster, where
// a cap or an order spans shards, and one of an order with a refund that is shared over its products.
func RollUp(job Job, families *Families, partials ...*PartialScores) []*PartialScores {
	if !slices.ContainsFunc(partials, (*PartialScores).hasDeferred) {
		return partials
	}
	r := newRollUp(job, partials)
	var byHead [intern.Parts][]deferredProduct
	var byPart [intern.Parts][]deferredProduct
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) {
		byPart[part] = r.productsIn(part, families.Head)
	})
	for _, products := range byPart {
		for _, product := range products {
			part := intern.HashOf(product.head).Part()
			byHead[part] = append(byHead[part], product)
		}
	}
	parallel.EachInBackground(intern.Parts, func(c *counter, part int) {
		products := byHead[part]
		slices.SortFunc(products, compareDeferred)
		for len(products) > 0 {
			head := products[0].head
			members := 1
			for members < len(products) && products[members].head == head {
				members++
			}
			c.tallyNet(r.plan, r.netLines(c, products[:members]), r.adder(head, part))
			products = products[members:]
		}
	})
	return append(slices.Clip(partials), r.finish(Stats{}))
}

// rollUp is what the goroutines of one RollUp share.
type rollUp struct {
	*partialBuilder
	sources []*PartialScores
	// regions has, for each source, the plan's code for each of the source's own.
	regions [][]uint16
	// orderTotals has the sum of the amounts of each order that has a refund to share.
	orderTotals map[uint64]decimal.Wide
}

// deferredProduct says where the deferred lines of one product id lie.
type deferredProduct struct {
	head, id string
	source   int
	part     uint8
	number   uint32
}

func compareDeferred(a, b deferredProduct) int {
	return cmp.Or(strings.Compare(a.head, b.head), strings.Compare(a.id, b.id))
}

func newRollUp(job Job, sources []*PartialScores) *rollUp {
	var names []string
	for _, view := range job.Views {
		if view.Region != "" && !slices.Contains(names, view.Region) {
			names = append(names, view.Region)
		}
	}
	labels := NewLabels(names, nil)
	oldest := order.MaxTime
	r := &rollUp{sources: sources}
	for _, source := range sources {
		codes := make([]uint16, len(source.regions))
		for i, name := range source.regions {
			code, _ := labels.regions.code(name) // a region without a view counts as none
			codes[i] = uint16(code)
		}
		r.regions = append(r.regions, codes)
		oldest = min(oldest, source.oldest)
	}
	r.partialBuilder = newPartialBuilder(job, newPlan(job, newFactIndex(nil, 0), labels, oldest))
	if job.Rules.Metric == board.Revenue {
		r.addUpOrders()
	}
	return r
}

func (r *rollUp) addUpOrders() {
	r.orderTotals = map[uint64]decimal.Wide{}
	var mutex sync.Mutex
	parallel.Each(intern.Parts, func(c *counter, part int) {
		c.deferred = c.deferred[:0]
		for _, source := range r.sources {
			for number := range uint32(source.deferred[part].ids.Len()) {
				c.deferred = source.deferred[part].appendLines(c.deferred, number)
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		for i := range c.deferred {
			if l := &c.deferred[i]; l.sharesRefund() {
				r.orderTotals[l.order] = r.orderTotals[l.order].Add(l.amount)
			}
		}
	})
}

func (r *rollUp) productsIn(part int, headOf func(id string) string) (products []deferredProduct) {
	for i, source := range r.sources {
		ids := &source.deferred[part].ids
		for number := range uint32(ids.Len()) {
			id := ids.At(number)
			products = append(products, deferredProduct{
				head:   headOf(id),
				id:     id,
				source: i,
				part:   uint8(part),
				number: number,
			})
		}
	}
	return products
}

// netLines returns a family's final net lines, in the order that plan.total needs. Its members must be sorted.
func (r *rollUp) netLines(c *counter, members []deferredProduct) []netLine {
	c.deferred = c.deferred[:0]
	for _, member := range members {
		start := len(c.deferred)
		c.deferred = r.sources[member.source].deferred[member.part].appendLines(c.deferred, member.number)
		for i := start; i < len(c.deferred); i++ {
			l := &c.deferred[i]
			l.region = r.regions[member.source][l.region]
			if l.sharesRefund() {
				total := r.orderTotals[l.order]
				l.amount = l.amount.Share(total.Sub(decimal.Min(l.orderRefund, total)), total)
			}
		}
	}
	if r.plan.rules.Metric == board.Orders {
		markRepeatedOrders(c.deferred)
	}
	c.net = appendNetLines(c.net[:0], c.deferred)
	return c.inCapOrder(r.plan, c.net)
}
