package ranking

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// rebuildCatalogState works the catalog's record out from the files. Each run's file names the catalog that it was
// made with, and a later file of the catalog has been sent since.
func rebuildCatalogState(blobs storage.Blobs) (catalogState, error) {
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
	// sentSince returns the last file of a part that was written after the newest run, or "".
	sentSince := func(part catalogPart) (last string) {
		for _, name := range files {
			if !isNamed[name] && part.timeOf(name) >= max(newest.Created, part.timeOf(last), 1) {
				last = name
			}
		}
		return last
	}
	state.Version.Categories = cmp.Or(sentSince(categoriesPart), newest.Catalog.Categories)
	state.Version.Products = cmp.Or(sentSince(productsPart), newest.Catalog.Products)
	// A run with webhooks' changes has a file of its own, which is then the only one that knows what they have hidden.
	if strings.HasPrefix(newest.Catalog.Products, "catalog/listed") {
		state.Version.Products = newest.Catalog.Products
		state.IsOnlyPatched = !slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, "catalog/products") })
	}
	return state, nil
}
