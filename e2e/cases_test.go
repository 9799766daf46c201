package e2e

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// brisk runs a command that must succeed, and returns its standard output.
func brisk(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := cli.Run(args, strings.NewReader(""), &stdout, &stderr); status != 0 {
		t.Fatalf("brisk %q exits with %d: %s", args, status, &stderr)
	}
	return stdout.String()
}

func records(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestKnownResultsOnPublicData(t *testing.T) {
	t.Chdir(filepath.Join(testenv.PublicData(t), "cases"))
	const retail, bulkOrder = "../data/online-retail.csv.gz", " --at 2011-12-09T09:20:00Z --window 24h"
	for name, call := range map[string]string{
		"retail-all":        retail,
		"retail-bulk-order": retail + bulkOrder,
		"retail-guarded":    retail + bulkOrder + " --decay 0.9 --buyer-cap 5 --min-buyers 3",
		"retail-france":     retail + " --window 30d --region France",
		"grocery-tree": "../data/grocery-orders.csv.gz --map order_id=basket_id --map buyer_id=household_id --map ts=transaction_timestamp " +
			"--catalog ../data/grocery-products.csv.gz --catalog-map category=department,product_category,product_type " +
			"--window 90d --buyer-cap 10 --min-buyers 2 --top 10",
	} {
		expected, err := os.ReadFile(name + ".expected.csv")
		if err != nil {
			t.Fatal(err)
		}
		got := records(t, brisk(t, strings.Fields("rank --format csv "+call)...))
		for i, row := range got {
			got[i] = append(row[:3], row[4:]...) // without the name
		}
		if !reflect.DeepEqual(got, records(t, string(expected))) {
			t.Errorf("%s differs from its expected result", name)
		}
	}

	for call, want := range map[string]string{
		"window.csv --window 3h --at 2026-10-10T12:59:00Z --category headphones":                                            "P1 13, P2 8, P3 5",
		"window.csv --window 3h --category headphones":                                                                      "P3 11, P1 9, P2 8",
		"kitchen.jsonl --catalog kitchen-catalog.csv --window 24h --decay 0.9 --at 2026-10-10T00:00:00Z --category Kitchen": "mini-press 17.71695, whisk-mini 10.8, froth-200 8.1, barista-pro 4.86308",
	} {
		var got []string
		for _, row := range records(t, brisk(t, strings.Fields("rank --format csv "+call)...))[1:] {
			got = append(got, row[2]+" "+row[5])
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s gives %q, want %s", call, got, want)
		}
	}
}

func TestShopifysTaxonomy(t *testing.T) {
	taxonomy := filepath.Join(testenv.PublicData(t), "data", "shopify-taxonomy.txt.gz")
	t.Chdir(t.TempDir())
	orders := "order_id,product_id,category,units,ts\n1,cage,Animals & Pet Supplies > Pet Supplies > Bird Supplies,1,2026-10-13\n"
	if err := os.WriteFile("orders.csv", []byte(orders), 0o600); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range records(t, brisk(t, "rank", "orders.csv", "--categories", taxonomy, "--format", "csv"))[1:] {
		got = append(got, strings.TrimPrefix(row[0], "gid://shopify/TaxonomyCategory/"))
	}
	if want := "all ap ap-2 ap-2-1"; strings.Join(got, " ") != want {
		t.Errorf("the product stands in %q, want %s", got, want)
	}
}

func TestOneWorkbookWithMonthsProductsAndReturns(t *testing.T) {
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "shop.xlsx")
	for name, rows := range map[string][][]any{
		"May":      {{"Order", "SKU", "Qty", "Date"}, {1, "A", 2, "2026-05-31"}, {2, "A", 7, "2026-05-31"}},
		"June":     {{"Order", "SKU", "Qty", "Date"}, {3, "A", 1, "2026-06-01"}},
		"Products": {{"SKU", "Title"}, {"A", "Mug"}},
		"Returns":  {{"Order"}, {2}},
	} {
		_, err := book.NewSheet(name)
		for i, row := range rows {
			err = errors.Join(err, book.SetSheetRow(name, fmt.Sprint("A", i+1), &row))
		}
		if err = errors.Join(err, book.SaveAs(path)); err != nil {
			t.Fatal(err)
		}
	}
	if got := brisk(t, "rank", path, "--sheet", "May", "--sheet", "June", "--catalog", path, "--returns", path, "--format",
		"csv"); !strings.HasSuffix(got, "\nall,1,A,Mug,3,3\n") {
		t.Errorf("got %s", got)
	}
}

// Most of a large catalog is passed over unread, unless a call asks about a category.
func TestLargeCatalogGivesTheSameListsReadInPart(t *testing.T) {
	t.Chdir(t.TempDir())
	brisk(t, "generate", ".", "--lines", "20000", "--products", "220000")
	call := strings.Fields("rank orders.csv --catalog catalog.csv --categories categories.csv --format csv --top 0")
	whole := brisk(t, append(call, "--category", "C2")...)
	inPart := brisk(t, call...)
	if _, rows, _ := strings.Cut(whole, "\n"); strings.Count(rows, "\n") < 500 || !strings.Contains(inPart, "\n"+rows) {
		t.Errorf("the list of C2, of %d rows, differs", strings.Count(rows, "\n"))
	}
}
