package platform

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
)

type wooOrder struct {
	ID            id         `json:"id"`
	ParentID      id         `json:"parent_id"`
	Status        string     `json:"status"`
	Currency      string     `json:"currency"`
	PaymentMethod string     `json:"payment_method"`
	CreatedAt     moment     `json:"date_created_gmt"`
	ModifiedAt    moment     `json:"date_modified_gmt"`
	PaidAt        moment     `json:"date_paid_gmt"`
	CustomerID    id         `json:"customer_id"`
	Billing       wooAddress `json:"billing"`
	Shipping      wooAddress `json:"shipping"`
	Lines         []wooLine  `json:"line_items"`
	Refunds       []struct{} `json:"refunds"`
	Links         wooLinks   `json:"_links"`
}

type wooAddress struct {
	Email   string `json:"email"`
	Country string `json:"country"`
}

// wooCharge is what a line, a fee or shipping comes to. A refund's are negative.
type wooCharge struct {
	Total money `json:"total"`
	Tax   money `json:"total_tax"`
}

type wooLine struct {
	wooCharge
	ID         id             `json:"id"`
	ProductID  id             `json:"product_id"`
	SKU        string         `json:"sku"`
	Name       string         `json:"name"`
	ParentName string         `json:"parent_name"`
	Quantity   *units         `json:"quantity"`
	Meta       jsontext.Value `json:"meta_data"`
}

// wooGiftCardMeta finds the keys with which the usual gift card plug-ins mark their lines.
var wooGiftCardMeta = regexp.MustCompile(`"key":\s*"_?(wc_gc_giftcard_|pw_gift_card_|ywgc_)`)

func (l *wooLine) name() string { return WooText(cmp.Or(l.ParentName, l.Name)) }

// leftOut returns why the line is not ranked, or nil. A custom line has no product, and neither has that of a deleted one.
func (l *wooLine) leftOut() **input.Remark {
	switch {
	case IsGiftCardOrTip(SKU(l.SKU), l.name()) || wooGiftCardMeta.Match(l.Meta):
		return &GiftCardOrTip
	case l.ProductID == "":
		return &NoProduct
	}
	return nil
}

// item is of a variation's parent.
func (l *wooLine) item() order.Item {
	item := order.Item{ProductID: string(l.ProductID), LineID: string(l.ID), Amount: order.Money(l.Total)}
	if l.Quantity != nil {
		item.Units, item.HasUnits = order.Units(*l.Quantity), true
	}
	return item
}

// WooOrder reads an order's whole state.
func WooOrder(text []byte) (*News, error) {
	var o wooOrder
	if err := decode(text, &o); err != nil {
		return nil, err
	}
	if o.ID == "" || o.CreatedAt == 0 || o.Lines == nil || o.Status == "" {
		return nil, missing("id, status, date_created_gmt or line_items, as version 3 of the REST API has")
	}
	stage := wooStageOf(o.Status)
	n := &News{Shop: o.Links.shop()}
	state := order.Event{
		Type:      order.State,
		OrderID:   string(o.ID),
		Time:      order.Time(o.CreatedAt),
		Version:   max(o.ModifiedAt, o.CreatedAt).version(int(stage)),
		BuyerID:   cmp.Or(Buyer(o.Billing.Email), string(o.CustomerID)),
		Region:    cmp.Or(o.Shipping.Country, o.Billing.Country),
		Payment:   o.payment(stage),
		Cancelled: stage >= wooCancelled,
	}
	if o.ParentID != "" {
		n.addWooSubOrder(&o, state, stage)
		return n.checked(nil)
	}
	for _, l := range o.Lines {
		if topic := l.leftOut(); topic != nil {
			n.remark(*topic)
			continue
		}
		item := l.item()
		item.Currency = strings.ToUpper(o.Currency)
		state.Items = append(state.Items, item)
		n.describe(item.ProductID, l.name(), state.Time)
	}
	n.Events, n.WooOrderID = []order.Event{state}, state.OrderID
	switch {
	case state.Cancelled:
		n.remark(Cancelled)
	case len(o.Refunds) > 0:
		n.remark(WooRefundLines).HasRefunds = true
	case state.Payment == order.Unpaid:
		n.remark(Unpaid)
	}
	return n.checked(nil)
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
func (n *News) addWooSubOrder(o *wooOrder, state order.Event, stage wooStage) {
	n.remark(SubOrder)
	n.Events = []order.Event{state}
	// An order that was cancelled before it was paid may yet be paid, and a cancel cannot be undone.
	isTakenBack := stage == wooRefunded || stage == wooCancelled && o.PaidAt != 0
	if !isTakenBack {
		return
	}
	for _, l := range o.Lines {
		if l.ProductID != "" {
			n.Events = append(n.Events, order.Event{
				Type: order.Cancel, OrderID: string(o.ParentID), Time: state.Time, Item: order.Item{ProductID: string(l.ProductID)},
			})
		}
	}
}
