package count

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// factSummary is what the facts say of one order or buyer.
type factSummary struct {
	// digest and buyer are those of the winning state, if restated.
	digest, buyer                uint64
	restated, cancelled, flagged bool
	// isLeftOut is set where the order has a trait that the board leaves out.
	isLeftOut bool
	// isFlaggedBuyer is set where the flag that wins on a buyer excludes them.
	isFlaggedBuyer bool
	// revisions has one fact for each version of the order that exports have shown, the newest first.
	revisions []fact
	// refunds are those on the whole order, in the order of compareRefunds. Only a board of revenue has them.
	refunds []fact
	// index is set for an order with many revisions.
	index *revisionIndex
	// refundSums is set for an order with many refunds. It has a refundSum for each currency of a purchase.
	refundSums *sync.Map
}

// buyerOf returns the buyer of a sale or of a state's line, and false if a newer version of the order has replaced it.
func (v *factSummary) buyerOf(l *line) (buyer uint64, counts bool) {
	switch {
	case v.restated:
		return v.buyer, l.kind() == stateLine && l.digest() == v.digest
	case v.index != nil:
		return v.index.buyerOf(l)
	case l.kind() == saleLine:
		// A credit line is never among an export's rows, so they do not replace it.
		return l.buyer, l.units < 0 || !isRevisedBy(v.revisions, l.buyer, l.time())
	}
	for i := range v.revisions {
		if own := &v.revisions[i]; own.digest == l.digest() {
			return own.buyer, !isRevisedBy(v.revisions[:i], own.buyer, own.time)
		}
	}
	return 0, false
}

// isRevisedBy reports whether any of the revisions is of the order that a buyer has placed at a time.
// One with both another buyer and another time is a second shop's order with the same number.
func isRevisedBy(revisions []fact, buyer uint64, placed order.Time) bool {
	for i := range revisions {
		if r := &revisions[i]; r.buyer == buyer || r.buyer == noBuyer || buyer == noBuyer || r.time == placed {
			return true
		}
	}
	return false
}

// mergeRevisions leaves one fact for each digest, the newest first. It has the digest's
// highest version, and the time and buyer of its earliest row.
func mergeRevisions(rows []fact) []fact {
	slices.SortFunc(rows, func(a, b fact) int {
		return cmp.Or(cmp.Compare(a.digest, b.digest), cmp.Compare(a.time, b.time), cmp.Compare(a.buyer, b.buyer))
	})
	merged := rows[:0]
	for _, row := range rows {
		if last := len(merged) - 1; last >= 0 && merged[last].digest == row.digest {
			merged[last].version = max(merged[last].version, row.version)
		} else {
			merged = append(merged, row)
		}
	}
	slices.SortFunc(merged, func(a, b fact) int {
		return cmp.Or(cmp.Compare(b.version, a.version), cmp.Compare(a.digest, b.digest))
	})
	return merged
}

// factIndex finds facts where they lie.
type factIndex struct {
	tables                         []*factTable
	since                          order.Time
	hasBuyerFlags, hasOrderRefunds bool
	// seen, if tracked, has a bit for each fact, set as netting meets a cancel's order.
	seen [][]atomic.Uint32
}

func newFactIndex(tables []*factTable, since order.Time) *factIndex {
	x := &factIndex{since: since}
	for _, t := range tables {
		if t.length > 0 {
			x.tables = append(x.tables, t)
			x.hasBuyerFlags = x.hasBuyerFlags || t.has[buyerFlagFact]
			x.hasOrderRefunds = x.hasOrderRefunds || t.has[refundFact]
		}
	}
	return x
}

// tracked makes the index ready for stats.
func (x *factIndex) tracked() *factIndex {
	for _, t := range x.tables {
		x.seen = append(x.seen, make([]atomic.Uint32, t.length/32+1))
	}
	return x
}

func (x *factIndex) mayHave(subject uint64) bool {
	for _, t := range x.tables {
		if t.filter.MayHave(intern.Hash(subject)) {
			return true
		}
	}
	return false
}

