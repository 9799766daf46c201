package archive

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
	"github.com/brisk/brisk/internal/storage/record"
)

func dayOf(at order.Time) order.Time { return at - at%day }

// firstWholeDay returns the start of the first day that has nothing before a time.
func firstWholeDay(from order.Time) order.Time { return dayOf(from + day - 1) }

// digestsOf returns a hash of each day's rows, for the days from a time on.
func digestsOf(stack count.Stack, from order.Time) map[order.Time]uint64 {
	const mixer = 0x9e3779b97f4a7c15
	digests := map[order.Time]uint64{}
	stack.Hours(func(hours []count.Hour) {
		for _, row := range hours {
			start := dayOf(row.Start)
			if start < from {
				continue
			}
			digest := digests[start]
			for _, number := range [...]int64{int64(row.Start), int64(row.Units), row.Orders, row.Buyers} {
				digest = (digest ^ digest>>32 ^ uint64(number)) * mixer
			}
			digests[start] = xxh3.HashStringSeed(row.ProductID, digest)
		}
	})
	return digests
}

// writeChangedDays writes the days from a time on whose rows or files have changed, or else all of them.
func (t *HourlyTable) writeChangedDays(ctx context.Context, stack count.Stack, from order.Time, all bool) error {
	digests := digestsOf(stack, from)
	present, err := t.history.blobs.List()
	if err != nil {
		return err
	}
	if t.record.Days == nil {
		t.record.Days = map[order.Time]dayFile{}
	}
	days := t.record.Days
	current := t.history.index.Load()
	maps.DeleteFunc(days, func(start order.Time, _ dayFile) bool {
		return current.hasExpiredFrom(start) || start >= from && digests[start] == 0
	})
	var changed []order.Time
	for _, start := range slices.Sorted(maps.Keys(digests)) {
		old := days[start]
		if all || old.Digest != digests[start] || present[old.Name] != old.Bytes {
			changed = append(changed, start)
			days[start] = dayFile{Name: t.fileName(start)}
		}
	}
	for some := range slices.Chunk(changed, daysPerPass) {
		// The record names the files before they are written, so that no sweep takes them.
		if err := t.save(ctx); err != nil {
			return err
		}
		pass := &dayPass{table: t, stack: stack, writers: map[order.Time]*dayWriter{}}
		if err := pass.write(ctx, some); err != nil {
			return err
		}
		for start, w := range pass.writers {
			days[start] = dayFile{Name: t.fileName(start), Digest: digests[start], Bytes: w.bytes}
		}
	}
	return nil
}

func (t *HourlyTable) fileName(start order.Time) string {
	folder := path.Join(storage.HourlyFolder, t.partition, start.UTC().Format("date=2006-01-02"))
	return folder + "/" + storage.TablePrefix + "hourly" + archivefile.Extension
}

// dayPass writes the files of several days in one pass over the lines.
type dayPass struct {
	table   *HourlyTable
	stack   count.Stack
	writers map[order.Time]*dayWriter
}

// write opens each day's file within the writing of the one before, and fills them when all are open.
func (p *dayPass) write(ctx context.Context, days []order.Time) error {
	if len(days) == 0 {
		return p.fill()
	}
	history := p.table.history
	return files.Put(ctx, history.blobs, p.table.fileName(days[0]), func(out io.Writer) error {
		w := &dayWriter{out: out}
		w.rows = archivefile.NewHourlyWriter(w)
		p.writers[days[0]] = w
		if err := p.write(ctx, days[1:]); err != nil {
			return err
		}
		if err := w.rows.Close(); err != nil {
			return err
		}
		// The shard's next owner uses the same name. Should this file replace theirs all the same, they see its size.
		return record.CheckLease(ctx, history.records)
	})
}

func (p *dayPass) fill() (err error) {
	p.stack.Hours(func(hours []count.Hour) {
		for i := 0; i < len(hours) && err == nil; i++ {
			if w := p.writers[dayOf(hours[i].Start)]; w != nil {
				err = w.rows.Add(&hours[i])
			}
		}
	})
	return err
}

// dayWriter is one day's file, and counts its bytes.
type dayWriter struct {
	rows  *archivefile.HourlyWriter
	out   io.Writer
	bytes int64
}

func (w *dayWriter) Write(data []byte) (int, error) {
	w.bytes += int64(len(data))
	return w.out.Write(data)
}
