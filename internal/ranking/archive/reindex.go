package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// reindex returns an index of the files that are present, given one that may be from before some of them.
// A range that no file has stays in it under a name that is not there, so that whatever needs it reports the loss.
// Files that were stored before keptSince may have expired instead.
func reindex(
	ctx context.Context, blobs storage.Blobs, present map[string]int64, old *index, keptSince order.Time,
) (*index, error) {
	found, err := findFiles(ctx, blobs, present, old)
	if err != nil {
		return nil, err
	}
	next := *old
	next.Files = nil
	for _, entry := range chooseFiles(found) {
		next.insert(entry.file)
		next.Revision = max(next.Revision, entry.revision)
	}
	next.keepMissing(old, present, keptSince)
	next.fillHoles(old)
	if next.Revision > old.Revision {
		next.Rewrite = rewriteProgress{}
	}
	if next.Revision > old.Revision || present[next.NonExpiring.Name] == 0 {
		next.NonExpiring = file{}
	}
	return &next, nil
}

// findFiles returns the files that are there, whether an index names them or not. It passes over damaged ones.
func findFiles(ctx context.Context, blobs storage.Blobs, present map[string]int64, old *index) ([]foundFile, error) {
	var found []foundFile
	unnamed := maps.Clone(present)
	for _, entry := range old.Files {
		if present[entry.Name] > 0 {
			found = append(found, foundFile{file: entry, revision: old.Revision})
			delete(unnamed, entry.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unnamed)) {
		if !isArchiveFile(name) || !strings.HasSuffix(name, archivefile.Extension) {
			continue
		}
		entry, err := inspect(ctx, blobs, name)
		if storage.IsLoss(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		// A file of an earlier revision may have what has been erased since.
		if entry.revision >= old.Revision {
			found = append(found, entry)
		}
	}
	return found, nil
}

// keepMissing adds those of an older index's files that are gone, unless they may have expired.
func (x *index) keepMissing(old *index, present map[string]int64, keptSince order.Time) {
	// Files expire in order, so none has expired after one that has not.
	mayHaveExpired := true
	for _, entry := range old.Files {
		isGone := present[entry.Name] == 0
		mayHaveExpired = mayHaveExpired && isGone && entry.Stored < keptSince
		if mayHaveExpired {
			x.Expired = max(x.Expired, entry.Newest)
		}
		if isGone && (!mayHaveExpired || entry.HasNonExpiring) {
			x.insert(x.uncovered(entry)...)
		}
	}
}

// fillHoles adds an entry for each range, after the end of an older index, that no file has.
func (x *index) fillHoles(old *index) {
	for _, hole := range x.uncovered(file{First: old.Through + 1, Last: x.Through}) {
		following := x.after(hole.Last)[0]
		hole.Name = fmt.Sprintf("%s/%s%012d-missing%s",
			following.folder(), storage.TablePrefix, hole.First, archivefile.Extension)
		hole.Stored = following.Stored
		hole.Newest = max(following.Newest, old.newest())
		x.insert(hole)
	}
}
