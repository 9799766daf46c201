// Package board defines the rules that a ranking is made by.
package board

import (
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// Metric is what a score adds up.
type Metric uint8

// The metrics.
const (
	Units Metric = iota
	Revenue
	Orders
)

var metricNames = []string{"units", "revenue", "orders"}

func (m Metric) String() string { return metricNames[m] }

// Fixed spans of the further lists.
const (
	Day           = 24 * time.Hour
	MoversSpan    = Day
	NewReleaseAge = 30 * Day
	// BoughtSpan is the "past month" of a badge.
	BoughtSpan = 30 * Day
)

// MinRegionBuyers is how many buyers a region's list needs before a caller without a token may read it.
const MinRegionBuyers = 10

// RatePlaces is the number of decimals that an exchange rate keeps.
const RatePlaces = 9

// Rate is what one unit of a currency is worth on the board, in billionths.
type Rate int64

// Par is the rate of the board's own currency.
const Par Rate = 1e9

// DefaultName is the name of the board that is used when none is named.
const DefaultName = "default"

// Board is one set of ranking rules.
type Board struct {
	Window Window
	Bucket time.Duration
	Decay  Decay
	// BuyerCap limits what one buyer adds to a product in a UTC day. 0 is off.
	BuyerCap  order.Units
	MinBuyers int
	Metric    Metric
	// Rates convert amounts by currency. An amount without a currency is at Par.
	Rates       map[string]Rate
	InStockOnly bool
	// PaidOnly also leaves out the orders whose payment is still due, such as cash on delivery.
	PaidOnly bool
	LeaveOut LeaveOut
	Fallback Fallback
	// RegionFallbackBelow is the units under which a region's list gives way
	// to the global one. 0 is off.
	RegionFallbackBelow order.Units
	MoversMinUnits      order.Units
	// BadgeMinBuyers is how many buyers a product needs for a badge. A server sets it to 1 or more on each of its
	// boards. With 0, as in brisk rank, buyers are counted neither for badges nor for MinRegionBuyers.
	BadgeMinBuyers int
	// CountsBought is set on the board from which badges take how many people have bought a product.
	CountsBought bool
}

// Default returns the rules that count everything as it is.
func Default() Board {
	return Board{
		Window: All, Bucket: time.Hour, Decay: NoDecay, MinBuyers: 1,
		Fallback:       Fallback{Windows: Windows{Window(7 * Day)}},
		MoversMinUnits: 10 * order.Unit,
	}
}

// Reach returns the board's longest window.
func (b *Board) Reach() Window {
	if b.Fallback.BelowUnits > 0 {
		return b.Fallback.Windows.Last()
	}
	return b.Window
}

// BuyersToCount returns up to how many distinct buyers of each product are counted in a region, or in all
// regions for an empty one. With 0 none are, which is quicker.
func (b *Board) BuyersToCount(region string) int {
	if b.CountsBought && region == "" {
		return MaxMinBuyers
	}
	buyers := max(b.MinBuyers, b.BadgeMinBuyers)
	if region != "" && b.BadgeMinBuyers > 0 {
		buyers = max(buyers, MinRegionBuyers)
	}
	// Units above zero already prove one buyer.
	if buyers <= 1 {
		return 0
	}
	return buyers
}

// NeedsAmounts reports whether the board's lists depend on what was paid.
func (b *Board) NeedsAmounts() bool { return b.Metric == Revenue || b.LeaveOut.FreeLines }

// NeedsTraits reports whether they depend on orders' channels, tags or renewals.
func (b *Board) NeedsTraits() bool { return len(b.LeaveOut.Traits()) > 0 }

// NeedsFamilies reports whether a product's total can differ from the sum of its variants' totals.
func (b *Board) NeedsFamilies() bool { return b.BuyerCap > 0 || b.Metric == Orders }

// Validate checks the rules against each other. Set checks each by itself.
func (b *Board) Validate() error {
	for _, window := range append(Windows{b.Window}, b.FallbackWindows()...) {
		if b.Window.LongerThan(window) {
			return fmt.Errorf("the fallback window (%s) is shorter than the window (%s); lengthen it, or shorten the window",
				window, b.Window)
		}
		if time.Duration(window)%b.Bucket != 0 {
			return fmt.Errorf("a window of %s is not a whole number of %s buckets; "+
				"change the window, or use a bucket of 5m, 15m or 30m", window, Window(b.Bucket))
		}
	}
	return nil
}

// CannotAdd reports whether amounts in the currencies that lack a rate leave the board without a ranking.
func (b *Board) CannotAdd(unrated []string) bool { return len(b.Rates) == 0 && len(unrated) > 1 }

// RulesOf returns the rules of each board.
func RulesOf(boards []*Board) (rules []map[string]string) {
	for _, b := range boards {
		rules = append(rules, b.Rules())
	}
	return rules
}
