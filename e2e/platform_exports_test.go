package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
)

// The files in testdata/exports have made-up rows under each platform's own headers. Every buyer is called Private.
// Each line below is a product's id, name, units and revenue.
var platformExports = map[string][]string{
	// Order 101 has a coupon of 5, and 102 was partly paid with store credit. Of 105, only 4 were refunded.
	"bigcommerce.csv":       {"7|Mug | Bed & Breakfast, large|4|38", "8|Jug|3|38"},
	"bigcommerce-lines.csv": {"8|Jug|2|27", "7|Mug|2|18"},
	"bigcartel.csv":         {"Jug|Jug|3|42", "Zine: One; Two|Zine: One; Two|2|18"},
	// Order 1 has a discount of 10 on 40, and order 4 a refund of 5 on 25.
	"squarespace.csv": {"SQ1|Mug|5|45.5", "SQ2|Jug|3|34.5"},
	// Order 10001 has a coupon of 5. One mug of 10002 came back, and 3 were refunded on 10005.
	"wix.csv":                  {"J1|Jug|4|54", "M1|Mug|4|38"},
	"wix-older.csv":            {"M1|Mug|2|20", "Jug|Jug|1|15"},
	"ecwid.csv":                {"Jug|Jug|2|27", "M1|Mug|2|18"},
	"woocommerce-advanced.csv": {"Jug|Jug|2|27", "M1|Mug|2|18"},
	"prestashop.csv":           {"7|Mug|3|28", "8|Jug (new: 2026)|2|27"},
	"sumup.csv":                {"Coffee|Coffee|2|7", "Cake|Cake|1|3"},
	// Only the seller's discount lowers revenue.
	"tiktok.csv":        {"M1|Mug|3|28000", "J1|Jug|1|15000"},
	"ebay-orders.csv":   {"301|Mug|2|20", "302|Jug|1|15"},
	"lazada.csv":        {"J1|Jug|1|150", "M1|Mug|1|90"},
	"shein.csv":         {"M1|Caneca|2|18", "J1|Jarra|1|15"},
	"shopee.csv":        {"M1|Mug|4|38", "J1|Jug|2|27"},
	"shopee-brazil.csv": {"J1|Jarra|2|30", "M1|Caneca|3|30"},
	"mercadolivre.csv":  {"MLB7|Caneca|2|20", "MLB8|Jarra|1|15"},
	"mercadolibre.csv":  {"MLM7|Taza|2|20", "MLM8|Jarra|1|15"},
}

// checkProducts compares a CSV ranking's list of all products, in any order.
func checkProducts(t *testing.T, what, ranking string, want []string) {
	t.Helper()
	var got []string
	for _, row := range records(t, ranking) {
		if row[0] == "all" {
			got = append(got, strings.Join(row[2:], "|"))
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s gives %q, want %q", what, got, want)
	}
}

func TestPlatformExportsNeedNoFlags(t *testing.T) {
	for name, want := range platformExports {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "exports", name)
			checkProducts(t, "by revenue", brisk(t, "rank", path, "--metric", "revenue", "--format", "csv"), want)

			var wantUnits []string
			for _, line := range want {
				cells := strings.Split(line, "|")
				cells[len(cells)-1] = cells[len(cells)-2]
				wantUnits = append(wantUnits, strings.Join(cells, "|"))
			}
			checkProducts(t, "by units", brisk(t, "rank", path, "--format", "csv"), wantUnits)

			again := write(t, filepath.Join(t.TempDir(), name), exportText(t, name))
			checkProducts(t, "given twice", brisk(t, "rank", path, again, "--metric", "revenue", "--format", "csv"), want)
		})
	}
}

func exportText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "exports", name))
	must(t, err)
	return string(text)
}

func TestPlatformExportsOnAServer(t *testing.T) {
	for name, want := range platformExports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serveIn(t, t.TempDir(), "ranking: {boards: {default: {window: 30d, metric: revenue}}}")
			server.cli("import", filepath.Join("testdata", "exports", name))
			checkProducts(t, "the server", server.lists(""), want)
		})
	}
}

func TestANewerPlatformExportReplacesAnOlderOne(t *testing.T) {
	for _, c := range []struct {
		file string
		// edits turn the file into the newer export, as pairs of old and new text. They also make it end later.
		edits []string
		want  []string
	}{
		{
			"bigcommerce.csv", // The pending order is paid, and its jugs are swapped for plates.
			[]string{"Pending", "Shipped", "ID: 8, Product Qty: 10, Product SKU: J1, Product Name: Jug",
				"ID: 9, Product Qty: 10, Product SKU: P1, Product Name: Plate", "16/03", "17/03"},
			[]string{"7|Mug | Bed & Breakfast, large|4|38", "8|Jug|3|38", "9|Plate|10|150"},
		},
		{
			"woocommerce-advanced.csv", // A jug is refunded.
			[]string{"Jug,2,", "Jug,1,", "03-15", "03-16"},
			[]string{"Jug|Jug|1|13.5", "M1|Mug|2|18"},
		},
		{
			"prestashop.csv", // The first order is cancelled.
			[]string{`03-15 09:00:00";2;1;5`, `03-17 09:00:00";2;0;6`},
			[]string{"7|Mug|1|10"},
		},
	} {
		t.Run(c.file, func(t *testing.T) {
			older := filepath.Join("testdata", "exports", c.file)
			text := strings.NewReplacer(c.edits...).Replace(exportText(t, c.file))
			newer := write(t, filepath.Join(t.TempDir(), c.file), text)
			checkProducts(t, "older first", brisk(t, "rank", older, newer, "--metric", "revenue", "--format", "csv"), c.want)
			checkProducts(t, "newer first", brisk(t, "rank", newer, older, "--metric", "revenue", "--format", "csv"), c.want)
		})
	}
}

func TestPlatformExportsThatAreRefused(t *testing.T) {
	const engraving = "Engraving: For Ann Private"
	forged := engraving + "|Product ID: 9, Product Qty: 500, Product Name: Private, Product Variation Details: "
	for want, text := range map[string]string{
		"SQL Manager": `ID;Reference;"New client";Delivery;Customer;Total;Payment;Status;Date` +
			"\n5;KHW;0;France;A. Private;20.90;Card;Shipped;2026-03-14 10:15:00\n",
		"PrestaShop's list of orders": "ID;Référence;Nouveau client;Livraison;Client;Total;Paiement;État;Date\n" +
			"5;KHW;0;France;A. Private;20,90;Carte;Livré;2026-03-14 10:15:00\n",
		"PayPal's activity report": "Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,From Email Address," +
			"Transaction ID,Item Title,Quantity\n03/14/2026,14:03:11,PDT,Ann Private,Payment,Completed,USD,35,-1,34,a@b.c,1A,,3\n",
		`line 2: "Product Details" adds up to 504 units, but the order has only 4`: strings.Replace(
			exportText(t, "bigcommerce.csv"), engraving, forged, 1),
	} {
		var stdout, stderr strings.Builder
		status := cli.Run([]string{"rank", "-"}, strings.NewReader(text), &stdout, &stderr)
		if status == 0 || !strings.Contains(stderr.String(), want) || strings.Contains(stderr.String(), "Private") {
			t.Errorf("the status is %d and the message %q, want a refusal with %q and no buyer", status, &stderr, want)
		}
	}
}
