// Package platform reads what Shopify and WooCommerce say in JSON, by webhook or through their APIs, and
// has the rules that their exports share with that.
package platform

import (
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// News is what one document says. It has nothing of the buyer but an id.
type News struct {
	Events       []order.Event
	Descriptions []order.Description
	Listings     []*catalog.Listing
	Remarks      []*input.Remark
	// Shop is the Address of the shop, where the document names it.
	Shop string
	// WooOrderID is set for a WooCommerce order, and HasRefunds if that lists refunds, whose lines must be asked for.
	WooOrderID string
	HasRefunds bool
	// WooCategoryIDs are those of a product's categories, whose parents must be asked for.
	WooCategoryIDs []string
	// Change is set for an order that Brisk has made for a flash sale.
	Change *OrderChange
	// Mark is set for an order that a sync has read.
	Mark OrderMark
	// Fault, if not nil, says why a sync could not read an order or a product. There is then nothing else.
	Fault error
}

// Remarks on shops' orders.
var (
	GiftCardOrTip  = &input.Remark{Text: "gift card or tip, left out"}
	NoProduct      = &input.Remark{Text: "custom line or line of a deleted product, left out"}
	NoOrder        = &input.Remark{Text: "product or category, passed over"}
	SubOrder       = &input.Remark{Text: "sub-order that repeats lines of its parent, left out"}
	Unpaid         = &input.Remark{Text: "order that is not paid, which counts once it is"}
	UnnamedBundle  = &input.Remark{Text: "part of a bundle that the order does not name, ranked by itself"}
	TestOrder      = &input.Remark{Text: "test order, left out"}
	Cancelled      = &input.Remark{Text: "order that is cancelled, refunded or returned, taken back"}
	WooRefundLines = &input.Remark{Text: "partly refunded order, whose returned lines are only in the JSON of " +
		"/wp-json/wc/v3/refunds; give that too, if you have not", Warning: true}
	UnknownRefund = &input.Remark{
		Text:    "partly refunded order, counted whole because it does not say which lines came back",
		Warning: true,
	}
)

// Unreadable returns the news of an order or a product that a sync must pass over.
func Unreadable(what string, cause error) *News {
	return &News{Fault: fmt.Errorf("%s is left out: %w", what, cause)}
}

// Remark adds one, and returns the news.
func (n *News) Remark(topic *input.Remark) *News {
	n.Remarks = append(n.Remarks, topic)
	return n
}

// Describe adds the name that a sale gives its product, if it gives one.
func (n *News) Describe(productID, name string, at order.Time) {
	if name != "" {
		n.Descriptions = append(n.Descriptions, order.Description{
			ProductID: order.LabelOf(productID),
			Name:      catalog.CutName(name),
			Time:      at,
		})
	}
}

// Checked returns the news if its events are valid.
func (n *News) Checked(err error) (*News, error) {
	for i := 0; i < len(n.Events) && err == nil; i++ {
		n.Events[i].Continues = i > 0
		err = n.Events[i].Validate()
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

// SKU drops the apostrophe with which a spreadsheet keeps one as text, so that it is the same in every file.
func SKU(text string) string {
	text = cell.Trim(text)
	if cell.IsNull(text) {
		return ""
	}
	return cell.Text(strings.TrimPrefix(cell.ID(text), "'"))
}

// Buyer returns the id of an e-mail address.
func Buyer(email string) string { return strings.ToLower(cell.Trim(email)) }

// Discount is the part of an order's discount that its lines do not show.
type Discount struct {
	// Lines is the sum of the lines after their own discounts, and Shown the sum of those.
	Lines, Shown order.Money
	// Whole is the order's discount, which may be on shipping too. Subtotal is what the order says its lines came to.
	Whole, Subtotal order.Money
	HasSubtotal     bool
	giftCards       order.Money
}

// AddLine takes a line's amount after its own discount, and that discount. An order's discount is never on a gift card.
func (d *Discount) AddLine(amount, shown order.Money, isGiftCard bool) {
	d.Shown = Plus(d.Shown, Money(shown))
	if isGiftCard {
		d.giftCards = Plus(d.giftCards, Money(amount))
	} else {
		d.Lines = Plus(d.Lines, Money(amount))
	}
}

// Apply takes a line's share off its amount.
func (d *Discount) Apply(amount order.Money) order.Money {
	rest := d.Whole - d.Shown
	if d.HasSubtotal {
		rest = min(d.Whole, d.Lines+d.giftCards-d.Subtotal)
	}
	if rest <= 0 || d.Lines <= 0 {
		return amount
	}
	return Share(amount, int64(max(d.Lines-rest, 0)), int64(d.Lines))
}

// Share returns a part of an amount.
func Share(amount order.Money, part, whole int64) order.Money {
	less, _ := decimal.Widen(int64(amount)).MulDiv(part, whole).Int64() // it only shrinks
	return order.Money(less)
}

// Total returns a price times some units. One that is out of range stays so.
func Total(price order.Money, units order.Units) order.Money {
	total, fits := decimal.Widen(int64(price)).MulDiv(int64(units), int64(order.Unit)).Int64()
	if !fits || order.Money(max(total, -total)) > order.MaxAmount {
		return order.MaxAmount + 1
	}
	return order.Money(total)
}

// Category tidies a path, and returns "" for a shop's word for none.
func Category(path string) string {
	path = cell.Trim(cell.Text(path))
	if cell.IsNull(path) || strings.EqualFold(path, "Uncategorized") {
		return ""
	}
	return strings.ReplaceAll(path, "|", "/")
}
