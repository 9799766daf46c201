package e2e

import (
	"strings"
	"testing"
)

func TestSalesThatDoNotCountInOtherForms(t *testing.T) {
	const day = `"date": "2026-03-14"`
	for name, c := range map[string]struct {
		file string
		want scores
	}{
		"a column called Paid": {"Order,Date,SKU,Qty,Paid\n1,@,a,1,yes\n2,@,b,2,no\n2,,c,2,\n", scores{"a": 1}},
		"cash on delivery":     {"Order,Date,SKU,Qty,Status,Paid\n1,@,a,1,cash on delivery,no\n", scores{"a": 1}},
		"money called Paid":    {"Order,Date,SKU,Qty,Paid\n1,@,a,1,5\n2,@,b,2,0\n", scores{"a": 1, "b": 2}},
		"free returns":         {"Order,Date,SKU,Qty,Free Returns\n1,@,a,1,yes\n", scores{"a": 1}},
		"ids of gift cards": {
			"Order,Date,SKU,Qty\n1,@,GIFTCARD-50,9\n2,@,gift_card,9\n3,@,TIP,9\n4,@,GIFTCARD-BOX,2\n5,@,TIP-100,1\n",
			scores{"GIFTCARD-BOX": 2, "TIP-100": 1},
		},
		"free text without a SKU": {
			"Order,Date,SKU,Description,Qty\n1,@,a,Mug,1\n2,@,a,Mug,1\n3,@,a,Mug,1\n" +
				"4,@,,Repair for Mrs Smith,1\n5,@,,Loose Tea,1\n6,@,,Loose Tea,1\n",
			scores{"Mug": 3, "Loose Tea": 2},
		},
		"JSON with a table's headers": {
			`{"order_id": 1, ` + day + `, "sku": "a", "qty": 1, "modified": false}
			{"order_id": 2, ` + day + `, "sku": "b", "qty": 1, "is_void": true}
			{"order_id": 3, ` + day + `, "sku": "c", "qty": 1, "zahlungsstatus": "unbezahlt"}
			{"order_id": 4, ` + day + `, "sku": "GIFT-CARD-25", "qty": 1}`,
			scores{"a": 1},
		},
	} {
		t.Run(name, func(t *testing.T) { checkScores(t, c.want, tableFile(t, c.file)) })
	}
}

func TestANewerJSONOrderReplacesAnOlderOne(t *testing.T) {
	const older = `{"order_id": 1, "ts": "2026-03-14", "updated_at": "2026-03-14",
		"items": [{"sku": "small", "qty": 1}, {"sku": "mug", "qty": 1}]}`
	const newer = `{"order_id": 1, "ts": "2026-03-14", "updated_at": "2026-03-15",
		"items": [{"sku": "large", "qty": 1}, {"sku": "mug", "qty": 3}]}`
	want := scores{"large": 1, "mug": 3}
	checkScores(t, want, tableFile(t, "["+older+"]"), tableFile(t, "["+newer+"]"))
	checkScores(t, want, tableFile(t, "["+newer+","+older+"]"))
}

func TestAReturnsTableGivesMoneyBack(t *testing.T) {
	orders := tableFile(t, "Order,Date,SKU,Qty,Line Total\n1,@,a,1,100\n1,@,b,1,300\n")
	onLine := tableFile(t, "Order ID,SKU,Refund Amount\n1,a,30\n")
	checkScores(t, scores{"a": 70, "b": 300}, orders, "--returns", onLine, "--metric", "revenue")
	checkScores(t, scores{"a": 1, "b": 1}, orders, "--returns", onLine)
	checkScores(t, scores{"b": 1}, orders, "--returns", onLine, "--returns-map", "units=")

	onOrder := tableFile(t, "Order ID,Amount\n1,200\n")
	if hint := refusalOf(t, orders, "--returns", onOrder); !strings.Contains(hint, `--returns-map refunded_amount="Amount"`) {
		t.Errorf("the hint does not offer the amount as a refund: %s", hint)
	}
	checkScores(t, scores{"a": 50, "b": 150}, orders, "--returns", onOrder, "--returns-map", "refunded_amount=Amount", "--metric", "revenue")
}

