package catalogs

import (
	"cmp"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// Editions opens the catalog's files, once for all the runs and counts that share them.
type Editions struct {
	blobs  storage.Blobs
	opened refcount.Cache[*catalog.Catalog]
	// namesPurgedAt is the time of the last purge that this server has heard of.
	namesPurgedAt env.HighWater[order.Time]
}

// Tree returns a new copy of some declared categories. The name may be empty.
func (e *Editions) Tree(name string) (*catalog.Tree, error) {
	if name == "" {
		return catalog.NewTree(), nil
	}
	var scope refcount.Scope
	defer scope.Release()
	return storage.OpenAs(e.blobs, name, &scope, func(file *stored.File) (*catalog.Tree, error) {
		return catalog.ReadCategories(file.Bytes)
	})
}

// Open returns the products of one file on the categories of another. Either name may be empty.
func (e *Editions) Open(products, categories string, scope *refcount.Scope) (*catalog.Catalog, error) {
	return e.opened.Get(products+" "+categories, scope, func(scope *refcount.Scope) (*catalog.Catalog, error) {
		tree, err := e.Tree(categories)
		if err != nil {
			return nil, err
		}
		if products == "" {
			return catalog.NewBuilder(tree).Build()
		}
		opened, err := storage.OpenAs(e.blobs, products, scope, catalog.OpenProducts)
		if err != nil {
			return nil, err
		}
		return opened.On(tree)
	})
}

// Edition returns a version of the catalog. What sales have described stands in for the products if there are none,
// and otherwise for missing names.
func (e *Editions) Edition(version run.CatalogVersion, scope *refcount.Scope) (_ *run.Edition, err error) {
	edition := &run.Edition{AreNamesPurged: func() bool { return version.NamesPurgedAt < e.namesPurgedAt.Load() }}
	edition.Catalog, err = e.Open(cmp.Or(version.Products, version.Described), version.Categories, scope)
	if err == nil && version.Products != "" && version.Described != "" {
		edition.SpareNames, err = e.Open(version.Described, version.Categories, scope)
	}
	return edition, err
}

// NotePurge takes the names that sales have supplied out of every edition from before a purge.
func (e *Editions) NotePurge(at order.Time) { e.namesPurgedAt.Raise(at) }
