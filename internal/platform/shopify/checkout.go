package shopify

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// A hold's draft order has two tags, which its order inherits. A buyer can set an order's attributes, but not its tags.
const (
	saleTag       = "brisk"
	holdTagPrefix = "brisk-"
)

// draftPrefix begins the Ref of a draft. That of an order is its number.
const draftPrefix = "draft-"

// changeOf returns nil for an order that is no hold's.
func changeOf(id platform.ID, tags []string, status string, cancelledAt, at platform.Moment) *platform.OrderChange {
	for _, tag := range tags {
		if tag = strings.TrimSpace(tag); strings.HasPrefix(tag, holdTagPrefix+"hold_") {
			return &platform.OrderChange{
				HoldID: strings.TrimPrefix(tag, holdTagPrefix), Ref: string(id), PaymentID: string(id),
				Stage: stageOf(status, cancelledAt), At: order.Time(at),
			}
		}
	}
	return nil
}

// stageOf takes an authorised payment for paid, since the shop captures it when it chooses.
func stageOf(status string, cancelledAt platform.Moment) platform.OrderStage {
	status = strings.ToLower(status)
	switch {
	case cancelledAt != 0 || status == "refunded" || status == "voided":
		return platform.Ended
	case status == "paid" || status == "authorized" || status == "partially_refunded":
		return platform.Paid
	}
	return platform.AwaitsMoney
}

type draftNode struct {
	ID        platform.GlobalID `json:"id"`
	URL       string            `json:"invoiceUrl"`
	CreatedAt platform.Moment   `json:"createdAt"`
	Tags      []string          `json:"tags"`
	Order     struct {
		ID platform.GlobalID `json:"id"`
	} `json:"order"`
}

func (d *draftNode) holdOrder() *platform.HoldOrder {
	return &platform.HoldOrder{Ref: draftPrefix + string(d.ID), URL: d.URL, CreatedAt: order.Time(d.CreatedAt)}
}

// Delivery returns an empty one, since the invoice asks for the address and works out shipping itself.
func (*Client) Delivery(context.Context) (*platform.Delivery, error) {
	return &platform.Delivery{}, nil
}

// CreateOrder makes a draft order, whose invoice asks for the address and works out shipping and tax.
// After an error the draft may exist all the same.
func (c *Client) CreateOrder(ctx context.Context, o *platform.NewOrder) (*platform.HoldOrder, error) {
	line := variables{
		"variantId":     globalID("ProductVariant", o.Variant.ShopID),
		"quantity":      o.Quantity,
		"priceOverride": variables{"amount": o.Price, "currencyCode": o.Currency},
	}
	result, err := c.change(ctx, "create_draft", variables{"input": variables{
		"lineItems":               []variables{line},
		"tags":                    []string{saleTag, holdTagPrefix + o.HoldID},
		"note":                    "Flash sale " + o.SaleID,
		"presentmentCurrencyCode": o.Currency,
		"reserveInventoryUntil":   o.ReserveUntil.UTC().Format(time.RFC3339),
	}})
	if err != nil {
		return nil, err
	}
	if result.Draft.ID == "" || result.Draft.URL == "" {
		return nil, errors.New("Shopify answers without the draft order's invoice")
	}
	return result.Draft.holdOrder(), nil
}

// FindOrders returns a hold's drafts. Shopify's search may not yet have one of the last moments.
func (c *Client) FindOrders(ctx context.Context, holdID string, _ order.Time) (found []*platform.HoldOrder, _ error) {
	var data struct {
		Page page[draftNode] `json:"draftOrders"`
	}
	tag := holdTagPrefix + holdID
	err := c.ask(ctx, "drafts", variables{"query": "tag:" + quoted(tag)}, &data)
	for _, draft := range data.Page.Nodes {
		if slices.Contains(draft.Tags, tag) {
			found = append(found, draft.holdOrder())
		}
	}
	return found, err
}

// ChangedOrders visits the holds' orders that have changed since a time.
func (c *Client) ChangedOrders(ctx context.Context, from order.Time, visit func(*platform.OrderChange) error) error {
	for values := (variables{"query": "tag:" + quoted(saleTag) + " AND updated_at:>=" + searchTime(from)}); ; {
		var data struct {
			Page page[struct {
				ID          platform.GlobalID `json:"id"`
				UpdatedAt   platform.Moment   `json:"updatedAt"`
				CancelledAt platform.Moment   `json:"cancelledAt"`
				Status      string            `json:"displayFinancialStatus"`
				Tags        []string          `json:"tags"`
			}] `json:"orders"`
		}
		if err := c.ask(ctx, "changed_orders", values, &data); err != nil {
			return err
		}
		for _, n := range data.Page.Nodes {
			change := changeOf(platform.ID(n.ID), n.Tags, n.Status, n.CancelledAt, n.UpdatedAt)
			if change == nil {
				continue
			}
			if err := visit(change); err != nil {
				return err
			}
		}
		if !data.Page.next(values) {
			return nil
		}
	}
}

// HoldOrder reads a draft or an order. A draft that has been paid gives its order.
func (c *Client) HoldOrder(ctx context.Context, ref string) (*platform.HoldOrder, error) {
	draftID, isDraft := strings.CutPrefix(ref, draftPrefix)
	if !isDraft {
		return c.placedOrder(ctx, ref)
	}
	var data struct {
		Draft *draftNode `json:"draftOrder"`
	}
	err := c.ask(ctx, "draft", variables{"id": globalID("DraftOrder", draftID)}, &data)
	switch {
	case err != nil:
		return nil, err
	case data.Draft == nil:
		return &platform.HoldOrder{Ref: ref, Stage: platform.Ended}, nil
	case data.Draft.Order.ID == "":
		return data.Draft.holdOrder(), nil
	}
	return c.placedOrder(ctx, string(data.Draft.Order.ID))
}

// Withdraw deletes a draft, which ends its invoice. It does not undo a payment that has just been made.
func (c *Client) Withdraw(ctx context.Context, o *platform.HoldOrder) error {
	id := globalID("DraftOrder", strings.TrimPrefix(o.Ref, draftPrefix))
	_, err := c.change(ctx, "delete_draft", variables{"id": id})
	return err
}
