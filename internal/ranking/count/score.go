package count

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// ScorePlaces is the number of decimals in a score: money's four and a weight's six.
const ScorePlaces = order.MoneyPlaces + board.WeightPlaces

// Score is an exact weighted sum, with ScorePlaces decimals. The largest
// amount at the largest rate and full weight is 10^28, so 128 bits hold 17
// billion such lines of one product.
type Score = decimal.Wide

// unitsToMoney gives units the decimals of money, so every metric's score has one scale.
const unitsToMoney = 10

// scoreStep is what some net lines of one bucket add to a product.
type scoreStep struct {
	bucket int32
	// net is before the cap, and units after it.
	net, units order.Units
	// metric has the decimals of money.
	metric decimal.Wide
}

// total is one product's standing in one view.
type total struct {
	score  Score
	units  order.Units
	buyers []uint64
	active bool
}

func (t *total) isZero() bool { return t.units == 0 && t.score == Score{} && len(t.buyers) == 0 }

func compareBuyerBuckets(a, b *netLine) int {
	if a.buyer != b.buyer {
		return cmp.Compare(a.buyer, b.buyer)
	}
	return cmp.Compare(a.bucket, b.bucket)
}

// total adds up one product's net lines, which under a cap are in the order of
// compareBuyerBuckets. It tells observe, if not nil, of each step.
func (p *plan) total(f *frame, lines []netLine, t *total, observe func(scoreStep)) {
	t.score = Score{}
	t.units = 0
	t.buyers = t.buyers[:0]
	t.active = false
	if p.rules.BuyerCap == 0 && p.rules.Metric == board.Units && f.buyers == 0 && observe == nil {
		f.addUnits(lines, t)
		return
	}
	var day buyerDay
	for len(lines) > 0 {
		first := &lines[0]
		var step scoreStep
		var orders order.Units
		seen := false
		hasBought := false
		taken := 0
		// Without a cap each line is a step; with one, a buyer's lines of one bucket are.
		for taken == 0 || p.rules.BuyerCap > 0 && taken < len(lines) && compareBuyerBuckets(&lines[taken], first) == 0 {
			if l := &lines[taken]; f.sees(l) {
				seen = true
				step.net += l.units
				step.metric = step.metric.Add(l.amount)
				hasBought = hasBought || l.units > 0
				if l.units > 0 && !l.repeatsOrder {
					orders += order.Unit
				}
			}
			taken++
		}
		lines = lines[taken:]
		if !seen {
			continue
		}
		if hasBought && first.bucket >= f.first && len(t.buyers) < f.buyers {
			t.buyers = AddBuyer(t.buyers, first.buyer, f.buyers)
		}

		step.bucket = first.bucket
		step.units = step.net
		if p.rules.BuyerCap > 0 {
			step.units, orders = day.clamp(first.buyer, first.bucket/p.perDay, step.net, orders, p.rules.BuyerCap)
		}
		if step.bucket < f.first {
			continue
		}
		step.metric = p.metric(&step, orders)
		t.active = true
		t.units += step.units
		t.score = t.score.Add(step.metric.Mul(f.weight(step.bucket)))
		if observe != nil {
			observe(step)
		}
	}
}

// addUnits is total for the plainest rules.
func (f *frame) addUnits(lines []netLine, t *total) {
	var sum Score
	for i := range lines {
		if l := &lines[i]; f.sees(l) {
			t.active = true
			t.units += l.units
			sum = sum.Add(decimal.Widen(int64(l.units)).Mul(f.weight(l.bucket)))
		}
	}
	t.score = sum.Mul(unitsToMoney)
}

// metric returns what a step adds before its weight. step.metric comes in as the net amount.
func (p *plan) metric(step *scoreStep, orders order.Units) decimal.Wide {
	switch {
	case p.rules.Metric == board.Units:
		return decimal.Widen(int64(step.units)).Mul(unitsToMoney)
	case p.rules.Metric == board.Orders:
		return decimal.Widen(int64(orders) * unitsToMoney)
	case p.rules.BuyerCap == 0:
		return step.metric
	case step.net == 0:
		return decimal.Wide{}
	}
	return step.metric.MulDiv(int64(step.units), int64(step.net))
}

// buyerDay is one buyer's running sums since the start of one UTC day.
type buyerDay struct {
	buyer         uint64
	day           int32
	units, orders order.Units
}

// clamp adds a bucket's units and orders, and returns how far the clamped sums moved.
func (d *buyerDay) clamp(buyer uint64, day int32, units, orders, limit order.Units) (order.Units, order.Units) {
	if d.buyer != buyer || d.day != day {
		*d = buyerDay{buyer: buyer, day: day}
	}
	moved := func(sum *order.Units, by order.Units) order.Units {
		before := min(max(*sum, -limit), limit)
		*sum += by
		return min(max(*sum, -limit), limit) - before
	}
	return moved(&d.units, units), moved(&d.orders, orders)
}

// AddBuyer adds a buyer's hash to a sorted set, unless the set has enough.
func AddBuyer(buyers []uint64, buyer uint64, enough int) []uint64 {
	if len(buyers) >= enough {
		return buyers
	}
	at, found := slices.BinarySearch(buyers, buyer)
	if found {
		return buyers
	}
	return slices.Insert(buyers, at, buyer)
}
