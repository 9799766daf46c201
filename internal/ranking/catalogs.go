package ranking

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// Building so many products leaves garbage enough to crowd mapped files out of memory, and to put off the next collection.
const largeCatalog = 1_000_000

// catalogState is the catalog's record.
type catalogState struct {
	Version run.CatalogVersion `json:"version"`
	// The sources are what the last refreshes gave to tell their content by.
	ProductsSource   string `json:"products_source"`
	CategoriesSource string `json:"categories_source"`
	// ListingsUpTo is the last change of a listing that came before the products, and so yields to them.
	ListingsUpTo int64 `json:"listings_up_to"`
	// IsOnlyPatched is set where the products have come of patches, and never as a whole.
	IsOnlyPatched bool `json:"only_patched,omitempty"`
	// The bases are random, and change when a part is replaced but not when it is patched.
	ProductsBase   string `json:"products_base,omitempty"`
	CategoriesBase string `json:"categories_base,omitempty"`
	// Steps are what the last imports have changed, oldest first. They are copied before any change.
	Steps []catalogStep `json:"steps,omitempty"`
}

func (c *catalogState) equals(other *catalogState) bool { return reflect.DeepEqual(c, other) }

// files returns the current ones, and those that are kept to undo imports with.
func (c *catalogState) files() []string {
	names := c.Version.Files()
	for _, step := range c.Steps {
		if step.Before.File != "" {
			names = append(names, step.Before.File)
		}
	}
	return names
}

// CatalogOrigin says where a change of the catalog has come from. Either field may be empty.
type CatalogOrigin struct {
	// Source is what a refresh tells its content by.
	Source string
	// ImportID names the import that can undo the change.
	ImportID string
}

// catalogChange edits the catalog's record, and holds the files that it writes.
type catalogChange func(*catalogState, *holds) error

// takesSalesCategories reports whether sales give their categories to the products that have no others.
func (c *catalogState) takesSalesCategories() bool {
	return c.Version.Products == "" || c.IsOnlyPatched
}

// currentCatalog is the catalog that the next run takes.
type currentCatalog struct {
	catalogState
	// catalog is nil where failure says why it could not be opened.
	catalog *catalog.Catalog
	failure error
}

// names reports whether the catalog has all that a sale could say of a product.
func (c *currentCatalog) names(id string) bool {
	defer runtime.KeepAlive(c)
	return c.catalog != nil && !c.IsOnlyPatched && c.catalog.Name(c.catalog.Find(id, intern.HashOf(id))) != ""
}

type catalogs struct {
	current atomic.Pointer[currentCatalog]
	// changing lets one change be made at a time, and swapping lets a run hold the current files before they are replaced.
	changing, swapping sync.Mutex
	// reading keeps an older record from being taken on after a newer one.
	reading sync.Mutex
	editions
}

func (s *Service) loadCatalog(ctx context.Context) error { return s.readCatalog(ctx, s.files.Records) }

func (s *Service) readCatalog(ctx context.Context, records storage.Records) error {
	s.catalogs.reading.Lock()
	defer s.catalogs.reading.Unlock()
	var current currentCatalog
	if err := getRecord(ctx, records, CatalogRecord, &current.catalogState); err != nil {
		return err
	}
	if known := s.catalogs.current.Load(); known != nil && known.equals(&current.catalogState) && (known.catalog != nil || known.failure != nil) {
		return nil
	}
	if current.catalog, current.failure = s.catalogs.open(current.Version.Products, current.Version.Categories); IsLoss(current.failure) {
		s.damaged("no run is made until the catalog is sent again", current.failure)
		current.ProductsSource, current.CategoriesSource = "", ""
	} else if current.failure != nil {
		return current.failure
	}
	s.catalogs.current.Store(&current)
	return nil
}

// CatalogSources returns what the last refreshes gave as their sources.
func (s *Service) CatalogSources(ctx context.Context) (products, categories string, err error) {
	if s.member != nil {
		err = s.loadCatalog(ctx)
	}
	current := s.catalogs.current.Load()
	return current.ProductsSource, current.CategoriesSource, err
}

// CatalogSize counts a catalog's products, and its categories without the root.
type CatalogSize struct{ Products, Categories int }

// ReplaceProducts makes what build returns the products of later runs, durably. build is
// given the declared categories, and its error is a refusal.
func (s *Service) ReplaceProducts(ctx context.Context, origin CatalogOrigin, build func(*catalog.Tree) (*catalog.Catalog, error)) (CatalogSize, error) {
	return s.changeProducts(ctx, undoable(origin.ImportID, productsPart, func(state *catalogState, held *holds) error {
		tree, err := s.catalogs.tree(state.Version.Categories)
		if IsLoss(err) {
			tree, state.Version.Categories = catalog.NewTree(), ""
		} else if err != nil {
			return err
		}
		state.ListingsUpTo, _ = s.listings.counts()
		state.IsOnlyPatched = false
		built, err := build(tree)
		if err != nil {
			return refusedCatalog(err)
		}
		state.Version.Products, state.ProductsSource, state.ProductsBase = "", origin.Source, randomName(8)
		if built.Len() == 0 {
			return nil
		}
		state.Version.Products = productsPart.newFileName(s.wallTime())
		return s.files.put(ctx, state.Version.Products, held, built.WriteProducts)
	}))
}

