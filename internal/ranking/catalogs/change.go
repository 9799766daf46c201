package catalogs

import (
	"context"
	"errors"
	"io"
	"runtime/debug"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// Building so many products leaves garbage enough to crowd mapped files out of memory, and to put off the next
// collection.
const largeCatalog = 1_000_000

// Origin says where a change of the catalog has come from. Either field may be empty.
type Origin struct {
	// Source is what a refresh tells its content by.
	Source string
	// ImportID names the import that can undo the change.
	ImportID string
}

// change is one that is being made. Its state begins as a copy of the current one.
type change struct {
	state
	store   *Store
	current *Snapshot
	// scope pins the files that the change writes.
	scope refcount.Scope
	// isLarge is set once it has built a largeCatalog.
	isLarge bool
}

// put writes a part's new file, and names it in the state.
func (c *change) put(ctx context.Context, which part, write func(io.Writer) error) error {
	name := which.newFileName(c.store.options.Env.WallTime())
	*c.fileOf(which) = name
	return c.store.options.Files.Put(ctx, name, &c.scope, write)
}

// putProducts writes the amendments of a catalog that has any, and otherwise all of it.
func (c *change) putProducts(ctx context.Context, built *catalog.Catalog) error {
	if amendments := built.Amendments(); amendments != nil {
		return c.put(ctx, amendmentsPart, amendments.WriteProducts)
	}
	c.Version.Amendments = ""
	c.isLarge = built.Len() >= largeCatalog
	return c.put(ctx, productsPart, built.WriteProducts)
}

// ReplaceProducts makes what build returns the products of later runs, durably. build is given the declared
// categories. Its error is returned as a refusal.
func (s *Store) ReplaceProducts(
	ctx context.Context, origin Origin, build func(*catalog.Tree) (*catalog.Catalog, error),
) (Size, error) {
	return s.change(ctx, undoable(origin.ImportID, productsPart, func(c *change) error {
		tree, err := s.Editions.Tree(c.Version.Categories)
		if storage.IsLoss(err) {
			tree = catalog.NewTree()
			c.Version.Categories = ""
		} else if err != nil {
			return err
		}
		listingsUpTo := s.listings.currentCounts().LastChange
		built, err := build(tree)
		if err != nil {
			return refused(err)
		}
		c.setPart(productsPart, partState{Base: files.RandomName(8), Source: origin.Source, ListingsUpTo: listingsUpTo})
		if built.Len() == 0 {
			return nil
		}
		return c.putProducts(ctx, built)
	}))
}

// PatchProducts adds or changes some products.
func (s *Store) PatchProducts(ctx context.Context, origin Origin, changes *catalog.Changes) (Size, error) {
	return s.change(ctx, undoable(origin.ImportID, productsPart, func(c *change) error {
		if err := c.current.CheckSound(); err != nil || changes.Len() == 0 {
			return err
		}
		c.ListingsUpTo = s.listings.currentCounts().LastChange
		c.IsOnlyPatched = c.takesSalesCategories()
		listed, err := s.withListings(ctx, c.current)
		if err != nil {
			return err
		}
		built, fault, err := s.Editions.patch(ctx, listed, c.Version.Categories, changes)
		if fault != nil {
			return refused(fault)
		}
		if err != nil {
			return err
		}
		return c.putProducts(ctx, built)
	}))
}

// ReplaceCategories makes a tree the declared categories of later runs, durably.
func (s *Store) ReplaceCategories(ctx context.Context, origin Origin, tree *catalog.Tree) (Size, error) {
	return s.change(ctx, undoable(origin.ImportID, categoriesPart, func(c *change) error {
		c.setPart(categoriesPart, partState{Base: files.RandomName(8), Source: origin.Source})
		return c.put(ctx, categoriesPart, tree.WriteCategories)
	}))
}

// PatchCategories adds or changes some categories. Those that the products' paths have made become declared ones.
func (s *Store) PatchCategories(ctx context.Context, origin Origin, changes []catalog.Declared) (Size, error) {
	return s.change(ctx, undoable(origin.ImportID, categoriesPart, func(c *change) error {
		if err := c.current.CheckSound(); err != nil {
			return err
		}
		if c.Version.Categories == "" && c.current.catalog.HasSparePaths() {
			return refusal.New(refusal.BadCatalog,
				"the products have category ids, which no category is declared for yet; PUT all the categories first")
		}
		tree, err := c.current.catalog.Tree.Patched(changes)
		if err != nil {
			return refused(err)
		}
		return c.put(ctx, categoriesPart, tree.WriteCategories)
	}))
}

// Undo takes back an import's changes, and reports whether there were any. With dropsPatches it does so even if that
// loses later patches.
func (s *Store) Undo(ctx context.Context, importID string, dropsPatches bool) (isChanged bool, err error) {
	_, err = s.change(ctx, func(c *change) (err error) {
		isChanged, err = c.undo(importID, dropsPatches)
		return err
	})
	return isChanged, err
}

// PurgeNames stores the time of a purge, and returns it.
//
// No name that a sale gave its product up to that time is used again. Each shard drops the names that it has, and takes
// none from a batch that was stored by then. A run notes the purge that it was made after, and one from before is
// served without such names.
func (s *Store) PurgeNames(ctx context.Context) (at order.Time, err error) {
	_, err = s.change(ctx, func(c *change) error {
		at = max(s.options.Env.WallTime(), c.Version.NamesPurgedAt+1)
		c.Version.NamesPurgedAt = at
		return nil
	})
	return at, err
}

func refused(cause error) error { return refusal.New(refusal.BadCatalog, "%v", cause) }

// change stores what an edit makes of the catalog, and returns once the lists are without the products that it hides.
func (s *Store) change(ctx context.Context, edit func(*change) error) (Size, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	// The caller may have gone while another change was being made.
	if err := ctx.Err(); err != nil {
		return Size{}, err
	}
	defer s.options.Sweep()
	c := &change{store: s}
	size, err := s.commit(ctx, c, edit)
	if err == nil {
		s.options.AwaitHidden()
	}
	if c.isLarge {
		debug.FreeOSMemory()
	}
	return size, err
}

func (s *Store) commit(ctx context.Context, c *change, edit func(*change) error) (Size, error) {
	defer c.scope.Release()
	var next *Snapshot
	err := s.options.Records.Exclusive(ctx, storage.CatalogRecord, func(records storage.Records) (err error) {
		if err := s.Refresh(ctx, records); err != nil {
			return err
		}
		c.current = s.Current(&c.scope)
		c.state = c.current.state
		if err := edit(c); err != nil {
			return err
		}
		next, err = c.open()
		if err != nil {
			return err
		}
		return records.Put(ctx, storage.CatalogRecord, next.encoded)
	})
	if err != nil {
		return Size{}, err
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	// If the record has been read meanwhile, the current snapshot is of this change or of a later one.
	if s.current.Load() == c.current {
		s.adopt(next)
	}
	return next.size(), nil
}

// open returns the changed catalog, or refuses one that no run could use.
func (c *change) open() (*Snapshot, error) {
	encoded, err := record.Encode(c.state)
	if err != nil {
		return nil, err
	}
	next, err := c.store.open(c.state, encoded, &c.scope)
	if errors.Is(err, catalog.ErrMisfit) {
		return nil, refused(err)
	}
	if err != nil {
		return nil, err
	}
	return next, next.CheckSound()
}
