package table

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/brisk/brisk/internal/input"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cellsOf returns the data rows as text, without their line numbers.
func cellsOf(content []byte, options input.Options) (string, error) {
	rows, _, err := readAll(content, options)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range rows[1:] {
		lines = append(lines, strings.TrimRight(strings.Join(row[1:], "¦"), "¦"))
	}
	return strings.Join(lines, "\n"), nil
}

func gzipped(content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	return packed.String()
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,count,name\n007,2,Café €\nB,3,Tea\n"
	encoded := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(clean)
		check(t, err)
		return text
	}
	packer, err := zstd.NewWriter(nil)
	check(t, err)
	for name, content := range map[string]string{
		"clean":                clean,
		"semicolons":           strings.ReplaceAll(clean, ",", ";"),
		"tabs":                 strings.ReplaceAll(clean, ",", "\t"),
		"pipes":                strings.ReplaceAll(clean, ",", "|"),
		"spaces":               strings.ReplaceAll(clean, ",", " ,\u00a0"),
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"no final line end":    strings.TrimSpace(clean),
		"trailing separators":  strings.ReplaceAll(clean, "\n", ",\n"),
		"UTF-8 mark":           "\ufeff" + clean,
		"UTF-16 LE":            encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16 BE":            encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip":                 gzipped(clean),
		"zstd":                 string(packer.EncodeAll([]byte(clean), nil)),
		"title":                "Sales, by code; all, of, them, here\nDate,2026-10-01\n\n" + clean,
		"separator line":       "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"code fence":           "```csv\n" + clean + "```\n",
		"empty rows":           "\n,,\nid,count,name\n\n007,2,Café €\n  \n,,\n\"\",\"\",\"\"\nB,3,Tea\n,,\n\n\x1a",
		"repeated header":      "id,count,name\n007,2,Café €\n\ufeff\"ID\",Count,name\nB,3,Tea\nid,count,name\n",
		"quoted after a space": "\"id\", \"count\", \"name\"\n\"007\", \"2\", \"Café €\"\n\"B\", \"3\", \"Tea\"\n",
		"JSON":                 `[{"id": "007", "count": 2, "name": "Caf\u00e9 €"}, {"name": "Tea", "id": "B", "count": 3}]`,
	} {
		if got, err := cellsOf([]byte(content), input.Options{}); err != nil || got != "007¦2¦Café €\nB¦3¦Tea" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLoneQuotesAreText(t *testing.T) {
	got, err := cellsOf([]byte("id\tname\nA\t\"Best mug\nB\t7\" plate\nC\t\"Big\" cup\n"), input.Options{})
	if want := "A¦\"Best mug\nB¦7\" plate\nC¦\"Big\" cup"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
	_, notes, err := readAll([]byte("id,name,count\nA,\"Best mug,1\nB,plate 7\",2\n"), input.Options{})
	if err != nil || len(notes.List()) != 1 || notes.List()[0].Remark != swallowedRows {
		t.Errorf("a quote that swallows a row gives %v, and no warning", err)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	_, err := writer.Create("orders.csv")
	check(t, err)
	check(t, writer.Close())
	packed := gzipped("id,count\n" + strings.Repeat("12345,678\n", 500_000))

	for content, want := range map[string]string{
		"":                                   "is empty",
		"\ufeff \n":                          "is empty",
		"\"\"\n":                             "has no rows",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1":   "Save As",
		"<html><table>":                      "Save As",
		archive.String():                     "orders.csv: is empty",
		"PK\x03\x04 and no more":             "workbook is damaged",
		"PAR1 and no more":                   "Parquet file is damaged",
		packed[:len(packed)-100]:             "damaged or cut short",
		"id,count\n\"a\nb\",1\n1,2,3\n":      "line 4: the row has 3 cells and the header 2",
		"id,count\r\n1,2\r\n\"3,4\r\n5,6":    "line 3: a quote",
		"id\n1\n" + strings.Repeat("x", 2e6): "line 3 is longer than the limit of 1 MiB",
		"id,count\n\"" + strings.Repeat("1,2\n", 1e6): "line 2: a quote",
	} {
		if _, err := cellsOf([]byte(content), input.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want a mention of %q", input.Shorten(content), err, want)
		}
	}
}

func TestTheFirstBadRowIsReportedWhicheverWorkerFindsIt(t *testing.T) {
	table, err := openBytes([]byte("id,count\n"+strings.Repeat("1,2\n", 500)+strings.Repeat("1,2,3\n", 500)), input.Options{})
	check(t, err)
	table.blockBytes = 16
	for range 20 {
		_, err := table.Scan(8, func(_ int, rows *Rows) error {
			for rows.Next() {
				rows.Cell(0)
			}
			return rows.Err()
		})
		if err == nil || !strings.Contains(err.Error(), "line 502:") {
			t.Fatal(err)
		}
	}
}

func TestColumns(t *testing.T) {
	for _, c := range []struct{ header, mapped, want string }{
		{" I.D. ,COUNT (pieces)", "", `id="I.D.", count="COUNT (pieces)"`},
		{"sku,id", "", "id"},
		{"sku,code", "", `id could be "sku" or "code". Choose with --map id="sku"`},
		{"id,id", "", `Choose with --map id='#1'`},
		{"id,id", "#2", "id"},
		{"sku,Our Ref", "our_ref", `id="Our Ref"`},
		{"sku,count", "ref", `no column is called "ref"`},
		{"ref,count", "", "found no column for id. Name it with --map id=COLUMN\nThe header, on line 1, has these columns: \"ref\", \"count\""},
	} {
		options := input.Options{Map: map[string]string{}}
		if c.mapped != "" {
			options.Map["id"] = c.mapped
		}
		table, err := openBytes([]byte(c.header+"\n1,2\n"), options)
		check(t, err)
		if columns, err := table.Bind(testSchema); err == nil && columns.String() != c.want ||
			err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, %v; want %s", c.header, columns, err, c.want)
		}
	}
}

func TestAValueFarDownSettlesTheOnesAbove(t *testing.T) {
	rows := "id;count;date\n" + strings.Repeat("a;1.250;01/02/2026\n", 20_000)
	for last, want := range map[string]string{
		"z;0,5;13/02/2026":   "1250000 <nil> 2026-02-01 <nil>",
		"z;0.5;02/13/2026":   "1250 <nil> 2026-01-02 <nil>",
		"z;1.500;02/02/2026": "0 could have decimals or thousands",
	} {
		table, err := openBytes([]byte(rows+"bad;row;;;with too many cells\n"+last), input.Options{})
		check(t, err)
		values := table.NewValues([]int{2}, []int{1})
		count, _, countErr := values.Number("1.250", 3)
		ms, timeErr := values.Time("01/02/2026", "")
		if got := fmt.Sprintln(count, countErr, time.UnixMilli(ms).UTC().Format(time.DateOnly), timeErr); !strings.HasPrefix(got, want) ||
			(countErr == nil) != (timeErr == nil) {
			t.Errorf("with %q: got %s", last, got)
		}
	}
}

func savedWorkbook(t *testing.T, since1904 bool, sheets map[string][][]any) []byte {
	book := excelize.NewFile()
	check(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &since1904}))
	padded, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("00000")})
	check(t, err)
	for name, rows := range sheets {
		_, err := book.NewSheet(name)
		check(t, err)
		for i, row := range rows {
			check(t, book.SetSheetRow(name, fmt.Sprint("A", i+1), &row))
		}
		check(t, book.SetCellStyle(name, "A1", "A9", padded))
	}
	saved, err := book.WriteToBuffer()
	check(t, err)
	return saved.Bytes()
}

