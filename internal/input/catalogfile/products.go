// Package catalogfile reads product catalogs and category trees from files.
package catalogfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

const (
	idField = iota
	nameField
	categoryIDField
	categoryField
	subcategoryField
	parentField
	hiddenField
	inStockField
	releasedField
	urlField
	imageField
	brandField
	tagsField
)

// Schema is the columns of a catalog.
var Schema = func() *table.Schema {
	schema := table.NewSchema([]table.Field{
		{Name: "product_id", Headers: []string{
			"productid",
			"sku productsku itemsku stockcode productcode itemcode productnumber itemnumber itemno articlenumber " +
				"articleid artikelnummer artikelnr artnr",
			"id itemid listingid variantid partnumber",
			"asin ean upc gtin isbn barcode",
		}},
		{Name: "name", Headers: []string{
			"name productname",
			"title itemname producttitle itemtitle produktname artikelname artikelbezeichnung",
			"product item article artikel produkt produit producto prodotto",
			"description productdescription bezeichnung",
		}},
		{Name: "category_id", Headers: []string{"categoryid", "categoryids"}},
		{
			Name:    "category",
			Several: true,
			Headers: []string{
				"category", "categories categorypath", "productcategory categoryname kategorie categorie categoria",
			},
		},
		{Name: "subcategory", Headers: []string{"subcategory", "productsubcategory unterkategorie"}},
		{Name: "parent_id", Headers: []string{"parentid", "parent parentsku parentproductid"}},
		{Name: "hidden", Headers: []string{"hidden", "ishidden hide"}},
		{
			Name:    "in_stock",
			Headers: []string{"instock", "isinstock stockstatus availability", "available", "stock stockquantity inventory"},
		},
		{Name: "released", Headers: []string{"released", "releasedate releasedat releasedon launchdate", "publishedat"}},
		{Name: "url", Headers: []string{"url"}},
		{Name: "image", Headers: []string{"image"}},
		{Name: "brand", Headers: []string{"brand", "brands brandname marke marque marca"}},
		{Name: "tags", Headers: []string{"tags", "producttags"}},
	}, []int{idField, nameField})
	schema.SheetName = "product"
	return schema
}()

// Options is how to read a catalog.
type Options struct {
	input.Options
	// Stock and release dates are read only if needed, so that a fault in a
	// column that does not matter cannot stop a ranking.
	NeedsStock, NeedsReleases bool
	// NeedsFacets are those that get lists.
	NeedsFacets catalog.Facets
	// KeepsAll reads every column that there is, for a catalog that outlives the rules and the tree of today.
	KeepsAll bool
}

// Undeclared is the remark on category ids that the categories file lacks.
var Undeclared = &input.Remark{
	Text:    "category id that the categories file lacks, made a top-level category",
	Warning: true,
}

// Products is a catalog file whose columns have been found.
type Products struct {
	table   *table.Table
	columns *table.Columns
	// wanted, if not nil, admits the products to keep, which are about expected.
	wanted   *intern.Filter
	expected int
	size     int64
	keepsAll bool
	// export is nil for a table of no known platform.
	export  *export
	parents map[string]string
}

