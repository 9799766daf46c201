package fakeshop

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (f *Shopify) scopes() []string {
	all := []string{"read_orders", "read_all_orders", "read_customers", "read_products"}
	if !f.IsReadOnly {
		all = append(all[:len(all)-1], "write_products", "write_draft_orders", "write_orders")
	}
	return slices.DeleteFunc(all, func(scope string) bool {
		// An app that may write may also read.
		return slices.Contains(f.Lacks, scope) || slices.Contains(f.Lacks, strings.Replace(scope, "write_", "read_", 1))
	})
}

func (f *Shopify) needs(scope string) {
	if !slices.Contains(f.scopes(), scope) {
		panic(refusal("Access denied. Required access: " + scope))
	}
}

func (f *Shopify) queries() object {
	var scopes []object
	for _, scope := range f.scopes() {
		scopes = append(scopes, object{"handle": scope})
	}
	return object{
		"shop":                   object{"myshopifyDomain": ShopifyDomain, "currencyCode": "USD"},
		"currentAppInstallation": object{"accessScopes": scopes},
		"bulkOperation":          f.bulkStatus,
		"job":                    f.jobStatus,
		"orders":                 f.orders,
		"products":               f.products,
		"collections":            f.collections,
		"collectionByIdentifier": f.collectionByIdentifier,
		"productByIdentifier":    f.productByIdentifier,
		"customerByIdentifier":   f.customerByIdentifier,
		"productVariants":        f.variants,
		"draftOrder":             f.draft,
		"draftOrders":            f.drafts,
		"order":                  f.orderByID,
		"refund":                 f.refund,
		"nodes":                  f.nodes,
		"webhookSubscriptions": connectionOf(f.Webhooks, func(hook *Webhook) object {
			return object{"id": gid("WebhookSubscription", hook.ID), "topic": hook.Topic, "uri": hook.URL}
		}),
	}
}

// search returns the test of a query of terms that are joined by AND, or of ids that are joined by OR.
func search(arguments object) func(id int64, created, updated time.Time) bool {
	_, query := phrases(arguments)
	limits := map[string]time.Time{}
	var ids []int64
	for term := range strings.FieldsSeq(query) {
		name, value, _ := strings.Cut(term, "'")
		at, err := time.Parse(time.RFC3339, strings.TrimSuffix(value, "'"))
		switch id, isID := strings.CutPrefix(term, "id:"); {
		case isID:
			ids = append(ids, numberOf(id))
		case err == nil && slices.Contains([]string{"created_at:>=", "created_at:<=", "updated_at:>="}, name):
			limits[name] = at
		case term != "AND" && term != "OR":
			panic(refusal("the fake cannot search for " + term))
		}
	}
	from, to, changed := limits["created_at:>="], limits["created_at:<="], limits["updated_at:>="]
	return func(id int64, created, updated time.Time) bool {
		return (ids == nil || slices.Contains(ids, id)) && !created.Before(from) && (to.IsZero() || !created.After(to)) &&
			!updated.Before(changed)
	}
}

func (f *Shopify) orders(arguments object) any {
	f.needs("read_orders")
	matches := search(arguments)
	tags, _ := phrases(arguments)
	var oldest time.Time
	if slices.Contains(f.Lacks, "read_all_orders") {
		oldest = f.Now().AddDate(0, 0, -60)
	}
	return connectionOf(slices.DeleteFunc(slices.Clone(f.Orders), func(o *Order) bool {
		return !matches(o.ID, o.Created, o.Updated) || o.Created.Before(oldest) ||
			tags != nil && !slices.Contains(o.Tags, tags[0])
	}), f.orderNode)
}

func (f *Shopify) products(arguments object) any {
	matches := search(arguments)
	words, _ := phrases(arguments)
	return connectionOf(slices.DeleteFunc(slices.Clone(f.Products), func(p *Product) bool {
		return !matches(p.ID, p.Created, p.Updated) || words != nil && !strings.Contains(p.Title, words[0])
	}), (*Product).node)
}

func (f *Shopify) collections(arguments object) any {
	return connectionOf(slices.DeleteFunc(slices.Clone(f.Collections), func(c *Collection) bool {
		return c.IsUnpublished && arguments["query"] == "published_status:published"
	}), f.collectionNode)
}

func (f *Shopify) collectionByIdentifier(arguments object) any {
	identifier := arguments["identifier"].(object)
	for i, c := range f.Collections {
		if identifier["handle"] == c.Handle || identifier["id"] == gid("Collection", i) {
			return f.collectionNode(c)
		}
	}
	return nil
}

func (f *Shopify) productByIdentifier(arguments object) any {
	identifier := arguments["identifier"].(object)
	for _, p := range f.Products {
		if identifier["handle"] == p.Handle || identifier["id"] == gid("Product", p.ID) {
			return p.node()
		}
	}
	return nil
}

func (f *Shopify) customerByIdentifier(arguments object) any {
	f.needs("read_customers")
	created, isKnown := f.Customers[arguments["identifier"].(object)["emailAddress"].(string)]
	if !isKnown {
		return nil
	}
	return object{"createdAt": dateTime(created)}
}

