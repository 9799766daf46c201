package count

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"unsafe"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// orderLine is a net line with what ties it to the other lines of its order.
type orderLine struct {
	netLine
	order uint64
	// orderRefund is all the money that was given back on the whole order, in the board's currency.
	orderRefund decimal.Wide
}

// sharesRefund reports whether the line's amount depends on those of its order's other products.
func (l *orderLine) sharesRefund() bool { return l.orderRefund.IsPositive() && l.amount.IsPositive() }

// markRepeatedOrders lets only the earliest line above zero of each order count that order.
// The lines must come in the order of their product ids, which settles a tie.
func markRepeatedOrders(lines []orderLine) []orderLine {
	slices.SortStableFunc(lines, func(a, b orderLine) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.bucket, b.bucket))
	})
	var counted *orderLine
	for i := range lines {
		if l := &lines[i]; l.units > 0 {
			l.repeatsOrder = counted != nil && counted.order == l.order
			counted = l
		}
	}
	return lines
}

func appendNetLines(net []netLine, lines []orderLine) []netLine {
	for i := range lines {
		net = append(net, lines[i].netLine)
	}
	return net
}

// deferredPart holds the deferred net lines of one part's products, encoded in about 15 bytes each.
type deferredPart struct{ ids, lines intern.Strings }

// The first byte of an encoded line says which of its optional fields follow.
const (
	withOrder = 1 << iota
	withAmount
	withRefund
)

func (d *deferredPart) add(id string, lines []orderLine, rules *board.Board) {
	if len(lines) == 0 {
		return
	}
	encoded := make([]byte, 0, 16*len(lines))
	for i := range lines {
		encoded = lines[i].appendTo(encoded, rules.Metric == board.Orders)
	}
	d.ids.Append(id)
	d.lines.Append(unsafe.String(&encoded[0], len(encoded)))
}

// addRemoval notes, among changes, that a product has no deferred lines any more.
func (d *deferredPart) addRemoval(id string) {
	d.ids.Append(id)
	d.lines.Append("")
}

func (l *orderLine) appendTo(dst []byte, needsOrder bool) []byte {
	var fields byte
	if needsOrder {
		fields |= withOrder
	}
	if l.amount != (decimal.Wide{}) {
		fields |= withAmount
	}
	if l.sharesRefund() {
		fields |= withOrder | withRefund
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, fields), l.buyer)
	for _, number := range [...]int64{int64(l.bucket), int64(l.region), int64(l.units)} {
		dst = binary.AppendVarint(dst, number)
	}
	if fields&withOrder != 0 {
		dst = binary.LittleEndian.AppendUint64(dst, l.order)
	}
	if fields&withAmount != 0 {
		dst = appendWide(dst, l.amount)
	}
	if fields&withRefund != 0 {
		dst = appendWide(dst, l.orderRefund)
	}
	return dst
}

func appendWide(dst []byte, value decimal.Wide) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, value.Hi), int64(value.Lo))
}

// appendLines appends the lines of the product with the given number.
func (d *deferredPart) appendLines(lines []orderLine, product uint32) []orderLine {
	text := d.lines.At(product)
	r := lineDecoder(unsafe.Slice(unsafe.StringData(text), len(text)))
	for len(r) > 0 {
		var l orderLine
		fields := r[0]
		r = r[1:]
		l.buyer = r.hash()
		l.bucket = int32(r.number())
		l.region = uint16(r.number())
		l.units = order.Units(r.number())
		if fields&withOrder != 0 {
			l.order = r.hash()
		}
		if fields&withAmount != 0 {
			l.amount = r.wide()
		}
		if fields&withRefund != 0 {
			l.orderRefund = r.wide()
		}
		lines = append(lines, l)
	}
	return lines
}

// lineDecoder reads what appendTo has written. It checks nothing, since a file has passed its checksum.
type lineDecoder []byte

func (r *lineDecoder) hash() uint64 {
	value := binary.LittleEndian.Uint64(*r)
	*r = (*r)[8:]
	return value
}

func (r *lineDecoder) number() int64 {
	value, size := binary.Varint(*r)
	*r = (*r)[size:]
	return value
}

func (r *lineDecoder) wide() decimal.Wide {
	high := r.number()
	return decimal.Wide{Hi: high, Lo: uint64(r.number())}
}

// searchID finds an id from start on, among sorted ones.
func searchID(ids *intern.Strings, start int, id string) (at int, found bool) {
	at = start + sort.Search(ids.Len()-start, func(i int) bool { return ids.At(uint32(start+i)) >= id })
	return at, at < ids.Len() && ids.At(uint32(at)) == id
}

func (d *deferredPart) has(id string) bool {
	_, found := searchID(&d.ids, 0, id)
	return found
}

// with returns the part with the lines of some products replaced. Both are in the order of their ids.
func (d *deferredPart) with(changes *deferredPart) (changed deferredPart) {
	if changes.ids.Len() == 0 {
		return *d
	}
	copied := 0
	for i := range changes.ids.Len() {
		at, found := searchID(&d.ids, copied, changes.ids.At(uint32(i)))
		changed.addRange(d, copied, at)
		copied = at
		if found {
			copied++
		}
		if changes.lines.At(uint32(i)) != "" {
			changed.addRange(changes, i, i+1)
		}
	}
	changed.addRange(d, copied, d.ids.Len())
	return changed
}

func (d *deferredPart) addRange(from *deferredPart, start, end int) {
	if start < end {
		d.ids.AppendRange(&from.ids, start, end)
		d.lines.AppendRange(&from.lines, start, end)
	}
}