// OpenProducts finds a catalog's columns, and reads no further.
func OpenProducts(file *source.File, options Options) (*Products, error) {
	t, err := table.Open(file, Schema, options.Options)
	if err != nil {
		return nil, err
	}
	export := recognise(t)
	var unused []int
	for field, isNeeded := range map[int]bool{
		urlField:      false,
		imageField:    false,
		inStockField:  options.NeedsStock,
		releasedField: options.NeedsReleases,
		brandField:    options.NeedsFacets.Has(catalog.Brand),
		tagsField:     options.NeedsFacets.Has(catalog.Tag),
	} {
		if !isNeeded && !options.KeepsAll {
			unused = append(unused, field)
		}
	}
	columns, err := t.Bind(Schema, append(slices.Clone(unused), nameField, urlField, imageField, brandField, tagsField)...)
	if err == nil && options.NeedsStock && !columns.Has(inStockField) && !t.Has("variantinventoryqty") &&
		!t.Has("urlhandle", "inventoryquantity") {
		err = columns.Explain("found no column for in_stock. Name it with %v", input.NameColumn("in_stock"))
	} else if err == nil && options.NeedsReleases && !columns.Has(releasedField) {
		err = columns.Explain("found no column for released, which new releases need. Name it with %v",
			input.NameColumn("released"))
	}
	if err == nil {
		err = checkFacetColumns(columns, options.NeedsFacets)
	}
	if err == nil {
		err = t.CheckIDs(columns.First(idField), columns.First(parentField))
	}
	if err != nil {
		t.Close()
		return nil, err
	}

	named := func(field int) bool { return options.Map[Schema.Fields[field].Name] != "" }
	if named(categoryField) && !named(subcategoryField) {
		unused = append(unused, subcategoryField)
	}
	if named(categoryField) && !named(categoryIDField) {
		unused = append(unused, categoryIDField)
	} else if named(categoryIDField) && !named(categoryField) {
		unused = append(unused, categoryField)
	}
	for _, field := range unused {
		columns.Of[field] = nil
	}
	p := &Products{table: t, columns: columns, keepsAll: options.KeepsAll, export: export, parents: map[string]string{}}
	if export != nil && export.survey != nil {
		t.Survey(func(rows *table.Rows) bool {
			export.survey(&exportReader{t, rows, p.parents})
			return false
		})
	}
	p.expected, p.size = t.Estimate()
	return p, nil
}

// MaxBytes is the most that a server takes of a catalog, as it is sent.
const MaxBytes = 64 << 30

// ReadWhole reads all that a catalog says, on a tree.
func ReadWhole(file *source.File, options input.Options, tree *catalog.Tree) (*catalog.Catalog, *input.Report, error) {
	products, err := OpenProducts(file, Options{Options: options, KeepsAll: true})
	if err != nil {
		return nil, nil, err
	}
	defer products.Close()
	return products.Read(tree)
}

// Close releases what OpenProducts made.
func (p *Products) Close() { p.table.Close() }

// MayHaveVariants reports whether several ids may stand for one of its products.
func (p *Products) MayHaveVariants() bool { return p.export != nil || p.columns.Has(parentField) }

// KeepOnly lets Read pass over the products that a filter denies. That takes
// effect for a large catalog of which little has sold, unless it has variants,
// whose parents must all be at hand.
func (p *Products) KeepOnly(wanted *intern.Filter, count int) {
	const large = 200_000
	if !p.MayHaveVariants() && p.expected > max(large, count) {
		p.wanted = wanted
		p.expected = count + max(p.expected-count, 0)/16
	}
}

// Read builds the catalog on a tree, which grows by the paths that it names.
func (p *Products) Read(tree *catalog.Tree) (*catalog.Catalog, *input.Report, error) {
	builder := catalog.NewBuilder(tree)
	builder.Expect(p.expected, p.size)
	readers := make([]*productReader, parallel.Workers())
	writers := make([]*catalog.Writer, len(readers))
	for i := range readers {
		writers[i] = builder.NewWriter()
		readers[i] = p.newReader(writers[i].Add, writers[i].Prefetch)
		readers[i].prefersIDs = tree.Len() > 1
	}
	notes, err := p.table.Scan(len(readers), func(worker int, rows *table.Rows) error {
		return readers[worker].read(rows)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, writer := range writers {
		err = errors.Join(err, writer.Flush())
	}
	var built *catalog.Catalog
	if err == nil {
		built, err = builder.Build()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", p.table.Name, err)
	}
	for _, id := range builder.Undeclared() {
		notes.Add(Undeclared, 0, id)
	}
	return built, p.report(notes), nil
}

func (p *Products) newReader(keep func(*catalog.Row) error, expect func(category string)) *productReader {
	return &productReader{
		Columns:   p.columns,
		keep:      keep,
		expect:    expect,
		wanted:    p.wanted,
		keepsAll:  p.keepsAll,
		export:    p.export,
		shop:      exportReader{table: p.table, parents: p.parents},
		values:    p.table.NewValues(p.columns.Of[releasedField], nil),
		tagsLevel: p.tagsLevel(),
	}
}

func (p *Products) report(notes *input.Notes) *input.Report {
	return &input.Report{Name: p.table.Name, Form: p.table.Form, Columns: p.columns.String(), Headers: p.columns.Headers(), Notes: notes}
}
