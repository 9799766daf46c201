package coordinator

import (
	"slices"

	"github.com/brisk/brisk/internal/config"
)

// interleave returns the distinct names of some lists, the first of each before any second.
func interleave(lists [][]string) (names []string) {
	isTaken := map[string]bool{}
	for place, hasMore := 0, true; hasMore; place++ {
		hasMore = false
		for _, list := range lists {
			if place < len(list) && !isTaken[list[place]] {
				names = append(names, list[place])
				isTaken[list[place]] = true
			}
			hasMore = hasMore || place < len(list)
		}
	}
	return names
}

// rankedRegions returns the regions to make lists for. Past the limit, those with sales must come by size.
func rankedRegions(settings *config.Ranking, withSales []string) (regions []string, areAll bool) {
	if settings.Regions != nil {
		return settings.Regions, false
	}
	ranked := withSales[:min(len(withSales), config.MaxRankedRegions)]
	return slices.Sorted(slices.Values(ranked)), len(ranked) == len(withSales)
}
