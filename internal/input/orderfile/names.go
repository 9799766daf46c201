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

// settleProduct chooses the columns of the product's id and of its name.
func (l *layout) settleProduct() error {
	of := l.columns.Of
	// A day without orders gives a table without rows, which shows nothing and needs no question.
	if l.export != nil || l.table.IsEmpty(l.columns.First(productField)) && l.hasNoRows() {
		return nil
	}
	if l.isGuessed(productField) && l.table.IsEmpty(of[productField][0]) {
		l.replaceEmptyProductColumn()
	}
	if !l.isGuessed(nameField) || l.rank(nameField) < anyonesNameRank {
		return nil
	}

	first := of[nameField][0]
	of[nameField] = nil
	for _, column := range l.candidates(nameField) {
		if names := l.weighNames(column); l.namesProducts(column, names) {
			of[nameField], l.dialect.commonNames = []int{column}, names.common()
			l.dialect.hasDoubtfulNames = true
			return nil
		}
	}
	if l.isReturns {
		return nil
	}
	if l.columns.Has(productField) {
		l.notes.Add(NameNotUsed, 0, "")
		l.errNoProduct = input.Errorf(
			"%v, and %q may hold buyers' names or notes; if it holds the products' names, pass %s",
			input.ErrEmpty, l.table.Header[first], l.columns.Advise(nameField, first))
		return nil
	}
	return l.columns.Explain("%q may hold buyers' names or notes, which must not be published. "+
		"Name the product's column with %v, or if this one holds the products' names, pass %s",
		l.table.Header[first], input.NameColumn("product_id"), l.columns.Advise(nameField, first))
}

func (l *layout) hasNoRows() bool {
	hasRows := false
	l.table.Survey(func(*table.Rows) bool {
		hasRows = true
		return true
	})
	return !hasRows
}

// replaceEmptyProductColumn is for a shop that has no SKUs. Its products go by their names, as they do in a table
// where only some have a SKU, or else by another id.
func (l *layout) replaceEmptyProductColumn() {
	of := l.columns.Of
	if l.columns.Has(nameField) && l.rank(nameField) < anyonesNameRank {
		of[productField] = nil
		return
	}
	for _, column := range l.candidates(productField) {
		if !l.table.IsEmpty(column) {
			of[productField] = []int{column}
			return
		}
	}
	if l.columns.Has(nameField) {
		of[productField] = nil
	}
}

// nameEvidence counts the signs that a column's values belong to products, and the signs that they do not.
type nameEvidence struct {
	pro, contra int
	// counts has, for each product and each of its values, the number of buyers whose lines have it.
	counts map[string]map[string]int
}

// weighNames looks at the sales that were paid for, since clerks write their remarks on credits and write-offs.
func (l *layout) weighNames(column int) nameEvidence {
	s := l.evidence()
	first := l.columns.First
	e := nameEvidence{counts: map[string]map[string]int{}}
	hasIDs := first(productField) >= 0
	seen := map[[3]string]bool{}
	for _, rows := range s.orders {
		var previousProduct, previousName string
		for _, row := range rows {
			if strings.HasPrefix(s.cell(row, first(unitsField)), "-") || isZero(s.cell(row, l.priceColumn)) {
				continue
			}
			product := s.cell(row, first(productField))
			name := s.cell(row, column)
			buyer := s.cell(row, first(buyerField))
			if !hasIDs {
				product = name
			}
			if product == "" {
				continue
			}
			// An order has one buyer, and several products.
			switch {
			case previousName == "" || name == "" || hasIDs && product == previousProduct:
			case name == previousName:
				e.contra++
			default:
				e.pro++
			}
			previousProduct = product
			previousName = name

			// A buyer who orders a product again shows nothing.
			if key := [3]string{product, name, buyer}; buyer == "" || !seen[key] {
				seen[key] = true
				e.count(product, name)
			}
		}
	}
	for product, names := range e.counts {
		for name := range names {
			if hasIDs && spellsOut(name, product) {
				e.pro++
			}
		}
	}
	e.weighRepeats(hasIDs || first(buyerField) >= 0)
	return e
}

// spellsOut reports whether a name holds its product's id, as "Blue Mug" does mug.
func spellsOut(name, id string) bool {
	key := cell.Key(id)
	return len(key) >= 3 && strings.Contains(cell.Key(name), key)
}

func (e *nameEvidence) count(product, name string) {
	if e.counts[product] == nil {
		e.counts[product] = map[string]int{}
	}
	e.counts[product][name]++
}

// weighRepeats counts, for each product, the lines that agree with its commonest name and those that differ.
// Without ids for products or buyers, a repeated name may be either's.
func (e *nameEvidence) weighRepeats(tellsApart bool) {
	for _, names := range e.counts {
		total, most := 0, 1
		for name, count := range names {
			total += count
			if name != "" {
				most = max(most, count)
			}
		}
		if tellsApart {
			e.pro += most - 1
			e.contra += total - most
		}
	}
}

// hasStockPhrase reports whether most products share one value, such as "Guest" or "Standard delivery".
func (e *nameEvidence) hasStockPhrase() bool {
	products := map[string]int{}
	for _, names := range e.counts {
		for name := range names {
			products[name]++
			if name != "" && products[name] > max(len(e.counts)/2, 1) {
				return true
			}
		}
	}
	return false
}

// common returns, for each product that has any, the names that it has on more than one line.
func (e *nameEvidence) common() map[string][]string {
	common := map[string][]string{}
	for product, names := range e.counts {
		for name, count := range names {
			if count > 1 && name != "" {
				common[product] = append(common[product], name)
			}
		}
	}
	return common
}

// namesProducts decides on a column. Where its values show too little, the headers around it must leave no doubt.
func (l *layout) namesProducts(column int, e nameEvidence) bool {
	header := l.table.Header[column]
	product := l.columns.First(productField)
	isBesideContacts := l.header(contactColumn) != ""
	// These are the names of Brisk's own fields, as a program would write them.
	isDocumented := header == "name" && product >= 0 && (column == product+1 || l.table.Header[product] == "product_id")
	switch {
	case productsOwnColumn.MatchString(cell.Key(header)) && e.contra <= e.pro && !e.hasStockPhrase():
		return true
	case isDocumented && !isBesideContacts && e.contra <= max(e.pro, 1):
		return true
	case e.pro < 3*e.contra || e.hasStockPhrase():
		return false
	case l.adjoinsContact(column):
		// A regular customer, or a Rose who buys roses, gives a few false signs.
		const manySigns = 10
		return e.pro >= manySigns
	case e.pro >= 2:
		return true
	case product >= 0:
		return e.pro > 0 && column == product+1 && !isBesideContacts
	}
	return !isBesideContacts && !l.hasOtherText(column)
}

// adjoinsContact reports whether the column before or after this one holds an e-mail address or the like.
func (l *layout) adjoinsContact(column int) bool {
	around := l.table.Header[max(column-1, 0):min(column+2, len(l.table.Header))]
	return slices.ContainsFunc(around, func(header string) bool { return contactColumn.MatchString(cell.Key(header)) })
}

// hasOtherText reports whether a table has a column that could hold its products, apart from this one.
func (l *layout) hasOtherText(column int) bool {
	for other, header := range l.table.Header {
		match, isKnown := l.schema.Match(header)
		if other != column && header != "" && !l.isUsed(other) && (!isKnown || match.Field == nameField) {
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
