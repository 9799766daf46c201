package count

import "github.com/brisk/brisk/internal/intern"

// counter holds one goroutine's buffers.
type counter struct {
	walker
	net    []netLine
	sorter hashSorter[netLine]
	total  total
	// inRegion holds a product's net lines by region code, and regions the codes that have some.
	inRegion [][]netLine
	regions  []uint16
}

// tally nets one product's lines, and calls add for each view that sees any.
func (c *counter) tally(n *netter, lines []line, add func(view int, t *total)) {
	net := c.netProduct(n, lines, nil)
	c.tallyFrames(n.plan, n.global, net, add)
	if len(n.regional) == 0 {
		return
	}
	c.inRegion = append(c.inRegion, make([][]netLine, max(len(n.regional)-len(c.inRegion), 0))...)
	for i := range net {
		if region := net[i].region; len(n.framesOf(region)) > 0 {
			if len(c.inRegion[region]) == 0 {
				c.regions = append(c.regions, region)
			}
			c.inRegion[region] = append(c.inRegion[region], net[i])
		}
	}
	for _, region := range c.regions {
		c.tallyFrames(n.plan, n.regional[region], c.inRegion[region], add)
		c.inRegion[region] = c.inRegion[region][:0]
	}
	c.regions = c.regions[:0]
}

func (c *counter) tallyFrames(p *plan, frames []int, net []netLine, add func(view int, t *total)) {
	for _, i := range frames {
		if p.total(&p.frames[i], net, &c.total, nil); c.total.active {
			add(i, &c.total)
		}
	}
}

// netProduct nets one product's lines into the order that plan.total needs. It
// tells observe, if not nil, of each order, even one that comes to nothing.
func (c *counter) netProduct(n *netter, lines []line, observe func(*netLine, Losses)) []netLine {
	net := intern.Sized(c.net, len(lines))
	if cap(net) > cap(c.net) {
		c.net = net
	}
	kept := 0
	var lost Losses
	for len(lines) > 0 {
		if observe == nil && n.isLoneSale(lines) {
			if n.netLoneSale(&lines[0], &net[kept]) {
				kept++
			}
			lines = lines[1:]
			continue
		}
		var sold bool
		if lines, sold = n.next(lines, &net[kept], &lost); !sold {
			continue
		}
		if observe != nil {
			observe(&net[kept], lost)
		}
		if !net[kept].isEmpty() {
			kept++
		}
	}
	if n.rules.BuyerCap == 0 || kept < 2 {
		return net[:kept]
	}
	return c.sorter.sort(net[:kept], func(l *netLine) uint64 { return l.buyer }, compareBuyerBuckets)
}
