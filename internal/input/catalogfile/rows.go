package catalogfile

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

// productReader turns one goroutine's rows into products.
type productReader struct {
	*table.Columns
	// keep takes a row, and expect is told of a category some rows ahead.
	keep   func(*catalog.Row) error
	expect func(category string)
	values *table.Values
	wanted *intern.Filter
	// prefersIDs is set where categories are declared, so that ids have names.
	prefersIDs, keepsAll bool
	// tagsLevel is the place, among the category's columns, of the one that lists tags, or -1.
	tagsLevel int
	export    *export
	shop      exportReader
}

func (r *productReader) read(rows *table.Rows) error {
	idColumn := r.First(idField)
	nameColumn := r.First(nameField)
	parentColumn := r.First(parentField)
	categoryColumn := max(r.First(categoryIDField), r.First(categoryField))
	hasMarks := r.Has(hiddenField) || r.Has(inStockField) || r.Has(releasedField)
	hasFacets := r.Has(brandField) || r.Has(tagsField)
	var row catalog.Row
	for rows.Next() {
		r.prefetch(rows, idColumn, categoryColumn)
		id := cell.ID(rows.Cell(idColumn))
		if r.wanted != nil && id != "" && !r.wanted.MayHave(intern.HashOf(id)) {
			continue
		}
		row = catalog.Row{ID: id, Name: cell.Text(rows.Cell(nameColumn)), Line: rows.Line(), NameRank: -int64(rows.Line())}
		if row.ID == "" {
			row.ID = row.Name
		}
		if parent := rows.Cell(parentColumn); !cell.IsNull(parent) {
			row.ParentID = cell.ID(parent)
		}
		if r.keepsAll {
			row.URL, row.Image = link(rows.Cell(r.First(urlField))), link(rows.Cell(r.First(imageField)))
		}
		r.fillCategory(rows, &row)
		if hasFacets {
			r.fillFacets(rows, &row)
		}
		fault := r.checkIDs(&row)
		if fault == nil && hasMarks {
			fault = r.fillMarks(rows, &row)
		}
		if fault == nil && r.export != nil {
			var leftOut *input.Remark
			r.shop.rows = rows
			leftOut, fault = r.export.complete(&r.shop, &row)
			if leftOut != nil {
				rows.Skip(leftOut)
				continue
			}
		}
		// Orders that go by a name have its accents composed, as nearly all text does.
		if !norm.NFC.IsNormalString(row.ID) {
			row.Aliases = append(row.Aliases, norm.NFC.String(row.ID))
		}
		if fault == nil {
			fault = r.add(rows, &row)
		}
		if fault == nil {
			continue
		}
		if label, _ := rows.Label(); table.IsTotalsLabel(label) {
			rows.Skip(table.Totals)
		} else {
			rows.Refuse(fault)
		}
	}
	return rows.Err()
}

// checkIDs refuses a rounded id, under which different products would merge.
func (r *productReader) checkIDs(row *catalog.Row) *input.Error {
	switch {
	case cell.IsRounded(row.ID):
		return r.Fault(idField, row.ID, table.ErrRoundedID)
	case cell.IsRounded(row.ParentID):
		return r.Fault(parentField, row.ParentID, table.ErrRoundedID)
	}
	return nil
}

// prefetch overlaps the cache misses of later rows with the work on this one.
func (r *productReader) prefetch(rows *table.Rows, idColumn, categoryColumn int) {
	const ahead = 8
	if r.wanted != nil {
		r.wanted.Prefetch(intern.HashOf(rows.Peek(ahead, idColumn)))
	}
	r.expect(rows.Peek(ahead, categoryColumn))
}

func (r *productReader) add(rows *table.Rows, row *catalog.Row) *input.Error {
	err := r.keep(row)
	if err == nil {
		return nil
	}
	var invalid *order.FieldError
	if !errors.As(err, &invalid) {
		return input.RowError(input.Fatal(err))
	}
	field := slices.IndexFunc(Schema.Fields, func(f table.Field) bool { return f.Name == invalid.Field })
	return r.Fault(field, rows.Cell(r.First(field)), errors.New(invalid.Problem))
}

func (r *productReader) fillCategory(rows *table.Rows, row *catalog.Row) {
	id := rows.Cell(r.First(categoryIDField))
	path := r.Path(rows, categoryField)
	switch sub := rows.Cell(r.First(subcategoryField)); {
	case r.tagsLevel >= 0:
		path = r.pathsOfTags(rows)
	case cell.IsNull(path):
		path = ""
	case sub != "":
		path = catalog.Under(path, sub)
	default:
		row.OnePath = len(r.Of[categoryField]) > 1
	}
	switch {
	case cell.IsNull(id) || path != "" && !r.prefersIDs && !r.keepsAll:
		row.Category = cell.Text(path)
	case r.keepsAll:
		row.Category, row.CategoryIsID, row.SparePath = id, true, cell.Text(path)
	default:
		row.Category = id
		row.CategoryIsID = true
	}
}

func link(text string) string {
	if cell.IsNull(text) {
		return ""
	}
	return text
}

func (r *productReader) fillMarks(rows *table.Rows, row *catalog.Row) *input.Error {
	for _, field := range [...]int{hiddenField, inStockField, releasedField} {
		text := rows.Cell(r.First(field))
		if cell.IsNull(text) {
			continue
		}
		var err error
		switch field {
		case hiddenField:
			row.Hidden, err = cell.Bool(text)
			row.Shown = !row.Hidden
		case inStockField:
			row.InStock, err = isInStock(text)
			row.OutOfStock = !row.InStock
		case releasedField:
			var ms int64
			ms, err = r.values.Time(text, "")
			row.Released = order.Time(ms)
			row.HasRelease = true
		}
		if err != nil {
			return r.Fault(field, text, err)
		}
	}
	return nil
}

// isInStock takes a yes or no, or the number in stock.
func isInStock(text string) (bool, error) {
	if count, label, err := cell.Number(text, order.UnitsPlaces, '.'); err == nil && label == "" {
		return count > 0, nil
	}
	if strings.Contains(strings.ToLower(text), "order") { // on backorder, preorder
		return false, nil
	}
	return cell.Bool(text)
}
