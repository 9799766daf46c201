package catalogfile

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

// ReadChanges reads the rows of a patch, for Catalog.Apply.
func ReadChanges(file *source.File, options input.Options) (*catalog.Changes, *input.Report, error) {
	changes := &catalog.Changes{}
	report, err := EachChange(file, options, changes.Add)
	return changes, report, err
}

// EachChange visits the rows of a patch in order. It may return a report with an error.
func EachChange(file *source.File, options input.Options, visit func(*catalog.Row) error) (*input.Report, error) {
	p, err := OpenProducts(file, Options{Options: options, KeepsAll: true})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := p.checkPatchColumns(); err != nil {
		return nil, err
	}
	reader := p.newReader(visit, func(string) {})
	notes, err := p.table.Scan(1, func(_ int, rows *table.Rows) error { return reader.read(rows) })
	return p.report(notes), err
}

// checkPatchColumns refuses what would change nothing, or another product than was meant.
func (p *Products) checkPatchColumns() error {
	c := p.columns
	changing := slices.Concat(c.Of[nameField:]...)
	switch {
	case !c.Has(idField):
		return c.Explain("found no column for product_id. Name it with %v", input.NameColumn("product_id"))
	case c.Has(subcategoryField) && !c.Has(categoryField):
		return c.Explain("a subcategory needs its category; send both")
	case len(changing) == 0 && len(p.table.Header) > 1:
		return c.Explain("found no field to change; there are name, category, category_id, parent_id, hidden, in_stock, " +
			"released, url, image, brand and tags")
	}
	return nil
}
