package catalogs

import (
	"cmp"
	"context"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
)

// buildDescribed leaves out the categories that the tree cannot take.
func (s *Store) buildDescribed(descriptions [][]byte, categories string) (*catalog.Catalog, error) {
	tree, err := s.Editions.Tree(categories)
	if err != nil {
		return nil, err
	}
	builder := catalog.NewBuilder(tree)
	writer := builder.NewWriter()
	var leftOut error
	for _, batch := range descriptions {
		err := order.ReadDescriptions(batch, func(said *order.Description) {
			err := writer.Add(&catalog.Row{
				ID:       said.ProductID,
				Name:     said.Name,
				Category: said.Category,
				OnePath:  said.OnePath,
			})
			leftOut = cmp.Or(leftOut, err)
		})
		if err != nil {
			return nil, err
		}
	}
	if err := writer.Flush(); err != nil {
		return nil, err
	}
	if leftOut != nil {
		s.options.Env.Logger.Warn("a category that a sale names is left out", "error", leftOut)
	}
	return builder.Build()
}

// WithDescriptions returns a run's catalog with what other sales than the run's have said of their products.
// Each of the descriptions is an order.Batch. The result is valid while the run is.
func (s *Store) WithDescriptions(ctx context.Context, of *run.Run, descriptions [][]byte) (*run.Edition, error) {
	described, err := s.buildDescribed(descriptions, of.Catalog.Categories)
	if err != nil {
		return nil, err
	}
	if of.Catalog.Products == "" {
		return &run.Edition{Catalog: described}, nil
	}
	edition := &run.Edition{Catalog: of.Edition.Catalog, SpareNames: described}
	if !s.current.Load().takesSalesCategories() {
		return edition, nil
	}
	changes := edition.Catalog.CategoriesFrom(described)
	if len(changes) == 0 {
		return edition, nil
	}
	built, fault, err := s.Editions.patch(ctx, edition.Catalog, of.Catalog.Categories, catalog.ChangesOf(changes))
	// As in a run, categories that the tree cannot take are left out.
	if fault == nil && err == nil {
		edition.Catalog = built
	}
	return edition, err
}
