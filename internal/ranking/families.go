package ranking

import (
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// familySource tells a shard which product ids are ranked as one product.
type familySource struct {
	// Products and Categories name a catalog's files. They are empty unless it has variants or aliases, to spare shards fetching it.
	Products   string `json:"products,omitempty"`
	Categories string `json:"categories,omitempty"`
	// HasLineKeys is set once any shard is known to have one.
	HasLineKeys bool `json:"line_keys,omitempty"`
}

func familySourceOf(version run.CatalogVersion, products *catalog.Catalog) familySource {
	if !products.HasFamilies() {
		return familySource{}
	}
	return familySource{Products: version.Products, Categories: version.Categories}
}

// openFamilySource is familySourceOf for a catalog that may not be open yet. The catalog stays open while the caller keeps it.
func (s *Service) openFamilySource(version run.CatalogVersion) (familySource, *catalog.Catalog, error) {
	products, err := s.catalogs.open(version.Products, version.Categories)
	if err != nil {
		return familySource{}, nil, err
	}
	return familySourceOf(version, products), products, nil
}

// familiesOf returns the families to count a stack by, or nil where adding up each id's own total gives the same lists.
// It returns previous if that is still right, so that only what has changed is netted again.
func (s *Service) familiesOf(stack *count.Stack, boards []*board.Board, source familySource, previous *count.Families) (*count.Families, error) {
	if !slices.ContainsFunc(boards, (*board.Board).NeedsFamilies) {
		return nil, nil
	}
	hasLineKeys := source.HasLineKeys || stack.HasLineKeys()
	if !hasLineKeys && source.Products == "" {
		return nil, nil
	}
	products, err := s.familyCatalogs.open(source.Products, source.Categories)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.Catalog == products && previous.HasLineKeys == hasLineKeys {
		return previous, nil
	}
	return &count.Families{Catalog: products, IsSplit: s.counter.placement.Len() > 1, HasLineKeys: hasLineKeys}, nil
}

// countKnowingLineKeys calls ask, and once more if its replies bring the first news of a line key.
// A line key may stand for a product on any other shard, which must then defer that product's lines.
func countKnowingLineKeys(source *familySource, ask func() []*shardReply) {
	replies := ask()
	hasLineKeys := slices.ContainsFunc(replies, func(reply *shardReply) bool { return reply != nil && reply.HasLineKeys })
	if hasLineKeys && !source.HasLineKeys && len(replies) > 1 {
		source.HasLineKeys = true
		ask()
	}
}
