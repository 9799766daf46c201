package count

import (
	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// netLine is what one order has bought of one product id, after all that takes it back.
type netLine struct {
	buyer uint64
	units order.Units
	// amount is in the board's currency. It is 0 unless the board ranks by revenue.
	amount decimal.Wide
	bucket int32
	region uint16
	// repeatsOrder is set where another variant's line already counts the order.
	repeatsOrder bool
}

func (l *netLine) isEmpty() bool { return l.units == 0 && l.amount == decimal.Wide{} }

// Losses says where the sold units went that do not count.
type Losses struct {
	Returned, Cancelled, Flagged order.Units
}

// netter nets orders under one plan, and keeps one goroutine's findings and buffers.
type netter struct {
	*plan
	stats Stats
	// seen has a bit for each currency of the counted lines.
	seen currencySet

	// orderFacts is the summary of the current order. It may lie in orderScratch.
	orderFacts                 *factSummary
	orderScratch, buyerScratch factSummary
	purchase                   purchase
}

// purchase collects the lines that count among one order's lines of one product id.
type purchase struct {
	sales, returns []*line
	// earliest is the sale that gives the net line its time and region, and buyer is its buyer.
	earliest *line
	buyer    uint64
	// currency is the one that a refund is in if it names none.
	currency uint8
	// isVoid is set by a cancel of the whole product, and hasUncounted by a sale that is unpaid, replaced or left out.
	isVoid, hasUncounted bool
	reversals            int64
	// currencies are those that netting has converted.
	currencies currencySet
}

// firstPurchase splits off the lines of the first order and product id.
func firstPurchase(lines []line) (first, rest []line) {
	end := 1
	for end < len(lines) && lines[end].order == lines[0].order && lines[end].product == lines[0].product {
		end++
	}
	return lines[:end], lines[end:]
}

// net nets one order's lines of one product id. It returns false if none of them is a sale that counts.
func (n *netter) net(lines []line, net *orderLine, lost *Losses) bool {
	id := lines[0].order
	n.orderFacts = n.summaryOn(id, &n.orderScratch)
	p := n.collect(lines)
	if p.earliest == nil {
		if !n.orderFacts.restated && len(n.orderFacts.revisions) == 0 && !p.hasUncounted {
			n.stats.Unmatched += p.reversals
		}
		return false
	}

	*net = orderLine{order: id}
	*lost = Losses{}
	net.bucket = n.bucketOf(p.earliest.time())
	net.region = p.earliest.region()
	net.buyer = p.buyer
	for _, sale := range p.sales {
		net.units += order.Units(sale.units)
		net.amount = net.amount.Add(n.convert(sale.amount, sale.currency()))
	}
	switch {
	case n.orderFacts.cancelled || p.isVoid:
		lost.Cancelled = net.units
		net.units = 0
		net.amount = decimal.Wide{}
	case n.orderFacts.flagged || n.isFlagged(net.buyer):
		lost.Flagged = net.units
		net.units = 0
		net.amount = decimal.Wide{}
	default:
		lost.Returned = n.applyReturns(&net.netLine)
		net.orderRefund = n.orderRefund()
	}
	if net.buyer == noBuyer {
		net.buyer = id
	}
	if n.rules.Metric == board.Revenue && !net.isEmpty() && n.sees(&net.netLine) {
		n.seen.merge(&p.currencies)
	}
	return true
}

func (n *netter) isFlagged(buyer uint64) bool {
	return n.facts.mayFlag(buyer) && n.summaryOn(buyer, &n.buyerScratch).isFlaggedBuyer
}

// collect takes each event once, and leaves out those that are after the cut, replaced or unpaid.
func (n *netter) collect(lines []line) *purchase {
	p := &n.purchase
	*p = purchase{sales: p.sales[:0], returns: p.returns[:0]}
	resent := resentIn(lines, n.at)
	for len(lines) > 0 {
		var l *line
		l, lines = n.firstEvent(lines, &n.stats)
		switch kind := l.kind(); {
		case l.time() > n.at:
			n.stats.AfterCut++
		case resent.replaces(l):
		case kind == returnLine:
			p.returns = append(p.returns, l)
			p.reversals++
		case kind == voidLine:
			p.isVoid = true
			p.reversals++
		default:
			n.collectSale(l)
		}
	}
	return p
}

func (n *netter) collectSale(sale *line) {
	p := &n.purchase
	buyer, counts := n.orderFacts.buyerOf(sale)
	if !counts || n.orderFacts.isLeftOut || !n.accepts(sale.payment()) || n.leavesOutAsFree(sale) {
		p.hasUncounted = true
		return
	}
	p.sales = append(p.sales, sale)
	if p.earliest == nil || n.compareOrigins(sale, buyer, p.earliest, p.buyer) < 0 {
		p.earliest = sale
		p.buyer = buyer
	}
	if n.currencies[sale.currency()] > n.currencies[p.currency] {
		p.currency = sale.currency()
	}
}

// accepts reports whether the board counts a sale with such a payment.
func (p *plan) accepts(payment order.Payment) bool {
	return payment == order.Paid || payment == order.Due && !p.rules.PaidOnly
}

func (p *plan) leavesOutAsFree(sale *line) bool {
	return p.rules.LeaveOut.FreeLines && sale.amount == 0
}

// convert returns an amount in the board's currency, or 0 if the board does not rank by revenue.
func (n *netter) convert(amount order.Money, currency uint8) decimal.Wide {
	if n.rules.Metric != board.Revenue {
		return decimal.Wide{}
	}
	n.purchase.currencies.add(currency)
	return decimal.Widen(int64(amount)).MulDiv(int64(n.rates[currency]), int64(board.Par))
}

func (n *netter) convertRefund(amount order.Money, currency uint8) decimal.Wide {
	if currency == 0 {
		currency = n.purchase.currency
	}
	return n.convert(amount, currency)
}

// applyReturns takes the purchase's returns off its net line, and returns the units that it took.
// Those with an amount come first. The others then take their units' share of the money that is left.
func (n *netter) applyReturns(net *netLine) order.Units {
	var withAmount, withoutAmount order.Units
	var refunded decimal.Wide
	for _, reversal := range n.purchase.returns {
		if reversal.amount == 0 {
			withoutAmount += order.Units(reversal.units)
			continue
		}
		withAmount += order.Units(reversal.units)
		refunded = refunded.Add(n.convertRefund(reversal.amount, reversal.currency()))
	}
	if net.amount.IsPositive() {
		net.amount = net.amount.Sub(decimal.Min(refunded, net.amount))
	}
	sold := net.units
	if sold <= 0 {
		return 0
	}
	left := max(sold-withAmount, 0)
	net.units = max(left-withoutAmount, 0)
	if net.units < left {
		net.amount = net.amount.MulDiv(int64(net.units), int64(left))
	}
	return sold - net.units
}

// orderRefund returns the money that was given back on the purchase's whole order.
func (n *netter) orderRefund() decimal.Wide {
	sums := n.orderFacts.refundSums
	if sums == nil {
		return n.addUpRefunds()
	}
	// Of the purchase only its currency matters, which is that of a refund that names none.
	p := &n.purchase
	kept, found := sums.Load(p.currency)
	if !found {
		alone := netter{plan: n.plan, orderFacts: n.orderFacts, purchase: purchase{currency: p.currency}}
		amount := alone.addUpRefunds()
		kept, _ = sums.LoadOrStore(p.currency, &refundSum{amount: amount, currencies: alone.purchase.currencies})
	}
	sum := kept.(*refundSum)
	p.currencies.merge(&sum.currencies)
	return sum.amount
}

func (n *netter) addUpRefunds() (sum decimal.Wide) {
	refunds := n.orderFacts.refunds
	for i := range refunds {
		isCopy := i > 0 && refunds[i].digest == refunds[i-1].digest
		if amount, currency := refunds[i].refund(); !isCopy && amount != 0 {
			sum = sum.Add(n.convertRefund(amount, currency))
		}
	}
	return sum
}

// isLoneSale reports whether the first order in lines is what nearly all are:
// one paid sale, which needs no netting.
func (n *netter) isLoneSale(lines []line) bool {
	l := &lines[0]
	return (len(lines) == 1 || lines[1].order != l.order) && l.kind() == saleLine && l.time() <= n.at &&
		l.payment() == order.Paid && !n.leavesOutAsFree(l) &&
		(n.isSimple || n.rules.Metric != board.Revenue && !n.facts.mayHave(l.order) && !n.facts.mayFlag(l.buyer))
}

// netLoneSale is net for a lone sale. It reports whether the line counts.
func (n *netter) netLoneSale(l *line, net *netLine) bool {
	net.buyer = l.buyer
	net.units = order.Units(l.units)
	net.amount = decimal.Wide{}
	net.bucket = n.bucketOf(l.time())
	net.region = l.region()
	net.repeatsOrder = false
	if l.buyer == noBuyer {
		net.buyer = l.order
	}
	return l.units != 0
}

type currencySet [(MaxCurrencies + 1) / 64]uint64

func (c *currencySet) add(code uint8)      { c[code/64] |= 1 << (code % 64) }
func (c *currencySet) has(code uint8) bool { return c[code/64]&(1<<(code%64)) != 0 }

func (c *currencySet) merge(other *currencySet) {
	for i := range c {
		c[i] |= other[i]
	}
}
