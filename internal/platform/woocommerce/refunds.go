package woocommerce

import (
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type wooRefund struct {
	ID        platform.ID     `json:"id"`
	ParentID  platform.ID     `json:"parent_id"`
	CreatedAt platform.Moment `json:"date_created_gmt"`
	Amount    platform.Money  `json:"amount"`
	Lines     []wooLine       `json:"line_items"`
	Shipping  []wooCharge     `json:"shipping_lines"`
	Fees      []wooCharge     `json:"fee_lines"`
	Links     wooLinks        `json:"_links"`
}

// events returns a return for each line, and one for the money that was given back on the whole order.
func (r *wooRefund) events(orderID string) (events []order.Event) {
	add := func(item order.Item) {
		events = append(events, order.Event{
			Type: order.Return, OrderID: orderID, EventID: string(r.ID), Time: order.Time(r.CreatedAt), Item: item,
		})
	}
	charges := slices.Concat(r.Shipping, r.Fees)
	for _, l := range r.Lines {
		charges = append(charges, l.wooCharge)
		item := l.item()
		item.Amount = max(item.Amount, -item.Amount)
		item.HasUnits = true
		if l.leftOut() == nil && (item.Units != 0 || item.Amount != 0) {
			add(item)
		}
	}
	// The refund's amount has tax, shipping and fees in it, which are no product's revenue.
	rest := order.Money(r.Amount)
	for _, charge := range charges {
		rest = platform.Plus(rest, charge.Total+charge.Tax)
	}
	if rest > 0 && r.ID != "" {
		add(order.Item{Amount: rest})
	}
	return events
}

// ReadRefunds reads a page of an order's refunds, and counts them.
func ReadRefunds(orderID string, text []byte) (_ *platform.News, count int, _ error) {
	var refunds []wooRefund
	if err := platform.Decode(text, &refunds); err != nil {
		return nil, 0, err
	}
	n := &platform.News{}
	for i := range refunds {
		n.Events = append(n.Events, refunds[i].events(orderID)...)
	}
	n, err := n.Checked(nil)
	return n, len(refunds), err
}

// ReadRefund reads a refund from a file. It names its order by parent_id or, in one order's own list, by a link.
func ReadRefund(text []byte) (*platform.News, error) {
	var refund wooRefund
	if err := platform.Decode(text, &refund); err != nil {
		return nil, err
	}
	orderID := string(refund.ParentID)
	if orderID == "" {
		orderID = refund.Links.orderID()
	}
	if orderID == "" {
		return nil, platform.Missing("parent_id to name the refund's order; fetch /wp-json/wc/v3/refunds")
	}
	n := &platform.News{Events: refund.events(orderID), Shop: refund.Links.shop()}
	return n.Checked(nil)
}
