package orderfile

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// A sample keeps at most sampleCells cells, and the first sampleCellBytes bytes of each.
const (
	sampleCells     = 400_000
	sampleCellBytes = 100
)

// sample holds whole orders of a table, as evidence of what its columns mean. It has every order of a small table.
// In a large one the orders are chosen by their ids' hashes, so the evidence does not depend on which rows come first.
type sample struct {
	// orders has the rows of each order. In a table without order ids, each row is an order.
	orders [][]sampleRow
	// places has, for each of the table's columns, its place in a sampleRow, or -1.
	places []int
	// columns are the table's as they have been chosen so far.
	columns *table.Columns
	numbers *table.Values
}

type sampleRow []string

// cell returns a row's text in one of the table's columns. The column -1 is empty.
func (s *sample) cell(row sampleRow, column int) string {
	if column < 0 || s.places[column] < 0 {
		return ""
	}
	return row[s.places[column]]
}

// values returns the cells of a column that are not empty.
func (s *sample) values(column int) (values []string) {
	for _, rows := range s.orders {
		for _, row := range rows {
			if text := s.cell(row, column); !cell.IsNull(text) {
				values = append(values, text)
			}
		}
	}
	return values
}

// evidence returns the table's sample, which costs one more reading of the table the first time.
func (l *layout) evidence() *sample {
	if l.sample == nil {
		l.sample = l.takeSample()
	}
	return l.sample
}

// isWorthSampling reports whether any question may be asked about a column.
func (l *layout) isWorthSampling(column int) bool {
	header := l.table.Header[column]
	_, isKnown := l.schema.Match(header)
	return isKnown || l.isUsed(column) || sampledColumn.MatchString(cell.Key(header))
}

func (l *layout) takeSample() *sample {
	s := &sample{places: slices.Repeat([]int{-1}, len(l.table.Header)), columns: l.columns, numbers: l.values}
	var columns []int
	for column := range l.table.Header {
		if l.isWorthSampling(column) {
			s.places[column] = len(columns)
			columns = append(columns, column)
		}
	}

	// An order is kept if its hash ends in at least zeros zero bits. Each further bit halves the sample.
	kept := map[uint64][]sampleRow{}
	var hash uint64
	var zeros, cells int
	orderColumn := l.columns.First(orderField)
	l.table.Survey(func(rows *table.Rows) bool {
		if orderColumn < 0 {
			hash = 0
			for _, column := range columns {
				hash = xxh3.HashStringSeed(rows.Cell(column), hash)
			}
		} else if id := rows.Cell(orderColumn); id != "" {
			hash = xxh3.HashString(id)
		}
		if bits.TrailingZeros64(hash) < zeros {
			return false
		}
		row := make(sampleRow, len(columns))
		for i, column := range columns {
			text := rows.Cell(column)
			row[i] = strings.Clone(text[:min(len(text), sampleCellBytes)])
		}
		kept[hash] = append(kept[hash], row)
		cells += len(row)
		for cells > sampleCells {
			zeros++
			cells -= thinOut(kept, zeros) * len(row)
		}
		return false
	})

	for _, rows := range kept {
		if orderColumn < 0 {
			s.orders = slices.AppendSeq(s.orders, slices.Chunk(rows, 1))
		} else {
			s.orders = append(s.orders, rows)
		}
	}
	return s
}

// thinOut drops the orders whose hashes end in fewer zero bits, and returns the number of their rows.
func thinOut(orders map[uint64][]sampleRow, zeros int) (dropped int) {
	for hash, rows := range orders {
		if bits.TrailingZeros64(hash) < zeros {
			dropped += len(rows)
			delete(orders, hash)
		}
	}
	return dropped
}