func (f *Shopify) nodes(arguments object) any {
	var nodes []object
	for _, id := range arguments["ids"].([]any) {
		var node object
		if f.order(numberOf(id)) != nil {
			node = object{"id": id}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// refundNumber has the order's id in it, so that a refund is found without a scan.
func (o *Order) refundNumber(index int) int64 { return o.lineID(index) }

func (f *Shopify) refund(arguments object) any {
	number := numberOf(arguments["id"])
	o := f.order(number / 100)
	refund := o.Refunds[number%100]
	line := object{
		"quantity": refund.Units, "lineItem": object{"id": gid("LineItem", o.lineID(refund.Line))},
		"subtotalSet": money(refund.Units * o.Lines[refund.Line].Price), "totalTaxSet": money(0),
	}
	return object{
		"refundLineItems":  connection{length: 1, node: func(int) object { return line }},
		"orderAdjustments": connection{},
	}
}

func money(amount int) object {
	return object{"shopMoney": object{"amount": strconv.Itoa(amount) + ".0"}}
}

func dateTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// variantID is past any other id of a store.
func (p *Product) variantID() int64 { return p.ID + 1<<54 }

func (p *Product) node() object {
	variant := object{"id": gid("ProductVariant", p.variantID()), "sku": p.SKU, "availableForSale": !p.IsSoldOut}
	return object{
		"id": gid("Product", p.ID), "handle": p.Handle, "title": p.Title, "productType": p.Category, "vendor": p.Brand,
		"status": map[bool]string{false: "ACTIVE", true: "DRAFT"}[p.IsDraft], "tags": append([]string{}, p.Tags...),
		"updatedAt": dateTime(p.Updated), "publishedAt": dateTime(p.Created), "category": nil, "featuredMedia": nil,
		"variants": connection{length: 1, node: func(int) object { return variant }},
	}
}

// Shown returns the products in the order in which the shop shows them.
func (c *Collection) Shown() []*Product {
	products := slices.Clone(c.Products)
	if c.SortOrder != "MANUAL" {
		slices.SortFunc(products, func(a, b *Product) int { return strings.Compare(a.Title, b.Title) })
	}
	return products
}

func (f *Shopify) collectionNode(c *Collection) object {
	return object{
		"id": gid("Collection", slices.Index(f.Collections, c)), "handle": c.Handle, "title": c.Title,
		"sortOrder": c.SortOrder, "products": connectionOf(c.Shown(), (*Product).node),
	}
}

func (o *Order) financialStatus() string {
	switch c := o.Checkout; {
	case c != nil && c.Refunds > 0:
		return "REFUNDED"
	case c != nil && c.PaidAt.IsZero():
		return "PENDING"
	case len(o.Refunds) > 0:
		return "PARTIALLY_REFUNDED"
	}
	return "PAID"
}

func (o *Order) cancelledAt() any {
	if !o.IsCancelled {
		return nil
	}
	return dateTime(o.Updated)
}

func (f *Shopify) orderNode(o *Order) object {
	var refunds []object
	for i, refund := range o.Refunds {
		at := dateTime(refund.At)
		refunds = append(refunds, object{"id": gid("Refund", o.refundNumber(i)), "createdAt": at, "processedAt": at})
	}
	address := object{"countryCodeV2": "US"}
	return object{
		"id": gid("Order", o.ID), "createdAt": dateTime(o.Created), "processedAt": dateTime(o.Created),
		"updatedAt": dateTime(o.Updated), "cancelledAt": o.cancelledAt(), "displayFinancialStatus": o.financialStatus(),
		"test": false, "taxesIncluded": false, "currencyCode": "USD", "email": o.Email, "customer": nil,
		"sourceName": o.Channel, "tags": append([]string{}, o.Tags...), "totalDiscountsSet": money(0),
		"subtotalPriceSet": nil, "shippingAddress": address, "billingAddress": address, "refunds": refunds,
		"lineItems": connection{length: len(o.Lines), node: func(i int) object { return f.lineNode(o, i) }},
	}
}

func (f *Shopify) lineNode(o *Order, index int) object {
	l := o.Lines[index]
	left := l.Units
	for _, refund := range o.Refunds {
		if refund.Line == index {
			left -= refund.Units
		}
	}
	var product, variant object
	if f.product(l.Product.ID) != nil {
		product = object{"id": gid("Product", l.Product.ID)}
		variant = object{"id": gid("ProductVariant", l.Product.variantID())}
	}
	return object{
		"id": gid("LineItem", o.lineID(index)), "sku": l.Product.SKU, "name": l.Product.Title, "isGiftCard": false,
		"quantity": l.Units, "currentQuantity": left, "product": product, "variant": variant,
		"originalUnitPriceSet": money(l.Price), "totalDiscountSet": money(0),
		"discountAllocations": []object{}, "taxLines": []object{}, "lineItemGroup": nil,
	}
}

// asWebhook writes the order as Shopify's REST API and its webhooks do.
func (o *Order) asWebhook() object {
	var lines, refunds []object
	for i, l := range o.Lines {
		lines = append(lines, object{
			"id": o.lineID(i), "product_id": l.Product.ID, "variant_id": l.Product.variantID(), "sku": l.Product.SKU,
			"name": l.Product.Title, "quantity": l.Units, "price": fmt.Sprint(l.Price),
		})
	}
	for i, refund := range o.Refunds {
		back := object{
			"line_item_id": o.lineID(refund.Line), "quantity": refund.Units, "subtotal": refund.Units * o.Lines[refund.Line].Price,
		}
		refunds = append(refunds, object{"id": o.refundNumber(i), "created_at": dateTime(refund.At), "refund_line_items": []object{back}})
	}
	return object{
		"id": o.ID, "created_at": dateTime(o.Created), "updated_at": dateTime(o.Updated), "cancelled_at": o.cancelledAt(),
		"financial_status": strings.ToLower(o.financialStatus()), "currency": "USD", "email": o.Email,
		"source_name": o.Channel, "tags": strings.Join(o.Tags, ", "), "shipping_address": object{"country_code": "US"},
		"line_items": lines, "refunds": refunds,
	}
}
