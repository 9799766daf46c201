package woocommerce

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// The keys of the custom fields that Brisk gives an order.
const (
	holdKey = "brisk_hold"
	saleKey = "brisk_sale"
	// cancelledKey tells Brisk's cancellations from the owner's. It is "yes" until Brisk accepts the order after all.
	cancelledKey = "brisk_cancelled"
)

// offlineMethods are WooCommerce's own ways to place an order before paying for it. None of them can fail.
var offlineMethods = []string{"bacs", "cheque", "cod"}

// metaValue returns that of a custom field, or "".
func metaValue(meta jsontext.Value, key string) string {
	var fields []struct {
		Key   string         `json:"key"`
		Value jsontext.Value `json:"value"`
	}
	_ = platform.Decode(meta, &fields) // an order need not have any
	for _, field := range fields {
		if field.Key == key {
			return platform.Bare(field.Value)
		}
	}
	return ""
}

func (o *wooOrder) wasCancelledByBrisk() bool { return metaValue(o.Meta, cancelledKey) == "yes" }

func (o *wooOrder) holdStage() platform.OrderStage {
	stage := wooStageOf(o.Status)
	switch {
	case stage <= wooFailed:
		return platform.Payable
	case stage == wooCancelled && o.PaidAt != 0 && o.wasCancelledByBrisk():
		// WooCommerce cancels an order whatever its status, so Brisk's call may have come just after the payment.
		return platform.Paid
	case stage == wooCancelled && slices.Contains(offlineMethods, o.PaymentMethod) && o.wasCancelledByBrisk():
		// Only the buyer sets the method. So they placed the order before Brisk cancelled it, and may still send the money.
		return platform.AwaitsMoney
	case stage >= wooCancelled:
		return platform.Ended
	case o.payment(stage) == order.Due:
		return platform.AwaitsMoney
	}
	return platform.Paid
}

// change returns nil for an order that is no hold's. Plug-ins copy custom fields to sub-orders and renewals.
func (o *wooOrder) change() *platform.OrderChange {
	holdID := metaValue(o.Meta, holdKey)
	if holdID == "" || o.ParentID != "" || wooRenewalMeta.Match(o.Meta) {
		return nil
	}
	return &platform.OrderChange{
		HoldID: holdID, Ref: string(o.ID), PaymentID: string(o.ID),
		Stage: o.holdStage(), At: order.Time(o.ModifiedAt),
	}
}

// isRestocked goes by what WooCommerce notes on each line. A cancellation restocks by itself, and a refund if asked to.
func (o *wooOrder) isRestocked() bool {
	for _, line := range o.Lines {
		taken, _ := strconv.ParseFloat(metaValue(line.Meta, "_reduced_stock"), 64) // 0 for none
		isPutBack := wooStageOf(o.Status) == wooCancelled || metaValue(line.Meta, "_restock_refunded_items") != ""
		if taken > 0 || !isPutBack {
			return false
		}
	}
	return true
}

// holdOrderJSON adds the fields that only a checkout needs.
type holdOrderJSON struct {
	wooOrder
	URL   string         `json:"payment_url"`
	Total platform.Money `json:"total"`
}

func (o *holdOrderJSON) holdOrder() *platform.HoldOrder {
	h := &platform.HoldOrder{
		Ref: string(o.ID), PaymentID: string(o.ID), URL: o.URL, Stage: o.holdStage(), CreatedAt: order.Time(o.CreatedAt),
		Units: map[string]int{}, IsRestocked: o.isRestocked(),
		WasCancelledByBrisk: o.wasCancelledByBrisk(), IsCancelled: wooStageOf(o.Status) >= wooCancelled,
	}
	for _, line := range o.Lines {
		h.Units[line.SKU] += int(line.item().Units / order.Unit)
	}
	return h
}

// CreateOrder makes an unpaid order, for which WooCommerce works out the price and the tax.
// After an error the order may exist all the same.
func (c *Client) CreateOrder(ctx context.Context, o *platform.NewOrder) (*platform.HoldOrder, error) {
	to := o.Recipient
	address := object{
		"first_name": to.FirstName, "last_name": to.LastName, "email": to.Email, "phone": to.Phone,
		"address_1": to.Street, "address_2": to.Street2, "city": to.City, "state": to.State, "postcode": to.Postcode,
		"country": to.Country,
	}
	line := object{"product_id": jsontext.Value(o.Variant.ProductID), "quantity": o.Quantity}
	if o.Variant.ShopID != o.Variant.ProductID {
		line["variation_id"] = jsontext.Value(o.Variant.ShopID)
	}
	shipping := []object{}
	if s := o.Shipping; s != nil {
		shipping = append(shipping, object{
			"method_id": s.MethodID, "instance_id": s.InstanceID, "method_title": s.Title, "total": s.Total.String(),
		})
	}
	var made holdOrderJSON
	err := c.write(ctx, "orders", object{
		"status": "pending", "currency": o.Currency, "billing": address, "shipping": address, "line_items": []object{line},
		"shipping_lines": shipping,
		"meta_data":      []object{{"key": holdKey, "value": o.HoldID}, {"key": saleKey, "value": o.SaleID}},
	}, &made)
	switch {
	case codeOf(err) == "rest_invalid_param":
		return nil, platform.ErrRecipient
	case err != nil:
		return nil, err
	case made.ID == "" || made.URL == "":
		return nil, errors.New("WooCommerce answers without the order's payment page; update it to version 6.4 or later")
	}
	return made.holdOrder(), nil
}

