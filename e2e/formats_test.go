package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// formatCase is a call of brisk rank on some files. A file called "-" is standard input.
type formatCase struct {
	name  string
	files map[string]string
	args  string
	// want lists each product as "CATEGORY/ID=NAME SCORE", without the category all or an empty name.
	// wantError is a part of the error instead.
	want, wantError string
}

func (c formatCase) run(t *testing.T) {
	t.Helper()
	t.Run(c.name, func(t *testing.T) {
		t.Chdir(t.TempDir())
		for name, content := range c.files {
			testenv.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
			testenv.Must(t, os.WriteFile(name, []byte(content), 0o600))
		}
		var stdout, stderr strings.Builder
		status := cli.Run(strings.Fields("rank --format csv --top 0 "+c.args), strings.NewReader(c.files["-"]), &stdout, &stderr)
		if status != 0 || c.wantError != "" {
			if status != 1 || c.wantError == "" || !strings.Contains(stderr.String(), c.wantError) {
				t.Fatalf("exits with %d, want %q%q:\n%s", status, c.want, c.wantError, &stderr)
			}
			return
		}
		var got []string
		for _, row := range records(t, stdout.String())[1:] {
			got = append(got, strings.TrimPrefix(row[0]+"/", "all/")+strings.TrimSuffix(row[2]+"="+row[3], "=")+" "+row[5])
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("got %q, want %q\n%s", strings.Join(got, ", "), c.want, &stderr)
		}
	})
}

func runFormatCases(t *testing.T, cases []formatCase) {
	t.Helper()
	for _, c := range cases {
		c.run(t)
	}
}

// named pairs file names with their contents.
func named(pairs ...string) map[string]string {
	files := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = pair[1]
	}
	return files
}

