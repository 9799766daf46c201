package types

import json "github.com/go-json-experiment/json/v1"

// Report is a page of a category's sales in a period.
type Report struct {
	CategoryID   string `json:"category_id"`
	CategoryName string `json:"category_name"`
	Metric       string `json:"metric" enum:"units,revenue,orders"`
	Timezone     string `json:"timezone"`
	CountedAt    string `json:"counted_at" format:"date-time"`
	ReportPeriod
	Before *ReportPeriod `json:"before,omitempty" doc:"The period just before. It is absent if the archive no longer has it."`

	Total int          `json:"total" doc:"The length of the whole list."`
	Items []ReportItem `json:"items" nullable:"false"`

	Path     []Category `json:"path" nullable:"false" doc:"The way to the category from the root, both included."`
	Children []Category `json:"children" nullable:"false"`
}

// ReportPeriod is some days, with a category's sums in them.
type ReportPeriod struct {
	From     string      `json:"from" format:"date"`
	To       string      `json:"to" format:"date"`
	Products int         `json:"products" doc:"How many have sold."`
	Units    json.Number `json:"units"`
	Score    json.Number `json:"score" doc:"The sum of the products' scores."`
}

// ReportItem is one product of a Report.
type ReportItem struct {
	ProductID string `json:"product_id"`
	Name      string `json:"name"`
	Hidden    bool   `json:"hidden,omitempty" doc:"It is kept out of the public lists."`
	ReportFigures
	Before *ReportFigures `json:"before,omitempty"`
}

// ReportFigures are a product's in one period.
type ReportFigures struct {
	Rank  *int        `json:"rank"`
	Units json.Number `json:"units"`
	Score json.Number `json:"score" doc:"Its units, revenue or orders, by the metric."`
}

// FoundProducts are the first that a search finds, the best sellers first.
type FoundProducts struct {
	Items []FoundProduct `json:"items" nullable:"false"`
}

// FoundProduct is one of FoundProducts.
type FoundProduct struct {
	ProductID string `json:"product_id"`
	Name      string `json:"name"`
	Rank      *int   `json:"rank" doc:"Among all products."`
	Hidden    bool   `json:"hidden,omitempty"`
}
