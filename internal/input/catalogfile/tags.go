package catalogfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// tagsHeader matches the key of a column that holds a list with commas. In any
// other column a comma is part of a name, as in "Food, Beverages & Tobacco".
var tagsHeader = regexp.MustCompile(
	`tags|^(product)?tag(names?|list)?$|keywords|collections|labels|etiquet(a|te)s|schlagw(orte|oerte)`)

// tagsLevel returns the place, among the category's columns, of the one that lists tags, or -1.
func (p *Products) tagsLevel() int {
	return slices.IndexFunc(p.columns.Of[categoryField], func(column int) bool {
		return tagsHeader.MatchString(cell.Key(p.table.Header[column]))
	})
}

// pathsOfTags returns a category path for each of the row's tags, with "|" between them.
func (r *productReader) pathsOfTags(rows *table.Rows) string {
	var levels []string
	for _, column := range slices.Concat(r.Of[categoryField], r.Of[subcategoryField]) {
		level := rows.Cell(column)
		if cell.IsNull(level) {
			break
		}
		levels = append(levels, level)
	}
	if len(levels) <= r.tagsLevel {
		return strings.Join(levels, catalog.PathSeparator)
	}
	var paths []string
	for _, tag := range splitTags(levels[r.tagsLevel]) {
		levels[r.tagsLevel] = cell.Trim(tag)
		if levels[r.tagsLevel] != "" {
			paths = append(paths, strings.Join(levels, catalog.PathSeparator))
		}
	}
	return strings.Join(paths, "|")
}

func checkFacetColumns(columns *table.Columns, needed catalog.Facets) error {
	switch {
	case needed.Has(catalog.Brand) && !columns.Has(brandField):
		return columns.Explain("found no column for brand. Name it with %v", input.NameColumn("brand"))
	case needed.Has(catalog.Tag) && !columns.Has(tagsField):
		return columns.Explain("found no column for tags. Name it with %v", input.NameColumn("tags"))
	}
	return nil
}

// fillFacets reads the row's brand and its tags.
func (r *productReader) fillFacets(rows *table.Rows, row *catalog.Row) {
	if brand := rows.Cell(r.First(brandField)); !cell.IsNull(brand) {
		row.Facets[catalog.Brand] = catalog.Brand.Join(cell.Text(brand))
	}
	if tags := rows.Cell(r.First(tagsField)); !cell.IsNull(tags) {
		row.Facets[catalog.Tag] = catalog.Tag.Join(splitTags(cell.Text(tags))...)
	}
}

func splitTags(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ';' || c == '|' })
}
