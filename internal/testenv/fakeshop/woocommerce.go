package fakeshop

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

// WooCommerce serves a Store as version 3 of that REST API does.
type WooCommerce struct {
	*Store
	// HasPlainLinks leaves only ?rest_route=, and DropsAuthorization only keys in the query.
	HasPlainLinks, DropsAuthorization bool
	// Recorded, if not nil, has a real shop's lists by their paths, which are served in place of the Store's.
	Recorded map[string][]object

	// found has the entries of the last list, since filtering a large shop for each page would take too long.
	found    []wooEntry
	foundFor string
}

const wooTime = "2006-01-02T15:04:05"

// wooEntry is an object of a list, with what the list can be filtered by.
type wooEntry struct {
	id                int64
	created, modified time.Time
	isDraft           bool
	object            func() object
}

func wooError(w http.ResponseWriter, status int, code string) {
	reply(w, status, object{"code": code, "message": "", "data": object{"status": status}})
}

func (f *WooCommerce) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	f.locked(func() {
		if f.Intercept == nil || !f.Intercept(w, r, string(body)) {
			f.serve(w, r, body)
		}
	})
}

func (f *WooCommerce) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	query := r.URL.Query()
	path, isAPI := strings.CutPrefix(query.Get("rest_route"), "/wc/v3/")
	if !isAPI && !f.HasPlainLinks {
		path, isAPI = strings.CutPrefix(r.URL.Path, "/wp-json/wc/v3/")
	}
	key, secret, hasHeader := r.BasicAuth()
	if !hasHeader || f.DropsAuthorization {
		key = query.Get("consumer_key")
		secret = query.Get("consumer_secret")
	}
	switch {
	case !isAPI:
		fmt.Fprint(w, "<!doctype html><title>The shop's home page</title>")
	case f.isThrottled():
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	case key != Key || secret != Secret || !strings.Contains(r.RequestURI, "wp-json/wc/"):
		wooError(w, http.StatusUnauthorized, "woocommerce_rest_cannot_view")
	case r.Method == http.MethodGet:
		f.get(w, path, query)
	case f.IsReadOnly:
		wooError(w, http.StatusUnauthorized, "woocommerce_rest_authentication_error")
	case strings.HasPrefix(path, "orders") && path != "orders/batch":
		f.writeOrder(w, r, path, body)
	default:
		f.batch(w, strings.TrimSuffix(path, "/batch"), body)
	}
}

func (f *WooCommerce) get(w http.ResponseWriter, path string, query url.Values) {
	if list, isFixed := wooLists[path]; isFixed {
		reply(w, http.StatusOK, list)
		return
	}
	kind, rest, _ := strings.Cut(path, "/")
	id, err := strconv.ParseInt(rest, 10, 64)
	if err != nil {
		f.list(w, path, query)
		return
	}
	for _, entry := range f.entries(kind) {
		if entry.id == id {
			reply(w, http.StatusOK, withFields(entry.object(), query))
			return
		}
	}
	wooError(w, http.StatusNotFound, "woocommerce_rest_"+map[string]string{"orders": "shop_order", "products": "product"}[kind]+"_invalid_id")
}

func withFields(all object, query url.Values) object {
	if !query.Has("_fields") {
		return all
	}
	some := maps.Clone(all)
	wanted := strings.Split(query.Get("_fields"), ",")
	maps.DeleteFunc(some, func(name string, _ any) bool { return !slices.Contains(wanted, name) })
	return some
}

func (f *WooCommerce) list(w http.ResponseWriter, path string, query url.Values) {
	number := func(name string) int {
		value, _ := strconv.Atoi(query.Get(name))
		return value
	}
	size := cmp.Or(number("per_page"), 10)
	if size > 100 {
		wooError(w, http.StatusBadRequest, "rest_invalid_param")
		return
	}
	entries := f.filtered(path, query)
	start := min(cmp.Or(number("offset"), max(number("page")-1, 0)*size), len(entries))
	page := []object{}
	for _, entry := range entries[start:min(start+size, len(entries))] {
		page = append(page, withFields(entry.object(), query))
	}
	w.Header().Set("X-WP-Total", strconv.Itoa(len(entries)))
	reply(w, http.StatusOK, page)
}

