package table

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// checkText ends the reading if a cell has invalid bytes. No option skips such a
// row, since the rows that it would leave out are not bad ones.
func (r *Rows) checkText(column int, text string) string {
	err := r.table.file.Encoding.Check(text)
	if err == nil {
		return text
	}
	if column < len(r.table.isOversized) && r.table.isOversized[column] {
		err = errOversizedColumn
	}
	if r.failure == nil && column < len(r.table.Header) {
		// The value is left out of the message, since it may be a buyer's name.
		r.failure = &input.Error{
			File:    r.table.Name,
			Line:    r.Line(),
			Column:  r.table.Header[column],
			Problem: err,
			Fatal:   true,
		}
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// checkHeaderText refuses invalid bytes in a header that Brisk might use if it could read it.
func (t *Table) checkHeaderText(schema *Schema) error {
	for _, header := range t.Header {
		err := t.file.Encoding.Check(header)
		if err != nil && (!schema.fits(t.Header, &t.Options) || t.mayNameField(schema, header)) {
			return input.Errorf("line %d: the header %q %v", t.headerLine, input.Shorten(header), err)
		}
	}
	return nil
}

// mayNameField reports whether a header could be a known or a mapped one, whatever its invalid bytes stand for.
func (t *Table) mayNameField(schema *Schema, header string) bool {
	if len(header) > maxHeaderBytes {
		return false
	}
	pieces := strings.Split(strings.ToValidUTF8(bracketed.ReplaceAllString(header, ""), "\ufffd"), "\ufffd")
	for i, piece := range pieces {
		pieces[i] = cell.Key(piece)
	}
	// A key has only letters and digits. Invalid bytes stand for accented letters, or for a word in another script.
	pattern := regexp.MustCompile("^" + strings.Join(pieces, `(?:.{0,2}|[^[:ascii:]]+)`) + "$")
	keys := slices.Collect(maps.Keys(schema.matches))
	for _, name := range t.Options.Map {
		if name != "" {
			keys = append(keys, cell.Key(name))
		}
	}
	return slices.ContainsFunc(keys, pattern.MatchString)
}
