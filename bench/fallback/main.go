// Command fallback ranks made-up shops of many sizes by the default board, under several values of
// fallback.below_top_units, and prints a Markdown table. It measures no time, so every machine prints the same.
package main

import (
	"fmt"
	"log"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// A small shop's lists vary more by chance, and cost less to make, so there are more of them.
var rows = []struct {
	name  string
	kind  shopKind
	shops int
}{
	{name: "5", kind: retailShop(5), shops: 31},
	{name: "20", kind: retailShop(20), shops: 31},
	{name: "50", kind: retailShop(50), shops: 31},
	{name: "100", kind: retailShop(100), shops: 21},
	{name: "100, wholesale", kind: shopKind{ordersADay: 100, products: 3000, baskets: wholesale}, shops: 5},
	{name: "200", kind: retailShop(200), shops: 21},
	{name: "500", kind: retailShop(500), shops: 15},
	{name: "1,000", kind: retailShop(1000), shops: 11},
	{name: "5,000", kind: retailShop(5000), shops: 3},
	{name: "50,000", kind: retailShop(50_000), shops: 1},
}

func main() {
	var thresholds []order.Units
	fmt.Print("| Orders a day |")
	for _, units := range []order.Units{0, 25, 50, 100, 150, 300} {
		thresholds = append(thresholds, units*order.Unit)
		fmt.Printf(" %d units |", units)
	}
	fmt.Printf("\n| --- |%s\n", strings.Repeat(" --- |", len(thresholds)))

	for _, row := range rows {
		outcomes, err := measure(row.kind, row.shops, thresholds)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("| %s |", row.name)
		for _, o := range outcomes {
			fmt.Printf(" %.0f%%, %.0f%%, %s |", 100*o.changeShare(), 100*o.meanNearness(), spanOf(o.medianHoursToTop()))
		}
		fmt.Println()
	}
	fmt.Println("\nEach cell has the share of half days with a new number one, " +
		"how near the top 10 is to the true demand,")
	fmt.Println("and how long a breakout takes to become number one. 0 units is no fallback.")
}

func spanOf(hours int) string {
	switch {
	case hours == never:
		return fmt.Sprintf("over %d d", watchedHours/24)
	case hours > 48:
		return fmt.Sprintf("%g d", float64(hours)/24)
	}
	return fmt.Sprintf("%d h", hours)
}
