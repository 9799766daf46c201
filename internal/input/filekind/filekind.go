// Package filekind tells a file of orders from one of products or of categories, by its columns.
//
// Each reader takes more than it should: a list of stock with a date reads as sales, and orders read as products.
// So a kind is named only on evidence that the others lack.
package filekind

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

// Kind is what a file lists.
type Kind string

// The kinds. Unclear leaves the choice to the user.
const (
	Unclear    Kind = ""
	Orders     Kind = "orders"
	Products   Kind = "products"
	Categories Kind = "categories"
)

// Of returns a file's kind, and its header if it is a table. The options' columns play no part.
func Of(file *source.File, options input.Options) (_ Kind, header []string, _ error) {
	if catalogfile.IsTaxonomy(file) {
		return Categories, nil, nil
	}
	options.Map = nil
	options.Set = nil
	t, err := table.Open(file, orderfile.TableSchema(), options)
	if err != nil && file.Format == source.XLSX {
		// A workbook's sheet is chosen by its columns.
		if products, otherErr := table.Open(file, catalogfile.Schema, options); otherErr == nil {
			t, err = products, nil
		}
	}
	if err != nil && file.Format == source.JSON {
		// Only orders may be nested too deeply for a table.
		return Orders, nil, nil
	}
	if err != nil {
		return Unclear, nil, err
	}
	defer t.Close()
	return columns{t}.kind(file.Format), t.Header, nil
}

type columns struct{ *table.Table }

func (c columns) hasAny(schema *table.Schema, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return c.of(schema, field) >= 0 })
}

func (c columns) of(schema *table.Schema, field string) int {
	column, _ := c.ColumnOf(schema, field) // only a column that the user has named can be missing
	return column
}

func (c columns) kind(format source.Format) Kind {
	namesOrders := c.hasAny(orderfile.Fields, "order_id", "buyer_id", "items")
	hasUnits := c.hasAny(orderfile.Fields, "units")
	hasTime := c.hasAny(orderfile.Fields, "ts", "time")
	describesProducts := c.hasAny(catalogfile.Schema, "in_stock", "hidden", "released", "url", "image")
	switch {
	case catalogfile.IsExport(c.Table):
		return Products
	case namesOrders && (hasUnits || hasTime || format == source.JSON):
		return Orders
	case hasUnits && hasTime:
		if !describesProducts && c.repeatsProducts() {
			return Orders
		}
		return Unclear
	case c.hasOnly(catalogfile.CategorySchema) && c.Has("categoryid") && !c.Has("id"):
		return Categories
	case !c.provesProducts():
		return Unclear
	case !c.hasAny(catalogfile.Schema, "product_id") || namesOrders:
		return Unclear
	case describesProducts || !hasUnits && !hasTime && !c.repeatsProducts():
		return Products
	}
	return Unclear
}

// provesProducts reports whether there is a column that no table of categories has.
// A plain id, a name, a parent and an image suit both.
func (c columns) provesProducts() bool {
	namesProducts := c.hasAny(catalogfile.Schema, "product_id") && c.of(catalogfile.Schema, "product_id") != c.Column("id")
	hasCategory := c.hasAny(catalogfile.Schema, "name") && c.hasAny(catalogfile.Schema, "category", "category_id")
	return namesProducts || hasCategory || c.hasAny(catalogfile.Schema, "in_stock", "brand") ||
		c.hasAny(orderfile.Fields, "unit_price")
}

// hasOnly reports whether a schema knows every column.
func (c columns) hasOnly(schema *table.Schema) bool {
	return !slices.ContainsFunc(c.Header, func(header string) bool {
		_, isKnown := schema.Match(header)
		return header != "" && !isKnown
	})
}

// repeatsProducts looks at the first rows only.
func (c columns) repeatsProducts() (isRepeated bool) {
	const enough = 100_000
	column := c.of(catalogfile.Schema, "product_id")
	if column < 0 {
		column = c.of(catalogfile.Schema, "name")
	}
	isSeen := map[string]bool{}
	c.Survey(func(rows *table.Rows) bool {
		id := rows.Cell(column)
		isRepeated = id != "" && isSeen[id]
		isSeen[strings.Clone(id)] = true
		return isRepeated || len(isSeen) == enough
	})
	return isRepeated
}
