package ranking

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

func (s *Service) openChecked(file *archiveFile) (*stored.File, error) {
	return openAs(s.archive.files.Blobs, file.Name, func(opened *stored.File) (*stored.File, error) { return opened, file.verify(opened.Bytes) })
}

// readFor is readHistory for a reader whose horizon begins at since. Of older files it gives only the events that never expire.
func (s *Service) readFor(ctx context.Context, since order.Time, after int64, visit func(*storage.Batch) error, lost func(first, last int64, err error)) error {
	index := s.archive.index.Load()
	passed := index.passed(after, since)
	if passed.Last == 0 {
		return s.readHistory(ctx, after, visit, lost)
	}
	if passed.Lasting {
		opened, err := s.openChecked(&index.Lasting)
		if err != nil {
			// It is only a copy.
			return s.readHistory(ctx, after, visit, lost)
		}
		err = eachBatch(ctx, index.Lasting.Name, opened, func(batch *storage.Batch) error {
			if batch.Position <= after || batch.Position > passed.Last {
				return nil
			}
			return visit(batch)
		})
		if err != nil {
			return err
		}
	}
	return visit(emptyBatch(passed.Last, passed.Stored, passed.Newest))
}

// readHistory visits some of the batches after a position, from the archive or else
// from the log: at least one if there is any. It tells lost of those that cannot be read.
func (s *Service) readHistory(ctx context.Context, after int64, visit func(*storage.Batch) error, lost func(first, last int64, err error)) error {
	index := s.archive.index.Load()
	if files := index.after(after); len(files) > 0 {
		file := &files[0]
		opened, err := s.openChecked(file)
		if err == nil {
			return file.read(ctx, opened, after, visit, lost)
		} else if index != s.archive.index.Load() {
			// Another file may have taken its place.
			return s.readHistory(ctx, after, visit, lost)
		} else if !IsLoss(err) {
			return err
		} else if err := s.checkLease(); err != nil {
			return err
		}
		lost(max(file.First, after+1), file.Last, err)
		return nil
	}
	if after < index.Through {
		// Those batches have expired.
		return visit(emptyBatch(index.Through, s.wallTime(), 0))
	}
	batches, err := s.files.Log.Read(ctx, after, readBytes)
	if after < s.archive.index.Load().Through {
		// The log may have been trimmed before it was read.
		return s.readHistory(ctx, after, visit, lost)
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		if batches[i].IsGap() {
			s.dateGap(&batches[i])
		}
		err = visit(&batches[i])
	}
	return err
}

// emptyBatch takes its reader on to a position.
func emptyBatch(position int64, accepted, newest order.Time) *storage.Batch {
	return &storage.Batch{Position: position, Stored: accepted, Newest: newest, Data: new(order.Batch).Bytes()}
}

func (f *archiveFile) read(ctx context.Context, opened *stored.File, after int64, visit func(*storage.Batch) error, lost func(first, last int64, err error)) error {
	err := eachBatch(ctx, f.Name, opened, func(batch *storage.Batch) error {
		if batch.Position <= after {
			return nil
		}
		return visit(batch)
	})
	if err != nil {
		return err
	}
	for _, position := range f.Lost {
		if position > after {
			lost(position, position, errLostEarlier)
		}
	}
	return visit(emptyBatch(f.Last, f.Stored, f.Newest))
}

// ReadArchiveFile visits the batches of one, whose data is only good during the call.
func ReadArchiveFile(ctx context.Context, blobs storage.Blobs, name string, visit func(*storage.Batch) error) error {
	opened, err := blobs.Open(name)
	if err != nil {
		return err
	}
	return eachBatch(ctx, name, opened, visit)
}

func eachBatch(ctx context.Context, name string, opened *stored.File, visit func(*storage.Batch) error) (err error) {
	defer runtime.KeepAlive(opened)
	if strings.HasSuffix(name, archivefile.Extension) {
		err = eachInParquet(ctx, opened.Bytes, visit)
	} else {
		err = eachInFrames(ctx, opened.Bytes, visit)
	}
	if IsLoss(err) || errors.Is(err, stored.ErrNewer) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

func eachInParquet(ctx context.Context, data []byte, visit func(*storage.Batch) error) error {
	var batch storage.Batch
	var records order.Batch
	// reach passes on the batch that is being put together, once a record of another has come.
	reach := func(origin archivefile.Origin) (err error) {
		if origin.Position == batch.Position {
			return nil
		}
		if batch.Position > 0 {
			batch.Data = records.Bytes()
			err = visit(&batch)
		}
		batch = storage.Batch{Position: origin.Position, Stored: origin.Accepted}
		records.Reset()
		return err
	}
	visitor := archivefile.Visitor{
		Event: func(origin archivefile.Origin, event *order.Event) error {
			err := reach(origin)
			records.Add(event)
			batch.Newest = max(batch.Newest, event.Time)
			return err
		},
		Describe: func(origin archivefile.Origin, said *order.Description) error {
			err := reach(origin)
			records.Describe(said)
			return err
		},
	}
	file, err := archivefile.Open(bytes.NewReader(data), int64(len(data)))
	for group := 0; err == nil && group < file.Groups(); group++ {
		if err = ctx.Err(); err == nil {
			err = file.Read(group, visitor)
		}
	}
	if err != nil {
		return err
	}
	return reach(archivefile.Origin{})
}
