package rank

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Explanation says where one product stands.
type Explanation struct {
	// ID is that of the product that is ranked: the parent's, if a variant was asked for.
	ID      string
	Product catalog.Product
	// Variants are the other ids that it goes by. Counted has those, its own, and its line keys.
	Variants, Counted []string
	// View is that of the list of all products, and Entry is the product's total there.
	View  count.View
	Entry Entry
	// Places are its ranks, broadest category first.
	Places []Place
}

// Place is a product's rank in one category.
type Place struct {
	Category catalog.Category
	List     *List
	Rank     int
	Item     Item
	// Ahead is the product one rank up, unless Rank is 1.
	Ahead *Item
}

// EntryOf returns a product's entry in some standings, even if it has no net line there.
func (r *Request) EntryOf(s *Standings, id string, product catalog.Product) Entry {
	if entry := s.Find(id); entry != nil {
		return *entry
	}
	entry := Entry{Product: product}
	entry.Reason = r.qualify(id, &entry)
	return entry
}

// Explain returns a product's exact rank in each of its categories. best must
// be the result of Best(0), and lineKeys those that have sold.
func (r *Ranking) Explain(best []List, id string, lineKeys []string) (e Explanation) {
	e.ID, e.Product = r.Catalog.Ranked(id)
	isExcluded := func(variant string) bool { return r.excludesVariant(variant, e.Product) }
	variants, keys := r.Catalog.Kin(e.ID, lineKeys)
	e.Variants = slices.DeleteFunc(variants, isExcluded)
	e.Counted = slices.Concat([]string{e.ID}, e.Variants, slices.DeleteFunc(keys, isExcluded))
	overall := r.Overall()
	e.View = overall.View
	e.Entry = r.EntryOf(overall, e.ID, e.Product)

	tree := r.Catalog.Tree
	seen := map[catalog.Category]bool{}
	for _, category := range r.Catalog.Categories(nil, r.Catalog.Membership(e.Product)) {
		for ; !seen[category]; category = tree.Parent(category) {
			seen[category] = true
			list := &best[category]
			if rank := list.RankOf(e.ID); rank > 0 {
				items := list.Items(nil, max(rank-2, 0), rank)
				place := Place{Category: category, List: list, Rank: rank, Item: items[len(items)-1]}
				if rank > 1 {
					place.Ahead = &items[0]
				}
				e.Places = append(e.Places, place)
			}
		}
	}
	slices.SortFunc(e.Places, func(a, b Place) int { return tree.Compare(a.Category, b.Category) })
	return e
}

// JobFor returns what a shard must count to give the buckets of an explanation.
func (r *Request) JobFor(e *Explanation) count.Job {
	return count.Job{Rules: r.Board, At: r.At, Views: []count.View{e.View}}
}
