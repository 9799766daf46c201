package shard

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// maxTailEvents is where the tail is sealed, and a checkpoint is asked for.
	maxTailEvents = 1 << 20
	// A layer is rewritten when the horizon has passed this share of it.
	maxExpiredShare = 0.2
	// A merge holds one part in memory on each core, so these bound its memory and its time.
	maxMergedRows     = 64 << 20
	maxMergedPartRows = 2 << 20
	// Layers of fewer rows are not worth a file each.
	smallLayerRows = 1 << 12
)

type layer struct {
	*count.Layer
	// name is empty, and mapping is nil, until the layer is stored.
	name    string
	mapping *refcount.Count
}

// layers has the oldest first, and those that are stored before those that are not.
type layers []layer

func openLayer(blobs storage.Blobs, name string, scope *refcount.Scope) (layer, error) {
	var file refcount.Scope
	defer scope.Adopt(&file)
	opened, err := storage.OpenAs(blobs, name, &file, count.OpenLayer)
	return layer{Layer: opened, name: name, mapping: file.Share()}, err
}

// retain keeps the layers mapped until a scope is released, and returns their contents.
func (ls layers) retain(scope *refcount.Scope) []*count.Layer {
	for _, l := range ls {
		scope.Retain(l.mapping)
	}
	return ls.contents()
}

func (ls layers) contents() (contents []*count.Layer) {
	for _, l := range ls {
		contents = append(contents, l.Layer)
	}
	return contents
}

func (ls layers) names() (names []string) {
	for _, l := range ls {
		names = append(names, l.name)
	}
	return names
}

func (ls layers) storedCount() int {
	if at := slices.IndexFunc(ls, func(l layer) bool { return l.name == "" }); at >= 0 {
		return at
	}
	return len(ls)
}

func (ls layers) unsaved() []*count.Layer { return ls[ls.storedCount():].contents() }

func rowsIn(contents []*count.Layer) (rows int) {
	for _, l := range contents {
		size, _ := l.Size()
		rows += size
	}
	return rows
}

// mergeGroup is some neighbouring layers that stay as they are, or are written as one.
type mergeGroup struct {
	layers    layers
	isWritten bool
}

// planMerges joins the unsaved layers. With compacts it adds each stored one below them that is at most twice their
// size, so that there are few layers and a line is rewritten few times. It then also rewrites those that have expired.
func (ls layers) planMerges(since order.Time, compacts bool) (groups []mergeGroup) {
	start := ls.storedCount()
	if compacts && start < len(ls) {
		start = ls.startOfMerge()
	}
	for i, l := range ls[:start] {
		hasExpired := compacts && l.ExpiredShare(since) > maxExpiredShare
		groups = append(groups, mergeGroup{layers: ls[i : i+1], isWritten: hasExpired})
	}
	if start < len(ls) {
		groups = append(groups, mergeGroup{layers: ls[start:], isWritten: true})
	}
	return groups
}

// startOfMerge returns the index of the oldest layer to merge with the unsaved ones.
func (ls layers) startOfMerge() int {
	rows, partRows := 0, 0
	for i, l := range slices.Backward(ls) {
		size, largestPart := l.Size()
		isTooLarge := size > max(2*rows, smallLayerRows) ||
			rows+size > maxMergedRows || partRows+largestPart > maxMergedPartRows
		if l.name != "" && isTooLarge {
			return i + 1
		}
		rows += size
		partRows += largestPart
	}
	return 0
}

// writeMerges returns the layers that some groups come to, and whether events before since were dropped.
// The new files are pinned and mapped until the scope is released.
func writeMerges(
	ctx context.Context, set *files.Set, groups []mergeGroup, since order.Time, scope *refcount.Scope,
) (result layers, isTrimmed bool, _ error) {
	for _, group := range groups {
		if !group.isWritten {
			result = append(result, group.layers...)
			continue
		}
		// A merge would give a sound checksum to damage that has come since the file was opened.
		for _, l := range group.layers {
			if err := l.Verify(); err != nil {
				return nil, false, fmt.Errorf("%s: %w", l.name, err)
			}
		}
		name := files.NewName(storage.StateFolder + "/layer")
		err := set.Put(ctx, name, scope, func(out io.Writer) error {
			hasDropped, err := count.Merge(out, group.layers.contents(), since)
			isTrimmed = isTrimmed || hasDropped
			return err
		})
		if err != nil {
			return nil, false, err
		}
		merged, err := openLayer(set.Blobs(), name, scope)
		if err != nil {
			return nil, false, err
		}
		if size, _ := merged.Size(); size > 0 {
			result = append(result, merged)
		}
	}
	return result, isTrimmed, nil
}
