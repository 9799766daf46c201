package platform

import (
	"strings"

	"github.com/brisk/brisk/internal/input/jsonfile"
)

// Recognise reads an object that is an order or a refund from a shop's API. It returns no shop's name for any other.
func Recognise(text string) (shop string, _ *News, _ error) {
	if strings.Contains(text, "line_items") {
		return recognise(text, true)
	}
	// A folder of the REST API's replies may hold products and categories too.
	if strings.Contains(text, `"_links"`) && isWooProduct(text) {
		return "WooCommerce", new(News).remark(NoOrder), nil
	}
	return "", nil, nil
}

func isWooProduct(text string) bool {
	var object struct {
		Links wooLinks `json:"_links"`
	}
	return decode([]byte(text), &object) == nil && strings.Contains(object.Links.self, "/wc/v3/products/")
}

func recognise(text string, mayBeWrapped bool) (shop string, _ *News, _ error) {
	fields := map[string]jsonfile.Value{}
	if new(jsonfile.Walker).Fields(text, func(name string, value jsonfile.Value) error { fields[name] = value; return nil }) != nil {
		return "", nil, nil
	}
	has := func(name string) bool { return fields[name] != "" }
	var read func([]byte) (*News, error)
	switch wrapped := fields["order"] + fields["refund"]; {
	case mayBeWrapped && len(fields) == 1 && strings.HasPrefix(string(wrapped), "{"):
		return recognise(string(wrapped), false)
	case !has("id"):
		return "", nil, nil
	case has("refund_line_items") && has("order_id"):
		shop, read = "Shopify", ShopifyRefund
	case has("order_id") || !has("line_items") && !has("total_line_items_price"):
		return "", nil, nil
	case has("financial_status"):
		shop, read = "Shopify", ShopifyOrder
	case has("date_created_gmt") && has("amount") && !has("status"):
		shop, read = "WooCommerce", readWooRefund
	case has("date_created_gmt"):
		shop, read = "WooCommerce", WooOrder
	default:
		return "", nil, nil
	}
	news, err := read([]byte(text))
	return shop, news, err
}
