package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// Remarks that any table may get.
var (
	AboveHeader    = &input.Remark{Text: "row above the header, passed over"}
	Comment        = &input.Remark{Text: "comment row, passed over"}
	Totals         = &input.Remark{Text: "totals row, passed over"}
	repeatedHeader = &input.Remark{Text: "repeated header or title, passed over"}
	shortRow       = &input.Remark{
		Text:    "row with fewer cells than the header; the missing ones count as empty",
		Warning: true,
	}
	swallowedRows = &input.Remark{
		Text:    "quoted cell that seems to hold whole rows; look for a stray quote",
		Warning: true,
	}
)

// Rows walks the data rows of one block. It passes over everything else: titles, empty rows and repeated headers.
// Its strings are valid until the block ends.
type Rows struct {
	Notes input.Notes
	// Block counts blocks from 0.
	Block int

	table *Table
	// split holds the current row. For delimited text it also finds the next one.
	split splitter
	// typed has the block's rows, unless the table is delimited text.
	typed   *typedBlock
	failure error
	// needsPreparing is set if each row of the block must go through prepare.
	needsPreparing bool
	// hasInvalidBytes is set if the current row has any.
	hasInvalidBytes bool
	// isSurvey is set for a look ahead, which must report nothing.
	isSurvey bool

	// These repeat the table's, to be at hand for every row.
	width       int
	headerLine  int
	firstHeader string

	// Each goroutine writes to its own Rows for every row, so two of them must not share a cache line.
	_ cpu.CacheLinePad
}

func (t *Table) newRows() *Rows {
	rows := &Rows{
		table:       t,
		split:       splitter{separator: t.separator, quotesStayInCells: t.quotesStayInCells},
		width:       len(t.ownHeader()),
		headerLine:  t.headerLine,
		firstHeader: t.Header[0],
	}
	if t.openTyped != nil {
		rows.typed = &typedBlock{}
	}
	return rows
}

func (r *Rows) startBlock(number int, text string) {
	r.Block = number
	r.failure = nil
	r.hasInvalidBytes = false
	r.needsPreparing = r.table.addedColumns() > 0 || !r.table.file.Encoding.IsValid(text)
}

// Next moves to the next data row. It returns false at the block's end, and after an error that Err then returns.
func (r *Rows) Next() bool {
	row := &r.split.row
	for r.failure == nil && (r.typed == nil && r.split.next() || r.typed != nil && r.typed.next(row)) {
		// Nearly every row is as wide as the header, and begins unlike the header and unlike an empty row.
		first := row.cell(0)
		isUsual := row.width() == r.width && row.line > r.headerLine && row.fault == nil && !row.swallowsRows &&
			first != "" && first[0]-'!' <= '~'-'!' && !mayRepeat(first, r.firstHeader)
		if !isUsual && !r.admitUnusual() {
			continue
		}
		if r.needsPreparing && !r.prepare() {
			continue
		}
		r.Notes.Rows++
		return true
	}
	return false
}

// mayRepeat reports whether a cell could repeat a header, going by the header's first and last letters.
func mayRepeat(first, header string) bool {
	end := len(header) - 1
	return end >= 0 && end < len(first) && first[end]|0x20 == header[end]|0x20 && first[0]|0x20 == header[0]|0x20
}

// admitUnusual reports whether an unusual row is data. It notes or refuses one that is not.
func (r *Rows) admitUnusual() bool {
	cells := r.split.cells()
	header := r.table.ownHeader()
	filled := countFilled(cells)
	switch {
	case filled == 0 || r.Line() == r.headerLine:
	case r.Line() < r.headerLine:
		r.Note(AboveHeader, strings.Join(cells, " "))
	case sameCells(cells, header):
		r.Note(repeatedHeader, "")
	case r.split.fault != nil:
		r.failure = r.reject(input.RowError(r.split.fault))
	case len(cells) > len(header) && countFilled(cells[len(header):]) > 0:
		const problem = "the row has %d cells and the header %d; put quotes around a value that holds a %s"
		separator := separatorNames[cmp.Or(r.table.separator, ',')]
		r.failure = r.rejectUnlessTitle(input.RowError(fmt.Errorf(problem, len(cells), len(header), separator)))
	case filled == 1 && len(cells) < len(header) && isComment(cells[0]):
		r.Note(Comment, cells[0])
	default:
		if r.split.swallowsRows {
			r.Note(swallowedRows, "")
		}
		// A workbook leaves out the empty cells at a row's end.
		if len(cells) < len(header) && r.typed == nil && countFilled(header[len(cells):]) > 0 {
			r.Note(shortRow, "")
		}
		return true
	}
	return false
}

