package api

import (
	"math"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/ranking/run"
)

const maxBadges = 100

// Ranks is a product's rank in each of its categories, the broadest first.
type Ranks struct {
	ProductID  string         `json:"product_id" doc:"The product that is ranked, which for a variant is its parent."`
	RunID      string         `json:"run_id"`
	ComputedAt string         `json:"computed_at" format:"date-time"`
	Ranks      []CategoryRank `json:"ranks"`
}

// CategoryRank is one of Ranks.
type CategoryRank struct {
	CategoryID string `json:"category_id"`
	Rank       int    `json:"rank"`
}

// BestRank is what a badge shows.
type BestRank struct {
	_            struct{} `nullable:"true"`
	CategoryID   string   `json:"categoryId"`
	CategoryName string   `json:"categoryName"`
	Rank         int      `json:"rank"`
}

// Badge is one product's best rank.
type Badge struct {
	BestRank    *BestRank `json:"bestRank"`
	GeneratedAt string    `json:"generatedAt" format:"date-time"`
	RunID       string    `json:"runId"`
}

// Badges is the best ranks of some products, in the order that they were asked for.
type Badges struct {
	Badges      []ProductBadge `json:"badges"`
	GeneratedAt string         `json:"generatedAt" format:"date-time"`
	RunID       string         `json:"runId"`
}

// ProductBadge is one of Badges.
type ProductBadge struct {
	ProductID string    `json:"productId"`
	BestRank  *BestRank `json:"bestRank"`
}

func (r *reading) ranks(product run.Product) []CategoryRank {
	places := r.Places(product, math.MaxInt)
	ranks := make([]CategoryRank, len(places))
	for i, place := range places {
		ranks[i] = CategoryRank{r.Run.Tree().ID(place.Category), place.Rank}
	}
	return ranks
}

func renderRanks(r *reading) (any, error) {
	product, err := r.product(r.subject)
	if err != nil {
		return nil, err
	}
	return &Ranks{product.ID, r.Run.ID, timeOf(&r.Run.Manifest), r.ranks(product)}, nil
}

func (r *reading) bestRank(id string) (*BestRank, error) {
	product, err := r.product(id)
	if err != nil {
		return nil, err
	}
	place, found := r.Badge(product, r.policy.Badge)
	if !found {
		return nil, nil
	}
	return &BestRank{CategoryID: r.Run.Tree().ID(place.Category), CategoryName: r.Run.Tree().Name(place.Category), Rank: place.Rank}, nil
}

func renderBadge(r *reading) (any, error) {
	best, err := r.bestRank(r.subject)
	return &Badge{best, timeOf(&r.Run.Manifest), r.Run.ID}, err
}

func renderBadges(r *reading) (any, error) {
	ids := slices.Concat(strings.Split(strings.Join(r.query["ids"], ","), ","), r.query["id"])
	ids = slices.DeleteFunc(ids, func(id string) bool { return strings.TrimSpace(id) == "" })
	if len(ids) == 0 || len(ids) > maxBadges {
		return nil, badParameter("ids takes 1 to %d product ids with commas between them, not %d", maxBadges, len(ids))
	}
	reply := &Badges{make([]ProductBadge, len(ids)), timeOf(&r.Run.Manifest), r.Run.ID}
	for i, id := range ids {
		best, err := r.bestRank(id)
		if err != nil {
			return nil, err
		}
		reply.Badges[i] = ProductBadge{strings.TrimSpace(id), best}
	}
	return reply, nil
}
