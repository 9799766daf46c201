package run

import (
	"sync"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// role says what a subset does to a list.
type role uint8

const (
	added role = iota
	removed
	// hidden rows leave a list, but still count for the window that it is taken from.
	hidden
)

// subset is some rows of one table, with what is derived of them.
type subset struct {
	table *table
	role  role
	// positions are sorted. They are nil for the added rows, which are all of the table's.
	positions []uint32

	lists    lazy[rank.CategoryLists]
	summary  lazy[summary]
	releases releaseCache
}

func (s *subset) len() int {
	if s.role == added {
		return len(s.table.keys)
	}
	return len(s.positions)
}

func (s *subset) at(i int) uint32 {
	if s.role == added {
		return uint32(i)
	}
	return s.positions[i]
}

// allPositions takes memory for the added rows.
func (s *subset) allPositions() []uint32 {
	if s.role != added {
		return s.positions
	}
	positions := make([]uint32, s.len())
	for i := range positions {
		positions[i] = uint32(i)
	}
	return positions
}

// summary is of all categories together. It takes a scan, and no memory.
type summary struct {
	rank.Volume
	// unlisted counts the products that the catalog lacks.
	unlisted int
}

func (s *subset) summarize() *summary {
	t := s.table
	sum := &summary{}
	for i := range s.len() {
		position := s.at(i)
		sum.Add(t.request.VolumeOf(order.Units(t.units.At(int(position)))))
		if listedAs(t.keys[position]) == catalog.Unlisted {
			sum.unlisted++
		}
	}
	return sum
}

// byCategory returns the positions in each category.
func (s *subset) byCategory() *rank.CategoryLists {
	return s.lists.get(func() *rank.CategoryLists {
		t := s.table
		products := make([]rank.RankedProduct, s.len())
		parallel.EachSpan(t.segment.runner(), len(products), func(start, end int) {
			for i := start; i < end; i++ {
				position := s.at(i)
				products[i].Membership = t.segment.catalog.Membership(listedAs(t.keys[position]))
				products[i].Units = order.Units(t.units.At(int(position)))
			}
		})
		lists := t.request.ListAll(products)
		if s.role == added {
			return &lists
		}
		for _, list := range lists.Lists {
			for i, place := range list.Positions {
				list.Positions[i] = s.positions[place]
			}
		}
		return &lists
	})
}

// runner lets work on a segment that no request can reach yet give way to reads.
func (s *segment) runner() parallel.Runner {
	if s.hasNoReaders.Load() {
		return parallel.EachInBackground
	}
	return parallel.Each[struct{}]
}

// releaseCache keeps a subset's new releases for as long as they stay the same.
type releaseCache struct {
	mutex sync.Mutex
	// candidates, if not nil, are the positions of the products that are new at the segment's time or after it.
	candidates []uint32
	// lists hold from one time until another.
	lists       *rank.CategoryLists
	from, until order.Time
}

// newReleases is byCategory for the products that are new at a time, which is not before the segment's.
func (s *subset) newReleases(at order.Time) *rank.CategoryLists {
	c := &s.releases
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.from <= at && at < c.until {
		return c.lists
	}
	t := s.table
	if c.candidates == nil {
		c.candidates = s.releaseCandidates()
	}
	selection := subset{table: t, role: removed}
	c.from = at
	c.until = order.MaxTime
	for _, position := range c.candidates {
		switch from, until, _ := t.request.NewSpan(t.keys[position]); {
		case at < from:
			c.until = min(c.until, from)
		case at < until:
			c.until = min(c.until, until)
			selection.positions = append(selection.positions, position)
		}
	}
	c.lists = selection.byCategory()
	return c.lists
}

func (s *subset) releaseCandidates() []uint32 {
	t := s.table
	positions := []uint32{}
	for i := range s.len() {
		if _, until, isKnown := t.request.NewSpan(listedAs(t.keys[s.at(i)])); isKnown && t.request.At < until {
			positions = append(positions, s.at(i))
		}
	}
	return positions
}
