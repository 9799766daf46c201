// Package table reads any table as people save it: delimited text, XLSX,
// Parquet or JSON objects. Each becomes rows of text under a header, so that
// what follows is the same for all.
package table

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

// Options is what the user has said about a table.
type Options struct {
	// Map names a field's column, or several with commas. An empty name leaves the field out.
	Map map[string]string
	// Hints is like Map, but yields to it, and holds only where the table has the column, or the name is empty.
	Hints map[string]string
	// Set gives a field the same value in every row.
	Set   map[string]string
	Sheet string
	// MapFlag, SetFlag and SheetFlag are how messages name the options above. SetFlag may be empty.
	MapFlag, SetFlag, SheetFlag string

	Zone      *time.Location
	DateOrder cell.DateOrder
	// UsualDateOrder holds where neither DateOrder nor any date settles it.
	UsualDateOrder cell.DateOrder
	DecimalMark    cell.Mark
	SkipBadRows    bool
	// OnBadRow, if not nil, is given each bad row, and reading goes on.
	OnBadRow func(*RowError)

	// blockBytes is less than usual for a small file, and lets tests put a block's end anywhere.
	blockBytes int
}

// Table is an open table whose header has been found.
type Table struct {
	// Name is the file's, with the sheet's if it has several.
	Name   string
	Header []string
	// Form describes how the file is written, for the user.
	Form    string
	Options Options

	// ctx ends the reading. The file checks it too, but a few of its bytes can make any number of rows.
	ctx       context.Context
	open      func() (io.ReadCloser, error)
	close     func()
	separator byte
	encoding  source.Encoding
	// partition holds the cells of the header's last columns, which the file's folders give to every row.
	partition []string
	// roundedColumns has, for a column of a workbook whose long numbers are rounded, the first of them.
	roundedColumns map[int]roundedNumber
	// isSwollen marks the columns of a Parquet file that are too large to read.
	isSwollen []bool
	// isConverted is set where the text was made from another format.
	isConverted, since1904 bool
	quotesStayInCells      bool
	// byKey has the first column with each header's cell.Key, plus one.
	byKey map[string]int
	// headerLine is the line that the header starts on, and above holds the rows before it.
	headerLine int
	above      [][]string
	// rowBytes is the mean size of the first rows, and size that of all the text, if known.
	rowBytes int
	size     int64

	surveys sync.Map
}

// Open finds the header of the table in a file, by the names that the schema knows.
func Open(file *source.File, schema *Schema, options Options) (*Table, error) {
	options.blockBytes = cmp.Or(options.blockBytes, file.BlockSize())
	t := &Table{Name: file.Name, Options: options, encoding: file.Encoding, separator: ',', isConverted: true, close: func() {}}
	t.ctx = file.Context()
	var err error
	switch file.Format {
	case source.XLSX:
		err = t.openWorkbook(file, schema)
	case source.Parquet:
		err = t.openParquet(file)
	case source.JSON:
		err = t.openJSON(file)
	default:
		t.open, t.separator, t.isConverted = file.Text, 0, false
		if size, known := file.PlainSize(); known {
			t.size = size
		}
	}
	if err == nil {
		err = t.findHeader(schema)
	}
	if err == nil {
		t.addPartition(file.Partition)
		err = t.checkHeaderText(schema)
	}
	if err != nil {
		t.Close()
		return nil, InFile(t.Name, err)
	}
	t.byKey = map[string]int{}
	for column, header := range slices.Backward(t.Header) {
		t.byKey[cell.Key(header)] = column + 1
	}
	if !t.isConverted {
		t.Form = separatorNames[t.separator] + "-separated"
		if file.Encoding.Name != "" {
			t.Form += ", " + file.Encoding.Name
		}
	}
	return t, nil
}

// addPartition adds the columns that the file does not have itself.
func (t *Table) addPartition(columns []source.PartitionColumn) {
	for _, column := range columns {
		isOwn := slices.ContainsFunc(t.Header, func(header string) bool { return cell.Key(header) == cell.Key(column.Name) })
		if !isOwn {
			t.Header, t.partition = append(t.Header, column.Name), append(t.partition, column.Value)
		}
	}
}

// ownHeader returns the header as the file has it.
func (t *Table) ownHeader() []string { return t.Header[:len(t.Header)-len(t.partition)] }

// Close releases what Open made. The file stays open.
func (t *Table) Close() { t.close() }

// Column returns the first whose header has a key, or -1.
func (t *Table) Column(key string) int { return t.byKey[key] - 1 }

// Has reports whether there is a column for each key.
func (t *Table) Has(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return t.Column(key) < 0 })
}

// KeepQuotesInCells is for a format without quoting, where one name can begin with a quote and a later one end with an inch mark.
// It holds only where the separator is a tab, since a spreadsheet may have saved the file otherwise.
func (t *Table) KeepQuotesInCells() { t.quotesStayInCells = t.separator == '\t' }

// Estimate guesses the number of rows from the size of their text. Both are 0 where that is unknown.
func (t *Table) Estimate() (rows int, size int64) {
	if t.rowBytes == 0 {
		return 0, 0
	}
	return int(t.size / int64(t.rowBytes)), t.size
}

// Scan has so many goroutines call read, each time with a block of rows. It
// returns the error that comes first in the table, and what the Rows have noted.
func (t *Table) Scan(workers int, read func(worker int, rows *Rows) error) (*Notes, error) {
	stream, err := t.open()
	if err != nil {
		return nil, InFile(t.Name, err)
	}
	defer stream.Close()

	cursors := make([]*Rows, workers)
	blocks := source.Blocks{Stream: source.UntilDone(t.ctx, stream), Size: t.Options.blockBytes}
	blocks.Cut = func(text string) int { return lastRowEnd(text, t.separator) }
	if t.quotesStayInCells {
		blocks.Cut = source.LastLineEnd
	}
	err = blocks.Each(workers, func(worker int, block source.Block) error {
		if cursors[worker] == nil {
			cursors[worker] = t.newRows()
		}
		cursors[worker].reset(block)
		return read(worker, cursors[worker])
	})
	if err != nil {
		return nil, InFile(t.Name, err)
	}
	notes := &Notes{}
	for _, rows := range cursors {
		if rows != nil {
			notes.Merge(&rows.Notes)
		}
	}
	return notes, notes.CheckSomethingRead(t.Name)
}
