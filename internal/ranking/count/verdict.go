package count

import (
	"sync/atomic"

	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/order"
)

// verdict is what the facts say of one order or buyer.
type verdict struct {
	// stamp and buyer are those of the prevailing state, if restated.
	stamp, buyer                 uint64
	restated, cancelled, flagged bool
	isFlaggedBuyer               bool
}

// factIndex finds facts where they lie.
type factIndex struct {
	tables        []*factTable
	since         order.Time
	hasBuyerFlags bool
	// met, if tracked, has a bit for each fact, set as netting meets a cancel's order.
	met [][]atomic.Uint32
}

func newFactIndex(tables []*factTable, since order.Time) *factIndex {
	x := &factIndex{since: since}
	for _, t := range tables {
		if t.length > 0 {
			x.tables, x.hasBuyerFlags = append(x.tables, t), x.hasBuyerFlags || t.hasBuyerFlags
		}
	}
	return x
}

// tracked makes the index ready for stats.
func (x *factIndex) tracked() *factIndex {
	for _, t := range x.tables {
		x.met = append(x.met, make([]atomic.Uint32, t.length/32+1))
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

func (x *factIndex) mayFlag(buyer uint64) bool { return x.hasBuyerFlags && x.mayHave(buyer) }

func (x *factIndex) holds(f *fact, at order.Time) bool { return f.time <= at && !f.isExpired(x.since) }

func (x *factIndex) judge(subject uint64, at order.Time) verdict {
	var prevailing [factKinds]fact
	var found [factKinds]bool
	for index, t := range x.tables {
		if !t.filter.MayHave(intern.Hash(subject)) {
			continue
		}
		for i := t.subjects.Search(0, t.length, subject); i < t.length && t.subjects.At(i) == subject; i++ {
			f := t.at(i)
			if f.kind == cancelFact && x.met != nil {
				x.met[index][i/32].Or(1 << (i % 32))
			}
			if x.holds(&f, at) && (!found[f.kind] || compareFacts(f, prevailing[f.kind]) < 0) {
				prevailing[f.kind], found[f.kind] = f, true
			}
		}
	}
	state := &prevailing[stateFact]
	return verdict{
		stamp: state.stamp, buyer: state.buyer, restated: found[stateFact], cancelled: found[cancelFact] || state.excludes,
		flagged: prevailing[orderFlagFact].excludes, isFlaggedBuyer: prevailing[buyerFlagFact].excludes,
	}
}

// stats counts, once every line is netted, the stray cancels and the states that differ from another of their version.
func (x *factIndex) stats(at order.Time) (stats Stats) {
	for index, t := range x.tables {
		previous := fact{kind: factKinds}
		for i := range t.length {
			f := t.at(i)
			if !x.holds(&f, at) {
				continue
			}
			switch isFirst := f.subject != previous.subject || f.kind != previous.kind; {
			case isFirst && f.kind == cancelFact && x.met[index][i/32].Load()&(1<<(i%32)) == 0:
				stats.StrayCancels++
			case !isFirst && f.kind == stateFact && f.version == previous.version:
				stats.Conflicts++
			}
			previous = f
		}
	}
	return stats
}