func (f *WooCommerce) filtered(path string, query url.Values) []wooEntry {
	if path == "customers" {
		return f.customers(query.Get("email"))
	}
	if path != "orders" && path != "products" {
		return f.entries(path)
	}
	key := fmt.Sprint(f.edits, path, query["after"], query["before"], query["modified_after"], query["status"],
		query["sku"], query["slug"], query["include"], query["search"])
	if key == f.foundFor {
		return f.found
	}
	limit := func(name string) time.Time {
		at, _ := time.Parse(wooTime, query.Get(name))
		return at
	}
	after, before, modifiedAfter := limit("after"), limit("before"), limit("modified_after")
	isOnlyPublished := query.Get("status") == "publish"
	f.foundFor = key
	f.found = slices.DeleteFunc(f.entries(path), func(e wooEntry) bool {
		return !e.created.After(after) || !before.IsZero() && !e.created.Before(before) ||
			!e.modified.After(modifiedAfter) || e.isDraft && isOnlyPublished || !e.hasFields(query)
	})
	return f.found
}

// customers takes a star at the start for a wildcard, as WordPress does.
func (f *WooCommerce) customers(wanted string) (entries []wooEntry) {
	ending, isPattern := strings.CutPrefix(wanted, "*")
	for address, created := range f.Customers {
		if address == wanted || isPattern && strings.HasSuffix(address, ending) {
			customer := object{"email": address, "date_created_gmt": created.UTC().Format(wooTime)}
			entries = append(entries, wooEntry{object: func() object { return customer }})
		}
	}
	return entries
}

func (f *WooCommerce) entries(path string) (entries []wooEntry) {
	add := func(value object) { entries = append(entries, wooEntry{object: func() object { return value }}) }
	var orderID int64
	_, _ = fmt.Sscanf(path, "orders/%d/refunds", &orderID) // any other path leaves 0
	switch {
	case path == "webhooks":
		for _, hook := range f.Webhooks {
			status := map[bool]string{false: "active", true: "disabled"}[hook.IsDisabled]
			add(object{"id": hook.ID, "name": hook.Name, "status": status, "topic": hook.Topic, "delivery_url": hook.URL})
		}
	case f.Recorded != nil:
		return recordedEntries(f.Recorded[path])
	case path == "orders":
		for _, o := range f.Orders {
			entries = append(entries, wooEntry{id: o.ID, created: o.Created, modified: o.Updated, object: o.asWoo})
		}
	case path == "products":
		for _, p := range f.Products {
			entries = append(entries, wooEntry{id: p.ID, created: p.Created, modified: p.Updated, isDraft: p.IsDraft, object: p.asWoo})
		}
	case path == "products/categories":
		names := map[string]bool{}
		for _, p := range f.Products {
			names[p.Category] = true
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			add(wooTerm(name))
		}
	case f.order(orderID) != nil:
		o := f.order(orderID)
		for _, refund := range o.Refunds {
			line := o.Lines[refund.Line].asWoo(refund.ID, -refund.Units)
			amount := strconv.Itoa(refund.Units * o.Lines[refund.Line].Price)
			add(object{"id": refund.ID, "date_created_gmt": refund.At.UTC().Format(wooTime), "amount": amount, "line_items": []object{line}})
		}
	}
	return entries
}

func recordedEntries(objects []object) (entries []wooEntry) {
	for _, value := range objects {
		created, _ := time.Parse(wooTime, fmt.Sprint(value["date_created_gmt"]))
		modified, _ := time.Parse(wooTime, fmt.Sprint(value["date_modified_gmt"]))
		id, _ := value["id"].(float64)
		entries = append(entries, wooEntry{id: int64(id), created: created, modified: modified, object: func() object { return value }})
	}
	slices.SortFunc(entries, func(a, b wooEntry) int { return cmp.Compare(a.id, b.id) })
	return entries
}

func wooTerm(name string) object {
	return object{"id": crc32.ChecksumIEEE([]byte(name)), "name": html.EscapeString(name), "slug": strings.ToLower(name), "parent": 0}
}

func wooTerms(names ...string) []object {
	terms := []object{}
	for _, name := range names {
		if name != "" {
			terms = append(terms, wooTerm(name))
		}
	}
	return terms
}

func (p *Product) asWoo() object {
	return object{
		"id": p.ID, "type": "simple", "name": html.EscapeString(p.Title), "slug": p.Handle, "sku": p.SKU,
		"status":           map[bool]string{false: "publish", true: "draft"}[p.IsDraft],
		"stock_status":     map[bool]string{false: "instock", true: "outofstock"}[p.IsSoldOut],
		"date_created_gmt": p.Created.UTC().Format(wooTime), "date_modified_gmt": p.Updated.UTC().Format(wooTime),
		"categories": wooTerms(p.Category), "brands": wooTerms(p.Brand), "tags": wooTerms(p.Tags...),
		"catalog_visibility": "visible", "menu_order": p.MenuOrder,
		"price": p.Price, "manage_stock": p.Stock != nil, "stock_quantity": p.Stock,
	}
}

