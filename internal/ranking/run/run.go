package run

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Run is an open run. The strings that it and its lists return may lie in mapped
// files, and are valid only while those are held.
type Run struct {
	Manifest
	Edition *Edition

	file     *stored.File
	unlisted [intern.Parts]intern.Table
	boards   map[string]*rankedBoard
	hiding   hiddenState
	// Outline returns the tree's outline, which it makes once.
	Outline func() []catalog.Category
	// hasNoReaders is set during BeforeReaders.
	hasNoReaders atomic.Bool
}

type rankedBoard struct {
	manifest *BoardManifest
	rules    *board.Board
	views    map[count.View]*standings
	// publicViews are those that a caller without a token may read.
	publicViews map[count.View]*standings
}

// Open checks what Write wrote, and returns a view of it on the catalog that it was made with.
func Open(file *stored.File, snapshot func(CatalogVersion) (*Edition, error)) (*Run, error) {
	sections, err := stored.Open(file.Bytes, format)
	if err != nil {
		return nil, err
	}
	var c contents
	if err := json.Unmarshal(sections[len(sections)-1], &c); err != nil || len(sections) < viewSections*len(c.Views) {
		return nil, fmt.Errorf("%w: its contents cannot be read", stored.ErrDamaged)
	}
	r := &Run{Manifest: c.Manifest, file: file, boards: map[string]*rankedBoard{}}
	r.Edition, err = snapshot(c.Catalog)
	if err != nil {
		return nil, err
	}
	r.Outline = sync.OnceValue(r.Tree().Outline)
	for i := range r.Boards {
		b := &rankedBoard{
			manifest:    &r.Boards[i],
			views:       map[count.View]*standings{},
			publicViews: map[count.View]*standings{},
		}
		b.rules, err = board.FromRules(b.manifest.CountingRules())
		if err != nil {
			return nil, err
		}
		r.boards[b.manifest.Name] = b
	}
	for _, view := range c.Views {
		b := r.boards[view.Board]
		s := r.readStandings(&sections)
		b.views[view.view()] = s
		if view.Region == "" || view.HasEnoughBuyers {
			b.publicViews[view.view()] = s
		}
	}
	for _, b := range r.boards {
		for view, earlier := range b.views {
			if view.Ago > 0 {
				view.Ago = 0
				earlier.linkMovers(b.views[view])
			}
		}
	}
	for i := range r.unlisted {
		r.unlisted[i].Load(&sections)
	}
	return r, nil
}

// Tree returns the run's categories.
func (r *Run) Tree() *catalog.Tree { return r.Edition.Catalog.Tree }

// Product is a product as a run knows it. A variant is its parent.
type Product struct {
	ID string
	// Listed is its number in the run's catalog, or catalog.Unlisted.
	Listed catalog.Product
	// key is intern.NoRef for an unlisted product that is ranked nowhere.
	key key
}

// Find returns the product that is ranked for an id.
func (r *Run) Find(id string) Product {
	c := r.Edition.Catalog
	hash := intern.HashOf(id)
	if listed := c.Find(id, hash); listed != catalog.Unlisted {
		if head := c.Family(listed); head != listed {
			return r.product(head)
		}
		return Product{ID: id, Listed: listed, key: listed}
	}
	if aliased := c.Family(c.Resolve(id)); aliased != catalog.Unlisted {
		return r.product(aliased)
	}
	if number, found := r.unlisted[hash.Part()].Find(id, hash); found {
		return Product{ID: id, Listed: catalog.Unlisted, key: intern.RefOf(hash.Part(), number|unlistedBit)}
	}
	return Product{ID: id, Listed: catalog.Unlisted, key: intern.NoRef}
}

func listedAs(k key) catalog.Product {
	if k&unlistedBit != 0 {
		return catalog.Unlisted
	}
	return k
}

func (r *Run) product(k key) Product {
	if listedAs(k) == catalog.Unlisted {
		return Product{ID: r.unlisted[k.Part()].At(k.Number() &^ unlistedBit), Listed: catalog.Unlisted, key: k}
	}
	return Product{ID: r.Edition.Catalog.ID(k), Listed: k, key: k}
}

// Same returns, as this run knows it, a product of another. It is unranked if it was then a variant.
func (r *Run) Same(other *Run, p Product) Product {
	if p.Listed != catalog.Unlisted && other.Edition.Catalog == r.Edition.Catalog {
		return p
	}
	if found := r.Find(p.ID); found.ID == p.ID {
		return found
	}
	return Product{ID: p.ID, Listed: catalog.Unlisted, key: intern.NoRef}
}

// Name returns a product's name, which may be empty.
func (r *Run) Name(p Product) string {
	e := r.Edition
	switch {
	case e.AreNamesPurged == nil || !e.AreNamesPurged():
		return e.Catalog.NameOr(e.SpareNames, p.ID, p.Listed)
	case r.Catalog.Products == "":
		return "" // Sales have supplied the whole catalog.
	}
	return e.Catalog.Name(p.Listed)
}

// Warm derives, before any reader waits for them, each board's best sellers and
// whatever else readers have asked of the previous run, which may be nil.
func (r *Run) Warm(previous *Run) {
	for name, b := range r.boards {
		boardView, _ := r.View(name, "")
		boardView.Best(catalog.Root)
		if previous == nil || previous.boards[name] == nil {
			continue
		}
		for view, old := range previous.boards[name].views {
			if s := b.views[view]; s != nil {
				s.index.warmLike(&old.index)
				s.newReleases.warmLike(&old.newReleases)
				s.movers.warmLike(&old.movers)
			}
		}
	}
}

// BeforeReaders does work on a run that no request can reach yet. What the work derives of it may give way to reads.
func (r *Run) BeforeReaders(work func()) {
	r.hasNoReaders.Store(true)
	defer r.hasNoReaders.Store(false)
	work()
}

// Forget frees what has been derived. It is derived again when needed.
func (r *Run) Forget() {
	r.hiding.forget()
	for _, b := range r.boards {
		for _, s := range b.views {
			s.index.forget()
			s.newReleases.forget()
			s.movers.forget()
		}
	}
}

// Weight returns about how much memory the run can take once it is read, in ranked products.
func (r *Run) Weight() int {
	// A category has its id, name and path in memory.
	const productsPerCategory = 3
	weight := productsPerCategory * r.Tree().Len()
	for _, b := range r.boards {
		for _, s := range b.views {
			weight += len(s.keys)
		}
	}
	return weight
}

// BoardNames returns the names of the boards, sorted.
func (m *Manifest) BoardNames() (names []string) {
	for _, b := range m.Boards {
		names = append(names, b.Name)
	}
	slices.Sort(names)
	return names
}
