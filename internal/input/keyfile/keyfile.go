// Package keyfile reads the keys that trending counts: one on each line, one column of a table, or strings in JSON.
package keyfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

// MaxKeyBytes is the limit of a key.
const MaxKeyBytes = 1024

const (
	keyField = "key"
)

var schema = table.NewSchema([]table.Field{{
	Name:    keyField,
	Headers: []string{"key query searchterm searchquery search keyword term"},
}}, []int{0})

// Remarks on files of keys.
var (
	hasCounts = &input.Remark{
		Text:    "there seems to be a count beside each key, which is not added up: every row counts once",
		Warning: true,
		OnFile:  true,
	}
	hasHeader = &input.Remark{Text: "the first line seems to be a table's header, but whole lines are counted; " +
		"name the column that has the keys", Warning: true, OnFile: true}
	severalLines = &input.Remark{
		Text:    "quoted key of several lines, counted as one; look for a stray quote",
		Warning: true,
	}
)

func isCountName(name string) bool {
	return slices.Contains([]string{"count", "hits", "searches", "totalsearches", "frequency", "weight"}, cell.Key(name))
}

func isKeyName(name string) bool {
	_, isKnown := schema.Match(name)
	return isKnown
}

// Options is how to read a file of keys.
type Options struct {
	// Column names the column, or the field of JSON objects. Without it a table's is found by its header.
	Column string
	// IsTable says that delimited text is one, though its name does not.
	IsTable     bool
	SkipBadRows bool
	// Encoding is the one that the text of ReadLines or ReadJSON was decoded from.
	Encoding source.Encoding
}

// reader passes on keys, which are good only during the call.
type reader struct {
	name     string
	options  input.Options
	encoding source.Encoding
	notes    input.Notes
	visit    func(key string)
}

// Read visits each key of a file, from one goroutine. Keys are tidied as names are, and empty ones passed over.
func Read(file *source.File, options Options, visit func(key string)) (*input.Report, error) {
	isTable, err := isTable(file, options)
	if err != nil {
		return nil, input.InFile(file.Name, err)
	}
	if isTable {
		return readTable(file, options, visit)
	}
	text, err := file.Text()
	if err != nil {
		return nil, input.InFile(file.Name, err)
	}
	defer text.Close()
	options.Encoding = file.Encoding
	if file.Format == source.JSON {
		return ReadJSON(file.Name, text, options, visit)
	}
	return ReadLines(file.Name, text, options, visit)
}

var tableName = regexp.MustCompile(`(?i)\.[ct]sv(\.(gz|zst|zstd))?$`)

// isTable takes a CSV file for a table unless it has one column, no quotes and no known header.
// Whole rows must not pass for keys.
func isTable(file *source.File, options Options) (bool, error) {
	if file.Format != source.Delimited || options.Column != "" || !options.IsTable && !tableName.MatchString(file.Name) {
		return file.Format != source.JSON && (file.Format != source.Delimited || options.Column != ""), nil
	}
	text, err := file.Text()
	if err != nil {
		return false, err
	}
	defer text.Close()
	head, err := io.ReadAll(io.LimitReader(text, 64<<10))
	_, first, _ := source.ScanLines(bytes.TrimSpace(head), true)
	return isKeyName(string(first)) || bytes.ContainsAny(head, ",;\t|\""), err
}

func readTable(file *source.File, options Options, visit func(string)) (*input.Report, error) {
	reading := input.Options{SkipBadRows: options.SkipBadRows}
	if options.Column != "" {
		reading.Map = map[string]string{keyField: options.Column}
	}
	t, err := table.Open(file, schema, reading)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	columns, err := t.Bind(schema)
	if err != nil {
		return nil, err
	}
	notes, err := t.Scan(1, func(_ int, rows *table.Rows) error {
		for rows.Next() {
			if key := cell.Text(rows.Cell(columns.First(0))); len(key) > MaxKeyBytes {
				rows.Refuse(columns.Fault(0, "", errTooLong))
			} else if key == "" {
				rows.Notes.Rows--
			} else if visit(key); !rows.IsPlain() && strings.Contains(rows.Cell(columns.First(0)), "\n") {
				rows.Note(severalLines, input.Shorten(key))
			}
		}
		return rows.Err()
	})
	if err == nil && slices.ContainsFunc(t.Header, isCountName) {
		notes.Add(hasCounts, 0, "")
	}
	return &input.Report{Name: t.Name, Form: t.Form, Columns: columns.String(), Notes: notes}, err
}

func newReader(name string, options Options, visit func(string)) *reader {
	return &reader{
		name:     name,
		options:  input.Options{SkipBadRows: options.SkipBadRows},
		encoding: options.Encoding,
		visit:    visit,
	}
}

func (r *reader) take(key string, line int) error {
	if err := r.encoding.Check(key); err != nil {
		return r.notes.Reject(&input.Error{
			File:    r.name,
			Line:    line,
			Problem: input.Errorf("the key %v", err),
			Fatal:   true,
		}, &r.options)
	}
	key = cell.Text(cell.Trim(key))
	if len(key) > MaxKeyBytes {
		return r.notes.Reject(&input.Error{File: r.name, Line: line, Problem: errTooLong}, &r.options)
	}
	if key != "" {
		r.notes.Rows++
		r.visit(key)
	}
	return nil
}

func seemsHeader(line string) bool {
	cells := strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ';' || r == '\t' })
	return len(cells) > 1 && slices.ContainsFunc(cells, isKeyName)
}

// ReadLines is Read for text that has a key on each line, whatever it looks like.
func ReadLines(name string, text io.Reader, options Options, visit func(key string)) (*input.Report, error) {
	r := newReader(name, options, visit)
	lines := bufio.NewScanner(text)
	line := 1
	lines.Buffer(make([]byte, 64<<10), source.MaxRowBytes)
	for lines.Split(source.ScanLines); lines.Scan(); line++ {
		if line == 1 && seemsHeader(lines.Text()) {
			r.notes.Add(hasHeader, line, "")
		}
		if err := r.take(unsafe.String(unsafe.SliceData(lines.Bytes()), len(lines.Bytes())), line); err != nil {
			return nil, err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("%s: line %d is past the limit of 1 MiB; write one key on each line", name, line)
	}
	if lines.Err() != nil {
		return nil, input.InFile(name, lines.Err())
	}
	return &input.Report{Name: name, Form: "a key on each line", Notes: &r.notes}, r.notes.CheckSomethingRead(name)
}

var errTooLong = errors.New("the key is past the limit of 1,024 bytes")
