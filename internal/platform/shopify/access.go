package shopify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/platform"
)

// Check returns what the app may do, or an error if it may not read.
func (c *Client) Check(ctx context.Context) (platform.Access, error) {
	var data struct {
		Shop struct {
			Domain string `json:"myshopifyDomain"`
		} `json:"shop"`
		App struct {
			Scopes []struct {
				Handle string `json:"handle"`
			} `json:"accessScopes"`
		} `json:"currentAppInstallation"`
	}
	if err := c.ask(ctx, "access", nil, &data); err != nil {
		return platform.Access{}, err
	}
	c.scopes = nil
	for _, scope := range data.App.Scopes {
		c.scopes = append(c.scopes, scope.Handle)
	}
	const advice = "add that to the app's scopes, release the new version, and approve it in the shop"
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

// may reports whether the app has a scope. One that may write may also read.
func (c *Client) may(scope string) bool {
	return slices.Contains(c.scopes, scope) || slices.Contains(c.scopes, strings.Replace(scope, "read_", "write_", 1))
}
