package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// maxFileRows is where a file of the archive ends.
const maxFileRows = 2 << 20

// hourFolderLayout is the path of the partition for the hour in which batches were accepted.
const hourFolderLayout = "accepted_date=2006-01-02/accepted_hour=15"

var hour = order.Millis(time.Hour)

// fileWriter copies some stored batches into a new file, from wherever they are now.
type fileWriter struct {
	archive *Archiver
	// through is the last position to copy.
	through int64
	// hourEnd, if it is not 0, ends the file before a batch that was accepted later, or once the file is large.
	hourEnd order.Time
	// onlyNonExpiring copies only the events that never expire.
	onlyNonExpiring bool
	// edit, if it is not nil, changes each batch. The file is then of the next revision.
	edit func(*storage.Batch) error

	entry file
	out   *archivefile.Writer
	// loss is about batches that cannot be read, and that the file must not silently lack.
	loss error
}

// writeHourFile copies from the batch after a position on, as far as one file of one hour takes it.
func (a *Archiver) writeHourFile(ctx context.Context, after, through int64, pins *refcount.Scope) (file, error) {
	accepted, err := a.acceptedAfter(ctx, after)
	if err != nil {
		return file{}, err
	}
	w := &fileWriter{archive: a, through: through, hourEnd: accepted - accepted%hour + hour}
	folder := path.Join(storage.ArchiveFolder, a.options.Partition, accepted.UTC().Format(hourFolderLayout))
	return w.write(ctx, folder, after, pins)
}

// acceptedAfter returns when the batch after a position was accepted.
func (h *History) acceptedAfter(ctx context.Context, position int64) (order.Time, error) {
	var accepted order.Time
	var loss error
	err := h.Read(ctx, position, Visitor{
		Batch: func(batch *storage.Batch) error {
			accepted = batch.Stored
			return ErrStop
		},
		Lost: func(_, _ int64, err error) { loss = err },
	})
	switch {
	case errors.Is(err, ErrStop):
		return accepted, nil
	case err != nil:
		return 0, err
	}
	return 0, errors.Join(loss, LogLacks(position))
}

// writeJoined copies some neighbouring files into one. A remainder gets only the events that never expire.
func (a *Archiver) writeJoined(
	ctx context.Context, parts []file, isRemainder bool, pins *refcount.Scope,
) (file, error) {
	w := &fileWriter{
		archive:         a,
		through:         parts[len(parts)-1].Last,
		onlyNonExpiring: isRemainder,
		entry:           file{IsRemainder: isRemainder},
	}
	return w.write(ctx, parts[0].folder(), parts[0].First-1, pins)
}

// writeNonExpiring copies all events that never expire, up to a position.
func (a *Archiver) writeNonExpiring(ctx context.Context, through int64, pins *refcount.Scope) (file, error) {
	w := &fileWriter{archive: a, through: through, onlyNonExpiring: true}
	return w.write(ctx, path.Join(storage.NonExpiringFolder, a.options.Partition), 0, pins)
}

func (w *fileWriter) write(ctx context.Context, folder string, after int64, pins *refcount.Scope) (file, error) {
	options := &w.archive.options
	prefix := fmt.Sprintf("%s/%s%012d", folder, storage.TablePrefix, after+1)
	w.entry.Name = files.NewName(prefix) + archivefile.Extension
	w.entry.First = after + 1
	w.entry.Last = after
	err := w.archive.files.Put(ctx, w.entry.Name, pins, func(out io.Writer) error {
		hasher := xxh3.New()
		w.out = archivefile.NewWriter(io.MultiWriter(out, hasher))
		w.out.OnlyNonExpiring = w.onlyNonExpiring
		w.out.Counts = func(event *order.Event, productID string) bool {
			return options.Placement.Counts(options.Shard, event, productID)
		}
		if err := w.copyBatches(ctx); err != nil && !errors.Is(err, ErrStop) {
			return err
		}
		w.out.SetSpan(w.span())
		if err := w.out.Close(); err != nil {
			return err
		}
		w.entry.Rows = w.out.Rows
		w.entry.HasNonExpiring = w.out.HasNonExpiring || w.entry.IsRemainder
		w.entry.Hash = hasher.Sum64()
		return nil
	})
	return w.entry, err
}

func (w *fileWriter) span() archivefile.Span {
	span := archivefile.Span{First: w.entry.First, Last: w.entry.Last, Revision: w.archive.index.Load().Revision}
	if w.edit != nil {
		span.Revision++
	}
	return span
}

func (w *fileWriter) copyBatches(ctx context.Context) error {
	var since order.Time
	if w.onlyNonExpiring {
		since = order.MaxTime + 1
	}
	for w.entry.Last < w.through {
		before := w.entry.Last
		err := w.archive.ReadSince(ctx, before, since, Visitor{Batch: w.add, Lost: w.noteLost})
		switch {
		case err != nil:
			return err
		case w.loss != nil:
			return w.loss
		case w.entry.Last == before:
			return LogLacks(before)
		}
	}
	return nil
}

func (w *fileWriter) add(batch *storage.Batch) error {
	entry := &w.entry
	if batch.Position > w.through {
		entry.Last = w.through
		return ErrStop
	}
	isFull := w.hourEnd > 0 && (batch.Stored >= w.hourEnd || w.out.Rows >= maxFileRows)
	if isFull && batch.Position > entry.Last {
		return ErrStop
	}
	if w.edit != nil {
		if err := w.edit(batch); err != nil {
			return err
		}
	}
	err := w.out.AddBatch(batch.Position, batch.Stored, batch.Data)
	if errors.Is(err, stored.ErrDamaged) {
		// Counting has reported the batch, and it must not hold up those after it.
		entry.Lost = append(entry.Lost, batch.Position)
	} else if err != nil {
		return err
	}
	entry.Last = batch.Position
	entry.Stored = max(entry.Stored, batch.Stored)
	entry.Newest = max(entry.Newest, batch.Newest)
	return nil
}

func (w *fileWriter) noteLost(first, last int64, err error) {
	w.entry.Last = max(w.entry.Last, last)
	switch {
	case errors.Is(err, errLostEarlier):
		w.entry.Lost = append(w.entry.Lost, first)
	case w.entry.IsRemainder:
		// The live state still has the file's flags, and a rebuild must not lift them unasked.
		w.archive.env.ReportDamage("it was due to be deleted, but for its flags on buyers; send those again", err)
		w.entry.Lost = append(w.entry.Lost, first)
	default:
		w.loss = err
	}
}
