package ranking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// fileRows is where a file of the archive ends.
const fileRows = 2 << 20

// hourFolderLayout is the path of the partition for an hour in which batches were accepted.
const hourFolderLayout = "accepted_date=2006-01-02/accepted_hour=15"

// errEnough is a visitor's way to stop.
var errEnough = errors.New("enough")

func errLogLacks(after int64) error {
	return fmt.Errorf("the log lacks the batches after %d, which have been counted", after)
}

// copying writes some stored batches as a file of the archive, wherever they are now.
type copying struct {
	*Service
	file    archiveFile
	through int64
	// hourEnd, if not 0, ends the file before a batch that was accepted later, or once it is large.
	hourEnd order.Time
	// since is 0, or past all times to copy only the events that never expire.
	since order.Time
	// edit, if not nil, changes each batch. The file is then of the next revision.
	edit func(*storage.Batch) error
	out  *archivefile.Writer
}

// cutFile copies from the batch after a position on, as far as one file takes it.
func (s *Service) cutFile(ctx context.Context, after, through int64, held *holds) (archiveFile, error) {
	var accepted order.Time
	var loss error
	err := s.readHistory(ctx, after, func(batch *storage.Batch) error { accepted = batch.Stored; return errEnough }, func(_, _ int64, err error) { loss = err })
	if err == nil {
		err = errors.Join(loss, errLogLacks(after))
	}
	if !errors.Is(err, errEnough) {
		return archiveFile{}, err
	}
	c := &copying{Service: s, through: through, hourEnd: accepted - accepted%order.Millis(time.Hour) + order.Millis(time.Hour)}
	return c.put(ctx, path.Join(archiveFolder, s.archive.partition, accepted.UTC().Format(hourFolderLayout)), after, held)
}

// joinFiles copies some neighbours into one. A remainder gets only the events that never expire.
func (s *Service) joinFiles(ctx context.Context, files []archiveFile, isRemainder bool, held *holds) (archiveFile, error) {
	c := &copying{Service: s, through: files[len(files)-1].Last, file: archiveFile{Remainder: isRemainder}}
	if isRemainder {
		c.since = order.MaxTime + 1
	}
	return c.put(ctx, files[0].folder(), files[0].First-1, held)
}

// copyLasting copies all events that never expire, up to a position.
func (s *Service) copyLasting(ctx context.Context, through int64, held *holds) (archiveFile, error) {
	c := &copying{Service: s, through: through, since: order.MaxTime + 1}
	return c.put(ctx, path.Join(lastingFolder, s.archive.partition), 0, held)
}

func (c *copying) put(ctx context.Context, folder string, after int64, held *holds) (archiveFile, error) {
	c.file.Name, c.file.First, c.file.Last = newFileName(fmt.Sprintf("%s/%s%012d", folder, TablePrefix, after+1))+archivefile.Extension, after+1, after
	err := c.archive.files.put(ctx, c.file.Name, held, func(out io.Writer) error {
		hash := xxh3.New()
		c.out = archivefile.NewWriter(io.MultiWriter(out, hash))
		c.out.OnlyLasting = c.since > 0
		c.out.Counts = func(event *order.Event, productID string) bool {
			return c.counter.placement.Counts(c.counter.index, event, productID)
		}
		err := c.copyAll(ctx)
		if err == nil || errors.Is(err, errEnough) {
			c.out.SetSpan(c.span())
			err = c.out.Close()
		}
		c.file.Rows, c.file.Lasting, c.file.Hash = c.out.Rows, c.out.HasLasting || c.file.Remainder, hash.Sum64()
		return err
	})
	return c.file, err
}

func (c *copying) span() archivefile.Span {
	span := archivefile.Span{First: c.file.First, Last: c.file.Last, Revision: c.archive.index.Load().Revision}
	if c.edit != nil {
		span.Revision++
	}
	return span
}

func (c *copying) copyAll(ctx context.Context) (loss error) {
	lost := func(first, last int64, err error) {
		switch c.file.Last = max(c.file.Last, last); {
		case errors.Is(err, errLostEarlier):
			c.file.Lost = append(c.file.Lost, first)
		case c.file.Remainder:
			// The live state still has its flags, and a rebuild must not lift them unasked.
			c.damaged("it was due to be deleted, but for its flags on buyers; send those again", err)
			c.file.Lost = append(c.file.Lost, first)
		default:
			loss = err
		}
	}
	for before := int64(-1); c.file.Last < c.through && loss == nil; {
		if c.file.Last == before {
			return errLogLacks(before)
		}
		before = c.file.Last
		if err := c.readFor(ctx, c.since, before, c.add, lost); err != nil {
			return err
		}
	}
	return loss
}

func (c *copying) add(batch *storage.Batch) error {
	file := &c.file
	if batch.Position > c.through {
		file.Last = c.through
		return errEnough
	} else if c.hourEnd > 0 && batch.Position > file.Last && (batch.Stored >= c.hourEnd || c.out.Rows >= fileRows) {
		return errEnough
	}
	if c.edit != nil {
		if err := c.edit(batch); err != nil {
			return err
		}
	}
	err := c.out.AddBatch(batch.Position, batch.Stored, batch.Data)
	// Counting has reported it, and it must not hold up those after it.
	if errors.Is(err, stored.ErrDamaged) {
		file.Lost, err = append(file.Lost, batch.Position), nil
	}
	file.Last, file.Stored, file.Newest = batch.Position, max(file.Stored, batch.Stored), max(file.Newest, batch.Newest)
	return err
}
