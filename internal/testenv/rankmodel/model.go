// Package rankmodel is a naive model of the ranking rules, which tests hold the engine equal to.
//
// It follows the manual step by step, with maps, strings and exact fractions. It shares no logic with the engine,
// but for the engine's fixed choice between two buyers.
package rankmodel

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// Product is what the catalog says of one id.
type Product struct {
	Parent string
	// Paths are its categories, such as "A > 1".
	Paths      []string
	Hidden     bool
	OutOfStock bool
	// Released is 0 if the time is unknown.
	Released order.Time
}

// Model is all that a ranking depends on.
type Model struct {
	Events   []order.Event
	Products map[string]Product
	Rules    board.Board
	At       order.Time
	Region   string
	Exclude  map[string]bool
}

type netLine struct {
	// product is the id that has sold, and head the one that is ranked.
	order, product, head, buyer, region string
	bucket                              int64
	units, amount                       *big.Rat
	// orders is 1 for the line at which an order counts for its head, and else 0.
	orders int64
}

func ratio(a, b int64) *big.Rat    { return big.NewRat(a, b) }
func plus(a, b *big.Rat) *big.Rat  { return new(big.Rat).Add(a, b) }
func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func over(a, b *big.Rat) *big.Rat  { return new(big.Rat).Quo(a, b) }

func toMoney(value *big.Rat) *big.Rat {
	result, _ := new(big.Rat).SetString(value.FloatString(4))
	return result
}

func shown(value *big.Rat, places int) string {
	return strings.TrimSuffix(strings.TrimRight(value.FloatString(places), "0"), ".")
}

// rankedLines returns the net lines, each with the product that it is ranked under.
func (m *Model) rankedLines() []netLine {
	lines := slices.DeleteFunc(m.netLines(), func(l netLine) bool { return m.Exclude[l.product] })
	slices.SortFunc(lines, func(a, b netLine) int {
		return cmp.Or(cmp.Compare(a.bucket, b.bucket), strings.Compare(a.product, b.product))
	})
	isCounted := map[[2]string]bool{}
	for i := range lines {
		line := &lines[i]
		for line.head = line.product; m.Products[line.head].Parent != ""; {
			line.head = m.Products[line.head].Parent
		}
		if key := [2]string{line.order, line.head}; line.units.Sign() > 0 && !isCounted[key] {
			line.orders = 1
			isCounted[key] = true
		}
	}
	return lines
}

type productTotal struct {
	id           string
	score, units *big.Rat
	buyers       map[string]bool
}

type period struct {
	window board.Window
	decay  board.Decay
	region string
	ago    time.Duration
}

func (m *Model) clamp(value *big.Rat) *big.Rat {
	switch limit := ratio(int64(m.Rules.BuyerCap), 1000); {
	case limit.Sign() == 0:
	case value.Cmp(limit) > 0:
		return limit
	case value.Cmp(minus(new(big.Rat), limit)) < 0:
		return minus(new(big.Rat), limit)
	}
	return value
}

// step returns the counted units and the metric of the bucket that line is in, for its buyer and product.
func (m *Model) step(lines []netLine, line netLine) (units, metric *big.Rat) {
	perDay := int64(24 * time.Hour / m.Rules.Bucket)
	var net, orders [2]big.Rat // before the bucket, and up to its end
	amount := new(big.Rat)
	for _, other := range lines {
		if other.buyer != line.buyer || other.head != line.head || other.bucket/perDay != line.bucket/perDay {
			continue
		}
		for i := range 2 {
			if other.bucket < line.bucket+int64(i) {
				net[i].Add(&net[i], other.units)
				orders[i].Add(&orders[i], ratio(other.orders, 1))
			}
		}
		if other.bucket == line.bucket {
			amount = plus(amount, other.amount)
		}
	}
	units = minus(m.clamp(&net[1]), m.clamp(&net[0]))
	switch inBucket := minus(&net[1], &net[0]); {
	case m.Rules.Metric == board.Units:
		return units, units
	case m.Rules.Metric == board.Orders:
		return units, minus(m.clamp(&orders[1]), m.clamp(&orders[0]))
	case m.Rules.BuyerCap == 0:
		return units, amount
	case inBucket.Sign() != 0:
		return units, toMoney(over(times(amount, units), inBucket))
	}
	return units, new(big.Rat)
}

func (m *Model) totals(view period) map[string]*productTotal {
	lines := slices.DeleteFunc(m.rankedLines(), func(l netLine) bool {
		return view.region != "" &&
			l.region != view.region
	})
	newest := (int64(m.At) - view.ago.Milliseconds()) / m.Rules.Bucket.Milliseconds()
	totals := map[string]*productTotal{}
	done := map[string]bool{}
	for _, line := range lines {
		age := time.Duration(newest-line.bucket) * m.Rules.Bucket
		head := line.head
		if age < 0 || view.window != board.All && age >= time.Duration(view.window) {
			continue
		}
		if totals[head] == nil {
			totals[head] = &productTotal{id: head, score: new(big.Rat), units: new(big.Rat), buyers: map[string]bool{}}
		}
		total := totals[head]
		if line.units.Sign() > 0 {
			total.buyers[line.buyer] = true
		}
		if key := fmt.Sprint(line.buyer, "/", head, "/", line.bucket); !done[key] {
			done[key] = true
			// The nudge settles the exact halves, such as 0.5^7, whichever way the float falls.
			weight := ratio(int64(math.Pow(float64(view.decay)/1e6, age.Hours())*1e6+0.5+1e-9), 1e6)
			units, metric := m.step(lines, line)
			total.units = plus(total.units, units)
			total.score = plus(total.score, times(metric, weight))
		}
	}
	return totals
}

