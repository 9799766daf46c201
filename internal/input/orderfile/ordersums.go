package orderfile

import (
	"cmp"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// orderMoney has the keys of the headers under which an export gives money of a whole order.
type orderMoney struct {
	// refund is shared over the order's lines, by their amounts.
	refund string
	// An export without a discount column shows the discount in its total, and binds order_discount to that column.
	// The goods came to the total, with the credits that paid a part of it, and without charges such as shipping.
	total            string
	credits, charges []string
}

const sharedRefunds = "this export does not say which lines a partial refund was for, " +
	"so it lowers the revenue of them all"

// orderSums is what an order's rows say together.
type orderSums struct {
	// lines is the sum of the lines' amounts, and goods what was paid for them, where hasGoods is set.
	lines, goods, refund order.Money
	hasGoods             bool
	// hasReturns is set where a line says how many of its units came back. The refund is then taken to be for those.
	hasReturns bool
	// fields holds those of sharedFields, which may stand on one of the order's rows only.
	fields [len(sharedFields)]string
}

var sharedFields = [...]int{timeField, clockField, buyerField, regionField, currencyField, statusField, cancelledField}

// survey adds up each order first, since a spreadsheet may have sorted its rows apart. It is an export's survey.
func (m *orderMoney) survey(l *layout) {
	l.sums = map[string]*orderSums{}
	var r *rowReader
	l.table.Survey(func(rows *table.Rows) bool {
		if r == nil {
			r = newRowReader(l, &Options{}, Sink{}, rows)
		}
		r.fillRecord()
		id := r.record[orderField]
		if id == "" {
			return false
		}
		sums := l.sums[id]
		if sums == nil {
			sums = &orderSums{}
			l.sums[strings.Clone(id)] = sums
		}
		sums.addLine(r.lineAmount())
		sums.takeOrder(r, m)
		for i, field := range sharedFields {
			if sums.fields[i] == "" {
				sums.fields[i] = strings.Clone(r.record[field])
			}
		}
		return false
	})
}

func (s *orderSums) addLine(amount order.Money) { s.lines = min(s.lines+amount, order.MaxAmount) }

// takeOrder reads what a row says of its whole order.
func (s *orderSums) takeOrder(r *rowReader, m *orderMoney) {
	s.refund = max(s.refund, r.moneyUnder(m.refund))
	s.hasReturns = s.hasReturns || !saysNo(r.record[returnedField])
	total, _, err := r.values.Number(r.firstCell(m.total), order.MoneyPlaces)
	if err != nil {
		return
	}
	s.goods = size(total)
	s.hasGoods = true
	for _, key := range m.credits {
		s.goods += r.moneyUnder(key)
	}
	for _, key := range m.charges {
		s.goods -= r.moneyUnder(key)
	}
}

// paid returns what the lines came to after the discount that the order's total shows.
func (s *orderSums) paid() order.Money {
	if s.hasGoods {
		return min(max(s.goods, 0), s.lines)
	}
	return s.lines
}

// size returns money without its sign, and within the limit.
func size(money int64) order.Money {
	return order.Money(min(max(money, -money), int64(order.MaxAmount)))
}

// moneyUnder returns the size of the money under the first of some keys, or 0 where there is none.
func (r *rowReader) moneyUnder(keys string) order.Money { return r.moneyIn(r.firstCell(keys)) }

func (r *rowReader) moneyIn(text string) order.Money {
	money, _, err := r.values.Number(text, order.MoneyPlaces)
	if err != nil {
		return 0
	}
	return size(money)
}

// lineAmount returns the row's amount before the order's discount, even where the ranking does not need amounts.
// The main reading reports a number that is none.
func (r *rowReader) lineAmount() order.Money {
	if r.layout.amountColumn >= 0 {
		return r.moneyIn(r.rows.Cell(r.layout.amountColumn))
	}
	units, _, err := r.values.Number(r.record[unitsField], order.UnitsPlaces)
	if err != nil {
		return 0
	}
	price := r.moneyIn(r.rows.Cell(r.layout.priceColumn))
	return size(int64(platform.Total(price, order.Units(units))))
}

// prepareShare gives a row what only its order says. It is an export's prepare.
func prepareShare(r *rowReader) (*input.Remark, *input.Error) {
	r.sums = r.layout.sums[r.record[orderField]]
	if r.sums == nil {
		return nil, nil
	}
	for i, field := range sharedFields {
		r.record[field] = cmp.Or(r.record[field], r.sums.fields[i])
	}
	r.shareMoney(r.lineAmount())
	return nil, nil
}

// shareMoney gives the record of a line with an amount its order's discount, and its part of the order's refund.
func (r *rowReader) shareMoney(amount order.Money) {
	s := r.sums
	if r.layout.isGuessed(orderDiscountField) && s.hasGoods {
		r.record[orderDiscountField] = cell.Unambiguous((s.lines - s.paid()).String())
	}
	if s.refund == 0 || s.lines == 0 || s.hasReturns || r.layout.isNamed(refundedField) {
		return
	}
	refund := min(s.refund, s.lines)
	part, _ := decimal.Widen(int64(amount)).MulDiv(int64(refund), int64(s.lines)).Int64() // It only shrinks.
	r.record[refundedField] = cell.Unambiguous(order.Money(part).String())
}
