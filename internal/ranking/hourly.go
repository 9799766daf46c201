package ranking

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"path"
	"runtime"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

const (
	// hourlyRows is how much of the archive is counted again each time, for days that the horizon has passed.
	hourlyRows = 10_000_000
	// hourlyReach bounds the number of files.
	hourlyReach = 3660 * dayMs
	// openDays are written in one pass over the lines.
	openDays = 64
	dayMs    = order.Time(board.Day / 1e6)
)

// hourlyTable is the record of sales_hourly. Each day has a file, which is replaced in one step, so that no reader sees a day twice.
type hourlyTable struct {
	// Position is that of the last batch that it includes.
	Position int64 `json:"position"`
	// Days go by their start.
	Days map[order.Time]hourlyFile `json:"days"`
}

type hourlyFile struct {
	Name string `json:"name"`
	// Digest is that of the rows, or 0 while they are being written.
	Digest uint64 `json:"digest"`
	Bytes  int64  `json:"bytes"`
}

func (t *hourlyTable) files() (names []string) {
	for _, file := range t.Days {
		names = append(names, file.Name)
	}
	return names
}

func dayOf(at order.Time) order.Time { return at - at%dayMs }

// firstWholeDay returns the start of the first day that has nothing before a time.
func firstWholeDay(from order.Time) order.Time { return dayOf(from + dayMs - 1) }

// reach returns the time from which the archive is whole, and has at most so many rows.
func (x *archiveIndex) reach(rows int64) order.Time {
	for _, file := range slices.SortedFunc(slices.Values(x.Files), func(a, b archiveFile) int { return cmp.Compare(b.Newest, a.Newest) }) {
		if rows -= file.Rows; rows < 0 {
			return max(file.Newest, x.Expired) + 1
		}
	}
	return x.Expired + min(x.Expired, 1)
}

// writeHourly writes the days that have changed, as far back as the live state or hourlyRows of the archive go, or else every day anew. It needs archive.working.
func (s *Service) writeHourly(ctx context.Context, anew bool) error {
	a, c, started, index := s.archive, &s.counter, s.now(), s.archive.index.Load()
	hasExpired := slices.ContainsFunc(slices.Collect(maps.Keys(a.hourly.Days)), index.hasDroppedFrom)
	c.mutex.Lock()
	isDue, position := c.isLoaded && c.position >= a.hourly.Position && (c.position > a.hourly.Position || anew || hasExpired), c.position
	var err error
	if isDue {
		err = c.seal()
	}
	stack := count.Stack{Layers: layersOf(c.layers), Labels: c.labels, Since: c.keptFrom}
	if c.mutex.Unlock(); !isDue || err != nil {
		return err
	}
	defer func() {
		const idleShare = 10
		every := s.settings.Load().ArchiveEvery
		a.hourlyDue = started.Add(max(every-started.Sub(started.Truncate(every)), idleShare*s.now().Sub(started)))
	}()
	rows := int64(hourlyRows)
	if anew {
		rows = math.MaxInt64
	}
	earliest := max(s.timeOf(order.Time(s.intake.newest.Load()))-hourlyReach, 0)
	if since := firstWholeDay(max(index.reach(rows), earliest)); since < firstWholeDay(stack.Since) {
		r := s.newRecount(since)
		defer r.close()
		if err := r.countTo(ctx, position); err != nil {
			return err
		} else if r.loss == nil {
			stack = r.stack()
		}
	}
	defer runtime.KeepAlive(stack)
	return s.writeDays(ctx, stack, firstWholeDay(max(stack.Since, earliest, index.reach(math.MaxInt64))), position, anew)
}

func digestsOf(stack count.Stack, from order.Time) map[order.Time]uint64 {
	digests := map[order.Time]uint64{}
	stack.Hours(func(hours []count.Hour) {
		for _, h := range hours {
			if day := dayOf(h.Start); day >= from {
				digest := digests[day]
				for _, number := range [...]int64{int64(h.Start), int64(h.Units), h.Orders, h.Buyers} {
					digest = (digest ^ digest>>32 ^ uint64(number)) * 0x9e3779b97f4a7c15
				}
				digests[day] = xxh3.HashStringSeed(h.ProductID, digest)
			}
		}
	})
	return digests
}

func (s *Service) writeDays(ctx context.Context, stack count.Stack, from order.Time, position int64, anew bool) error {
	a, digests, index := s.archive, digestsOf(stack, from), s.archive.index.Load()
	present, err := a.files.Blobs.List()
	if err != nil {
		return err
	}
	next := hourlyTable{Position: a.hourly.Position, Days: maps.Collect(maps.All(a.hourly.Days))}
	maps.DeleteFunc(next.Days, func(day order.Time, _ hourlyFile) bool {
		return index.hasDroppedFrom(day) || day >= from && digests[day] == 0
	})
	var changed []order.Time
	for _, day := range slices.Sorted(maps.Keys(digests)) {
		if old := next.Days[day]; anew || old.Digest != digests[day] || present[old.Name] != old.Bytes {
			name := path.Join(hourlyFolder, a.partition, day.UTC().Format("date=2006-01-02"), TablePrefix+"hourly"+archivefile.Extension)
			changed, next.Days[day] = append(changed, day), hourlyFile{Name: name}
		}
	}
	save := func() error {
		a.hourly, a.isSwept = next, false
		return putRecord(ctx, s.files.Records, hourlyRecord, next)
	}
	for days := range slices.Chunk(changed, openDays) {
		if err := save(); err != nil {
			return err
		}
		if err := s.putDays(ctx, stack, next, days, map[order.Time]*archivefile.HourlyWriter{}); err != nil {
			return err
		}
		for _, day := range days {
			next.Days[day] = hourlyFile{next.Days[day].Name, digests[day], next.Days[day].Bytes}
		}
	}
	next.Position = position
	return save()
}

// putDays opens each day's file within the writing of the one before, so that one pass fills them all.
func (s *Service) putDays(ctx context.Context, stack count.Stack, table hourlyTable, days []order.Time, open map[order.Time]*archivefile.HourlyWriter) (err error) {
	if len(days) == 0 {
		stack.Hours(func(hours []count.Hour) {
			for i := 0; i < len(hours) && err == nil; i++ {
				if w := open[dayOf(hours[i].Start)]; w != nil {
					err = w.Add(&hours[i])
				}
			}
		})
		return err
	}
	return s.archive.files.Blobs.Put(table.Days[days[0]].Name, func(out io.Writer) error {
		counted := &countingWriter{Writer: contextWriter{ctx, out}}
		open[days[0]] = archivefile.NewHourlyWriter(counted)
		if err := s.putDays(ctx, stack, table, days[1:], open); err != nil {
			return err
		}
		// The name is the successor's too. Should this land on its file all the same, it sees the wrong size.
		err := cmp.Or(open[days[0]].Close(), s.checkLease())
		table.Days[days[0]] = hourlyFile{Name: table.Days[days[0]].Name, Bytes: counted.bytes}
		return err
	})
}

type countingWriter struct {
	io.Writer
	bytes int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.bytes += int64(len(data))
	return w.Writer.Write(data)
}
