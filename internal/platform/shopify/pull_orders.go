package shopify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// An order from the API is put into the form that a webhook has, so that one set of rules counts both.

type moneyBag struct {
	Shop struct {
		Amount platform.Money `json:"amount"`
	} `json:"shopMoney"`
}

type numbered struct {
	ID platform.GlobalID `json:"id"`
}

type addressNode struct {
	Country string `json:"countryCodeV2"`
}

type orderNode struct {
	ID            platform.GlobalID `json:"id"`
	CreatedAt     platform.Moment   `json:"createdAt"`
	ProcessedAt   platform.Moment   `json:"processedAt"`
	UpdatedAt     platform.Moment   `json:"updatedAt"`
	CancelledAt   platform.Moment   `json:"cancelledAt"`
	Status        string            `json:"displayFinancialStatus"`
	IsTest        bool              `json:"test"`
	TaxesIncluded bool              `json:"taxesIncluded"`
	Currency      string            `json:"currencyCode"`
	Email         string            `json:"email"`
	Customer      numbered          `json:"customer"`
	Channel       string            `json:"sourceName"`
	Tags          tagList           `json:"tags"`
	Discounts     moneyBag          `json:"totalDiscountsSet"`
	Subtotal      *moneyBag         `json:"subtotalPriceSet"`
	Shipping      addressNode       `json:"shippingAddress"`
	Billing       addressNode       `json:"billingAddress"`
	Refunds       []struct {
		ID          platform.GlobalID `json:"id"`
		CreatedAt   platform.Moment   `json:"createdAt"`
		ProcessedAt platform.Moment   `json:"processedAt"`
	} `json:"refunds"`
}

type lineNode struct {
	ID          platform.GlobalID `json:"id"`
	SKU         string            `json:"sku"`
	Name        string            `json:"name"`
	IsGiftCard  bool              `json:"isGiftCard"`
	Quantity    *platform.Units   `json:"quantity"`
	Current     *platform.Units   `json:"currentQuantity"`
	Product     numbered          `json:"product"`
	Variant     numbered          `json:"variant"`
	Price       moneyBag          `json:"originalUnitPriceSet"`
	Discount    moneyBag          `json:"totalDiscountSet"`
	Allocations []struct {
		Amount moneyBag `json:"allocatedAmountSet"`
	} `json:"discountAllocations"`
	Taxes []struct {
		Price moneyBag `json:"priceSet"`
	} `json:"taxLines"`
	Group struct {
		ID        platform.GlobalID `json:"id"`
		ProductID platform.GlobalID `json:"productId"`
		VariantID platform.GlobalID `json:"variantId"`
		SKU       string            `json:"variantSku"`
		Title     string            `json:"title"`
		Quantity  platform.Units    `json:"quantity"`
	} `json:"lineItemGroup"`
}

func (n *orderNode) mark() platform.OrderMark {
	return platform.NewOrderMark(platform.ID(n.ID), n.CreatedAt, fmt.Sprint(n.UpdatedAt))
}

// asWebhook leaves out the refunds' lines.
func (n *orderNode) asWebhook(lines []lineNode) *orderJSON {
	o := &orderJSON{
		ID: platform.ID(n.ID), CreatedAt: n.CreatedAt, ProcessedAt: n.ProcessedAt, UpdatedAt: n.UpdatedAt,
		CancelledAt: n.CancelledAt, Status: strings.ToLower(n.Status), IsTest: n.IsTest, TaxesIncluded: n.TaxesIncluded,
		Currency: n.Currency, Email: n.Email, Channel: n.Channel, Tags: n.Tags,
		Discounts: n.Discounts.Shop.Amount, Shipping: addressJSON(n.Shipping), Billing: addressJSON(n.Billing),
		Lines: []lineJSON{},
	}
	o.Customer.ID = platform.ID(n.Customer.ID)
	if n.Subtotal != nil {
		o.Subtotal = &n.Subtotal.Shop.Amount
	}
	for _, l := range lines {
		o.Lines = append(o.Lines, l.asWebhook())
		if group := lineGroup(l.Group); group.ID != "" && !slices.Contains(o.Groups, group) {
			o.Groups = append(o.Groups, group)
		}
	}
	for _, r := range n.Refunds {
		o.Refunds = append(o.Refunds, refundJSON{ID: platform.ID(r.ID), CreatedAt: r.CreatedAt, ProcessedAt: r.ProcessedAt})
	}
	return o
}

func (n *lineNode) asWebhook() lineJSON {
	l := lineJSON{
		ID: platform.ID(n.ID), VariantID: platform.ID(n.Variant.ID), GroupID: n.Group.ID,
		ProductID: platform.NullableID{Value: platform.ID(n.Product.ID), IsNone: n.Product.ID == ""},
		SKU:       n.SKU, Name: n.Name, IsGiftCard: n.IsGiftCard, Quantity: n.Quantity, Current: n.Current,
		Price: n.Price.Shop.Amount, Discount: n.Discount.Shop.Amount,
	}
	for _, allocation := range n.Allocations {
		l.Allocations = append(l.Allocations, allocationJSON{Amount: allocation.Amount.Shop.Amount})
	}
	for _, tax := range n.Taxes {
		l.Taxes = append(l.Taxes, taxJSON{Price: tax.Price.Shop.Amount})
	}
	return l
}

