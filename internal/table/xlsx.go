package table

import (
	"archive/zip"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/decimal"
	"github.com/brisk/brisk/internal/source"
)

func (t *Table) openWorkbook(file *source.File, schema *Schema) (err error) {
	defer refuseDamage("workbook", &err)
	if err := checkWorkbook(file); err != nil {
		return err
	}
	book, err := excelize.OpenReader(file.Stored(), excelize.Options{UnzipSizeLimit: source.MaxUnpackedBytes})
	if err != nil {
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
		t.since1904 = *properties.Date1904
	}
	return t.convertOnce(func(emit func([]string) error) error { return readSheet(book, sheet, excelize.TotalRows, emit) })
}

func damaged(what string, cause any) error {
	return fmt.Errorf("the %s is damaged or cut short (%v); fetch or export it again", what, cause)
}

// refuseDamage turns a library's panic over a damaged file into an error.
func refuseDamage(what string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(what, cause)
	}
}

func checkWorkbook(file *source.File) error {
	archive, err := zip.NewReader(file.Stored(), file.Stored().Size())
	if err != nil {
		return damaged("workbook", err)
	}
	var unpacked uint64
	isWorkbook, isOtherSpreadsheet := false, false
	for _, member := range archive.File {
		unpacked += min(member.UncompressedSize64, source.MaxUnpackedBytes+1)
		name := strings.ToLower(member.Name)
		isWorkbook = isWorkbook || strings.HasSuffix(name, "workbook.xml")
		isOtherSpreadsheet = isOtherSpreadsheet || name == "content.xml" || strings.HasSuffix(name, "workbook.bin") || strings.HasSuffix(name, ".iwa")
	}
	switch {
	case !isWorkbook && isOtherSpreadsheet:
		return errors.New("is a spreadsheet but not XLSX; open it and use Save As to make an .xlsx or CSV file")
	case !isWorkbook:
		return errors.New("is a ZIP archive; unpack it, and name the folder")
	case unpacked > source.MaxUnpackedBytes:
		return errors.New("the workbook unpacks to more than the limit of 4 GiB; save it as CSV")
	}
	return nil
}

// chooseSheet returns the sheet that the user named, or the only one that has the right columns.
func (t *Table) chooseSheet(book *excelize.File, schema *Schema) (string, error) {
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
		err := writeRows(&head, func(emit func([]string) error) error { return readSheet(book, sheet, headerRows, emit) })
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

// readSheet emits the cells' stored values, since what a sheet shows is rounded
// and its dates depend on the reader's country. The exception is a number shown
// with leading zeros, which is an id.
func readSheet(book *excelize.File, sheet string, limit int, emit func([]string) error) error {
	stored, err := book.Rows(sheet)
	if err != nil {
		return damaged("workbook", err)
	}
	defer stored.Close()
	var shown *excelize.Rows
	if padsWithZeros(book) {
		if shown, err = book.Rows(sheet); err != nil {
			return damaged("workbook", err)
		}
		defer shown.Close()
	}

	for row := 0; row < limit && stored.Next(); row++ {
		cells, err := stored.Columns(excelize.Options{RawCellValue: true})
		if err == nil && shown != nil && shown.Next() {
			err = restoreZeros(cells, shown)
		}
		if err != nil {
			return damaged("workbook", err)
		}
		if err := emit(cells); err != nil {
			return err
		}
	}
	if err := stored.Error(); err != nil {
		return damaged("workbook", err)
	}
	return nil
}

var zeroPadding = regexp.MustCompile(`^0{2,}$`)

func padsWithZeros(book *excelize.File) bool {
	if book.Styles == nil || book.Styles.NumFmts == nil {
		return false
	}
	for _, format := range book.Styles.NumFmts.NumFmt {
		if zeroPadding.MatchString(format.FormatCode) {
			return true
		}
	}
	return false
}

func restoreZeros(cells []string, shown *excelize.Rows) error {
	formatted, err := shown.Columns()
	for i := range min(len(cells), len(formatted)) {
		if decimal.IsDigits(formatted[i]) && strings.TrimLeft(formatted[i], "0") == strings.TrimLeft(cells[i], "0") {
			cells[i] = formatted[i]
		}
	}
	return err
}
