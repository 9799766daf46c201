package enginetest

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/testenv/randomshop"
	"github.com/brisk/brisk/internal/testenv/rankmodel"
)

var paths = []string{"A", "A > 1", "A > 1 > x", "A > 1 > y", "A > 2", "B", "B > 1", "C"}

// Chance makes up a shop's events, catalog and rules.
type Chance struct{ *randomshop.Shop }

// Pick returns one of the values.
func Pick[T any](c Chance, values ...T) T { return values[c.IntN(len(values))] }

// Rules returns a random board.
func (c Chance) Rules() board.Board {
	rules := board.Default()
	rules.Window = board.Window(Pick(c, 0, 0, time.Hour, 6*time.Hour, 24*time.Hour, 24*time.Hour, 30*time.Hour))
	rules.Bucket = Pick(c, time.Hour, time.Hour, 30*time.Minute, 15*time.Minute, 5*time.Minute)
	rules.Decay = Pick(c, board.NoDecay, board.NoDecay, 900_000, 500_000, 987_654)
	rules.BuyerCap = Pick[order.Units](c, 0, 0, 1000, 2500, 5000)
	rules.MinBuyers = Pick(c, 1, 1, 2, 3)
	rules.Metric = Pick(c, board.Units, board.Units, board.Revenue, board.Orders)
	rules.Rates = map[string]board.Rate{"EUR": 1_083_300_000, "JPY": 6_712_345}
	rules.PaidOnly = c.IntN(3) == 0
	rules.LeaveOut = Pick(c, board.LeaveOut{}, board.LeaveOut{}, board.LeaveOut{Channels: []string{"pos"}, FreeLines: true},
		board.LeaveOut{Tags: []string{"trade"}, Renewals: true})
	rules.InStockOnly = c.IntN(3) == 0
	rules.MoversMinUnits = Pick[order.Units](c, 0, 3000, 10_000)
	rules.RegionFallbackBelow = Pick[order.Units](c, 0, 8000)
	if rules.Window != board.All && c.IntN(2) == 0 {
		const hour = board.Window(time.Hour)
		steps := Pick(c, board.Windows{board.All}, board.Windows{48 * hour}, board.Windows{30 * hour, 48 * hour},
			board.Windows{rules.Window, 36 * hour, board.All})
		rules.Fallback = board.Fallback{
			Windows:       steps,
			BelowUnits:    15_000,
			BelowTopUnits: Pick[order.Units](c, 0, 6000, 12_000),
		}
	}
	return rules
}

// RandomShop returns the shop of a seed, and its source of further choices. For ties, see randomshop.Shop.
func RandomShop(seed uint64, ties bool) (*rankmodel.Model, Chance) {
	c := Chance{Shop: &randomshop.Shop{Rand: rand.New(rand.NewPCG(seed, 0)), Ties: ties, SalesOnly: seed%4 == 0}}
	c.Orders = Pick(c, 3, 20, 60, 120)
	c.Products = Pick(c, 2, 6, 16)
	m := &rankmodel.Model{
		Rules:   c.Rules(),
		Region:  Pick(c, "", "", "", "", "", "US", "US", "DE", "FR"),
		Exclude: map[string]bool{},
	}
	m.At = Pick(c, c.Time(), randomshop.FirstTime+order.Time(59*time.Hour/time.Millisecond))
	for range c.IntN(250) {
		m.Events = append(m.Events, c.Event())
	}
	m.Products = c.Catalog()
	if c.IntN(4) == 0 {
		m.Exclude[c.Product()] = true
	}
	return m, c
}

// Catalog returns random products.
func (c Chance) Catalog() map[string]rankmodel.Product {
	products := map[string]rankmodel.Product{}
	// The last product stays out of the catalog.
	for i := range c.Products - 1 {
		product := rankmodel.Product{Hidden: c.IntN(10) == 0, OutOfStock: c.IntN(5) == 0}
		for range c.IntN(4) {
			product.Paths = append(product.Paths, Pick(c, paths...))
		}
		if i > 0 && c.IntN(3) == 0 {
			product.Parent = fmt.Sprint("p", c.IntN(i))
		}
		if c.IntN(3) > 0 {
			product.Released = c.Time() - order.Time(Pick(c, 0, 29, 30, 60))*order.Time(board.Day/time.Millisecond)
		}
		products[fmt.Sprint("p", i)] = product
	}
	return products
}
