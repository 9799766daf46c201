package rankings

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/ranking/run"
)

const maxBadges = 100

func (r *reading) ranks(product run.Product) []types.CategoryRank {
	places := r.Places(product)
	ranks := make([]types.CategoryRank, len(places))
	for i, place := range places {
		ranks[i] = types.CategoryRank{CategoryID: r.Run.Tree().ID(place.Category), Rank: place.Rank}
	}
	return ranks
}

func renderRanks(r *reading) (any, error) {
	product, err := r.product(r.call.ID)
	if err != nil {
		return nil, err
	}
	return &types.Ranks{
		ProductID:  product.ID,
		RunID:      r.Run.ID,
		ComputedAt: types.ComputedAt(&r.Run.Manifest),
		Ranks:      r.ranks(product),
	}, nil
}

func (r *reading) bestRank(id string) (*types.BestRank, error) {
	product, err := r.product(id)
	if err != nil {
		return nil, err
	}
	place, found := r.Badge(product, r.call.Policy.Badge)
	if !found {
		return nil, nil
	}
	return &types.BestRank{
		CategoryID:   r.Run.Tree().ID(place.Category),
		CategoryName: r.Run.Tree().Name(place.Category),
		Rank:         place.Rank,
	}, nil
}

func (r *reading) bought(id string) int { return r.served.Bought(cell.Trim(id), r.call.Policy.Badge) }

func renderBadge(r *reading) (any, error) {
	best, err := r.bestRank(r.call.ID)
	return &types.Badge{
		BestRank:    best,
		Bought:      r.bought(r.call.ID),
		GeneratedAt: types.ComputedAt(&r.Run.Manifest),
		RunID:       r.Run.ID,
	}, err
}

func renderBadges(r *reading) (any, error) {
	ids := slices.Concat(strings.Split(strings.Join(r.call.Query["ids"], ","), ","), r.call.Query["id"])
	ids = slices.DeleteFunc(ids, func(id string) bool { return strings.TrimSpace(id) == "" })
	if len(ids) == 0 || len(ids) > maxBadges {
		return nil, route.BadParameter("ids takes 1 to %d product ids with commas between them, not %d", maxBadges,
			len(ids))
	}
	reply := &types.Badges{
		Badges:      make([]types.ProductBadge, len(ids)),
		GeneratedAt: types.ComputedAt(&r.Run.Manifest),
		RunID:       r.Run.ID,
	}
	for i, id := range ids {
		best, err := r.bestRank(id)
		if err != nil {
			return nil, err
		}
		reply.Badges[i] = types.ProductBadge{ProductID: strings.TrimSpace(id), BestRank: best, Bought: r.bought(id)}
	}
	return reply, nil
}
