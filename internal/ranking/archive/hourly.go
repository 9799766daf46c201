package archive

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	hourlyRecordName = "hourly"
	day              = order.Time(board.Day / time.Millisecond)
	// hourlyRecountRows is how much of the archive is counted again each time, for days that the horizon has passed.
	hourlyRecountRows = 10_000_000
	// maxHourlyAge bounds the number of files.
	maxHourlyAge = 3660 * day
	// daysPerPass are written in one pass over the lines.
	daysPerPass = 64
	// hourlyIdleShare makes the pause between two updates at least so many times as long as an update.
	hourlyIdleShare = 10
)

// hourlyRecord lists the files of the table.
type hourlyRecord struct {
	// Position is that of the last batch that the table includes.
	Position int64 `json:"position"`
	// Days go by their start.
	Days map[order.Time]dayFile `json:"days"`
}

type dayFile struct {
	Name string `json:"name"`
	// Digest is that of the rows, or 0 while they are being written.
	Digest uint64 `json:"digest"`
	Bytes  int64  `json:"bytes"`
}

func (r *hourlyRecord) fileNames() []string {
	var names []string
	for _, entry := range r.Days {
		names = append(names, entry.Name)
	}
	return names
}

// Lines gives the hourly table a shard's counted lines. The stacks are valid until the scope is released.
type Lines interface {
	// Position returns the last position that is counted, or false while the checkpoint is being loaded.
	Position() (int64, bool)
	// Live returns the lines that the shard keeps, and the position that they were counted to.
	Live(scope *refcount.Scope) (count.Stack, int64, error)
	// Recount counts the stored events since a time again. It reports false if some cannot be read.
	Recount(ctx context.Context, since order.Time, through int64, scope *refcount.Scope) (count.Stack, bool, error)
}

// HourlyTable writes the table sales_hourly. Each day has a file, which is replaced in one step, so that no reader
// sees a day twice.
type HourlyTable struct {
	history   *History
	partition string
	lines     Lines
	files     *files.Set

	// mutex lets one update run at a time.
	mutex   sync.Mutex
	record  hourlyRecord
	dueAt   time.Time
	isSwept bool
}

// OpenHourlyTable reads the record of an archive's table.
func OpenHourlyTable(ctx context.Context, archive *Archiver, lines Lines) (*HourlyTable, error) {
	t := &HourlyTable{history: archive.History, partition: archive.options.Partition, lines: lines}
	t.files = files.NewSet(files.Options{
		Blobs:   archive.blobs,
		Folders: []string{storage.HourlyFolder},
		InUse:   t.filesInUse,
		Grace:   archive.options.SweepGrace,
		Now:     archive.env.Now,
	})
	err := record.Get(ctx, archive.records, hourlyRecordName, &t.record)
	if storage.IsLoss(err) {
		archive.env.ReportDamage("the hourly table is written again", err)
		return t, nil
	}
	return t, err
}

// filesInUse is called only by sweeps, which hold the mutex.
func (t *HourlyTable) filesInUse(ctx context.Context) ([]string, error) {
	var saved hourlyRecord
	err := record.Get(ctx, t.history.records, hourlyRecordName, &saved)
	return slices.Concat(saved.fileNames(), t.record.fileNames()), err
}

// AddSizes adds the table's bytes to some totals.
func (t *HourlyTable) AddSizes(totals map[string]int64) { t.files.AddSizes(totals) }

// Update says how much an update of the hourly table does.
type Update int

// The updates.
const (
	// IfDue writes the days that have changed, but only once in each period of the archive.
	IfDue Update = iota
	// Now writes the days that have changed or whose files have.
	Now
	// Everything writes every day that the archive has.
	Everything
)

// Update brings the table up to date. Unless it writes everything, it goes back as far as the shard's own lines or
// hourlyRecountRows of the archive do.
func (t *HourlyTable) Update(ctx context.Context, update Update) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	defer t.sweep(ctx)
	started := t.history.env.Now()
	if !t.isNeeded(update, started) {
		return nil
	}
	defer t.planNext(started)

	var scope refcount.Scope
	defer scope.Release()
	stack, position, err := t.lines.Live(&scope)
	if err != nil {
		return err
	}
	maxRows := int64(hourlyRecountRows)
	if update == Everything {
		maxRows = math.MaxInt64
	}
	current := t.history.index.Load()
	earliest := max(t.history.env.RankingTime(t.history.newestEvent())-maxHourlyAge, 0)
	if since := firstWholeDay(max(current.completeSince(maxRows), earliest)); since < firstWholeDay(stack.Since) {
		recounted, isWhole, err := t.lines.Recount(ctx, since, position, &scope)
		if err != nil {
			return err
		}
		if isWhole {
			stack = recounted
		}
	}
	from := firstWholeDay(max(stack.Since, earliest, current.completeSince(math.MaxInt64)))
	if err := t.writeChangedDays(ctx, stack, from, update == Everything); err != nil {
		return err
	}
	t.record.Position = position
	return t.save(ctx)
}

func (t *HourlyTable) isNeeded(update Update, now time.Time) bool {
	position, isLoaded := t.lines.Position()
	switch {
	case !isLoaded:
		return false
	case update == Now && position > 0:
		return true
	case position < t.record.Position:
		// Counting has yet to catch up with the table after a start.
		return false
	case update == Everything:
		return true
	case update == IfDue && now.Before(t.dueAt):
		return false
	}
	hasExpiredDays := slices.ContainsFunc(slices.Collect(maps.Keys(t.record.Days)), t.history.index.Load().hasExpiredFrom)
	return position > t.record.Position || hasExpiredDays
}

func (t *HourlyTable) planNext(started time.Time) {
	e := t.history.env
	period := e.Settings().ArchiveEvery
	restOfPeriod := period - started.Sub(started.Truncate(period))
	t.dueAt = started.Add(max(restOfPeriod, hourlyIdleShare*e.Now().Sub(started)))
}

func (t *HourlyTable) save(ctx context.Context) error {
	t.isSwept = false
	return record.Put(ctx, t.history.records, hourlyRecordName, t.record)
}

func (t *HourlyTable) sweep(ctx context.Context) {
	if t.isSwept {
		return
	}
	isClean, err := t.files.Sweep(ctx)
	t.history.env.ReportFailure(env.SweepTask, err)
	t.isSwept = isClean
}

// SweepNow deletes the files of days that the table no longer has. It returns how many of them are still there.
func (t *HourlyTable) SweepNow(ctx context.Context) (left int, _ error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.files.SweepNow(ctx)
}
