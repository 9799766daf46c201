package main

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

const (
	// A shop sells for pastHours before its lists are first read, and for watchedHours more.
	pastHours    = 30 * 24
	watchedHours = 14 * 24

	// A product's demand moves by about dailyDrift from one day to the next, and keeps driftMemory of its past moves.
	dailyDrift  = 0.1
	driftMemory = 0.97

	// The breakout product has never sold.
	// From the first watched hour it is wanted this many times as much as the best seller.
	breakoutID     = "breakout"
	breakoutFactor = 3
)

// baskets holds the sizes of orders, which are drawn from evenly.
type baskets struct {
	lines []int
	units []order.Units
}

var (
	retail    = baskets{lines: []int{1, 1, 1, 1, 2, 3}, units: []order.Units{1, 1, 1, 1, 1, 1, 1, 2, 2, 3}}
	wholesale = baskets{lines: []int{2, 8, 20, 50}, units: []order.Units{1, 2, 6, 12, 24}}
)

func (b baskets) meanLines() (mean float64) {
	for _, lines := range b.lines {
		mean += float64(lines) / float64(len(b.lines))
	}
	return mean
}

type shopKind struct {
	ordersADay, products int
	baskets              baskets
}

// retailShop has more products the more it sells: 33 at 5 orders a day, and 3,354 at 50,000.
func retailShop(ordersADay int) shopKind {
	return shopKind{ordersADay: ordersADay, products: int(15 * math.Sqrt(float64(ordersADay))), baskets: retail}
}

// opening is at noon, so that the breakout begins by day.
var opening = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// endOfHour returns the last moment of so many hours since the opening.
func endOfHour(hours int) order.Time {
	return order.TimeOf(opening.Add(time.Duration(hours)*time.Hour)) - 1
}

// shop is a made-up shop whose true demand is known.
type shop struct {
	// demand holds, for each day, each product's share of the lines.
	demand [][]float64
	// The breakout's sales are kept apart, so that the same shop can be ranked with and without them.
	usual, breakout *count.Shard
}

func newShop(kind shopKind, seed uint64) (*shop, error) {
	random := rand.New(rand.NewPCG(seed, uint64(kind.ordersADay)))
	s := &shop{demand: driftingDemand(random, kind.products), usual: newShard(), breakout: newShard()}
	usual := &seller{random: random, baskets: kind.baskets, writer: s.usual.NewWriter()}
	// Each line of the breakout has an order and a buyer of its own.
	breakout := &seller{
		random:  random,
		baskets: baskets{lines: []int{1}, units: kind.baskets.units},
		writer:  s.breakout.NewWriter(),
	}

	for hour := range pastHours + watchedHours {
		// The busiest hour has nine times the orders of the quietest.
		orders := float64(kind.ordersADay) / 24 * (1 + 0.8*math.Cos(2*math.Pi*float64(hour-3)/24))
		demand := s.demand[hour/24]
		if err := usual.sell(hour, orders, productPicker(random, demand)); err != nil {
			return nil, err
		}
		if hour < pastHours {
			continue
		}
		orders *= kind.baskets.meanLines() * breakoutFactor * largest(demand, 1)
		if err := breakout.sell(hour, orders, func() string { return breakoutID }); err != nil {
			return nil, err
		}
	}
	if err := usual.writer.Flush(); err != nil {
		return nil, err
	}
	return s, breakout.writer.Flush()
}

func newShard() *count.Shard { return count.NewShard(0, count.Placement{}, count.NewLabels(nil, nil)) }

// seller makes up orders, each of another buyer.
type seller struct {
	random  *rand.Rand
	baskets baskets
	writer  *count.Writer
	orders  int
}

// sell makes up one hour's orders, which come at random and number meanOrders on average.
func (s *seller) sell(hour int, meanOrders float64, pickProduct func() string) error {
	for past := s.random.ExpFloat64() / meanOrders; past < 1; past += s.random.ExpFloat64() / meanOrders {
		s.orders++
		event := order.Event{OrderID: strconv.Itoa(s.orders), Time: endOfHour(hour + 1)}
		for line := range s.baskets.lines[s.random.IntN(len(s.baskets.lines))] {
			units := s.baskets.units[s.random.IntN(len(s.baskets.units))] * order.Unit
			event.Item = order.Item{ProductID: pickProduct(), LineID: strconv.Itoa(line), Units: units, HasUnits: true}
			if err := s.writer.Add(&event); err != nil {
				return err
			}
		}
	}
	return nil
}
