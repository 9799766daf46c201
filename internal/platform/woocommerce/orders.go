// Package woocommerce reads WooCommerce's orders, refunds and products, as its webhooks and its API write them. It also
// has the client of that API.
package woocommerce

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type wooOrder struct {
	ID            platform.ID     `json:"id"`
	ParentID      platform.ID     `json:"parent_id"`
	Status        string          `json:"status"`
	Currency      string          `json:"currency"`
	PaymentMethod string          `json:"payment_method"`
	Channel       string          `json:"created_via"`
	Meta          jsontext.Value  `json:"meta_data"`
	CreatedAt     platform.Moment `json:"date_created_gmt"`
	ModifiedAt    platform.Moment `json:"date_modified_gmt"`
	PaidAt        platform.Moment `json:"date_paid_gmt"`
	CustomerID    platform.ID     `json:"customer_id"`
	Billing       wooAddress      `json:"billing"`
	Shipping      wooAddress      `json:"shipping"`
	Lines         []wooLine       `json:"line_items"`
	Refunds       []struct{}      `json:"refunds"`
	Links         wooLinks        `json:"_links"`
}

type wooAddress struct {
	Email   string `json:"email"`
	Country string `json:"country"`
}

// wooCharge is what a line, a fee or shipping comes to. A refund's are negative.
type wooCharge struct {
	Total platform.Money `json:"total"`
	Tax   platform.Money `json:"total_tax"`
}

type wooLine struct {
	wooCharge
	ID         platform.ID     `json:"id"`
	ProductID  platform.ID     `json:"product_id"`
	SKU        string          `json:"sku"`
	Name       string          `json:"name"`
	ParentName string          `json:"parent_name"`
	Quantity   *platform.Units `json:"quantity"`
	Meta       jsontext.Value  `json:"meta_data"`
}

// wooGiftCardMeta finds the keys with which the usual gift card plug-ins mark their lines.
var wooGiftCardMeta = regexp.MustCompile(`"key":\s*"_?(wc_gc_giftcard_|pw_gift_card_|ywgc_)`)

// wooRenewalMeta finds the key with which WooCommerce Subscriptions marks a renewal, also one that is paid by hand.
var wooRenewalMeta = regexp.MustCompile(`"key":\s*"_subscription_renewal"`)

func (l *wooLine) name() string { return Text(cmp.Or(l.ParentName, l.Name)) }

// leftOut returns why the line is not ranked, or nil.
// A custom line has no product, and neither has that of a deleted one.
func (l *wooLine) leftOut() *input.Remark {
	switch {
	case platform.IsGiftCardOrTip(platform.SKU(l.SKU), l.name()) || wooGiftCardMeta.Match(l.Meta):
		return platform.GiftCardOrTip
	case l.ProductID == "":
		return platform.NoProduct
	}
	return nil
}

// item is of a variation's parent.
func (l *wooLine) item() order.Item {
	item := order.Item{ProductID: string(l.ProductID), LineID: string(l.ID), Amount: order.Money(l.Total)}
	if l.Quantity != nil {
		item.Units = order.Units(*l.Quantity)
		item.HasUnits = true
	}
	return item
}

// ReadOrder reads an order's whole state.
func ReadOrder(text []byte) (*platform.News, error) {
	var o wooOrder
	if err := platform.Decode(text, &o); err != nil {
		return nil, err
	}
	if o.ID == "" || o.CreatedAt == 0 || o.Lines == nil || o.Status == "" {
		return nil, platform.Missing("id, status, date_created_gmt or line_items, as version 3 of the REST API has")
	}
	stage := wooStageOf(o.Status)
	n := &platform.News{Shop: o.Links.shop(), Change: o.change()}
	state := order.Event{
		Type:      order.State,
		OrderID:   string(o.ID),
		Time:      order.Time(o.CreatedAt),
		Version:   max(o.ModifiedAt, o.CreatedAt).Version(int(stage)),
		BuyerID:   cmp.Or(platform.Buyer(o.Billing.Email), string(o.CustomerID)),
		Region:    cmp.Or(o.Shipping.Country, o.Billing.Country),
		Payment:   o.payment(stage),
		Cancelled: stage >= wooCancelled,
		Traits:    order.Traits(Text(o.Channel), "", wooRenewalMeta.Match(o.Meta)),
	}
	if n.Change != nil && state.Payment == order.Due {
		state.Payment = order.Unpaid // a flash sale's order is a purchase only once it is paid
	}
	if o.ParentID != "" {
		addWooSubOrder(n, &o, state, stage)
		return n.Checked(nil)
	}
	for _, l := range o.Lines {
		if topic := l.leftOut(); topic != nil {
			n.Remark(topic)
			continue
		}
		item := l.item()
		item.Currency = strings.ToUpper(o.Currency)
		state.Items = append(state.Items, item)
		n.Describe(item.ProductID, l.name(), state.Time)
	}
	n.Events = []order.Event{state}
	n.WooOrderID = state.OrderID
	switch {
	case state.Cancelled:
		n.Remark(platform.Cancelled)
	case len(o.Refunds) > 0:
		n.Remark(platform.WooRefundLines).HasRefunds = true
	case state.Payment == order.Unpaid:
		n.Remark(platform.Unpaid)
	}
	return n.Checked(nil)
}

// payment follows WooCommerce's Analytics, which leave out pending and failed orders, and count those on hold.
func (o *wooOrder) payment(stage wooStage) order.Payment {
	switch {
	case stage <= wooFailed:
		return order.Unpaid
	case stage >= wooCompleted:
		return order.Paid
	case stage == wooOnHold || o.PaymentMethod == "cod" || stage == wooCustom && o.PaidAt == 0:
		return order.Due
	}
	return order.Paid
}

// addWooSubOrder takes one vendor's part of a marketplace's order. It repeats lines of its parent, so it has no items.
func addWooSubOrder(n *platform.News, o *wooOrder, state order.Event, stage wooStage) {
	n.Remark(platform.SubOrder)
	n.Events = []order.Event{state}
	// An order that was cancelled before it was paid may yet be paid, and a cancel cannot be undone.
	isTakenBack := stage == wooRefunded || stage == wooCancelled && o.PaidAt != 0
	if !isTakenBack {
		return
	}
	for _, l := range o.Lines {
		if l.ProductID != "" {
			n.Events = append(n.Events, order.Event{
				Type:    order.Cancel,
				OrderID: string(o.ParentID),
				Time:    state.Time,
				Item:    order.Item{ProductID: string(l.ProductID)},
			})
		}
	}
}
