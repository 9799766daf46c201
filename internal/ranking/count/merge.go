package count

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// partBuilder collects a layerPart.
type partBuilder struct {
	ids       []byte
	directory [2][]uint64
	columns   [7][]uint64
	summary   layerSummary
}

func (d *partBuilder) reset() {
	d.ids = d.ids[:0]
	d.summary = layerSummary{span: emptySpan}
	for _, table := range [][][]uint64{d.directory[:], d.columns[:]} {
		for i := range table {
			table[i] = table[i][:0]
		}
	}
}

// add takes a product's sorted lines. It drops exact repeats but keeps conflicts,
// whose loser counts once the horizon has passed the winner.
func (d *partBuilder) add(id string, lines []line) {
	if len(lines) == 0 {
		return
	}
	for len(lines) > 0 {
		copies := 1
		for copies < len(lines) && compareLines(&lines[copies], &lines[0]) == 0 {
			copies++
		}
		distinct := lines[:copies]
		lines = lines[copies:]
		if copies > 1 {
			slices.SortFunc(distinct, compareContent)
			distinct = slices.Compact(distinct)
			d.summary.repeats += int64(copies - len(distinct))
		}
		for i := range distinct {
			d.addLine(&distinct[i])
		}
	}
	d.ids = append(d.ids, id...)
	d.directory[0] = append(d.directory[0], uint64(len(d.ids)))
	d.directory[1] = append(d.directory[1], uint64(len(d.columns[0])))
}

func compareContent(a, b line) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.meta, b.meta), cmp.Compare(a.buyer, b.buyer),
		cmp.Compare(a.units, b.units), cmp.Compare(a.amount, b.amount))
}

func (d *partBuilder) addLine(l *line) {
	for i, value := range [...]uint64{
		l.order, l.buyer, l.key, uint64(l.time()), l.markedRegion(), uint64(l.amount), uint64(l.units),
	} {
		d.columns[i] = append(d.columns[i], value)
	}
	d.summary.span = d.summary.span.with(Span{Oldest: l.time(), Newest: l.time()})
	d.summary.hasStates = d.summary.hasStates || l.kind() == stateLine
}

func (d *partBuilder) encode(dst []byte) []byte {
	if len(d.ids) == 0 {
		return dst
	}
	return append(stored.AppendColumns(stored.AppendColumns(dst, d.directory[:]), d.columns[:]), d.ids...)
}

// layerMaker holds one goroutine's buffers.
type layerMaker struct {
	walker
	builder partBuilder
	all     []line
	byID    []productLines
	encoded []byte
}

type productLines struct {
	id         string
	start, end int
}

// Seal returns the shard's content as a layer in memory.
func (s *Shard) Seal() *Layer {
	layer := &Layer{facts: readFacts(encodeFacts(slices.Clone(s.facts))), layerSummary: layerSummary{span: emptySpan}}
	var mutex sync.Mutex
	parallel.Each(intern.Parts, func(w *layerMaker, index int) {
		w.all = w.all[:0]
		w.byID = w.byID[:0]
		w.products(&s.parts[index], func(id string, lines []line) {
			w.byID = append(w.byID, productLines{id: id, start: len(w.all), end: len(w.all) + len(lines)})
			w.all = append(w.all, lines...)
		})
		slices.SortFunc(w.byID, func(a, b productLines) int { return strings.Compare(a.id, b.id) })
		w.builder.reset()
		for _, product := range w.byID {
			w.builder.add(product.id, w.all[product.start:product.end])
		}
		w.encoded = w.builder.encode(w.encoded[:0])
		layer.parts[index].read(slices.Clone(w.encoded))
		mutex.Lock()
		defer mutex.Unlock()
		layer.add(w.builder.summary)
	})
	layer.link(nil)
	return layer
}

// merger holds one goroutine's buffers.
type merger struct {
	reader  layerReader
	builder partBuilder
	encoded []byte
}

// Merge writes some layers as one, without what the horizon at since has passed.
// It reports whether there was any such thing.
func Merge(out io.Writer, layers []*Layer, since order.Time) (trimmed bool, err error) {
	w := stored.NewWriter(out, layerFormat)
	summary := layerSummary{span: emptySpan}
	lines := 0
	for _, layer := range layers {
		lines += layer.lines
	}
	keys := newIndexKeys(lines)
	var turns parallel.Turns
	var failed, expired atomic.Bool
	parallel.EachInBackground(intern.Parts, func(m *merger, index int) {
		defer turns.Pass(index)
		m.builder.reset()
		if !failed.Load() {
			m.reader.products(layers, index, func(id string, ranges []lineRange) {
				lines := m.reader.linesOf(ranges, since)
				if len(lines) < lengthOf(ranges) {
					expired.Store(true)
				}
				m.builder.add(id, lines)
			})
		}
		m.encoded = m.builder.encode(m.encoded[:0])
		turns.Take(index, func() {
			w.Section(m.encoded)
			var written layerPart
			written.read(m.encoded)
			keys.add(&written)
			summary.add(m.builder.summary)
			failed.Store(w.Err() != nil)
		})
	})
	var facts []fact
	for _, layer := range layers {
		summary.repeats += layer.repeats
		for i := range layer.facts.length {
			if f := layer.facts.at(i); f.isExpired(since) {
				expired.Store(true)
			} else {
				facts = append(facts, f)
			}
		}
	}
	return expired.Load(), summary.finish(w, facts, keys)
}
