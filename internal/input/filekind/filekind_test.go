package filekind

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
)

func TestAKindIsNamedOnlyOnEvidence(t *testing.T) {
	for text, want := range map[string]Kind{
		"Order,SKU,Qty,Date\n1,a,1,2026-10-01\n":                      Orders,
		"Order,SKU,Name,Date\n1,a,A,2026-10-01\n":                     Orders,
		"Day,Product,Quantity\n2026-10-01,Mug,1\n2026-10-02,Mug,2\n":  Orders,
		`{"order_id": 1, "items": [{"product_id": "a", "units": 1}]}`: Orders,
		`{"orders": [{"id": 1, "line_items": [{"sku": "a"}]}]}`:       Orders,
		"sku,name,category,price\na,A,Cups,1\nb,B,Cups,2\n":           Products,
		"product_id,name,category_id\na,A,1\n":                        Products,
		"id,name,category\na,A,Cups\n":                                Products,
		"Handle,Title,Variant SKU\na,A,1\na,,2\n":                     Products,
		`[{"product_id": "a", "hidden": true}]`:                       Products,
		"category_id,parent_id,name\n1,,Cups\n":                       Categories,
		"# Google_Product_Taxonomy_Version: 2021\n1 - Home\n":         Categories,
		"sku,name,quantity,created at\na,A,9,2026-10-01\n":            Unclear,
		"id,name,slug,parent_id,description,image\n1,Fruit,f,,,\n":    Unclear,
		"id,name,price\n1,Mug,9\n":                                    Products,
		"id,name,parent_id\n1,A,\n":                                   Unclear,
		"sku,name,Wieviel,Wann\na,A,1,2026-10-01\na,A,1,2026-10-02\n": Unclear,
		"Ding,Wieviel,Wann\na,1,2026-10-01\n":                         Unclear,
	} {
		file, err := source.Received(t.Context(), "file", strings.NewReader(text), int64(len(text)), "")
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := Of(file, input.Options{}); got != want || err != nil {
			t.Errorf("%q is of the kind %q (%v), want %q", text, got, err, want)
		}
		file.Close()
	}
}
