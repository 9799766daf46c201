package ranking

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// editions opens catalog files, once for all the runs that share them.
type editions struct {
	blobs  storage.Blobs
	mutex  sync.Mutex
	opened map[[2]string]weak.Pointer[catalog.Catalog]
	// namesPurgedAt is the time of the last purge that this server has heard of.
	namesPurgedAt atomic.Int64
}

// tree returns a new copy of some declared categories.
func (e *editions) tree(name string) (*catalog.Tree, error) {
	if name == "" {
		return catalog.NewTree(), nil
	}
	return openAs(e.blobs, name, func(file *stored.File) (*catalog.Tree, error) {
		defer runtime.KeepAlive(file)
		return catalog.ReadCategories(file.Bytes)
	})
}

// open returns the products of one file on the categories of another. Either name may be empty.
func (e *editions) open(products, categories string) (*catalog.Catalog, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if opened := e.opened[[2]string{products, categories}].Value(); opened != nil {
		return opened, nil
	}
	tree, err := e.tree(categories)
	if err != nil {
		return nil, err
	}
	var opened *catalog.Catalog
	if products == "" {
		opened, err = catalog.NewBuilder(tree).Build()
	} else if opened, err = openAs(e.blobs, products, catalog.OpenProducts); err == nil {
		opened, err = opened.On(tree)
	}
	if err != nil {
		return nil, err
	}
	if e.opened == nil {
		e.opened = map[[2]string]weak.Pointer[catalog.Catalog]{}
	}
	maps.DeleteFunc(e.opened, func(_ [2]string, p weak.Pointer[catalog.Catalog]) bool { return p.Value() == nil })
	e.opened[[2]string{products, categories}] = weak.Make(opened)
	return opened, nil
}

// edition returns a version of the catalog. What sales have described stands in for missing products, or else for missing names.
func (e *editions) edition(version run.CatalogVersion) (_ *run.Edition, err error) {
	edition := &run.Edition{AreNamesPurged: func() bool { return int64(version.NamesPurgedAt) < e.namesPurgedAt.Load() }}
	if version.Products == "" {
		edition.Catalog, err = e.open(version.Described, version.Categories)
	} else if edition.Catalog, err = e.open(version.Products, version.Categories); err == nil && version.Described != "" {
		edition.SpareNames, err = e.open(version.Described, version.Categories)
	}
	return edition, err
}
