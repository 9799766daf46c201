package run

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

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
	// Outline returns the tree's outline, which it makes once.
	Outline func() []catalog.Category

	// segments has the base first, and the run's own file last.
	segments []*segment
	boards   map[string]*rankedBoard
	hiding   hiddenState
}

type rankedBoard struct {
	manifest *BoardManifest
	rules    *board.Board
	// standings and movers lack the views in which nothing has ever been ranked. The movers go by their earlier view.
	standings, movers map[count.View]*ordering
}

func (b *rankedBoard) standingsIn(view count.View) *ordering {
	return cmp.Or(b.standings[view], emptyOrdering)
}
func (b *rankedBoard) moversFrom(view count.View) *ordering {
	return cmp.Or(b.movers[view], emptyOrdering)
}

func (b *rankedBoard) orderings(isMovers bool) map[count.View]*ordering {
	if isMovers {
		return b.movers
	}
	return b.standings
}

// Opener opens what a run's file refers to.
type Opener struct {
	Edition func(CatalogVersion) (*Edition, error)
	// Parent is needed only for a delta.
	Parent func(id string) (*Run, error)
}

// Open checks what a Writer wrote, and returns a view of it on the catalog that it was made with.
func Open(file *stored.File, opener Opener) (*Run, error) {
	c, sections, err := readContents(file)
	if err != nil {
		return nil, err
	}
	edition, err := opener.Edition(c.Catalog)
	if err != nil {
		return nil, err
	}
	own := &segment{version: stored.VersionOf(file.Bytes), catalog: edition.Catalog}
	outline := sync.OnceValue(edition.Catalog.Tree.Outline)
	if len(c.Parents) > 0 {
		id := c.Parents[len(c.Parents)-1]
		parent, err := opener.Parent(id)
		if err != nil {
			return nil, fmt.Errorf("it builds on run %s: %w", id, err)
		}
		own.parents = parent.segments
		outline = parent.Outline
	}
	if err := own.read(&c, sections); err != nil {
		return nil, err
	}
	return newRun(append(slices.Clip(own.parents), own), edition, outline), nil
}

func newRun(segments []*segment, edition *Edition, outline func() []catalog.Category) *Run {
	own := segments[len(segments)-1]
	r := &Run{Manifest: own.manifest, Edition: edition, Outline: outline, segments: segments}
	r.boards = map[string]*rankedBoard{}
	for i := range r.Boards {
		r.boards[r.Boards[i].Name] = &rankedBoard{
			manifest:  &r.Boards[i],
			rules:     own.requests[r.Boards[i].Name].Board,
			standings: map[count.View]*ordering{},
			movers:    map[count.View]*ordering{},
		}
	}
	for _, s := range segments {
		for name, t := range s.tables {
			orderings := r.boards[name.board].orderings(name.isMovers)
			if orderings[name.view] == nil {
				orderings[name.view] = &ordering{isMovers: name.isMovers, at: r.At}
			}
			orderings[name.view].add(t)
		}
	}
	return r
}

func (r *Run) own() *segment { return r.segments[len(r.segments)-1] }

func (r *Run) ordering(name tableName) *ordering {
	if b := r.boards[name.board]; b != nil {
		return cmp.Or(b.orderings(name.isMovers)[name.view], emptyOrdering)
	}
	return emptyOrdering
}

// orderings yields those that have any table.
func (r *Run) orderings(yield func(tableName, *ordering) bool) {
	for name, b := range r.boards {
		for _, isMovers := range []bool{false, true} {
			for view, o := range b.orderings(isMovers) {
				if !yield(tableName{board: name, view: view, isMovers: isMovers}, o) {
					return
				}
			}
		}
	}
}

// Tree returns the run's categories.
func (r *Run) Tree() *catalog.Tree { return r.Edition.Catalog.Tree }

// Product is a product as a run knows it. A variant is its parent.
type Product struct {
	ID string
	// Listed is its number in the run's catalog, or catalog.Unlisted.
	Listed catalog.Product
}

// Find returns the product that is ranked for an id.
func (r *Run) Find(id string) Product {
	c := r.Edition.Catalog
	listed := c.Find(id, intern.HashOf(id))
	if listed != catalog.Unlisted && c.Family(listed) == listed {
		return Product{ID: id, Listed: listed}
	}
	if head := c.Family(c.Resolve(id)); head != catalog.Unlisted {
		return Product{ID: c.ID(head), Listed: head}
	}
	return Product{ID: id, Listed: catalog.Unlisted}
}

// Same returns, as this run knows it, a product of another. It is unranked if it was then a variant.
func (r *Run) Same(other *Run, p Product) Product {
	return Product{ID: p.ID, Listed: r.Edition.Catalog.Same(other.Edition.Catalog, p.ID, p.Listed)}
}

func (r *Run) itemOf(at row, rank int) Item {
	found := at.table.totalsAt(at.position)
	product := at.table.segment.productOf(at.key(), r.Edition.Catalog)
	return Item{Product: product, Rank: rank, Units: found.units, Score: found.score, row: at}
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
// whatever else readers have lately asked of the previous run, which may be nil.
func (r *Run) Warm(previous *Run) {
	each := r.own().runner()
	for name := range r.boards {
		boardView, _ := r.View(name, "")
		boardView.ordering(boardView.Request.MainView("")).allTerms(each)
		boardView.ordering(boardView.OverallView()).allTerms(each)
	}
	if previous == nil || previous == r {
		return
	}
	for name, o := range r.orderings {
		if old := previous.ordering(name); old != emptyOrdering {
			o.warmLike(old, r.Created, each)
		}
	}
}

// BeforeReaders does work on a run that no request can reach yet. What the work derives of it may give way to reads.
func (r *Run) BeforeReaders(work func()) {
	r.own().hasNoReaders.Store(true)
	defer r.own().hasNoReaders.Store(false)
	work()
}

// Weight returns about how much memory the run can take once it is read, beyond what it shares with some others.
// It counts ranked products.
func (r *Run) Weight(others []*Run) (weight int) {
	// A category has its id, name and path in memory, and a place in the lists of each segment.
	const productsPerCategory = 3
	for _, s := range r.segments {
		if !slices.ContainsFunc(others, func(other *Run) bool { return slices.Contains(other.segments, s) }) {
			weight += s.size + productsPerCategory*r.Tree().Len()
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
