package catalogs

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// ListingPrefix begins the name of each listing's record.
	ListingPrefix = "listing/"
	// ListingsRecord has the counts of all listings, by which a server tells that another has changed one.
	ListingsRecord = "listings"
	maxListings    = 1_000_000
)

// listingCounts are of all listings.
type listingCounts struct {
	Listings int `json:"listings"`
	// LastChange is the highest number that a fact has been given.
	LastChange int64 `json:"last_change"`
	// Edition counts the changes that can alter a catalog.
	Edition int64 `json:"edition"`
	// HidingEdition counts those of them that can hide or show a product.
	HidingEdition int64 `json:"hiding_edition"`
}

// listings is this server's copy of the stored ones.
type listings struct {
	env     *env.Env
	records storage.SharedRecords

	// mutex is held throughout a change, so that no refresh sees half of one.
	mutex  sync.Mutex
	byKey  map[string]*catalog.Listing
	counts listingCounts
}

func (l *listings) currentCounts() listingCounts {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.counts
}

func (l *listings) all() []*catalog.Listing {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Collect(maps.Values(l.byKey))
}

// recount reads all listings, and stores their counts. The numbers of changes go on from at least lastChange.
func (l *listings) recount(ctx context.Context, lastChange int64) (err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.byKey, err = l.readAll(ctx, l.records)
	if err != nil {
		return err
	}
	l.counts = listingCounts{Listings: len(l.byKey), LastChange: lastChange}
	for _, listing := range l.byKey {
		l.counts.LastChange = max(l.counts.LastChange, listing.LastChange())
	}
	return record.Put(ctx, l.records, ListingsRecord, l.counts)
}

// refresh reads all listings again if the stored counts are not this server's.
func (l *listings) refresh(ctx context.Context, records storage.Records) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var counts listingCounts
	if err := record.Get(ctx, records, ListingsRecord, &counts); err != nil || counts == l.counts {
		return err
	}
	byKey, err := l.readAll(ctx, records)
	if err != nil {
		return err
	}
	l.byKey = byKey
	l.counts = counts
	return nil
}

func (l *listings) readAll(ctx context.Context, records storage.Records) (map[string]*catalog.Listing, error) {
	byKey := map[string]*catalog.Listing{}
	err := records.Each(ctx, ListingPrefix, func(name string, data []byte) error {
		listing := &catalog.Listing{}
		err := record.Decode(name, data, listing)
		if storage.IsLoss(err) {
			l.env.ReportDamage("save the product in the shop again", err)
			return nil
		}
		byKey[listing.Key] = listing
		return err
	})
	return byKey, err
}

// mergeFunc returns what becomes of a listing, which is empty if it is new. It gives changed facts the given number.
type mergeFunc func(old catalog.Listing, number int64) catalog.Listing

// update stores what merge makes of one listing.
func (l *listings) update(ctx context.Context, key string, merge mergeFunc) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var before, after listingCounts
	var merged catalog.Listing
	err := l.records.Exclusive(ctx, ListingsRecord, func(records storage.Records) error {
		var old catalog.Listing
		if err := record.GetIfSound(ctx, records, ListingPrefix+key, &old); err != nil {
			return err
		}
		if err := record.Get(ctx, records, ListingsRecord, &before); err != nil {
			return err
		}
		if old.Key == "" && before.Listings >= maxListings {
			return refusal.New(refusal.OverLimit,
				"webhooks have told of more than the limit of %d products; keep the catalog current by its file", maxListings)
		}
		merged = merge(old, before.LastChange+1)
		after = before.with(&old, &merged)
		if after == before {
			return nil
		}
		// The counts come first. If the listing's write then fails, a refresh finds out whether it was made.
		if err := record.Put(ctx, records, ListingsRecord, after); err != nil {
			return err
		}
		return record.Put(ctx, records, ListingPrefix+key, &merged)
	})
	// A copy that was current stays so, and the next refresh need not read all listings.
	if err == nil && after != before && l.counts == before {
		l.byKey[key] = &merged
		l.counts = after
	}
	return err
}

// merge stores a listing with more news of its product.
func (l *listings) merge(ctx context.Context, news *catalog.Listing) error {
	return l.update(ctx, news.Key, func(old catalog.Listing, number int64) catalog.Listing {
		return old.Merged(news, number)
	})
}

// knows reports whether some news would change no more than the times in this server's copy.
func (l *listings) knows(news *catalog.Listing) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	old := l.byKey[news.Key]
	if old == nil {
		return false
	}
	merged := old.Merged(news, l.counts.LastChange+1)
	return saysTheSame(old, &merged)
}

// with returns the counts after a listing has changed, if it has.
func (c listingCounts) with(old, merged *catalog.Listing) listingCounts {
	if reflect.DeepEqual(old, merged) {
		return c
	}
	c.LastChange++
	if old.Key == "" {
		c.Listings++
	}
	if old.Key == "" || !saysTheSame(old, merged) {
		c.Edition++
		if merged.MayChangeHidden(old) {
			c.HidingEdition++
		}
	}
	return c
}

// saysTheSame reports whether two versions of a listing differ at most in the times of their facts.
func saysTheSame(a, b *catalog.Listing) bool {
	isSameFact := func(a, b catalog.Said) bool {
		a.At = b.At
		return reflect.DeepEqual(a, b)
	}
	return maps.EqualFunc(a.Facts, b.Facts, isSameFact) &&
		slices.Equal(a.IDs, b.IDs) && slices.Equal(a.Aliases, b.Aliases) && slices.Equal(a.Current, b.Current)
}

// UpdateListing takes news of a product, and returns once that is durable. A product that it hides has then left the
// lists. The rest takes effect in the next run.
func (s *Store) UpdateListing(ctx context.Context, news *catalog.Listing) error {
	err := s.listings.merge(ctx, news)
	if err == nil && news.IsHidden() {
		s.options.AwaitHidden()
	}
	return err
}

// withListings returns a catalog with the listings laid over it. One that cannot take them is returned as it is, so
// that runs go on.
func (s *Store) withListings(ctx context.Context, current *Snapshot) (*catalog.Catalog, error) {
	all := s.listings.all()
	if len(all) == 0 {
		return current.catalog, nil
	}
	tree, err := s.Editions.Tree(current.Version.Categories)
	if err != nil {
		return nil, err
	}
	changes := current.catalog.ChangesFrom(all, current.ListingsUpTo, tree)
	if len(changes) == 0 {
		return current.catalog, nil
	}
	built, fault, err := s.Editions.patch(context.WithoutCancel(ctx), current.catalog, current.Version.Categories,
		catalog.ChangesOf(changes))
	if fault != nil {
		s.options.Env.Logger.Error("what webhooks have said of products is left out; send the catalog again", "error", fault)
		return current.catalog, nil
	}
	return built, err
}
