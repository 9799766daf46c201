package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/input/source"
)

// unreadCell fills a column that is too large to read. It is not UTF-8, so the reading ends if anybody asks for it.
const unreadCell = "\xff"

func (t *Table) openParquet() (err error) {
	defer refuseDamage("Parquet file", &err)
	done, err := AdmitParquet(t.file)
	if err != nil {
		return err
	}
	t.release = sync.OnceFunc(done)
	content := t.file.Stored()
	opened, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damaged("Parquet file", err)
	}
	t.isOversized, err = measureColumns(t.file, opened, 1)
	if err != nil {
		return err
	}
	columns := &parquetColumns{isOversized: t.isOversized}
	for _, column := range leavesOf(nil, opened.Root()) {
		columns.names = append(columns.names, columnName(column.Path()))
		columns.formatters = append(columns.formatters, formatterOf(column.Type()))
	}
	if len(t.isOversized) > 0 && !slices.Contains(t.isOversized, false) {
		return fmt.Errorf("column %q %w", columns.names[0], errOversizedColumn)
	}

	t.Form = "Parquet"
	t.openTyped = func() rowSource { return &parquetRows{parquetColumns: columns, groups: opened.RowGroups()} }
	return nil
}

func columnName(path []string) string {
	// A list of plain values keeps the list's own name.
	name := strings.TrimSuffix(strings.TrimSuffix(strings.Join(path, "."), ".list.element"), ".list.item")
	if strings.Contains(name, ".list.") {
		name += " (nested, not read)"
	}
	return name
}

// parquetColumns describes a file's columns. Its fields go by column.
type parquetColumns struct {
	names       []string
	formatters  []func(parquet.Value) string
	isOversized []bool
}

// parquetRows is the rowSource of a Parquet file. Its first row has the names of the columns.
type parquetRows struct {
	*parquetColumns
	// groups holds the row groups that have not been opened.
	groups []parquet.RowGroup
	// reader is that of the open row group, or nil.
	reader parquet.Rows
	// readErr is what the reader returned with its last rows.
	readErr error
	// pending holds the rows in buffer that have not been handed out.
	buffer  []parquet.Row
	pending []parquet.Row
	cells   []string
}

func (p *parquetRows) next() (_ []string, err error) {
	defer refuseDamage("Parquet file", &err)
	if p.cells == nil {
		p.start()
		return p.names, nil
	}
	for len(p.pending) == 0 {
		if err := p.readMore(); err != nil {
			return nil, err
		}
	}
	row := p.pending[0]
	p.pending = p.pending[1:]
	return p.cells, p.formatRow(row)
}

func (p *parquetRows) start() {
	p.buffer = make([]parquet.Row, rowsAtOnce)
	p.cells = make([]string, len(p.names))
	for column, isOversized := range p.isOversized {
		if isOversized {
			p.cells[column] = unreadCell
		}
	}
}

// readMore fills pending, perhaps with no row. It returns io.EOF after the last row group.
func (p *parquetRows) readMore() error {
	if p.readErr != nil && !errors.Is(p.readErr, io.EOF) {
		return damaged("Parquet file", p.readErr)
	}
	if p.reader == nil || p.readErr != nil {
		p.close()
		if len(p.groups) == 0 {
			return io.EOF
		}
		p.reader = parquet.NewRowGroupRowReader(p.readableColumns(p.groups[0]))
		p.groups = p.groups[1:]
	}
	var count int
	count, p.readErr = p.reader.ReadRows(p.buffer)
	p.pending = p.buffer[:count]
	return nil
}

func (p *parquetRows) close() {
	if p.reader != nil {
		p.reader.Close()
		p.reader = nil
	}
}

// someColumns is a row group with only some of its columns. Their values keep the numbers of their columns.
type someColumns struct {
	parquet.RowGroup
	chunks []parquet.ColumnChunk
}

func (s someColumns) ColumnChunks() []parquet.ColumnChunk { return s.chunks }

func (p *parquetColumns) readableColumns(group parquet.RowGroup) someColumns {
	readable := someColumns{RowGroup: group}
	for column, chunk := range group.ColumnChunks() {
		if !p.isOversized[column] {
			readable.chunks = append(readable.chunks, chunk)
		}
	}
	return readable
}

// formatRow fills the cells. A row has its values in the order of their columns, and a list has several.
func (p *parquetRows) formatRow(row parquet.Row) error {
	room := source.MaxRowBytes
	var few [8]string
	for len(row) > 0 {
		column := row[0].Column()
		elements := few[:0]
		for ; len(row) > 0 && row[0].Column() == column; row = row[1:] {
			value := row[0]
			if value.IsNull() {
				continue
			}
			// Formatting a decimal of many megabytes would take hours.
			if value.Kind() >= parquet.ByteArray && len(value.ByteArray()) > room {
				return errLongValues(p.names[column])
			}
			text := p.formatters[column](value)
			// A list may repeat one long value of the dictionary.
			room -= len(text)
			if room < 0 {
				return errLongValues(p.names[column])
			}
			elements = append(elements, text)
		}
		p.cells[column] = joinList(elements)
	}
	return nil
}
