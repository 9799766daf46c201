// Package detect tells which platform a JSON object is from, and has that platform read it.
package detect

import (
	"strings"

	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/platform/woocommerce"
)

// Read reads an object that is an order or a refund from a shop's API. It returns no shop's name for any other.
func Read(text string) (shop string, _ *platform.News, _ error) {
	if strings.Contains(text, "line_items") {
		return recogniseOrder(text, true)
	}
	// A folder of the REST API's replies may hold products and categories too.
	if strings.Contains(text, `"_links"`) && woocommerce.IsProduct(text) {
		return "WooCommerce", new(platform.News).Remark(platform.NoOrder), nil
	}
	return "", nil, nil
}

func recogniseOrder(text string, mayBeWrapped bool) (shop string, _ *platform.News, _ error) {
	fields := map[string]jsonfile.Value{}
	if new(jsonfile.Walker).Fields(text, func(name string, value jsonfile.Value) error {
		fields[name] = value
		return nil
	}) != nil {
		return "", nil, nil
	}
	has := func(name string) bool { return fields[name] != "" }
	var read func([]byte) (*platform.News, error)
	switch wrapped := fields["order"] + fields["refund"]; {
	case mayBeWrapped && len(fields) == 1 && strings.HasPrefix(string(wrapped), "{"):
		return recogniseOrder(string(wrapped), false)
	case !has("id"):
		return "", nil, nil
	case has("refund_line_items") && has("order_id"):
		shop = "Shopify"
		read = shopify.ReadRefund
	case has("order_id") || !has("line_items") && !has("total_line_items_price"):
		return "", nil, nil
	case has("financial_status"):
		shop = "Shopify"
		read = shopify.ReadOrder
	case has("date_created_gmt") && has("amount") && !has("status"):
		shop = "WooCommerce"
		read = woocommerce.ReadRefund
	case has("date_created_gmt"):
		shop = "WooCommerce"
		read = woocommerce.ReadOrder
	default:
		return "", nil, nil
	}
	news, err := read([]byte(text))
	return shop, news, err
}