func zipOf(t *testing.T, pairs ...string) string {
	t.Helper()
	var saved bytes.Buffer
	archive := zip.NewWriter(&saved)
	for pair := range slices.Chunk(pairs, 2) {
		entry, err := archive.Create(pair[0])
		testenv.Must(t, err)
		_, err = entry.Write([]byte(pair[1]))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return saved.String()
}

// workbookOf shows the cell scientificCell, if there is one, as 1.2E+12.
func workbookOf(t *testing.T, scientificCell string, rows ...[]any) string {
	t.Helper()
	book := excelize.NewFile()
	for i, row := range rows {
		testenv.Must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	if scientificCell != "" {
		style, err := book.NewStyle(&excelize.Style{NumFmt: 11})
		testenv.Must(t, err)
		testenv.Must(t, book.SetCellStyle("Sheet1", scientificCell, scientificCell, style))
	}
	saved, err := book.WriteToBuffer()
	testenv.Must(t, err)
	return saved.String()
}

const plainHeader = "order_id,sku,qty,date\n"

func TestEncodingsAreNamedAndNeverGuessed(t *testing.T) {
	const tea1251 = "\xd7\xe0\xe9"
	table := plainHeader + "1,A,1,2026-10-13\n2," + tea1251 + ",2,2026-10-13\n"
	object := `{"order_id":1,"sku":"` + tea1251 + `\u0021","qty":2,"ts":"2026-10-13"}`
	runFormatCases(t, []formatCase{
		{"a used cell", named("o.csv", table), "o.csv", "", `o.csv: line 3: "sku" is not UTF-8; name the file's encoding, as in --encoding`},
		{"which is never skipped", named("o.csv", table), "o.csv --skip-bad-rows", "", "line 3"},
		{"nor replaced", named("o.csv", table), "o.csv --encoding utf-8", "", "line 3"},
		{"named", named("o.csv", table), "o.csv --encoding windows-1251", "Чай 2, A 1", ""},
		{
			"wrongly named", named("o.csv", plainHeader+"1,\xff\xff,1,2026-10-13\n"), "o.csv --encoding shift_jis", "",
			`line 2: "sku" is not valid shift_jis`,
		},
		{"a mark wins", named("o.csv", "\ufeff"+plainHeader+"1,Чай,1,2026-10-13\n"), "o.csv --encoding windows-1252", "Чай 1", ""},
		{"an unused cell and header", named("o.csv", "order_id,sku,qty,date,Stra\xdfe\n1,A,1,2026-10-13,\xe9\n"), "o.csv", "A 1", ""},
		{
			"a header that may be used", named("o.csv", "order_id,sku,qty,date,W\xe4hrung\n1,A,1,2026-10-13,EUR\n"), "o.csv", "",
			"line 1: the header",
		},
		{
			"a sign beside money", named("o.csv", "order_id,sku,qty,date,amount\n1,A,1,2026-10-13,5 \x80\n"), "o.csv --metric revenue", "",
			`"amount" is not UTF-8`,
		},
		{"JSON", named("o.json", object), "o.json --skip-bad-rows", "", "is not UTF-8"},
		{"named JSON", named("o.json", object), "o.json --encoding windows-1251", "Чай! 2", ""},
		{"an unused field", named("o.json", `{"order_id":1,"sku":"A","qty":2,"ts":"2026-10-13","note":"`+tea1251+`"}`), "o.json", "A 2", ""},
		{
			"a catalog", named("o.csv", plainHeader+"1,A,1,2026-10-13\n", "c.csv", "sku,name\nA,"+tea1251), "o.csv --catalog c.csv", "",
			"c.csv: line 2",
		},
		{
			"a catalog's own", named("o.csv", table, "c.csv", "sku,name\nЧай,Té"),
			"o.csv --encoding cp1251 --catalog c.csv --catalog-encoding utf-8", "Чай=Té 2, A 1", "",
		},
		{
			"a taxonomy", named("o.csv", plainHeader, "t.txt", "1 - Tea\n2 - Caf\xe9\n"), "o.csv --categories t.txt", "",
			"t.txt: line 2 is not UTF-8",
		},
		{"returns", named("o.csv", plainHeader, "r.csv", "order_id,sku\n1,"+tea1251), "o.csv --returns r.csv", "", "r.csv: line 2"},
	})
}

func TestZIPsAndPartitionedFolders(t *testing.T) {
	first, second := plainHeader+"1,A,1,2026-10-13\n", plainHeader+"2,A,2,2026-10-13\n"
	workbook := workbookOf(t, "", []any{"order_id", "sku", "qty", "date"}, []any{3, "B", 1, "2026-10-13"})
	const withoutSKU = "order_id,qty,date\n1,2,2026-10-13\n"
	parts := []string{
		"p/status=paid/sku=a%2Fb%20c/part-0.csv", withoutSKU,
		"p/status=cancelled/sku=B/part-0.csv", "order_id,qty,date\n2,5,2026-10-13\n",
		"p/status=cancelled/sku=C/part-0.json", `{"order_id":3,"qty":5,"ts":"2026-10-13"}`,
		"p/status=__HIVE_DEFAULT_PARTITION__/sku=100%/part-0.csv", "order_id,qty,date\n4,1,2026-10-13\n",
		"p/_temporary/0/part-0.csv", "cut sh", "p/_committed_1.json", "{", "p/_SUCCESS", "",
	}
	runFormatCases(t, []formatCase{
		{"several tables", named("o.zip", zipOf(t, "a.csv", first, "x/b.csv", second, "c.xlsx", workbook, "empty.csv", "",
			"__MACOSX/._a.csv", "\x00\x05", "read me.pdf", "%PDF")), "o.zip", "A 3, B 1", ""},
		{"from standard input", named("-", zipOf(t, "a.csv", first)), "-", "A 1", ""},
		{"in a folder", named("f/o.zip", zipOf(t, "a.csv", first), "f/b.csv", second), "f", "A 3", ""},
		{"a fault names the table", named("o.zip", zipOf(t, "a.csv", plainHeader+"1,A,x,2026-10-13\n")), "o.zip", "", "o.zip/a.csv: line 2"},
		{"no table", named("o.zip", zipOf(t, "a.pdf", "%PDF")), "o.zip", "", "the ZIP has no table"},
		{"nested", named("o.zip", zipOf(t, "a.zip", zipOf(t, "a.csv", first))), "o.zip", "", "a ZIP inside a ZIP"},
		{"a catalog", named("o.csv", first, "c.zip", zipOf(t, "c.csv", "sku,name\nA,Mug\n")), "o.csv --catalog c.zip", "A=Mug 1", ""},
		{
			"two catalogs", named("o.csv", first, "c.zip", zipOf(t, "c.csv", "sku\nA\n", "d.csv", "sku\nB\n")), "o.csv --catalog c.zip", "",
			"has 2 tables",
		},
		{"partitions", named(parts...), "p", "a/b c 2, 100% 1", ""},
		{"partitions in a ZIP", named("o.zip", zipOf(t, parts...)), "o.zip", "a/b c 2, 100% 1", ""},
		{"one partition", named(parts...), "p/status=cancelled p/status=paid/sku=a%2Fb%20c/part-0.csv", "a/b c 2", ""},
		{"the file's own column wins", named("p/sku=B/a.csv", first), "p", "A 1", ""},
		{"a Delta table", named("p/a.csv", first, "p/_delta_log/0.json", `{"add":{}}`), "p", "A 1", ""},
		{"a changed Delta table", named("p/a.csv", first, "p/_delta_log/1.json", `{"remove":{}}`), "p", "", "Delta Lake"},
	})
}

func TestRoundedIDsAreRefused(t *testing.T) {
	const rounded = "is a long number that has been rounded"
	book := func(scientificCell string, skus ...any) map[string]string {
		rows := [][]any{{"order_id", "sku", "qty", "date"}}
		for i, sku := range skus {
			rows = append(rows, []any{i, sku, 1, 1791000000000}) // a round time is no id
		}
		return named("o.xlsx", workbookOf(t, scientificCell, rows...))
	}
	withBuyer := named("o.csv", "order_id,sku,qty,date,buyer_id\n1,A,1,2026-10-13,9.19E+11\n")
	runFormatCases(t, []formatCase{
		{
			"a product", named("o.csv", plainHeader+"1,1.23E+15,1,2026-10-13\n"), "o.csv --skip-bad-rows", "",
			`line 2: "sku": "1.23E+15" ` + rounded,
		},
		{"an order", named("o.csv", "order_id;sku;qty;date\n1,23457E+12;A;1;2026-10-13\n"), "o.csv", "", rounded},
		{"as R writes a round id", named("o.csv", plainHeader+"4.0128e+10,A,1,2026-10-13\n"), "o.csv", "A 1", ""},
		{"as printf rounds one", named("o.csv", plainHeader+"4.01281e+10,A,1,2026-10-13\n"), "o.csv", "", rounded},
		{"a buyer that matters", withBuyer, "o.csv --buyer-cap 5", "", rounded},
		{"a buyer that does not", withBuyer, "o.csv", "A 1", ""},
		{"a catalog", named("o.csv", plainHeader, "c.csv", "sku,name\n1.23E+15,Mug\n"), "o.csv --catalog c.csv", "", rounded},
		{"shown as 1.38E+12", book("B3", 4006381333931, 1380000000000), "o.xlsx", "", `line 3: "sku": "1380000000000" ` + rounded},
		{"all long ids are round", book("", 7, 1380000000000, 1234570000000), "o.xlsx", "", rounded},
		{"cut to 15 digits", book("", 123456789012345000, 123456789012346000), "o.xlsx", "", rounded},
		{"one round id among exact ones", book("B2", 4006381333931, 1380000000000), "o.xlsx", "1380000000000 1, 4006381333931 1", ""},
		{"text is exact", book("", "1380000000000"), "o.xlsx", "1380000000000 1", ""},
	})
}

func TestATableWithoutOrderIDsCountsOnceInEveryFormat(t *testing.T) {
	type row struct {
		Item     string    `parquet:"item"`
		Qty      int       `parquet:"qty"`
		Date     string    `parquet:"date"`
		Price    float64   `parquet:"price"`
		Rebate   float64   `parquet:"rebate"`
		Shipped  time.Time `parquet:"shipped on,timestamp(millisecond)"`
		IsMember bool      `parquet:"member"`
		Till     float64   `parquet:"till"`
	}
	day := time.Date(2026, 10, 14, 0, 0, 0, 0, time.UTC)
	var saved bytes.Buffer
	mug, pot := row{"Mug", 1, "2026-10-13", 12.5, 0.1, day, true, 1}, row{"Pot", 2, "2026-10-13", 1200, 0, day, false, 2}
	testenv.Must(t, parquet.Write(&saved, []row{mug, mug, pot}))
	mugCells := []any{"Mug", 1, day.AddDate(0, 0, -1), 12.500000000000002, 0.1, day, true, 1}
	files := named(
		"f/us.csv", "item,qty,date,price,rebate,shipped on,member,till\n"+
			strings.Repeat("Mug,1,10/13/2026,$12.50,10%,10/14/2026,TRUE,1\n", 2)+"Pot,2,10/13/2026,\"$1,200.00\",0%,10/14/2026,FALSE,2\n",
		"f/de.csv", "item;qty;date;price;rebate;shipped on;member;till\n"+
			strings.Repeat("Mug;1,0;13.10.2026;12,50 €;0,10;14.10.2026;true;1,0\n", 2)+"Pot;2;13.10.2026;1.200,00 €;0;14.10.2026;false;2\n",
		"f/a.parquet", saved.String(),
		"f/a.xlsx", workbookOf(t, "", []any{"item", "qty", "date", "price", "rebate", "shipped on", "member", "till"},
			mugCells, mugCells, []any{"Pot", 2, day.AddDate(0, 0, -1), 1200, 0, day, false, 2}),
	)
	formatCase{"one table", files, "f", "Mug=Mug 2, Pot=Pot 2", ""}.run(t)
	files["f/other till.csv"] = "item,qty,date,price,rebate,shipped on,member,till\nMug,1,2026-10-13,12.50,0.1,2026-10-14,true,3\n"
	formatCase{"and another row", files, "f", "Mug=Mug 3, Pot=Pot 2", ""}.run(t)
}

func TestAnOrderCountsOnceHoweverItsLinesAreListed(t *testing.T) {
	type item struct {
		SKU string `json:"sku"`
		Qty int    `json:"qty"`
	}
	random := rand.New(rand.NewPCG(15, 1))
	files := named("f/a.csv", "", "f/b.csv", "", "f/a.jsonl", "", "f/b.jsonl", "")
	texts := map[string]*strings.Builder{}
	for name := range files {
		texts[name] = &strings.Builder{}
	}
	sold := map[string]int{}
	// The tables span several blocks, and the note moves the blocks' ends in one of them.
	for orderID := range 4000 {
		items := make([]item, 1+random.IntN(6))
		for i := range items {
			items[i] = item{string(rune('A' + random.IntN(2))), 1 + random.IntN(5)}
			items[i].Qty += 10 * int('B'-items[i].SKU[0])
			sold[items[i].SKU] += items[i].Qty
		}
		for _, name := range []string{"f/a.csv", "f/b.csv", "f/a.jsonl", "f/b.jsonl"} {
			random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
			if strings.HasSuffix(name, ".jsonl") {
				testenv.Must(t, json.NewEncoder(texts[name]).Encode(map[string]any{"order_id": orderID, "ts": "2026-10-13", "items": items}))
				continue
			}
			for _, each := range items {
				fmt.Fprintf(texts[name], "%d,%s,%d,2026-10-13,%s\n", orderID, each.SKU, each.Qty, strings.Repeat("x", 40*int(name[2]-'a')))
			}
		}
	}
	for name, text := range texts {
		files[name] = text.String()
		if strings.HasSuffix(name, ".csv") {
			files[name] = "order_id,sku,qty,date,note\n" + files[name]
		}
	}
	formatCase{"four copies", files, "f", fmt.Sprintf("A %d, B %d", sold["A"], sold["B"]), ""}.run(t)
}

func TestTwoLinesOfOneIdentityInAFileAreRefused(t *testing.T) {
	sale := func(fields string) string { return `{"order_id":1,"sku":"A","ts":"2026-10-13",` + fields + "}\n" }
	const header, one, two = "order_id,line_id,sku,qty,date\n", "1,7,A,1,2026-10-13\n", "1,7,A,2,2026-10-13\n"
	const items = `"items":[{"qty":1,"line_id":7},{"qty":2,"line_id":7}]`
	runFormatCases(t, []formatCase{
		{"sales", named("o.json", sale(`"qty":1`)+sale(`"qty":2`)), "o.json --skip-bad-rows", "",
			`line 2: order "1" has two lines of product "A" without a line id, here and on line 1, whose units or amounts differ`},
		{"items", named("o.json", sale(items)), "o.json", "", `with the line id "7"`},
		{"a state's items", named("o.json", sale(`"type":"order","version":1,`+items)), "o.json", "", `with the line id "7"`},
		{"rows", named("o.csv", header+one+two), "o.csv", "", "pass --map line_id="},
		{"rows from standard input", named("-", header+one+two), "-", "", "standard input: line 3"},
		{"the way out", named("o.csv", header+one+two), "o.csv --map line_id=", "A 3", ""},
		{"separate files", named("f/a.csv", header+one, "f/b.csv", header+two), "f", "A 1", ""},
		{
			"repeats", named("o.json", sale(`"qty":2`)+sale(`"qty":2,"line_id":0`)+strings.Replace(sale(`"qty":2`), "13", "14", 1)), "o.json",
			"A 2", "",
		},
		{"an own id that a number would take", named("o.json", sale(`"items":[{"qty":1},{"qty":2,"line_id":0}]`)), "o.json", "A 3", ""},
	})
}

func TestTagsAndTheColumnsOfCategories(t *testing.T) {
	orders := plainHeader + "1,A,1,2026-10-13\n"
	catalog := named("o.csv", orders, "c.csv", "sku,Dept,Tags,Category\nA,Home,\"a, b,, c\",\"Food, Drink\"\n")
	tree := named("o.csv", orders, "c.csv", "sku,category_id\nA,2\n", "t.csv", "Code,Above,Text\n1,,Top\n2,1,Sub\n")
	runFormatCases(t, []formatCase{
		{"tags", catalog, "o.csv --catalog c.csv --catalog-map category=Tags", "a/A 1, A 1, b/A 1, c/A 1", ""},
		{
			"tags below a column", catalog, "o.csv --catalog c.csv --catalog-map category=Dept,Tags",
			"Home/A 1, Home > a/A 1, Home > b/A 1, Home > c/A 1, A 1", "",
		},
		{"a comma in a category", catalog, "o.csv --catalog c.csv", "Food, Drink/A 1, A 1", ""},
		{"unknown columns", tree, "o.csv --catalog c.csv --categories t.csv", "", "--categories-map category_id=COLUMN"},
		{
			"named columns", tree, "o.csv --catalog c.csv --categories t.csv --categories-map category_id=Code --categories-map parent_id=Above",
			"1/A 1, 2/A 1, A 1", "",
		},
	})
}

func TestJSONNeverNamesAProductAfterItsBuyer(t *testing.T) {
	event := func(fields string) map[string]string {
		return named("o.json", `{"order_id":1,"ts":"2026-10-13",`+fields+"}")
	}
	runFormatCases(t, []formatCase{
		{"beside an address", event(`"name":"Jane Doe","email":"j@example.com","product_id":"A","units":1`), "o.json", "A 1", ""},
		{"in a shop's own fields", event(`"name":"Jane Doe","sku":"A","qty":1`), "o.json", "A 1", ""},
		{"as the id", event(`"name":"Jane Doe","qty":1`), "o.json", "", "call it product_name"},
		{"a note", event(`"description":"Leave with Jane","product_id":"A","units":1`), "o.json", "A 1", ""},
		{"a ticket's holder", event(`"items":[{"sku":"A","qty":1,"name":"Jane Doe","phone":"1"}]`), "o.json", "A 1", ""},
		{"Brisk's own fields", event(`"name":"Mug","product_id":"A","units":1,"buyer_id":"7"`), "o.json", "A=Mug 1", ""},
		{"an item", event(`"name":"Jane Doe","email":"j@example.com","items":[{"sku":"A","qty":1,"title":"Mug"}]`), "o.json", "A=Mug 1", ""},
		{"a product's field", event(`"name":"Jane Doe","productName":"Mug","sku":"A","qty":1`), "o.json", "A=Mug 1", ""},
		{"mapped", event(`"description":"Mug","sku":"A","qty":1`), "o.json --map name=description", "A=Mug 1", ""},
	})
}
