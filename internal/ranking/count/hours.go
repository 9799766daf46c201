package count

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// Hour is what one product has sold in one hour, net but under no board's rules.
type Hour struct {
	// ProductID lies in a layer.
	ProductID string
	Start     order.Time
	Units     order.Units
	// Orders and Buyers count those with net units above zero.
	Orders, Buyers int64
}

// Hours visits, from one goroutine at a time and always in the same order, the hours in which each product has net
// lines.
func (s Stack) Hours(visit func([]Hour)) {
	rules := board.Default()
	p := newPlan(Job{
		Rules: &rules,
		At:    order.MaxTime,
		Views: []View{{Window: board.All, Decay: board.NoDecay}},
	}, s.facts(), s.Labels, 0)
	type scratch struct {
		layerCounter
		hours []Hour
	}
	var turns parallel.Turns
	parallel.EachInBackground(intern.Parts, func(c *scratch, part int) {
		defer turns.Pass(part)
		n := &netter{plan: p}
		c.hours = c.hours[:0]
		c.reader.products(s.Layers, part, func(id string, ranges []lineRange) {
			c.hours = p.appendHours(c.hours, id, c.netProduct(n, c.reader.linesOf(ranges, s.Since), oneID, nil))
		})
		turns.Take(part, func() { visit(c.hours) })
	})
}

func (p *plan) appendHours(hours []Hour, id string, lines []netLine) []Hour {
	slices.SortFunc(lines, func(a, b netLine) int {
		return cmp.Or(cmp.Compare(a.bucket, b.bucket), cmp.Compare(a.buyer, b.buyer))
	})
	var lastBuyer uint64
	for i, l := range lines {
		if i == 0 || l.bucket != lines[i-1].bucket {
			hours = append(hours, Hour{ProductID: id, Start: order.Time(int64(l.bucket) * p.bucketMs)})
		}
		h := &hours[len(hours)-1]
		h.Units += l.units
		if l.units <= 0 {
			continue
		}
		h.Orders++
		if h.Buyers == 0 || l.buyer != lastBuyer {
			h.Buyers++
			lastBuyer = l.buyer
		}
	}
	return hours
}
