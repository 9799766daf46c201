package table

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/brisk/brisk/internal/source"
)

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// writeRows turns another format's rows into comma-separated text. Each takes
// one line, so that a line's number is its row's.
func writeRows(w io.Writer, produce func(emit func(cells []string) error) error) error {
	text := csv.NewWriter(w)
	err := produce(func(cells []string) error {
		for i := range cells {
			cells[i] = lineBreaks.Replace(cells[i])
		}
		return text.Write(cells)
	})
	if text.Flush(); err != nil {
		return err
	}
	return text.Error()
}

// convertOnce makes the table read a kept copy of the rows, for formats that are slow to read again.
func (t *Table) convertOnce(produce func(emit func(cells []string) error) error) error {
	kept := &source.Spool{}
	t.close = func() { _ = kept.Close() } // only a copy, so nothing can be lost
	t.open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(kept, 0, kept.Size())), nil }
	err := writeRows(kept, produce)
	t.size = kept.Size()
	return err
}

// convertEachTime makes the table convert the rows while it reads them.
func (t *Table) convertEachTime(produce func(emit func(cells []string) error) error) {
	t.open = func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(writeRows(writer, produce)) }()
		return reader, nil
	}
}
