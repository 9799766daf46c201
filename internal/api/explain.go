package api

import (
	"encoding/json"
	"math"

	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Explanation is why a product stands where it does.
type Explanation struct {
	ProductID      string              `json:"product_id"`
	Name           string              `json:"name"`
	Variants       []string            `json:"variants"`
	RunID          string              `json:"run_id"`
	ComputedAt     string              `json:"computed_at" format:"date-time"`
	Board          string              `json:"board"`
	Rules          map[string]string   `json:"rules"`
	Window         string              `json:"window" doc:"The window of the list of all products. The units, score and buckets are over it."`
	Units          json.Number         `json:"units"`
	Score          json.Number         `json:"score"`
	KeptOutBy      *string             `json:"kept_out_by" doc:"hidden, out_of_stock, no_units, negative_score or few_buyers, over that window."`
	Buckets        []report.JSONBucket `json:"buckets"`
	HasLaterEvents bool                `json:"has_later_events" doc:"The units, score and buckets include events that were accepted after the run."`
	Ranks          []ExplainedRank     `json:"ranks"`
	History        []PastRank          `json:"history" doc:"Its place among all products in each kept run, newest first."`
}

// ExplainedRank is a rank, and the way to the next.
type ExplainedRank struct {
	CategoryID   string      `json:"category_id"`
	CategoryName string      `json:"category_name"`
	Window       string      `json:"window"`
	Rank         int         `json:"rank"`
	Total        int         `json:"total"`
	Units        json.Number `json:"units" doc:"The product's own, over this list's window."`
	Score        json.Number `json:"score"`
	Ahead        *Listed     `json:"ahead,omitempty" doc:"The product one rank up."`
	Gap          json.Number `json:"gap,omitempty" doc:"The score that parts it from that product."`
}

// PastRank is a product's standing in one run.
type PastRank struct {
	RunID      string      `json:"run_id"`
	State      run.State   `json:"state"`
	ComputedAt string      `json:"computed_at" format:"date-time"`
	Rank       *int        `json:"rank"`
	Units      json.Number `json:"units,omitempty"`
	Score      json.Number `json:"score,omitempty"`
}

func (a *API) explain(c *call) error {
	return a.read(c, c.query.Get("run"), nil, func(r *reading) error {
		product, err := r.product(c.subject)
		if err != nil {
			return err
		}
		counted, err := a.service.Explain(c.request.Context(), r.Sheet, product)
		if err != nil {
			return err
		}
		reply := &Explanation{
			ProductID: product.ID, Name: r.Run.Name(product), Variants: append([]string{}, counted.Variants...),
			RunID: r.Run.ID, ComputedAt: timeOf(&r.Run.Manifest), Board: r.Board.Name, Rules: r.Board.Rules,
			Window: r.OverallView().Window.String(),
			Units:  report.UnitsNumber(counted.Entry.Units), Score: report.ScoreNumber(counted.Entry.Score),
			Buckets: report.JSONBuckets(counted.Buckets), HasLaterEvents: counted.HasLaterEvents, Ranks: r.explainRanks(product),
		}
		if r.Run.Hides(product) {
			counted.Entry.Reason = rank.Hidden
		}
		reply.KeptOutBy = report.OrNull(counted.Entry.Reason.Code())
		if reply.History, err = a.history(r, product); err != nil {
			return err
		}
		return c.reply(reply)
	})
}

func (r *reading) explainRanks(product run.Product) []ExplainedRank {
	ranks, tree := []ExplainedRank{}, r.Run.Tree()
	for _, place := range r.Places(product, math.MaxInt) {
		next := ExplainedRank{CategoryID: tree.ID(place.Category), CategoryName: tree.Name(place.Category), Window: place.View.Window.String(), Rank: place.Rank, Total: place.Len()}
		item := place.Item(place.Rank - 1)
		next.Units, next.Score = report.UnitsNumber(item.Units), report.ScoreNumber(item.Score)
		if place.Rank > 1 {
			ahead := place.Item(place.Rank - 2)
			next.Ahead, next.Gap = new(r.listed(place.Rank-1, ahead)), report.ScoreNumber(ahead.Score.Sub(item.Score))
		}
		ranks = append(ranks, next)
	}
	return ranks
}

func (a *API) history(r *reading, product run.Product) ([]PastRank, error) {
	standings, err := a.service.Standings(r.Board.Name, r.Request.Region, product.ID)
	history := make([]PastRank, len(standings))
	for i, s := range standings {
		history[i] = PastRank{RunID: s.Record.ID, State: s.Record.State, ComputedAt: timeOf(&s.Record.Manifest), Rank: report.OrNull(s.Rank)}
		if s.Rank > 0 {
			history[i].Units, history[i].Score = report.UnitsNumber(s.Units), report.ScoreNumber(s.Score)
		}
	}
	return history, err
}
