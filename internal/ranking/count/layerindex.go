package count

import (
	"sort"
	"sync"

	"github.com/brisk/brisk/internal/base/stored"
)

// layerIndex finds the lines of an order, and the orders of a buyer, without a scan.
// It numbers a layer's lines through all its parts.
type layerIndex struct {
	linesByOrder, linesByBuyer hashIndex
	// factsByBuyer has the versions of orders, since their lines name no buyer.
	factsByBuyer hashIndex
}

// indexKeys collects the keys of a layer's lines, part by part.
type indexKeys struct{ orders, buyers []uint32 }

func newIndexKeys(lines int) *indexKeys {
	return &indexKeys{orders: make([]uint32, 0, lines), buyers: make([]uint32, 0, lines)}
}

func (k *indexKeys) add(p *layerPart) {
	for i := range p.lines {
		k.orders = append(k.orders, keyOf(p.orders.At(i)))
		k.buyers = append(k.buyers, buyerKey(p.buyerAt(i)))
	}
}

func buyerKey(buyer uint64) uint32 {
	if buyer == noBuyer {
		return noKey
	}
	return keyOf(buyer)
}

func (k *indexKeys) build(facts *factTable) *layerIndex {
	factKeys := make([]uint32, facts.length)
	for i := range factKeys {
		factKeys[i] = buyerKey(facts.buyerAt(i))
	}
	return &layerIndex{
		linesByOrder: newHashIndex(k.orders),
		linesByBuyer: newHashIndex(k.buyers),
		factsByBuyer: newHashIndex(factKeys),
	}
}

func (x *layerIndex) store(w *stored.Writer) {
	x.linesByOrder.store(w)
	x.linesByBuyer.store(w)
	x.factsByBuyer.store(w)
}

// link numbers the lines once the parts are filled in, and takes the index from the remaining sections of the layer's
// file. Without any, the index is made when it is first needed.
func (l *Layer) link(sections stored.Sections) {
	for i := range l.parts {
		l.parts[i].layer = l
		l.parts[i].firstLine = l.lines
		l.lines += l.parts[i].lines
	}
	l.index = sync.OnceValue(func() *layerIndex {
		if len(sections) > 0 {
			x := &layerIndex{}
			x.linesByOrder = loadHashIndex(&sections, l.lines)
			x.linesByBuyer = loadHashIndex(&sections, l.lines)
			x.factsByBuyer = loadHashIndex(&sections, l.facts.length)
			return x
		}
		keys := newIndexKeys(l.lines)
		for i := range l.parts {
			keys.add(&l.parts[i])
		}
		return keys.build(l.facts)
	})
}

// buyerAt returns the buyer that a line names, or noBuyer.
func (p *layerPart) buyerAt(i int) uint64 {
	if kindOf(p.keys.At(i)) != saleLine {
		return noBuyer
	}
	return p.buyers.At(i)
}

// buyerAt returns the buyer that a version of an order names, or noBuyer.
func (t *factTable) buyerAt(i int) uint64 {
	if kind := t.kind(i); kind != stateFact && kind != rowFact {
		return noBuyer
	}
	return t.buyers.At(i)
}

// lineAt returns the part that has the line with a number, and the line's place there.
func (l *Layer) lineAt(number int) (part, i int) {
	part = sort.Search(len(l.parts), func(part int) bool { return l.parts[part].firstLine > number }) - 1
	return part, number - l.parts[part].firstLine
}

// eachProductOf visits the product id of each of an order's lines.
func (l *Layer) eachProductOf(order uint64, visit func(part int, id string)) {
	l.index().linesByOrder.each(order, 0, l.lines, func(number int) {
		part, i := l.lineAt(number)
		if p := &l.parts[part]; p.orders.At(i) == order {
			product := sort.Search(p.products, func(product int) bool { return p.lineEnds.At(product) > uint64(i) })
			visit(part, p.id(product))
		}
	})
}

// eachOrderOf visits the order of each of the lines from start to end that name a buyer.
func (l *Layer) eachOrderOf(buyer uint64, start, end int, visit func(order uint64)) {
	l.index().linesByBuyer.each(buyer, start, end, func(number int) {
		part, i := l.lineAt(number)
		if p := &l.parts[part]; p.buyers.At(i) == buyer {
			visit(p.orders.At(i))
		}
	})
}

// eachRestatedOrderOf visits the order of each version that names a buyer.
func (l *Layer) eachRestatedOrderOf(buyer uint64, visit func(order uint64)) {
	if l.facts.length == 0 {
		return
	}
	l.index().factsByBuyer.each(buyer, 0, l.facts.length, func(i int) {
		if l.facts.buyers.At(i) == buyer {
			visit(l.facts.subjects.At(i))
		}
	})
}
