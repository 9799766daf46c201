package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

type scores = map[string]float64

// tableFile saves a table, in which a cell that is only an @ stands for a time.
func tableFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "orders.csv")
	content = regexp.MustCompile(`(?m)(^|[,;])@`).ReplaceAllString(content, "${1}2026-03-14T10:00:00Z")
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func checkScores(t *testing.T, want scores, args ...string) {
	t.Helper()
	if got := scoresOf(t, args...); !maps.Equal(got, want) {
		t.Errorf("the scores are %v, want %v", got, want)
	}
}

// refusalOf returns the message of a ranking that must fail.
func refusalOf(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := cli.Run(append([]string{"rank"}, args...), strings.NewReader(""), &stdout, &stderr); status != 1 {
		t.Fatalf("brisk rank exits with %d, and prints %s%s", status, &stdout, &stderr)
	}
	return stderr.String()
}

func TestUnitsOfTablesWithoutFlags(t *testing.T) {
	for name, c := range map[string]struct {
		table string
		want  scores
	}{
		"a void column":      {"Order,Date,SKU,Qty,Is Void\n1,@,a,2,no\n2,@,a,5,yes\n", scores{"a": 2}},
		"voided units":       {"Order,Date,SKU,Qty,Void Qty,Items Returned\n1,@,a,5,1,2\n", scores{"a": 2}},
		"a cancelled parcel": {"Order,Date,SKU,Qty,Fulfillment Status\n1,@,a,2,Pending\n2,@,a,5,Canceled\n", scores{"a": 2}},
		"a granted return": {
			"Order,Date,SKU,Qty,Return Status\n1,@,a,2,\n2,@,a,5,Approved\n3,@,a,1,Rejected\n", scores{"a": 3},
		},
		"Estado as a status": {"Pedido,Fecha,SKU,Cantidad,Estado\n1,@,a,2,Pagado\n2,@,a,5,Cancelado\n", scores{"a": 2}},
		"Estado as a place":  {"Pedido,Fecha,SKU,Cantidad,Estado\n1,@,a,2,Jalisco\n2,@,a,5,Sonora\n", scores{"a": 7}},
		"later rows without a status": {
			"Order,Date,Status,SKU,Qty\n1,@,,b,7\n1,@,cancelled,a,5\n2,@,paid,a,1\n2,@,,b,2\n", scores{"a": 1, "b": 2},
		},
		"a status on odd lines only": {
			"Order,Date,Status,SKU,Qty\n1,@,cancelled,a,5\n1,@,,b,7\n2,@,,a,1\n3,@,,a,1\n", scores{"a": 2, "b": 7},
		},
		"later rows without an order": {
			"Order,Date,Status,SKU,Qty\n1,@,unpaid,a,5\n,,,b,7\n2,@,paid,a,1\n,,,b,2\nTotal,,,,15\n", scores{"a": 1, "b": 2},
		},
		"fees and holds": {
			"Date,Type,Order,SKU,Qty\n@,Order,1,a,3\n@,Hold,1,a,3\n@,Service Fee,--,--,--\n@,Refund,1,a,1\n", scores{"a": 2},
		},
		"lines of other types": {
			"Order,Date,Line Type,Item,Qty\n1,@,product,Mug,1\n1,@,shipping,DHL,1\n1,@,custom,Ask Ann,1\n", scores{"Mug": 1},
		},
		"gift cards and tips": {"Order,Date,Item,Qty\n1,@,Mug,1\n1,@,Gift Card,2\n1,@,Trinkgeld,3\n", scores{"Mug": 1}},
		"an empty SKU column": {"Order,Date,SKU,Item ID,Qty\n1,@,,77,2\n", scores{"77": 2}},
		"a configurable product": {
			"order_id,created_at,product_type,sku,qty_ordered,price\n1,@,configurable,a,2,9\n1,@,simple,a,2,0\n2,@,simple,b,1,0\n",
			scores{"a": 2, "b": 1},
		},
		"a parent in the catalog": {"Order,Date,Item ID,Parent Item ID,Qty\n1,@,11,10,2\n1,@,12,10,1\n", scores{"11": 2, "12": 1}},
		"harmless columns": {
			"Order,Date,SKU,Qty,Returning Customer,Refundable,Cancel Reason,Returns\n1,@,a,2,yes,yes,,0\n", scores{"a": 2},
		},
		"German":     {"Bestell-Nr.;Auftragsdatum;Produktname;Bestellmenge;Storno\n1;@;Tasse;2;nein\n2;@;Tasse;5;ja\n", scores{"Tasse": 2}},
		"French":     {"N° de commande;Date de la commande;Nom du produit;Qté;État\n1;@;Bol;2;Livrée\n2;@;Bol;5;Annulée\n", scores{"Bol": 2}},
		"Portuguese": {"Nº do pedido;Data do pedido;Produto;Qtd;Cancelado\n1;@;Copo;2;Não\n2;@;Copo;5;Sim\n", scores{"Copo": 2}},
	} {
		t.Run(name, func(t *testing.T) { checkScores(t, c.want, tableFile(t, c.table)) })
	}
}

