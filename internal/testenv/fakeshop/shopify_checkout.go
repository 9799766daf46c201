package fakeshop

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var searchPhrase = regexp.MustCompile(`(\w+):("(?:[^"\\]|\\.)*")`)

// phrases takes the terms such as sku:"a b" out of a query, and returns their values.
func phrases(arguments object) (values []string, rest string) {
	query, _ := arguments["query"].(string)
	for _, match := range searchPhrase.FindAllStringSubmatch(query, -1) {
		value, _ := strconv.Unquote(match[2])
		values = append(values, value)
	}
	return values, searchPhrase.ReplaceAllString(query, "")
}

// variants matches a SKU by its beginning, since Shopify's search is not exact either.
func (f *Shopify) variants(arguments object) any {
	skus, rest := phrases(arguments)
	found := slices.DeleteFunc(slices.Clone(f.Products), func(p *Product) bool {
		begins := func(sku string) bool { return strings.HasPrefix(p.SKU, sku) }
		return !slices.ContainsFunc(skus, begins) && rest != fmt.Sprint("product_id:", p.ID)
	})
	return connectionOf(found, func(p *Product) object {
		quantity := 0
		if p.Stock != nil {
			quantity = *p.Stock
		}
		return object{
			"id": gid("ProductVariant", p.variantID()), "sku": p.SKU, "title": "Default Title", "price": p.Price,
			"inventoryQuantity": quantity, "inventoryPolicy": "DENY", "inventoryItem": object{"tracked": p.Stock != nil},
			"product": p.node(),
		}
	})
}

func (f *Shopify) createDraft(arguments object) any {
	f.needs("write_draft_orders")
	input := arguments["input"].(object)
	line := input["lineItems"].([]any)[0].(object)
	p := f.product(numberOf(line["variantId"]) - (&Product{}).variantID())
	c := f.addCheckout(Line{Product: p, Units: int(numberOf(line["quantity"])), Price: 10}, "", input)
	c.Link = fmt.Sprintf("http://%s/invoices/%d", f.host, c.ID)
	for _, each := range input["tags"].([]any) {
		tag := each.(string)
		if len(tag) > 40 {
			panic(refusal("Title Tag exceeds the maximum length of 40 characters"))
		}
		c.Order.Tags = append(c.Order.Tags, tag)
		c.HoldID = strings.TrimPrefix(tag, "brisk-")
	}
	made := result()
	made["draftOrder"] = c.draftNode()
	return made
}

func (c *Checkout) draftNode() object {
	var placed object
	if c.Order.ID != 0 {
		placed = object{"id": gid("Order", c.Order.ID)}
	}
	return object{
		"id": gid("DraftOrder", c.ID), "invoiceUrl": c.Link, "createdAt": dateTime(c.Order.Created), "tags": c.Order.Tags,
		"order": placed,
	}
}

func (f *Shopify) findDraft(id any) *Checkout {
	for _, c := range f.Checkouts {
		if c.ID == numberOf(id) && !c.IsWithdrawn {
			return c
		}
	}
	return nil
}

func (f *Shopify) draft(arguments object) any {
	if c := f.findDraft(arguments["id"]); c != nil {
		return c.draftNode()
	}
	return nil
}

func (f *Shopify) drafts(arguments object) any {
	tags, _ := phrases(arguments)
	return connectionOf(slices.DeleteFunc(slices.Clone(f.Checkouts), func(c *Checkout) bool {
		return c.IsWithdrawn || !slices.Contains(c.Order.Tags, tags[0])
	}), (*Checkout).draftNode)
}

// deleteDraft also deletes one that has been paid, and leaves its order.
func (f *Shopify) deleteDraft(arguments object) any {
	f.needs("write_draft_orders")
	c := f.findDraft(arguments["input"].(object)["id"])
	if c == nil {
		return result("Draft order not found")
	}
	c.IsWithdrawn = true
	return result()
}

func (f *Shopify) orderByID(arguments object) any {
	o := f.order(numberOf(arguments["id"]))
	if o == nil {
		return nil
	}
	c := o.Checkout
	node := f.orderNode(o)
	node["transactions"] = []object{{"kind": "SALE", "status": "SUCCESS", "manualPaymentGateway": c.Method != Card}}
	line := object{"quantity": o.Lines[0].Units, "restocked": c.IsRestocked}
	node["refunds"] = []object{{"refundLineItems": connection{length: 1, node: func(int) object { return line }}}}
	return node
}

// cancelOrder writes down a refund that is asked for, whether or not the gateway can send money back.
func (f *Shopify) cancelOrder(arguments object) any {
	f.needs("write_orders")
	o := f.order(numberOf(arguments["orderId"]))
	if o.IsCancelled {
		return object{"job": nil, "orderCancelUserErrors": []object{{"message": "The order is cancelled"}}}
	}
	f.Cancel(o.Checkout)
	if arguments["refundMethod"].(object)["originalPaymentMethodsRefund"] == true && !o.Checkout.PaidAt.IsZero() {
		f.Refund(o.Checkout, true)
	}
	f.jobs = append(f.jobs, &job{work: func() { f.SendOrder(o) }})
	return object{"job": object{"id": gid("Job", len(f.jobs)-1)}, "orderCancelUserErrors": []object{}}
}
