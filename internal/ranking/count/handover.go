package count

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/parallel"
	"github.com/brisk/brisk/internal/ranking/board"
)

// Handover is what a shard gives the ranker. It shares no memory with the shard.
type Handover struct {
	Views map[View]*[intern.Parts]Tallies
	// Unrated lists the currencies of counted lines that have no rate. On a
	// board with rates their amounts count as nothing; on one without, as they are.
	Unrated []string
	Stats   Stats
}

// Products returns a filter of the products that any view has, and about how many they are.
func (h *Handover) Products() (filter *intern.Filter, count int) {
	for _, parts := range h.Views {
		inView := 0
		for i := range parts {
			inView += parts[i].IDs.Len()
		}
		count = max(count, inView)
	}
	filter = intern.NewFilter(count)
	parallel.Each(intern.Parts, func(_ *struct{}, i int) {
		for _, parts := range h.Views {
			for number := range uint32(parts[i].IDs.Len()) {
				filter.Add(intern.HashOf(parts[i].IDs.At(number)))
			}
		}
	})
	return filter, count
}

// Tallies holds the products of one part that have net lines in a view. Nothing
// is qualified or cut yet, since the ranker may have to add some together.
type Tallies struct {
	IDs    intern.Strings
	Scores []Score
	Units  []order.Units
	// buyerEnds says where each product's buyers stop. It is empty unless the board asks for several.
	buyerEnds []uint32
	buyers    []uint64
}

// Buyers returns up to the board's MinBuyers of product i's buyer hashes.
func (t *Tallies) Buyers(i uint32) []uint64 {
	switch {
	case len(t.buyerEnds) == 0:
		return nil
	case i == 0:
		return t.buyers[:t.buyerEnds[0]]
	}
	return t.buyers[t.buyerEnds[i-1]:t.buyerEnds[i]]
}

// Stats counts the lines that had no effect, by reason.
type Stats struct {
	// Repeats are copies of an event, and Conflicts are copies that disagree and lost.
	Repeats, Conflicts int64
	// AfterCut are later than the time of the ranking.
	AfterCut int64
	// Unmatched are returns and cancels of a product that their order did not buy.
	Unmatched int64
	// StrayCancels name a whole order of which this shard has no line.
	StrayCancels int64
}

func (s *Stats) add(other Stats) {
	s.Repeats += other.Repeats
	s.Conflicts += other.Conflicts
	s.AfterCut += other.AfterCut
	s.Unmatched += other.Unmatched
}

// counter holds one goroutine's buffers.
type counter struct {
	walker
	net    []netLine
	sorter hashSorter[netLine]
	total  total
}

// Count nets the events up to the given time once, and tallies them for each view.
func (s *Shard) Count(rules *board.Board, at order.Time, views []View) *Handover {
	p := s.newPlan(rules, at, views)
	tallies := make([][intern.Parts]Tallies, len(views))
	result := &Handover{Views: map[View]*[intern.Parts]Tallies{}, Stats: Stats{Conflicts: p.conflicts}}
	for i, view := range views {
		result.Views[view] = &tallies[i]
	}

	var mutex sync.Mutex
	var met currencySet
	parallel.Each(len(s.parts), func(c *counter, index int) {
		part := &s.parts[index]
		n := netter{plan: p, stats: part.dropped}
		if part.numberProducts(); len(tallies) > 0 {
			tallies[0][index].reserve(&part.products)
		}
		c.products(part, func(product uint32, lines []line) {
			net := c.netProduct(&n, lines, nil)
			for i := range p.frames {
				if p.total(&p.frames[i], net, &c.total, nil); c.total.active {
					tallies[i][index].add(part.products.At(product), &c.total, rules.MinBuyers > 1)
				}
			}
		})
		mutex.Lock()
		defer mutex.Unlock()
		result.Stats.add(n.stats)
		met.merge(&n.met)
	})

	for i := range p.cancelsMet {
		if !p.cancelsMet[i].Load() {
			result.Stats.StrayCancels++
		}
	}
	for code, currency := range s.currencies.names {
		if currency != "" && met.has(uint8(code)) && rules.Rates[currency] == 0 {
			result.Unrated = append(result.Unrated, currency)
		}
	}
	slices.Sort(result.Unrated)
	return result
}

// netProduct nets one product's lines into the order that plan.total needs. It
// tells observe, if not nil, of each order, even one that comes to nothing.
func (c *counter) netProduct(n *netter, lines []line, observe func(*netLine, Losses)) []netLine {
	net := sized(c.net, len(lines))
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

func (t *Tallies) reserve(products *intern.Table) {
	t.IDs.Reserve(products.Len(), products.Size())
	t.Scores, t.Units = make([]Score, 0, products.Len()), make([]order.Units, 0, products.Len())
}

func (t *Tallies) add(id string, total *total, withBuyers bool) {
	t.IDs.Append(id)
	t.Scores, t.Units = append(t.Scores, total.score), append(t.Units, total.units)
	if withBuyers {
		t.buyers = append(intern.Room(t.buyers, len(total.buyers)), total.buyers...)
		t.buyerEnds = append(intern.Room(t.buyerEnds, 1), uint32(len(t.buyers)))
	}
}
