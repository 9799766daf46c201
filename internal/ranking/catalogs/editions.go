package catalogs

import (
	"context"
	"errors"
	"fmt"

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

// Open returns a version's products, with their amendments, on its categories. Any of the names may be empty.
func (e *Editions) Open(version run.CatalogVersion, scope *refcount.Scope) (*catalog.Catalog, error) {
	if version.Amendments == "" {
		return e.openBase(version, scope)
	}
	key := fmt.Sprintln(version.Products, version.Categories, version.Facets, version.Amendments)
	return e.opened.Get(key, scope, func(scope *refcount.Scope) (*catalog.Catalog, error) {
		base, err := e.openBase(version, scope)
		if err != nil {
			return nil, err
		}
		products, err := storage.OpenAs(e.blobs, version.Amendments, scope, catalog.OpenProducts)
		if err != nil {
			return nil, err
		}
		amended, err := base.WithAmendments(products)
		if !errors.Is(err, catalog.ErrMisfit) {
			return amended, err
		}
		// They name a new value of a facet, or the categories have been replaced. So they need a tree to add to.
		tree, err := e.Tree(version.Categories)
		if err != nil {
			return nil, err
		}
		tree.ListFacets(version.Facets)
		return base.WithAmendmentsOn(tree, products)
	})
}

// openBase is Open without the amendments.
func (e *Editions) openBase(version run.CatalogVersion, scope *refcount.Scope) (*catalog.Catalog, error) {
	if version.Facets == 0 {
		return e.openWhole(version.Products, version.Categories, scope)
	}
	key := fmt.Sprintln(version.Products, version.Categories, version.Facets)
	return e.opened.Get(key, scope, func(scope *refcount.Scope) (*catalog.Catalog, error) {
		whole, err := e.openWhole(version.Products, version.Categories, scope)
		if err != nil {
			return nil, err
		}
		tree, err := e.Tree(version.Categories)
		if err != nil {
			return nil, err
		}
		tree.ListFacets(version.Facets)
		return whole.On(tree)
	})
}

func (e *Editions) openWhole(products, categories string, scope *refcount.Scope) (*catalog.Catalog, error) {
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
	if version.Products == "" {
		edition.Catalog, err = e.openWhole(version.Described, version.Categories, scope)
		return edition, err
	}
	edition.Catalog, err = e.Open(version, scope)
	if err == nil && version.Described != "" {
		edition.SpareNames, err = e.openWhole(version.Described, version.Categories, scope)
	}
	return edition, err
}

// NotePurge takes the names that sales have supplied out of every edition from before a purge.
func (e *Editions) NotePurge(at order.Time) { e.namesPurgedAt.Raise(at) }

// patch returns a catalog with some changes: amended if that is possible, and otherwise whole.
// The fault is that of changes which the catalog cannot take.
func (e *Editions) patch(
	ctx context.Context, c *catalog.Catalog, categories string, changes *catalog.Changes,
) (_ *catalog.Catalog, fault, _ error) {
	if amended, isAmended := c.Amend(changes); isAmended {
		return amended, nil, nil
	}
	tree, err := e.Tree(categories)
	if err != nil {
		return nil, nil, err
	}
	built, fault := c.Apply(tree, changes, ctx.Err)
	return built, fault, nil
}
