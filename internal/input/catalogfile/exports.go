package catalogfile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/platform/woocommerce"
)

// export is one shop platform's table of products.
type export struct {
	name string
	// marks are the keys of the headers that tell it, and hints its columns. An empty hint leaves a field out.
	marks []string
	hints map[string]string
	// survey, if not nil, sees each row beforehand.
	// complete adds to a row what its fields do not say, or reports why it is no product.
	survey   func(*exportReader)
	complete func(*exportReader, *catalog.Row) (*input.Remark, *input.Error)
}

var exports = []*export{
	{
		name: "Shopify products", marks: []string{"handle", "variantsku"}, complete: completeShopify,
		hints: map[string]string{
			"product_id": "Handle",
			"name":       "Title",
			"category":   "Product Category",
			"image":      "Image Src",
			"brand":      "Vendor",
		},
	},
	{
		name: "Shopify products", marks: []string{"urlhandle", "sku"}, complete: completeShopify,
		hints: map[string]string{
			"product_id": "URL handle",
			"name":       "Title",
			"category":   "Product category",
			"image":      "Product image URL",
			"brand":      "Vendor",
		},
	},
	{
		name:     "WooCommerce products",
		marks:    []string{"id", "type", "sku", "name", "published"},
		survey:   surveyWoo,
		complete: completeWoo,
		hints: map[string]string{
			"product_id": "ID",
			"name":       "Name",
			"category":   "Categories",
			"image":      "Images",
			"in_stock":   "In stock?",
			"parent_id":  "",
		},
	},
}

// IsExport reports whether a table is a platform's export of products.
func IsExport(t *table.Table) bool {
	return slices.ContainsFunc(exports, func(e *export) bool { return t.Has(e.marks...) })
}

// recognise returns the export that a table is, or nil. One whose ids the user has chosen is a plain table.
func recognise(t *table.Table) *export {
	for _, e := range exports {
		if _, isMapped := t.Options.Map["product_id"]; !isMapped && t.Has(e.marks...) {
			t.Options.Hints = e.hints
			t.Form = e.name + ", " + t.Form
			return e
		}
	}
	return nil
}

// exportReader is one goroutine's view of an export's current row.
type exportReader struct {
	table *table.Table
	rows  *table.Rows
	// parents has the id of each product by what a variation would call it.
	parents map[string]string
}

// cell returns that of the first of some headers' keys that has one.
func (r *exportReader) cell(keys ...string) (text string) {
	for _, key := range keys {
		text = cmp.Or(text, r.rows.Cell(r.table.Column(key)))
	}
	return text
}

func (r *exportReader) isMapped(field int) bool {
	_, isMapped := r.table.Options.Map[Schema.Fields[field].Name]
	return isMapped
}

// markShopFields marks the name and the categories as the shop's, unless the operator has chosen other columns for
// them.
func (r *exportReader) markShopFields(row *catalog.Row) {
	if !r.isMapped(nameField) {
		row.FromShop |= catalog.ShopText
	}
	if row.Category != "" && !r.isMapped(categoryField) {
		row.FromShop |= catalog.ShopCategories
	}
}

// setHidden takes the shop's word, unless a column that the operator has added hides the product.
func setHidden(row *catalog.Row, isHidden bool) {
	if !row.Hidden {
		row.Hidden = isHidden
		row.Shown = !isHidden
		row.FromShop |= catalog.ShopHidden
	}
}

