package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/report"
)

// uncheckedFile is an order file that was read with orderfile.Options.SkipsLineCheck.
type uncheckedFile struct {
	path    string
	options orderfile.Options
	// kept is the copy of a stream, which cannot be opened again.
	kept *source.File
}

// readOrderPath reads an order file, or each table in a ZIP.
func (in *inputFiles) readOrderPath(path string, options orderfile.Options, sinks []orderfile.Sink) error {
	file, err := source.OpenFileOrZIP(path, in.stdin, in.encoding)
	if err != nil {
		return err
	}
	if file.Format == source.ZIP {
		in.tellOfSkipped(file.Skipped())
	}
	isUnchecked := false
	err = in.eachOrderTable(file, options, func(file *source.File, options orderfile.Options) error {
		return in.watch(file, usualSpelling, func(*source.File) (*input.Report, error) {
			outcome, err := readWithAdvice(orderfile.Read, file, options, sinks)
			isUnchecked = isUnchecked || err == nil && outcome.HasUncheckedLines
			return outcome, err
		})
	})
	switch {
	case isUnchecked && file.IsStream:
		in.unchecked = append(in.unchecked, uncheckedFile{path, options, file})
		return err
	case isUnchecked:
		in.unchecked = append(in.unchecked, uncheckedFile{path, options, nil})
	}
	file.Close()
	return err
}

func (in *inputFiles) tellOfSkipped(names []string) {
	if len(names) > 0 {
		in.log.info("Passed over %s of other kinds: %s", report.Count(len(names), "file"), report.Examples(names))
	}
}

// eachOrderTable calls read with a file, or with each of its chosen sheets, or so with each table in a ZIP.
func (in *inputFiles) eachOrderTable(
	file *source.File, options orderfile.Options, read func(*source.File, orderfile.Options) error,
) error {
	if file.Format == source.ZIP {
		for index := range file.Tables() {
			inner, err := file.Table(index, true)
			if err == nil {
				err = in.eachOrderTable(inner, options, read)
				err = withCatalogAdvice(inner.Name, err)
				inner.Close()
			}
			if errors.Is(err, source.ErrEmpty) && file.Tables() > 1 {
				in.log.warn("%v", err)
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	sheets := in.sheets
	if file.Format != source.XLSX && len(sheets) > 0 {
		in.log.warn("%s is no workbook, so --sheet does not apply to it", file.Name)
	}
	if file.Format != source.XLSX || len(sheets) == 0 {
		sheets = []string{""}
	}
	for _, options.Sheet = range sheets {
		if err := read(file, options); err != nil {
			return err
		}
	}
	return nil
}

var catalogName = regexp.MustCompile(`(?i)catalog|product|categor|taxonomy`)

// withCatalogAdvice is for the fault of a file that was found among orders, in a folder or a ZIP.
func withCatalogAdvice(name string, err error) error {
	if err == nil || !catalogName.MatchString(filepath.Base(name)) {
		return err
	}
	return fmt.Errorf("%w\nIf this file lists products or categories, name it with --catalog or --categories", err)
}

// checkLines reads the unchecked files again, and refuses one that has two different lines of one identity.
// brisk rank calls it only once counting has found a conflict, so a file without any is read once and at full speed.
func (in *inputFiles) checkLines() error {
	in.log.busy("Looking for the cause of conflicts")
	sinks := make([]orderfile.Sink, parallel.Workers())
	for i := range sinks {
		sinks[i] = orderfile.Sink{
			Event:   func(*order.Event) error { return nil },
			Product: func(*catalog.Row) error { return nil },
		}
	}
	for _, unchecked := range in.unchecked {
		if err := in.checkFile(unchecked, sinks); err != nil {
			return err
		}
	}
	return nil
}

func (in *inputFiles) checkFile(unchecked uncheckedFile, sinks []orderfile.Sink) (err error) {
	file := unchecked.kept
	if file == nil {
		file, err = source.OpenFileOrZIP(unchecked.path, nil, in.encoding)
		if err != nil {
			return err
		}
		defer file.Close()
	}
	unchecked.options.SkipsLineCheck = false
	return in.eachOrderTable(file, unchecked.options, func(file *source.File, options orderfile.Options) error {
		_, err := orderfile.Read(file, options, sinks)
		return err
	})
}

// closeKept releases the copies that checkLines may have needed.
func (in *inputFiles) closeKept() {
	for _, unchecked := range in.unchecked {
		if unchecked.kept != nil {
			unchecked.kept.Close()
		}
	}
}