// refundedOrders returns the orders that may have a refund on the whole of them.
func (x *factIndex) refundedOrders() *hashSet {
	orders := &hashSet{}
	for _, t := range x.tables {
		for i := range t.length {
			if t.kind(i) == refundFact {
				orders.add(t.subjects.At(i))
			}
		}
	}
	orders.build()
	return orders
}

func (x *factIndex) mayFlag(buyer uint64) bool { return x.hasBuyerFlags && x.mayHave(buyer) }

func (x *factIndex) applies(f *fact, at order.Time) bool {
	return f.time <= at && !f.isExpired(x.since)
}

// each visits the facts about an order or a buyer that hold at a time.
// It gives up, and returns false, if there are more than limit, whether they hold or not.
func (x *factIndex) each(subject uint64, at order.Time, limit int, visit func(fact)) bool {
	for index, t := range x.tables {
		if !t.filter.MayHave(intern.Hash(subject)) {
			continue
		}
		for i := t.subjects.Search(0, t.length, subject); i < t.length && t.subjects.At(i) == subject; i++ {
			if limit == 0 {
				return false
			}
			limit--
			f := t.at(i)
			if f.kind == cancelFact && x.seen != nil {
				x.seen[index][i/32].Or(1 << (i % 32))
			}
			if x.applies(&f, at) {
				visit(f)
			}
		}
	}
	return true
}

// allFacts is no limit.
const allFacts = math.MaxInt

// summarize fills in the summary of an order or a buyer, and reuses its memory.
// It returns false, with no summary, if there are more facts than limit.
func (p *plan) summarize(subject uint64, limit int, v *factSummary) bool {
	*v = factSummary{revisions: v.revisions[:0], refunds: v.refunds[:0]}
	if !p.facts.mayHave(subject) {
		return true
	}
	var winners [factKinds]fact
	var found [factKinds]bool
	// leftOutVersions are those of the order that have such a trait.
	var leftOutVersions []int64
	isComplete := p.facts.each(subject, p.at, limit, func(f fact) {
		switch {
		case f.kind == rowFact:
			v.revisions = append(v.revisions, f)
		case f.kind == traitFact:
			if p.leftOutTraits[f.digest] {
				leftOutVersions = append(leftOutVersions, f.version)
			}
		case f.kind == refundFact:
			if p.rules.Metric == board.Revenue {
				v.refunds = append(v.refunds, f)
			}
		case !found[f.kind] || compareFacts(f, winners[f.kind]) < 0:
			winners[f.kind] = f
			found[f.kind] = true
		}
	})
	if !isComplete {
		return false
	}
	if len(v.revisions) > 1 {
		v.revisions = mergeRevisions(v.revisions)
	}
	if len(v.refunds) > 1 {
		slices.SortFunc(v.refunds, p.compareRefunds)
	}
	state := &winners[stateFact]
	v.digest = state.digest
	v.buyer = state.buyer
	v.restated = found[stateFact]
	v.cancelled = found[cancelFact] || state.excludes
	v.flagged = winners[orderFlagFact].excludes
	v.isFlaggedBuyer = winners[buyerFlagFact].excludes
	newest := state.version
	if !v.restated && len(v.revisions) > 0 {
		newest = v.revisions[0].version
	}
	v.isLeftOut = slices.Contains(leftOutVersions, 0) || slices.Contains(leftOutVersions, newest)
	return true
}

// stats counts, once every line is netted, the stray cancels and the states that differ from another of their version.
func (x *factIndex) stats(at order.Time) (stats Stats) {
	for index, t := range x.tables {
		previous := fact{kind: factKinds}
		for i := range t.length {
			f := t.at(i)
			if !x.applies(&f, at) {
				continue
			}
			isVersioned := f.kind == stateFact || f.kind == rowFact
			switch isFirst := f.subject != previous.subject || f.kind != previous.kind; {
			case isFirst && f.kind == cancelFact && x.seen[index][i/32].Load()&(1<<(i%32)) == 0:
				stats.StrayCancels++
			case !isFirst && isVersioned && f.version == previous.version && (f.digest != previous.digest ||
				f.excludes != previous.excludes):
				stats.Conflicts++
			}
			previous = f
		}
	}
	return stats
}
