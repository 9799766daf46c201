package shopify

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type lineJSON struct {
	ID platform.ID `json:"id"`
	// ProductID is null for a custom line. An app that asks for only some fields may leave it out.
	ProductID  platform.NullableID `json:"product_id"`
	VariantID  platform.ID         `json:"variant_id"`
	GroupID    platform.GlobalID   `json:"sales_line_item_group_id"`
	SKU        string              `json:"sku"`
	Name       string              `json:"name"`
	Title      string              `json:"title"`
	Variant    string              `json:"variant_title"`
	IsGiftCard bool                `json:"gift_card"`
	TipGateway jsontext.Value      `json:"tip_payment_gateway"`
	Quantity   *platform.Units     `json:"quantity"`
	Current    *platform.Units     `json:"current_quantity"`
	Price      platform.Money      `json:"price"`
	Discount   platform.Money      `json:"total_discount"`

	Allocations []allocationJSON `json:"discount_allocations"`
	Taxes       []taxJSON        `json:"tax_lines"`

	// revenue is after discounts and without tax, and refunded is the sum of the line's refunds.
	// The order works them out.
	revenue  order.Money
	refunded order.Units
	// left is what edits of the order have left of the quantity.
	left order.Units
}

type allocationJSON struct {
	Amount platform.Money `json:"amount"`
}

type taxJSON struct {
	Price platform.Money `json:"price"`
}

// lineGroup is a bundle. Its components are the lines that have its id.
type lineGroup struct {
	ID        platform.GlobalID `json:"id"`
	ProductID platform.GlobalID `json:"product_id"`
	VariantID platform.GlobalID `json:"variant_id"`
	SKU       string            `json:"variant_sku"`
	Title     string            `json:"title"`
	Quantity  platform.Units    `json:"quantity"`
}

// name returns what the export has as Lineitem name.
func (l *lineJSON) name() string {
	if l.Name == "" && l.Variant != "" {
		return cell.Trim(cell.Text(l.Title + " - " + l.Variant))
	}
	return cell.Trim(cell.Text(cmp.Or(l.Name, l.Title)))
}

// publicName is empty for a line without a product, whose text anybody may have typed.
func (l *lineJSON) publicName() string {
	if l.ProductID.IsNone {
		return ""
	}
	return l.name()
}

// key leaves out the product's number, so that it is the same as in an export.
func (l *lineJSON) key() string { return order.LineKey(platform.SKU(l.SKU), l.publicName()) }

func (l *lineJSON) isTip() bool {
	return l.TipGateway.Kind() == '"' || l.ProductID.Value == "" && platform.IsTip(platform.SKU(l.SKU), l.name())
}

// isGiftCard also goes by the name, since apps sell their gift cards as plain products, and an export has only that.
func (l *lineJSON) isGiftCard() bool {
	return l.IsGiftCard || platform.IsGiftCard(l.name())
}

// leftOut returns why the line is not ranked, or nil.
// Importers and sales channels name a product by its SKU alone, so only a line with neither is a custom one.
func (l *lineJSON) leftOut() *input.Remark {
	switch {
	case l.isTip() || l.isGiftCard():
		return platform.GiftCardOrTip
	case l.ProductID.IsNone && platform.SKU(l.SKU) == "":
		return platform.NoProduct
	}
	return nil
}

func (l *lineJSON) discount() (sum order.Money) {
	for _, allocation := range l.Allocations {
		sum = platform.Plus(sum, allocation.Amount)
	}
	return cmp.Or(sum, order.Money(l.Discount))
}

