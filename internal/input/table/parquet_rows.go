package table

import (
	"errors"
	"io"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/input/source"
)

// unreadCell fills a column that is too large to read. It is not UTF-8, so the reading ends if anybody asks for it.
const unreadCell = "\xff"

// parquetRows is the rowSource of a Parquet file. Its first row has the names of the columns.
// It reads each column by itself, since the library's rows take several times as long.
type parquetRows struct {
	// These go by column.
	names       []string
	leaves      []*parquet.Column
	isOversized []bool
	cells       []string

	// groups holds the row groups that have not been opened.
	groups []parquet.RowGroup
	// chunks has the readable columns of the open row group.
	chunks []chunkReader
	// The cells point into text, or into an earlier array of it.
	text []byte
}

func (p *parquetRows) next() (_ []string, err error) {
	defer refuseDamage("Parquet file", &err)
	if p.cells == nil {
		p.start()
		return p.names, nil
	}
	for len(p.chunks) == 0 || !p.chunks[0].hasValue() {
		if err := p.openNextGroup(); err != nil {
			return nil, err
		}
	}
	p.text = p.text[:0]
	for i := range p.chunks {
		chunk := &p.chunks[i]
		if !chunk.hasValue() {
			return nil, chunk.failure()
		}
		start := len(p.text)
		var fits bool
		p.text, fits = chunk.appendCell(p.text)
		if !fits {
			return nil, errLongValues(p.names[chunk.column])
		}
		p.cells[chunk.column] = unsafe.String(unsafe.SliceData(p.text[start:]), len(p.text)-start)
	}
	return p.cells, nil
}

func (p *parquetRows) start() {
	p.cells = make([]string, len(p.names))
	for column, isOversized := range p.isOversized {
		if isOversized {
			p.cells[column] = unreadCell
		}
	}
}

// openNextGroup returns io.EOF after the last row group.
func (p *parquetRows) openNextGroup() error {
	for i := range p.chunks {
		if chunk := &p.chunks[i]; chunk.hasValue() || !errors.Is(chunk.err, io.EOF) {
			return chunk.failure()
		}
	}
	p.close()
	if len(p.groups) == 0 {
		return io.EOF
	}
	for column, chunk := range p.groups[0].ColumnChunks() {
		if leaf := p.leaves[column]; !p.isOversized[column] {
			p.chunks = append(p.chunks, chunkReader{
				column: column, format: formatterOf(leaf.Type()), isList: leaf.MaxRepetitionLevel() > 0, pages: chunk.Pages(),
			})
		}
	}
	p.groups = p.groups[1:]
	return nil
}

func (p *parquetRows) close() {
	for i := range p.chunks {
		parquet.Release(p.chunks[i].page)
		_ = p.chunks[i].pages.Close() // Nothing was written.
	}
	p.chunks = nil
}

// chunkReader goes through the values of one column in one row group.
type chunkReader struct {
	column int
	format formatter
	isList bool

	pages parquet.Pages
	// page is the open one, or nil. The values point into it.
	page   parquet.Page
	values parquet.ValueReader
	// pending holds the values in buffer that have not been read.
	buffer  [64]parquet.Value
	pending []parquet.Value
	// err is io.EOF after the last page.
	err error
}

func (c *chunkReader) hasValue() bool { return len(c.pending) > 0 || c.readMore() }

func (c *chunkReader) readMore() bool {
	for c.err == nil {
		if c.page != nil {
			count, err := c.values.ReadValues(c.buffer[:])
			c.pending = c.buffer[:count]
			if count > 0 {
				return true
			}
			if !errors.Is(err, io.EOF) {
				c.err = errors.Join(err, io.ErrNoProgress)
				return false
			}
			parquet.Release(c.page)
		}
		c.page, c.err = c.pages.ReadPage()
		if c.err == nil {
			c.values = c.page.Values()
		}
	}
	return false
}

// failure explains why the column has not ended with the others.
func (c *chunkReader) failure() error {
	if c.err == nil || errors.Is(c.err, io.EOF) {
		return damaged("Parquet file", "its columns have different numbers of rows")
	}
	return damaged("Parquet file", c.err)
}

// appendCell appends the next row's value to the text of the cells before it, or the elements of its list with "|"
// between them. It reports whether the row is still within its limit.
func (c *chunkReader) appendCell(text []byte) (_ []byte, fits bool) {
	for isFirst := true; ; {
		value := &c.pending[0]
		c.pending = c.pending[1:]
		if !value.IsNull() {
			// Formatting a decimal of many megabytes would take hours.
			if value.Kind() >= parquet.ByteArray && len(text)+len(value.ByteArray()) > source.MaxRowBytes {
				return text, false
			}
			if !isFirst {
				text = append(text, '|')
			}
			text = c.format(text, value)
			isFirst = false
		}
		// A list may repeat one long value of the dictionary.
		fits = len(text) <= source.MaxRowBytes
		if !fits || !c.isList || !c.hasValue() || c.pending[0].RepetitionLevel() == 0 {
			return text, fits
		}
	}
}
