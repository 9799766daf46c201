package ranking

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// findFiles returns the files that are there, whether an index names them or not. It passes over damaged ones.
func findFiles(ctx context.Context, blobs storage.Blobs, present map[string]int64, index *archiveIndex) ([]foundFile, error) {
	var found []foundFile
	unnamed := maps.Clone(present)
	for _, file := range index.Files {
		if present[file.Name] > 0 {
			found = append(found, foundFile{archiveFile: file, revision: index.Revision})
			delete(unnamed, file.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unnamed)) {
		if !strings.HasPrefix(name, archiveFolder+"/") || !strings.HasSuffix(name, archivefile.Extension) {
			continue
		}
		file, err := inspectArchiveFile(ctx, blobs, name)
		if IsLoss(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		// One of an earlier revision may have what has been erased since.
		if file.revision >= index.Revision {
			found = append(found, file)
		}
	}
	return found, nil
}

// uncovered returns the parts of a file's range that the index lacks, each as a copy of the file.
func (x *archiveIndex) uncovered(file archiveFile) (parts []archiveFile) {
	for _, other := range x.after(file.First - 1) {
		if other.First > file.Last {
			break
		}
		if other.First > file.First {
			part := file
			part.Last = other.First - 1
			parts = append(parts, part)
		}
		file.First = other.Last + 1
	}
	if file.First <= file.Last {
		parts = append(parts, file)
	}
	return parts
}

func (x *archiveIndex) insert(files ...archiveFile) {
	for _, file := range files {
		x.Files = slices.Insert(x.Files, len(x.Files)-len(x.after(file.Last)), file)
		x.Through = max(x.Through, file.Last)
	}
}

// choose adds the fewest files that have all the positions. Small files may still lie beside the one that has joined
// them, and a file beside its rewritten form, so a higher revision comes first, and then a longer range.
func (x *archiveIndex) choose(found []foundFile) {
	slices.SortStableFunc(found, func(a, b foundFile) int {
		return cmp.Or(cmp.Compare(b.revision, a.revision), cmp.Compare(b.Last-b.First, a.Last-a.First))
	})
	revisions := map[string]int64{}
	for _, file := range found {
		isSuperseded := false
		for _, other := range x.after(file.First - 1) {
			if other.First > file.Last {
				break
			}
			isSuperseded = isSuperseded || revisions[other.Name] > file.revision
		}
		if !isSuperseded && len(x.uncovered(file.archiveFile)) > 0 {
			x.insert(file.archiveFile)
			revisions[file.Name], x.Revision = file.revision, max(x.Revision, file.revision)
		}
	}
}

// reindex returns an index of the files that are present, given one that may be from before some of them.
// A range that no file has stays in it under a name that is not there, so that whatever needs it reports the loss.
// Files that were stored before keptSince may have expired instead.
func reindex(
	ctx context.Context, blobs storage.Blobs, present map[string]int64, old *archiveIndex, keptSince order.Time,
) (*archiveIndex, error) {
	found, err := findFiles(ctx, blobs, present, old)
	if err != nil {
		return nil, err
	}
	index := *old
	index.Files = nil
	index.choose(found)
	mayHaveExpired := true
	for _, file := range old.Files {
		isGone := present[file.Name] == 0
		mayHaveExpired = mayHaveExpired && isGone && file.Stored < keptSince
		if mayHaveExpired {
			index.Expired = max(index.Expired, file.Newest)
		}
		if isGone && (!mayHaveExpired || file.Lasting) {
			index.insert(index.uncovered(file)...)
		}
	}
	later := archiveFile{First: old.Through + 1, Last: index.Through}
	for _, hole := range index.uncovered(later) {
		next := index.after(hole.Last)[0]
		hole.Name = fmt.Sprintf("%s/%s%012d-missing%s", next.folder(), TablePrefix, hole.First, archivefile.Extension)
		hole.Stored, hole.Newest = next.Stored, max(next.Newest, old.newest())
		index.insert(hole)
	}
	if index.Revision > old.Revision {
		index.Rewrite = rewriteProgress{}
	}
	if index.Revision > old.Revision || present[index.Lasting.Name] == 0 {
		index.Lasting = archiveFile{}
	}
	return &index, nil
}
