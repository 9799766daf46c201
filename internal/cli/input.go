package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/report"
)

// readFile opens a file, shows progress while read runs, and tells how it went.
func (in *inputFiles) readFile(
	path, encoding string, spelling input.Spelling, read func(*source.File) (*input.Report, error),
) error {
	file, err := source.Open(path, in.stdin, encoding)
	if err != nil {
		return spelling.Err(err)
	}
	defer file.Close()
	return in.watch(file, spelling, read)
}

func (in *inputFiles) watch(
	file *source.File, spelling input.Spelling, read func(*source.File) (*input.Report, error),
) error {
	in.log.reading(file)
	outcome, err := read(file)
	if err != nil {
		return spelling.Err(err)
	}
	in.tellOfFile(outcome, spelling)
	return nil
}

// readWithAdvice reads a file. After a bad row it offers --skip-bad-rows only if that would hardly change the list.
func readWithAdvice(
	read orderfile.Reader, file *source.File, options orderfile.Options, sinks []orderfile.Sink,
) (*input.Report, error) {
	outcome, err := read(file, options, sinks)
	if bad, isBadRow := input.AsBadRow(err); !isBadRow || bad.Fatal {
		return outcome, err
	}
	switch rows := orderfile.CountBadRows(read, file, options); {
	case rows.MayBeSkipped():
		return nil, fmt.Errorf("%w. Correct the row, or pass --skip-bad-rows to leave such rows out", err)
	case rows.Bad > 1:
		return nil, fmt.Errorf("%w. At least %s have a fault, so check the columns and the export", err,
			report.Count(rows.Bad, "row"))
	}
	return nil, err
}

func (in *inputFiles) tellOfFile(outcome *input.Report, spelling input.Spelling) {
	// An archive has thousands of files.
	if outcome.Form == orderfile.ArchiveForm {
		in.archiveFiles++
		in.archiveEvents += outcome.Rows
		return
	}
	in.log.info("%s: %s (%s)", outcome.Name, report.Count(outcome.Rows, "row"), outcome.Form)
	if outcome.Columns != "" {
		in.log.info("  columns: %s", outcome.Columns)
	}
	for _, note := range spelling.Notes(outcome.Notes) {
		text := report.Remark(note)
		if note.Warning {
			in.log.warn("%s: %s", outcome.Name, text)
		} else {
			in.log.info("  %s", text)
		}
	}
}

// readEvents reads the order files and the returns.
func (in *inputFiles) readEvents(options orderfile.Options, sinks []orderfile.Sink) error {
	paths, skipped, err := source.Expand(in.paths, []string{in.catalog, in.categories, in.returns, in.joined})
	if err != nil {
		return err
	}
	in.tellOfSkipped(skipped)

	options.Options = in.orderTable
	options.Shop = &in.shop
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
		in.log.info("%s: %s in %s", orderfile.ArchiveForm, report.Count(in.archiveEvents, "event"),
			report.Count(in.archiveFiles, "file"))
	}
	if in.returns == "" {
		return nil
	}
	return in.readFile(in.returns, in.encoding, returnsSpelling, func(file *source.File) (*input.Report, error) {
		options.Options = in.returnsTable
		options.SkipsLineCheck = false
		return readWithAdvice(orderfile.ReadReturns, file, options, sinks)
	})
}
