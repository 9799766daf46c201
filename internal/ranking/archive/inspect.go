package archive

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// foundFile is what a file of the archive says of itself.
type foundFile struct {
	file
	revision int64
	batches  int64
	// hasExpiring is set if it has events that can expire, and so is no remainder.
	hasExpiring bool
	// isDamaged is set for a file of which only the name is known.
	isDamaged bool
}

func isArchiveFile(name string) bool { return strings.HasPrefix(name, storage.ArchiveFolder+"/") }

// inspect reads a whole file.
func inspect(ctx context.Context, blobs storage.Blobs, name string) (foundFile, error) {
	var scope refcount.Scope
	defer scope.Release()
	opened, err := blobs.Open(name, &scope)
	if err != nil {
		return foundFile{}, err
	}
	found := foundFile{file: entryFromName(name)}
	if found.isParquet() {
		parquet, err := openParquet(opened.Bytes)
		if err != nil {
			return foundFile{}, err
		}
		found.Rows = parquet.Parquet().NumRows()
		found.Hash = xxh3.Hash(opened.Bytes)
		found.First = cmp.Or(parquet.Span.First, found.First)
		found.Last = max(found.Last, parquet.Span.Last)
		found.revision = parquet.Span.Revision
	}
	err = ReadFile(ctx, name, opened.Bytes, found.noteBatch)
	return found, err
}

func (f *foundFile) noteBatch(batch *storage.Batch) error {
	f.batches++
	f.Last = max(f.Last, batch.Position)
	f.Stored = max(f.Stored, batch.Stored)
	f.Newest = max(f.Newest, batch.Newest)
	return order.ReadBatch(batch.Data, func(event *order.Event) error {
		if count.IsExpired(event, order.MaxTime+1) {
			f.hasExpiring = true
		} else {
			f.HasNonExpiring = true
		}
		return nil
	}, func(*order.Description) error { return nil })
}

// entryFromName returns what a file's name tells: its first position, and the hour in which that was accepted.
func entryFromName(name string) file {
	number, _, _ := strings.Cut(strings.TrimPrefix(path.Base(name), storage.TablePrefix), "-")
	first, _ := strconv.ParseInt(number, 10, 64)
	entry := file{Name: name, First: max(first, 1), Last: max(first, 1)}
	hourFolder := path.Dir(name)
	dateFolder := path.Dir(hourFolder)
	if accepted, err := time.Parse(hourFolderLayout, path.Base(dateFolder)+"/"+path.Base(hourFolder)); err == nil {
		entry.Stored = order.TimeOf(accepted)
	}
	return entry
}

// chooseFiles returns the fewest files that have all the positions, in order of position.
//
// After a crash or a restore, small files may still lie beside the one that has joined them, and a file beside its
// rewritten form. So a higher revision comes first, and then a longer range.
func chooseFiles(found []foundFile) []foundFile {
	slices.SortStableFunc(found, func(a, b foundFile) int {
		return cmp.Or(cmp.Compare(b.revision, a.revision), cmp.Compare(b.Last-b.First, a.Last-a.First))
	})
	var covered index
	var chosen []foundFile
	revisions := map[string]int64{}
	for _, candidate := range found {
		isSuperseded := slices.ContainsFunc(covered.overlapping(candidate.file), func(other file) bool {
			return revisions[other.Name] > candidate.revision
		})
		if isSuperseded || len(covered.uncovered(candidate.file)) == 0 {
			continue
		}
		covered.insert(candidate.file)
		revisions[candidate.Name] = candidate.revision
		chosen = append(chosen, candidate)
	}
	slices.SortStableFunc(chosen, func(a, b foundFile) int { return cmp.Compare(a.Last, b.Last) })
	return chosen
}
