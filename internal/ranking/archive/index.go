// Package archive keeps one shard's history: it moves batches from the log into Parquet files, reads them back from
// either, and writes the table of hourly sales.
//
// Each file holds a range of the log's positions, and one record, the index, lists the files. The invariant is that
// every accepted batch is in the log or in a listed file until it expires. It holds because a file is listed before
// the log is trimmed, and a file is deleted only after the index has dropped it. So a reader that misses a batch in
// one place finds it by reading the index again.
//
// Some events, such as flags on buyers, never expire. When their file does, they move to a remainder file, which is
// the first of the index.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
	"github.com/brisk/brisk/internal/storage/record"
)

const indexRecord = "archive"

// index is the archive's record. It is not changed once it is in use.
type index struct {
	// Through is the last position that has left the log.
	Through int64 `json:"through"`
	// Files are in order of position.
	Files []file `json:"files"`
	// Log is kept here so that it changes in one step with the files. Only a cluster's shard has one.
	Log logOrigin `json:"log,omitzero"`
	// Expired is the time of the newest event that has been deleted.
	Expired order.Time `json:"expired,omitempty"`
	// NonExpiring, if it has a name, is a copy of the events that never expire.
	// It spares a recount the search of all old files for them.
	NonExpiring file `json:"lasting,omitzero"`
	// Revision counts the files that rewrites have replaced. Each new file notes it, as archivefile.Span describes.
	Revision int64 `json:"revision,omitempty"`
	// Rewrite is how far the last rewrite has got.
	Rewrite rewriteProgress `json:"rewrite,omitzero"`
}

// file is an entry of the index.
type file struct {
	Name string `json:"name"`
	// First and Last are the positions that it covers.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Stored is when its last batch was accepted.
	Stored order.Time `json:"stored"`
	// Newest is the time of its newest event.
	Newest order.Time `json:"newest"`
	Rows   int64      `json:"rows,omitempty"`
	Hash   uint64     `json:"hash,omitempty"`
	// HasNonExpiring is set if it has events that never expire.
	HasNonExpiring bool `json:"lasting,omitempty"`
	// IsRemainder is set if those are all that is left of it.
	IsRemainder bool `json:"remainder,omitempty"`
	// Lost are the positions of batches that were damaged before they came into it.
	Lost []int64 `json:"lost,omitempty"`
}

func (f *file) isParquet() bool { return strings.HasSuffix(f.Name, archivefile.Extension) }

func (f *file) folder() string { return path.Dir(f.Name) }

func (f *file) verify(data []byte) error {
	switch {
	case !f.isParquet():
		return stored.Verify(data)
	case f.Hash == 0:
		// The index was rebuilt while the file was damaged. Only reading it shows whether it has been restored since.
		return eachInParquet(context.Background(), data, func(*storage.Batch) error { return nil })
	case xxh3.Hash(data) != f.Hash:
		return fmt.Errorf("%w: its checksum does not match", stored.ErrDamaged)
	}
	return nil
}

func namesOf(entries []file) []string {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

// nonExpiringCopy returns the copy of the events that never expire, or nothing.
func (x *index) nonExpiringCopy() []file {
	if x.NonExpiring.Name == "" {
		return nil
	}
	return []file{x.NonExpiring}
}

func (x *index) allFiles() []file { return slices.Concat(x.Files, x.nonExpiringCopy()) }

func (x *index) newest() (newest order.Time) {
	for _, entry := range x.Files {
		newest = max(newest, entry.Newest)
	}
	return newest
}

// hasExpiredFrom reports whether any event from a time on has expired.
func (x *index) hasExpiredFrom(since order.Time) bool { return x.Expired > 0 && x.Expired >= since }

// after returns the files that have batches after a position.
func (x *index) after(position int64) []file {
	at, _ := slices.BinarySearchFunc(x.Files, position+1, func(entry file, wanted int64) int {
		return cmp.Compare(entry.Last, wanted)
	})
	return x.Files[at:]
}

// skippable summarises the files after a position that a recount need not read. Their events are older than since,
// or are already in the copy of the events that never expire. The summary's Last is 0 if there are no such files.
func (x *index) skippable(position int64, since order.Time) (summary file) {
	for _, entry := range x.after(position) {
		isCopied := entry.Last <= x.NonExpiring.Last && len(entry.Lost) == 0
		if entry.Newest >= since || !entry.isParquet() || entry.HasNonExpiring && !isCopied {
			break
		}
		summary.Last = entry.Last
		summary.Stored = entry.Stored
		summary.Newest = max(summary.Newest, entry.Newest)
		summary.HasNonExpiring = summary.HasNonExpiring || entry.HasNonExpiring
	}
	return summary
}

// completeSince returns the earliest time from which the archive has all events, in at most so many rows.
func (x *index) completeSince(maxRows int64) order.Time {
	newestFirst := slices.SortedFunc(slices.Values(x.Files), func(a, b file) int {
		return cmp.Compare(b.Newest, a.Newest)
	})
	for _, entry := range newestFirst {
		maxRows -= entry.Rows
		if maxRows < 0 {
			return max(entry.Newest, x.Expired) + 1
		}
	}
	if x.Expired == 0 {
		return 0
	}
	return x.Expired + 1
}

// overlapping returns the files that share a position with another.
func (x *index) overlapping(other file) []file {
	later := x.after(other.First - 1)
	if end := slices.IndexFunc(later, func(entry file) bool { return entry.First > other.Last }); end >= 0 {
		return later[:end]
	}
	return later
}

// uncovered returns the parts of a file's range that the index lacks, each as a copy of the file.
func (x *index) uncovered(whole file) (parts []file) {
	rest := whole
	for _, entry := range x.overlapping(whole) {
		if entry.First > rest.First {
			part := rest
			part.Last = entry.First - 1
			parts = append(parts, part)
		}
		rest.First = entry.Last + 1
	}
	if rest.First <= rest.Last {
		parts = append(parts, rest)
	}
	return parts
}

func (x *index) insert(entries ...file) {
	for _, entry := range entries {
		at := len(x.Files) - len(x.after(entry.Last))
		x.Files = slices.Insert(x.Files, at, entry)
		x.Through = max(x.Through, entry.Last)
	}
}

// FilesInUse returns the files that the records of an archive name, each with the check of its content.
func FilesInUse(ctx context.Context, records storage.Records) (map[string]func([]byte) error, error) {
	var saved index
	var hourly hourlyRecord
	indexErr := record.Get(ctx, records, indexRecord, &saved)
	hourlyErr := record.Get(ctx, records, hourlyRecordName, &hourly)
	checks := map[string]func([]byte) error{}
	for _, entry := range saved.allFiles() {
		checks[entry.Name] = entry.verify
	}
	for _, day := range hourly.Days {
		// A day that is being written for the first time is not there yet.
		if day.Digest != 0 {
			checks[day.Name] = verifyParquet
		}
	}
	return checks, errors.Join(indexErr, hourlyErr)
}

// StoredThrough returns the last position that has left the log, as the records have it.
func StoredThrough(ctx context.Context, records storage.Records) (int64, error) {
	var saved index
	err := record.Get(ctx, records, indexRecord, &saved)
	return saved.Through, err
}
