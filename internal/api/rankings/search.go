package rankings

import (
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

func (h *Handler) searchRoute() *route.Route {
	return &route.Route{
		Method: http.MethodGet, Path: "/v1/products", Name: "findProducts",
		Summary:    "The products with some words in their names, or with an id",
		Scope:      config.ScopeRead,
		Parameters: []string{"q", "limit", "board"},
		Reply:      types.FoundProducts{},
		Slots:      make(route.Semaphore, 8),
		Handle:     h.search,
	}
}

// search looks through the best sellers first, so that it mostly ends long before the catalog does.
func (h *Handler) search(c *route.Call) error {
	limit, err := c.Number("limit", 20, 1, MaxLimit)
	if err != nil {
		return err
	}
	text := cell.Trim(c.Query.Get("q"))
	if text == "" || len(text) > order.MaxIDBytes {
		return route.BadParameter("q takes part of a product's name, or its id, in up to %d bytes", order.MaxIDBytes)
	}
	return h.read(c, "", nil, func(r *reading) error {
		best := r.Best(catalog.Root)
		found := []types.FoundProduct{}
		add := func(p run.Product) {
			if !slices.ContainsFunc(found, func(other types.FoundProduct) bool { return other.ProductID == p.ID }) {
				isHidden := r.Run.Hides(p) || r.Run.Edition.Catalog.IsHidden(p.Listed)
				found = append(found, types.FoundProduct{
					ProductID: p.ID, Name: r.Run.Name(p), Rank: report.OrNull(best.RankOf(p)), Hidden: isHidden,
				})
			}
		}
		if exact := r.Run.Find(text); exact.Listed != catalog.Unlisted || best.RankOf(exact) > 0 {
			add(exact)
		}
		matches := matcherOf(text)
		for p := range r.searchable {
			if len(found) == limit || c.Request.Context().Err() != nil {
				break
			}
			if matches(r.Run.Name(p) + " " + p.ID) {
				add(p)
			}
		}
		return c.Answer(types.FoundProducts{Items: found}, c.Request.Context().Err())
	})
}

// matcherOf returns a test for all the words of a text, in any order, case and spelling of accents.
func matcherOf(text string) func(string) bool {
	var words []string
	for word := range strings.FieldsSeq(text) {
		if key := cell.Key(word); key != "" {
			words = append(words, key)
		}
	}
	return func(name string) bool {
		key := cell.Key(name)
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(key, word) })
	}
}

// searchable yields the ranked products in order, and then all that the catalog or a sale has named.
func (r *reading) searchable(yield func(run.Product) bool) {
	best := r.Best(catalog.Root)
	for item := range best.Items(0, best.Len()) {
		if !yield(item.Product) {
			return
		}
	}
	for _, products := range []*catalog.Catalog{r.Run.Edition.Catalog, r.Run.Edition.SpareNames} {
		if products == nil {
			continue
		}
		for id := range products.RankableIDs {
			if !yield(r.Run.Find(id)) {
				return
			}
		}
	}
}
