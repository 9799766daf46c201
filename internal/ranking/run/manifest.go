package run

import (
	"fmt"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/stored"
)

// ReadManifest returns the manifest in a run's file, for which it needs no catalog.
func ReadManifest(file *stored.File) (Manifest, error) {
	sections, err := stored.Open(file.Bytes, format)
	if err != nil {
		return Manifest{}, err
	}
	var c contents
	if len(sections) == 0 || json.Unmarshal(sections[len(sections)-1], &c) != nil {
		return Manifest{}, fmt.Errorf("%w: its contents cannot be read", stored.ErrDamaged)
	}
	return c.Manifest, nil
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