func TestRevenueOfTablesWithoutFlags(t *testing.T) {
	const start = "Order,Date,SKU,Qty,"
	for name, c := range map[string]struct {
		table string
		want  scores
	}{
		"a total after discount":  {"Price,Total\n1,@,a,2,50,70\n2,@,b,1,80,80\n", scores{"a": 70, "b": 80}},
		"a total with shipping":   {"Price,Total\n1,@,a,2,50,105\n", scores{"a": 100}},
		"the order's total":       {"Price,Amount\n1,@,a,1,10,30\n1,@,b,1,20,30\n", scores{"a": 10, "b": 20}},
		"lines that cost alike":   {"Total\n1,@,a,1,10\n1,@,b,1,10\n2,@,a,2,20\n", scores{"a": 30, "b": 10}},
		"a subtotal and a total":  {"Subtotal,Total\n1,@,a,1,10,35\n1,@,b,1,20,35\n", scores{"a": 10, "b": 20}},
		"money off a line":        {"Price,Discount Amount\n1,@,a,2,50,30\n", scores{"a": 70}},
		"money off a gross total": {"row_total,discount_amount,discount_percent\n1,@,a,2,100,30,30\n", scores{"a": 70}},
		"a rate":                  {"Price,Discount %\n1,@,a,2,50,10\n", scores{"a": 90}},
		"a rate as a fraction":    {"Price,Discount Rate\n1,@,a,2,50,0.1\n", scores{"a": 90}},
		"a rate with its sign":    {"Price,Discount\n1,@,a,2,50,10%\n", scores{"a": 90}},
		"money off the order":     {"Price,Discount\n1,@,a,1,10,3\n1,,b,1,20,\n", scores{"a": 9, "b": 18}},
		"a refund of a line":      {"Price,Refund Amount\n1,@,a,1,10,0\n1,@,b,1,20,5\n", scores{"a": 10, "b": 15}},
		"a refund of the order":   {"Price,Refund Amount\n1,@,a,1,10,3\n1,@,b,1,20,3\n", scores{"a": 9, "b": 18}},
		"a day without orders":    {"Description,Email,Total\n", scores{}},
		"a cancelled row":         {"Amount,Status\n1,@,a,1,10,shipped\n2,@,a,0,99,cancelled\n", scores{"a": 10}},
		"the dearer line back":    {"Amount,Status\n1,@,a,1,20,shipped\n1,@,a,1,300,returned\n", scores{"a": 20}},
	} {
		t.Run(name, func(t *testing.T) { checkScores(t, c.want, tableFile(t, start+c.table), "--metric", "revenue") })
	}
}

var mapFlag = regexp.MustCompile(`--map (\w+=)(?:"([^"]*)")?`)

// Each question offers some flags. Every one of them must end the question, and give the list that it promises.
func TestQuestionsAndTheirAnswers(t *testing.T) {
	const start = "Order,Date,SKU,Qty,"
	for name, c := range map[string]struct {
		table, metric string
		answers       []float64
	}{
		"an unknown flag":   {"Voided by Manager?\n1,@,a,2,no\n2,@,a,5,yes\n", "units", []float64{2, 7}},
		"an unknown count":  {"Sent Back (returns)\n1,@,a,5,1\n", "units", []float64{4, 0, 5, 5}},
		"an unknown status": {"Status,Warehouse Status\n1,@,a,2,paid,ok\n2,@,a,5,paid,Cancelled\n", "units", []float64{2, 7}},
		"two amounts":       {"Amount,Net Sales\n1,@,a,1,12,10\n", "revenue", []float64{12, 10}},
		"two prices":        {"Price (Gross),Price (Net)\n1,@,a,2,12,10\n", "revenue", []float64{24, 12}},
		"a plain discount":  {"Price,Discount\n1,@,a,4,50,10\n", "revenue", []float64{190, 190, 180, 200}},
		"a lower price":     {"Price,Sale Price\n1,@,a,2,50,40\n", "revenue", []float64{40, 80, 100}},
		"unknown refunds":   {"Price,Return Value\n1,@,a,1,50,10\n", "revenue", []float64{40, 50}},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{tableFile(t, start+c.table), "--metric", c.metric}
			question := refusalOf(t, args...)
			var got []float64
			for _, flag := range mapFlag.FindAllStringSubmatch(question, -1) {
				got = append(got, scoresOf(t, slices.Concat(args, []string{"--map", flag[1] + flag[2]})...)["a"])
			}
			if !slices.Equal(got, c.answers) {
				t.Errorf("the flags in %q give %v, want %v", question, got, c.answers)
			}
		})
	}
}

