package table

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

func (t *Table) openWorkbook(schema *Schema) (err error) {
	defer refuseDamage("workbook", &err)
	archive, size, err := openArchive(t.file)
	if err != nil {
		return err
	}
	limits := excelize.Options{UnzipSizeLimit: source.MaxUnpackedBytes, UnzipXMLSizeLimit: largestInMemory(archive)}
	opened, err := excelize.OpenReader(t.file.Stored(), limits)
	if err != nil {
		return damaged("workbook", err)
	}
	defer opened.Close()
	book := &workbook{File: opened, archive: archive, formats: map[int]numberFormat{}, longNumbers: longNumbers{}}

	sheet, err := t.chooseSheet(book, schema)
	if err != nil {
		return err
	}
	t.Form = "workbook"
	if book.SheetCount > 1 {
		t.Name += fmt.Sprintf(", sheet %q", sheet)
	}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil {
		t.since1904 = *properties.Date1904
		book.since1904 = t.since1904
	}
	clear(book.longNumbers) // Choosing the sheet has filled it from the others.
	err = t.cacheRows(size, func(emit func([]string) error) error {
		return book.readSheet(sheet, excelize.TotalRows, emit)
	})
	t.roundedColumns = book.longNumbers.roundedColumns()
	return err
}

// damaged words a library's error or panic. It does not wrap the cause, which may be an io.EOF.
func damaged(what string, cause any) error {
	if err, isError := cause.(error); isError && errors.Is(err, context.Canceled) {
		return err
	}
	return input.Errorf("the %s is damaged or cut short (%s); fetch or %v", what, fmt.Sprint(cause), input.Again)
}

// refuseDamage turns a library's panic over a damaged file into an error. It must be deferred.
func refuseDamage(what string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(what, cause)
	}
}

// openArchive returns a workbook's ZIP archive and its size unpacked.
func openArchive(file *source.File) (*zip.Reader, int64, error) {
	archive, err := zip.NewReader(file.Stored(), file.Stored().Size())
	if err != nil {
		return nil, 0, damaged("workbook", err)
	}
	var size int64
	isWorkbook := false
	for _, member := range archive.File {
		size += int64(min(member.UncompressedSize64, source.MaxUnpackedBytes+1))
		isWorkbook = isWorkbook || strings.HasSuffix(nameOf(member), "workbook.xml")
	}
	if !isWorkbook {
		return nil, 0, errors.New("is a spreadsheet but not XLSX; open it and use Save As to make an .xlsx or CSV file")
	}
	if size > source.MaxUnpackedBytes {
		return nil, 0, errors.New("the workbook unpacks to more than the limit of 4 GiB; save it as CSV")
	}
	return archive, size, checkParts(archive, file.Stored().Size())
}

// chooseSheet returns the sheet that the user has named, or else the only one that has the right columns.
func (t *Table) chooseSheet(book *workbook, schema *Schema) (string, error) {
	sheets := book.GetSheetList()
	if wanted := t.Options.Sheet; wanted != "" {
		for _, sheet := range sheets {
			if strings.EqualFold(cell.Trim(sheet), cell.Trim(wanted)) {
				return sheet, nil
			}
		}
		return "", input.Errorf("has no sheet %q. Choose with %v from %q", wanted, input.Sheet, sheets)
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	return t.guessSheet(book, schema)
}

func (t *Table) guessSheet(book *workbook, schema *Schema) (string, error) {
	// The fitting sheets have the right columns, and those of them that are named have the right name too.
	var fitting, named []string
	// If none fits, the closest gives the most useful message.
	var closest string
	mostKnown := -1
	for _, sheet := range book.GetSheetList() {
		var top typedTop
		err := book.readSheet(sheet, headerRows, func(cells []string) error {
			top.add(cells)
			return nil
		})
		best := t.bestHeader(candidate{}, top.rows, 0, schema)
		isVisible, _ := book.GetSheetVisible(sheet)
		if err != nil || !isVisible || best.width == 0 {
			continue // It is a chart, or hidden, or empty.
		}
		if best.known > mostKnown {
			closest = sheet
			mostKnown = best.known
		}
		if !schema.fits(top.rows[best.index].cells, &t.Options) {
			continue
		}
		fitting = append(fitting, sheet)
		if schema.SheetName != "" && strings.Contains(cell.Key(sheet), schema.SheetName) {
			named = append(named, sheet)
		}
	}
	switch {
	case len(named) == 1:
		return named[0], nil
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return "", input.Errorf("several sheets have the right columns. Choose with %v from %q", input.Sheet, fitting)
	case closest == "":
		return "", errNoRows
	}
	return closest, nil
}
