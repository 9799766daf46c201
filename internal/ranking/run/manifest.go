package run

import (
	"github.com/brisk/brisk/internal/base/stored"
)

// ReadManifest returns the manifest in a run's file, for which it needs no other file.
func ReadManifest(file *stored.File) (Manifest, error) {
	c, _, err := readContents(file)
	return c.Manifest, err
}

// CatalogFiles returns the names of the catalogs of the run, and of those that it builds on.
func (m *Manifest) CatalogFiles() []string { return append(m.Catalog.Files(), m.ParentCatalogs...) }

// Files returns the names of all that opening the run takes.
func (m *Manifest) Files() []string {
	names := append(m.CatalogFiles(), FileName(m.ID))
	for _, id := range m.Parents {
		names = append(names, FileName(id))
	}
	return names
}

// ShardPositions returns how far each of so many shards had counted.
// It returns nil if a shard's earlier result stood in.
func (m *Manifest) ShardPositions(shards int) []int64 {
	switch {
	case len(m.Positions) == shards:
		return m.Positions
	case shards == 1 && !m.Partial:
		// The runs of data folder 2 have only the sum.
		return []int64{m.Position}
	}
	return nil
}
