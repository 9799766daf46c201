package woocommerce

import "testing"

func TestOnlyPlainShippingCostsAreRead(t *testing.T) {
	for formula, want := range map[string]string{
		"": "0 0", "5": "5 0", "4,50": "4.5 0", "10 + (2 * [qty])": "10 2", "[qty]*1.5+3": "3 1.5",
		"(1 + 2) * [qty]": "", "[qty]*2*[qty]": "", `[fee percent="10"]`: "", "1,000": "", "5 - 1": "", "5+": "", "-1": "",
	} {
		cost, isPlain := parseCost(formula)
		got := ""
		if isPlain {
			got = cost.PerOrder.String() + " " + cost.PerUnit.String()
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", formula, got, want)
		}
	}
}

func FuzzAShippingCostIsNeverNegative(f *testing.F) {
	f.Add("10 + (2,5 * [qty])")
	f.Fuzz(func(t *testing.T, formula string) {
		if cost, _ := parseCost(formula); cost.PerOrder < 0 || cost.PerUnit < 0 {
			t.Errorf("%q is read as %v", formula, cost)
		}
	})
}
