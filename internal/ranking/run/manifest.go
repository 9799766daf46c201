package run

import (
	"encoding/json"
	"fmt"
	"runtime"

	"github.com/brisk/brisk/internal/base/stored"
)

// ReadManifest returns the manifest in a run's file, for which it needs no catalog.
func ReadManifest(file *stored.File) (Manifest, error) {
	defer runtime.KeepAlive(file)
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
