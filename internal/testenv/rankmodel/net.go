package rankmodel

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// This file is the model's first two steps: from events to net lines.

type purchaseKey struct{ order, product string }

// groupBy returns the events that have a key, by that key.
func groupBy[Key comparable](events []order.Event, keyOf func(order.Event) (Key, bool)) map[Key][]order.Event {
	groups := map[Key][]order.Event{}
	for _, e := range events {
		if key, has := keyOf(e); has {
			groups[key] = append(groups[key], e)
		}
	}
	return groups
}

// winners returns the first event of each identity, in the given order.
func winners(
	events []order.Event, identity func(order.Event) string, compare func(a, b order.Event) int,
) (kept []order.Event) {
	for _, copies := range groupBy(events, func(e order.Event) (string, bool) { return identity(e), true }) {
		kept = append(kept, slices.MinFunc(copies, compare))
	}
	return kept
}

func where(events []order.Event, keep func(order.Event) bool) []order.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e order.Event) bool { return !keep(e) })
}

func preferring(a, b bool) int {
	return cmp.Compare(strconv.FormatBool(b), strconv.FormatBool(a))
}

func byTime(a, b order.Event) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(count.BuyerTieBreak(&a), count.BuyerTieBreak(&b)))
}

func compareSales(a, b order.Event) int {
	return cmp.Or(preferring(!a.IsLegacy, !b.IsLegacy), cmp.Compare(a.Payment, b.Payment), cmp.Compare(a.Time, b.Time),
		cmp.Compare(a.Units, b.Units))
}

func compareReturns(a, b order.Event) int {
	largest := 0
	if a.IsCumulative && b.IsCumulative {
		largest = cmp.Or(cmp.Compare(b.Units, a.Units), cmp.Compare(b.Amount, a.Amount))
	}
	return cmp.Or(preferring(!a.IsLegacy, !b.IsLegacy), preferring(a.IsCumulative, b.IsCumulative), largest,
		compareRefunds(a, b))
}

func compareRefunds(a, b order.Event) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Units, b.Units), cmp.Compare(b.Amount, a.Amount),
		cmp.Compare(a.Currency, b.Currency))
}

func totalUnits(e order.Event) (sum order.Units) {
	for _, item := range e.Items {
		sum += item.Units
	}
	return sum
}

func compareStates(a, b order.Event) int {
	return cmp.Or(cmp.Compare(b.Version, a.Version), preferring(!a.IsLegacy, !b.IsLegacy),
		preferring(a.Cancelled, b.Cancelled),
		cmp.Compare(a.Payment, b.Payment), cmp.Compare(a.Time, b.Time), cmp.Compare(totalUnits(a), totalUnits(b)))
}

func lineOf(e order.Event) string { return e.ProductID + "/" + cmp.Or(e.LineID, "0") }

// itemsOf returns the items of some states as sales, each once.
func itemsOf(states ...order.Event) (sales []order.Event) {
	for _, state := range states {
		for i, item := range state.Items {
			state.Item = item
			state.LineID = cmp.Or(item.LineID, strconv.Itoa(i))
			sales = append(sales, state)
		}
	}
	return winners(sales, lineOf, compareSales)
}