func completeShopify(r *exportReader, row *catalog.Row) (*input.Remark, *input.Error) {
	if r.cell("handle", "urlhandle") == "" {
		return nil, input.CellError("Handle", "", errors.New("is empty"))
	}
	row.Aliases = []string{platform.SKU(r.cell("variantsku", "sku")), catalog.TitleAlias(row.Name)}
	row.URL = cmp.Or(row.URL, shopify.Page(row.ID))
	if !r.isMapped(categoryField) {
		row.Category = platform.Category(row.Category)
		row.OnePath = true
		if productType := platform.Category(r.cell("type")); row.Category == "" && productType != "" {
			row.Category = productType
			row.FromShop = catalog.ShopType
		}
	}
	r.markShopFields(row)
	if status, published := r.cell("status"), r.cell("published", "publishedononlinestore"); status+published != "" &&
		!r.isMapped(hiddenField) {
		isPublished, err := cell.Bool(cmp.Or(published, "true"))
		if err != nil {
			return nil, input.CellError("Published", published, err)
		}
		setHidden(row, shopify.Hides(status) || !isPublished)
	}
	// This is not marked as the shop's, since a product's webhook does not say it and would show the card again.
	if isGiftCard, _ := cell.Bool(r.cell("giftcard")); isGiftCard {
		row.Hidden = true
		row.Shown = false
		row.FromShop &^= catalog.ShopHidden
	}
	// Only a variant's row has a policy. A shop with several locations exports no quantities.
	if policy := strings.ToLower(r.cell("variantinventorypolicy", "continuesellingwhenoutofstock")); policy != "" &&
		!r.isMapped(inStockField) {
		isInStock, err := isInStock(r.cell("variantinventoryqty", "inventoryquantity"))
		row.InStock = isInStock || policy == "continue" || policy == "true" ||
			r.cell("variantinventorytracker", "inventorytracker") == ""
		row.OutOfStock = !row.InStock && err == nil
	}
	return nil, nil
}

var orphan = &input.Remark{Text: "variation whose parent is not in the file, passed over", Warning: true}

func surveyWoo(r *exportReader) {
	if id := strings.Clone(cell.ID(r.cell("id"))); r.cell("parent") == "" {
		r.parents["id:"+id], r.parents[strings.Clone(platform.SKU(r.cell("sku")))] = id, id
	}
}

// wooList splits a cell at its commas. One that is part of a name has a backslash before it.
func wooList(list string) []string {
	names := strings.Split(strings.ReplaceAll(woocommerce.Text(list), `\,`, "\x00"), ",")
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, "\x00", ",")
	}
	return names
}

func completeWoo(r *exportReader, row *catalog.Row) (*input.Remark, *input.Error) {
	sku := woocommerce.Alias(platform.SKU(r.cell("sku")))
	// Orders name a variation's parent, which also has its stock and its categories.
	if parent := platform.SKU(r.cell("parent")); strings.Contains(r.cell("type"), "variation") {
		if parent == "" || r.parents[parent] == "" {
			return orphan, nil
		}
		*row = catalog.Row{ID: r.parents[parent], Aliases: []string{row.ID, sku}, Line: row.Line}
		return nil, nil
	}
	row.Aliases, row.Name, row.URL = []string{sku}, woocommerce.Text(row.Name), cmp.Or(row.URL, "/?p="+row.ID)
	row.Image, _, _ = strings.Cut(row.Image, ", ")
	if brands := r.cell("brands"); brands != "" && !r.isMapped(brandField) {
		row.Facets[catalog.Brand] = catalog.Brand.Join(wooList(brands)...)
	}
	if tags := r.cell("tags"); tags != "" && !r.isMapped(tagsField) {
		row.Facets[catalog.Tag] = catalog.Tag.Join(wooList(tags)...)
	}
	if !r.isMapped(categoryField) {
		paths := wooList(row.Category)
		for i, path := range paths {
			paths[i] = platform.Category(path)
		}
		row.Category = strings.Trim(strings.Join(paths, "|"), "|")
	}
	// 0 is private, and -1 a draft, which the export guards with an apostrophe.
	if published := r.cell("published"); published != "" && !r.isMapped(hiddenField) {
		isPublished, _ := cell.Bool(published)
		setHidden(row, !isPublished || woocommerce.Hides(r.cell("visibilityincatalog")) ||
			woocommerce.IsGiftCardType(r.cell("type")))
	}
	r.markShopFields(row)
	return nil, nil
}
