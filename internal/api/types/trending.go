package types

import (
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/trending/sketch"
)

// KeyList describes the usual body in JSON. Package keyfile reads it, and others.
type KeyList struct {
	Keys []string `json:"keys"`
}

// KeyReceipt says that some keys are on disk.
type KeyReceipt struct {
	Accepted int      `json:"accepted"`
	Warnings []string `json:"warnings,omitempty"`
}

// Trending is a stream's most frequent keys.
type Trending struct {
	Stream     string         `json:"stream"`
	Window     string         `json:"window"`
	From       string         `json:"from" format:"date-time" doc:"The start of the window's oldest bucket."`
	ComputedAt string         `json:"computed_at" format:"date-time"`
	Total      json.Number    `json:"total,omitempty" doc:"All keys of the window, repeats included. Counts need a token, or ranking.public_counts."`
	Epsilon    float64        `json:"epsilon"`
	Delta      float64        `json:"delta"`
	Items      []TrendingItem `json:"items"`
}

// TrendingItem is one key.
type TrendingItem struct {
	Rank     int         `json:"rank"`
	Key      string      `json:"key"`
	Estimate json.Number `json:"estimate,omitempty" doc:"Never too low."`
	MaxError json.Number `json:"max_error,omitempty" doc:"It is further too high with a probability of at most delta."`
}

// CountOf returns a count as a JSON number.
func CountOf(count uint64) json.Number { return json.Number(strconv.FormatUint(count, 10)) }

// TrendingItems numbers some entries.
func TrendingItems(entries []sketch.Entry, maxError uint64) []TrendingItem {
	items := make([]TrendingItem, len(entries))
	for i, entry := range entries {
		items[i] = TrendingItem{i + 1, entry.Key, CountOf(entry.Estimate), CountOf(maxError)}
	}
	return items
}
