// Package randomshop makes up the events on which the naive model, the engine, a cluster and the Spark job must agree.
package randomshop

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// FirstTime is when a shop opens.
var FirstTime = order.TimeOf(time.Date(2026, 10, 8, 0, 0, 0, 0, time.UTC))

// Shop has so few orders and products that its events keep meeting one another.
type Shop struct {
	*rand.Rand
	// Ties lets events differ only in what the rules leave to a fixed choice, which the model cannot follow.
	Ties bool
	// SalesOnly leaves out the facts about whole orders, without which the engine takes a shorter way.
	SalesOnly        bool
	Orders, Products int
}

func pick[T any](s *Shop, values ...T) T { return values[s.IntN(len(values))] }

// Product returns one of the ids p0, p1 and so on.
func (s *Shop) Product() string { return fmt.Sprint("p", s.IntN(s.Products)) }

// Time returns one of a few times in the 60 hours from FirstTime, some of them just before a bucket ends.
func (s *Shop) Time() order.Time {
	at := FirstTime + order.Time(s.IntN(36))*order.Time(100*time.Minute/time.Millisecond)
	return at + pick[order.Time](s, 0, 0, 0, -1)
}

// fixedBy returns a number that is the same for the same values, unless ties are wanted.
func (s *Shop) fixedBy(values ...any) int {
	if s.Ties {
		return s.IntN(1 << 30)
	}
	hash := fnv.New32a()
	fmt.Fprintln(hash, values...)
	return int(hash.Sum32() >> 2)
}

func (s *Shop) item(e *order.Event) order.Item {
	item := order.Item{ProductID: s.Product(), LineID: pick(s, "", "0", "1", "a-long-line-id"), HasUnits: true}
	item.Units = pick[order.Units](s, 1000, 1000, 1000, 2000, 3000, 7000, 12_000, 333, 0, -1000, -6000)
	fixed := s.fixedBy(e.OrderID, item.ProductID, e.Time, item.Units)
	item.Amount = order.Money(fixed%500_000 - 20_000)
	if fixed/35%6 == 0 {
		item.Amount = 0
	}
	item.Currency = []string{"", "", "EUR", "JPY", "XXX"}[fixed/7%5]
	return item
}

// setOrigin gives an event its buyer and region, and returns the number that has chosen them.
func (s *Shop) setOrigin(e *order.Event) int {
	fixed := s.fixedBy(e.OrderID, e.Time)
	e.BuyerID = []string{"", "b1", "b2", "b3", "b4", "o1"}[fixed%6]
	e.Region = []string{"", "DE", "US", "US"}[fixed/6%4]
	return fixed
}

// makeRow makes a row of an export. Most of an order's rows have one time, and some of its versions the same content.
func (s *Shop) makeRow(e *order.Event) {
	e.Type, e.IsRow, e.IsLegacy, e.Version = order.State, true, false, int64(s.IntN(4))
	if s.IntN(3) > 0 {
		e.Time = FirstTime + order.Time(s.fixedBy(e.OrderID)%58)*order.Time(time.Hour/time.Millisecond)
		s.setOrigin(e)
	}
	e.EventID = []string{"", "digest", "another digest"}[s.fixedBy(e.OrderID, e.Version)%3]
	e.Items = []order.Item{s.item(e)}
	e.Traits = s.traits()
}

func (s *Shop) traits() string {
	return order.Traits(pick(s, "", "web", "web", "pos"), pick(s, "", "", "gift", "gift, trade"), s.IntN(6) == 0)
}

// Event returns a valid event of any type.
func (s *Shop) Event() order.Event {
	e := order.Event{OrderID: fmt.Sprint("o", s.IntN(s.Orders)), Time: s.Time()}
	kind := s.IntN(100)
	if s.SalesOnly {
		kind %= 84
	} else if kind >= 92 && !s.Ties {
		e.Time += order.Time(s.IntN(1000))
	}
	fixed := s.setOrigin(&e)
	e.IsLegacy = s.IntN(5) == 0
	e.IsNumbered = !e.IsLegacy && s.IntN(4) == 0
	payment := []order.Payment{order.Paid, order.Paid, order.Paid, order.Paid, order.Due, order.Unpaid}
	switch {
	case kind < 8 && !s.SalesOnly:
		s.makeRow(&e)
		e.Payment = pick(s, payment...)
	case kind < 12 && !s.SalesOnly:
		e.Type, e.EventID, e.Item = order.Return, pick(s, "", "e1", "e2"), s.item(&e)
		e.ProductID = ""
		e.Units = 0
		e.Amount = 1 + e.Amount%100_000*e.Amount%100_000
	case kind < 14 && !s.SalesOnly:
		e.Type = order.Remark
		e.Traits = s.traits()
	case kind < 65:
		e.Item, e.Payment = s.item(&e), pick(s, payment...)
	case kind < 82:
		e.Type, e.Item, e.EventID = pick(s, order.Return, order.Return,
			order.Cancel), s.item(&e), pick(s, "", "", "e1", "e2")
		e.Amount *= pick[order.Money](s, 0, 1)
		e.IsCumulative = s.IntN(4) == 0
	case kind < 84:
		e.Type, e.ProductID = order.Cancel, s.Product()
	case kind < 86:
		e.Type = order.Cancel
	case kind < 92:
		e.Type = pick(s, order.Flag, order.Unflag, order.Unflag)
		if e.BuyerID != "" && s.IntN(2) == 0 {
			e.OrderID = ""
		}
	default:
		e.Type, e.Version, e.Cancelled = order.State, int64(s.IntN(3)), s.IntN(5) == 0
		e.Payment = payment[fixed/24%len(payment)]
		e.Traits = s.traits()
		for range s.IntN(4) {
			e.Items = append(e.Items, s.item(&e))
		}
	}
	return e
}
