package archive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// RecordName names the record that RebuildRecord gives the value of.
const RecordName = indexRecord

// RebuildRecord works the index out from the files and the log, for a single server that has lost it.
// newestEvent is that of the checkpoint, or 0. No event from horizon on can have expired.
func RebuildRecord(ctx context.Context, stores storage.Stores, newestEvent, horizon order.Time) (any, error) {
	found, err := inspectAll(ctx, stores.Tables)
	if err != nil {
		return nil, err
	}
	trimmed, err := startOf(ctx, stores.Log)
	if err != nil {
		return nil, err
	}
	chosen := chooseFiles(found)
	rebuilt := &index{Through: trimmed}
	for i, entry := range chosen {
		if entry.isDamaged {
			// It stays in the index, so that a recount reports its events as lost, and does not pass them over.
			entry.Last = max(entry.First, trimmed)
			if i+1 < len(chosen) {
				entry.Last = chosen[i+1].First - 1
			}
			entry.Newest = cmp.Or(newestEvent, entry.Stored)
		}
		rebuilt.Files = append(rebuilt.Files, entry.file)
		rebuilt.Through = max(rebuilt.Through, entry.Last)
		rebuilt.Revision = max(rebuilt.Revision, entry.revision)
	}
	rebuilt.inferExpiry(chosen, horizon)
	return rebuilt, nil
}

func inspectAll(ctx context.Context, blobs storage.Blobs) ([]foundFile, error) {
	present, err := blobs.List()
	if err != nil {
		return nil, err
	}
	var found []foundFile
	for _, name := range slices.Sorted(maps.Keys(present)) {
		if !isArchiveFile(name) {
			continue
		}
		entry, err := inspect(ctx, blobs, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// It was never finished.
		case storage.IsLoss(err):
			found = append(found, damagedFile(name))
		case err != nil:
			return nil, err
		default:
			found = append(found, entry)
		}
	}
	return found, nil
}

// damagedFile has the lowest revision, so that any sound file of the same positions is preferred.
func damagedFile(name string) foundFile {
	found := foundFile{file: entryFromName(name), revision: -1, hasExpiring: true, isDamaged: true}
	found.HasNonExpiring = true
	return found
}

// inferExpiry sets Expired if the oldest batches are gone. Their times are gone with them, so it takes the latest that
// they can have had: only events before the horizon expire, and they came before those that are left.
func (x *index) inferExpiry(found []foundFile, horizon order.Time) {
	// completeFrom is the position from which no batch is missing.
	completeFrom := x.Through + 1
	if len(found) > 1 {
		completeFrom = found[1].First
	}
	if len(found) > 0 {
		first := found[0]
		if first.HasNonExpiring && !first.hasExpiring && first.batches < completeFrom-1 {
			x.Files[0].IsRemainder = true
			found = found[1:]
		} else {
			completeFrom = first.First
		}
	}
	if completeFrom == 1 {
		return
	}
	x.Expired = horizon - 1
	if len(found) > 0 {
		x.Expired = min(x.Expired, found[0].Stored)
	}
}
