package count

import (
	"cmp"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// line is one remembered sale or reversal: 48 bytes and no pointer.
//
// Hashes stand in for three identities. At 150 million lines a day, in 60
// million orders from 100 million buyers, kept for 32 days:
//
//   - Orders, 64 bits. Two of the 1.9 billion kept share a hash about once in
//     five months. That changes a count only if they also share a product, or
//     one is cancelled, flagged or restated: with 2% cancelled, once in ten years.
//   - Buyers, 64 bits. The odds that any two share a hash are 1 in 3,700, and
//     that one of them is among a million flagged, 1 in 180,000.
//   - Lines, 53 bits, compared only within one order and product. Were every
//     line to have such a sibling, two would be confused once in 300,000 years.
type line struct {
	order uint64
	// buyer is the buyer's hash or noBuyer. A stateLine keeps the digest of its
	// order's state here, and takes its buyer from that state.
	buyer uint64
	// key is the kind (3 bits), the line's hash (53) and the currency (8).
	key uint64
	// meta is the time (44 bits), the marks (4) and the region (16).
	meta   int64
	amount order.Money
	// product tells apart the ids of a family. In a shard's tail it is the id's number in its part.
	product uint32
	units   int32
}

type lineKind uint8

const (
	saleLine lineKind = iota
	// stateLine is an item of one version of an order, or a row of one.
	stateLine
	// returnLine takes back its units and its amount: a return or a partial cancel.
	returnLine
	// voidLine takes back all of its product.
	voidLine
)

// noBuyer is the largest hash, so that a tie goes to the line that names a buyer.
const noBuyer = ^uint64(0)

func lineKey(kind lineKind, hash uint64, currency uint8) uint64 {
	return uint64(kind)<<61 | hash>>11<<8 | uint64(currency)
}

// The marks of a line, where they stand in its place.
const (
	marksShift = 16
	timeShift  = 20
	// paymentMarks hold a sale's order.Payment. A reversal has cumulativeMark there.
	paymentMarks   = 3 << marksShift
	cumulativeMark = 1 << marksShift
	// currentMark is the opposite of IsLegacy, since layers of format 1 have no marks.
	currentMark  = 4 << marksShift
	numberedMark = 8 << marksShift
	allMarks     = 15 << marksShift
)

func lineMeta(event *order.Event, region uint16) int64 {
	meta := int64(event.Time)<<timeShift | int64(region)
	if !event.IsTakeBack() {
		meta |= int64(event.Payment) << marksShift
	} else if event.IsCumulative {
		meta |= cumulativeMark
	}
	if !event.IsLegacy {
		meta |= currentMark
	}
	if event.IsNumbered {
		meta |= numberedMark
	}
	return meta
}

func kindOf(key uint64) lineKind { return lineKind(key >> 61) }

func (l *line) kind() lineKind   { return kindOf(l.key) }
func (l *line) identity() uint64 { return l.key >> 8 }
func (l *line) currency() uint8  { return uint8(l.key) }
func (l *line) time() order.Time { return order.Time(l.meta >> timeShift) }
func (l *line) region() uint16   { return uint16(l.meta) }
func (l *line) digest() uint64   { return l.buyer }

func (l *line) payment() order.Payment { return order.Payment(l.meta & paymentMarks >> marksShift) }
func (l *line) isCumulative() bool     { return l.meta&cumulativeMark != 0 }
func (l *line) isLegacy() bool         { return l.meta&currentMark == 0 }
func (l *line) isNumbered() bool       { return l.meta&numberedMark != 0 }

// markedRegion returns all of the place but its time.
func (l *line) markedRegion() uint64 { return uint64(l.meta & (1<<timeShift - 1)) }

func (l *line) withoutMarks() line {
	bare := *l
	bare.meta &^= allMarks
	return bare
}

// isExpired reports whether the horizon has passed the line. See IsExpired.
func (l *line) isExpired(since order.Time) bool {
	return l.time() < since && (l.time() > 0 || l.kind() < returnLine)
}

// compareLines orders one product's lines, so that an order's lines, within them those of
// one id, and within those the copies of one event, lie side by side.
func compareLines(a, b *line) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	if a.product != b.product {
		return cmp.Compare(a.product, b.product)
	}
	return cmp.Compare(a.identity(), b.identity())
}

func orderOf(l *line) uint64 { return l.order }

func hashText(text string) uint64 { return uint64(intern.HashOf(text)) }

// hashBuyer differs from hashText for the same text, since an order stands in
// for a missing buyer and must not be taken for the buyer with the same id.
func hashBuyer(id string) uint64 {
	if id == "" {
		return noBuyer
	}
	return lowIfErased(id, hashText(id)^0x9e3779b97f4a7c15)
}

// lowIfErased makes an erased buyer's hash so low that it wins a fixed choice. An order that is sent again under the
// real id then stays the pseudonym's, and so keeps its flag and its cap.
func lowIfErased(buyerID string, hash uint64) uint64 {
	if order.IsPseudonym(buyerID) {
		return hash >> 20
	}
	return hash
}

// hashLineID takes a missing id for "0", the first position in an order or a table.
func hashLineID(id string) uint64 { return hashText(cmp.Or(id, "0")) }

// combine hashes several numbers into one.
func combine(words ...uint64) uint64 {
	buffer := make([]byte, 0, 64)
	for _, word := range words {
		buffer = binary.LittleEndian.AppendUint64(buffer, word)
	}
	return xxh3.Hash(buffer)
}
