// Package catalogs keeps the shop's catalog: its files, the changes that webhooks have made to single products, and
// what it takes to undo an import.
//
// The catalog has two parts, products and categories. Each is one immutable file, and one record names the two.
// A patch of a few products leaves their file as it is, and writes a small one of amendments beside it.
// A change writes a new file and then the record, while no other server makes a change. Every server reads the record
// again before it relies on the catalog, so it does not matter which of them has taken a change.
//
// A listing is what a shop's webhooks have said of one product. Each is a small record of its own, and a run lays them
// all over the files. The owner's overrides lie over both.
package catalogs

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// state is the catalog's record.
type state struct {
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
	Steps []step `json:"steps,omitempty"`
	// Overrides are copied before any change too.
	Overrides Overrides `json:"overrides,omitempty"`
}

// files returns the current ones, and those that are kept to undo imports with.
func (c *state) files() []string {
	names := c.Version.Files()
	for _, step := range c.Steps {
		before := run.CatalogVersion{Products: step.Before.File, Amendments: step.Before.Amendments}
		names = append(names, before.Files()...)
	}
	return names
}

// takesSalesCategories reports whether sales give their categories to the products that have no others.
func (c *state) takesSalesCategories() bool { return c.Version.Products == "" || c.IsOnlyPatched }

// Snapshot is the catalog as of one change. Its files stay on disk, and mapped, while a scope holds it.
type Snapshot struct {
	state
	// encoded is the record as it is stored.
	encoded []byte
	// catalog is nil before the record is read, and where damage says why the files could not be opened.
	catalog    *catalog.Catalog
	damage     error
	references *refcount.Count
}

// Describes reports whether the catalog has all that a sale could say of a product.
func (s *Snapshot) Describes(productID string) bool {
	if s.catalog == nil || s.IsOnlyPatched {
		return false
	}
	return s.catalog.Name(s.catalog.Find(productID, intern.HashOf(productID))) != ""
}

// CheckSound refuses a catalog whose files are damaged.
func (s *Snapshot) CheckSound() error {
	if s.damage == nil {
		return nil
	}
	return errDamaged
}

var errDamaged = refusal.New(refusal.BadCatalog,
	"the stored catalog is damaged; send the products, and then the categories, again in full")

// Size counts a catalog's products, and its categories without the root.
type Size struct {
	Products   int
	Categories int
}

func (s *Snapshot) size() Size {
	if s.catalog == nil {
		return Size{}
	}
	return Size{Products: s.catalog.Len(), Categories: s.catalog.Tree.Len() - 1}
}

// Options describe a Store.
type Options struct {
	Env     *env.Env
	Records storage.SharedRecords
	Files   *files.Set
	// AwaitHidden returns once the lists show which products are hidden now.
	AwaitHidden func()
	// Sweep deletes the files that a change has replaced.
	Sweep func()
}

// Store is one server's access to the catalog.
type Store struct {
	Editions *Editions
	Shops    *FirstShops

	options  Options
	listings *listings
	// changing lets this server make one change at a time.
	changing sync.Mutex
	// reading keeps an older record from being adopted after a newer one. It guards currentScope.
	reading      sync.Mutex
	current      atomic.Pointer[Snapshot]
	currentScope refcount.Scope
}

// New reads nothing. The catalog is empty until Refresh.
func New(options Options) *Store {
	s := &Store{
		Editions: &Editions{blobs: options.Files.Blobs()},
		Shops:    &FirstShops{records: options.Records},
		options:  options,
		listings: &listings{env: options.Env, records: options.Records, byKey: map[string]*catalog.Listing{}},
	}
	s.current.Store(&Snapshot{})
	return s
}

// Current returns the catalog as of the last Refresh or change.
func (s *Store) Current(scope *refcount.Scope) *Snapshot {
	for {
		// A snapshot is released only after another has taken its place.
		if current := s.current.Load(); scope.TryRetain(current.references) {
			return current
		}
	}
}