func TestWorkbooks(t *testing.T) {
	at := time.Date(2026, 2, 1, 14, 0, 0, 0, time.UTC)
	orders := [][]any{{"Report"}, {}, {"Id", "Count", "Date"}, {42, 1.25, at}, {"two\nlines", 3}}
	for _, since1904 := range []bool{false, true} {
		content := savedWorkbook(t, since1904, map[string][][]any{"input.Notes": {{"Read", "me"}}, "Orders": orders})
		rows, _, err := readAll(content, input.Options{})
		check(t, err)
		table, err := openBytes(content, input.Options{})
		check(t, err)
		ms, err := table.NewValues(nil, nil).Time(rows[1][3], "")
		if got := fmt.Sprint(rows[1][:3], rows[2][:3]); got != "[4 00042 1.25] [5 two lines 3]" || ms != at.UnixMilli() || err != nil {
			t.Errorf("1904 %t: got %s at %s, %v", since1904, got, time.UnixMilli(ms), err)
		}
	}

	two := savedWorkbook(t, false, map[string][][]any{"May": orders, "June": {{"id"}, {"J"}}})
	for sheet, want := range map[string]string{
		"": "several sheets have the right columns. Choose with --sheet", "july": `has no sheet "july"`, "june": "J<nil>",
	} {
		if got, err := cellsOf(two, input.Options{Sheet: sheet}); !strings.Contains(got+fmt.Sprint(err), want) {
			t.Errorf("sheet %q: got %q, %v", sheet, got, err)
		}
	}
}

