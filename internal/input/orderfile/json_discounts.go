package orderfile

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
)

// eventDiscounts are the discounts that a JSON event has beside its items, as a record holds them.
type eventDiscounts struct {
	// whole is on the order by its name, while sum may only add up the items' own.
	whole, sum string
}

// orderDiscount returns the money that is still to be taken off the current event's items.
func (r *objectReader) orderDiscount(shared *record) (order.Money, *input.Error) {
	// An item's own amount is what was paid for it, so only a mapped field can lower it.
	hasAmounts := slices.ContainsFunc(r.items, func(item record) bool { return item[amountField] != "" })
	hasDiscounts := slices.ContainsFunc(r.items, func(item record) bool {
		return !isBlank(item[discountField]) && !isZero(item[discountField])
	})
	switch {
	case shared[orderDiscountField] != "" || hasAmounts:
	case hasDiscounts:
		shared[orderDiscountField] = r.discounts.whole
	default:
		shared[orderDiscountField] = cmp.Or(r.discounts.sum, r.discounts.whole)
	}
	return r.orderDiscountOf(shared)
}

// takeDiscountOffSales shares the current event's discount over the sales that it has made.
func (r *objectReader) takeDiscountOffSales(shared *record) *input.Error {
	if !r.mayHaveDiscount(shared) {
		return nil
	}
	var amounts []*order.Money
	for i := range r.parsed {
		if event := &r.parsed[i].event; event.Type == order.Sale {
			amounts = append(amounts, &event.Amount)
		}
	}
	return r.shareDiscount(shared, amounts)
}

// takeDiscountOffItems shares the current event's discount over the items of an order's state.
func (r *objectReader) takeDiscountOffItems(shared *record, items []order.Item) *input.Error {
	if !r.mayHaveDiscount(shared) {
		return nil
	}
	var amounts []*order.Money
	for i := range items {
		amounts = append(amounts, &items[i].Amount)
	}
	return r.shareDiscount(shared, amounts)
}

func (r *objectReader) mayHaveDiscount(shared *record) bool {
	return shared[orderDiscountField] != "" || r.discounts != eventDiscounts{}
}

func (r *objectReader) shareDiscount(shared *record, amounts []*order.Money) *input.Error {
	discount, fault := r.orderDiscount(shared)
	if fault != nil {
		return fault
	}
	sums := orderDiscount{discount: discount}
	for _, amount := range amounts {
		sums.lines = min(sums.lines+max(*amount, 0), order.MaxAmount)
	}
	for _, amount := range amounts {
		*amount = sums.lower(*amount)
	}
	return nil
}
