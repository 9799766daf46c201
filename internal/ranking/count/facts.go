package count

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// fact is an event about a whole order or buyer. Every shard keeps them all.
type fact struct {
	subject uint64
	time    order.Time
	// version, units, digest and buyer describe a stateFact or a rowFact. The digest is a
	// 64-bit hash of its content, compared only among the facts of one order.
	// A refundFact has its identity in digest, and keeps its amount and currency in units and buyer.
	version int64
	units   order.Units
	digest  uint64
	buyer   uint64
	kind    factKind
	// excludes is true for a flag, false for an unflag, and a state's cancelled status.
	excludes bool
	// isCurrent is set for a state that is not legacy.
	isCurrent bool
	// payment is that of a stateFact.
	payment order.Payment
}

type factKind uint8

const (
	cancelFact factKind = iota
	stateFact
	orderFlagFact
	buyerFlagFact
	// rowFact says that an export has shown a version of the order.
	rowFact
	// refundFact is money that was given back on the whole order.
	refundFact
	// traitFact has the hash of one of the order's traits in digest, and the version that has it, or 0 for all.
	traitFact
	factKinds
)

func factOf(event *order.Event) fact {
	f := fact{subject: hashText(event.OrderID), time: event.Time}
	switch {
	case event.Type == order.Flag || event.Type == order.Unflag:
		f.kind = orderFlagFact
		f.excludes = event.Type == order.Flag
		if event.OrderID == "" {
			f.kind = buyerFlagFact
			f.subject = hashBuyer(event.BuyerID)
		}
	case event.Type == order.State && event.IsRow:
		f.kind = rowFact
		f.version = event.Version
		f.buyer = hashBuyer(event.BuyerID)
		// Exports in which the order is the same share its digest, and so their rows are mere repeats.
		f.digest = hashText(event.EventID)
		if event.EventID == "" {
			f.digest = combine(uint64(f.version))
		}
	case event.Type == order.State:
		f.kind = stateFact
		f.excludes = event.Cancelled
		f.isCurrent = !event.IsLegacy
		f.version = event.Version
		f.buyer = hashBuyer(event.BuyerID)
		f.payment = event.Payment
		f.digest = combine(uint64(f.version), uint64(f.time), f.buyer, hashText(event.Region))
		for i := range event.Items {
			item := &event.Items[i]
			f.units += item.Units
			f.digest = combine(f.digest, hashText(item.ProductID), hashText(item.LineID),
				hashText(item.Currency), uint64(item.Units), uint64(item.Amount))
		}
		// A paid state keeps the digest that it has in layers and archives of format 1.
		if event.Payment != order.Paid {
			f.digest = combine(f.digest, uint64(event.Payment))
		}
		f.digest = lowIfErased(event.BuyerID, f.digest)
	}
	return f
}

func refundFactOf(event *order.Event, currency uint8) fact {
	amount := max(event.Amount, -event.Amount)
	f := fact{
		kind:    refundFact,
		subject: hashText(event.OrderID),
		time:    event.Time,
		units:   order.Units(amount),
		buyer:   uint64(currency),
	}
	f.digest = hashText(event.EventID)
	if event.EventID == "" {
		f.digest = combine(uint64(event.Time), uint64(amount))
	}
	return f
}

// refund returns what a refundFact gives back.
func (f *fact) refund() (amount order.Money, currency uint8) {
	return order.Money(f.units), uint8(f.buyer)
}

// compareFacts groups facts by subject and kind, with the one that wins first.
func compareFacts(a, b fact) int {
	if a.subject != b.subject || a.kind != b.kind {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.kind, b.kind))
	}
	excludingFirst := trueFirst(a.excludes, b.excludes)
	switch a.kind {
	case stateFact:
		return cmp.Or(cmp.Compare(b.version, a.version), trueFirst(a.isCurrent, b.isCurrent), excludingFirst,
			cmp.Compare(a.payment, b.payment), cmp.Compare(a.time, b.time), cmp.Compare(a.units, b.units),
			cmp.Compare(a.digest, b.digest))
	case rowFact, refundFact, traitFact:
		// Netting weighs these against each other, so this order only brings their repeats together.
		return cmp.Or(cmp.Compare(b.version, a.version), cmp.Compare(a.digest, b.digest),
			cmp.Compare(a.time, b.time), cmp.Compare(a.buyer, b.buyer), cmp.Compare(a.units, b.units))
	}
	return cmp.Or(cmp.Compare(b.time, a.time), excludingFirst)
}

// isExpired reports whether the horizon has passed the fact. See IsExpired.
func (f *fact) isExpired(since order.Time) bool {
	isUndated := f.time == 0 && (f.kind == cancelFact || f.kind == refundFact || f.kind == stateFact && f.excludes)
	return f.time < since && f.kind != buyerFlagFact && !isUndated
}

// factTable holds distinct facts in the order of compareFacts.
type factTable struct {
	length int
	// details holds, from the lowest bit up: excludes, the kind (3 bits), isCurrent, and the payment (2 bits).
	subjects, times, versions, units, stamps, buyers, details stored.Column
	// filter spares most orders a search, for a byte or two of memory for each fact.
	filter *intern.Filter
	has    [factKinds]bool
}

const (
	currentBit   = 1 << 4
	paymentShift = 5
)

// encodeFacts sorts the facts in place.
func encodeFacts(facts []fact) []byte {
	slices.SortFunc(facts, compareFacts)
	columns := make([][]uint64, 7)
	for _, f := range slices.Compact(facts) {
		details := uint64(f.kind)<<1 | uint64(f.payment)<<paymentShift
		if f.excludes {
			details |= 1
		}
		if f.isCurrent {
			details |= currentBit
		}
		for i, value := range [...]uint64{
			f.subject, uint64(f.time), uint64(f.version), uint64(f.units), f.digest, f.buyer, details,
		} {
			columns[i] = append(columns[i], value)
		}
	}
	return stored.AppendColumns(nil, columns)
}

func readFacts(data []byte) *factTable {
	t := &factTable{}
	t.length, _ = stored.ReadColumns(data, &t.subjects, &t.times, &t.versions, &t.units, &t.stamps, &t.buyers, &t.details)
	t.filter = intern.NewFilter(2 * t.length)
	for i := range t.length {
		t.filter.Add(intern.Hash(t.subjects.At(i)))
		t.has[t.kind(i)] = true
	}
	return t
}

func (t *factTable) kind(i int) factKind { return factKind(t.details.At(i) >> 1 & 7) }

func (t *factTable) at(i int) fact {
	details := t.details.At(i)
	return fact{
		subject: t.subjects.At(i), time: order.Time(t.times.At(i)), version: int64(t.versions.At(i)),
		units: order.Units(t.units.At(i)), digest: t.stamps.At(i), buyer: t.buyers.At(i), kind: t.kind(i),
		excludes: details&1 != 0, isCurrent: details&currentBit != 0, payment: order.Payment(details >> paymentShift),
	}
}

// TieBreak is the fixed choice between sales, or between states, that the rules leave open: the lower wins.
func TieBreak(event *order.Event) int64 {
	choice := hashBuyer(event.BuyerID)
	if event.Type == order.State {
		choice = factOf(event).digest
	}
	return int64(choice ^ 1<<63)
}

// BuyerTieBreak is the fixed choice between the buyers of an order's rows.
func BuyerTieBreak(event *order.Event) int64 { return int64(hashBuyer(event.BuyerID) ^ 1<<63) }
