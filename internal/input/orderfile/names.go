package orderfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// A product's name is public, and a column called Name, Title or Description may as well hold the buyer's name or a
// delivery note. Such a column names products only where its values show that it does.

// contactColumn matches the headers that stand beside a person's name.
var contactColumn = regexp.MustCompile(`mail|phone|telef|address|adress|street|zip|postal|postcode|city|surname|` +
	`(first|last)name|vorname|prenom|apellido|correo|direccion|endereco`)

// productsOwnColumn matches the headers that say whose description they hold.
var productsOwnColumn = regexp.MustCompile(`^((product|item)description|bezeichnung|designation)$`)

// NameNotUsed is the remark on a column that may hold something private.
var NameNotUsed = &input.Remark{
	Text: "a column such as Name or Description is not shown, since it may hold buyers' names or notes; " +
		"if it holds the products' names, pass %v",
	Args:    []any{input.NameColumn("name")},
	Warning: true, OnFile: true,
}

// productChooser decides which of a layout's columns give the product's id and its name.
type productChooser struct{ *layout }

func (c *productChooser) choose() error {
	of := c.columns.Of
	// A day without orders gives a table without rows, which shows nothing and needs no question.
	if c.export != nil || c.table.IsEmpty(c.columns.First(productField)) && c.hasNoRows() {
		return nil
	}
	if c.isGuessed(productField) && c.table.IsEmpty(of[productField][0]) {
		c.replaceEmptyProductColumn()
	}
	if !c.isGuessed(nameField) || c.rank(nameField) < anyonesNameRank {
		return nil
	}

	first := of[nameField][0]
	of[nameField] = nil
	for _, column := range c.candidates(nameField) {
		names := c.evidence().weighNames(column, c.priceColumn)
		if c.namesProducts(column, names) {
			of[nameField] = []int{column}
			c.dialect.commonNames = names.common()
			c.dialect.hasDoubtfulNames = true
			return nil
		}
	}
	if c.isReturns {
		return nil
	}
	if c.columns.Has(productField) {
		c.notes.Add(NameNotUsed, 0, "")
		c.errNoProduct = input.Errorf(
			"%v, and %q may hold buyers' names or notes; if it holds the products' names, pass %s",
			input.ErrEmpty, c.table.Header[first], c.columns.Advise(nameField, first))
		return nil
	}
	return c.columns.Explain("%q may hold buyers' names or notes, which must not be published. "+
		"Name the product's column with %v, or if this one holds the products' names, pass %s",
		c.table.Header[first], input.NameColumn("product_id"), c.columns.Advise(nameField, first))
}

func (c *productChooser) hasNoRows() bool {
	hasRows := false
	c.table.Survey(func(*table.Rows) bool {
		hasRows = true
		return true
	})
	return !hasRows
}

// replaceEmptyProductColumn is for a shop that has no SKUs. Its products go by their names, as they do in a table
// where only some have a SKU, or else by another id.
func (c *productChooser) replaceEmptyProductColumn() {
	of := c.columns.Of
	if c.columns.Has(nameField) && c.rank(nameField) < anyonesNameRank {
		of[productField] = nil
		return
	}
	for _, column := range c.candidates(productField) {
		if !c.table.IsEmpty(column) {
			of[productField] = []int{column}
			return
		}
	}
	if c.columns.Has(nameField) {
		of[productField] = nil
	}
}

// namesProducts decides on a column. Where its values show too little, the headers around it must leave no doubt.
func (c *productChooser) namesProducts(column int, e nameEvidence) bool {
	header := c.table.Header[column]
	product := c.columns.First(productField)
	isBesideContacts := c.header(contactColumn) != ""
	// These are the names of Brisk's own fields, as a program would write them.
	isDocumented := header == "name" && product >= 0 && (column == product+1 || c.table.Header[product] == "product_id")
	switch {
	case productsOwnColumn.MatchString(cell.Key(header)) && e.contra <= e.pro && !e.hasStockPhrase():
		return true
	case isDocumented && !isBesideContacts && e.contra <= max(e.pro, 1):
		return true
	case e.pro < 3*e.contra || e.hasStockPhrase():
		return false
	case c.adjoinsContact(column):
		// A regular customer, or a Rose who buys roses, gives a few false signs.
		const manySigns = 10
		return e.pro >= manySigns
	case e.pro >= 2:
		return true
	case product >= 0:
		return e.pro > 0 && column == product+1 && !isBesideContacts
	}
	return !isBesideContacts && !c.hasOtherText(column)
}

// adjoinsContact reports whether the column before or after this one holds an e-mail address or the like.
func (c *productChooser) adjoinsContact(column int) bool {
	around := c.table.Header[max(column-1, 0):min(column+2, len(c.table.Header))]
	return slices.ContainsFunc(around, func(header string) bool { return contactColumn.MatchString(cell.Key(header)) })
}

// hasOtherText reports whether a table has a column that could hold its products, apart from this one.
func (c *productChooser) hasOtherText(column int) bool {
	for other, header := range c.table.Header {
		match, isKnown := c.schema.Match(header)
		if other != column && header != "" && !c.isUsed(other) && (!isKnown || match.Field == nameField) {
			return true
		}
	}
	return false
}

// isStrayName reports whether a name stands on one line only, while its product has a name that stands on several.
func (d *dialect) isStrayName(product, name string) bool {
	common := d.commonNames[product]
	return len(common) > 0 && !slices.Contains(common, name[:min(len(name), sampleCellBytes)])
}

// isZero reports whether a cell holds a number that is 0.
func isZero(text string) bool {
	return strings.Contains(text, "0") && !strings.ContainsAny(text, "123456789")
}