// salesOf returns the sales that stand among the events of one order.
func salesOf(events []order.Event) []order.Event {
	if states := where(events, func(e order.Event) bool { return e.Type == order.State && !e.IsRow }); len(states) > 0 {
		if state := slices.MinFunc(states, compareStates); !state.Cancelled {
			return itemsOf(state)
		}
		return nil
	}
	type export struct {
		rows    []order.Event
		first   order.Event
		version int64
	}
	var exports []export
	for _, rows := range groupBy(events, func(e order.Event) (string, bool) {
		return cmp.Or(e.EventID, fmt.Sprint(e.Version)), e.IsRow
	}) {
		newest := slices.MaxFunc(rows, func(a, b order.Event) int { return cmp.Compare(a.Version, b.Version) })
		exports = append(exports, export{rows: rows, first: slices.MinFunc(rows, byTime), version: newest.Version})
	}
	isReplaced := func(e order.Event, version int64) bool {
		return slices.ContainsFunc(exports, func(x export) bool {
			isAnotherShops := x.first.BuyerID != "" && e.BuyerID != "" && x.first.BuyerID != e.BuyerID &&
				x.first.Time != e.Time
			return x.version > version && !isAnotherShops
		})
	}
	plain := where(events, func(e order.Event) bool { return e.Type == order.Sale })
	sales := where(winners(plain, lineOf, compareSales), func(e order.Event) bool {
		isResent := e.IsLegacy && slices.ContainsFunc(plain, func(again order.Event) bool {
			return again.IsNumbered &&
				again.ProductID == e.ProductID
		})
		return !isResent && (e.Units < 0 || !isReplaced(e, -1))
	})
	for _, x := range exports {
		for _, sale := range itemsOf(x.rows...) {
			sale.BuyerID = x.first.BuyerID
			if !isReplaced(x.first, x.version) {
				sales = append(sales, sale)
			}
		}
	}
	return sales
}

// returnsOf returns the returns and partial cancels among the events of one order, each once.
// Those without a product are refunds on all of it.
func returnsOf(events []order.Event) (ofLines, ofOrder []order.Event) {
	var all []order.Event
	for _, e := range events {
		if e.Type == order.Return || e.Type == order.Cancel && e.HasUnits {
			e.Units = max(e.Units, -e.Units)
			e.Amount = max(e.Amount, -e.Amount)
			all = append(all, e)
		}
	}
	identity := func(e order.Event) string {
		if e.EventID == "" && e.Units == 0 {
			return fmt.Sprint(e.Type, e.Time, " money ", e.Amount)
		}
		return cmp.Or(e.EventID, fmt.Sprint(e.Type, e.Time, e.Units))
	}
	ofOrder = winners(where(all, func(e order.Event) bool { return e.ProductID == "" }), identity, compareRefunds)
	all = where(all, func(e order.Event) bool { return e.ProductID != "" })
	ofLines = where(winners(all, func(e order.Event) string {
		return lineOf(e) + "/" + identity(e)
	}, compareReturns), func(e order.Event) bool {
		return !e.IsLegacy || !slices.ContainsFunc(all, func(again order.Event) bool {
			return again.IsNumbered && again.ProductID == e.ProductID && again.Time == e.Time
		})
	})
	return ofLines, ofOrder
}

func isFlagged(events []order.Event, orderID, buyerID string) bool {
	flags := where(events, func(e order.Event) bool {
		return (e.Type == order.Flag || e.Type == order.Unflag) && e.OrderID == orderID && (orderID != "" ||
			e.BuyerID == buyerID)
	})
	slices.SortFunc(flags, func(a, b order.Event) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Type, b.Type))
	})
	return len(flags) > 0 && flags[0].Type == order.Flag
}

// moneyOf adds up some events' amounts in the board's currency. Those without a currency are in the given one.
func (m *Model) moneyOf(events []order.Event, usual string) *big.Rat {
	sum := new(big.Rat)
	for _, e := range events {
		rate := ratio(1, 1)
		if currency := cmp.Or(e.Currency, usual); currency != "" {
			rate = ratio(int64(m.Rules.Rates[currency]), 1e9)
		}
		sum = plus(sum, toMoney(times(ratio(int64(e.Amount), 10_000), rate)))
	}
	return sum
}

func unitsOf(events []order.Event) *big.Rat {
	var sum order.Units
	for _, e := range events {
		sum += e.Units
	}
	return ratio(int64(sum), 1000)
}

// less takes an amount off a positive value, never below zero.
func less(value, amount *big.Rat) *big.Rat {
	switch {
	case value.Sign() <= 0:
		return value
	case amount.Cmp(value) > 0:
		return new(big.Rat)
	}
	return minus(value, amount)
}

