package draw

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// Summary is a record without its entries.
type Summary struct {
	Seed        string  `json:"seed" doc:"32 bytes, in hex."`
	SeedSHA256  string  `json:"seed_sha256"`
	ListSHA256  string  `json:"list_sha256" doc:"Of the lines entry_id TAB sku TAB tier LF, in order of arrival."`
	OrderSHA256 string  `json:"order_sha256" doc:"Of the same lines, in the order of the draw."`
	Beacon      *string `json:"beacon" doc:"Always null. Kept for a value from a public randomness beacon."`
}

// Record is all that it takes to check a draw.
type Record struct {
	Summary
	Entries []Entry `json:"entries" doc:"In order of arrival."`
}

// Verify works the draw out again, and returns the entries in its order.
func (r *Record) Verify() (List, error) {
	seed, err := hex.DecodeString(r.Seed)
	list := List{len(r.Entries), func(index int) Entry { return r.Entries[index] }}
	switch {
	case err != nil || len(seed) != SeedBytes:
		return List{}, fmt.Errorf("seed is not %d bytes in hex", SeedBytes)
	case SeedSHA256(seed) != r.SeedSHA256:
		return List{}, errors.New("the seed is not the one that seed_sha256 commits to")
	case list.SHA256() != r.ListSHA256:
		return List{}, errors.New("the entries are not those that list_sha256 is of")
	}
	seen := make(map[string]bool, list.Len)
	for i, entry := range r.Entries {
		if seen[entry.ID] || entry.Tier != 0 && entry.Tier != 1 || strings.ContainsAny(entry.ID+entry.SKU, "\t\n") {
			return List{}, fmt.Errorf("entry %d repeats an id, has a tier other than 0 or 1, or holds a tab or a line break",
				i+1)
		}
		seen[entry.ID] = true
	}
	drawn := list.Sorted(list.Order(seed, r.ListSHA256))
	if r.OrderSHA256 != "" && drawn.SHA256() != r.OrderSHA256 {
		return List{}, errors.New("the seed and the entries give another order than order_sha256 is of")
	}
	return drawn, nil
}
