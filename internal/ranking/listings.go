package ranking

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

const (
	listingRecords = "listing/"
	// listingsRecord has a cluster's listingCounts.
	listingsRecord = "listings"
	maxListings    = 1_000_000
)

// listings are what shops' webhooks have said of products. Each is a record, so a webhook costs
// one small write, and a run lays them all over the catalog.
type listings struct {
	mutex sync.Mutex
	byKey map[string]*catalog.Listing
	listingCounts
	shops firstShops
}

// listingCounts are of all listings. LastChange is the highest number of a fact, and Edition counts all that can change a catalog.
type listingCounts struct {
	Listings   int   `json:"listings"`
	LastChange int64 `json:"last_change"`
	Edition    int64 `json:"edition"`
	// HidingEdition counts those of the changes that can hide or show a product.
	HidingEdition int64 `json:"hiding_edition"`
}

func (s *Service) loadListings(ctx context.Context) (err error) {
	l := &s.listings
	l.byKey, err = s.readListings(ctx, s.files.Records)
	l.Listings, l.LastChange = len(l.byKey), s.catalogs.current.Load().ListingsUpTo
	for _, listing := range l.byKey {
		l.LastChange = max(l.LastChange, listing.LastChange())
	}
	return err
}

// reloadListings takes on what has come through any of a cluster's servers.
func (s *Service) reloadListings(ctx context.Context, records storage.Records) error {
	l := &s.listings
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var counts listingCounts
	if err := getRecord(ctx, records, listingsRecord, &counts); err != nil || counts == l.listingCounts {
		return err
	}
	byKey, err := s.readListings(ctx, records)
	if err == nil {
		l.byKey, l.listingCounts = byKey, counts
	}
	return err
}

func (s *Service) readListings(ctx context.Context, records storage.Records) (map[string]*catalog.Listing, error) {
	byKey := map[string]*catalog.Listing{}
	return byKey, records.Each(ctx, listingRecords, func(name string, data []byte) error {
		listing := &catalog.Listing{}
		err := decodeRecord(name, data, listing)
		if IsLoss(err) {
			s.damaged("save the product in the shop again", err)
			return nil
		}
		byKey[listing.Key] = listing
		return err
	})
}

// List takes news of a product, and returns once that is durable. A product that it hides has then left the
// lists, and the rest takes effect in the next run.
func (s *Service) List(ctx context.Context, news *catalog.Listing) error {
	if s.off != nil {
		return s.off
	}
	if news.IsHidden() {
		defer s.awaitHidden()
	}
	if s.member != nil {
		return s.member.Records.Exclusive(ctx, listingsRecord, func(records storage.Records) error { return listAmongPeers(ctx, records, news) })
	}
	l := &s.listings
	l.mutex.Lock()
	defer l.mutex.Unlock()
	merged, err := l.merge(ctx, s.files.Records, *cmp.Or(l.byKey[news.Key], &catalog.Listing{}), news)
	if merged != nil {
		l.byKey[news.Key] = merged
	}
	return err
}

func listAmongPeers(ctx context.Context, records storage.Records, news *catalog.Listing) error {
	var (
		counts listingCounts
		old    catalog.Listing
	)
	if err := getRecord(ctx, records, listingRecords+news.Key, &old); err != nil && !IsLoss(err) {
		return err
	}
	if err := getRecord(ctx, records, listingsRecord, &counts); err != nil {
		return err
	}
	if merged, err := counts.merge(ctx, records, old, news); merged == nil {
		return err
	}
	return putRecord(ctx, records, listingsRecord, counts)
}

// merge stores and counts a listing with its news, and returns it. It returns nil where nothing has changed.
func (c *listingCounts) merge(ctx context.Context, records storage.Records, old catalog.Listing, news *catalog.Listing) (*catalog.Listing, error) {
	if old.Key == "" && c.Listings >= maxListings {
		return nil, refusal.New(refusal.OverLimit, "webhooks have told of more than the limit of %d products; keep the catalog current by its file", maxListings)
	}
	merged := old.Merged(news, c.LastChange+1)
	if reflect.DeepEqual(old, merged) {
		return nil, nil
	}
	c.LastChange++
	if err := putRecord(ctx, records, listingRecords+news.Key, &merged); err != nil {
		return nil, err
	}
	if old.Key == "" {
		c.Listings++
	}
	// To say the same again only moves a fact's time.
	isSame := maps.EqualFunc(old.Facts, merged.Facts, func(a, b catalog.Said) bool { return a.Change == b.Change && a.IsFirst == b.IsFirst })
	if !isSame || !slices.Equal(old.IDs, merged.IDs) || !slices.Equal(old.Aliases, merged.Aliases) || !slices.Equal(old.Current, merged.Current) {
		c.Edition++
		if merged.MayChangeHidden(&old) {
			c.HidingEdition++
		}
	}
	return &merged, nil
}