func (m *Model) categoriesOf(id string) map[string]bool {
	categories := map[string]bool{"all": true}
	for _, path := range m.Products[id].Paths {
		levels := strings.Split(path, " > ")
		for depth := range levels {
			categories[strings.Join(levels[:depth+1], " > ")] = true
		}
	}
	return categories
}

func (m *Model) ranked(totals map[string]*productTotal, category string) (list []*productTotal) {
	for id, total := range totals {
		product := m.Products[id]
		if total.units.Sign() > 0 && total.score.Sign() >= 0 && len(total.buyers) >= m.Rules.MinBuyers && !product.Hidden &&
			(!m.Rules.InStockOnly || !product.OutOfStock) && !m.Exclude[id] && m.categoriesOf(id)[category] {
			list = append(list, total)
		}
	}
	slices.SortFunc(list, func(a, b *productTotal) int {
		return cmp.Or(b.score.Cmp(a.score), b.units.Cmp(a.units), strings.Compare(a.id, b.id))
	})
	return list
}

func isSparse(list []*productTotal, below order.Units) bool {
	sum := new(big.Rat)
	for _, total := range list {
		sum = plus(sum, total.units)
	}
	return sum.Cmp(ratio(int64(below), 1000)) < 0
}

func lacksLeader(list []*productTotal, least order.Units) bool {
	return least > 0 && !slices.ContainsFunc(list, func(total *productTotal) bool {
		return total.units.Cmp(ratio(int64(least), 1000)) >= 0
	})
}

// Lists returns a line of text for each item of each kind of list of each category.
func (m *Model) Lists(categories []string, top int) (out []string) {
	computed := map[period]map[string]*productTotal{}
	totalsOf := func(view period) map[string]*productTotal {
		if computed[view] == nil {
			computed[view] = m.totals(view)
		}
		return computed[view]
	}
	for _, category := range categories {
		choose := func(region string) (period, []*productTotal) {
			view := period{window: m.Rules.Window, decay: m.Rules.Decay, region: region, ago: 0}
			for _, longer := range m.Rules.Fallback.Windows {
				list := m.ranked(totalsOf(view), category)
				if isSparse(list, m.Rules.Fallback.BelowUnits) || lacksLeader(list, m.Rules.Fallback.BelowTopUnits) {
					view.window = longer
					view.decay = board.NoDecay
				}
			}
			return view, m.ranked(totalsOf(view), category)
		}
		view, best := choose(m.Region)
		if isSparse(best, m.Rules.RegionFallbackBelow) {
			view, best = choose("")
		}
		write := func(kind string, view period, list []*productTotal, more func(*productTotal) string) {
			for i, total := range list {
				if top == 0 || i < top {
					out = append(out, fmt.Sprintf("%s %s %s %q #%d/%d %s %s %s%s", category, kind, view.window, view.region, i+1,
						len(list),
						total.id, shown(total.units, 3), shown(total.score, 10), more(total)))
				}
			}
		}
		nothing := func(*productTotal) string { return "" }
		write("best", view, best, nothing)
		write("new", view, slices.DeleteFunc(best, func(total *productTotal) bool {
			age := time.Duration(m.At-m.Products[total.id].Released) * time.Millisecond
			return m.Products[total.id].Released == 0 || age < 0 || age > 30*24*time.Hour
		}), nothing)

		now := period{window: m.Rules.Window, decay: m.Rules.Decay, region: view.region, ago: 0}
		earlier := period{window: m.Rules.Window, decay: m.Rules.Decay, region: view.region, ago: 24 * time.Hour}
		gain := func(total *productTotal) *big.Rat {
			old := new(big.Rat)
			if then := totalsOf(earlier)[total.id]; then != nil {
				old = then.score
			}
			return over(minus(total.score, old), slices.MaxFunc([]*big.Rat{old, ratio(1, 1)}, (*big.Rat).Cmp))
		}
		rankIn := func(view period, id string) int {
			return 1 + slices.IndexFunc(m.ranked(totalsOf(view), category), func(total *productTotal) bool {
				return total.id == id
			})
		}
		movers := slices.DeleteFunc(m.ranked(totalsOf(now), category), func(total *productTotal) bool {
			return gain(total).Sign() <= 0 || total.units.Cmp(ratio(int64(m.Rules.MoversMinUnits), 1000)) < 0
		})
		slices.SortStableFunc(movers, func(a, b *productTotal) int { return gain(b).Cmp(gain(a)) })
		write("movers", now, movers, func(total *productTotal) string {
			return fmt.Sprintf(" %s %d→%d", shown(gain(total), 6), rankIn(earlier, total.id), rankIn(now, total.id))
		})
	}
	return out
}
