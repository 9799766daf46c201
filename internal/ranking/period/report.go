package period

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
)

// maxUnsold is the most products that are listed as not sold, since they are sorted in memory.
const maxUnsold = 1_000_000

// Report has every category's ranks in a period, and in the one before. It does not change.
type Report struct {
	Catalog   *catalog.Catalog
	CountedAt order.Time

	spareNames *catalog.Catalog
	// The lists go by category. before is nil where the archive lacks that period.
	lists, before []rank.List
}

func newReport(ranking *rank.Ranking, edition *run.Edition) *Report {
	r := &Report{Catalog: edition.Catalog, spareNames: edition.SpareNames, lists: ranking.Best(0)}
	if ranking.WithMovers {
		r.before = ranking.Earlier()
	}
	return r
}

// HasBefore reports whether the period before is known.
func (r *Report) HasBefore() bool { return r.before != nil }

// Figures are those of one product, or of all in a list.
type Figures struct {
	// Rank is 0 for a product without net sales.
	Rank  int
	Units order.Units
	Score count.Score
}

// Row is one product of a report.
type Row struct {
	ID, Name    string
	IsHidden    bool
	Now, Before Figures
}

// Len returns the number of a category's products that have sold.
func (r *Report) Len(category catalog.Category) int { return r.lists[category].Len() }

// Totals returns a category's sums, with the number of its products that have sold as their Rank.
func (r *Report) Totals(category catalog.Category) (now, before Figures) {
	if r.HasBefore() {
		before = totalOf(&r.before[category])
	}
	return totalOf(&r.lists[category]), before
}

func totalOf(list *rank.List) (total Figures) {
	for place, item := range list.All {
		total = Figures{Rank: place, Units: total.Units + item.Units, Score: total.Score.Add(item.Score)}
	}
	return total
}

// Sold yields a category's products in rank order, after passing over some.
func (r *Report) Sold(category catalog.Category, offset int) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for place, item := range r.lists[category].All {
			if place <= offset {
				continue
			}
			row := r.rowOf(category, item.ID, item.Product)
			row.Now = Figures{Rank: place, Units: item.Units, Score: item.Score}
			if !yield(row) {
				return
			}
		}
	}
}

func (r *Report) rowOf(category catalog.Category, id string, product catalog.Product) Row {
	row := Row{ID: id, Name: r.Catalog.NameOr(r.spareNames, id, product), IsHidden: r.Catalog.IsHidden(product)}
	if !r.HasBefore() {
		return row
	}
	list := &r.before[category]
	if place := list.RankOf(id); place > 0 {
		entry := list.Standings.Find(id)
		row.Before = Figures{Rank: place, Units: entry.Units, Score: entry.Score}
	}
	return row
}

// Unsold returns a category's shown products that have no net sales in the period, and were released by its end.
// Those that sold in the period before come first, and then the others by name.
func (r *Report) Unsold(category catalog.Category, end order.Time) (rows []Row, _ error) {
	list := &r.lists[category]
	if r.HasBefore() {
		for _, item := range r.before[category].All {
			if list.RankOf(item.ID) == 0 && !r.Catalog.IsHidden(item.Product) {
				rows = append(rows, r.rowOf(category, item.ID, item.Product))
			}
		}
	}
	soldBefore := len(rows)
	for id := range r.Catalog.RankableIDs {
		_, product := r.Catalog.Ranked(id)
		released, _ := r.Catalog.Released(product)
		if r.Catalog.IsHidden(product) || released >= end || !r.isIn(category, product) || list.RankOf(id) > 0 {
			continue
		}
		if len(rows) >= maxUnsold {
			return nil, refusal.New(refusal.OverLimit,
				"more than the limit of 1,000,000 products have not sold; choose a smaller category")
		}
		if row := r.rowOf(category, id, product); row.Before.Rank == 0 {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows[soldBefore:], func(a, b Row) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	return rows, nil
}

func (r *Report) isIn(category catalog.Category, product catalog.Product) bool {
	for _, own := range r.Catalog.Categories(nil, r.Catalog.Membership(product)) {
		// A category's number is above its parent's.
		for own > category {
			own = r.Catalog.Tree.Parent(own)
		}
		if own == category {
			return true
		}
	}
	return category == catalog.Root
}
