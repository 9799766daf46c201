package fakeshop

import (
	"net/http"
	"slices"
	"strings"
)

func (f *Shopify) mutations() object {
	return object{
		"bulkOperationRunQuery":     f.startBulk,
		"webhookSubscriptionCreate": f.createWebhook,
		"webhookSubscriptionDelete": f.deleteWebhook,
		"collectionUpdate":          f.updateCollection,
		"collectionReorderProducts": f.reorder,
		"draftOrderCreate":          f.createDraft,
		"draftOrderDelete":          f.deleteDraft,
		"orderCancel":               f.cancelOrder,
		"metafieldsSet":             f.writeMetafields,
		"metafieldsDelete":          f.writeMetafields,
	}
}

func result(userErrors ...string) object {
	var faults []object
	for _, message := range userErrors {
		faults = append(faults, object{"message": message})
	}
	return object{"job": nil, "userErrors": faults}
}

func (f *Shopify) createWebhook(arguments object) any {
	hook := &Webhook{
		ID: f.NewID(), Topic: arguments["topic"].(string), URL: arguments["webhookSubscription"].(object)["uri"].(string),
		Secret: Secret,
	}
	if slices.ContainsFunc(f.Webhooks, func(other *Webhook) bool { return other.Topic == hook.Topic && other.URL == hook.URL }) {
		return result("Address for this topic has already been taken")
	}
	f.Webhooks = append(f.Webhooks, hook)
	return result()
}

func (f *Shopify) deleteWebhook(arguments object) any {
	f.Webhooks = slices.DeleteFunc(f.Webhooks, func(hook *Webhook) bool { return hook.ID == numberOf(arguments["id"]) })
	return result()
}

func (f *Shopify) updateCollection(arguments object) any {
	f.needs("write_products")
	input := arguments["collection"].(object)
	f.Collections[numberOf(input["id"])].SortOrder = input["sortOrder"].(string)
	return result()
}

func (f *Shopify) reorder(arguments object) any {
	f.needs("write_products")
	c := f.Collections[numberOf(arguments["id"])]
	moves := arguments["moves"].([]any)
	if c.SortOrder != "MANUAL" || len(moves) > 250 {
		return result("Can't reorder products unless the collection is manually sorted, or more than 250 at once")
	}
	f.jobs = append(f.jobs, &job{work: func() {
		for _, move := range moves {
			p := f.product(numberOf(move.(object)["id"]))
			c.Products = slices.DeleteFunc(c.Products, func(other *Product) bool { return other == p })
			position := min(int(numberOf(move.(object)["newPosition"].(string))), len(c.Products))
			c.Products = slices.Insert(c.Products, position, p)
			f.Writes++
		}
	}})
	started := result()
	started["job"] = object{"id": gid("Job", len(f.jobs)-1)}
	return started
}

// writeMetafields deletes those that come without a value.
func (f *Shopify) writeMetafields(arguments object) any {
	f.needs("write_products")
	fields := arguments["metafields"].([]any)
	isOwnerless := func(field any) bool { return f.product(numberOf(field.(object)["ownerId"])) == nil }
	if len(fields) > 25 || slices.ContainsFunc(fields, isOwnerless) {
		return result("Owner does not exist, or there are more than 25 metafields")
	}
	for _, each := range fields {
		field := each.(object)
		p := f.product(numberOf(field["ownerId"]))
		value, _ := field["value"].(string)
		p.setMeta(field["namespace"].(string)+"."+field["key"].(string), value)
		p.Updated = f.Now()
		f.Writes++
		f.send("PRODUCTS_UPDATE", "products/update", object{
			"id": p.ID, "handle": p.Handle, "title": p.Title, "status": "active", "updated_at": dateTime(p.Updated),
			"published_at": dateTime(p.Created), "product_type": p.Category, "vendor": p.Brand, "tags": strings.Join(p.Tags, ", "),
			"variants": []object{{"id": p.variantID(), "sku": p.SKU, "inventory_quantity": map[bool]int{false: 9}[p.IsSoldOut]}},
		})
	}
	return result()
}

func (f *Shopify) send(topic, header string, value object) {
	f.notify(topic, value, "X-Shopify-Hmac-SHA256", http.Header{"X-Shopify-Topic": {header}, "X-Shopify-Shop-Domain": {ShopifyDomain}})
}

// SendOrder sends an order's webhook. It must be called within Edit.
func (f *Shopify) SendOrder(o *Order) { f.send("ORDERS_UPDATED", "orders/updated", o.asWebhook()) }
