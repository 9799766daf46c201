package run

import (
	"cmp"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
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
	views   map[count.View]*standings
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
	return &BoardView{Run: r, Board: b.manifest, Request: request, views: b.views}, nil
}

// List is one category's list.
type List struct {
	Category catalog.Category
	// View tells of a fallback.
	View      count.View
	standings *standings
	positions []uint32
	// earlier is set in a list of movers, whose positions are then numbers of its movers.
	earlier *standings
}

// Item is one product in a list.
type Item struct {
	Product
	Units order.Units
	Score count.Score
}

// Best returns a category's best sellers.
func (s *BoardView) Best(category catalog.Category) List {
	view := s.Request.Choose(func(view count.View) rank.Volume { return s.views[view].categoryList(category).Volume })
	return s.listIn(view, category)
}

// BestOverOwnWindow returns a category's best sellers over the board's own window, however few they are.
func (s *BoardView) BestOverOwnWindow(category catalog.Category) List {
	return s.listIn(s.Request.MainView(s.Request.Region), category)
}

func (s *BoardView) listIn(view count.View, category catalog.Category) List {
	return List{
		Category:  category,
		View:      view,
		standings: s.views[view],
		positions: s.views[view].categoryList(category).Positions,
	}
}

// NewReleases returns a category's best sellers among the products released in the last 30 days.
func (s *BoardView) NewReleases(category catalog.Category) List {
	list := s.Best(category)
	if list.standings != nil {
		list.positions = list.standings.newReleases.get().Of(category).Positions
	}
	return list
}

// Movers returns the products of a category that gained most in a day.
func (s *BoardView) Movers(category catalog.Category) List {
	region := s.Best(category).View.Region
	view := s.Request.MainView(region)
	list := List{
		Category:  category,
		View:      view,
		standings: s.views[view],
		earlier:   s.views[s.Request.EarlierView(region)],
	}
	if list.standings != nil && list.earlier != nil {
		list.positions = list.earlier.movers.get().Of(category).Positions
	}
	return list
}

// Len returns the number of items.
func (l *List) Len() int { return len(l.positions) }

func (l *List) position(i int) int {
	if l.earlier != nil {
		return int(l.earlier.moverPositions.At(int(l.positions[i])))
	}
	return int(l.positions[i])
}

// Item returns the item at rank i+1.
func (l *List) Item(i int) Item {
	s := l.standings
	position := l.position(i)
	return Item{
		Product: s.run.product(s.keys[position]),
		Units:   order.Units(s.units.At(position)),
		Score:   s.score(position),
	}
}

// Move returns how the item at rank i+1 of a list of movers has risen.
func (l *List) Move(i int) rank.Move {
	earlier := l.earlier
	mover := int(l.positions[i])
	position := l.position(i)
	return rank.Move{
		Gain: rank.GainOf(l.standings.score(position), count.Score{
			Hi: int64(earlier.oldScoresHigh.At(mover)),
			Lo: earlier.oldScoresLow.At(mover),
		}),
		OldRank: rank.PlaceIn(earlier.categoryList(l.Category).Positions, uint32(earlier.oldPlaces.At(mover))),
		NewRank: rank.PlaceIn(l.standings.categoryList(l.Category).Positions, uint32(position)+1),
	}
}

// RankOf returns a product's rank in a list of best sellers or new releases, or 0 if it is not there.
func (l *List) RankOf(p Product) int { return l.rankWithin(p, l.Len()) }

func (l *List) rankWithin(p Product, top int) int {
	top = min(top, l.Len())
	if top == 0 {
		return 0
	}
	place := l.standings.place(p.key)
	if place == 0 || place-1 > l.positions[top-1] {
		return 0
	}
	return rank.PlaceIn(l.positions[:top], place)
}

// Place is a product's rank in one list.
type Place struct {
	List
	Rank int
}

// Places returns a product's ranks up to top, in its categories and their ancestors: the broadest first, then by id.
func (s *BoardView) Places(p Product, top int) (places []Place) {
	c := s.Run.Edition.Catalog
	var direct, all [8]catalog.Category
	categories := all[:0]
	for _, category := range c.Categories(direct[:0], c.Membership(p.Listed)) {
		for ; category != catalog.Root; category = c.Tree.Parent(category) {
			categories = append(categories, category)
		}
	}
	categories = append(categories, catalog.Root)
	slices.SortFunc(categories, c.Tree.Compare)
	for _, category := range slices.Compact(categories) {
		list := s.Best(category)
		if rank := list.rankWithin(p, top); rank > 0 {
			places = append(places, Place{List: list, Rank: rank})
		}
	}
	return places
}

// BadgeRules say which ranks are worth a badge.
type BadgeRules struct{ MaxRank, MinProducts int }

// Badge returns a product's best rank: on a tie that in the broader category, then by id.
// A rank counts only if the product has the run's BadgeMinBuyers over the window of that list.
func (s *BoardView) Badge(p Product, rules BadgeRules) (best Place, found bool) {
	for _, place := range s.Places(p, rules.MaxRank) {
		if place.Len() < rules.MinProducts || !place.hasBuyers(s.Board.BadgeMinBuyers) {
			continue
		}
		if !found || place.Rank < best.Rank {
			best = place
			found = true
		}
	}
	return best, found
}

func (p *Place) hasBuyers(least int) bool {
	return least <= 1 || p.standings.buyersAt(p.position(p.Rank-1)) >= least
}

// OverallView returns the region's view over the window that its list of all products comes from.
func (s *BoardView) OverallView() count.View {
	return s.Request.ChooseStep(s.Request.Region, func(view count.View) rank.Volume {
		return s.views[view].volumeUntilEnough(&s.Request.Board.Fallback)
	})
}

// Overall returns a product's rank among all in the OverallView, or 0,
// without deriving anything. It takes time in proportion to the number of products.
func (s *BoardView) Overall(p Product) (int, Item) {
	if all := s.views[s.OverallView()]; all != nil {
		if place := all.scan(p.key); place > 0 {
			return place, Item{Product: p, Units: order.Units(all.units.At(place - 1)), Score: all.score(place - 1)}
		}
	}
	return 0, Item{}
}

// EachProduct visits, once each, every product that may have a place. It stops when visit returns false.
func (s *BoardView) EachProduct(visit func(Product) bool) {
	var done []*standings
	for _, view := range s.Request.Views() {
		current := s.views[view]
		if current == nil || slices.Contains(done, current) {
			continue
		}
		for _, k := range current.keys {
			if !slices.ContainsFunc(done, func(earlier *standings) bool { return earlier.place(k) > 0 }) &&
				!visit(s.Run.product(k)) {
				return
			}
		}
		done = append(done, current)
	}
}