func TestOneAnswerHidesNoOtherQuestion(t *testing.T) {
	two := tableFile(t, "Order,Date,SKU,Qty,is_test,deleted_at\n1,@,a,1,false,\n2,@,b,1,true,\n3,@,c,1,false,@\n")
	if hint := refusalOf(t, two); !strings.Contains(hint, `cancelled="is_test"`) || !strings.Contains(hint, `cancelled="deleted_at"`) {
		t.Errorf("the hint lacks one of the columns: %s", hint)
	}
	checkScores(t, scores{"a": 1}, two, "--map", "cancelled=is_test,deleted_at")

	dated := tableFile(t, "Order,Date,SKU,Qty,Return Date\n1,@,a,1,\n2,@,b,1,@\n")
	if hint := refusalOf(t, dated, "--map", "ts=Date"); !strings.Contains(hint, `cancelled="Return Date"`) {
		t.Errorf("the hint does not name the date of the return: %s", hint)
	}
	checkScores(t, scores{"a": 1}, dated, "--map", "ts=Date", "--map", "cancelled=Return Date")
}

func TestSpellingsOfOtherPrograms(t *testing.T) {
	english := tableFile(t, "Date,Product,Qty,Member\n@,Tea,2,TRUE\n@,Mug,1,FALSE\n")
	german := tableFile(t, "Date;Product;Qty;Member\n@;Tea;2;WAHR\n@;Mug;1;FALSCH\n")
	checkScores(t, scores{"Tea": 2, "Mug": 1}, english, german)

	guests := tableFile(t, "Order,Date,SKU,Qty,Customer\n1,@,a,5,0.0\n2,@,a,5,0.0\n3,@,a,5,None\n4,@,a,5,None\n")
	checkScores(t, scores{"a": 20}, guests, "--buyer-cap", "5")
}

func TestProductsKeepTheirNames(t *testing.T) {
	described := tableFile(t, "Order,Date,Item Code,Item Description,Qty\n1,@,A1,Blue Mug,1\n")
	if list := brisk(t, "rank", described, "--format", "csv"); !strings.Contains(list, "A1,Blue Mug") {
		t.Errorf("the item's description is not its name: %s", list)
	}
	catalog := tableFile(t, "sku,name,category\ncafe\u0301,Coffee,Drinks\n")
	orders := tableFile(t, "Order,Date,SKU,Qty\n1,@,caf\u00e9,2\n2,@,cafe\u0301,1\n")
	if list := brisk(t, "rank", orders, "--catalog", catalog, "--format", "csv"); !strings.Contains(list, "Drinks,1,cafe\u0301,Coffee,3") {
		t.Errorf("the catalog's decomposed id does not take the sales of both forms: %s", list)
	}
}

func TestAFewRowsProveNoName(t *testing.T) {
	const contacts = "Order,Date,Name,Email,SKU,Qty\n"
	for private, table := range map[string]string{
		"Rose Lee": contacts + "1,@,Rose Lee,r@example.com,rose,1\n2,@,Lily Ng,l@example.com,lily,1\n",
		"Ann Lee":  contacts + "1,@,Ann Lee,,a,1\n2,@,Ann Lee,,a,1\n3,@,Ann Lee,,a,1\n4,@,Bob Ray,b@example.com,b,1\n",
	} {
		if list := brisk(t, "rank", tableFile(t, table), "--format", "csv"); strings.Contains(list, private) {
			t.Errorf("the list shows %q: %s", private, list)
		}
	}
}

func TestARowWithoutASKUAsksAboutTheNames(t *testing.T) {
	orders := tableFile(t, "Order,Date,SKU,Description,Qty\n1,@,a,Mug,1\n2,@,,Loose Tea,2\n")
	if hint := refusalOf(t, orders); !strings.Contains(hint, `--map name="Description"`) {
		t.Errorf("the hint does not offer the column: %s", hint)
	}
	checkScores(t, scores{"Mug": 1, "Loose Tea": 2}, orders, "--map", "name=Description")
}
