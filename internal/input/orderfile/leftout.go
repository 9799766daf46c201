package orderfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/platform"
)

// Remarks on rows that are no sale of a product.
var (
	noGoods    = &input.Remark{Text: "row of a fee, a hold, a payout, shipping or the like, left out"}
	typedLine  = &input.Remark{Text: "custom line, which is no product, left out"}
	childRow   = &input.Remark{Text: "row that is a part of another row's item, left out"}
	onlyAmount = &input.Remark{Text: "row without a product or units, such as a fee, left out", Warning: true}
	// freeTextRow takes no example, since the text may be private.
	freeTextRow = &input.Remark{
		Text: "row without a product id whose text stands in one order only, left out as a custom line; " +
			"to rank such rows by their text, pass %v",
		Args:    []any{input.NameColumn("name")},
		Warning: true,
	}
)

// otherTypes has the types of row, and the types of line, that say that no product has moved.
var otherTypes = wordsOf(map[*input.Remark]string{
	noGoods: `fee fees otherfee servicefee transactionfee subscriptionfee advertisingfee fbainventoryfee commission
		hold reserve release payout transfer withdrawal deposit shipping shippinglabel shippingservices delivery postage
		freight tax salestax vat duty coupon discount surcharge servicecharge
		gebuhr gebuhren servicegebuhr auszahlung ubertrag versand versandkosten steuer
		frais versement transfert livraison tarifa comision transferencia envio impuesto taxa frete imposto`,
	platform.GiftCardOrTip: "giftcard giftcards giftcertificate tip tips gratuity",
	typedLine:              "custom customitem customline customlineitem customamount customsale",
})

func otherType(text string) *input.Remark { return otherTypes[cell.Key(text)] }

var (
	lineTypeColumn = regexp.MustCompile(`^(sale|order)?(line|item|lineitem)type$`)
	parentColumn   = regexp.MustCompile(`^parent(order)?(item|line|lineitem)(id|no|number)$`)
	ownIDColumn    = regexp.MustCompile(`^(order)?(item|line|lineitem)?id$|^line(no|number)$`)
	// productTypeColumn is where Magento marks a configurable product.
	productTypeColumn = regexp.MustCompile(`^producttype$`)
	// giftCardID matches the word for a gift card, with at most an amount after it.
	giftCardID = regexp.MustCompile(`(?i)^(gift[-_ ]?(card|cert|certificate|voucher)|(geschenk)?gutschein)[-_ .$€£\d]*$`)
)

// otherRows has the columns that mark a row as no sale of a product. One that the table lacks is -1.
type otherRows struct {
	lineType, parent, productType int
	// name is the column in which a gift card or a tip would be named.
	name int
	// configurables holds the order and the SKU of each configurable product, in a table without a column of parents.
	configurables map[[2]string]bool
}

func (o *otherRows) areMarked() bool { return max(o.lineType, o.parent, o.productType, o.name) >= 0 }

func (l *layout) findOtherRows() otherRows {
	first := l.columns.First
	o := otherRows{lineType: -1, parent: -1, productType: -1, name: first(nameField)}
	if product := first(productField); o.name < 0 && product >= 0 {
		if match, isKnown := l.schema.Match(l.table.Header[product]); isKnown && match.Field == nameField {
			o.name = product
		}
	}
	if l.export != nil || l.isReturns {
		return o
	}
	o.lineType = l.column(lineTypeColumn)
	if first(orderField) < 0 {
		return o
	}
	parent := l.column(parentColumn)
	productType := l.column(productTypeColumn)
	switch {
	case parent >= 0 && l.namesOtherRows(parent):
		o.parent = parent
	case productType >= 0 && first(productField) >= 0 &&
		slices.Contains(l.evidence().values(productType), "configurable"):
		o.productType, o.configurables = productType, l.findConfigurables(productType)
	}
	return o
}

// namesOtherRows reports whether a column's values are the ids of other rows of their orders.
// Under the same header, some tables name a variant's parent in the catalog.
func (l *layout) namesOtherRows(parent int) bool {
	s := l.evidence()
	for column, header := range l.table.Header {
		if !ownIDColumn.MatchString(cell.Key(header)) || slices.Contains(l.columns.Of[orderField], column) {
			continue
		}
		found := 0
		for _, rows := range s.orders {
			ids := map[string]bool{}
			for _, row := range rows {
				ids[s.cell(row, column)] = cell.IsNull(s.cell(row, parent)) || isZero(s.cell(row, parent))
			}
			for _, row := range rows {
				if id := s.cell(row, parent); id != "" && ids[id] {
					found++
				}
			}
		}
		if 2*found > len(slices.DeleteFunc(s.values(parent), isZero)) {
			return true
		}
	}
	return false
}

func (l *layout) findConfigurables(productType int) map[[2]string]bool {
	found := map[[2]string]bool{}
	l.table.Survey(func(rows *table.Rows) bool {
		if rows.Cell(productType) == "configurable" {
			key := l.orderAndSKU(rows)
			found[[2]string{strings.Clone(key[0]), strings.Clone(key[1])}] = true
		}
		return false
	})
	return found
}

