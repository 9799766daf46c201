package api

import (
	"encoding/json"
	"math"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

const usualLimit, maxLimit = 50, 100

// ListHead says what a list is of.
type ListHead struct {
	CategoryID   string `json:"category_id"`
	CategoryName string `json:"category_name"`
	Board        string `json:"board"`
	Window       string `json:"window" doc:"The window that was used, which is a fallback window for a category with few sales."`
	Region       string `json:"region,omitempty" doc:"The region that was used. It is absent from a list of all regions."`
	// RegionFallback tells the list of all regions from that of the one asked for.
	RegionFallback bool   `json:"region_fallback,omitempty" doc:"The region has too few sales, so this is the list of all regions."`
	Incomplete     bool   `json:"incomplete,omitempty" doc:"The window was made longer, and is still being rebuilt."`
	Held           bool   `json:"held,omitempty" doc:"The board's newer lists have failed a check, so these are its last good ones."`
	ComputedAt     string `json:"computed_at" format:"date-time"`
	RunID          string `json:"run_id"`
	Total          int    `json:"total" doc:"The length of the whole list."`
}

// Listed is a product in a list.
type Listed struct {
	Rank      int         `json:"rank"`
	ProductID string      `json:"product_id"`
	Name      string      `json:"name"`
	URL       string      `json:"url,omitempty"`
	Image     string      `json:"image,omitempty"`
	Units     json.Number `json:"units,omitempty" doc:"Only for a read token, or with public_counts."`
	Score     json.Number `json:"score,omitempty" doc:"Only for a read token, or with public_counts."`
}

// Ranking is a page of best sellers or new releases.
type Ranking struct {
	ListHead
	Items []RankingItem `json:"items"`
}

// RankingItem is one of a Ranking.
type RankingItem struct {
	Listed
	Change *int `json:"change" doc:"The earlier rank less this one, or null if the product was not ranked then."`
}

// Bestsellers is a Ranking in short.
type Bestsellers struct {
	CategoryID     string       `json:"categoryId"`
	Window         string       `json:"window"`
	RegionFallback bool         `json:"regionFallback,omitempty"`
	Incomplete     bool         `json:"incomplete,omitempty"`
	Held           bool         `json:"held,omitempty"`
	GeneratedAt    string       `json:"generatedAt" format:"date-time"`
	RunID          string       `json:"runId"`
	Items          []Bestseller `json:"items"`
}

// Bestseller is one of Bestsellers.
type Bestseller struct {
	Rank      int    `json:"rank"`
	ProductID string `json:"productId"`
	Change    *int   `json:"change"`
}

// Movers is a page of the products that gained most in a day.
type Movers struct {
	ListHead
	Items []Mover `json:"items"`
}

// Mover is one of Movers.
type Mover struct {
	Listed
	// The gain of a product that is new is its score, so it is as secret.
	Gain    json.Number `json:"gain,omitempty" doc:"Only for a read token, or with public_counts."`
	OldRank *int        `json:"old_rank" doc:"Its rank among the best sellers a day earlier."`
	NewRank int         `json:"new_rank"`
}

type listKind func(*run.Sheet, catalog.Category) run.List

// page is the stretch of a list that was asked for.
type page struct {
	run.List
	head       ListHead
	start, end int
}

func (r *reading) page(kind listKind) (*page, error) {
	limit, err := r.number("limit", usualLimit, 1, maxLimit)
	if err != nil {
		return nil, err
	}
	offset, err := r.number("offset", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	category, err := r.category(r.subject)
	if err != nil {
		return nil, err
	}
	list, tree := kind(r.Sheet, category), r.Run.Tree()
	return &page{List: list, start: min(offset, list.Len()), end: min(offset+limit, list.Len()), head: ListHead{
		CategoryID: tree.ID(category), CategoryName: tree.Name(category), Board: r.Board.Name, Window: list.View.Window.String(),
		Region: list.View.Region, RegionFallback: list.View.Region != r.Request.Region, Incomplete: r.Board.Incomplete,
		Held: r.board.IsHeld, ComputedAt: timeOf(&r.Run.Manifest), RunID: r.Run.ID, Total: list.Len(),
	}}, nil
}

func (r *reading) listed(rank int, item run.Item) Listed {
	listed := Listed{Rank: rank, ProductID: item.ID, Name: r.Run.Name(item.Product)}
	if listed.URL, listed.Image = r.Run.Edition.Catalog.Links(item.Listed); r.showsCounts() {
		listed.Units, listed.Score = report.UnitsNumber(item.Units), report.ScoreNumber(item.Score)
	}
	return listed
}

// ranksIn returns what finds a product's rank in the same list of another run, which may be nil. It finds 0 where there is none.
func (r *reading) ranksIn(other *run.Run, kind listKind, category catalog.Category) func(run.Product) int {
	if other != nil {
		sheet, err := r.In(other)
		if same, found := other.Tree().Find(r.Run.Tree().ID(category)); found && err == nil {
			list := kind(sheet, same)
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
	items, oldRank := make([]RankingItem, 0, p.end-p.start), r.ranksIn(r.board.Earlier, kind, p.Category)
	for i := p.start; i < p.end; i++ {
		item := p.Item(i)
		items = append(items, RankingItem{r.listed(i+1, item), changeOf(oldRank(item.Product), i+1)})
	}
	return &Ranking{p.head, items}, nil
}

func renderRanking(r *reading) (any, error)     { return r.ranking((*run.Sheet).Best) }
func renderNewReleases(r *reading) (any, error) { return r.ranking((*run.Sheet).NewReleases) }

func renderBestsellers(r *reading) (any, error) {
	p, err := r.page((*run.Sheet).Best)
	if err != nil {
		return nil, err
	}
	items, oldRank := make([]Bestseller, 0, p.end-p.start), r.ranksIn(r.board.Earlier, (*run.Sheet).Best, p.Category)
	for i := p.start; i < p.end; i++ {
		product := p.Item(i).Product
		items = append(items, Bestseller{i + 1, product.ID, changeOf(oldRank(product), i+1)})
	}
	return &Bestsellers{
		CategoryID: p.head.CategoryID, Window: p.head.Window, RegionFallback: p.head.RegionFallback,
		Incomplete: p.head.Incomplete, Held: p.head.Held, GeneratedAt: p.head.ComputedAt, RunID: p.head.RunID, Items: items,
	}, nil
}

func renderMovers(r *reading) (any, error) {
	p, err := r.page((*run.Sheet).Movers)
	if err != nil {
		return nil, err
	}
	items := make([]Mover, 0, p.end-p.start)
	for i := p.start; i < p.end; i++ {
		move := p.Move(i)
		mover := Mover{Listed: r.listed(i+1, p.Item(i)), OldRank: report.OrNull(move.OldRank), NewRank: move.NewRank}
		if r.showsCounts() {
			mover.Gain = json.Number(move.Gain.String())
		}
		items = append(items, mover)
	}
	return &Movers{p.head, items}, nil
}

// Categories is the tree, with each category before its children.
type Categories struct {
	RunID      string     `json:"run_id"`
	ComputedAt string     `json:"computed_at" format:"date-time"`
	Boards     []string   `json:"boards"`
	Regions    []string   `json:"regions" doc:"Without a read token, only those with at least 10 buyers."`
	Categories []Category `json:"categories"`
	Path       []Category `json:"path,omitempty" doc:"With parent: the way to it from the root, both included."`
}

// Category is one of Categories.
type Category struct {
	CategoryID string  `json:"category_id"`
	Name       string  `json:"name"`
	ParentID   *string `json:"parent_id"`
	Ranked     int     `json:"ranked" doc:"The length of its list."`
}

const categoriesPath = "/v1/categories"

func renderCategories(r *reading) (_ any, err error) {
	tree, parent, onlyChildren := r.Run.Tree(), catalog.Root, r.query.Get("parent") != ""
	if onlyChildren {
		if parent, err = r.category(r.query.Get("parent")); err != nil {
			return nil, err
		}
	}
	describe := func(category catalog.Category) Category {
		list := r.Best(category)
		described := Category{CategoryID: tree.ID(category), Name: tree.Name(category), Ranked: list.Len()}
		if category != catalog.Root {
			described.ParentID = new(tree.ID(tree.Parent(category)))
		}
		return described
	}
	reply := &Categories{r.Run.ID, timeOf(&r.Run.Manifest), r.served.BoardNames(), append([]string{}, r.Regions()...), []Category{}, nil}
	if !onlyChildren {
		reply.Categories = make([]Category, 0, tree.Len())
	}
	for _, category := range r.Run.Outline() {
		if !onlyChildren || tree.Parent(category) == parent && category != catalog.Root {
			reply.Categories = append(reply.Categories, describe(category))
		}
	}
	for above := parent; onlyChildren; above = tree.Parent(above) {
		if reply.Path = append([]Category{describe(above)}, reply.Path...); above == catalog.Root {
			break
		}
	}
	return reply, nil
}
