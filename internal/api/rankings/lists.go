package rankings

import (
	"math"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

const usualLimit = 50

// MaxLimit is the most entries that one page of a list has.
const MaxLimit = 100

type listKind func(*run.BoardView, catalog.Category) run.List

// page is the stretch of a list that was asked for.
type page struct {
	run.List
	head       types.ListHead
	start, end int
}

func (r *reading) page(kind listKind) (*page, error) {
	limit, err := r.call.Number("limit", usualLimit, 1, MaxLimit)
	if err != nil {
		return nil, err
	}
	offset, err := r.call.Number("offset", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	category, err := r.category(r.call.ID)
	if err != nil {
		return nil, err
	}
	list := kind(r.BoardView, category)
	tree := r.Run.Tree()
	return &page{List: list, start: min(offset, list.Len()), end: min(offset+limit, list.Len()), head: types.ListHead{
		CategoryID:     tree.ID(category),
		CategoryName:   tree.Name(category),
		Board:          r.Board.Name,
		Window:         list.View.Window.String(),
		Region:         list.View.Region,
		RegionFallback: list.View.Region != r.Request.Region,
		Incomplete:     r.Board.Incomplete,
		Held:           r.board.IsHeld,
		ComputedAt:     types.ComputedAt(&r.Run.Manifest),
		RunID:          r.Run.ID,
		Total:          list.Len(),
	}}, nil
}

// digestOf returns the digest of the replies that show a page of one kind of list.
func digestOf(kind listKind) func(*reading) (uint64, error) {
	return func(r *reading) (uint64, error) {
		p, err := r.page(kind)
		if err != nil {
			return 0, err
		}
		// Changes of rank follow from the earlier run, and names and links from the catalog.
		earlier := ""
		if r.board.Earlier != nil {
			earlier = r.board.Earlier.ID
		}
		head := &p.head
		hash := p.Digest(p.start, p.end, r.showsCounts())
		for _, text := range [...]string{earlier, head.Board, head.Window, head.Region, strconv.Itoa(head.Total),
			strconv.FormatBool(head.Incomplete), strconv.FormatBool(head.Held)} {
			hash = xxh3.HashStringSeed(text, hash)
		}
		return hash, nil
	}
}

func (r *reading) listed(item run.Item) types.Listed {
	listed := types.Listed{Rank: item.Rank, ProductID: item.ID, Name: r.Run.Name(item.Product)}
	listed.URL, listed.Image = r.Run.Edition.Catalog.Links(item.Listed)
	if r.showsCounts() {
		listed.Units, listed.Score = report.UnitsNumber(item.Units), report.ScoreNumber(item.Score)
	}
	return listed
}

// ranksIn returns what finds a product's rank in the same list of another run, which may be nil.
// It finds 0 where there is none.
func (r *reading) ranksIn(other *run.Run, kind listKind, category catalog.Category) func(run.Product) int {
	if other != nil {
		view, err := r.In(other)
		if same, found := other.Tree().Find(r.Run.Tree().ID(category)); found && err == nil {
			list := kind(view, same)
			return func(p run.Product) int { return list.RankOf(other.Same(r.Run, p)) }
		}
	}
	return func(run.Product) int { return 0 }
}

func changeOf(oldRank, rank int) *int {
	if oldRank == 0 {
		return nil
	}
	return new(oldRank - rank)
}

func (r *reading) ranking(kind listKind) (any, error) {
	p, err := r.page(kind)
	if err != nil {
		return nil, err
	}
	items := make([]types.RankingItem, 0, p.end-p.start)
	oldRank := r.ranksIn(r.board.Earlier, kind, p.Category)
	for item := range p.Items(p.start, p.end) {
		items = append(items, types.RankingItem{Listed: r.listed(item), Change: changeOf(oldRank(item.Product), item.Rank)})
	}
	return &types.Ranking{ListHead: p.head, Items: items}, nil
}

func renderRanking(r *reading) (any, error) { return r.ranking((*run.BoardView).Best) }

func renderNewReleases(r *reading) (any, error) { return r.ranking((*run.BoardView).NewReleases) }

func renderBestsellers(r *reading) (any, error) {
	p, err := r.page((*run.BoardView).Best)
	if err != nil {
		return nil, err
	}
	items := make([]types.Bestseller, 0, p.end-p.start)
	oldRank := r.ranksIn(r.board.Earlier, (*run.BoardView).Best, p.Category)
	for item := range p.Items(p.start, p.end) {
		change := changeOf(oldRank(item.Product), item.Rank)
		items = append(items, types.Bestseller{Rank: item.Rank, ProductID: item.ID, Change: change})
	}
	return &types.Bestsellers{
		CategoryID: p.head.CategoryID, Window: p.head.Window, RegionFallback: p.head.RegionFallback,
		Incomplete: p.head.Incomplete, Held: p.head.Held, GeneratedAt: p.head.ComputedAt, RunID: p.head.RunID, Items: items,
	}, nil
}

func renderMovers(r *reading) (any, error) {
	p, err := r.page((*run.BoardView).Movers)
	if err != nil {
		return nil, err
	}
	items := make([]types.Mover, 0, p.end-p.start)
	for item := range p.Items(p.start, p.end) {
		move := p.Move(&item)
		mover := types.Mover{Listed: r.listed(item), OldRank: report.OrNull(move.OldRank), NewRank: move.NewRank}
		if r.showsCounts() {
			mover.Gain = json.Number(move.Gain.String())
		}
		items = append(items, mover)
	}
	return &types.Movers{ListHead: p.head, Items: items}, nil
}
