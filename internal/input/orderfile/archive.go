package orderfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// ArchiveForm is the Form of a report on a file of a server's archive.
const ArchiveForm = "Brisk's archive"

// ErrHourly is the refusal of a file of sales_hourly, which beside the archive would count each sale twice.
var ErrHourly = errors.New("is of the table sales_hourly, which only sums up the events; name the folder archive")

// errForeign means that a Parquet file is not of a server's archive.
var errForeign = errors.New("not of an archive")

func readParquet(file *source.File, options *Options, sinks []Sink) (*input.Report, error) {
	rows, err := readIfArchive(file, options, sinks)
	if errors.Is(err, errForeign) {
		return readTable(file, ordersSchema, options, sinks)
	}
	if err != nil {
		return nil, input.InFile(file.Name, err)
	}
	return &input.Report{Name: file.Name, Form: ArchiveForm, Notes: &input.Notes{Rows: rows}}, nil
}

func readIfArchive(file *source.File, options *Options, sinks []Sink) (rows int64, _ error) {
	done, err := table.AdmitParquet(file)
	if err != nil {
		return 0, err
	}
	defer done()
	opened, err := archivefile.Open(file.Stored(), file.Stored().Size())
	switch {
	case errors.Is(err, stored.ErrNewer):
		return 0, err
	case err != nil || opened.Table == archivefile.Foreign:
		return 0, errForeign
	case len(options.Where) > 0 || options.Join != nil:
		return 0, errors.New("is part of an archive, which --where and --orders do not apply to")
	case opened.Table != archivefile.Events:
		return 0, ErrHourly
	case len(options.Set) > 0:
		return 0, input.Errorf("the archive's events are read as they were accepted; leave out %v", input.Set)
	}
	if err := table.CheckParquet(file, opened.Parquet(), len(sinks)); err != nil {
		return 0, err
	}
	return readArchive(file.Context(), opened, options, sinks)
}

func readArchive(ctx context.Context, file *archivefile.File, options *Options, sinks []Sink) (int64, error) {
	var next, events atomic.Int64
	var reading supervise.Group
	errs := make([]error, len(sinks))
	for i, sink := range sinks {
		reading.Go(func() {
			var count int64
			visitor := archiveVisitor(ctx, sink, options, &count)
			for group := int(next.Add(1)) - 1; group < file.Groups() && errs[i] == nil; group = int(next.Add(1)) - 1 {
				errs[i] = file.Read(group, visitor)
			}
			events.Add(count)
		})
	}
	reading.Wait()
	return events.Load(), cmp.Or(errs...)
}

func archiveVisitor(ctx context.Context, sink Sink, options *Options, count *int64) archivefile.Visitor {
	var row catalog.Row
	return archivefile.Visitor{
		Event: func(origin archivefile.Origin, event *order.Event) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := cmp.Or(event.Validate(), event.CheckText())
			if err == nil && options.Latest > 0 && event.Time > options.Latest {
				err = fmt.Errorf("ts %w", ErrFuture)
			}
			if err != nil {
				return fmt.Errorf("the event at position %d, sequence %d: %w", origin.Position, origin.Sequence, err)
			}
			if !event.Continues {
				*count++
			}
			return sink.Event(event)
		},
		Describe: func(_ archivefile.Origin, said *order.Description) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := catalog.CheckDescription(said); err != nil {
				return err
			}
			row = (catalog.Row{ID: said.ProductID, Name: said.Name, NameRank: int64(said.Time)})
			if options.NeedsCategories || options.KeepsAll {
				row.Category = said.Category
				row.OnePath = said.OnePath
			}
			return sink.Product(&row)
		},
	}
}
