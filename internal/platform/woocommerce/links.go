package woocommerce

import (
	"regexp"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/platform"
)

// wooLinks holds the link of an object of WooCommerce's REST API to itself.
type wooLinks struct{ self string }

// UnmarshalJSON passes over links of another shape, since an order counts without them.
func (l *wooLinks) UnmarshalJSON(value []byte) error {
	var links struct {
		Self []struct {
			Href string `json:"href"`
		} `json:"self"`
	}
	if json.Unmarshal(value, &links) == nil && len(links.Self) > 0 {
		l.self = links.Self[0].Href
	}
	return nil
}

func (l *wooLinks) shop() string {
	if !platform.APIPath.MatchString(l.self) {
		return ""
	}
	return platform.Address(l.self)
}

var refundPath = regexp.MustCompile(`/orders/(\d{1,40})/refunds/`)

// orderID returns the order that a refund's link names, if it does.
func (l *wooLinks) orderID() string {
	if match := refundPath.FindStringSubmatch(l.self); match != nil {
		return match[1]
	}
	return ""
}

// IsProduct reports whether an object of the REST API is a product or a category, by its link to itself.
func IsProduct(text string) bool {
	var object struct {
		Links wooLinks `json:"_links"`
	}
	return platform.Decode([]byte(text), &object) == nil && strings.Contains(object.Links.self, "/wc/v3/products/")
}
