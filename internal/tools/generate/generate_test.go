package generate

import (
	"encoding/csv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestOrdersLookLikeAShops(t *testing.T) {
	shop := Shop{
		Seed: 1, Lines: 100_000, Products: 10_000, End: time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC), Span: 48 * time.Hour, Repeats: 0.01,
		Returns: 0.05, Bulk: 0.002,
	}
	var text strings.Builder
	if err := shop.WriteOrders(&text); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil || len(rows) != 1+shop.Lines {
		t.Fatalf("got %d rows, %v", len(rows), err)
	}
	seen := map[string]bool{}
	sold := map[string]bool{}
	byProduct := map[string]int{}
	byHour := map[string]int{}
	var repeats, returns, bulk int
	for _, row := range rows[1:] {
		whole := strings.Join(row, ",")
		line := strings.Join(row[1:4], ",")
		switch units, _ := strconv.Atoi(row[6]); {
		case seen[whole]:
			repeats++
		case row[0] == "return" && !sold[line]:
			t.Fatalf("%s returns what was not sold", whole)
		case row[0] == "return":
			returns++
		case units >= 50:
			bulk++
		}
		seen[whole] = true
		sold[line] = true
		byProduct[row[3]]++
		byHour[row[8][11:13]]++
	}
	inTopPercent := 0
	for _, lines := range slices.Sorted(maps.Values(byProduct))[len(byProduct)-100:] {
		inTopPercent += lines
	}
	for name, c := range map[string][3]int{
		"repeats": {repeats, 900, 1100}, "returns": {returns, 3000, 5000}, "bulk lines": {bulk, 100, 300},
		"lines of the top 1% of products": {inTopPercent, 30_000, 45_000}, "evening ÷ night": {byHour["20"] / byHour["03"], 10, 20},
	} {
		if c[0] < c[1] || c[0] > c[2] {
			t.Errorf("%s: %d, want %d to %d", name, c[0], c[1], c[2])
		}
	}
}

func TestTreeHasTheSizeAndDepthAskedFor(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {5, 5}, {12, 2}, {100, 3}, {50_000, 5}, {40, 32}} {
		tree := (&Shop{Categories: size[0], Depth: size[1]}).tree()
		depth := 0
		for at := len(tree) - 1; at >= 0; at = tree[at].parent {
			depth++
		}
		if len(tree) != size[0] || depth != size[1] {
			t.Errorf("got %d categories %d deep, want %v", len(tree), depth, size)
		}
	}
}
