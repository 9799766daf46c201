package catalogs

import (
	"context"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// Derived writes the catalogs that a run needs beside the stored one. Runs share each of these files until what it was
// made of changes. A Derived is for one goroutine at a time.
type Derived struct {
	store *Store
	// listed has the products with their listings.
	listed derivedFile[listedKey]
	// described has the products as sales have described them.
	described derivedFile[describedKey]
	// categorised has the listed products with the categories that sales have named.
	categorised derivedFile[run.CatalogVersion]
}

type listedKey struct {
	catalog  string
	listings int64
	facets   catalog.Facets
}

type describedKey struct {
	mark       string
	categories string
}

// derivedFile remembers one file, and what it was made of.
type derivedFile[Key comparable] struct {
	isMade bool
	key    Key
	// version names the file, beside others that are of no account.
	version run.CatalogVersion
	pin     refcount.Scope
}

func (f *derivedFile[Key]) has(key Key) bool { return f.isMade && f.key == key }

func (f *derivedFile[Key]) forget() {
	f.isMade = false
	f.pin.Release()
}

// get returns the version that names the file for a key. If there is none yet, write makes it and pins it.
func (f *derivedFile[Key]) get(
	key Key, write func(pin *refcount.Scope) (run.CatalogVersion, error),
) (_ run.CatalogVersion, err error) {
	if !f.has(key) {
		f.forget()
		f.key = key
		f.version, err = write(&f.pin)
		f.isMade = err == nil
	}
	return f.version, err
}

// NewDerived returns one that has no files yet.
func (s *Store) NewDerived() *Derived { return &Derived{store: s} }

// Release lets the files be swept once no run names them.
func (d *Derived) Release() {
	d.listed.forget()
	d.described.forget()
	d.categorised.forget()
}

// put returns a version with other products. They are whole, or amend the version's own.
func (d *Derived) put(
	ctx context.Context, version run.CatalogVersion, built *catalog.Catalog, pin *refcount.Scope,
) (run.CatalogVersion, error) {
	name := files.NewName(listedPrefix)
	if amendments := built.Amendments(); amendments != nil {
		version.Amendments = name
		built = amendments
	} else {
		version.Products = name
		version.Amendments = ""
	}
	return version, d.store.options.Files.Put(ctx, name, pin, built.WriteProducts)
}

// WithListings returns the version of a catalog that has the listings and the overrides over its products, and lists
// for the facets that the settings name.
func (d *Derived) WithListings(ctx context.Context, current *Snapshot) (run.CatalogVersion, error) {
	key := listedKey{
		catalog:  string(current.encoded),
		listings: d.store.listings.currentCounts().Edition,
		facets:   d.store.options.Env.Settings().Facets,
	}
	return d.listed.get(key, func(pin *refcount.Scope) (run.CatalogVersion, error) {
		version := current.Version
		built, err := d.store.forRuns(ctx, current)
		if err != nil {
			return version, err
		}
		version.Facets = key.facets & built.Facets()
		if built == current.catalog {
			return version, nil
		}
		return d.put(ctx, version, built, pin)
	})
}

const (
	listedPrefix    = storage.CatalogFolder + "/listed"
	describedPrefix = storage.CatalogFolder + "/described"
)

// HasDescribed reports whether Described can do without the descriptions that a mark stands for.
func (d *Derived) HasDescribed(mark, categories string) bool {
	return d.described.has(describedKey{mark: mark, categories: categories})
}

// Described returns the name of the catalog that sales have described, or "" for an empty mark.
// Each of the descriptions is an order.Batch.
func (d *Derived) Described(ctx context.Context, mark, categories string, descriptions [][]byte) (string, error) {
	key := describedKey{mark: mark, categories: categories}
	version, err := d.described.get(key, func(pin *refcount.Scope) (version run.CatalogVersion, _ error) {
		if mark == "" {
			return version, nil
		}
		built, err := d.store.buildDescribed(descriptions, categories)
		if err != nil {
			return version, err
		}
		version.Described = files.NewName(describedPrefix)
		return version, d.store.options.Files.Put(ctx, version.Described, pin, built.WriteProducts)
	})
	return version.Described, err
}

// WithSalesCategories returns the version for a run. listed are the given version's products.
// It comes after counting, which brings the sales' categories, and it changes no family.
func (d *Derived) WithSalesCategories(
	ctx context.Context, current *Snapshot, listed *catalog.Catalog, version run.CatalogVersion,
) (run.CatalogVersion, error) {
	// Without any product, the descriptions serve as the catalog by themselves.
	if !current.takesSalesCategories() || version.Described == "" || listed.Len() == 0 {
		d.categorised.forget()
		return version, nil
	}
	return d.categorised.get(version, func(pin *refcount.Scope) (run.CatalogVersion, error) {
		var scope refcount.Scope
		defer scope.Release()
		editions := d.store.Editions
		fromSales, err := editions.openWhole(version.Described, version.Categories, &scope)
		if err != nil {
			return version, err
		}
		changes := listed.CategoriesFrom(fromSales)
		if len(changes) == 0 {
			return version, nil
		}
		built, fault, err := editions.patch(context.WithoutCancel(ctx), listed, version.Categories, catalog.ChangesOf(changes))
		if fault != nil {
			d.store.options.Env.Logger.Error("the categories that sales have named are left out; send a catalog",
				"error", fault)
		}
		if fault != nil || err != nil {
			return version, err
		}
		return d.put(ctx, version, built, pin)
	})
}
