package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// ColumnNamed returns the column that the user means by a name, or by a place such as #3.
func (t *Table) ColumnNamed(name string) (int, error) { return columnNamed(t.Header, name) }

// ColumnOf returns the column that the options give a field, or else the one whose header names it best, or -1.
func (t *Table) ColumnOf(schema *Schema, field string) (int, error) {
	if name := t.Options.Map[field]; name != "" {
		return t.ColumnNamed(name)
	}
	best := -1
	var bestRank int
	for column, header := range t.Header {
		match, isKnown := schema.Match(header)
		if isKnown && schema.Fields[match.Field].Name == field && (best < 0 || match.Rank < bestRank) {
			best = column
			bestRank = match.Rank
		}
	}
	return best, nil
}

// addJoined adds the columns of Options.Join. Where the table has a header already, the other is told apart by a word.
func (t *Table) addJoined(schema *Schema) (err error) {
	join := t.Options.Join
	if join == nil {
		return nil
	}
	t.joinColumn, err = t.ColumnOf(schema, join.Field)
	if err != nil {
		return err
	}
	if t.joinColumn < 0 {
		return input.Errorf("found no column for %s, by which %s is joined. Name it with %v", join.Field, join.Name,
			input.NameColumn(join.Field))
	}
	for _, header := range join.Header {
		if slices.ContainsFunc(t.Header, func(own string) bool { return cell.Key(own) == cell.Key(header) }) {
			header = "Order " + header
		}
		t.Header = append(t.Header, header)
	}
	t.joinedColumns = len(join.Header)
	return nil
}

// joinedCells returns those that the other table has for a row, or the row's fault if it has none.
func (t *Table) joinedCells(row []string) ([]string, *input.Error) {
	join := t.Options.Join
	key := cell.Trim(row[t.joinColumn])
	cells, found := join.Rows[key]
	if !found {
		return nil, input.CellError(t.Header[t.joinColumn], key, fmt.Errorf("is not in %s", join.Name))
	}
	return strings.Split(cells, input.LookupSeparator), nil
}

// refuseUnjoined rejects a row that has no match in the other table. A row of totals never has one, so it is
// only noted.
func (r *Rows) refuseUnjoined(fault *input.Error) {
	if label, isTotals := r.Label(); isTotals {
		r.Note(Totals, label)
		return
	}
	r.failure = r.rejectUnlessTitle(fault)
}
