package count

import (
	"encoding/binary"
	"sort"
	"unsafe"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

var layerFormat = stored.Format{Kind: "layr", Version: 3}

// Layer is an immutable set of lines and facts, sorted and without repeats. It
// is read where it lies, so one that is mapped from disk takes next to no heap.
type Layer struct {
	file  *stored.File
	parts [intern.Parts]layerPart
	// lines counts those of all the parts.
	lines int
	facts *factTable
	index func() *layerIndex
	layerSummary
}

type layerSummary struct {
	// repeats counts the copies that were removed in making the layer, or those it was merged from.
	repeats   int64
	span      Span
	hasStates bool
}

// layerPart holds a part's products in the order of their ids, and each one's lines in that of compareLines.
type layerPart struct {
	layer *Layer
	// firstLine is how many lines the parts before this one have.
	firstLine        int
	products, lines  int
	ids              []byte
	idEnds, lineEnds stored.Column

	// regions has each line's marks above its region.
	orders, buyers, keys, times, regions, amounts, units stored.Column
}

// OpenLayer checks what Merge has written, and returns a view of it.
func OpenLayer(file *stored.File) (*Layer, error) {
	sections, err := stored.Open(file.Bytes, layerFormat)
	if err != nil {
		return nil, err
	}
	l := &Layer{file: file}
	for i := range l.parts {
		l.parts[i].read(sections.Next())
	}
	l.facts = readFacts(sections.Next())
	summary := stored.Array[int64](sections.Next())
	l.layerSummary = layerSummary{
		repeats:   summary[0],
		span:      Span{Oldest: order.Time(summary[1]), Newest: order.Time(summary[2])},
		hasStates: summary[3] != 0,
	}
	l.link(sections)
	return l, nil
}

// Verify checks a stored layer's bytes again.
func (l *Layer) Verify() (err error) {
	if l.file != nil {
		err = stored.Verify(l.file.Bytes)
	}
	return err
}

func (s *layerSummary) add(other layerSummary) {
	s.repeats += other.repeats
	s.span = s.span.with(other.span)
	s.hasStates = s.hasStates || other.hasStates
}

// finish writes what follows the parts.
func (s *layerSummary) finish(w *stored.Writer, facts []fact, keys *indexKeys) error {
	encodedFacts := encodeFacts(facts)
	w.Section(encodedFacts)
	var hasStates int64
	if s.hasStates {
		hasStates = 1
	}
	var summary []byte
	for _, value := range []int64{s.repeats, int64(s.span.Oldest), int64(s.span.Newest), hasStates} {
		summary = binary.LittleEndian.AppendUint64(summary, uint64(value))
	}
	w.Section(summary)
	keys.build(readFacts(encodedFacts)).store(w)
	return w.Close()
}

// Size returns the number of lines and facts, and that of the lines in the largest part.
func (l *Layer) Size() (total, largestPart int) {
	for i := range l.parts {
		largestPart = max(largestPart, l.parts[i].lines)
	}
	return l.lines + l.facts.length, largestPart
}

// ExpiredShare estimates, from a sample, how much of the layer a horizon has passed.
func (l *Layer) ExpiredShare(since order.Time) float64 {
	const samples = 4096
	total, _ := l.Size()
	step := total/samples + 1
	expired := 0
	for p := range l.parts {
		for i := p * 7919 % step; i < l.parts[p].lines; i += step {
			var sample line
			l.parts[p].line(i, &sample)
			if sample.isExpired(since) {
				expired += step
			}
		}
	}
	for i := 0; i < l.facts.length; i += step {
		if f := l.facts.at(i); f.isExpired(since) {
			expired += step
		}
	}
	return float64(expired) / float64(max(total, 1))
}

func (p *layerPart) read(section []byte) {
	if len(section) > 0 {
		p.products, section = stored.ReadColumns(section, &p.idEnds, &p.lineEnds)
		p.lines, p.ids = stored.ReadColumns(section, &p.orders, &p.buyers, &p.keys, &p.times, &p.regions, &p.amounts,
			&p.units)
	}
}

func bounds(ends *stored.Column, i int) (start, end int) {
	if i > 0 {
		start = int(ends.At(i - 1))
	}
	return start, int(ends.At(i))
}

func (p *layerPart) id(product int) string {
	start, end := bounds(&p.idEnds, product)
	return unsafe.String(&p.ids[start], end-start)
}

// lineRange is one product's lines in one layer.
type lineRange struct {
	*layerPart
	start, end int
	// member is the place of the product's id among those of its family.
	member uint32
}

func lengthOf(ranges []lineRange) (lines int) {
	for _, s := range ranges {
		lines += s.end - s.start
	}
	return lines
}

func (p *layerPart) rangeOf(product int) lineRange {
	start, end := bounds(&p.lineEnds, product)
	return lineRange{layerPart: p, start: start, end: end}
}

func (p *layerPart) find(id string) (lineRange, bool) {
	product := sort.Search(p.products, func(i int) bool { return p.id(i) >= id })
	if product == p.products || p.id(product) != id {
		return lineRange{}, false
	}
	return p.rangeOf(product), true
}

func (p *layerPart) line(i int, l *line) {
	l.order = p.orders.At(i)
	l.buyer = p.buyers.At(i)
	l.key = p.keys.At(i)
	l.product = 0
	l.meta = int64(p.times.At(i)<<timeShift | p.regions.At(i))
	l.amount = order.Money(p.amounts.At(i))
	l.units = int32(p.units.At(i))
}

// appendLines adds the lines that a horizon has not passed.
func (s lineRange) appendLines(lines []line, since order.Time) []line {
	kept := len(lines)
	lines = intern.Room(lines, s.end-s.start)[:kept+s.end-s.start]
	for i := s.start; i < s.end; i++ {
		s.line(i, &lines[kept])
		lines[kept].product = s.member
		if !lines[kept].isExpired(since) {
			kept++
		}
	}
	return lines[:kept]
}
