package platform

import (
	"cmp"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

type shopifyOrder struct {
	ID            id             `json:"id"`
	CreatedAt     moment         `json:"created_at"`
	ProcessedAt   moment         `json:"processed_at"`
	UpdatedAt     moment         `json:"updated_at"`
	CancelledAt   moment         `json:"cancelled_at"`
	Status        string         `json:"financial_status"`
	IsTest        bool           `json:"test"`
	TaxesIncluded bool           `json:"taxes_included"`
	Currency      string         `json:"currency"`
	Email         string         `json:"email"`
	Discounts     money          `json:"total_discounts"`
	Subtotal      *money         `json:"subtotal_price"`
	Shipping      shopifyAddress `json:"shipping_address"`
	Billing       shopifyAddress `json:"billing_address"`
	Customer      struct {
		ID    id     `json:"id"`
		Email string `json:"email"`
	} `json:"customer"`
	Lines   []shopifyLine   `json:"line_items"`
	Groups  []shopifyGroup  `json:"line_item_groups"`
	Refunds []shopifyRefund `json:"refunds"`
}

type shopifyAddress struct {
	Country string `json:"country_code"`
}

// shopifyPayment reads a financial status. Shopify's sales reports count an order that still waits for its money.
func shopifyPayment(status string) order.Payment {
	switch strings.ToLower(status) {
	case "pending", "unpaid", "partially_paid":
		return order.Due
	case "expired":
		return order.Unpaid
	}
	return order.Paid
}

// ShopifyOrder reads an order's whole state, and the refunds that it lists.
func ShopifyOrder(text []byte) (*News, error) {
	var o shopifyOrder
	switch err := decode(text, &o); {
	case err != nil:
		return nil, err
	case o.Lines == nil:
		return nil, missing("line_items; ask for all fields")
	case o.ID == "" || o.CreatedAt == 0:
		return nil, missing("id or created_at")
	case o.IsTest:
		// An export may have counted it.
		return (&News{Events: []order.Event{{Type: order.Cancel, OrderID: string(o.ID)}}}).remark(TestOrder).checked(nil)
	}
	n, state := &News{}, o.state()
	sold, err := n.shopifySales(&o)
	if err != nil {
		return nil, err
	}
	for _, sale := range sold {
		item := sale.item()
		item.Currency = strings.ToUpper(o.Currency)
		state.Items = append(state.Items, item)
		n.describeShopify(sale, state.Time)
	}
	n.Events = append(n.Events, state)
	n.addShopifyRefunds(&o, sold)
	if o.isBackdated() {
		// A server drops a state that is older than its horizon, and may have this order under the day of its import.
		// A cancelled state without a time is never dropped. It replaces that older reading, and yields to this one.
		n.Events = append(n.Events, order.Event{Type: order.State, OrderID: state.OrderID, Cancelled: true, Version: state.Version - 1})
	}
	switch {
	case state.Cancelled:
		n.remark(Cancelled)
	case state.Payment == order.Unpaid:
		n.remark(Unpaid)
	case o.Status == "partially_refunded" && len(o.Refunds) == 0:
		n.remark(UnknownRefund)
	}
	return n.checked(nil)
}

// state returns the order without its items. Its date is the one in Shopify's reports, which an importer sets in the past.
func (o *shopifyOrder) state() order.Event {
	return order.Event{
		Type:      order.State,
		OrderID:   string(o.ID),
		Time:      order.Time(cmp.Or(o.ProcessedAt, o.CreatedAt)),
		Version:   max(o.UpdatedAt, o.CreatedAt).version(len(o.Lines)),
		BuyerID:   cmp.Or(Buyer(o.Email), Buyer(o.Customer.Email), string(o.Customer.ID)),
		Region:    cmp.Or(o.Shipping.Country, o.Billing.Country),
		Payment:   shopifyPayment(o.Status),
		Cancelled: o.CancelledAt != 0 || o.Status == "refunded" || o.Status == "voided",
	}
}

func (o *shopifyOrder) isBackdated() bool {
	return o.ProcessedAt != 0 && int64(o.CreatedAt-o.ProcessedAt) > time.Hour.Milliseconds()
}

// describeShopify notes the name of what was sold, and the numbers by which Shopify knows it.
func (n *News) describeShopify(sale *shopifySale, at order.Time) {
	n.describe(sale.key, sale.name, at)
	if sale.productID != "" {
		aliases := []string{sale.key, string(sale.productID), string(sale.variantID)}
		n.Listings = append(n.Listings, &catalog.Listing{Key: shopifyKey(sale.productID), Aliases: aliases})
	}
}