func TestWorkbookCellsKeepTheirMeaning(t *testing.T) {
	book := excelize.NewFile()
	for i, row := range [][]any{
		{"id", "count"}, {"merged", 1.125}, {nil, "1.125"}, {"date", time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)}, {"formula"},
	} {
		check(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	check(t, book.MergeCell("Sheet1", "A2", "A3"))
	check(t, book.SetCellFormula("Sheet1", "B5", "1+1"))
	saved, err := book.WriteToBuffer()
	check(t, err)
	// The typed number has gained a decimal, so that no decimal mark can make it 1125.
	if got, err := cellsOf(saved.Bytes(), input.Options{}); err != nil ||
		!strings.HasPrefix(got, "merged¦1.1250\nmerged¦1.125\ndate¦2026-05-01 00:00:00\nformula") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStrayCellsCannotBlowAWorkbookUp(t *testing.T) {
	var saved bytes.Buffer
	small := savedWorkbook(t, false, map[string][][]any{"Sheet1": {{"id"}}})
	original, err := zip.NewReader(bytes.NewReader(small), int64(len(small)))
	check(t, err)
	archive := zip.NewWriter(&saved)
	for _, member := range original.File {
		if !strings.HasSuffix(member.Name, "sheet1.xml") {
			check(t, archive.Copy(member))
			continue
		}
		sheet, err := archive.Create(member.Name)
		check(t, err)
		fmt.Fprintf(sheet, `<worksheet><sheetData>%s</sheetData></worksheet>`, strings.Repeat(`<row><c r="XFD1"><v>1</v></c></row>`, 5000))
	}
	check(t, archive.Close())
	if _, err := cellsOf(saved.Bytes(), input.Options{}); err == nil || !strings.Contains(err.Error(), "32 times its own size") {
		t.Errorf("got %v", err)
	}
}

func TestParquetValuesAreExact(t *testing.T) {
	type row struct {
		ID     uint64    `parquet:"id"`
		Count  float64   `parquet:"count"`
		Price  int64     `parquet:"price,decimal(2:18)"`
		Big    [9]byte   `parquet:"big,decimal(3:20)"`
		At     time.Time `parquet:"at,timestamp(microsecond)"`
		Day    int32     `parquet:"day,date"`
		Name   *string   `parquet:"name,optional"`
		Labels []string  `parquet:"labels,list"`
	}
	var saved bytes.Buffer
	check(t, parquet.Write(&saved, []row{
		{
			1<<63 + 1, 1e21, -1999, [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 254}, time.Unix(86400, 5e6), 2, new("a, \"b\""),
			[]string{"x", "y"},
		},
		{ID: 2, At: time.Unix(0, 0)},
	}))
	want := "9223372036854775809¦1E+21¦-19.99¦-0.0020¦1970-01-02T00:00:00.005Z¦1970-01-03¦a, " +
		"\"b\"¦x|y\n2¦0¦0¦0¦1970-01-01T00:00:00Z¦1970-01-01"
	for _, content := range []string{saved.String(), gzipped(saved.String())} {
		if got, err := cellsOf([]byte(content), input.Options{}); err != nil || got != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
