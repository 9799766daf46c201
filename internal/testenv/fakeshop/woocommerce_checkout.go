package fakeshop

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	json "github.com/go-json-experiment/json/v1"
)

// wooLists are those that never change. The shop sells to two of its three countries, and ships to one.
var wooLists = map[string][]object{
	"settings/general": {
		{"id": "woocommerce_currency", "value": "USD"},
		{"id": "woocommerce_allowed_countries", "value": "all_except"},
		{"id": "woocommerce_all_except_countries", "value": []string{"FR"}},
		{"id": "woocommerce_specific_allowed_countries", "value": ""},
	},
	"shipping/zones":             {{"id": 0, "name": "Elsewhere"}, {"id": 1, "name": "Manhattan"}, {"id": 2, "name": "USA"}},
	"shipping/zones/1/locations": {{"type": "state", "code": "US:NY"}, {"type": "postcode", "code": "10001...10282"}},
	"shipping/zones/1/methods":   {wooMethod("flat_rate", "cost", "9"), wooMethod("free_shipping", "requires", "")},
	"shipping/zones/2/locations": {{"type": "country", "code": "US"}},
	"shipping/zones/2/methods": {
		wooMethod("local_pickup", "cost", ""), wooMethod("free_shipping", "requires", "coupon"),
		wooMethod("flat_rate", "cost", "4 + 2.50 * [qty]"),
	},
	"data/countries": {
		{"code": "DE", "name": "Germany", "states": []object{}},
		{"code": "FR", "name": "France", "states": []object{}},
		{"code": "US", "name": "United States (US)", "states": []object{{"code": "NY", "name": "New York"}}},
	},
}

func wooMethod(kind, setting, value string) object {
	return object{"method_id": kind, "title": kind, "enabled": true, "settings": object{setting: object{"value": value}}}
}

// hasFields applies the filters of a list that need the whole entry.
func (e wooEntry) hasFields(query url.Values) bool {
	for parameter, field := range map[string]string{"sku": "sku", "slug": "slug", "include": "id", "status": "status"} {
		wanted := query.Get(parameter)
		if wanted == "" || wanted == "any" || wanted == "publish" {
			continue
		}
		if !slices.Contains(strings.Split(wanted, ","), fmt.Sprint(e.object()[field])) {
			return false
		}
	}
	return !query.Has("search") || strings.Contains(fmt.Sprint(e.object()["name"]), query.Get("search"))
}

func (c *Checkout) wooStatus() string {
	switch {
	case c.Refunds > 0:
		return "refunded"
	case c.Order.IsCancelled:
		return "cancelled"
	case c.Method == "":
		return "pending"
	case c.Method == Transfer:
		return "on-hold"
	}
	return "processing"
}

// addToWoo adds what a checkout knows to its order's JSON.
func (c *Checkout) addToWoo(o object) {
	var meta []object
	for key, value := range c.meta {
		meta = append(meta, object{"key": key, "value": value})
	}
	o["status"] = c.wooStatus()
	o["meta_data"] = meta
	o["payment_url"] = c.Link
	o["payment_method"] = c.Method
	o["total"] = strconv.Itoa(c.Order.Lines[0].Units * c.Order.Lines[0].Price)
	if !c.PaidAt.IsZero() {
		o["date_paid_gmt"] = c.PaidAt.UTC().Format(wooTime)
	}
	line := o["line_items"].([]object)[0]
	units := strconv.Itoa(c.Order.Lines[0].Units)
	if c.Method != "" && !c.IsRestocked {
		line["meta_data"] = []object{{"key": "_reduced_stock", "value": units}}
	} else if c.IsRestocked && !c.Order.IsCancelled {
		line["meta_data"] = []object{
			{"key": "_reduced_stock", "value": "0"}, {"key": "_restock_refunded_items", "value": units},
		}
	}
}

// writeOrder makes an order, changes one, or refunds one.
func (f *WooCommerce) writeOrder(w http.ResponseWriter, r *http.Request, path string, body []byte) {
	var sent object
	if json.Unmarshal(body, &sent) != nil {
		wooError(w, http.StatusBadRequest, "rest_invalid_json")
		return
	}
	id, action, _ := strings.Cut(strings.TrimPrefix(path, "orders/"), "/")
	o := f.order(numberOf(id))
	status := http.StatusCreated
	switch {
	case path == "orders":
		o = f.createOrder(r.Host, sent)
	case o == nil:
		wooError(w, http.StatusBadRequest, "woocommerce_rest_shop_order_invalid_id")
		return
	case action == "refunds" && (o.Checkout.Method != Card || o.Checkout.Refunds > 0):
		wooError(w, http.StatusInternalServerError, "woocommerce_rest_cannot_create_order_refund")
		return
	case action == "refunds":
		f.Refund(o.Checkout, false)
	default:
		status = http.StatusOK
		f.setStatus(o.Checkout, sent["status"])
	}
	fields, _ := sent["meta_data"].([]any)
	for _, field := range fields {
		o.Checkout.meta[field.(object)["key"].(string)] = field.(object)["value"].(string)
	}
	o.Checkout.HoldID = o.Checkout.meta["brisk_hold"]
	f.touch(o)
	f.SendOrder(o)
	reply(w, status, o.asWoo())
}

func (f *WooCommerce) createOrder(host string, sent object) *Order {
	line := sent["line_items"].([]any)[0].(object)
	p := f.product(numberOf(line["product_id"]))
	c := f.addCheckout(Line{Product: p, Units: int(numberOf(line["quantity"])), Price: 10}, "", sent)
	f.place(c)
	c.Link = fmt.Sprintf("http://%s/checkout/order-pay/%d", host, c.ID)
	return c.Order
}

// setStatus cancels a paid order as readily as an unpaid one.
func (f *WooCommerce) setStatus(c *Checkout, status any) {
	switch status {
	case "cancelled":
		f.Cancel(c)
	case "processing", "on-hold":
		c.Order.IsCancelled = false
		c.IsRestocked = false
	}
	// WooCommerce takes a bank transfer for paid once its order is being processed.
	if status == "processing" && c.Method == Transfer {
		f.Pay(c, Voucher)
	}
}