func (l Line) asWoo(id int64, units int) object {
	return object{
		"id": id, "product_id": l.Product.ID, "name": l.Product.Title, "sku": l.Product.SKU,
		"quantity": units, "total": strconv.Itoa(units * l.Price),
	}
}

func (o *Order) asWoo() object {
	lines := []object{}
	for i, l := range o.Lines {
		lines = append(lines, l.asWoo(o.lineID(i), l.Units))
	}
	refunds := []object{}
	for _, refund := range o.Refunds {
		refunds = append(refunds, object{"id": refund.ID})
	}
	all := object{
		"id": o.ID, "status": map[bool]string{false: "completed", true: "cancelled"}[o.IsCancelled], "currency": "USD",
		"date_created_gmt": o.Created.UTC().Format(wooTime), "date_modified_gmt": o.Updated.UTC().Format(wooTime),
		"created_via": o.Channel, "billing": object{"email": o.Email, "country": "US"}, "line_items": lines, "refunds": refunds,
	}
	if o.Checkout != nil {
		o.Checkout.addToWoo(all)
	}
	return all
}

// wooChange has the fields of a product or a webhook that can be written.
type wooChange struct {
	ID        json.Number `json:"id"`
	MenuOrder *int        `json:"menu_order"`
	Meta      []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"meta_data"`
	Name   string `json:"name"`
	Topic  string `json:"topic"`
	URL    string `json:"delivery_url"`
	Secret string `json:"secret"`
	Status string `json:"status"`
}

func (f *WooCommerce) batch(w http.ResponseWriter, kind string, body []byte) {
	var changes struct {
		Create, Update []wooChange
		Delete         []json.Number
	}
	if json.Unmarshal(body, &changes) != nil || len(changes.Create)+len(changes.Update) > 100 {
		wooError(w, http.StatusRequestEntityTooLarge, "woocommerce_rest_request_entity_too_large")
		return
	}
	f.edits++
	for _, c := range changes.Create {
		f.Webhooks = append(f.Webhooks, &Webhook{ID: f.NewID(), Name: c.Name, Topic: c.Topic, URL: c.URL, Secret: c.Secret})
	}
	f.Webhooks = slices.DeleteFunc(f.Webhooks, func(hook *Webhook) bool {
		return slices.Contains(changes.Delete, json.Number(fmt.Sprint(hook.ID)))
	})
	results := []object{}
	for _, c := range changes.Update {
		id, _ := c.ID.Int64()
		result := object{"id": id}
		if kind == "webhooks" {
			hook := f.Webhooks[slices.IndexFunc(f.Webhooks, func(hook *Webhook) bool { return hook.ID == id })]
			hook.IsDisabled = c.Status != "active"
			hook.Secret = cmp.Or(c.Secret, hook.Secret)
		} else if p := f.product(id); p != nil {
			f.updateProduct(p, c)
		} else {
			result["error"] = object{"code": "woocommerce_rest_product_invalid_id"}
		}
		results = append(results, result)
	}
	reply(w, http.StatusOK, object{"update": results})
}

func (f *WooCommerce) updateProduct(p *Product, c wooChange) {
	if c.MenuOrder != nil {
		p.MenuOrder = *c.MenuOrder
	}
	for _, meta := range c.Meta {
		p.setMeta(meta.Key, meta.Value)
	}
	p.Updated = f.Now()
	f.Writes++
	f.send("product.updated", p.asWoo())
}

func (f *WooCommerce) send(topic string, value object) {
	f.notify(topic, value, "X-WC-Webhook-Signature", http.Header{"X-Wc-Webhook-Topic": {topic}})
}

// SendOrder sends an order's webhook. It must be called within Edit.
func (f *WooCommerce) SendOrder(o *Order) { f.send("order.updated", o.asWoo()) }

// Shown returns the published products in the shop's own order. It must be called within Edit.
func (f *WooCommerce) Shown() []*Product {
	products := slices.DeleteFunc(slices.Clone(f.Products), func(p *Product) bool { return p.IsDraft })
	slices.SortFunc(products, func(a, b *Product) int {
		return cmp.Or(cmp.Compare(a.MenuOrder, b.MenuOrder), strings.Compare(a.Title, b.Title))
	})
	return products
}
