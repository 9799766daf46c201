package ranking

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// foundFile is what a file of the archive says of itself.
type foundFile struct {
	archiveFile
	revision, batches int64
	hasExpiring       bool
	// isDamaged is set for a file of which only the name is known.
	isDamaged bool
}

// rebuildArchiveIndex works the archive's record out from its files, the log and the checkpoint.
func rebuildArchiveIndex(ctx context.Context, stores Stores, horizon order.Time) (*archiveIndex, error) {
	files, err := findArchiveFiles(ctx, stores.Tables)
	if err != nil {
		return nil, err
	}
	trimmed, err := lastTrimmed(ctx, stores.Log)
	if err != nil {
		return nil, err
	}
	var state checkpoint
	if err := getRecord(ctx, stores.Records, checkpointRecord, &state); err != nil && !IsLoss(err) {
		return nil, err
	}

	index := &archiveIndex{Through: trimmed}
	for i, file := range files {
		if file.isDamaged {
			// It stays in the index, so that a recount reports its events as lost, and does not pass them over.
			file.Last = max(file.First, trimmed)
			if i+1 < len(files) {
				file.Last = files[i+1].First - 1
			}
			file.Newest = cmp.Or(state.Newest, file.Stored)
		}
		index.Files = append(index.Files, file.archiveFile)
		index.Through = max(index.Through, file.Last)
		index.Revision = max(index.Revision, file.revision)
	}
	// The checkpoint knows of a later horizon, if a window has been made longer since.
	index.noteExpiry(files, max(horizon, state.KeptFrom))
	return index, nil
}

// lastTrimmed returns the last position that has left a log.
func lastTrimmed(ctx context.Context, log storage.Log) (int64, error) {
	oldest, err := log.Read(ctx, 0, 1)
	if err != nil {
		return 0, err
	}
	if len(oldest) > 0 {
		return oldest[0].Position - 1, nil
	}
	state, err := log.State(ctx)
	return state.Last, err
}

// noteExpiry sets Expired if the oldest batches are gone. Their times are gone with them, so it takes the latest that
// they can have had: only events before the horizon expire, and they came before those that are left.
func (x *archiveIndex) noteExpiry(files []foundFile, horizon order.Time) {
	wholeFrom := x.Through + 1
	if len(files) > 1 {
		wholeFrom = files[1].First
	}
	if len(files) > 0 && files[0].Lasting && !files[0].hasExpiring && files[0].batches < wholeFrom-1 {
		x.Files[0].Remainder = true
		files = files[1:]
	} else if len(files) > 0 {
		wholeFrom = files[0].First
	}
	if wholeFrom == 1 {
		return
	}
	x.Expired = horizon - 1
	if len(files) > 0 {
		x.Expired = min(x.Expired, files[0].Stored)
	}
}

// findArchiveFiles returns the files of an archive in order of position. A crash or a backup can have kept a file
// beside the one that replaces it. Then the later revision counts, and else the file that has more.
func findArchiveFiles(ctx context.Context, blobs storage.Blobs) ([]foundFile, error) {
	sizes, err := blobs.List()
	if err != nil {
		return nil, err
	}
	var all []foundFile
	for name := range sizes {
		if !strings.HasPrefix(name, archiveFolder+"/") {
			continue
		}
		file, err := inspectArchiveFile(ctx, blobs, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// It was never finished.
		case IsLoss(err):
			all = append(all, damagedArchiveFile(name))
		case err != nil:
			return nil, err
		default:
			all = append(all, file)
		}
	}
	slices.SortFunc(all, func(a, b foundFile) int {
		return cmp.Or(cmp.Compare(b.revision, a.revision), cmp.Compare(b.Last-b.First, a.Last-a.First), strings.Compare(a.Name, b.Name))
	})
	var chosen []foundFile
	for _, file := range all {
		overlaps := func(other foundFile) bool { return file.First <= other.Last && other.First <= file.Last }
		if !slices.ContainsFunc(chosen, overlaps) {
			chosen = append(chosen, file)
		}
	}
	slices.SortFunc(chosen, func(a, b foundFile) int { return cmp.Compare(a.First, b.First) })
	return chosen, nil
}

func inspectArchiveFile(ctx context.Context, blobs storage.Blobs, name string) (foundFile, error) {
	opened, err := blobs.Open(name)
	if err != nil {
		return foundFile{}, err
	}
	defer runtime.KeepAlive(opened)
	file := foundFile{archiveFile: namedArchiveFile(name)}
	if file.isParquet() {
		footer, err := archivefile.Open(bytes.NewReader(opened.Bytes), int64(len(opened.Bytes)))
		if err != nil {
			return foundFile{}, err
		}
		file.Rows, file.Hash = footer.Parquet().NumRows(), xxh3.Hash(opened.Bytes)
		file.First = cmp.Or(footer.Span.First, file.First)
		file.Last, file.revision = max(file.Last, footer.Span.Last), footer.Span.Revision
	}
	err = eachBatch(ctx, name, opened, func(batch *storage.Batch) error {
		file.batches++
		file.Last = max(file.Last, batch.Position)
		file.Stored, file.Newest = max(file.Stored, batch.Stored), max(file.Newest, batch.Newest)
		return order.ReadBatch(batch.Data, func(event *order.Event) error {
			if count.IsExpired(event, order.MaxTime+1) {
				file.hasExpiring = true
			} else {
				file.Lasting = true
			}
			return nil
		}, func(*order.Description) error { return nil })
	})
	return file, err
}

// damagedArchiveFile has the lowest revision, so that any sound file of the same positions is preferred.
func damagedArchiveFile(name string) foundFile {
	file := foundFile{archiveFile: namedArchiveFile(name), revision: -1, hasExpiring: true, isDamaged: true}
	file.Lasting = true
	return file
}

// namedArchiveFile returns what a file's name tells: its first position, and the hour in which that was accepted.
func namedArchiveFile(name string) archiveFile {
	number, _, _ := strings.Cut(strings.TrimPrefix(path.Base(name), TablePrefix), "-")
	first, _ := strconv.ParseInt(number, 10, 64)
	file := archiveFile{Name: name, First: max(first, 1), Last: max(first, 1)}
	folder := path.Dir(name)
	if hour, err := time.Parse(hourFolderLayout, path.Join(path.Base(path.Dir(folder)), path.Base(folder))); err == nil {
		file.Stored = order.TimeOf(hour)
	}
	return file
}
