package rankings

import (
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

func (h *Handler) explain(c *route.Call) error {
	return h.read(c, c.Query.Get("run"), nil, func(r *reading) error {
		product, err := r.product(c.ID)
		if err != nil {
			return err
		}
		counted, err := h.service.Explainer.Explain(c.Request.Context(), r.BoardView, product)
		if err != nil {
			return err
		}
		reply := &types.Explanation{
			ProductID:      product.ID,
			Name:           r.Run.Name(product),
			Variants:       append([]string{}, counted.Variants...),
			RunID:          r.Run.ID,
			ComputedAt:     types.ComputedAt(&r.Run.Manifest),
			Board:          r.Board.Name,
			Rules:          r.Board.Rules,
			Window:         r.OverallView().Window.String(),
			Units:          report.UnitsNumber(counted.Entry.Units),
			Score:          report.ScoreNumber(counted.Entry.Score),
			Buckets:        report.JSONBuckets(counted.Buckets),
			HasLaterEvents: counted.HasLaterEvents,
			Ranks:          r.explainRanks(product),
		}
		if r.Run.Hides(product) {
			counted.Entry.Reason = rank.Hidden
		}
		reply.KeptOutBy = report.OrNull(counted.Entry.Reason.Code())
		overrides, err := h.service.Catalog.Overrides(c.Request.Context())
		if err != nil {
			return err
		}
		reply.Overrides = overridesOf(overrides.On(r.Run.Edition.Catalog, product.ID))
		reply.History, err = h.history(r, product)
		if err != nil {
			return err
		}
		return c.Reply(reply)
	})
}

func (r *reading) explainRanks(product run.Product) []types.ExplainedRank {
	ranks := []types.ExplainedRank{}
	tree := r.Run.Tree()
	for _, place := range r.Places(product) {
		next := types.ExplainedRank{
			CategoryID:   tree.ID(place.Category),
			CategoryName: tree.Name(place.Category),
			Window:       place.View.Window.String(),
			Rank:         place.Rank,
			Total:        place.Len(),
		}
		item := place.Item(place.Rank - 1)
		next.Units, next.Score = report.UnitsNumber(item.Units), report.ScoreNumber(item.Score)
		if place.Rank > 1 {
			ahead := place.Item(place.Rank - 2)
			next.Ahead, next.Gap = new(r.listed(ahead)), report.ScoreNumber(ahead.Score.Sub(item.Score))
		}
		ranks = append(ranks, next)
	}
	return ranks
}

func (h *Handler) history(r *reading, product run.Product) ([]types.PastRank, error) {
	standings, err := h.service.Explainer.Standings(r.Board.Name, r.Request.Region, product.ID)
	history := make([]types.PastRank, len(standings))
	for i, s := range standings {
		history[i] = types.PastRank{
			RunID:      s.Record.ID,
			State:      s.Record.State,
			ComputedAt: types.ComputedAt(&s.Record.Manifest),
			Rank:       report.OrNull(s.Rank),
		}
		if s.Rank > 0 {
			history[i].Units, history[i].Score = report.UnitsNumber(s.Units), report.ScoreNumber(s.Score)
		}
	}
	return history, err
}
