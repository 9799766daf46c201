package run

import (
	"cmp"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// Why a run has no BoardView.
var (
	ErrUnknownBoard   = errors.New("there is no such board")
	ErrUnrankedRegion = errors.New("the region has no lists of its own")
)

// BoardView is a run's lists for one board and region.
type BoardView struct {
	Run     *Run
	Board   *BoardManifest
	Request rank.Request

	ranked *rankedBoard
	// isPublic is set for a caller without a token.
	isPublic bool
}

// View returns the lists of a board in a region. An empty region is all of
// them, and an empty board is the default one, or else the first by name.
func (r *Run) View(name, region string) (*BoardView, error) {
	b := r.boards[cmp.Or(name, board.DefaultName)]
	if b == nil && name == "" && len(r.boards) > 0 {
		b = r.boards[r.BoardNames()[0]]
	}
	if b == nil {
		return nil, ErrUnknownBoard
	}
	if region != "" && !r.AllRegions && !slices.Contains(r.Regions, region) {
		return nil, ErrUnrankedRegion
	}
	request := rank.Request{Board: b.rules, Catalog: r.Edition.Catalog, At: r.At, Region: region}
	return &BoardView{Run: r, Board: b.manifest, Request: request, ranked: b}, nil
}

// ordering returns that of a view, as far as the caller may read it.
func (s *BoardView) ordering(view count.View) *ordering {
	if s.isPublic && !s.ranked.isPublic(view) {
		return emptyOrdering
	}
	return s.ranked.standingsIn(view)
}

// Best returns a category's best sellers.
func (s *BoardView) Best(category catalog.Category) List {
	var list List
	view := s.Request.Choose(func(view count.View) rank.Volume {
		list = s.listIn(view, category)
		return list.volume
	})
	if list.ordering == nil || list.View != view {
		return s.listIn(view, category)
	}
	return list
}

// BestOverOwnWindow returns a category's best sellers over the board's own window, however few they are.
func (s *BoardView) BestOverOwnWindow(category catalog.Category) List {
	return s.listIn(s.Request.MainView(s.Request.Region), category)
}

func (s *BoardView) listIn(view count.View, category catalog.Category) List {
	return s.listOf(s.ordering(view), view, category)
}

func (s *BoardView) listOf(o *ordering, view count.View, category catalog.Category) List {
	list := List{Category: category, View: view, of: s, ordering: o}
	o.all.noteUse()
	list.setTerms(o.allTerms(parallel.Each[struct{}]))
	return list
}

// NewReleases returns a category's best sellers among the products released in the last 30 days.
func (s *BoardView) NewReleases(category catalog.Category) List {
	list := s.Best(category)
	list.ordering.newReleases.noteUse()
	list.setTerms(list.ordering.newReleaseTerms())
	return list
}

// Movers returns the products of a category that gained most in a day.
func (s *BoardView) Movers(category catalog.Category) List {
	region := s.Best(category).View.Region
	main := s.Request.MainView(region)
	earlier := s.Request.EarlierView(region)
	movers := s.ranked.moversFrom(earlier)
	if s.isPublic && (!s.ranked.isPublic(main) || !s.ranked.isPublic(earlier)) {
		movers = emptyOrdering
	}
	return s.listOf(movers, main, category)
}

// OverallView returns the region's view over the window that its list of all products comes from.
func (s *BoardView) OverallView() count.View {
	return s.Request.ChooseStep(s.Request.Region, func(view count.View) rank.Volume {
		return s.ordering(view).summary().Volume
	})
}

// Overall returns a product's item in the list of all products of the OverallView, or one without a rank.
// It derives no list, and takes time in proportion to the number of products.
func (s *BoardView) Overall(p Product) Item {
	o := s.ordering(s.OverallView())
	r, found := o.find(p, s.Run.Edition.Catalog, (*table).scan)
	if !found {
		return Item{}
	}
	return s.Run.itemOf(r, o.overallRank(r))
}

// EachProduct visits, once each, every product that may have a place. It stops when visit returns false.
func (s *BoardView) EachProduct(visit func(Product) bool) {
	in := s.Run.Edition.Catalog
	var done []*ordering
	for _, view := range s.Request.Views() {
		current := s.ordering(view)
		if slices.Contains(done, current) {
			continue
		}
		for r := range current.rowsFrom(0) {
			p := r.table.segment.productOf(r.key(), in)
			hasProduct := func(o *ordering) bool {
				_, found := o.find(p, in, (*table).find)
				return found
			}
			if !slices.ContainsFunc(done, hasProduct) && !visit(p) {
				return
			}
		}
		done = append(done, current)
	}
}
