package ranking_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

var (
	firstTime = order.TimeOf(time.Date(2026, 10, 8, 0, 0, 0, 0, time.UTC))
	paths     = []string{"A", "A > 1", "A > 1 > x", "A > 1 > y", "A > 2", "B", "B > 1", "C"}
)

// chance makes up shops so small that events keep meeting one another.
type chance struct {
	*rand.Rand
	// ties lets events differ only in what the rules leave to "any fixed choice", which the model cannot follow.
	ties bool
	// salesOnly leaves out the facts about whole orders, without which the engine takes a shorter way.
	salesOnly        bool
	orders, products int
}

func pick[T any](c chance, values ...T) T { return values[c.IntN(len(values))] }

func (c chance) product() string { return fmt.Sprint("p", c.IntN(c.products)) }

func (c chance) time() order.Time {
	at := firstTime + order.Time(c.IntN(36))*order.Time(100*time.Minute/time.Millisecond)
	return at + pick[order.Time](c, 0, 0, 0, -1)
}

// fixedBy returns a number that is the same for the same values, unless ties are wanted.
func (c chance) fixedBy(values ...any) int {
	if c.ties {
		return c.IntN(1 << 30)
	}
	hash := fnv.New32a()
	fmt.Fprintln(hash, values...)
	return int(hash.Sum32() >> 2)
}

func (c chance) item(e *order.Event) order.Item {
	item := order.Item{ProductID: c.product(), LineID: pick(c, "", "0", "1", "a-long-line-id"), HasUnits: true}
	item.Units = pick[order.Units](c, 1000, 1000, 1000, 2000, 3000, 7000, 12_000, 333, 0, -1000, -6000)
	fixed := c.fixedBy(e.OrderID, item.ProductID, e.Time, item.Units)
	item.Amount, item.Currency = order.Money(fixed%500_000-20_000), []string{"", "", "EUR", "JPY", "XXX"}[fixed/7%5]
	return item
}

// setOrigin gives an event its buyer and region, and returns the number that has chosen them.
func (c chance) setOrigin(e *order.Event) int {
	fixed := c.fixedBy(e.OrderID, e.Time)
	e.BuyerID, e.Region = []string{"", "b1", "b2", "b3", "b4", "o1"}[fixed%6], []string{"", "DE", "US", "US"}[fixed/6%4]
	return fixed
}

// makeRow makes a row of an export. Most of an order's rows have one time, and some of its versions the same content.
func (c chance) makeRow(e *order.Event) {
	e.Type, e.IsRow, e.IsLegacy, e.Version = order.State, true, false, int64(c.IntN(4))
	if c.IntN(3) > 0 {
		e.Time = firstTime + order.Time(c.fixedBy(e.OrderID)%58)*order.Time(time.Hour/time.Millisecond)
		c.setOrigin(e)
	}
	e.EventID = []string{"", "digest", "another digest"}[c.fixedBy(e.OrderID, e.Version)%3]
	e.Items = []order.Item{c.item(e)}
}

func (c chance) event() order.Event {
	e := order.Event{OrderID: fmt.Sprint("o", c.IntN(c.orders)), Time: c.time()}
	kind := c.IntN(100)
	if c.salesOnly {
		kind %= 84
	} else if kind >= 92 && !c.ties {
		e.Time += order.Time(c.IntN(1000))
	}
	fixed := c.setOrigin(&e)
	e.IsLegacy = c.IntN(5) == 0
	e.IsNumbered = !e.IsLegacy && c.IntN(4) == 0
	payment := []order.Payment{order.Paid, order.Paid, order.Paid, order.Paid, order.Due, order.Unpaid}
	switch {
	case kind < 8 && !c.salesOnly:
		c.makeRow(&e)
		e.Payment = pick(c, payment...)
	case kind < 12 && !c.salesOnly:
		e.Type, e.EventID, e.Item = order.Return, pick(c, "", "e1", "e2"), c.item(&e)
		e.ProductID, e.Units, e.Amount = "", 0, 1+e.Amount%100_000*e.Amount%100_000
	case kind < 65:
		e.Item, e.Payment = c.item(&e), pick(c, payment...)
	case kind < 82:
		e.Type, e.Item, e.EventID = pick(c, order.Return, order.Return, order.Cancel), c.item(&e), pick(c, "", "", "e1", "e2")
		e.Amount *= pick[order.Money](c, 0, 1)
		e.IsCumulative = c.IntN(4) == 0
	case kind < 84:
		e.Type, e.ProductID = order.Cancel, c.product()
	case kind < 86:
		e.Type = order.Cancel
	case kind < 92:
		if e.Type = pick(c, order.Flag, order.Unflag, order.Unflag); e.BuyerID != "" && c.IntN(2) == 0 {
			e.OrderID = ""
		}
	default:
		e.Type, e.Version, e.Cancelled = order.State, int64(c.IntN(3)), c.IntN(5) == 0
		e.Payment = payment[fixed/24%len(payment)]
		for range c.IntN(4) {
			e.Items = append(e.Items, c.item(&e))
		}
	}
	return e
}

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
		rules.Fallback = board.Fallback{Windows: steps, BelowUnits: 15_000}
	}
	return rules
}

func randomShop(seed uint64, ties bool) (*model, chance) {
	c := chance{Rand: rand.New(rand.NewPCG(seed, 0)), ties: ties, salesOnly: seed%4 == 0}
	c.orders, c.products = pick(c, 3, 20, 60, 120), pick(c, 2, 6, 16)
	m := &model{products: map[string]modelProduct{}, rules: c.rules(), region: pick(c, "", "", "", "", "", "US", "US", "DE", "FR"), exclude: map[string]bool{}}
	m.at = pick(c, c.time(), firstTime+order.Time(59*time.Hour/time.Millisecond))
	for range c.IntN(250) {
		m.events = append(m.events, c.event())
	}
	// The last product stays out of the catalog.
	for i := range c.products - 1 {
		product := modelProduct{hidden: c.IntN(10) == 0, outOfStock: c.IntN(5) == 0}
		for range c.IntN(4) {
			product.paths = append(product.paths, pick(c, paths...))
		}
		if i > 0 && c.IntN(3) == 0 {
			product.parent = fmt.Sprint("p", c.IntN(i))
		}
		if c.IntN(3) > 0 {
			product.released = c.time() - order.Time(pick(c, 0, 29, 30, 60))*order.Time(board.Day/time.Millisecond)
		}
		m.products[fmt.Sprint("p", i)] = product
	}
	if c.IntN(4) == 0 {
		m.exclude[c.product()] = true
	}
	return m, c
}
