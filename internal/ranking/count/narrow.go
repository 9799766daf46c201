package count

import "github.com/brisk/brisk/internal/order"

// narrower picks, of one product's lines, those that must be netted again: the lines of the touched orders, and those
// of all other orders of their buyers. An order may have named several buyers in its versions, and all of them count.
// It does no harm to pick more, since what has not changed is subtracted and added again.
type narrower struct {
	orders, buyers hashSet
	// ranges has the picked lines, and the first old of them are those that were counted before.
	ranges []lineRange
	old    int
}

// linesPerLookup is about how many lines can be scanned in the time of one look-up in an index.
const linesPerLookup = 64

// narrow returns false if an order or a buyer has so many versions that it is quicker to net all the lines.
func (n *narrower) narrow(r *recount, old, fresh []lineRange, touched []uint64) bool {
	n.orders.reset(touched)
	n.buyers.reset(nil)
	if r.byBuyer {
		n.findOrders(old)
		n.addBuyersOfLines(n.ranges)
		n.addBuyersOfLines(fresh)
		if r.hasStates && !n.addBuyersOfVersions(r.facts) {
			return false
		}
		n.buyers.build()
		n.addOrdersOfLines(old)
		if r.hasStates && !n.addOrdersOfVersions(r.previous.stack.Layers, lengthOf(old)) {
			return false
		}
		n.orders.build()
		// An order stands in for a missing buyer.
		n.buyers.hashes = append(n.buyers.hashes, touched...)
		n.buyers.build()
	}
	n.findOrders(old)
	n.old = len(n.ranges)
	n.ranges = append(n.ranges, fresh...)
	return true
}

func (n *narrower) addBuyer(buyer uint64) {
	if buyer != noBuyer {
		n.buyers.add(buyer)
	}
}

func (n *narrower) addBuyersOfLines(ranges []lineRange) {
	for _, s := range ranges {
		for i := s.start; i < s.end; i++ {
			n.addBuyer(s.buyerAt(i))
		}
	}
}

func (n *narrower) addBuyersOfVersions(facts *factIndex) bool {
	add := func(f fact) {
		if f.kind == stateFact || f.kind == rowFact {
			n.addBuyer(f.buyer)
		}
	}
	for _, id := range n.orders.hashes {
		if !facts.each(id, order.MaxTime, maxScannedFacts*linesPerLookup, add) {
			return false
		}
	}
	return true
}

func (n *narrower) addOrdersOfLines(ranges []lineRange) {
	for _, s := range ranges {
		if s.end-s.start > linesPerLookup*len(n.buyers.hashes) {
			for _, buyer := range n.buyers.hashes {
				s.layer.eachOrderOf(buyer, s.firstLine+s.start, s.firstLine+s.end, n.orders.add)
			}
			continue
		}
		for i := s.start; i < s.end; i++ {
			if n.buyers.has(s.buyers.At(i)) {
				n.orders.add(s.orders.At(i))
			}
		}
	}
}

// addOrdersOfVersions gives up once it has found more orders than the product has lines.
func (n *narrower) addOrdersOfVersions(layers []*Layer, lines int) bool {
	limit := len(n.orders.hashes) + lines
	for _, buyer := range n.buyers.hashes {
		for _, layer := range layers {
			layer.eachRestatedOrderOf(buyer, n.orders.add)
		}
		if len(n.orders.hashes) > limit {
			return false
		}
	}
	return true
}

// findOrders fills n.ranges with the lines of n.orders.
func (n *narrower) findOrders(ranges []lineRange) {
	n.ranges = n.ranges[:0]
	for i, s := range ranges {
		// A family may have as many ids as it has touched orders, and searching each for each would be quadratic.
		if s.end-s.start < len(n.orders.hashes) {
			n.ranges = appendOrders(n.ranges, ranges[i:i+1], &n.orders)
			continue
		}
		for _, order := range n.orders.hashes {
			start := s.orders.Search(s.start, s.end, order)
			end := start
			for end < s.end && s.orders.At(end) == order {
				end++
			}
			if end > start {
				n.ranges = append(n.ranges, lineRange{layerPart: s.layerPart, start: start, end: end, member: s.member})
			}
		}
	}
}
