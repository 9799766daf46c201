package ranking

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/ranking/run"
)

// rebuildCatalogState works the catalog's record out from the files. Each run's file names the catalog that it was
// made with, and a catalog's file that no run names has been sent since the last run.
func rebuildCatalogState(blobs Blobs) (catalogState, error) {
	sizes, err := blobs.List()
	if err != nil {
		return catalogState{}, err
	}
	files := slices.Sorted(maps.Keys(sizes))
	var newest run.Manifest
	var state catalogState
	isNamed := map[string]bool{}
	for _, name := range files {
		if !strings.HasPrefix(name, run.FileName("")) {
			continue
		}
		manifest, err := openAs(blobs, name, run.ReadManifest)
		if IsLoss(err) {
			continue
		} else if err != nil {
			return catalogState{}, err
		}
		for _, file := range manifest.Catalog.Files() {
			isNamed[file] = true
		}
		state.Version.NamesPurgedAt = max(state.Version.NamesPurgedAt, manifest.Catalog.NamesPurgedAt)
		if manifest.Created >= newest.Created {
			newest = manifest
		}
	}
	// sentSince returns "" where it cannot tell which of several is the last.
	sentSince := func(prefix string) string {
		unnamed := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return isNamed[name] || !strings.HasPrefix(name, prefix) })
		if len(unnamed) != 1 {
			return ""
		}
		return unnamed[0]
	}
	state.Version.Categories = cmp.Or(sentSince("catalog/categories"), newest.Catalog.Categories)
	state.Version.Products = cmp.Or(sentSince("catalog/products"), newest.Catalog.Products)
	// A run with webhooks' changes has a file of its own, which is then the only one that knows what they have hidden.
	if strings.HasPrefix(newest.Catalog.Products, "catalog/listed") {
		state.Version.Products = newest.Catalog.Products
		state.IsOnlyPatched = !slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, "catalog/products") })
	}
	return state, nil
}
