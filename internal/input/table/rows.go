package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

// Rows walks the data rows of one block, passing over everything else: titles,
// empty rows and repeated headers. Its strings are valid until the block ends.
type Rows struct {
	Notes Notes
	// Block counts blocks from 0.
	Block int

	table   *Table
	split   splitter
	failure error
	// needsPreparing is set where each row must go through prepare, which sets hasInvalidBytes.
	needsPreparing, hasInvalidBytes bool
	// isSurvey is set for a look ahead, which must report nothing.
	isSurvey bool
	// These repeat the table's, to be at hand for every row.
	width, headerLine int
	firstHeader       string
}

func (t *Table) newRows() *Rows {
	return &Rows{
		table: t, split: splitter{separator: t.separator, quotesStayInCells: t.quotesStayInCells},
		width: len(t.ownHeader()), headerLine: t.headerLine, firstHeader: t.Header[0],
	}
}

func (r *Rows) reset(block source.Block) {
	r.split.reset(block.Text, block.Line)
	r.Block, r.failure, r.hasInvalidBytes = block.Number, nil, false
	r.needsPreparing = len(r.table.partition) > 0 || !r.table.encoding.IsValid(block.Text)
}

// Next moves to the next data row. It returns false at the block's end, and after an error that Err then returns.
func (r *Rows) Next() bool {
	split := &r.split
	for r.failure == nil && split.next() {
		// Nearly every row is as wide as the header, and begins unlike it or an empty row.
		first := split.cell(0)
		if split.width() == r.width && split.line > r.headerLine && split.fault == nil && !split.swallowed &&
			first != "" && first[0]-'!' <= '~'-'!' && (len(first) < len(r.firstHeader) || !mayRepeat(first, r.firstHeader)) || r.isData() {
			if r.needsPreparing {
				r.prepare()
			}
			r.Notes.Rows++
			return true
		}
	}
	return false
}

// mayRepeat reports whether a cell could be the header's, by the two ends of that.
func mayRepeat(first, header string) bool {
	end := len(header) - 1
	return end >= 0 && first[end]|0x20 == header[end]|0x20 && first[0]|0x20 == header[0]|0x20
}

// isData looks closely at an unusual row, and notes or refuses one that is not data.
func (r *Rows) isData() bool {
	cells, header := r.split.cells(), r.table.ownHeader()
	switch count := filled(cells); {
	case count == 0 || r.split.line == r.table.headerLine:
	case r.split.line < r.table.headerLine:
		r.Note(AboveHeader, strings.Join(cells, " "))
	case sameCells(cells, header):
		r.Note(RepeatedHeader, "")
	case r.split.fault != nil:
		r.failure = r.reject(&RowError{Problem: r.split.fault.Error()})
	case len(cells) > len(header) && filled(cells[len(header):]) > 0:
		r.failure = r.rejectUnlessTitle(&RowError{Problem: fmt.Sprintf("the row has %d cells and the header %d; put quotes around a value that holds a %s",
			len(cells), len(header), separatorNames[r.table.separator])})
	case count == 1 && len(cells) < len(header) && (strings.HasPrefix(cells[0], "```") || strings.HasPrefix(cells[0], "# ")):
		r.Note(Remark, cells[0])
	default:
		if r.split.swallowed {
			r.Note(Swallowed, "")
		}
		if len(cells) < len(header) && !r.table.isConverted && filled(header[len(cells):]) > 0 {
			r.Note(ShortRow, "")
		}
		return true
	}
	return false
}

// prepare is the extra work on a row of a partitioned table, or of a block with invalid bytes.
func (r *Rows) prepare() {
	split := &r.split
	if len(r.table.partition) > 0 {
		cells := widened(split.cells(), r.width-1)[:r.width]
		split.startRow()
		for _, text := range append(cells, r.table.partition...) {
			split.addCell(text)
		}
		split.endRow()
	}
	r.hasInvalidBytes = !r.table.encoding.IsValid(split.text[split.bounds[0]+1 : split.bounds[split.width()]])
	if r.hasInvalidBytes {
		split.isPlain = false // so that every cell is read through Cell
	}
}

// Err returns the error that stopped Next.
func (r *Rows) Err() error { return r.failure }

// Line returns the line that the row starts on.
func (r *Rows) Line() int { return r.split.line }