// settleLines works out each line's revenue and what is left of it.
func (o *orderJSON) settleLines() error {
	refunded := map[platform.ID]order.Units{}
	for _, refund := range o.Refunds {
		for _, back := range refund.Lines {
			refunded[back.lineID()] += order.Units(back.Quantity)
		}
	}
	discount := platform.Discount{Whole: order.Money(o.Discounts)}
	if o.Subtotal != nil {
		discount.Subtotal = order.Money(*o.Subtotal)
		discount.HasSubtotal = true
	}
	for i := range o.Lines {
		l := &o.Lines[i]
		if l.Quantity == nil {
			return platform.Missing("quantity for a line")
		}
		l.left = order.Units(*l.Quantity)
		l.refunded = refunded[l.ID]
		l.revenue = platform.Total(order.Money(l.Price), l.left) - l.discount()
		if !l.isTip() {
			discount.AddLine(l.revenue, l.discount(), l.isGiftCard())
		}
	}
	for i := range o.Lines {
		l := &o.Lines[i]
		l.revenue = discount.Apply(l.revenue)
		if o.TaxesIncluded {
			l.takeOffTax()
		}
		if l.Current != nil && o.Status != "partially_refunded" {
			l.takeOffEdits()
		}
	}
	return nil
}

func (l *lineJSON) takeOffTax() {
	for _, tax := range l.Taxes {
		l.revenue -= min(order.Money(max(tax.Price, 0)), max(l.revenue, 0))
	}
}

// takeOffEdits takes off what an edit has removed without a refund. Refunds come off as returns.
func (l *lineJSON) takeOffEdits() {
	left := max(order.Units(*l.Current), 0) + l.refunded
	if left >= 0 && left < l.left {
		l.revenue = platform.Share(l.revenue, int64(left), int64(l.left))
		l.left = left
	}
}

// sale is one thing that an order has sold: a line, or a bundle of lines.
type sale struct {
	key, name, lineID    string
	productID, variantID platform.ID
	lines                []*lineJSON
	// bundles is how many were ordered, and 0 for a line by itself.
	bundles order.Units
}

// salesOf returns what is ranked of an order, and remarks on the rest.
func salesOf(n *platform.News, o *orderJSON) (sold []*sale, _ error) {
	if err := o.settleLines(); err != nil {
		return nil, err
	}
	bundles := map[platform.GlobalID]*sale{}
	for _, group := range o.Groups {
		title := cell.Trim(cell.Text(group.Title))
		if group.ID != "" && title != "" && group.Quantity > 0 {
			bundles[group.ID] = &sale{
				key:       order.LineKey(platform.SKU(group.SKU), title),
				name:      title,
				lineID:    string(group.ID),
				productID: platform.ID(group.ProductID),
				variantID: platform.ID(group.VariantID),
				bundles:   order.Units(group.Quantity),
			}
		}
	}
	for i := range o.Lines {
		l := &o.Lines[i]
		if bundle := bundles[l.GroupID]; bundle != nil && *l.Quantity > 0 {
			if len(bundle.lines) == 0 {
				sold = append(sold, bundle)
			}
			bundle.lines = append(bundle.lines, l)
			continue
		}
		if topic := l.leftOut(); topic != nil {
			n.Remark(topic)
			continue
		}
		if l.GroupID != "" {
			n.Remark(platform.UnnamedBundle)
		}
		sold = append(sold, &sale{
			key: l.key(), name: l.publicName(), lineID: string(l.ID),
			productID: l.ProductID.Value, variantID: l.VariantID, lines: []*lineJSON{l},
		})
	}
	return sold, nil
}

func (s *sale) item() order.Item {
	item := order.Item{ProductID: s.key, LineID: s.lineID, HasUnits: true, Units: s.lines[0].left}
	for _, l := range s.lines {
		item.Amount = platform.Plus(item.Amount, platform.Money(l.revenue))
	}
	if s.bundles > 0 {
		item.Units = s.bundles - s.unitsIn(func(l *lineJSON) order.Units { return order.Units(*l.Quantity) - l.left })
	}
	return item
}

// unitsIn returns how many of the sale's units some units of its lines make up. Only a whole bundle is one.
func (s *sale) unitsIn(unitsOf func(*lineJSON) order.Units) order.Units {
	if s.bundles == 0 {
		return unitsOf(s.lines[0])
	}
	least := s.bundles
	for _, l := range s.lines {
		ordered := order.Units(*l.Quantity)
		least = min(least, s.bundles*min(max(unitsOf(l), 0), ordered)/ordered)
	}
	return least - least%order.Unit
}
