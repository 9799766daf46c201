package platform

import (
	"slices"

	"github.com/brisk/brisk/internal/order"
)

type wooRefund struct {
	ID        id          `json:"id"`
	ParentID  id          `json:"parent_id"`
	CreatedAt moment      `json:"date_created_gmt"`
	Amount    money       `json:"amount"`
	Lines     []wooLine   `json:"line_items"`
	Shipping  []wooCharge `json:"shipping_lines"`
	Fees      []wooCharge `json:"fee_lines"`
	Links     wooLinks    `json:"_links"`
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
		item.Amount, item.HasUnits = max(item.Amount, -item.Amount), true
		if l.leftOut() == nil && (item.Units != 0 || item.Amount != 0) {
			add(item)
		}
	}
	// The refund's amount has tax, shipping and fees in it, which are no product's revenue.
	rest := order.Money(r.Amount)
	for _, charge := range charges {
		rest = plus(rest, charge.Total+charge.Tax)
	}
	if rest > 0 && r.ID != "" {
		add(order.Item{Amount: rest})
	}
	return events
}

// WooRefunds reads a page of an order's refunds, and counts them.
func WooRefunds(orderID string, text []byte) (_ *News, count int, _ error) {
	var refunds []wooRefund
	if err := decode(text, &refunds); err != nil {
		return nil, 0, err
	}
	n := &News{}
	for i := range refunds {
		n.Events = append(n.Events, refunds[i].events(orderID)...)
	}
	n, err := n.checked(nil)
	return n, len(refunds), err
}

// readWooRefund reads a refund from a file. It names its order by parent_id or, in one order's own list, by a link.
func readWooRefund(text []byte) (*News, error) {
	var refund wooRefund
	if err := decode(text, &refund); err != nil {
		return nil, err
	}
	orderID := string(refund.ParentID)
	if orderID == "" {
		orderID = refund.Links.orderID()
	}
	if orderID == "" {
		return nil, missing("parent_id to name the refund's order; fetch /wp-json/wc/v3/refunds")
	}
	n := &News{Events: refund.events(orderID), Shop: refund.Links.shop()}
	return n.checked(nil)
}
