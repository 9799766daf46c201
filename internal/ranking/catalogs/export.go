package catalogs

import (
	"archive/tar"
	"context"
	"io"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// A catalog moves from one server to another as a tar file. It has the records of the shops and of the listings under
// their own names, then the catalog's record, and then these files, as they are stored. The numbers of the listings'
// changes mean nothing on another server, so each is 1 if it came after the products, and otherwise 0.
var exportedParts = []part{categoriesPart, productsPart, amendmentsPart}

// Export is the catalog of a server that is not running.
type Export struct {
	// Losses name what is damaged, and so left out.
	Losses []error

	records storage.Records
	blobs   storage.Blobs
	state   state
}

// OpenExport takes nil for the records where there are only files, as in a copy of a cluster's object storage.
func OpenExport(ctx context.Context, records storage.Records, blobs storage.Blobs) (*Export, error) {
	e := &Export{records: records, blobs: blobs}
	if records != nil {
		err := record.Get(ctx, records, storage.CatalogRecord, &e.state)
		if !storage.IsLoss(err) {
			return e, err
		}
		e.Losses = append(e.Losses, err)
	}
	var err error
	e.state, err = rebuildState(blobs)
	return e, err
}

// NamesPurgedAt returns the time up to which the names that sales have supplied are not to be used.
func (e *Export) NamesPurgedAt() order.Time { return e.state.Version.NamesPurgedAt }

// Write writes the tar file, or nothing at all if there is neither a catalog nor a listing.
func (e *Export) Write(ctx context.Context, out io.Writer) error {
	archive := tar.NewWriter(out)
	entries := 0
	add := func(name string, data []byte) error {
		entries++
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	if e.records != nil {
		if err := e.writeRecords(ctx, add); err != nil {
			return err
		}
	}
	if err := e.writeFiles(add); err != nil || entries == 0 {
		return err
	}
	return archive.Close()
}

// skipIfLost returns any other error.
func (e *Export) skipIfLost(err error) error {
	if !storage.IsLoss(err) {
		return err
	}
	e.Losses = append(e.Losses, err)
	return nil
}

func (e *Export) writeRecords(ctx context.Context, add func(string, []byte) error) error {
	err := e.records.Each(ctx, shopPrefix, func(name string, data []byte) error {
		if err := record.Decode(name, data, &shopRecord{}); err != nil {
			return e.skipIfLost(err)
		}
		return add(name, data)
	})
	if err != nil {
		return err
	}
	return e.records.Each(ctx, ListingPrefix, func(name string, data []byte) error {
		var listing catalog.Listing
		if err := record.Decode(name, data, &listing); err != nil {
			return e.skipIfLost(err)
		}
		renumber(&listing, e.state.ListingsUpTo, 1)
		text, err := record.Encode(listing)
		if err != nil {
			return err
		}
		return add(name, text)
	})
}

// renumber gives one number to a listing's changes after another, and 0 to the rest.
func renumber(listing *catalog.Listing, after, number int64) {
	for fact, said := range listing.Facts {
		if said.Change > after {
			said.Change = number
		} else {
			said.Change = 0
		}
		listing.Facts[fact] = said
	}
}

// writeFiles writes all the files or none, since the products may name the categories.
func (e *Export) writeFiles(add func(string, []byte) error) error {
	files := map[string]*stored.File{}
	var scope refcount.Scope
	defer scope.Release()
	for _, which := range exportedParts {
		name := *e.state.fileOf(which)
		if name == "" {
			continue
		}
		file, err := storage.OpenChecked(e.blobs, name, &scope, stored.Verify)
		if err != nil {
			return e.skipIfLost(err)
		}
		files[string(which)] = file
	}
	if len(files) == 0 && len(e.state.Overrides) == 0 {
		return nil
	}
	text, err := record.Encode(state{IsOnlyPatched: e.state.IsOnlyPatched, Overrides: e.state.Overrides})
	if err != nil {
		return err
	}
	if err := add(storage.CatalogRecord, text); err != nil {
		return err
	}
	for entry, file := range files {
		if err := add(entry, file.Bytes); err != nil {
			return err
		}
	}
	return nil
}
