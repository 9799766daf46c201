package archive

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// maxLogBytes is how large the log may grow before it is archived ahead of its time.
	maxLogBytes = 64 << 20
	// batchJobTime is how long files stay as they are for a batch job.
	batchJobTime = time.Hour
)

// Options describe one shard's archive.
type Options struct {
	Env    *env.Env
	Stores storage.Stores
	// Shard and Placement say which of the stored lines this shard counts. The files note that for batch jobs.
	Shard     int
	Placement count.Placement
	// Partition is the shard's own folder in each table, or empty.
	Partition string
	// SweepGrace is how long a file must have been unused before it is swept.
	SweepGrace time.Duration
	// NewestEvent returns the time of the newest event that the shard has accepted.
	NewestEvent func() order.Time
}

// Archiver makes every change to the archive.
type Archiver struct {
	*History
	options Options
	files   *files.Set

	// mutex lets one change be made at a time. Exported methods take it, and the others need it.
	mutex sync.Mutex
	// unreadable has the files that cannot be rewritten, so that each is reported once.
	unreadable map[string]bool
	// isSwept is set while the index is known to name every file.
	isSwept bool
	// frozenUntil is when files may be replaced again. Until then a batch job may be reading them.
	frozenUntil time.Time
}

// Open reads the archive's index.
func Open(ctx context.Context, options Options) (*Archiver, error) {
	var saved index
	if err := record.Get(ctx, options.Stores.Records, indexRecord, &saved); err != nil {
		return nil, err
	}
	history := &History{
		env:         options.Env,
		log:         shiftedLog{Log: options.Stores.Log, origin: saved.Log},
		records:     options.Stores.Records,
		blobs:       options.Stores.Tables,
		newestEvent: options.NewestEvent,
	}
	history.index.Store(&saved)
	a := &Archiver{History: history, options: options, unreadable: map[string]bool{}}
	a.files = files.NewSet(files.Options{
		Blobs:   options.Stores.Tables,
		Folders: []string{storage.ArchiveFolder, storage.NonExpiringFolder},
		InUse:   a.filesInUse,
		Grace:   options.SweepGrace,
		Now:     options.Env.Now,
	})
	return a, nil
}

func (a *Archiver) filesInUse(ctx context.Context) ([]string, error) {
	var saved index
	err := record.Get(ctx, a.records, indexRecord, &saved)
	return namesOf(slices.Concat(saved.allFiles(), a.index.Load().allFiles())), err
}

// AddSizes adds the bytes in each folder to some totals.
func (a *Archiver) AddSizes(totals map[string]int64) { a.files.AddSizes(totals) }

// Maintain archives what is due of the log, and compacts the files. checkpointed returns the last position that the
// shard's checkpoint covers, since only those batches may leave the log.
func (a *Archiver) Maintain(ctx context.Context, checkpointed func() int64) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	defer a.sweep(ctx)
	logErr := a.archiveLogIfDue(ctx, checkpointed())
	if a.env.Now().Before(a.frozenUntil) {
		return logErr
	}
	// Compacting may free the space that archiving has lacked.
	return errors.Join(logErr, a.compact(ctx, checkpointed))
}

// Flush is Maintain that archives all that the checkpoint covers, whether it is due or not.
func (a *Archiver) Flush(ctx context.Context, checkpointed func() int64) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	defer a.sweep(ctx)
	if err := a.archiveLog(ctx, checkpointed()); err != nil {
		return err
	}
	return a.compact(ctx, checkpointed)
}

// Freeze keeps Maintain from replacing files for as long as a batch job may take.
func (a *Archiver) Freeze() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.frozenUntil = a.env.Now().Add(batchJobTime)
}

// archiveLogIfDue archives once the log is large, or has batches of an earlier period.
func (a *Archiver) archiveLogIfDue(ctx context.Context, through int64) error {
	// A crash may have come between the record and the trim.
	if err := a.log.Trim(ctx, a.Through()); err != nil {
		return err
	}
	state, err := a.log.State(ctx)
	if err != nil {
		return err
	}
	// The periods go by the clock, so that an hour's partition is whole soon after its end.
	period := order.Millis(a.env.Settings().ArchiveEvery)
	if state.Bytes < maxLogBytes && a.env.WallTime()/period == state.OldestStored/period {
		return nil
	}
	return a.archiveLog(ctx, through)
}

