package table

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

// rowSource makes one pass over the rows of a workbook, a Parquet file or JSON objects.
// Each row counts as one line, so that a message names the row that a spreadsheet shows.
type rowSource interface {
	// next returns a row's cells, which are valid until the next call, or io.EOF after the last row.
	next() ([]string, error)
	close()
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// oneLine replaces the line breaks in a cell with spaces.
func oneLine(text string) string {
	if !hasLineBreak(text) {
		return text
	}
	return lineBreaks.Replace(text)
}

func hasLineBreak(text string) bool {
	return strings.IndexByte(text, '\n') >= 0 || strings.IndexByte(text, '\r') >= 0
}

// rowSize returns what a row takes in a typedBlock: its text, and a byte after each cell.
func rowSize(cells []string) int {
	size := max(len(cells), 1)
	for _, text := range cells {
		size += len(text)
	}
	return size
}

// typedBlock holds some rows of a rowSource, laid out as a row needs them.
type typedBlock struct {
	// text has a filler byte after each cell, in the place where delimited text has a separator.
	text []byte
	// bounds holds -1, and then the place of each filler.
	bounds []int32
	// rows describes the rows, of which the first read have been handed out.
	rows []typedRow
	read int
	// firstLine is the line of the first row.
	firstLine int
}

type typedRow struct {
	// first and last are the indexes in bounds before the row's first cell and after its last.
	first, last int
	isPlain     bool
}

// fill takes rows until the block has some size. It returns io.EOF if there is none left.
func (b *typedBlock) fill(rows rowSource, firstLine, size int) error {
	*b = typedBlock{text: b.text[:0], bounds: append(b.bounds[:0], -1), rows: b.rows[:0], firstLine: firstLine}
	for len(b.text) < size {
		cells, err := rows.next()
		if err == io.EOF && len(b.rows) > 0 { //nolint:errorlint // A rowSource returns io.EOF itself.
			return nil
		}
		if err != nil {
			return err
		}
		if rowSize(cells) > source.MaxRowBytes+len("\r\n") {
			return source.LongRowError(firstLine + len(b.rows))
		}
		b.add(cells)
	}
	return nil
}

func (b *typedBlock) add(cells []string) {
	if len(cells) == 0 {
		cells = []string{""}
	}
	start := len(b.text)
	added := typedRow{first: len(b.bounds) - 1, isPlain: b.appendCells(cells)}
	// Few rows have a line break, so it is quicker to write those twice than to search each cell.
	if hasLineBreak(b.string()[start:]) {
		b.text = b.text[:start]
		b.bounds = b.bounds[:added.first+1]
		joined := make([]string, len(cells))
		for i, text := range cells {
			joined[i] = oneLine(text)
		}
		added.isPlain = b.appendCells(joined)
	}
	added.last = len(b.bounds) - 1
	b.rows = append(b.rows, added)
}

// appendCells reports whether no cell needs trimming.
func (b *typedBlock) appendCells(cells []string) (isPlain bool) {
	isPlain = true
	for _, text := range cells {
		isPlain = isPlain && len(cell.Trim(text)) == len(text)
		b.text = append(b.text, text...)
		b.bounds = append(b.bounds, int32(len(b.text)))
		b.text = append(b.text, ' ')
	}
	return isPlain
}

func (b *typedBlock) string() string { return unsafe.String(unsafe.SliceData(b.text), len(b.text)) }

// next hands out a row, and reports whether there was one.
func (b *typedBlock) next(into *row) bool {
	if b.read == len(b.rows) {
		return false
	}
	next := b.rows[b.read]
	*into = row{
		text:    b.string(),
		bounds:  b.bounds[next.first : next.last+1],
		line:    b.firstLine + b.read,
		isPlain: next.isPlain,
	}
	if into.width() > MaxColumns {
		into.fault = errManyColumns
	}
	b.read++
	return true
}

func (t *Table) scanTyped(cursors []*Rows, read func(worker int, rows *Rows) error) error {
	all := t.openTyped()
	defer all.close()
	line := 1
	next := func(worker int) (*Rows, error) {
		if err := t.ctx.Err(); err != nil {
			return nil, err
		}
		rows := cursors[worker]
		err := rows.typed.fill(all, line, cmp.Or(t.blockBytes, source.BlockBytes))
		line += len(rows.typed.rows)
		return rows, err
	}
	return source.EachInParallel(len(cursors), next, func(worker, number int, rows *Rows) error {
		rows.split.rewritten = rows.split.rewritten[:0]
		rows.startBlock(number, rows.typed.string())
		return read(worker, rows)
	})
}

// maxExpansion bounds what a file of some size may grow to in reading.
func maxExpansion(storedBytes int64) int64 { return 16<<20 + 32*storedBytes }

var errExpansion = errors.New("as a table it is past the limit of 32 times its own size; " +
	"remove the stray cells or fields, or save it as CSV")

// cacheRows makes the table read a copy of the rows, for the formats that are slow to read again.
// sourceBytes is their size as stored, which bounds what a few cells far to the right can make of them.
//
// The copy has each row as its number of cells, and then each cell as its length and its text.
func (t *Table) cacheRows(sourceBytes int64, produce func(emit func(cells []string) error) error) error {
	cache := &source.Spool{}
	t.release = func() { _ = cache.Close() } // It is only a copy, so nothing can be lost.
	t.openTyped = func() rowSource {
		return &cachedRows{in: bufio.NewReader(io.NewSectionReader(cache, 0, cache.Size()))}
	}
	out := bufio.NewWriter(cache)
	var encoded []byte
	err := produce(func(cells []string) error {
		if err := t.ctx.Err(); err != nil {
			return err
		}
		if t.size > maxExpansion(sourceBytes) {
			return errExpansion
		}
		t.size += int64(rowSize(cells))
		encoded = binary.AppendUvarint(encoded[:0], uint64(len(cells)))
		for _, text := range cells {
			encoded = binary.AppendUvarint(encoded, uint64(len(text)))
			encoded = append(encoded, text...)
		}
		_, err := out.Write(encoded)
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// cachedRows reads the copy that cacheRows has made.
type cachedRows struct {
	in *bufio.Reader
	// cells point into text, or into an earlier array of it.
	cells []string
	text  []byte
}

func (c *cachedRows) next() ([]string, error) {
	count, err := binary.ReadUvarint(c.in)
	if err != nil {
		return nil, err
	}
	c.cells = c.cells[:0]
	c.text = c.text[:0]
	for range count {
		length, err := binary.ReadUvarint(c.in)
		if err != nil {
			return nil, err
		}
		start := len(c.text)
		c.text = slices.Grow(c.text, int(length))[:start+int(length)]
		text := c.text[start:]
		if _, err := io.ReadFull(c.in, text); err != nil {
			return nil, err
		}
		c.cells = append(c.cells, unsafe.String(unsafe.SliceData(text), len(text)))
	}
	return c.cells, nil
}

func (*cachedRows) close() {}
