package catalogs

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// maxReplayedRecordBytes is above the size of a listing with all the ids and aliases that it may have.
	maxReplayedRecordBytes = 64 << 20
	maxReplayedNameBytes   = 2048
)

// Replayed says what has become of an Export.
type Replayed struct {
	Size
	Listings int
	// KeptOwn is set if the export has products or categories, and the server has kept its own in their place.
	KeptOwn bool
}

var errHasCatalog = errors.New("the server has a catalog")

// replay reads one Export.
type replay struct {
	Replayed
	store   *Store
	archive *tar.Reader
	// hadCatalog is set if the server has a catalog of its own. That is newer than the listings, so they yield to it.
	hadCatalog bool
}

// Replay takes what an Export has written, durably. It merges the listings with the server's own, and takes the
// products and categories only if the server has none. So it undoes no later change, and may be repeated.
func (s *Store) Replay(ctx context.Context, in io.Reader) (Replayed, error) {
	var own state
	if err := record.Get(ctx, s.options.Records, storage.CatalogRecord, &own); err != nil {
		return Replayed{}, err
	}
	r := &replay{store: s, archive: tar.NewReader(in), hadCatalog: len(own.Version.Files()) > 0}
	defer s.options.AwaitHidden()
	for ctx.Err() == nil {
		header, err := r.archive.Next()
		if errors.Is(err, io.EOF) {
			return r.Replayed, nil
		}
		if err != nil {
			return Replayed{}, notAnExport(err)
		}
		if err := r.take(ctx, header); err != nil {
			return Replayed{}, err
		}
	}
	return Replayed{}, ctx.Err()
}

func notAnExport(cause any) error {
	return refusal.New(refusal.BadCatalog, "the body is not a catalog as this release's brisk replay sends it: %v", cause)
}

func (r *replay) take(ctx context.Context, header *tar.Header) error {
	name := header.Name
	if r.KeptOwn && slices.Contains(exportedParts, part(name)) {
		return nil
	}
	if header.Size > maxReplayedRecordBytes || len(name) > maxReplayedNameBytes || !utf8.ValidString(name) {
		return notAnExport("a record is too large, or its name is")
	}
	data, err := io.ReadAll(r.archive)
	if err != nil {
		return notAnExport(err)
	}
	switch {
	case strings.HasPrefix(name, shopPrefix):
		var shop shopRecord
		if err := record.Decode(name, data, &shop); err != nil {
			return notAnExport(err)
		}
		_, err := r.store.Shops.Claim(ctx, strings.TrimPrefix(name, shopPrefix), shop.Address)
		return err
	case strings.HasPrefix(name, ListingPrefix):
		var listing catalog.Listing
		if err := record.Decode(name, data, &listing); err != nil {
			return notAnExport(err)
		}
		if listing.Key == "" || name != ListingPrefix+listing.Key {
			return notAnExport("a listing is under another's name")
		}
		r.Listings++
		return r.takeListing(ctx, &listing)
	case name == storage.CatalogRecord:
		var exported state
		if err := record.Decode(name, data, &exported); err != nil {
			return notAnExport(err)
		}
		if err := r.takeOverrides(ctx, exported.Overrides); err != nil {
			return err
		}
		return r.takeFiles(ctx, exported.IsOnlyPatched)
	}
	return notAnExport("it has an unknown entry")
}

// takeListing keeps what came before the other server's products before them.
func (r *replay) takeListing(ctx context.Context, listing *catalog.Listing) error {
	if r.hadCatalog {
		renumber(listing, 0, 0)
	}
	return r.store.listings.update(ctx, listing.Key, func(old catalog.Listing, number int64) catalog.Listing {
		renumber(listing, 0, number)
		if old.Key == "" {
			return *listing
		}
		return old.Merged(listing, listing.LastChange())
	})
}

// takeOverrides takes none on a server that has some of its own, since those are newer.
func (r *replay) takeOverrides(ctx context.Context, overrides Overrides) error {
	if len(overrides) == 0 {
		return nil
	}
	_, err := r.store.change(ctx, func(c *change) error {
		if len(c.Overrides) == 0 {
			c.Overrides = overrides
		}
		return nil
	})
	return err
}

// takeFiles reads the rest of the tar file.
func (r *replay) takeFiles(ctx context.Context, isOnlyPatched bool) (err error) {
	r.Size, err = r.store.change(ctx, func(c *change) error {
		if len(c.Version.Files()) > 0 {
			return errHasCatalog
		}
		c.IsOnlyPatched = isOnlyPatched
		for {
			header, err := r.archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return notAnExport(err)
			}
			which := part(header.Name)
			if name := c.fileOf(which); name == nil || *name != "" {
				return notAnExport("it has an unknown entry")
			}
			if err := r.putFile(ctx, c, which); err != nil {
				return err
			}
		}
	})
	switch {
	case errors.Is(err, errHasCatalog):
		r.KeptOwn = true
		return nil
	case errors.Is(err, stored.ErrNewer):
		return notAnExport(err)
	}
	return err
}

func (r *replay) putFile(ctx context.Context, c *change, which part) error {
	err := c.put(ctx, which, func(out io.Writer) error {
		_, err := io.Copy(out, r.archive)
		return err
	})
	if err == nil {
		_, err = storage.OpenChecked(r.store.options.Files.Blobs(), *c.fileOf(which), &c.scope, stored.Verify)
	}
	if errors.Is(err, stored.ErrDamaged) || errors.Is(err, io.ErrUnexpectedEOF) {
		return notAnExport("a file in it is damaged")
	}
	return err
}
