package table

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/brisk/brisk/internal/input/source"
)

// MaxColumns is the most cells that a row may have.
const MaxColumns = 16_384

var (
	errOpenQuote = errors.New(`a quote (") opens a cell and nothing closes it within 1 MiB; ` +
		`close it, or write "" for a quote inside a quoted cell`)
	errManyColumns = errors.New("the row has more than the limit of 16,384 cells")
)

// row is one row of a table. A cell lies between two neighbouring bounds.
type row struct {
	text   string
	bounds []int32
	// shift is 0 if each cell shares a bound with the next, and 1 if each has two of its own, as its quotes are.
	shift uint8
	// line is the one that the row starts on.
	line  int
	fault error
	// isPlain is set if no cell needs trimming.
	isPlain bool
	// swallowsRows is set if a quoted cell seems to hold whole rows.
	swallowsRows bool
}

// width returns the number of cells in the row.
func (r *row) width() int { return (len(r.bounds) - 1 + int(r.shift)) >> (r.shift & 1) }

func (r *row) cell(i int) string {
	i <<= r.shift & 1
	return r.text[r.bounds[i]+1 : r.bounds[i+1]]
}

func (r *row) cells() []string {
	cells := make([]string, r.width())
	for i := range cells {
		cells[i] = r.cell(i)
	}
	return cells
}

// splitter cuts delimited text into rows of cells, without copying them.
// BenchmarkSplit compares it with encoding/csv, and FuzzSplit holds them equal.
//
// It is more lenient than RFC 4180. A quote opens a cell only at the cell's
// start, and only if a later quote ends that cell; any other quote is text.
type splitter struct {
	// row is the current one.
	row
	separator         byte
	quotesStayInCells bool
	block             string
	stops             stops

	// at is where the next row starts.
	at int
	// nextLine is the line that the next row starts on.
	nextLine int
	// stop is the index of the next row's first stop in stops.positions.
	stop int
	// previousStop is that of the current row's first stop.
	previousStop int
	// special is the index of the next line end or quote in stops.specials.
	special int

	// rewritten holds the cells of the rows that differ from the block's text.
	rewritten []byte
	// rewrittenEnds is the bounds of the latest such row.
	rewrittenEnds []int32
	// quotedBounds is those of the latest row that splitWellQuoted has read.
	quotedBounds []int32
}

func (s *splitter) reset(block string, line int) {
	s.block = block
	s.at = 0
	s.nextLine = line
	s.stop = 1
	s.special = 0
	s.rewritten = s.rewritten[:0]
	s.stops.find(block, s.separator)
}

// next reads a row, and reports whether there was one.
func (s *splitter) next() bool {
	if s.at >= len(s.block) {
		return false
	}
	s.line = s.nextLine
	s.fault = nil
	s.swallowsRows = false
	s.nextLine++
	last := int(s.stops.specials[s.special])
	end := int(s.stops.positions[last])
	if end < len(s.block) && s.block[end] == '"' {
		usualWidth := s.width()
		if stop, isWellQuoted := s.splitWellQuoted(); isWellQuoted && !s.quotesStayInCells {
			end = int(s.stops.positions[stop])
		} else {
			end = s.splitQuoted(usualWidth)
		}
		for int(s.stops.positions[s.stops.specials[s.special]]) < end {
			s.special++
		}
		last = int(s.stops.specials[s.special])
	} else {
		s.text = s.block
		s.shift = 0
		s.bounds = s.stops.positions[s.stop-1 : last+1]
		s.isPlain = s.stops.arePlain()
	}

	skipped := 1
	if end < len(s.block) {
		skipped = source.LineEndAt(s.block, end)
	}
	s.previousStop = s.stop
	s.at = end + skipped
	s.stop = last + skipped
	s.special += skipped
	if s.width() > MaxColumns {
		s.fault = errManyColumns
	}
	return true
}

// startRow begins a row whose cells come through addCell.
func (s *splitter) startRow() {
	s.rewrittenEnds = append(s.rewrittenEnds[:0], int32(len(s.rewritten)-1))
}

func (s *splitter) addCell(text string) {
	s.rewritten = append(append(s.rewritten, text...), s.separator)
	s.rewrittenEnds = append(s.rewrittenEnds, int32(len(s.rewritten)-1))
}

func (s *splitter) endRow() {
	s.text = unsafe.String(unsafe.SliceData(s.rewritten), len(s.rewritten))
	s.bounds = s.rewrittenEnds
	s.shift = 0
	s.isPlain = false
}

// splitQuoted reads a row that has a quote, and returns where it ends. usualWidth is that of the row before.
func (s *splitter) splitQuoted(usualWidth int) (end int) {
	text := s.block
	s.startRow()
	for start := s.at; ; start = end + 1 {
		open := start
		for open < len(text) && text[open] == ' ' {
			open++
		}
		quoted := false
		end = start
		if open < len(text) && text[open] == '"' {
			switch closing, after, kind := closingQuote(text, open, s.separator); {
			case s.quotesStayInCells && kind == closed && strings.ContainsAny(text[open:closing], "\t\r\n"):
			case kind == closed:
				s.addQuoted(text[open+1:closing], usualWidth)
				end = after
				quoted = true
			// Tab-separated exports often have no quoting, and names with a lone quote.
			case kind != stray && s.separator != '\t':
				s.fault = errOpenQuote
			}
		}
		if !quoted {
			for end < len(text) && text[end] != s.separator && text[end] != '\n' && text[end] != '\r' {
				end++
			}
			s.addCell(text[start:end])
		}
		if end == len(text) || text[end] != s.separator {
			s.endRow()
			return end
		}
	}
}

// addQuoted adds the cell between two quotes. usualWidth is that of the row before.
func (s *splitter) addQuoted(inside string, usualWidth int) {
	for i := range len(inside) {
		if inside[i] != '"' && inside[i] != '\n' && inside[i] != '\r' {
			continue
		}
		lines := source.CountLines([]byte(inside))
		s.nextLine += lines
		if lines > 0 && usualWidth > 2 && strings.Count(inside, string(s.separator)) == lines*(usualWidth-1) {
			s.swallowsRows = true
		}
		inside = strings.ReplaceAll(inside, `""`, `"`)
		break
	}
	s.addCell(inside)
}

// quoting is what a quote at the start of a cell turns out to be.
type quoting uint8

const (
	// closed: a later quote ends the cell.
	closed quoting = iota
	// stray: the next quote is on the same line, in the middle of a cell.
	stray
	// broken: the next quote is on a later line, in the middle of a cell.
	broken
	// unclosed: the text has no further quote.
	unclosed
)

// closingQuote finds the quote that matches the one at open, and the end of its cell.
func closingQuote(text string, open int, separator byte) (closing, after int, kind quoting) {
	for closing = open + 1; ; closing += 2 {
		next := strings.IndexByte(text[closing:], '"')
		if next < 0 {
			return 0, 0, unclosed
		}
		closing += next
		if closing+1 == len(text) || text[closing+1] != '"' {
			break
		}
	}
	for after = closing + 1; after < len(text) && text[after] == ' '; {
		after++
	}
	switch {
	case after == len(text) || text[after] == separator || text[after] == '\n' || text[after] == '\r':
		return closing, after, closed
	case strings.ContainsAny(text[open:closing], "\r\n"):
		return 0, 0, broken
	}
	return 0, 0, stray
}
