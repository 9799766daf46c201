package run

import (
	"slices"
	"testing"
)

func TestThinningKeepsEveryFileThatAHeldBoardNeeds(t *testing.T) {
	published := func(id string) Record {
		manifest := Manifest{ID: id, Boards: []BoardManifest{{Name: "day"}}, Catalog: CatalogVersion{Products: "catalog/" + id}}
		return Record{Manifest: manifest, State: Published}
	}
	history := History{Live: "1"}
	for _, id := range []string{"1", "2", "3", "4", "5", "lists", "spare", "compared"} {
		history.Runs = append(history.Runs, published(id))
	}
	history.Runs[0].Sources = map[string]Source{"day": {Run: "lists", Compare: "compared"}}

	thinned := history.Thinned(0, func(string) int64 { return 1 })
	for id, want := range map[string]bool{"lists": true, "compared": true, "spare": false} {
		for _, file := range []string{FileName(id), "catalog/" + id} {
			if isKept := slices.Contains(thinned.Files(), file); isKept != want {
				t.Errorf("%s is kept: %v, want %v", file, isKept, want)
			}
		}
	}
}
