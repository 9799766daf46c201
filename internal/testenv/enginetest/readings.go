package enginetest

import (
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/ranking/run"
)

// Readings writes all that can be read of a run, with a token and without, and nothing that tells how it is stored.
func Readings(r *run.Run) (lines []string) {
	for _, described := range r.Boards {
		lines = append(lines, fmt.Sprint(described))
		for _, region := range append([]string{""}, r.Regions...) {
			private, _ := r.View(described.Name, region)
			public, _ := r.PublicView(described.Name, region)
			lines = appendLists(lines, private)
			lines = appendProducts(lines, private)
			lines = append(lines, fmt.Sprint("public ", public.Regions()))
			if region != "" {
				lines = appendLists(lines, public)
			}
		}
	}
	return lines
}

func appendLists(lines []string, view *run.BoardView) []string {
	tree := view.Run.Tree()
	for _, category := range tree.ByID() {
		for kind, list := range []run.List{view.Best(category), view.NewReleases(category), view.Movers(category)} {
			lines = append(lines, fmt.Sprint(tree.ID(category), kind, list.View, list.Len()))
			for item := range list.Items(0, list.Len()) {
				lines = append(lines, fmt.Sprint(list.Entry(item), view.Run.Name(item.Product), list.RankOf(item.Product)))
			}
		}
	}
	return lines
}

func appendProducts(lines []string, view *run.BoardView) []string {
	tree := view.Run.Tree()
	var products []string
	view.EachProduct(func(p run.Product) bool {
		line := fmt.Sprint(p.ID, " overall ", view.Overall(p).Rank)
		for _, place := range view.Places(p) {
			line += fmt.Sprint(" #", place.Rank, " in ", tree.ID(place.Category))
		}
		if badge, found := view.Badge(p, run.BadgeRules{MaxRank: 5, MinProducts: 2}); found {
			line += " badge in " + tree.ID(badge.Category)
		}
		products = append(products, line)
		return true
	})
	slices.Sort(products)
	return append(lines, products...)
}