func (l *listings) counts() (lastChange, edition int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.LastChange, l.Edition
}

// withListings returns a catalog with the listings laid over it. One that cannot take them is returned as it is, so that runs go on.
func (s *Service) withListings(current *currentCatalog) (*catalog.Catalog, error) {
	defer runtime.KeepAlive(current)
	s.listings.mutex.Lock()
	all := slices.Collect(maps.Values(s.listings.byKey))
	if s.listings.mutex.Unlock(); len(all) == 0 {
		return current.catalog, nil
	}
	tree, err := s.catalogs.tree(current.Version.Categories)
	if err != nil {
		return nil, err
	}
	changes := current.catalog.ChangesFrom(all, current.ListingsUpTo, tree)
	if tree, err = s.catalogs.tree(current.Version.Categories); err != nil || len(changes) == 0 {
		return current.catalog, err
	}
	built, err := current.catalog.Patched(tree, changes)
	if err != nil {
		s.logger.Error("what webhooks have said of products is left out; send the catalog again", "error", err)
		return current.catalog, nil
	}
	return built, nil
}

// withSalesCategories gives each product without a category those that its sales have named.
func (s *Service) withSalesCategories(listed *catalog.Catalog, described, categories string) (*catalog.Catalog, error) {
	fromSales, err := s.catalogs.open(described, categories)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(fromSales)
	changes := listed.CategoriesFrom(fromSales)
	if len(changes) == 0 {
		return listed, nil
	}
	tree, err := s.catalogs.tree(categories)
	if err != nil {
		return nil, err
	}
	built, err := listed.Patched(tree, changes)
	if err != nil {
		s.logger.Error("the categories that sales have named are left out; send a catalog", "error", err)
		return listed, nil
	}
	return built, nil
}

// listedProducts is the file of a catalog with its listings, which runs share until either changes.
type listedProducts struct {
	name    string
	of      catalogState
	edition int64
	isMade  bool
	hold    holds
}

// storeListed returns the name of the file of the products with their listings.
func (s *Service) storeListed(ctx context.Context, current *currentCatalog) (string, error) {
	made := &s.maker.listed
	_, edition := s.listings.counts()
	if made.isMade && made.of.equals(&current.catalogState) && made.edition == edition {
		return made.name, nil
	}
	made.hold.release()
	*made = listedProducts{name: current.Version.Products, of: current.catalogState, edition: edition}
	built, err := s.withListings(current)
	if err == nil && built != current.catalog {
		made.name = newFileName("catalog/listed")
		err = s.files.put(ctx, made.name, &made.hold, built.WriteProducts)
	}
	made.isMade = err == nil
	return made.name, err
}

// categorisedProducts is the file of a catalog with the categories that sales have named, which runs share until either changes.
type categorisedProducts struct {
	name string
	of   run.CatalogVersion
	hold holds
}

// storeCategorised returns the name of the products' file for a run. listed are the version's products.
// It comes after counting, which brings the sales' categories, and it changes no family.
func (s *Service) storeCategorised(ctx context.Context, current *currentCatalog, listed *catalog.Catalog, version run.CatalogVersion) (string, error) {
	made := &s.maker.categorised
	// Without any product, the descriptions serve as the catalog by themselves.
	isNeeded := current.takesSalesCategories() && version.Described != "" && listed.Len() > 0
	if isNeeded && made.of == version {
		return made.name, nil
	}
	made.hold.release()
	*made = categorisedProducts{}
	if !isNeeded {
		return version.Products, nil
	}
	built, err := s.withSalesCategories(listed, version.Described, version.Categories)
	if err != nil {
		return "", err
	}
	name := version.Products
	if built != listed {
		name = newFileName("catalog/listed")
		if err := s.files.put(ctx, name, &made.hold, built.WriteProducts); err != nil {
			return "", err
		}
	}
	made.name, made.of = name, version
	return name, nil
}
