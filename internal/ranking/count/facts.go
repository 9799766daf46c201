package count

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/brisk/brisk/internal/order"
)

// fact is an event about a whole order or buyer. Every shard keeps them all.
type fact struct {
	subject uint64
	time    order.Time
	// version, units, stamp and buyer describe a stateFact. The stamp is a
	// 64-bit hash of its content, compared only among states of one order.
	version int64
	units   order.Units
	stamp   uint64
	buyer   uint64
	kind    factKind
	// excludes is true for a flag, false for an unflag, and a state's cancelled status.
	excludes bool
}

type factKind uint8

const (
	cancelFact factKind = iota
	stateFact
	orderFlagFact
	buyerFlagFact
)

func factOf(event *order.Event) fact {
	f := fact{subject: hashText(event.OrderID), time: event.Time}
	switch event.Type {
	case order.Flag, order.Unflag:
		f.kind, f.excludes = orderFlagFact, event.Type == order.Flag
		if event.OrderID == "" {
			f.kind, f.subject = buyerFlagFact, hashBuyer(event.BuyerID)
		}
	case order.State:
		f.kind, f.excludes = stateFact, event.Cancelled
		f.version, f.buyer = event.Version, hashBuyer(event.BuyerID)
		f.stamp = combine(uint64(f.version), uint64(f.time), f.buyer, hashText(event.Region))
		for i := range event.Items {
			item := &event.Items[i]
			f.units += item.Units
			f.stamp = combine(f.stamp, hashText(item.ProductID), hashText(item.LineID),
				hashText(item.Currency), uint64(item.Units), uint64(item.Amount))
		}
	}
	return f
}

// compareFacts groups facts by subject and kind, with the one that prevails first.
func compareFacts(a, b fact) int {
	if a.subject != b.subject || a.kind != b.kind {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.kind, b.kind))
	}
	excludingFirst := 0
	if a.excludes != b.excludes {
		excludingFirst = 1
		if a.excludes {
			excludingFirst = -1
		}
	}
	if a.kind == stateFact {
		return cmp.Or(cmp.Compare(b.version, a.version), excludingFirst,
			cmp.Compare(a.time, b.time), cmp.Compare(a.units, b.units), cmp.Compare(a.stamp, b.stamp))
	}
	return cmp.Or(cmp.Compare(b.time, a.time), excludingFirst)
}

// verdict is what the facts say of one order.
type verdict struct {
	// stamp and buyer are those of the prevailing state, if restated.
	stamp, buyer                 uint64
	restated, cancelled, flagged bool
	// cancel is the order's number in verdicts.cancelsMet, from 1, if a bare cancel names it.
	cancel uint32
}

// verdicts is what the facts say at one time.
type verdicts struct {
	orders        map[uint64]verdict
	flaggedBuyers map[uint64]bool
	// conflicts counts states that differ from another of the same version.
	conflicts int64
	// cancelsMet is set for each bare cancel as netting meets its order.
	cancelsMet []atomic.Bool
}

func judge(facts []fact, at order.Time) verdicts {
	facts = slices.DeleteFunc(slices.Clone(facts), func(f fact) bool { return f.time > at })
	slices.SortFunc(facts, compareFacts)
	facts = slices.Compact(facts)

	result := verdicts{orders: map[uint64]verdict{}, flaggedBuyers: map[uint64]bool{}}
	var cancels uint32
	for i, f := range facts {
		if i > 0 && facts[i-1].subject == f.subject && facts[i-1].kind == f.kind {
			if f.kind == stateFact && facts[i-1].version == f.version {
				result.conflicts++
			}
			continue
		}
		if f.kind == buyerFlagFact {
			result.flaggedBuyers[f.subject] = f.excludes
			continue
		}
		v := result.orders[f.subject]
		switch f.kind {
		case cancelFact:
			cancels++
			v.cancelled, v.cancel = true, cancels
		case stateFact:
			v.restated, v.stamp, v.buyer = true, f.stamp, f.buyer
			v.cancelled = v.cancelled || f.excludes
		case orderFlagFact:
			v.flagged = f.excludes
		}
		result.orders[f.subject] = v
	}
	result.cancelsMet = make([]atomic.Bool, cancels)
	return result
}