func (a *Archiver) archiveLog(ctx context.Context, through int64) error {
	for {
		if err := a.log.Trim(ctx, a.Through()); err != nil || a.Through() >= through {
			return err
		}
		err := a.changeIndex(ctx, nil, func(next *index, pins *refcount.Scope) error {
			written, err := a.writeHourFile(ctx, next.Through, through, pins)
			next.Files = append(next.Files, written)
			next.Through = written.Last
			return err
		})
		if err != nil {
			return err
		}
	}
}

// changeIndex stores what change makes of a copy of the index. It then deletes the dropped files at once, since other
// programs would read them too.
func (a *Archiver) changeIndex(ctx context.Context, dropped []file, change func(*index, *refcount.Scope) error) error {
	var pins refcount.Scope
	defer pins.Release()
	a.isSwept = false
	next := *a.index.Load()
	next.Files = slices.Clone(next.Files)
	if err := change(&next, &pins); err != nil {
		return err
	}
	if err := record.Put(ctx, a.records, indexRecord, &next); err != nil {
		return err
	}
	a.index.Store(&next)
	if len(dropped) == 0 {
		return nil
	}
	return a.blobs.Delete(namesOf(dropped))
}

// sweep lists the files only after a change, since they may be many.
func (a *Archiver) sweep(ctx context.Context) {
	if a.isSwept {
		return
	}
	isClean, err := a.files.Sweep(ctx)
	a.env.ReportFailure(env.SweepTask, err)
	a.isSwept = isClean
}

// SweepNow deletes whatever a crash has left, without a grace period. It returns how many such files are still there.
func (a *Archiver) SweepNow(ctx context.Context) (left int, _ error) { return a.files.SweepNow(ctx) }

// Summary sums up an archive, or the part of one that a batch job needs.
type Summary struct {
	// From is the first position that Rows and Files count.
	From int64
	// Position is the last that the archive has.
	Position int64
	Rows     int64
	Files    int
}

// Summarize sums up the files from the first one that a count of the events since a time needs.
func (h *History) Summarize(since order.Time) Summary {
	current := h.index.Load()
	summary := Summary{From: current.Through + 1, Position: current.Through}
	for _, entry := range current.Files {
		if summary.Files > 0 || entry.HasNonExpiring || entry.Newest >= since {
			summary.From = min(summary.From, entry.First)
			summary.Rows += entry.Rows
			summary.Files++
		}
	}
	return summary
}

// CheckPresent names a file that somebody has deleted, which other programs would not miss.
func (a *Archiver) CheckPresent() error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	present, err := a.blobs.List()
	if err != nil {
		return err
	}
	missing := files.Missing(namesOf(a.index.Load().Files), present)
	if len(missing) == 0 {
		return nil
	}
	return refusal.New(refusal.ArchiveDamaged,
		"the archive lacks %s; restore it from a backup, or do without its events with: brisk rebuild --force", missing[0])
}

// ForgetLosses takes the events that cannot be read as never sent, so that later audits and rebuilds pass.
func (a *Archiver) ForgetLosses(ctx context.Context) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	defer a.sweep(ctx)
	var kept, dropped []file
	for _, entry := range a.index.Load().Files {
		var scope refcount.Scope
		_, err := a.open(&entry, &scope)
		scope.Release()
		switch {
		case storage.IsLoss(err):
			a.env.Logger.Warn("a file of the archive is given up", "error", err, "rows", entry.Rows)
			dropped = append(dropped, entry)
		case err != nil:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		default:
			entry.Lost = nil
			kept = append(kept, entry)
		}
	}
	return a.changeIndex(ctx, dropped, func(next *index, _ *refcount.Scope) error {
		next.Files = kept
		next.NonExpiring = file{}
		return nil
	})
}
