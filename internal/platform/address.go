package platform

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// The platforms, as their hooks and their settings are named.
const (
	Shopify     = "shopify"
	WooCommerce = "woocommerce"
)

const maxAddressBytes = 256

// APIPath is where a shop's address ends in a link of WordPress's API, with any kind of permalinks.
var APIPath = regexp.MustCompile(`(/index\.php)?(/wp-json/|/?\?).*`)

// Address returns the name that tells a shop from others: its host, with its folder if it has one.
func Address(link string) string {
	link = strings.ToLower(strings.TrimSpace(link))
	link = strings.TrimPrefix(strings.TrimPrefix(link, "https://"), "http://")
	link = APIPath.ReplaceAllString(link, "")
	link = strings.TrimRight(strings.TrimPrefix(link, "www."), "/")
	return strings.ToValidUTF8(link[:min(len(link), maxAddressBytes)], "")
}

// OneShop checks that some files are all of one WooCommerce shop, since every such shop counts its orders and products
// from 1.
// It is safe for concurrent use, and the zero value has seen no shop.
type OneShop struct {
	mutex   sync.Mutex
	address string
}

// Check notes a shop's address, and refuses a second one.
func (o *OneShop) Check(address string) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.address == "" {
		o.address = address
	}
	if address != o.address {
		return fmt.Errorf("this is from the shop %q, and other orders are from %q, "+
			"which has the same numbers for other orders and products. "+
			"Give each shop's files by themselves or, if the shop has only moved, fetch them all from its new address",
			address, o.address)
	}
	return nil
}

// Address returns that of the shop, or "" if none was named.
func (o *OneShop) Address() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.address
}
