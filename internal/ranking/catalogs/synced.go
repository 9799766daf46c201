package catalogs

import (
	"context"
	"strings"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
)

// UpdateListings is UpdateListing for what a sync has read. Nearly all of that is known, and costs no write.
func (s *Store) UpdateListings(ctx context.Context, all []*catalog.Listing) error {
	if err := s.listings.refresh(ctx, s.options.Records); err != nil {
		return err
	}
	for _, news := range all {
		if s.listings.knows(news) {
			continue
		}
		if err := s.listings.merge(ctx, news); err != nil {
			return err
		}
	}
	return nil
}

// ShopProduct is a product that a shop's API, webhook or export has named.
type ShopProduct struct {
	ID string
	// ListingKey is empty for one that only an export has named.
	ListingKey string
}

// ShopProducts returns the products that a shop shows, as far as is known. keyPrefix begins its listings' keys.
func (s *Store) ShopProducts(ctx context.Context, keyPrefix string) ([]ShopProduct, error) {
	var scope refcount.Scope
	defer scope.Release()
	listed, err := s.Listed(ctx, &scope)
	if err != nil {
		return nil, err
	}
	var products []ShopProduct
	hasListing := map[string]bool{}
	for _, listing := range s.listings.all() {
		id := listing.Facts[catalog.IDFact].Value
		if id == "" || listing.IsHidden() {
			continue
		}
		hasListing[id] = true
		if strings.HasPrefix(listing.Key, keyPrefix) {
			products = append(products, ShopProduct{ID: id, ListingKey: listing.Key})
		}
	}
	for _, id := range listed.ShownByShop() {
		if !hasListing[id] {
			products = append(products, ShopProduct{ID: id})
		}
	}
	return products, nil
}

// Listed returns the stored catalog with the stored listings. It is valid while the scope is held.
func (s *Store) Listed(ctx context.Context, scope *refcount.Scope) (*catalog.Catalog, error) {
	if err := s.Refresh(ctx, s.options.Records); err != nil {
		return nil, err
	}
	current := s.Current(scope)
	if err := current.CheckSound(); err != nil {
		return nil, err
	}
	return s.withListings(ctx, current)
}