// fillRefund asks for a refund's lines, which a bulk operation cannot give, since they are a connection within a list.
func (c *Client) fillRefund(ctx context.Context, refund *refundJSON) error {
	values := variables{"id": globalID("Refund", refund.ID)}
	for {
		var data struct {
			Refund struct {
				Lines page[struct {
					Quantity platform.Units `json:"quantity"`
					Line     numbered       `json:"lineItem"`
					Subtotal moneyBag       `json:"subtotalSet"`
					Tax      moneyBag       `json:"totalTaxSet"`
				}] `json:"refundLineItems"`
				Adjustments page[struct {
					Amount moneyBag `json:"amountSet"`
				}] `json:"orderAdjustments"`
			} `json:"refund"`
		}
		if err := c.ask(ctx, "refund", values, &data); err != nil {
			return err
		}
		for _, l := range data.Refund.Lines.Nodes {
			refund.Lines = append(refund.Lines, refundLineJSON{
				LineID: platform.ID(l.Line.ID), Quantity: l.Quantity, Subtotal: l.Subtotal.Shop.Amount, Tax: l.Tax.Shop.Amount,
			})
		}
		if data.Refund.Lines.next(values) {
			continue
		}
		// The API has refunds of shipping elsewhere, so each of these is a discrepancy.
		for _, a := range data.Refund.Adjustments.Nodes {
			refund.Adjustments = append(refund.Adjustments, adjustmentJSON{Kind: discrepancy, Amount: a.Amount.Shop.Amount})
		}
		return nil
	}
}

// completeRefunds gives each refund its lines, and each of those the order's line, as a webhook has it.
func (c *Client) completeRefunds(ctx context.Context, o *orderJSON) error {
	for i := range o.Refunds {
		refund := &o.Refunds[i]
		if err := c.fillRefund(ctx, refund); err != nil {
			return err
		}
		for j := range refund.Lines {
			back := &refund.Lines[j]
			if at := slices.IndexFunc(o.Lines, func(l lineJSON) bool { return l.ID == back.LineID }); at >= 0 {
				back.Line = &o.Lines[at]
			}
		}
	}
	return nil
}

// ordersWhere reads the orders that a search finds. Check must have been called.
func (c *Client) ordersWhere(ctx context.Context, filter string, take platform.Take) error {
	query := withFilter(document("bulk_orders"), filter)
	if !c.may("read_customers") {
		query = strings.Replace(query, "customer { id }", "", 1)
	}
	return c.bulk(ctx, query, func(parent []byte, children [][]byte) error {
		var node orderNode
		lines, err := decodeGroup[lineNode](parent, &node, children)
		if err != nil {
			return take(platform.Unreadable("order "+string(node.ID), err))
		}
		o := node.asWebhook(lines)
		if err := c.completeRefunds(ctx, o); err != nil {
			return err
		}
		news, err := o.read()
		if err != nil {
			return take(platform.Unreadable("order "+string(node.ID), err))
		}
		news.Mark = node.mark()
		return take(news)
	})
}

func searchTime(at order.Time) string { return "'" + max(at, 0).UTC().Format(time.RFC3339) + "'" }

// OrdersPlaced reads those from one time up to another.
func (c *Client) OrdersPlaced(ctx context.Context, from, to order.Time, take platform.Take) error {
	return c.ordersWhere(ctx, "created_at:>="+searchTime(from)+" AND created_at:<="+searchTime(to), take)
}

// OrdersChanged reads those that have changed since a time.
func (c *Client) OrdersChanged(ctx context.Context, from order.Time, take platform.Take) error {
	return c.ordersWhere(ctx, "updated_at:>="+searchTime(from), take)
}

// OrderMarks visits that of each order that was placed since a time.
func (c *Client) OrderMarks(ctx context.Context, from order.Time, visit func(platform.OrderMark) error) error {
	query := withFilter(document("bulk_order_marks"), "created_at:>="+searchTime(from))
	return c.bulk(ctx, query, func(parent []byte, _ [][]byte) error {
		var node orderNode
		if err := platform.Decode(parent, &node); err != nil {
			return err
		}
		return visit(node.mark())
	})
}

// Orders reads some by their ids. One that the shop no longer has comes as its deletion.
func (c *Client) Orders(ctx context.Context, ids []int64, _ order.Time, take platform.Take) error {
	const atOnce = 100
	for some := range slices.Chunk(ids, atOnce) {
		globalIDs := make([]string, len(some))
		for i, id := range some {
			globalIDs[i] = globalID("Order", id)
		}
		var data struct {
			Nodes []*node `json:"nodes"`
		}
		if err := c.ask(ctx, "nodes", variables{"ids": globalIDs}, &data); err != nil {
			return err
		}
		var terms []string
		for i, id := range some {
			if len(data.Nodes) != len(some) || data.Nodes[i] != nil {
				terms = append(terms, fmt.Sprint("id:", id))
			} else if err := take(deletedOrder(platform.ID(fmt.Sprint(id)))); err != nil {
				return err
			}
		}
		if len(terms) == 0 {
			continue
		}
		if err := c.ordersWhere(ctx, strings.Join(terms, " OR "), take); err != nil {
			return err
		}
	}
	return nil
}
