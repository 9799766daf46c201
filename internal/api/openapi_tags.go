package api

import (
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/brisk/brisk/internal/api/route"
)

// Tags that no path leads to.
const (
	shoppersTag = "shoppers"
	serverTag   = "server"
)

// tags group the operations. Generators name a module or a class after each, so a name must not change.
var tags = []struct {
	name, about string
	// roots are what the paths have after /v1/.
	roots []string
}{
	{"lists", "Best-seller lists, ranks and badges.", []string{
		"rankings", "bestsellers", "movers", "new-releases", "categories", "badges", "products", "export",
	}},
	{"reports", "Sales in any period.", []string{"reports"}},
	{"events", "Order events, and imports of them.", []string{"events", "imports"}},
	{"catalog", "Products, categories, and what is kept out of the lists.", []string{"catalog", "overrides"}},
	{"runs", "The computations that lists come from.", []string{"runs"}},
	{"trending", "The most frequent keys of a stream.", []string{"trending"}},
	{"shop", "A connected shop.", []string{"shop"}},
	{"hooks", "Webhooks that Shopify, WooCommerce and Stripe send to Brisk.", []string{"hooks"}},
	{"sales", "Flash sales, as their operator runs them.", []string{"sales", "mail"}},
	{shoppersTag, "Flash sales, as a shopper's browser calls them.", nil},
	{"holds", "What a shop's checkout calls.", []string{"holds"}},
	{"webhooks", "Webhooks that Brisk sends.", []string{"webhooks"}},
	{serverTag, "Health, metrics, the record of actions, and the care of stored data.", nil},
}

func documentTags() (all []*huma.Tag) {
	for _, tag := range tags {
		all = append(all, &huma.Tag{Name: tag.name, Description: tag.about})
	}
	return all
}

func tagOf(r *route.Route) string {
	if r.Bearer != "" {
		return shoppersTag
	}
	root, _, _ := strings.Cut(strings.TrimPrefix(r.Path, "/v1/"), "/")
	for _, tag := range tags {
		if slices.Contains(tag.roots, root) {
			return tag.name
		}
	}
	return serverTag
}
