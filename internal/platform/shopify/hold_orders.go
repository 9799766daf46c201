package shopify

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type transactionNode struct {
	Kind     string `json:"kind"`
	Status   string `json:"status"`
	IsManual bool   `json:"manualPaymentGateway"`
}

type holdOrderNode struct {
	CreatedAt   platform.Moment `json:"createdAt"`
	CancelledAt platform.Moment `json:"cancelledAt"`
	Status      string          `json:"displayFinancialStatus"`
	Lines       page[struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
	}] `json:"lineItems"`
	Transactions []transactionNode `json:"transactions"`
}

// isOffline reports whether money has come, or is to come, by a way that Shopify cannot send it back.
func (n *holdOrderNode) isOffline() bool {
	return slices.ContainsFunc(n.Transactions, func(t transactionNode) bool { return t.IsManual })
}

// isGivenBack reports whether the gateway has sent all the money back, or has begun to.
func (n *holdOrderNode) isGivenBack() bool {
	isUnderWay := func(t transactionNode) bool { return t.Kind == "REFUND" && t.Status == "PENDING" }
	isDone := n.Status == "REFUNDED" || n.Status == "VOIDED"
	return !n.isOffline() && (isDone || slices.ContainsFunc(n.Transactions, isUnderWay))
}

// readHoldOrder returns nil for an order that has been deleted.
func (c *Client) readHoldOrder(ctx context.Context, id string) (*holdOrderNode, error) {
	var data struct {
		Order *holdOrderNode `json:"order"`
	}
	err := c.ask(ctx, "hold_order", variables{"id": globalID("Order", id)}, &data)
	return data.Order, err
}

func (c *Client) placedOrder(ctx context.Context, id string) (*platform.HoldOrder, error) {
	o := &platform.HoldOrder{Ref: id, PaymentID: id, Stage: platform.Ended, Units: map[string]int{}}
	n, err := c.readHoldOrder(ctx, id)
	if n == nil || err != nil {
		return o, err
	}
	o.Stage = stageOf(n.Status, n.CancelledAt)
	o.CreatedAt = order.Time(n.CreatedAt)
	units := 0
	for _, line := range n.Lines.Nodes {
		o.Units[line.SKU] += line.Quantity
		units += line.Quantity
	}
	if o.Stage != platform.Ended {
		return o, nil
	}
	restocked, err := c.restockedUnits(ctx, id)
	o.IsRestocked = restocked >= units
	return o, err
}

func (c *Client) restockedUnits(ctx context.Context, id string) (units int, _ error) {
	var data struct {
		Order struct {
			Refunds []struct {
				Lines page[struct {
					Quantity    int  `json:"quantity"`
					IsRestocked bool `json:"restocked"`
				}] `json:"refundLineItems"`
			} `json:"refunds"`
		} `json:"order"`
	}
	err := c.ask(ctx, "restocks", variables{"id": globalID("Order", id)}, &data)
	for _, refund := range data.Order.Refunds {
		for _, line := range refund.Lines.Nodes {
			if line.IsRestocked {
				units += line.Quantity
			}
		}
	}
	return units, err
}

// Accept has nothing to do, since the deletion of a draft leaves its order as it is.
func (*Client) Accept(context.Context, *platform.HoldOrder) error { return nil }

// GiveBack cancels an order, restocks it, and refunds it if its gateway can. It may be repeated.
func (c *Client) GiveBack(ctx context.Context, o *platform.HoldOrder) (isRefunded bool, _ error) {
	n, err := c.readHoldOrder(ctx, o.PaymentID)
	if n == nil || err != nil {
		return false, err
	}
	if n.CancelledAt != 0 {
		return n.isGivenBack(), nil
	}
	cancel := func(refunds bool) error {
		_, err := c.change(ctx, "cancel_order", variables{
			"id": globalID("Order", o.PaymentID), "refunds": refunds,
			"note": "Brisk: the flash sale has no unit for this order.",
		})
		return err
	}
	// The refund of an offline payment would only be written down, and would hide that the money is still owed.
	refunds := !n.isOffline()
	err = cancel(refunds)
	if refunds && errors.Is(err, errRefused) {
		err = cancel(false)
	}
	if err != nil && !errors.Is(err, errRefused) {
		return false, err
	}
	n, err = c.readHoldOrder(ctx, o.PaymentID)
	return n != nil && n.isGivenBack(), err
}
