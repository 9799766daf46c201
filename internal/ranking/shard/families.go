package shard

import (
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Families tells a shard which product ids are ranked as one product.
type Families struct {
	// Catalog is empty unless it has variants or aliases, which spares the shards fetching it.
	Catalog run.CatalogVersion `json:"catalog"`
	// HasLineKeys is set once any shard is known to have one.
	HasLineKeys bool `json:"line_keys,omitempty"`
}

// FamiliesOf returns those of a catalog.
func FamiliesOf(version run.CatalogVersion, products *catalog.Catalog) Families {
	if !products.HasFamilies() {
		return Families{}
	}
	version.Described = ""
	return Families{Catalog: version}
}

// Learn takes the shards' scores, some of which may be nil, and reports whether the shards must count again.
// They must at the first news of a line key. It may stand for a product on any other shard, which then has to defer
// that product's lines.
func (f *Families) Learn(scores []*Scores) (isNews bool) {
	hasLineKeys := slices.ContainsFunc(scores, func(s *Scores) bool { return s != nil && s.HasLineKeys })
	if f.HasLineKeys || !hasLineKeys || len(scores) == 1 {
		return false
	}
	f.HasLineKeys = true
	return true
}

// openFamilies returns the families to count a stack by, or nil where adding up each id's own total gives the same
// lists. It goes on from previous if that is still right, so that only changes are netted.
func (p *parts) openFamilies(
	stack *count.Stack, boards []*board.Board, source Families, previous *count.Families, scope *refcount.Scope,
) (*count.Families, error) {
	if !slices.ContainsFunc(boards, (*board.Board).NeedsFamilies) {
		return nil, nil
	}
	hasLineKeys := source.HasLineKeys || stack.HasLineKeys()
	if !hasLineKeys && source.Catalog.Products == "" {
		return nil, nil
	}
	products, err := p.Editions.Open(source.Catalog, scope)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.HasLineKeys == hasLineKeys {
		if _, hasSameFamilies := products.ChangesSince(previous.Catalog); hasSameFamilies {
			return previous.On(products), nil
		}
	}
	return &count.Families{Catalog: products, IsSplit: p.Placement.Len() > 1, HasLineKeys: hasLineKeys}, nil
}