func isComment(text string) bool {
	return strings.HasPrefix(text, "```") || strings.HasPrefix(text, "# ")
}

// prepare is the extra work on a row of a partitioned or joined table, or of a block with invalid bytes.
// It reports whether the row can be used.
func (r *Rows) prepare() bool {
	split := &r.split
	if r.table.addedColumns() > 0 {
		cells := widened(split.cells(), r.width-1)[:r.width]
		cells = append(cells, r.table.partition...)
		if r.table.joinedColumns > 0 {
			joined, fault := r.table.joinedCells(cells)
			if fault != nil {
				r.refuseUnjoined(fault)
				return false
			}
			cells = append(cells, joined...)
		}
		split.startRow()
		for _, text := range cells {
			split.addCell(text)
		}
		split.endRow()
	}
	r.hasInvalidBytes = !r.table.file.Encoding.IsValid(split.text[split.bounds[0]+1 : split.bounds[len(split.bounds)-1]])
	if r.hasInvalidBytes {
		split.isPlain = false // Every cell must then be read through Cell, which checks it.
	}
	return true
}

// resume moves past bad rows to the next good one.
func (r *Rows) resume() bool {
	for r.failure != nil && !r.endsEveryPass() {
		r.failure = nil
		if r.Next() {
			return true
		}
	}
	return false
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

// Peek returns a cell of a row some way ahead, for prefetching.
// It returns some other text, or none, unless the rows are delimited text of one width and without quotes.
func (r *Rows) Peek(ahead, column int) string {
	s := &r.split
	at := s.stop + (ahead-1)*(s.stop-s.previousStop) + column
	if column < 0 || at >= len(s.stops.positions) {
		return ""
	}
	return s.block[s.stops.positions[at-1]+1 : s.stops.positions[at]]
}

// Note records a remark on the row.
func (r *Rows) Note(remark *input.Remark, example string) { r.Notes.Add(remark, r.split.line, example) }

// Skip takes the row back from those counted as data, with a remark.
func (r *Rows) Skip(remark *input.Remark) {
	r.Notes.Rows--
	r.Note(remark, "")
}

// Refuse takes back a row that Next returned and that cannot be used.
// Next then stops, unless the row is a repeated title or bad rows are skipped.
func (r *Rows) Refuse(fault *input.Error) {
	r.Notes.Rows--
	// Invalid bytes are the likelier cause of whatever else is wrong with the row.
	if r.failure == nil || r.isTitle() {
		r.failure = r.rejectUnlessTitle(fault)
	}
}

// isTitle reports whether the row repeats one from above the header.
func (r *Rows) isTitle() bool {
	return slices.ContainsFunc(r.table.titles, func(title []string) bool { return sameCells(r.split.cells(), title) })
}

func (r *Rows) rejectUnlessTitle(fault *input.Error) error {
	if r.isTitle() {
		r.Note(repeatedHeader, "")
		return nil
	}
	return r.reject(fault)
}

func (r *Rows) reject(fault *input.Error) error {
	fault.File = r.table.Name
	fault.Line = r.Line()
	if r.isSurvey || r.endsEveryPass() {
		return fault
	}
	return r.Notes.Reject(fault, &r.table.Options)
}

// endsEveryPass reports whether the row has a quote that is never closed, and that the user has not chosen to skip.
// What follows may be the inside of a cell, so it is not worth surveying, or searching for more faults.
func (r *Rows) endsEveryPass() bool {
	return errors.Is(r.split.fault, errOpenQuote) && !r.table.Options.SkipBadRows
}
