// Package shopify reads Shopify's orders, refunds and products, as its webhooks and its API write them. It also has
// the client of its Admin GraphQL API.
package shopify

import (
	"cmp"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type orderJSON struct {
	ID            platform.ID     `json:"id"`
	CreatedAt     platform.Moment `json:"created_at"`
	ProcessedAt   platform.Moment `json:"processed_at"`
	UpdatedAt     platform.Moment `json:"updated_at"`
	CancelledAt   platform.Moment `json:"cancelled_at"`
	Status        string          `json:"financial_status"`
	IsTest        bool            `json:"test"`
	TaxesIncluded bool            `json:"taxes_included"`
	Currency      string          `json:"currency"`
	Email         string          `json:"email"`
	Channel       string          `json:"source_name"`
	Tags          tagList         `json:"tags"`
	Discounts     platform.Money  `json:"total_discounts"`
	Subtotal      *platform.Money `json:"subtotal_price"`
	Shipping      addressJSON     `json:"shipping_address"`
	Billing       addressJSON     `json:"billing_address"`
	Customer      struct {
		ID    platform.ID `json:"id"`
		Email string      `json:"email"`
	} `json:"customer"`
	Lines   []lineJSON   `json:"line_items"`
	Groups  []lineGroup  `json:"line_item_groups"`
	Refunds []refundJSON `json:"refunds"`
}

// tagList is tags with commas between them. Other programs that pass Shopify's JSON on often make a list of them.
type tagList string

func (t *tagList) UnmarshalJSON(value []byte) error {
	var tags []string
	if platform.Decode(value, &tags) != nil {
		return platform.Decode(value, (*string)(t))
	}
	*t = tagList(strings.Join(tags, ","))
	return nil
}

type addressJSON struct {
	Country string `json:"country_code"`
}

// paymentOf reads a financial status. Shopify's sales reports count an order that still waits for its money.
func paymentOf(status string) order.Payment {
	switch strings.ToLower(status) {
	case "pending", "unpaid", "partially_paid":
		return order.Due
	case "expired":
		return order.Unpaid
	}
	return order.Paid
}

// ReadOrder reads an order's whole state, and the refunds that it lists.
func ReadOrder(text []byte) (*platform.News, error) {
	var o orderJSON
	if err := platform.Decode(text, &o); err != nil {
		return nil, err
	}
	return o.read()
}

func (o *orderJSON) read() (*platform.News, error) {
	switch {
	case o.Lines == nil:
		return nil, platform.Missing("line_items; ask for all fields")
	case o.ID == "" || o.CreatedAt == 0:
		return nil, platform.Missing("id or created_at")
	case o.IsTest:
		// An export may have counted it.
		n := deletedOrder(o.ID)
		n.Change = o.change()
		return n.Remark(platform.TestOrder).Checked(nil)
	}
	n := &platform.News{Change: o.change()}
	state := o.state()
	if n.Change != nil && state.Payment == order.Due {
		state.Payment = order.Unpaid // a flash sale's order is a purchase only once it is paid
	}
	sold, err := salesOf(n, o)
	if err != nil {
		return nil, err
	}
	for _, sale := range sold {
		item := sale.item()
		item.Currency = strings.ToUpper(o.Currency)
		state.Items = append(state.Items, item)
		describe(n, sale, state.Time)
	}
	n.Events = append(n.Events, state)
	addRefunds(n, o, sold)
	if o.isBackdated() {
		// A server drops a state that is older than its horizon, and may have this order under the day of its import.
		// A cancelled state without a time is never dropped. It replaces that older reading, and yields to this one.
		n.Events = append(n.Events, order.Event{
			Type:      order.State,
			OrderID:   state.OrderID,
			Cancelled: true,
			Version:   state.Version - 1,
		})
	}
	switch {
	case state.Cancelled:
		n.Remark(platform.Cancelled)
	case state.Payment == order.Unpaid:
		n.Remark(platform.Unpaid)
	case o.Status == "partially_refunded" && len(o.Refunds) == 0:
		n.Remark(platform.UnknownRefund)
	}
	return n.Checked(nil)
}

// state returns the order without its items.
// Its date is the one in Shopify's reports, which an importer sets in the past.
func (o *orderJSON) state() order.Event {
	return order.Event{
		Type:      order.State,
		OrderID:   string(o.ID),
		Time:      order.Time(cmp.Or(o.ProcessedAt, o.CreatedAt)),
		Version:   max(o.UpdatedAt, o.CreatedAt).Version(len(o.Lines)),
		BuyerID:   cmp.Or(platform.Buyer(o.Email), platform.Buyer(o.Customer.Email), string(o.Customer.ID)),
		Region:    cmp.Or(o.Shipping.Country, o.Billing.Country),
		Payment:   paymentOf(o.Status),
		Cancelled: o.CancelledAt != 0 || o.Status == "refunded" || o.Status == "voided",
		Traits:    order.Traits(cell.Text(o.Channel), cell.Text(string(o.Tags)), false),
	}
}

func (o *orderJSON) change() *platform.OrderChange {
	return changeOf(o.ID, strings.Split(string(o.Tags), ","), o.Status, o.CancelledAt, o.UpdatedAt)
}

func (o *orderJSON) isBackdated() bool {
	return o.ProcessedAt != 0 && int64(o.CreatedAt-o.ProcessedAt) > time.Hour.Milliseconds()
}

// describe notes the name of what was sold, and the numbers by which Shopify knows it.
func describe(n *platform.News, sale *sale, at order.Time) {
	n.Describe(sale.key, sale.name, at)
	if sale.productID != "" {
		aliases := []string{sale.key, string(sale.productID), string(sale.variantID)}
		n.Listings = append(n.Listings, &catalog.Listing{Key: listingKey(sale.productID), Aliases: aliases})
	}
}