// Cell returns a trimmed cell. A column that the row lacks is empty.
// A cell with invalid bytes ends the reading after this row, so only the cells that are asked for need be valid.
func (r *Rows) Cell(column int) string {
	if uint(column) >= uint(r.split.width()) {
		return ""
	}
	if r.split.isPlain {
		return r.split.cell(column)
	}
	text := cell.Trim(r.split.cell(column))
	if r.hasInvalidBytes {
		return r.checkText(column, text)
	}
	return text
}

// IsPlain reports whether the row is as wide as the header and no cell needs trimming.
func (r *Rows) IsPlain() bool { return r.split.isPlain && r.split.width() == r.width }

// PlainCell is Cell for a plain row, and small enough to be inlined.
func (r *Rows) PlainCell(column int) string {
	if column < 0 {
		return ""
	}
	return r.split.cell(column)
}

// Peek returns a cell of a row some way ahead, for prefetching. Where rows
// have quotes or differ in width it returns some other text, or none.
func (r *Rows) Peek(ahead, column int) string {
	s := &r.split
	at := s.stop + (ahead-1)*(s.stop-s.previousStop) + column
	if column < 0 || at >= len(s.stops.positions) {
		return ""
	}
	return s.block[s.stops.positions[at-1]+1 : s.stops.positions[at]]
}

// Note records a remark on the row.
func (r *Rows) Note(remark Topic, example string) { r.Notes.Add(remark, r.split.line, example) }

var totalWords = strings.Fields("total totals subtotal subtotals grandtotal sum sums summe gesamt gesamtsumme zwischensumme " +
	"gesamtergebnis totale totaal totalgeneral somme suma 合計 合计")

// IsTotalsLabel reports whether text says "total" or the like, and nothing else.
func IsTotalsLabel(text string) bool {
	// The first byte rules out most names, before the cost of a key.
	return text != "" && len(text) <= len("Gesamtergebnis:") && strings.IndexByte("TSGZtsgz\xe5", text[0]) >= 0 && slices.Contains(totalWords, cell.Key(text))
}

// Label returns the row's first filled cell, and whether that marks it as a sum, as "Total" and "Sum for May" do.
func (r *Rows) Label() (label string, isTotals bool) {
	label = r.firstFilled()
	words := strings.Fields(label)
	return label, IsTotalsLabel(label) || len(words) > 0 && (IsTotalsLabel(words[0]) || IsTotalsLabel(words[len(words)-1]))
}

func (r *Rows) firstFilled() string {
	for i := range r.split.width() {
		if text := cell.Trim(r.split.cell(i)); text != "" {
			return text
		}
	}
	return ""
}

// Skip takes the row back from those counted as data, with a remark.
func (r *Rows) Skip(remark Topic, example string) {
	r.Notes.Rows--
	r.Note(remark, example)
}

// Refuse takes back a row that Next returned and that cannot be used. Next then
// stops, unless the row is a repeated title or bad rows are skipped.
func (r *Rows) Refuse(problem *RowError) {
	r.Notes.Rows--
	// Invalid bytes are the likelier cause of whatever else is wrong with the row.
	if r.failure == nil || r.isTitle() {
		r.failure = r.rejectUnlessTitle(problem)
	}
}

// isTitle reports whether the row repeats one from above the header.
func (r *Rows) isTitle() bool {
	return slices.ContainsFunc(r.table.above, func(title []string) bool { return sameCells(r.split.cells(), title) })
}

func (r *Rows) rejectUnlessTitle(problem *RowError) error {
	if r.isTitle() {
		r.Note(RepeatedHeader, "")
		return nil
	}
	return r.reject(problem)
}

func (r *Rows) reject(problem *RowError) error {
	problem.File, problem.Line = r.table.Name, r.split.line
	if r.isSurvey || r.endsEveryPass() {
		return problem
	}
	return r.Notes.Reject(problem, &r.table.Options)
}

// endsEveryPass reports whether the row has a quote that is never closed, and that the user has not chosen to skip.
// What follows may be the inside of a cell, so it is not worth surveying, or searching for more faults.
func (r *Rows) endsEveryPass() bool {
	return errors.Is(r.split.fault, errOpenQuote) && !r.table.Options.SkipBadRows
}