// PatchProducts adds or changes some products. It takes time in proportion to the whole catalog.
func (s *Service) PatchProducts(ctx context.Context, origin CatalogOrigin, changes *catalog.Changes) (CatalogSize, error) {
	return s.changeProducts(ctx, undoable(origin.ImportID, productsPart, func(state *catalogState, held *holds) error {
		current := s.catalogs.current.Load()
		if current.failure != nil || changes.Len() == 0 {
			return current.lossRefusal()
		}
		tree, err := s.catalogs.tree(state.Version.Categories)
		if err != nil {
			return err
		}
		state.ListingsUpTo, _ = s.listings.counts()
		state.IsOnlyPatched = state.takesSalesCategories()
		built, err := s.withListings(current)
		if err != nil {
			return err
		}
		built, err = built.Apply(tree, changes, ctx.Err)
		if runtime.KeepAlive(current); err != nil {
			return refusedCatalog(err)
		}
		state.Version.Products = productsPart.newFileName(s.wallTime())
		return s.files.put(ctx, state.Version.Products, held, built.WriteProducts)
	}))
}

// ReplaceCategories makes a tree the declared categories of later runs, durably.
func (s *Service) ReplaceCategories(ctx context.Context, origin CatalogOrigin, tree *catalog.Tree) (CatalogSize, error) {
	return s.changeCatalog(ctx, undoable(origin.ImportID, categoriesPart, func(state *catalogState, held *holds) error {
		state.Version.Categories = categoriesPart.newFileName(s.wallTime())
		state.CategoriesSource, state.CategoriesBase = origin.Source, randomName(8)
		return s.files.put(ctx, state.Version.Categories, held, tree.WriteCategories)
	}))
}

// PatchCategories adds or changes some categories. Those that the products' paths have made become declared ones.
func (s *Service) PatchCategories(ctx context.Context, origin CatalogOrigin, changes []catalog.Declared) (CatalogSize, error) {
	return s.changeCatalog(ctx, undoable(origin.ImportID, categoriesPart, func(state *catalogState, held *holds) error {
		current := s.catalogs.current.Load()
		defer runtime.KeepAlive(current)
		if current.failure != nil {
			return current.lossRefusal()
		}
		if state.Version.Categories == "" && current.catalog.HasSparePaths() {
			return refusal.New(refusal.BadCatalog, "the products have category ids, which no category is declared for yet; PUT all the categories first")
		}
		tree, err := current.catalog.Tree.Patched(changes)
		if err != nil {
			return refusedCatalog(err)
		}
		state.Version.Categories = categoriesPart.newFileName(s.wallTime())
		return s.files.put(ctx, state.Version.Categories, held, tree.WriteCategories)
	}))
}

func refusedCatalog(err error) error { return refusal.New(refusal.BadCatalog, "%v", err) }

func (c *currentCatalog) lossRefusal() error {
	if c.failure == nil {
		return nil
	}
	return refusal.New(refusal.BadCatalog, "the stored catalog is damaged; send the products, and then the categories, again in full")
}

func (s *Service) changeProducts(ctx context.Context, change catalogChange) (CatalogSize, error) {
	size, err := s.changeCatalog(ctx, change)
	if size.Products >= largeCatalog {
		debug.FreeOSMemory()
	}
	return size, err
}

func (s *Service) changeCatalog(ctx context.Context, change catalogChange) (CatalogSize, error) {
	if s.off != nil {
		return CatalogSize{}, s.off
	}
	c := &s.catalogs
	c.changing.Lock()
	defer c.changing.Unlock()
	// The caller may have gone while another change was being made.
	if err := ctx.Err(); err != nil {
		return CatalogSize{}, err
	}
	var held holds
	if s.member == nil {
		defer s.sweep()
	}
	defer held.release()
	defer s.awaitHidden()
	var next *currentCatalog
	err := exclusively(ctx, s.files.Records, CatalogRecord, func(records storage.Records) (err error) {
		if s.member != nil {
			if err := cmp.Or(s.readCatalog(ctx, records), s.reloadListings(ctx, records)); err != nil {
				return err
			}
		}
		if next, err = s.changedCatalog(&held, change); err != nil {
			return err
		}
		return putRecord(ctx, records, CatalogRecord, next.catalogState)
	})
	if err != nil {
		return CatalogSize{}, err
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	c.swapping.Lock()
	defer c.swapping.Unlock()
	c.current.Store(next)
	return CatalogSize{next.catalog.Len(), next.catalog.Tree.Len() - 1}, nil
}

func (s *Service) changedCatalog(held *holds, change catalogChange) (next *currentCatalog, err error) {
	next = &currentCatalog{catalogState: s.catalogs.current.Load().catalogState}
	*held = append(*held, s.files.hold(next.files()...))
	if err := change(&next.catalogState, held); err != nil {
		return nil, err
	}
	next.catalog, err = s.catalogs.open(next.Version.Products, next.Version.Categories)
	switch {
	case IsLoss(err):
		next.failure = err
		return nil, next.lossRefusal()
	case errors.Is(err, catalog.ErrMisfit):
		return nil, refusedCatalog(err)
	}
	return next, err
}

// holdCatalog returns the current catalog, whose files stay until the holds are released.
func (s *Service) holdCatalog(held *holds) (*currentCatalog, error) {
	s.catalogs.swapping.Lock()
	defer s.catalogs.swapping.Unlock()
	current := s.catalogs.current.Load()
	*held = append(*held, s.files.hold(current.Version.Files()...))
	return current, current.lossRefusal()
}
