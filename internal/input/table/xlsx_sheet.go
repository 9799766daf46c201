package table

import (
	"archive/zip"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
)

// workbook reads values through excelize. That library tells a cell's type and
// the merged cells only after loading a whole sheet, so markup reads those beside it.
type workbook struct {
	*excelize.File
	archive     *zip.Reader
	since1904   bool
	formats     map[int]numberFormat
	longNumbers longNumbers
}

// numberFormat is what a style says about the meaning of a number.
type numberFormat struct {
	isDate, isScientific bool
	// digits is the length that an id is padded to with zeros.
	digits int
}

// readSheet emits the cells' stored values, since what a sheet shows is rounded and depends on the reader's country.
func (w *workbook) readSheet(sheet string, limit int, emit func([]string) error) error {
	rows, err := w.Rows(sheet)
	if err != nil {
		return damaged("workbook", err)
	}
	defer rows.Close()
	markup, err := openMarkup(w.archive, sheet, limit == excelize.TotalRows)
	if err != nil {
		return damaged("workbook", err)
	}
	defer markup.close()

	var spans []mergedCell
	for row := 1; row <= limit && rows.Next(); row++ {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return damaged("workbook", err)
		}
		err = markup.eachCell(row, func(c cellMarkup) { cells = w.normalize(cells, row, c) })
		if err != nil {
			return damaged("workbook", err)
		}
		cells, spans = fillMerged(cells, row, append(spans, markup.merged[row]...))
		if err := emit(cells); err != nil {
			return err
		}
	}
	if err := rows.Error(); err != nil {
		return damaged("workbook", err)
	}
	return nil
}

// widened adds empty cells until there is one in the given column.
func widened(cells []string, column int) []string {
	return append(cells, make([]string, max(column+1-len(cells), 0))...)
}

// normalize rewrites a cell whose stored value alone would mislead.
func (w *workbook) normalize(cells []string, row int, c cellMarkup) []string {
	if c.isUncomputed {
		cells = widened(cells, c.column)
		cells[c.column] = cell.Uncomputed
	}
	if !c.isNumber || c.column >= len(cells) || cells[c.column] == "" {
		return cells
	}
	value := &cells[c.column]
	format := w.format(c.style)
	// Some programs store the whole number 141 as 141.0, which would be another id.
	*value = strings.TrimSuffix(*value, ".0")
	w.longNumbers.add(c.column, row, *value, format.isScientific)
	switch {
	case format.isDate:
		// Written as a date, a quantity or an id that the spreadsheet took for one cannot pass for 46,143.
		times := cell.Times{Since1904: w.since1904}
		if date, isDate := times.Serial(*value); isDate {
			*value = date
		}
	case len(*value) < format.digits && decimal.IsDigits(*value):
		*value = strings.Repeat("0", format.digits-len(*value)) + *value
	default:
		*value = cell.Unambiguous(*value)
	}
	return cells
}

var formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)

func (w *workbook) format(style int) numberFormat {
	format, known := w.formats[style]
	if known {
		return format
	}
	switch found, err := w.GetStyle(style); {
	case err != nil: // A style that the file lacks formats nothing.
	case found.CustomNumFmt == nil:
		format.isDate = found.NumFmt >= 14 && found.NumFmt <= 17 || found.NumFmt == 22
		format.isScientific = found.NumFmt == 11 || found.NumFmt == 48
	case strings.Trim(*found.CustomNumFmt, "0") == "":
		format.digits = min(len(*found.CustomNumFmt), 64)
	default:
		code := formatLiterals.ReplaceAllString(*found.CustomNumFmt, "")
		format.isDate = strings.ContainsAny(code, "dDyY")
		format.isScientific = strings.Contains(strings.ToUpper(code), "E+")
	}
	w.formats[style] = format
	return format
}

// mergedCell is a cell that reaches down over several rows.
type mergedCell struct {
	column, lastRow int
	// value is nil until the first row of the span has been read.
	value *string
}

// fillMerged repeats merged cells in a row that has anything of its own, and returns the spans that go on.
func fillMerged(cells []string, row int, spans []mergedCell) ([]string, []mergedCell) {
	hasOwn := countFilled(cells) > 0
	going := spans[:0]
	for _, span := range spans {
		if hasOwn {
			cells = widened(cells, span.column)
			if span.value == nil {
				span.value = new(cells[span.column])
			}
			cells[span.column] = *span.value
		}
		if span.lastRow > row {
			going = append(going, span)
		}
	}
	return cells, going
}

func atoiOr(text string, otherwise int) int {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return otherwise
}
