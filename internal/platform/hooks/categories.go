package hooks

import (
	"context"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform/woocommerce"
)

// treeLifetime spares the shop a request for each sale, which sends its product's webhook too.
const treeLifetime = 10 * time.Minute

// cachedTree belongs to the relay that asks the shop.
type cachedTree struct {
	woocommerce.Tree
	fetchedAt time.Time
}

// fetchCategories learns the paths of some categories, which a webhook has named without their parents.
func (r *Receiver) fetchCategories(ctx context.Context, ids []string) error {
	isUnknown := func(id string) bool { return !r.tree.Has(id) }
	if r.Now().Sub(r.tree.fetchedAt) > treeLifetime || slices.ContainsFunc(ids, isUnknown) {
		shop := woocommerce.Client{Keys: r.Settings().WooAPI}
		tree, err := shop.Categories(ctx)
		if err != nil {
			return err
		}
		r.tree = cachedTree{tree, r.Now()}
	}
	for _, id := range ids {
		listing := r.tree.Listing(id, order.TimeOf(r.tree.fetchedAt))
		if listing == nil {
			continue // The shop has deleted it since.
		}
		if err := r.service.Catalog.UpdateListing(ctx, listing); err != nil {
			return err
		}
	}
	return nil
}
