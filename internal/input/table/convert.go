package table

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/input/source"
)

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// writeRows turns another format's rows into comma-separated text. Each takes
// one line, so that a line's number is its row's.
func writeRows(w io.Writer, produce func(emit func(cells []string) error) error) error {
	text := csv.NewWriter(w)
	err := produce(func(cells []string) error {
		for i := range cells {
			if cells[i] != "" && (strings.IndexByte(cells[i], '\n') >= 0 || strings.IndexByte(cells[i], '\r') >= 0) {
				cells[i] = lineBreaks.Replace(cells[i])
			}
		}
		return text.Write(cells)
	})
	if text.Flush(); err != nil {
		return err
	}
	return text.Error()
}

// mostMadeOf bounds what a file may swell to.
func mostMadeOf(storedBytes int64) int64 { return 16<<20 + 32*storedBytes }

// convertOnce makes the table read a kept copy of the rows, for formats that are slow to read again.
// sourceBytes is their size as stored, which bounds what a few cells far to the right can make of them.
func (t *Table) convertOnce(sourceBytes int64, produce func(emit func(cells []string) error) error) error {
	kept := &source.Spool{}
	t.close = func() { _ = kept.Close() } // only a copy, so nothing can be lost
	t.open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(kept, 0, kept.Size())), nil }
	err := writeRows(kept, func(emit func([]string) error) error {
		return produce(func(cells []string) error {
			if err := t.ctx.Err(); err != nil {
				return err
			}
			if kept.Size() > mostMadeOf(sourceBytes) {
				return errors.New("as a table it is past the limit of 32 times its own size; remove the stray cells or fields, or save it as CSV")
			}
			return emit(cells)
		})
	})
	t.size = kept.Size()
	return err
}

// joinList writes a list's elements as a cell holds several categories.
func joinList(elements []string) string { return strings.Join(elements, "|") }

// convertEachTime makes the table convert the rows while it reads them.
func (t *Table) convertEachTime(produce func(emit func(cells []string) error) error) {
	t.open = func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() {
			writer.CloseWithError(supervise.Catch(func() error { return writeRows(writer, produce) }))
		}()
		return reader, nil
	}
}
