package orderfile

import (
	"slices"
	"strings"
	"testing"
)

func TestABuyersTextChangesNoPackedLine(t *testing.T) {
	got := splitBigCommerce("Product ID: 7, Product Qty: 2, Product SKU: , Product Name: Mug|Cup, red, " +
		"Product Variation Details: Note: hi, Product Name: Ann, Product Qty: 9, Product Total Price: 999, " +
		"Product Unit Price: 5.00, Product Total Price: 10.00, Peachtree Tax Type: 1")
	if want := []packedLine{{"7", "Mug|Cup, red", "2", "10.00"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzPackedLines checks that any cell gives valid events or an error, and never stalls the reader.
func FuzzPackedLines(f *testing.F) {
	f.Add("Product ID: 7, Product Qty: 2, Product Name: Mug, Product Total Price: 10|Product ID: 0, Product Qty: 1")
	f.Add("product_name:Mug|quantity:2|total:10.0;product_name:|quantity:-1|total:9e99")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		for _, content := range []string{
			"Order ID,Order Date,Order Total (ex tax),Refund Amount,Product Details\n1,2026-03-14,5,1," + quoted,
			"Number,Buyer email,Date,Item count,Item total,Total discount,Items\n1,a@b.c,2026-03-14,,5,1," + quoted,
		} {
			if lines := read(content, Options{NeedsAmounts: true}, 1, false); len(lines) == 0 {
				t.Errorf("%q gives no event, remark or error", content)
			}
		}
	})
}
