package count

import (
	"sync"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
)

// Netting needs the verdict on an order for each of its products, and that on a buyer for each of their orders.
// Nearly every order and buyer has few facts, which are read again each time. One with more is crowded: reading
// its facts each time would take quadratic time, so a plan judges it once, and keeps a verdict that answers
// each question without a scan.
const maxUncrowdedFacts = 16

// crowdedVerdict is made by the first goroutine that needs it. After that only refundSums changes.
type crowdedVerdict struct {
	once sync.Once
	verdict
}

// verdictOn returns what the facts say of an order or a buyer. The result is scratch, or one that others share.
func (p *plan) verdictOn(subject uint64, scratch *verdict) *verdict {
	if p.judge(subject, maxUncrowdedFacts, scratch) {
		return scratch
	}
	kept, found := p.crowded.Load(subject)
	if !found {
		kept, _ = p.crowded.LoadOrStore(subject, &crowdedVerdict{})
	}
	crowded := kept.(*crowdedVerdict)
	crowded.once.Do(func() {
		v := &crowded.verdict
		p.judge(subject, allFacts, v)
		if len(v.revisions) > maxUncrowdedFacts {
			v.index = indexRevisions(v.revisions)
		}
		if len(v.refunds) > maxUncrowdedFacts {
			v.refundSums = &sync.Map{}
		}
	})
	return &crowded.verdict
}

// revisionIndex answers verdict.buyerOf for an order with many revisions.
type revisionIndex struct {
	byStamp map[uint64]revisionStanding
	// buyers and times are those of the revisions.
	buyers map[uint64]bool
	times  map[order.Time]bool
}

type revisionStanding struct {
	buyer uint64
	// stands is set unless a newer revision has replaced this one.
	stands bool
}

// indexRevisions takes what mergeRevisions has left.
func indexRevisions(revisions []fact) *revisionIndex {
	x := &revisionIndex{byStamp: map[uint64]revisionStanding{}, buyers: map[uint64]bool{}, times: map[order.Time]bool{}}
	for _, r := range revisions {
		x.byStamp[r.stamp] = revisionStanding{buyer: r.buyer, stands: !x.revises(r.buyer, r.time)}
		x.buyers[r.buyer] = true
		x.times[r.time] = true
	}
	return x
}

// revises is isRevisedBy for the revisions in the index.
func (x *revisionIndex) revises(buyer uint64, placed order.Time) bool {
	return len(x.buyers) > 0 && (x.buyers[buyer] || x.buyers[noBuyer] || buyer == noBuyer || x.times[placed])
}

func (x *revisionIndex) buyerOf(l *line) (buyer uint64, stands bool) {
	if l.kind() == saleLine {
		return l.buyer, l.units < 0 || !x.revises(l.buyer, l.time())
	}
	own := x.byStamp[l.stamp()]
	return own.buyer, own.stands
}

// refundSum is the total of the refunds on a whole order, and the currencies that were converted for it.
type refundSum struct {
	amount     decimal.Wide
	currencies currencySet
}
