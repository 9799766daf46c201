package count

import (
	"math/bits"

	"github.com/brisk/brisk/internal/base/intern"
)

// walker goes through a part product by product. It holds one goroutine's buffers.
type walker struct {
	// positions lists the tail's lines by product, and nearly by order.
	positions []uint32
	tallies   []productBins
	keys      []binKey
	starts    []uint32
	lines     []line
	sorter    hashSorter[line]
}

// productBins says how many lines a product has in the tail, and which bins they
// are sorted into: 2^width from the first, by the top bits of the order's hash.
type productBins struct{ lines, firstBin, width uint32 }

// binKey holds a line's product, and later its bin.
type binKey struct{ bin, orderTop uint32 }

// products calls visit with each product's lines, in the order of compareLines.
// The lines are valid during the call, and may be changed.
func (w *walker) products(p *part, visit func(id string, lines []line)) {
	w.sortPositions(p)
	positions := w.positions
	for product := range w.tallies {
		lines := intern.Sized(w.lines, int(w.tallies[product].lines))
		for i, position := range positions[:len(lines)] {
			lines[i] = p.blocks[position>>blockBits].lines[position%blockLines]
		}
		positions = positions[len(lines):]
		if cap(lines) > cap(w.lines) {
			w.lines = lines
		}
		if len(lines) > 1 && !finishSort(lines) {
			lines = w.sorter.sort(lines, orderOf, compareLines)
		}
		if len(lines) > 0 {
			visit(p.products.At(uint32(product)), lines)
		}
	}
}

// sortPositions is a counting sort of the tail's positions. Each product gets at least as many bins as it has lines.
func (w *walker) sortPositions(p *part) {
	p.numberProducts()
	tallies := zeroed(w.tallies, p.products.Len())
	keys := w.keys[:0]
	for _, b := range p.blocks {
		for i := range b.lines {
			l := &b.lines[i]
			tallies[l.product].lines++
			keys = append(keys, binKey{bin: l.product, orderTop: uint32(l.order >> 32)})
		}
	}
	var bins uint32
	for i := range tallies {
		const widest = 24
		t := &tallies[i]
		t.firstBin = bins
		t.width = uint32(min(bits.Len32(max(t.lines, 1)-1), widest))
		bins += 1 << t.width
	}
	starts := zeroed(w.starts, int(bins))
	for i := range keys {
		key := &keys[i]
		t := &tallies[key.bin]
		key.bin = t.firstBin + uint32(uint64(key.orderTop)<<t.width>>32)
		starts[key.bin]++
	}
	startsOf(starts)
	positions := intern.Sized(w.positions, len(keys))
	w.tallies = tallies
	w.keys = keys
	w.starts = starts
	w.positions = positions
	for index, b := range p.blocks {
		for i, key := range keys[:len(b.lines)] {
			positions[starts[key.bin]] = uint32(index<<blockBits | i)
			starts[key.bin]++
		}
		keys = keys[len(b.lines):]
	}
}

// finishSort sorts lines that are nearly in order. It gives up, and returns
// false, on meeting one that is far from its place, as in an order with very many lines.
func finishSort(lines []line) bool {
	const far = 32
	for i := 1; i < len(lines); i++ {
		if lines[i].order > lines[i-1].order {
			continue
		}
		for j := i; j > 0 && compareLines(&lines[j], &lines[j-1]) < 0; j-- {
			if i-j == far {
				return false
			}
			lines[j], lines[j-1] = lines[j-1], lines[j]
		}
	}
	return true
}

func zeroed[T any](buffer []T, n int) []T {
	buffer = intern.Sized(buffer, n)
	clear(buffer)
	return buffer
}