func TestNoHintLeadsToAWrongList(t *testing.T) {
	const header = "Order,Date,SKU,Qty,Type\n"
	manyGood := strings.Repeat("1,@,a,1,sale\n", 300)
	for name, c := range map[string]struct {
		table, hint string
		isGiven     bool
	}{
		"a few bad rows":             {header + manyGood + "2,@,a,x,sale\n3,@,a,y,sale\n", "--skip-bad-rows", true},
		"many bad rows":              {header + "1,@,a,1,sale\n2,@,a,x,sale\n3,@,a,y,sale\n", "--skip-bad-rows", false},
		"a row that may be a refund": {header + manyGood + "1,@,a,1,Gutschrift\n", "--skip-bad-rows", false},
		"a type beside refunds":      {header + "1,@,a,1,Invoice\n1,@,a,1,Refund\n", "--map type=", false},
		"a type of product":          {header + "1,@,a,1,Shirt\n2,@,b,1,Cap\n", "--map type=", true},
		"a row for each unit":        {"Order,Date,SKU\n1,@,a\n", "--set units=", true},
		"units under another name":   {"Order,Date,SKU,Qty shipped\n1,@,a,3\n", "--set units=", false},
	} {
		t.Run(name, func(t *testing.T) {
			if message := refusalOf(t, tableFile(t, c.table)); strings.Contains(message, c.hint) != c.isGiven {
				t.Errorf("%q should be in the message: %t. It is %s", c.hint, c.isGiven, message)
			}
		})
	}
}

func TestOnlyProductsNamesAreShown(t *testing.T) {
	for name, c := range map[string]struct {
		table string
		want  scores
	}{
		"buyers' names": {
			"Order ID,Date,Name,Email,SKU,Qty\n1,@,Ann Lee,ann@example.com,a,1\n2,@,Bo Chen,bo@example.com,b,2\n", scores{"a": 1, "b": 2},
		},
		"a buyer who comes back": {
			"Order ID,Date,SKU,Name,Email,Qty\n" + strings.Repeat("1,@,a,Ann Lee,ann@example.com,1\n", 5), scores{"a": 5},
		},
		"buyers' names in lower case": {"order_id,ts,name,sku,units\n1,@,Ann,a,1\n1,@,Ann,b,1\n2,@,Bo,a,1\n", scores{"a": 2, "b": 1}},
		"mostly guests": {
			"Order,Date,SKU,Name,Qty\n" + strings.Repeat("1,@,a,Guest,1\n2,@,b,Guest,1\n", 9) + "3,@,c,Ann Lee,1\n",
			scores{"a": 9, "b": 9, "c": 1},
		},
		"delivery notes": {
			"Order ID,Date,SKU,Description,Qty\n1,@,a,Key is under the mat,1\n2,@,b,,2\n", scores{"a": 1, "b": 2},
		},
		"a description that names products": {
			"Order ID,Date,SKU,Description,Qty\n1,@,a,Mug,1\n1,@,b,Cap,1\n2,@,a,Mug,1\n", scores{"Mug": 2, "Cap": 1},
		},
		"the buyer's name beside the product's": {
			"Order,Date,Name,Description,Qty\n1,@,Ann,Mug,1\n1,@,Ann,Cap,1\n2,@,Bo,Mug,1\n2,@,Bo,Hat,1\n", scores{"Mug": 2, "Cap": 1, "Hat": 1},
		},
		"the documented field": {"order_id,product_id,name,units,ts\n1,a,Mug,1,@\n", scores{"Mug": 1}},
		"write-offs and a note": {
			"Order,Date,SKU,Description,Qty,Price\n" + strings.Repeat("1,@,a,Mug,2,5\n", 5) +
				"2,2026-04-01,a,smashed,-1,0\n3,2026-04-02,a,found,1,0\n4,2026-04-03,a,For Ann Lee,1,5\n", scores{"Mug": 11},
		},
		"a free product": {"Order,Date,SKU,Product Name,Qty,Price\n1,@,a,Sticker,1,0\n", scores{"Sticker": 1}},
	} {
		t.Run(name, func(t *testing.T) { checkScores(t, c.want, tableFile(t, c.table)) })
	}

	message := refusalOf(t, tableFile(t, "Order ID,Date,Name,Email,Qty\n1,@,Ann Lee,ann@example.com,1\n"))
	if !strings.Contains(message, `"Name" may hold buyers' names`) {
		t.Errorf("a table whose only name is the buyer's gives %s", message)
	}
}

