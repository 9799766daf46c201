package catalogs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// rebuildState works the catalog's record out from the files. Each run's file names the catalog that it was
// made with, and a later file of the catalog has been sent since.
func rebuildState(blobs storage.Blobs) (state, error) {
	sizes, err := blobs.List()
	if err != nil {
		return state{}, err
	}
	names := slices.Sorted(maps.Keys(sizes))
	var newest run.Manifest
	var rebuilt state
	isNamed := map[string]bool{}
	for _, name := range names {
		if !strings.HasPrefix(name, run.FileName("")) {
			continue
		}
		manifest, err := readManifest(blobs, name)
		if storage.IsLoss(err) {
			continue
		}
		if err != nil {
			return state{}, err
		}
		for _, file := range manifest.CatalogFiles() {
			isNamed[file] = true
		}
		rebuilt.Version.NamesPurgedAt = max(rebuilt.Version.NamesPurgedAt, manifest.Catalog.NamesPurgedAt)
		if manifest.Created >= newest.Created {
			newest = manifest
		}
	}
	// sentSince returns the last file of a part that was written after the newest run, or "".
	sentSince := func(which part) (last string) {
		for _, name := range names {
			if !isNamed[name] && which.timeOf(name) >= max(newest.Created, which.timeOf(last), 1) {
				last = name
			}
		}
		return last
	}
	rebuilt.Version.Categories = cmp.Or(sentSince(categoriesPart), newest.Catalog.Categories)
	rebuilt.Version.Products = cmp.Or(sentSince(productsPart), newest.Catalog.Products)
	if rebuilt.Version.Products == newest.Catalog.Products {
		rebuilt.Version.Amendments = newest.Catalog.Amendments
	}
	// Amendments are of the last file of products that was written before them.
	if sent := sentSince(amendmentsPart); sent != "" &&
		amendmentsPart.timeOf(sent) >= productsPart.timeOf(rebuilt.Version.Products) {
		rebuilt.Version.Amendments = sent
	}
	// A run with webhooks' changes has a file of its own, which is then the only one that knows what they have hidden.
	if strings.HasPrefix(newest.Catalog.Products, listedPrefix) {
		rebuilt.Version.Products = newest.Catalog.Products
		rebuilt.Version.Amendments = newest.Catalog.Amendments
		rebuilt.IsOnlyPatched = !slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(name, "catalog/products")
		})
	}
	return rebuilt, nil
}

func readManifest(blobs storage.Blobs, name string) (run.Manifest, error) {
	var scope refcount.Scope
	defer scope.Release()
	return storage.OpenAs(blobs, name, &scope, run.ReadManifest)
}

// RebuildRecord returns the value of the catalog's record, for a single server that has lost it.
func RebuildRecord(blobs storage.Blobs) (any, error) { return rebuildState(blobs) }
