package types

import json "github.com/go-json-experiment/json/v1"

// ListHead says what a list is of.
type ListHead struct {
	CategoryID   string `json:"category_id"`
	CategoryName string `json:"category_name"`
	Board        string `json:"board"`
	Window       string `json:"window" doc:"The window that was used, which is a fallback window for a category with few sales."`
	Region       string `json:"region,omitempty" doc:"The region that was used. It is absent from a list of all regions."`
	// RegionFallback tells the list of all regions from that of the one asked for.
	RegionFallback bool   `json:"region_fallback,omitempty" doc:"The region has too few sales, so this is the list of all regions."`
	Incomplete     bool   `json:"incomplete,omitempty" doc:"The window was made longer, and is still being rebuilt."`
	Held           bool   `json:"held,omitempty" doc:"The board's newer lists have failed a check, so these are its last good ones."`
	ComputedAt     string `json:"computed_at" format:"date-time"`
	RunID          string `json:"run_id"`
	Total          int    `json:"total" doc:"The length of the whole list."`
}

// Listed is a product in a list.
type Listed struct {
	Rank      int         `json:"rank"`
	ProductID string      `json:"product_id"`
	Name      string      `json:"name"`
	URL       string      `json:"url,omitempty"`
	Image     string      `json:"image,omitempty"`
	Units     json.Number `json:"units,omitempty" doc:"Only for a read token, or with public_counts."`
	Score     json.Number `json:"score,omitempty" doc:"Only for a read token, or with public_counts."`
}

// Ranking is a page of best sellers or new releases.
type Ranking struct {
	ListHead
	Items []RankingItem `json:"items"`
}

// RankingItem is one of a Ranking.
type RankingItem struct {
	Listed
	Change *int `json:"change" doc:"The earlier rank less this one, or null if the product was not ranked then."`
}

// Bestsellers is a Ranking in short.
type Bestsellers struct {
	CategoryID     string       `json:"categoryId"`
	Window         string       `json:"window"`
	RegionFallback bool         `json:"regionFallback,omitempty"`
	Incomplete     bool         `json:"incomplete,omitempty"`
	Held           bool         `json:"held,omitempty"`
	GeneratedAt    string       `json:"generatedAt" format:"date-time"`
	RunID          string       `json:"runId"`
	Items          []Bestseller `json:"items"`
}

// Bestseller is one of Bestsellers.
type Bestseller struct {
	Rank      int    `json:"rank"`
	ProductID string `json:"productId"`
	Change    *int   `json:"change"`
}

// Movers is a page of the products that gained most in a day.
type Movers struct {
	ListHead
	Items []Mover `json:"items"`
}

// Mover is one of Movers.
type Mover struct {
	Listed
	// The gain of a product that is new is its score, so it is as secret.
	Gain    json.Number `json:"gain,omitempty" doc:"Only for a read token, or with public_counts."`
	OldRank *int        `json:"old_rank" doc:"Its rank among the best sellers a day earlier."`
	NewRank int         `json:"new_rank"`
}

// Categories is the tree, with each category before its children.
type Categories struct {
	RunID      string     `json:"run_id"`
	ComputedAt string     `json:"computed_at" format:"date-time"`
	Boards     []string   `json:"boards"`
	Regions    []string   `json:"regions" doc:"Without a read token, only those with at least 10 buyers."`
	Categories []Category `json:"categories"`
	Path       []Category `json:"path,omitempty" doc:"With parent: the way to it from the root, both included."`

	BoardDetails []BoardDetails `json:"board_details,omitempty" doc:"With parent: the boards that have lists."`
}

// BoardDetails are what a page needs to name a board.
type BoardDetails struct {
	Name      string `json:"name"`
	Window    string `json:"window"`
	Metric    string `json:"metric" enum:"units,revenue,orders"`
	FallsBack bool   `json:"falls_back,omitempty" doc:"A category with few sales is ranked over a longer window."`
	Ranked    int    `json:"ranked" doc:"The length of its list of all products."`
}

// Category is one of Categories.
type Category struct {
	CategoryID string  `json:"category_id"`
	Name       string  `json:"name"`
	ParentID   *string `json:"parent_id"`
	Ranked     int     `json:"ranked" doc:"The length of its list."`

	Movers      int `json:"movers,omitempty" doc:"With parent: the length of its list of movers."`
	NewReleases int `json:"new_releases,omitempty" doc:"With parent: that of its new releases."`
}