func (c *Client) eachHoldOrder(ctx context.Context, filter url.Values, visit func(*holdOrderJSON) error) error {
	filter.Set("_fields", "id,parent_id,status,payment_method,payment_url,meta_data,date_created_gmt,date_modified_gmt,"+
		"date_paid_gmt")
	return c.each(ctx, "orders", filter, func(text []byte) error {
		var o holdOrderJSON
		if platform.Decode(text, &o) != nil {
			return unreadable("orders")
		}
		if o.change() == nil {
			return nil
		}
		return visit(&o)
	})
}

// FindOrders returns a hold's unpaid orders that were made since a time. WooCommerce cannot search by a custom field.
func (c *Client) FindOrders(ctx context.Context, holdID string, from order.Time) (found []*platform.HoldOrder, _ error) {
	filter := since("after", from)
	filter.Set("status", "pending")
	err := c.eachHoldOrder(ctx, filter, func(o *holdOrderJSON) error {
		if o.change().HoldID == holdID {
			found = append(found, o.holdOrder())
		}
		return nil
	})
	return found, err
}

// ChangedOrders visits the holds' orders that have changed since a time, but for those that are still pending.
func (c *Client) ChangedOrders(ctx context.Context, from order.Time, visit func(*platform.OrderChange) error) error {
	filter := since("modified_after", from)
	filter.Set("status", "processing,completed,on-hold,failed,cancelled,refunded")
	return c.eachHoldOrder(ctx, filter, func(o *holdOrderJSON) error { return visit(o.change()) })
}

// readHoldOrder returns nil for an order that has been deleted for good.
func (c *Client) readHoldOrder(ctx context.Context, id string) (*holdOrderJSON, error) {
	var o holdOrderJSON
	err := c.read(ctx, "orders/"+url.PathEscape(id), nil, &o)
	switch {
	case isUnknownID(err):
		return nil, nil
	case err != nil:
		return nil, err
	case string(o.ID) != id || o.Status == "":
		return nil, unreadable("orders")
	}
	return &o, nil
}

// HoldOrder reads an order.
func (c *Client) HoldOrder(ctx context.Context, ref string) (*platform.HoldOrder, error) {
	o, err := c.readHoldOrder(ctx, ref)
	if o == nil {
		return &platform.HoldOrder{Ref: ref, PaymentID: ref, Stage: platform.Ended}, err
	}
	return o.holdOrder(), nil
}

// update sets whether Brisk has cancelled an order and, unless it is empty, its status.
func (c *Client) update(ctx context.Context, id, status, cancelled string) error {
	change := object{"meta_data": []object{{"key": cancelledKey, "value": cancelled}}}
	if status != "" {
		change["status"] = status
	}
	return c.write(ctx, "orders/"+url.PathEscape(id), change, &struct{}{})
}

// Withdraw cancels an order, which closes its payment page. A gateway may still mark it as paid.
func (c *Client) Withdraw(ctx context.Context, o *platform.HoldOrder) error {
	return c.update(ctx, o.Ref, "cancelled", "yes")
}

// Accept undoes the withdrawal of an order that has been paid or placed, and has got its units after all.
func (c *Client) Accept(ctx context.Context, o *platform.HoldOrder) error {
	switch {
	case !o.WasCancelledByBrisk:
		return nil
	case o.IsCancelled && o.Stage == platform.AwaitsMoney:
		return c.update(ctx, o.Ref, "on-hold", "no")
	case o.IsCancelled:
		return c.update(ctx, o.Ref, "processing", "no")
	}
	return c.update(ctx, o.Ref, "", "no")
}

// GiveBack cancels an order, which restocks it, and refunds it if its gateway can. It may be repeated.
func (c *Client) GiveBack(ctx context.Context, h *platform.HoldOrder) (isRefunded bool, _ error) {
	o, err := c.readHoldOrder(ctx, h.Ref)
	if o == nil {
		return false, err
	}
	stage := wooStageOf(o.Status)
	if stage >= wooRefunded {
		return stage == wooRefunded, nil
	}
	if stage != wooCancelled {
		if err := c.Withdraw(ctx, h); err != nil {
			return false, err
		}
	}
	// A refund that is listed may be the owner's, or an earlier call's that the gateway has not yet answered.
	if o.PaidAt == 0 || len(o.Refunds) > 0 {
		return false, nil
	}
	refund := object{
		"amount": order.Money(o.Total).String(), "api_refund": true, "reason": "The flash sale has no unit for it.",
	}
	err = c.write(ctx, "orders/"+url.PathEscape(h.Ref)+"/refunds", refund, &struct{}{})
	if codeOf(err) == "woocommerce_rest_cannot_create_order_refund" {
		return false, nil
	}
	return err == nil, err
}
