package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/ranking/report"
)

// readFile opens a file, shows progress while read runs, and tells how it went.
func (in *input) readFile(path, encoding string, read func(*source.File) (*table.Report, error)) error {
	file, err := source.Open(path, in.stdin, encoding)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.watch(file, read)
}

func (in *input) watch(file *source.File, read func(*source.File) (*table.Report, error)) error {
	in.log.reading(file)
	outcome, err := read(file)
	if err != nil {
		return err
	}
	in.tellOfFile(outcome)
	return nil
}

// readWithAdvice reads a file. After a bad row it offers --skip-bad-rows only if that would hardly change the list.
func readWithAdvice(read orderfile.Reader, file *source.File, options orderfile.Options, sinks []orderfile.Sink) (*table.Report, error) {
	outcome, err := read(file, options, sinks)
	var bad *table.RowError
	if !errors.As(err, &bad) || bad.Fatal {
		return outcome, err
	}
	switch rows := orderfile.CountBadRows(read, file, options); {
	case rows.MayBeSkipped():
		return nil, fmt.Errorf("%w. Correct the row, or pass --skip-bad-rows to leave such rows out", err)
	case rows.Bad > 1:
		return nil, fmt.Errorf("%w. At least %s have a fault, so check the columns and the export", err, report.Count(rows.Bad, "row"))
	}
	return nil, err
}

func (in *input) tellOfFile(outcome *table.Report) {
	// An archive has thousands of files.
	if outcome.Form == orderfile.ArchiveForm {
		in.archiveFiles, in.archiveEvents = in.archiveFiles+1, in.archiveEvents+outcome.Rows
		return
	}
	in.log.info("%s: %s (%s)", outcome.Name, report.Count(outcome.Rows, "row"), outcome.Form)
	if outcome.Columns != "" {
		in.log.info("  columns: %s", outcome.Columns)
	}
	for _, note := range outcome.List() {
		text := report.Remark(note)
		if note.Warning {
			in.log.warn("%s: %s", outcome.Name, text)
		} else {
			in.log.info("  %s", text)
		}
	}
}

// readEvents reads the order files and the returns.
func (in *input) readEvents(options orderfile.Options, sinks []orderfile.Sink) error {
	paths, skipped, err := source.Expand(in.paths, []string{in.catalog, in.categories, in.returns})
	if err != nil {
		return err
	}
	in.tellOfSkipped(skipped)

	options.Options, options.Shop = in.orderTable, &in.shop
	for _, path := range paths {
		err := in.readOrderPath(path, options, sinks)
		switch inFolder := !slices.Contains(in.paths, path); {
		// A folder of daily exports may have a day without orders.
		case inFolder && errors.Is(err, source.ErrEmpty):
			in.log.warn("%v", err)
		case errors.Is(err, orderfile.ErrHourly):
			return err
		case inFolder && err != nil:
			return withCatalogAdvice(path, err)
		case err != nil:
			return err
		}
	}
	if in.archiveFiles > 0 {
		in.log.info("%s: %s in %s", orderfile.ArchiveForm, report.Count(in.archiveEvents, "event"), report.Count(in.archiveFiles, "file"))
	}
	if in.returns == "" {
		return nil
	}
	return in.readFile(in.returns, in.encoding, func(file *source.File) (*table.Report, error) {
		options.Options, options.SkipsLineCheck = in.returnsTable, false
		return readWithAdvice(orderfile.ReadReturns, file, options, sinks)
	})
}
