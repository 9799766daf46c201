package config

import (
	"time"
)

// Hooks are the config's share. They are not changed once the Receiver has them.
type Hooks struct {
	ShopifySecrets, WooSecrets []string
	// The addresses, if there are any, are all that the shop on each platform has.
	ShopifyAddresses, WooAddresses []string
	WooAPI                         WooKeys
}

// WooKeys are the address of a WooCommerce shop, and keys that may read its REST API.
type WooKeys struct {
	URL, Key, Secret string
	// HasPlainLinks is set for a shop without permalinks, and NeedsKeysInQuery where its host drops their header.
	HasPlainLinks, NeedsKeysInQuery bool
}

// IsSet reports whether the API can be asked.
func (a *WooKeys) IsSet() bool { return a.URL != "" && a.Key != "" && a.Secret != "" }

// Sync says how often a connected shop is asked.
type Sync struct {
	// Every is 0 where that is done only on demand.
	Every, FullEvery time.Duration
}

// Catalog say where the catalog comes from. Products and Categories may be empty.
type Catalog struct {
	Products, Categories string
	Every                time.Duration
	Token, DateOrder     string
	// Encoding, if not empty, overrides the charset that a server declares.
	Encoding string
	// Map names columns of the products, and CategoriesMap those of the categories.
	Map, CategoriesMap map[string]string
}
