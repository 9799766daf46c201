package shopify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/platform"
)

const advice = "add that to the app's scopes, release the new version, and approve it in the shop"

type installation struct {
	Scopes []struct {
		Handle string `json:"handle"`
	} `json:"accessScopes"`
}

func (i *installation) scopes() (handles []string) {
	for _, scope := range i.Scopes {
		handles = append(handles, scope.Handle)
	}
	return handles
}

// Check returns what the app may do, or an error if it may not read.
func (c *Client) Check(ctx context.Context) (platform.Access, error) {
	var data struct {
		Shop struct {
			Domain string `json:"myshopifyDomain"`
		} `json:"shop"`
		App installation `json:"currentAppInstallation"`
	}
	if err := c.ask(ctx, "access", nil, &data); err != nil {
		return platform.Access{}, err
	}
	c.scopes = data.App.scopes()
	if missing := slices.DeleteFunc([]string{"read_orders", "read_products"}, c.may); len(missing) > 0 {
		return platform.Access{}, fmt.Errorf("the app lacks %s; %s", strings.Join(missing, " and "), advice)
	}
	access := platform.Access{Address: platform.Address(data.Shop.Domain)}
	if !c.may("write_products") {
		access.ReadOnly = "the app lacks write_products; " + advice
	}
	if !c.may("read_all_orders") {
		access.Warnings = append(access.Warnings,
			"the app lacks read_all_orders, so Shopify gives only the orders of the last 60 days")
	}
	if !c.may("read_customers") {
		access.Warnings = append(access.Warnings,
			"the app lacks read_customers, so each order without an e-mail address counts as another buyer's")
	}
	return access, nil
}

// CheckCheckout returns whether the app may make draft orders, and cancel the orders that are paid too late.
func (c *Client) CheckCheckout(ctx context.Context) (platform.CheckoutAccess, error) {
	var data struct {
		Shop struct {
			Currency string `json:"currencyCode"`
		} `json:"shop"`
		App installation `json:"currentAppInstallation"`
	}
	// A token has the scopes of the time when it was granted, and the owner may just have added some.
	c.dropToken()
	if err := c.ask(ctx, "checkout_access", nil, &data); err != nil {
		return platform.CheckoutAccess{}, err
	}
	access := platform.CheckoutAccess{Currency: data.Shop.Currency}
	isGranted := func(scope string) bool { return slices.Contains(data.App.scopes(), scope) }
	if missing := slices.DeleteFunc([]string{"write_draft_orders", "write_orders"}, isGranted); len(missing) > 0 {
		access.Denied = fmt.Sprintf("the app lacks %s; %s", strings.Join(missing, " and "), advice)
	}
	return access, nil
}

// may reports whether the app has a scope. One that may write may also read.
func (c *Client) may(scope string) bool {
	return slices.Contains(c.scopes, scope) || slices.Contains(c.scopes, strings.Replace(scope, "read_", "write_", 1))
}
