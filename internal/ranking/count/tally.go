package count

import (
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/ranking/board"
)

// counter holds one goroutine's buffers.
type counter struct {
	walker
	net    []netLine
	sorter hashSorter[netLine]
	total  total
	// deferred has the net lines of the last product that are left to RollUp, and deferredBuyers their buyers.
	deferred       []orderLine
	deferredBuyers hashSet
	// inRegion holds a product's net lines by region code, and regions the codes that have some.
	inRegion [][]netLine
	regions  []uint16
}

// scope says how much of a ranked product some lines are.
type scope uint8

const (
	// oneID is all the lines of a product that has no other id.
	oneID scope = iota
	// wholeFamily is the lines of all of a product's ids, each id with its own number in line.product.
	wholeFamily
	// partOfFamily is the lines of one id of a product whose other ids may lie on other shards.
	partOfFamily
)

// tally nets one product's lines, and calls add for each view that sees any.
// It leaves in c.deferred those that it cannot add up.
func (c *counter) tally(n *netter, lines []line, of scope, add func(view int, t *total)) {
	c.tallyNet(n.plan, c.netProduct(n, lines, of, nil), add)
}

func (c *counter) tallyNet(p *plan, net []netLine, add func(view int, t *total)) {
	c.tallyFrames(p, p.global, net, add)
	if len(p.regional) == 0 {
		return
	}
	c.inRegion = append(c.inRegion, make([][]netLine, max(len(p.regional)-len(c.inRegion), 0))...)
	for i := range net {
		if region := net[i].region; len(p.framesOf(region)) > 0 {
			if len(c.inRegion[region]) == 0 {
				c.regions = append(c.regions, region)
			}
			c.inRegion[region] = append(c.inRegion[region], net[i])
		}
	}
	for _, region := range c.regions {
		c.tallyFrames(p, p.regional[region], c.inRegion[region], add)
		c.inRegion[region] = c.inRegion[region][:0]
	}
	c.regions = c.regions[:0]
}

func (c *counter) tallyFrames(p *plan, frames []int, net []netLine, add func(view int, t *total)) {
	for _, i := range frames {
		p.total(&p.frames[i], net, &c.total, nil)
		if c.total.active {
			add(i, &c.total)
		}
	}
}

// netProduct nets one product's lines into the order that plan.total needs, but for those that it leaves in c.deferred.
// It tells observe, if not nil, of each order that a view sees, even one that comes to nothing.
func (c *counter) netProduct(n *netter, lines []line, of scope, observe func(netLine, Losses)) []netLine {
	c.net = intern.Sized(c.net, len(lines))
	c.deferred = c.deferred[:0]
	net := c.net
	kept := 0
	// An order counts once, at its first line, even where that line is before every window.
	matchesOrders := of != oneID && n.rules.Metric == board.Orders
	defersAll := of == partOfFamily || matchesOrders
	for len(lines) > 0 {
		if !defersAll && n.isLoneSale(lines) {
			if n.netLoneSale(&lines[0], &net[kept]) {
				kept++
			}
			lines = lines[1:]
			continue
		}
		var first []line
		var netted orderLine
		var lost Losses
		first, lines = firstPurchase(lines)
		if !n.net(first, &netted, &lost) {
			continue
		}
		isSeen := n.sees(&netted.netLine)
		if observe != nil && isSeen {
			observe(netted.netLine, lost)
		}
		switch {
		case netted.isEmpty():
		case netted.sharesRefund() || matchesOrders || defersAll && isSeen:
			c.deferred = append(c.deferred, netted)
		case isSeen:
			net[kept] = netted.netLine
			kept++
		}
	}
	net = net[:kept]
	switch {
	case len(c.deferred) == 0:
	case matchesOrders && of == wholeFamily:
		net = appendNetLines(net, markRepeatedOrders(c.deferred))
		c.deferred = c.deferred[:0]
	case n.rules.BuyerCap > 0:
		net = c.deferBuyers(net)
	}
	return c.inCapOrder(n.plan, net)
}

// deferBuyers moves the other lines of the deferred lines' buyers to those, since a cap needs a buyer's lines together.
func (c *counter) deferBuyers(net []netLine) []netLine {
	if len(net) == 0 {
		return net
	}
	c.deferredBuyers.reset(nil)
	for i := range c.deferred {
		c.deferredBuyers.add(c.deferred[i].buyer)
	}
	c.deferredBuyers.build()
	for _, l := range net {
		if c.deferredBuyers.has(l.buyer) {
			c.deferred = append(c.deferred, orderLine{netLine: l})
		}
	}
	return slices.DeleteFunc(net, func(l netLine) bool { return c.deferredBuyers.has(l.buyer) })
}

// inCapOrder sorts net lines by buyer and bucket, if the board has a cap.
func (c *counter) inCapOrder(p *plan, net []netLine) []netLine {
	if p.rules.BuyerCap == 0 || len(net) < 2 {
		return net
	}
	return c.sorter.sort(net, func(l *netLine) uint64 { return l.buyer }, compareBuyerBuckets)
}
