package table

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

func (t *Table) openWorkbook(file *source.File, schema *Schema) (err error) {
	defer refuseDamage("workbook", &err)
	archive, size, err := openArchive(file)
	if err != nil {
		return err
	}
	book := &workbook{archive: archive, formats: map[int]numberFormat{}, longNumbers: longNumbers{}}
	limits := excelize.Options{UnzipSizeLimit: source.MaxUnpackedBytes, UnzipXMLSizeLimit: largestHeld(archive)}
	if book.File, err = excelize.OpenReader(file.Stored(), limits); err != nil {
		return damaged("workbook", err)
	}
	defer book.Close()

	sheet, err := t.chooseSheet(book, schema)
	if err != nil {
		return err
	}
	if t.Form = "workbook"; book.SheetCount > 1 {
		t.Name += fmt.Sprintf(", sheet %q", sheet)
	}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil {
		t.since1904, book.since1904 = *properties.Date1904, *properties.Date1904
	}
	book.longNumbers = longNumbers{} // choosing the sheet has filled it from the others
	err = t.convertOnce(size, func(emit func([]string) error) error { return book.readSheet(sheet, excelize.TotalRows, emit) })
	t.roundedColumns = book.longNumbers.roundedColumns()
	return err
}

func damaged(what string, cause any) error {
	if err, is := cause.(error); is && errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("the %s is damaged or cut short (%v); fetch or export it again", what, cause)
}

// refuseDamage turns a library's panic over a damaged file into an error.
func refuseDamage(what string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(what, cause)
	}
}

// openArchive returns a workbook's ZIP archive and its size unpacked.
func openArchive(file *source.File) (archive *zip.Reader, size int64, err error) {
	if archive, err = zip.NewReader(file.Stored(), file.Stored().Size()); err != nil {
		return nil, 0, damaged("workbook", err)
	}
	isWorkbook := false
	for _, member := range archive.File {
		size += int64(min(member.UncompressedSize64, source.MaxUnpackedBytes+1))
		isWorkbook = isWorkbook || strings.HasSuffix(nameOf(member), "workbook.xml")
	}
	switch {
	case !isWorkbook:
		err = errors.New("is a spreadsheet but not XLSX; open it and use Save As to make an .xlsx or CSV file")
	case size > source.MaxUnpackedBytes:
		err = errors.New("the workbook unpacks to more than the limit of 4 GiB; save it as CSV")
	default:
		err = checkParts(archive, file.Stored().Size())
	}
	return archive, size, err
}

// chooseSheet returns the sheet that the user named, or the only one that has the right columns.
func (t *Table) chooseSheet(book *workbook, schema *Schema) (string, error) {
	sheets := book.GetSheetList()
	if wanted := t.Options.Sheet; wanted != "" {
		at := slices.IndexFunc(sheets, func(sheet string) bool { return strings.EqualFold(cell.Trim(sheet), cell.Trim(wanted)) })
		if at < 0 {
			return "", fmt.Errorf("has no sheet %q. Choose with %s from %q", wanted, t.Options.SheetFlag, sheets)
		}
		return sheets[at], nil
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}

	var fitting, named []string
	closest, most := "", -1
	for _, sheet := range sheets {
		var head strings.Builder
		err := writeRows(&head, func(emit func([]string) error) error { return book.readSheet(sheet, headerRows, emit) })
		best := bestHeader(head.String(), []byte{','}, schema, &t.Options)
		if visible, _ := book.GetSheetVisible(sheet); err != nil || !visible || best.width == 0 {
			continue // a chart, a hidden sheet or an empty one
		}
		if best.known > most {
			closest, most = sheet, best.known
		}
		if schema.fits(firstRows(head.String(), ',', headerRows)[best.row].cells, &t.Options) {
			if fitting = append(fitting, sheet); schema.SheetName != "" && strings.Contains(cell.Key(sheet), schema.SheetName) {
				named = append(named, sheet)
			}
		}
	}
	switch {
	case len(named) == 1:
		return named[0], nil
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return "", fmt.Errorf("several sheets have the right columns. Choose with %s from %q", t.Options.SheetFlag, fitting)
	case closest == "":
		return "", errors.New("has no rows; export it again")
	}
	return closest, nil
}