func TestANewerExportReplacesAnOlderOne(t *testing.T) {
	const plain = "Order,Date,Updated At,Status,SKU,Qty\n"
	const shopify = "Name,Created at,Financial Status,Lineitem quantity,Lineitem name,Lineitem sku\n"
	for name, c := range map[string]struct {
		older, newer string
		want         scores
	}{
		"by the order's own time": {
			plain + "1,@,@,paid,small,1\n1,@,@,paid,mug,1\n",
			plain + "1,@,2026-03-15,paid,large,1\n1,@,@,paid,mug,3\n",
			scores{"large": 1, "mug": 3},
		},
		"by the file's newest time": {
			shopify + "#1,@,paid,1,Small,S\n#1,@,,1,Mug,M\n",
			shopify + "#1,@,paid,1,Large,L\n#1,@,,3,Mug,M\n#2,2026-03-15,paid,1,Mug,M\n",
			scores{"Large": 1, "Mug": 4},
		},
		"once it is paid": {
			"Order,Date,Status,SKU,Qty\n1,@,unpaid,mug,2\n", "Order,Date,Status,SKU,Qty\n1,@,paid,mug,2\n", scores{"mug": 2},
		},
		"paid, with no newer time": {shopify + "#1,@,expired,2,Mug,M\n", shopify + "#1,@,paid,2,Mug,M\n", scores{"Mug": 2}},
		"with a return on top": {
			"Order,Date,Updated At,SKU,Qty,Qty Returned\n1,@,@,mug,5,1\n",
			"Order,Date,Updated At,SKU,Qty,Qty Returned\n1,@,2026-03-15,mug,6,2\n",
			scores{"mug": 4},
		},
		"with a credit line": {
			plain + "1,@,@,paid,mug,5\n", plain + "1,@,@,paid,mug,5\n1,2026-03-15,2026-03-15,paid,mug,-2\n", scores{"mug": 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			older, newer := tableFile(t, c.older), tableFile(t, c.newer)
			checkScores(t, c.want, older, newer)
			checkScores(t, c.want, newer, older, newer)
		})
	}
}

// The sample of a large table must show what the whole table does.
func TestAnOrdersTotalIsFoundInALargeTable(t *testing.T) {
	var rows strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&rows, "%d,1773482400,a,1,10,29\n%[1]d,1773482400,b,1,20,29\n", i)
	}
	checkScores(t, scores{"a": 1e6, "b": 2e6}, tableFile(t, "Order,Date,SKU,Qty,Price,Amount\n"+rows.String()), "--metric", "revenue")
}

func TestEBaysTransactionReport(t *testing.T) {
	path := tableFile(t, "Transaction creation date,Type,Order number,Item ID,Item title,Quantity,Item subtotal,Gross transaction amount\n"+
		"@,Order,1,--,--,--,--,35\n@,Order,1,7,Mug,2,20,--\n@,Order,1,8,Cap,1,10,--\n@,Refund,1,--,--,--,--,-3\n"+
		"@,Order,2,7,Mug,5,50,55\n@,Hold,2,7,Mug,5,50,-55\n@,Refund,2,7,Mug,--,--,-55\n@,Payout,--,--,--,--,--,-9\n")
	checkScores(t, scores{"Mug": 2, "Cap": 1}, path)
	checkScores(t, scores{"Mug": 18, "Cap": 9}, path, "--metric", "revenue")
}