// orderAndSKU prefers the SKU, which a configurable product's two rows share, to the product id, which they do not.
func (l *layout) orderAndSKU(rows *table.Rows) [2]string {
	product := l.table.Column("sku")
	if product < 0 {
		product = l.columns.First(productField)
	}
	return [2]string{rows.Cell(l.columns.First(orderField)), rows.Cell(product)}
}

// whyLeftOut returns the remark on a row that is no sale of a product, and nil for any other.
func (r *rowReader) whyLeftOut() *input.Remark {
	o := &r.layout.otherRows
	for _, text := range [...]string{r.record[typeField], r.rows.Cell(o.lineType)} {
		if text == "" {
			continue
		}
		if topic := r.otherTypes.get(text, otherType); topic != nil {
			return topic
		}
	}
	switch parent := r.rows.Cell(o.parent); {
	case !cell.IsNull(parent) && !isZero(parent), o.productType >= 0 && r.isConfigurablesChild():
		return childRow
	case o.name >= 0 && r.giftCards.isGiftCardOrTip(r.rows.Cell(r.layout.skuColumn), r.rows.Cell(o.name)):
		return platform.GiftCardOrTip
	case isGiftCardOrTipID(r.record[productField]):
		return platform.GiftCardOrTip
	case r.isFreeText():
		return freeTextRow
	}
	return nil
}

// mayBeGiftCardID is cheap enough for every row. The words that SKUs use for a gift card begin with a G.
func mayBeGiftCardID(id string) bool { return len(id) >= len("giftcard") && id[0]|0x20 == 'g' }

// isGiftCardOrTipID reports whether a product's id says so itself, as GIFTCARD-50 and TIP do.
func isGiftCardOrTipID(id string) bool {
	return mayBeGiftCardID(id) && giftCardID.MatchString(id) || strings.EqualFold(id, "tip")
}

// isFreeText reports whether a sale has no product's id, and a name that no other order has.
func (r *rowReader) isFreeText() bool {
	name := r.record[nameField]
	if r.layout.recurringNames == nil || name == "" || !cell.IsNull(r.record[productField]) {
		return false
	}
	// A row without a date may be a sum, which has a remark of its own.
	if r.record[timeField] == "" {
		return false
	}
	kind, _ := r.kind(&r.record)
	return kind != returnKind && kind != cancelKind && !r.layout.recurringNames()[xxh3.HashString(name)]
}

// findRecurringNames returns the hashes of the names that have been sold in several orders.
func (l *layout) findRecurringNames() map[uint64]bool {
	first := l.columns.First
	firstOrders := map[uint64]uint64{}
	recurring := map[uint64]bool{}
	l.table.Survey(func(rows *table.Rows) bool {
		if strings.HasPrefix(rows.Cell(first(unitsField)), "-") {
			return false
		}
		name := xxh3.HashString(rows.Cell(first(nameField)))
		order := xxh3.HashString(rows.Cell(first(orderField)))
		if firstOrder, isSeen := firstOrders[name]; !isSeen {
			firstOrders[name] = order
		} else if order != firstOrder || first(orderField) < 0 {
			recurring[name] = true
		}
		return false
	})
	return recurring
}

func (r *rowReader) isConfigurablesChild() bool {
	l := r.layout
	price := r.rows.Cell(l.priceColumn)
	return r.rows.Cell(l.otherRows.productType) != "configurable" && (isBlank(price) || isZero(price)) &&
		l.otherRows.configurables[l.orderAndSKU(r.rows)]
}

// giftCardMemo remembers which names are gift cards or tips, since a file repeats a few names many times.
type giftCardMemo struct{ answers map[uint64]bool }

func (m *giftCardMemo) isGiftCardOrTip(sku, name string) bool {
	const mostRemembered = 1 << 18
	if cell.IsNull(sku) || sku == name {
		sku = ""
	}
	key := xxh3.HashStringSeed(name, xxh3.HashString(sku))
	answer, isKnown := m.answers[key]
	if !isKnown {
		if m.answers == nil || len(m.answers) == mostRemembered {
			m.answers = map[uint64]bool{}
		}
		answer = platform.IsGiftCardOrTip(sku, name)
		m.answers[key] = answer
	}
	return answer
}

// leavesOut reports whether a sale or an item in JSON is a gift card or a tip, and remarks on it if so.
func (r *objectReader) leavesOut(item *record) bool {
	id := item[productField]
	name := item[nameField]
	if !isGiftCardOrTipID(id) && (name == "" || !r.giftCards.isGiftCardOrTip(id, name)) {
		return false
	}
	r.note(platform.GiftCardOrTip, "")
	return true
}

// hasOnlyAmount reports whether a dated row of sales names no product and no units.
func (r *rowReader) hasOnlyAmount() bool {
	record := &r.record
	units := record[unitsField]
	return isBlank(record[productField]) && isBlank(record[nameField]) && (isBlank(units) || isZero(units)) &&
		r.timeCell() != "" && record[typeField] == "" && !r.layout.isReturns && !isBlank(r.rows.Cell(r.layout.amountColumn))
}
