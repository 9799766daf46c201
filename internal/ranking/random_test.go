package ranking_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/testenv/randomshop"
)

var paths = []string{"A", "A > 1", "A > 1 > x", "A > 1 > y", "A > 2", "B", "B > 1", "C"}

// chance makes up a shop's events, catalog and rules.
type chance struct{ *randomshop.Shop }

func pick[T any](c chance, values ...T) T { return values[c.IntN(len(values))] }

func (c chance) rules() board.Board {
	rules := board.Default()
	rules.Window = board.Window(pick(c, 0, 0, time.Hour, 6*time.Hour, 24*time.Hour, 24*time.Hour, 30*time.Hour))
	rules.Bucket = pick(c, time.Hour, time.Hour, 30*time.Minute, 15*time.Minute, 5*time.Minute)
	rules.Decay = pick(c, board.NoDecay, board.NoDecay, 900_000, 500_000, 987_654)
	rules.BuyerCap = pick[order.Units](c, 0, 0, 1000, 2500, 5000)
	rules.MinBuyers = pick(c, 1, 1, 2, 3)
	rules.Metric = pick(c, board.Units, board.Units, board.Revenue, board.Orders)
	rules.Rates = map[string]board.Rate{"EUR": 1_083_300_000, "JPY": 6_712_345}
	rules.PaidOnly = c.IntN(3) == 0
	rules.InStockOnly = c.IntN(3) == 0
	rules.MoversMinUnits = pick[order.Units](c, 0, 3000, 10_000)
	rules.RegionFallbackBelow = pick[order.Units](c, 0, 8000)
	if rules.Window != board.All && c.IntN(2) == 0 {
		const hour = board.Window(time.Hour)
		steps := pick(c, board.Windows{board.All}, board.Windows{48 * hour}, board.Windows{30 * hour, 48 * hour},
			board.Windows{rules.Window, 36 * hour, board.All})
		rules.Fallback = board.Fallback{Windows: steps, BelowUnits: 15_000, BelowTopUnits: pick[order.Units](c, 0, 6000, 12_000)}
	}
	return rules
}

func randomShop(seed uint64, ties bool) (*model, chance) {
	c := chance{&randomshop.Shop{Rand: rand.New(rand.NewPCG(seed, 0)), Ties: ties, SalesOnly: seed%4 == 0}}
	c.Orders, c.Products = pick(c, 3, 20, 60, 120), pick(c, 2, 6, 16)
	m := &model{products: map[string]modelProduct{}, rules: c.rules(), region: pick(c, "", "", "", "", "", "US", "US", "DE", "FR"), exclude: map[string]bool{}}
	m.at = pick(c, c.Time(), randomshop.FirstTime+order.Time(59*time.Hour/time.Millisecond))
	for range c.IntN(250) {
		m.events = append(m.events, c.Event())
	}
	// The last product stays out of the catalog.
	for i := range c.Products - 1 {
		product := modelProduct{hidden: c.IntN(10) == 0, outOfStock: c.IntN(5) == 0}
		for range c.IntN(4) {
			product.paths = append(product.paths, pick(c, paths...))
		}
		if i > 0 && c.IntN(3) == 0 {
			product.parent = fmt.Sprint("p", c.IntN(i))
		}
		if c.IntN(3) > 0 {
			product.released = c.Time() - order.Time(pick(c, 0, 29, 30, 60))*order.Time(board.Day/time.Millisecond)
		}
		m.products[fmt.Sprint("p", i)] = product
	}
	if c.IntN(4) == 0 {
		m.exclude[c.Product()] = true
	}
	return m, c
}
