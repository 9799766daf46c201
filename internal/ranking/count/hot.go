package count

import (
	"sync"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
)

// Netting needs the summary of an order for each of its products, and that of a buyer for each of their orders.
// Nearly every order and buyer has few facts, which are read again each time. One with more is crowded: reading
// its facts each time would take quadratic time, so a plan reads them once, and keeps a summary that answers
// each question without a scan.
const maxScannedFacts = 16

// hotSummary is made by the first goroutine that needs it. After that only refundSums changes.
type hotSummary struct {
	once sync.Once
	factSummary
}

// summaryOn returns what the facts say of an order or a buyer. The result is scratch, or one that others share.
func (p *plan) summaryOn(subject uint64, scratch *factSummary) *factSummary {
	if p.summarize(subject, maxScannedFacts, scratch) {
		return scratch
	}
	kept, found := p.hot.Load(subject)
	if !found {
		kept, _ = p.hot.LoadOrStore(subject, &hotSummary{})
	}
	hot := kept.(*hotSummary)
	hot.once.Do(func() {
		v := &hot.factSummary
		p.summarize(subject, allFacts, v)
		if len(v.revisions) > maxScannedFacts {
			v.index = indexRevisions(v.revisions)
		}
		if len(v.refunds) > maxScannedFacts {
			v.refundSums = &sync.Map{}
		}
	})
	return &hot.factSummary
}

// revisionIndex answers factSummary.buyerOf for an order with many revisions.
type revisionIndex struct {
	byDigest map[uint64]revisionStatus
	// buyers and times are those of the revisions.
	buyers map[uint64]bool
	times  map[order.Time]bool
}

type revisionStatus struct {
	buyer uint64
	// counts is set unless a newer revision has replaced this one.
	counts bool
}

// indexRevisions takes what mergeRevisions has left.
func indexRevisions(revisions []fact) *revisionIndex {
	x := &revisionIndex{byDigest: map[uint64]revisionStatus{}, buyers: map[uint64]bool{}, times: map[order.Time]bool{}}
	for _, r := range revisions {
		x.byDigest[r.digest] = revisionStatus{buyer: r.buyer, counts: !x.revises(r.buyer, r.time)}
		x.buyers[r.buyer] = true
		x.times[r.time] = true
	}
	return x
}

// revises is isRevisedBy for the revisions in the index.
func (x *revisionIndex) revises(buyer uint64, placed order.Time) bool {
	return len(x.buyers) > 0 && (x.buyers[buyer] || x.buyers[noBuyer] || buyer == noBuyer || x.times[placed])
}

func (x *revisionIndex) buyerOf(l *line) (buyer uint64, counts bool) {
	if l.kind() == saleLine {
		return l.buyer, l.units < 0 || !x.revises(l.buyer, l.time())
	}
	own := x.byDigest[l.digest()]
	return own.buyer, own.counts
}

// refundSum is the total of the refunds on a whole order, and the currencies that were converted for it.
type refundSum struct {
	amount     decimal.Wide
	currencies currencySet
}
