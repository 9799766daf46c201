package types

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
	Bought      int       `json:"bought,omitempty" doc:"At least this many people have bought it in 30 days. It needs ranking.badge.bought_from."`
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
	Bought    int       `json:"bought,omitempty" doc:"At least this many people have bought it in 30 days. It needs ranking.badge.bought_from."`
}