// leavesOut reports whether the newest version of an order, or all of it, has a trait that the board leaves out.
func (m *Model) leavesOut(events []order.Event) bool {
	versions := where(events, func(e order.Event) bool { return e.Type == order.State && !e.IsRow })
	if len(versions) == 0 {
		versions = where(events, func(e order.Event) bool { return e.IsRow })
	}
	newest := int64(0)
	if len(versions) > 0 {
		newest = slices.MinFunc(versions, compareStates).Version
	}
	return slices.ContainsFunc(events, func(e order.Event) bool {
		isLeftOut := func(trait string) bool { return slices.Contains(m.Rules.LeaveOut.Traits(), trait) }
		return (e.Version == 0 || e.Version == newest) && slices.ContainsFunc(slices.Collect(e.EachTrait()), isLeftOut)
	})
}

func (m *Model) counts(sale order.Event) bool {
	isPaidEnough := sale.Payment == order.Paid || sale.Payment == order.Due && !m.Rules.PaidOnly
	return isPaidEnough && (sale.Amount != 0 || !m.Rules.LeaveOut.FreeLines)
}

func (m *Model) netLines() (lines []netLine) {
	known := where(m.Events, func(e order.Event) bool { return e.Time <= m.At })
	orders := groupBy(known, func(e order.Event) (string, bool) { return e.OrderID, true })
	for _, id := range slices.Sorted(maps.Keys(orders)) {
		if id != "" && !isFlagged(orders[id], id, "") && !m.leavesOut(orders[id]) {
			lines = append(lines, m.netOrder(orders[id], orders[""])...)
		}
	}
	return lines
}

func (m *Model) netOrder(events, buyerFlags []order.Event) (lines []netLine) {
	returns, refunds := returnsOf(events)
	var refunded []*big.Rat
	total := new(big.Rat)
	for key, sales := range groupBy(salesOf(events), func(e order.Event) (purchaseKey, bool) {
		return purchaseKey{order: e.OrderID, product: e.ProductID}, m.counts(e)
	}) {
		first := slices.MinFunc(sales, byTime)
		isCancelled := slices.ContainsFunc(events, func(e order.Event) bool {
			return e.Type == order.Cancel && !e.HasUnits && (e.ProductID == "" || e.ProductID == key.product)
		})
		if isCancelled || isFlagged(buyerFlags, "", first.BuyerID) {
			continue
		}
		currency := slices.MaxFunc(sales, func(a, b order.Event) int {
			return cmp.Compare(a.Currency, b.Currency)
		}).Currency
		withAmount := where(returns, func(e order.Event) bool { return e.ProductID == key.product && e.Amount != 0 })
		withoutAmount := where(returns, func(e order.Event) bool { return e.ProductID == key.product && e.Amount == 0 })
		left := less(unitsOf(sales), unitsOf(withAmount))
		amount := less(m.moneyOf(sales, ""), m.moneyOf(withAmount, currency))
		units := less(left, unitsOf(withoutAmount))
		if left.Sign() > 0 {
			amount = toMoney(over(times(amount, units), left))
		}
		refund := m.moneyOf(refunds, currency)
		if amount.Sign() > 0 && refund.Sign() > 0 {
			total = plus(total, amount)
		}
		refunded = append(refunded, refund)
		lines = append(lines, netLine{
			order: key.order, product: key.product, buyer: cmp.Or(first.BuyerID, "order "+key.order), region: first.Region,
			bucket: int64(first.Time) / m.Rules.Bucket.Milliseconds(), units: units, amount: amount,
		})
	}
	for i := range lines {
		if lines[i].amount.Sign() > 0 && refunded[i].Sign() > 0 {
			lines[i].amount = toMoney(over(times(lines[i].amount, less(total, refunded[i])), total))
		}
	}
	return lines
}
