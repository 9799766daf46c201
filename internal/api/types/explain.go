package types

import (
	json "github.com/go-json-experiment/json/v1"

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
	Overrides      []Override          `json:"overrides,omitempty" doc:"Those that decide about the product now."`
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
