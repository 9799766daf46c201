package ranking

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// maxReplayedRecordBytes is above the size of a listing with all the ids and aliases that it may have.
	maxReplayedRecordBytes = 64 << 20
	maxReplayedNameBytes   = 2048
)

// ReplayedCatalog says what has become of a CatalogExport.
type ReplayedCatalog struct {
	CatalogSize
	Listings int
	// KeptOwn is set if the export has products or categories, and the server has kept its own in their place.
	KeptOwn bool
}

var errHasCatalog = errors.New("the server has a catalog")

// catalogReplay reads one CatalogExport.
type catalogReplay struct {
	ReplayedCatalog
	service *Service
	archive *tar.Reader
	// hadCatalog is set if the server has a catalog of its own. That is newer than the listings, so they yield to it.
	hadCatalog bool
}

// ReplayCatalog takes what CatalogExport has written, durably. It merges the listings with the server's own, and takes
// the products and categories only if the server has none. So it undoes no later change, and may be repeated.
func (s *Service) ReplayCatalog(ctx context.Context, in io.Reader) (ReplayedCatalog, error) {
	if s.off != nil {
		return ReplayedCatalog{}, s.off
	}
	var own catalogState
	if err := getRecord(ctx, s.files.Records, CatalogRecord, &own); err != nil {
		return ReplayedCatalog{}, err
	}
	i := &catalogReplay{service: s, archive: tar.NewReader(in), hadCatalog: len(own.Version.Files()) > 0}
	defer s.awaitHidden()
	for {
		header, err := i.archive.Next()
		if errors.Is(err, io.EOF) {
			return i.ReplayedCatalog, nil
		} else if err != nil {
			return ReplayedCatalog{}, notAnExport(err)
		}
		if err := ctx.Err(); err != nil {
			return ReplayedCatalog{}, err
		}
		if err := i.take(ctx, header); err != nil {
			return ReplayedCatalog{}, err
		}
	}
}

func notAnExport(cause any) error {
	return refusal.New(refusal.BadCatalog, "the body is not a catalog as this release's brisk replay sends it: %v", cause)
}

func (i *catalogReplay) take(ctx context.Context, header *tar.Header) error {
	name := header.Name
	if i.KeptOwn && (name == productsEntry || name == categoriesEntry) {
		return nil
	}
	if header.Size > maxReplayedRecordBytes || len(name) > maxReplayedNameBytes || !utf8.ValidString(name) {
		return notAnExport("a record is too large, or its name is")
	}
	data, err := io.ReadAll(i.archive)
	if err != nil {
		return notAnExport(err)
	}
	switch {
	case strings.HasPrefix(name, shopRecords):
		var shop shopRecord
		if err := decodeRecord(name, data, &shop); err != nil {
			return notAnExport(err)
		}
		_, err := i.service.FirstShop(ctx, strings.TrimPrefix(name, shopRecords), shop.Address)
		return err
	case strings.HasPrefix(name, listingRecords):
		var listing catalog.Listing
		if err := decodeRecord(name, data, &listing); err != nil {
			return notAnExport(err)
		} else if listing.Key == "" || name != listingRecords+listing.Key {
			return notAnExport("a listing is under another's name")
		}
		i.Listings++
		return i.takeListing(ctx, &listing)
	case name == CatalogRecord:
		var state catalogState
		if err := decodeRecord(name, data, &state); err != nil {
			return notAnExport(err)
		}
		return i.takeFiles(ctx, state.IsOnlyPatched)
	}
	return notAnExport("it has an unknown entry")
}

func (i *catalogReplay) takeListing(ctx context.Context, listing *catalog.Listing) error {
	if i.hadCatalog {
		renumber(listing, 0, 0)
	}
	s := i.service
	if s.member == nil {
		return s.listings.adoptHere(ctx, s.files.Records, listing)
	}
	return s.member.Records.Exclusive(ctx, listingsRecord, func(records storage.Records) error {
		var counts listingCounts
		if err := getRecord(ctx, records, listingsRecord, &counts); err != nil {
			return err
		}
		if merged, err := counts.adopt(ctx, records, listing); merged == nil {
			return err
		}
		return putRecord(ctx, records, listingsRecord, counts)
	})
}

func (l *listings) adoptHere(ctx context.Context, records storage.Records, listing *catalog.Listing) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	merged, err := l.adopt(ctx, records, listing)
	if merged != nil {
		l.byKey[merged.Key] = merged
	}
	return err
}

// adopt is merge for another server's listing. What came before that server's products stays before them.
func (c *listingCounts) adopt(ctx context.Context, records storage.Records, listing *catalog.Listing) (*catalog.Listing, error) {
	var old catalog.Listing
	if err := getRecord(ctx, records, listingRecords+listing.Key, &old); err != nil && !IsLoss(err) {
		return nil, err
	}
	if old.Key == "" && c.Listings >= maxListings {
		return nil, refusal.New(refusal.OverLimit, "with these, webhooks would have told of more than the limit of %d products", maxListings)
	}
	renumber(listing, 0, c.LastChange+1)
	merged := *listing
	if old.Key != "" {
		merged = old.Merged(listing, listing.LastChange())
	}
	if reflect.DeepEqual(old, merged) {
		return nil, nil
	}
	c.LastChange++
	if err := putRecord(ctx, records, listingRecords+listing.Key, &merged); err != nil {
		return nil, err
	}
	if old.Key == "" {
		c.Listings++
	}
	c.Edition++
	c.HidingEdition++
	return &merged, nil
}

// takeFiles reads the rest of the tar file.
func (i *catalogReplay) takeFiles(ctx context.Context, isOnlyPatched bool) (err error) {
	i.CatalogSize, err = i.service.changeProducts(ctx, func(state *catalogState, held *holds) error {
		if len(state.Version.Files()) > 0 {
			return errHasCatalog
		}
		state.IsOnlyPatched = isOnlyPatched
		names := map[string]*string{productsEntry: &state.Version.Products, categoriesEntry: &state.Version.Categories}
		for {
			header, err := i.archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return notAnExport(err)
			}
			name := names[header.Name]
			if name == nil || *name != "" {
				return notAnExport("it has an unknown entry")
			}
			*name = catalogPart(header.Name).newFileName(i.service.wallTime())
			if err := i.putFile(ctx, *name, held); err != nil {
				return err
			}
		}
	})
	if errors.Is(err, errHasCatalog) {
		i.KeptOwn = true
		return nil
	} else if errors.Is(err, stored.ErrNewer) {
		return notAnExport(err)
	}
	return err
}

func (i *catalogReplay) putFile(ctx context.Context, name string, held *holds) error {
	files := i.service.files
	err := files.put(ctx, name, held, func(out io.Writer) error {
		_, err := io.Copy(out, i.archive)
		return err
	})
	if err == nil {
		_, err = openAs(files.Blobs, name, func(file *stored.File) (*stored.File, error) { return file, stored.Verify(file.Bytes) })
	}
	if errors.Is(err, stored.ErrDamaged) || errors.Is(err, io.ErrUnexpectedEOF) {
		return notAnExport("a file in it is damaged")
	}
	return err
}
