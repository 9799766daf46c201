package catalogs_test

import (
	"testing"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

// Each import brings one product, which has the import's id.
var importIDs = []string{"a", "b", "c"}

func replace(t *testing.T, shop *servicetest.Shop, id string) {
	build := func(tree *catalog.Tree) (*catalog.Catalog, error) {
		empty, err := catalog.NewBuilder(catalog.NewTree()).Build()
		testenv.Must(t, err)
		return empty.Patched(tree, []catalog.Row{{ID: id, Name: id}})
	}
	_, err := shop.Catalog.ReplaceProducts(t.Context(), catalogs.Origin{ImportID: id}, build)
	testenv.Must(t, err)
}

func patch(t *testing.T, shop *servicetest.Shop, id string) {
	changes := catalog.ChangesOf([]catalog.Row{{ID: id, Name: id}})
	_, err := shop.Catalog.PatchProducts(t.Context(), catalogs.Origin{ImportID: id}, changes)
	testenv.Must(t, err)
}

func productsOf(shop *servicetest.Shop) (ids []string) {
	var scope refcount.Scope
	defer scope.Release()
	for _, id := range importIDs {
		if shop.Catalog.Current(&scope).Describes(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestUndoingImports(t *testing.T) {
	for name, c := range map[string]struct {
		isLastAPatch bool
		undo         []string
		dropsPatches bool
		wantCode     refusal.Code
		want         []string
	}{
		"the last import gives way to the one before": {undo: []string{"c"}, want: []string{"b"}},
		"a replaced import changes nothing":           {undo: []string{"b"}, want: []string{"c"}},
		"an undone import never comes back":           {undo: []string{"b", "c"}, want: []string{"a"}},
		"undoing twice is undoing once":               {undo: []string{"c", "c"}, want: []string{"b"}},
		"a patch is undone by itself":                 {isLastAPatch: true, undo: []string{"c"}, want: []string{"b"}},
		"a later patch is not lost unasked": {
			isLastAPatch: true, undo: []string{"b"}, wantCode: refusal.PatchedSince, want: []string{"b", "c"},
		},
		"a later patch is lost on request": {isLastAPatch: true, undo: []string{"b"}, dropsPatches: true, want: []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			shop := servicetest.NewShop(t)
			replace(t, shop, "a")
			replace(t, shop, "b")
			if c.isLastAPatch {
				patch(t, shop, "c")
			} else {
				replace(t, shop, "c")
			}
			for _, id := range c.undo {
				_, err := shop.Catalog.Undo(t.Context(), id, c.dropsPatches)
				if c.wantCode == "" {
					testenv.Must(t, err)
				}
				testenv.Same(t, refusal.CodeOf(err), c.wantCode)
			}
			testenv.Same(t, productsOf(shop), c.want)
			shop.Restart(func() {})
			testenv.Same(t, productsOf(shop), c.want)
		})
	}
}
