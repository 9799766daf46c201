package hooks

import (
	"context"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/platform"
)

// OtherShopError refuses the orders and products of a second shop, which would replace the first one's of the same ids.
type OtherShopError struct {
	Platform, Address string
	Known             []string
}

func (e *OtherShopError) Error() string {
	return fmt.Sprintf("it is from the shop %q, and this server ranks %q, "+
		"whose orders and products may have the same ids. "+
		"Run a server for each shop or, if the shop has only changed its address, list its addresses in %s.addresses",
		e.Address, e.Known[0], e.Platform)
}

// CheckShop returns an *OtherShopError unless an address is that of this server's shop on a platform.
// That is any in the settings, or else the first that has ever come. An empty address passes.
func (r *Receiver) CheckShop(ctx context.Context, platformName, address string) error {
	if address == "" {
		return nil
	}
	known := r.Settings().WooAddresses
	if platformName == platform.Shopify {
		known = r.Settings().ShopifyAddresses
	}
	if len(known) == 0 {
		first, err := r.service.Catalog.Shops.Claim(ctx, platformName, address)
		if err != nil {
			return err
		}
		known = []string{first}
	}
	if !slices.ContainsFunc(known, func(k string) bool { return platform.Address(k) == platform.Address(address) }) {
		return &OtherShopError{platformName, address, known}
	}
	return nil
}
