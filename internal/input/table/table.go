// Package table reads any table as people save it: delimited text, XLSX, Parquet or JSON objects. It finds the header
// and the columns of a Schema, and then hands the rows to several goroutines.
//
// A cell is text, whatever the format. Delimited text is cut into cells in place (split.go). The other formats hand
// their cells over directly (typed.go), each value in the one spelling that package cell reads exactly.
//
// A table can be read any number of times. What a value with two readings means is settled by a pass over the whole
// table (values.go), so that it never depends on which rows come first.
package table

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

// Table is an open table whose header has been found.
type Table struct {
	// Name is the file's, with the sheet's if it has several.
	Name   string
	Header []string
	// Form describes how the file is written, for the user.
	Form    string
	Options input.Options
	// UsualDateOrder holds if neither the options nor any date settle the order.
	UsualDateOrder cell.DateOrder

	// ctx ends the reading. The file checks it too, but a few of its bytes can make any number of rows.
	ctx     context.Context
	file    *source.File
	release func()
	// openTyped starts a pass over a table that is not delimited text. It is nil for one that is.
	openTyped func() rowSource
	// blockBytes is less than usual for a small file, and lets tests put a block's end anywhere.
	blockBytes int

	// separator is 0 for a table that is not delimited text.
	separator         byte
	quotesStayInCells bool
	// since1904 is set for a workbook that counts its days from 1904.
	since1904 bool
	// roundedColumns has the first rounded number of each column of a workbook that has any.
	roundedColumns map[int]roundedNumber
	// isOversized marks the columns of a Parquet file that are too large to read.
	isOversized []bool

	// headerLine is the line that the header starts on.
	headerLine int
	// titles holds the rows above the header.
	titles [][]string
	// partition holds the cells of the header's last columns, which the file's folders give to every row.
	partition []string
	// joinedColumns follow those, and come from the row of Options.Join that joinColumn names.
	joinedColumns, joinColumn int
	// byKey has the first column with each header's cell.Key.
	byKey map[string]int
	// rowBytes is the mean size of the first rows.
	rowBytes int
	// size is that of all the rows, or 0 if it is unknown.
	size int64

	// surveys holds the result of each pass that is made at most once.
	surveys sync.Map
}

// Open finds the header of the table in a file, by the names that the schema knows.
func Open(file *source.File, schema *Schema, options input.Options) (*Table, error) {
	t := &Table{
		Name:       file.Name,
		Options:    options,
		ctx:        file.Context(),
		file:       file,
		release:    func() {},
		blockBytes: file.BlockSize(),
	}
	if err := t.open(schema); err != nil {
		t.Close()
		return nil, input.InFile(t.Name, err)
	}
	t.byKey = map[string]int{}
	for column, header := range slices.Backward(t.Header) {
		t.byKey[cell.Key(header)] = column
	}
	return t, nil
}

func (t *Table) open(schema *Schema) error {
	var err error
	switch t.file.Format {
	case source.XLSX:
		err = t.openWorkbook(schema)
	case source.Parquet:
		err = t.openParquet()
	case source.JSON:
		err = t.openJSON()
	}
	if err != nil {
		return err
	}
	if t.openTyped != nil {
		err = t.findTypedHeader(schema)
	} else {
		err = t.findDelimitedHeader(schema)
	}
	if err != nil {
		return err
	}
	t.addPartition()
	if err := t.addJoined(schema); err != nil {
		return err
	}
	return t.checkHeaderText(schema)
}

// addPartition adds those columns from the names of the file's folders that the file does not have itself.
func (t *Table) addPartition() {
	for _, column := range t.file.Partition {
		isSame := func(header string) bool { return cell.Key(header) == cell.Key(column.Name) }
		if !slices.ContainsFunc(t.Header, isSame) {
			t.Header = append(t.Header, column.Name)
			t.partition = append(t.partition, column.Value)
		}
	}
}

// ownHeader returns the header as the file has it.
func (t *Table) ownHeader() []string { return t.Header[:len(t.Header)-t.addedColumns()] }

func (t *Table) addedColumns() int { return len(t.partition) + t.joinedColumns }

// Close releases what Open made. The file stays open.
func (t *Table) Close() { t.release() }

// Column returns the first column whose header has a key, or -1.
func (t *Table) Column(key string) int {
	if column, isFound := t.byKey[key]; isFound {
		return column
	}
	return -1
}

// Matching returns the first column whose header's key matches a pattern, or -1.
func (t *Table) Matching(pattern *regexp.Regexp) int {
	return slices.IndexFunc(t.Header, func(header string) bool { return pattern.MatchString(cell.Key(header)) })
}

// Has reports whether there is a column for each key.
func (t *Table) Has(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return t.Column(key) < 0 })
}

// KeepQuotesInCells is for a format without quoting, where one name can begin with a quote and a later one end with an
// inch mark. It holds only if the separator is a tab, since a spreadsheet may have saved the file otherwise.
func (t *Table) KeepQuotesInCells() { t.quotesStayInCells = t.separator == '\t' }

// Estimate guesses the number of rows from the size of their text. Both are 0 if that is unknown.
func (t *Table) Estimate() (rows int, size int64) {
	if t.rowBytes == 0 {
		return 0, 0
	}
	return int(t.size / int64(t.rowBytes)), t.size
}

// Scan has some goroutines call read, each time with a block of rows. A goroutine always gets the same *Rows.
// It returns the error that comes first in the table, and what the Rows have noted.
func (t *Table) Scan(workers int, read func(worker int, rows *Rows) error) (*input.Notes, error) {
	cursors := make([]*Rows, workers)
	for worker := range cursors {
		cursors[worker] = t.newRows()
	}
	scanAll := t.scanDelimited
	if t.openTyped != nil {
		scanAll = t.scanTyped
	}
	if err := scanAll(cursors, read); err != nil {
		return nil, input.InFile(t.Name, err)
	}
	notes := &input.Notes{}
	for _, rows := range cursors {
		notes.Merge(&rows.Notes)
	}
	return notes, notes.CheckSomethingRead(t.Name)
}

func (t *Table) scanDelimited(cursors []*Rows, read func(worker int, rows *Rows) error) error {
	stream, err := t.file.Text()
	if err != nil {
		return err
	}
	defer stream.Close()
	blocks := source.Blocks{
		Stream: source.UntilDone(t.ctx, stream),
		Cut:    func(text string) int { return lastRowEnd(text, t.separator) },
		Size:   t.blockBytes,
	}
	if t.quotesStayInCells {
		blocks.Cut = source.LastLineEnd
	}
	return blocks.Each(len(cursors), func(worker int, block source.Block) error {
		rows := cursors[worker]
		rows.split.reset(block.Text, block.Line)
		rows.startBlock(block.Number, block.Text)
		return read(worker, rows)
	})
}

var errSurveyed = errors.New("the survey has ended")

// Survey shows look each good row in turn, until it returns true. It reports no fault, since the main reading will.
func (t *Table) Survey(look func(*Rows) bool) {
	_, _ = t.Scan(1, func(_ int, rows *Rows) error {
		rows.isSurvey = true
		for rows.Next() || rows.resume() {
			if look(rows) {
				return errSurveyed
			}
		}
		return rows.Err()
	})
}

// Report describes a finished reading of the table.
func (c *Columns) Report(notes *input.Notes) *input.Report {
	return &input.Report{Name: c.table.Name, Form: c.table.Form, Columns: c.String(), Headers: c.Headers(), Notes: notes}
}