// Size returns that of the current catalog.
func (s *Store) Size() Size { return s.current.Load().size() }

// Refresh takes on the changes of the catalog and of the listings that have come through any server.
func (s *Store) Refresh(ctx context.Context, records storage.Records) error {
	if err := s.readRecord(ctx, records); err != nil {
		return err
	}
	return s.listings.refresh(ctx, records)
}

// Load is the first Refresh of a single server, which keeps the record ListingsRecord only in memory.
func (s *Store) Load(ctx context.Context) error {
	if err := s.readRecord(ctx, s.options.Records); err != nil {
		return err
	}
	return s.listings.recount(ctx, s.current.Load().ListingsUpTo)
}

// Close releases the catalog's files.
func (s *Store) Close() {
	s.reading.Lock()
	defer s.reading.Unlock()
	s.current.Store(&Snapshot{})
	s.currentScope.Release()
}

func (s *Store) readRecord(ctx context.Context, records storage.Records) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	encoded, err := records.Get(ctx, storage.CatalogRecord)
	if err != nil {
		return err
	}
	known := s.current.Load()
	isKnown := known.references != nil
	if isKnown && bytes.Equal(encoded, known.encoded) {
		return nil
	}
	var read state
	if encoded != nil {
		err = record.Decode(storage.CatalogRecord, encoded, &read)
	}
	if isKnown && storage.IsLoss(err) {
		s.options.Env.ReportDamage("the catalog that was read before stays in use", err)
		read = known.state
	} else if err != nil {
		return err
	}
	var scope refcount.Scope
	defer scope.Release()
	next, err := s.open(read, encoded, &scope)
	if err != nil {
		return err
	}
	if next.damage != nil {
		s.options.Env.ReportDamage("no run is made until the catalog is sent again", next.damage)
		// The next refresh must not take its source for unchanged.
		next.ProductsSource = ""
		next.CategoriesSource = ""
	}
	s.adopt(next)
	return nil
}

// open returns a snapshot even if its files are damaged.
func (s *Store) open(content state, encoded []byte, scope *refcount.Scope) (*Snapshot, error) {
	var resources refcount.Scope
	defer scope.Adopt(&resources)
	s.options.Files.Pin(&resources, content.files()...)
	opened, err := s.Editions.Open(content.Version, &resources)
	if err != nil && !storage.IsLoss(err) {
		return nil, err
	}
	return &Snapshot{state: content, encoded: encoded, catalog: opened, damage: err, references: resources.Share()}, nil
}

// adopt makes a snapshot the current one. The caller holds s.reading.
func (s *Store) adopt(next *Snapshot) {
	var scope refcount.Scope
	scope.Retain(next.references)
	s.current.Store(next)
	s.currentScope.Replace(&scope)
}

// Sources returns what the last refreshes gave as their sources.
func (s *Store) Sources(ctx context.Context) (products, categories string, err error) {
	err = s.readRecord(ctx, s.options.Records)
	current := s.current.Load()
	return current.ProductsSource, current.CategoriesSource, err
}

// FilesInUse returns the files that the catalog's record names.
func FilesInUse(ctx context.Context, records storage.Records) ([]string, error) {
	var saved state
	err := record.Get(ctx, records, storage.CatalogRecord, &saved)
	return saved.files(), err
}

// IsMissing reports whether the records name a catalog whose files are not there.
func IsMissing(ctx context.Context, records storage.Records, blobs storage.Blobs) (bool, error) {
	var before, after state
	if err := record.Get(ctx, records, storage.CatalogRecord, &before); err != nil {
		return false, err
	}
	present, err := blobs.List()
	if err != nil {
		return false, err
	}
	if err := record.Get(ctx, records, storage.CatalogRecord, &after); err != nil {
		return false, err
	}
	return before.Version == after.Version && len(files.Missing(after.Version.Files(), present)) > 0, nil
}
