package archive

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// maxOpenHourFiles is how many small files wait for their hour to end before they are joined.
	maxOpenHourFiles = 8
	// maxConvertedFiles share one write of the index.
	maxConvertedFiles = 64
)

// compact converts files of the earlier format to Parquet, joins small ones, and drops old ones.
func (a *Archiver) compact(ctx context.Context, checkpointed func() int64) error {
	for at := 0; at < len(a.index.Load().Files); at++ {
		parts := a.nextToCompact(a.index.Load().Files[at:])
		if len(parts) == 0 {
			continue
		}
		compactErr := a.changeIndex(ctx, parts, func(next *index, pins *refcount.Scope) error {
			written, err := a.writeCompacted(ctx, parts, pins)
			next.Files = slices.Replace(next.Files, at, at+len(parts), written...)
			return err
		})
		// The log must not wait for a year of files to be converted, nor for one that cannot be.
		logErr := a.archiveLogIfDue(ctx, checkpointed())
		if err := errors.Join(a.skipIfLost(compactErr), logErr); err != nil {
			return err
		}
	}
	// Expiry does not need the copy, and frees the space whose lack may have stopped it.
	copyErr := a.skipIfLost(a.copyNonExpiring(ctx))
	return errors.Join(copyErr, a.expire(ctx))
}

// skipIfLost reports the loss of one of the archive's files once, and has compaction leave that file alone.
// It returns any other error.
func (a *Archiver) skipIfLost(err error) error {
	if !storage.IsLoss(err) {
		return err
	}
	for _, entry := range a.index.Load().Files {
		if !strings.Contains(err.Error(), path.Base(entry.Name)) {
			continue
		}
		if !a.unreadable[entry.Name] {
			a.unreadable[entry.Name] = true
			a.env.ReportDamage("it stays as it is; restore that file from a backup", err)
		}
		return nil
	}
	return err
}

// nextToCompact returns those of the first files that are to be written again together, if any.
func (a *Archiver) nextToCompact(entries []file) []file {
	first := &entries[0]
	if a.unreadable[first.Name] || first.IsRemainder {
		return nil
	}
	if !first.isParquet() {
		return a.leading(entries[:min(len(entries), maxConvertedFiles)], func(entry *file) bool {
			return !entry.isParquet()
		})
	}
	var rows int64
	parts := a.leading(entries, func(entry *file) bool {
		rows += entry.Rows
		return entry.folder() == first.folder() && rows <= maxFileRows
	})
	isHourOpen := a.env.WallTime()/hour == first.Stored/hour
	if len(parts) < 2 || isHourOpen && len(parts) <= maxOpenHourFiles {
		return nil
	}
	return parts
}

// leading returns the first files, as far as they are readable and pass a test.
func (a *Archiver) leading(entries []file, passes func(*file) bool) []file {
	for i := range entries {
		if a.unreadable[entries[i].Name] || !passes(&entries[i]) {
			return entries[:i]
		}
	}
	return entries
}

// writeCompacted joins Parquet files into one. It cuts files of the earlier format into hours.
func (a *Archiver) writeCompacted(ctx context.Context, parts []file, pins *refcount.Scope) ([]file, error) {
	if parts[0].isParquet() {
		joined, err := a.writeJoined(ctx, parts, false, pins)
		return []file{joined}, err
	}
	var written []file
	for _, old := range parts {
		for after := old.First - 1; after < old.Last; {
			entry, err := a.writeHourFile(ctx, after, old.Last, pins)
			if err != nil {
				return nil, err
			}
			written = append(written, entry)
			after = entry.Last
		}
	}
	return written, nil
}

// copyNonExpiring brings the copy of the events that never expire up to date, once the horizon has passed some that
// it lacks.
func (a *Archiver) copyNonExpiring(ctx context.Context) error {
	current := a.index.Load()
	horizon := a.env.Horizon(a.newestEvent())
	uncopied := current.after(current.NonExpiring.Last)
	isDue := slices.ContainsFunc(uncopied, func(entry file) bool {
		return entry.HasNonExpiring && entry.Newest < horizon
	})
	isBlocked := slices.ContainsFunc(uncopied, func(entry file) bool {
		return !entry.isParquet() || entry.HasNonExpiring && a.unreadable[entry.Name]
	})
	if !isDue || isBlocked {
		return nil
	}
	return a.changeIndex(ctx, current.nonExpiringCopy(), func(next *index, pins *refcount.Scope) (err error) {
		next.NonExpiring, err = a.writeNonExpiring(ctx, next.Through, pins)
		return err
	})
}

// expiryLimits returns the times before which a file must have been stored, and its events have happened, for it to
// expire. No recent jump of the clock moves them.
func (a *Archiver) expiryLimits() (storedBy, horizon order.Time) {
	settings := a.env.Settings()
	settledFor := func(span time.Duration) order.Time { return order.TimeOf(a.env.Clock.Settled(a.env.Now(), span)) }
	storedBy = settledFor(settings.ArchiveKeep) - order.Millis(settings.ArchiveKeep)
	if a.env.IsEventClock {
		return storedBy, a.env.Horizon(a.newestEvent())
	}
	return storedBy, settings.Horizon(settledFor(clock.SettleAfter))
}

// expire drops the oldest files once they have been kept long enough, unless a recount would need them.
func (a *Archiver) expire(ctx context.Context) error {
	storedBy, horizon := a.expiryLimits()
	entries := a.index.Load().Files
	// The files up to start are remainders, and those from there to end have expired.
	var start, end int
	var newest order.Time
	for _, entry := range entries {
		if !entry.IsRemainder && (entry.Stored > storedBy || entry.Newest >= horizon) {
			break
		}
		end++
		newest = max(newest, entry.Newest)
		if entry.IsRemainder {
			start = end
		}
	}
	if start == end {
		return nil
	}
	needsRemainder := slices.ContainsFunc(entries[start:end], func(entry file) bool {
		return entry.HasNonExpiring || !entry.isParquet()
	})
	if needsRemainder {
		// The new remainder takes the place of the old one too.
		start = 0
	}
	return a.changeIndex(ctx, entries[start:end], func(next *index, pins *refcount.Scope) error {
		next.Files = slices.Delete(next.Files, start, end)
		next.Expired = max(next.Expired, newest)
		if !needsRemainder {
			return nil
		}
		remainder, err := a.writeJoined(ctx, entries[:end], true, pins)
		next.Files = slices.Insert(next.Files, 0, remainder)
		return err
	})
}
