package rank

import (
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Standings is one view's products in rank order. Every category's list is a
// selection from it, so a product's position here orders it in all of them.
type Standings struct {
	View   count.View
	parts  [intern.Parts]mergedPart
	length int
	// hasEnoughBuyers is set for all regions, and for one region with board.MinRegionBuyers.
	hasEnoughBuyers bool
	// ranked is nil for the standings of a Workspace.
	ranked []RankedProduct
}

// RankedProduct repeats what the pass over the categories needs, so that the pass reads memory in order.
type RankedProduct struct {
	Ref        intern.Ref
	Membership catalog.Membership
	Units      order.Units
}

// Standings unites the partial scores' tallies for one view, and orders the products.
func (r *Request) Standings(view count.View, partials ...*count.PartialScores) *Standings {
	s := &Standings{}
	r.merge(s, view, partials)
	keys := s.sorted(&sortBuffers{})
	s.ranked = make([]RankedProduct, len(keys))
	s.setPositions(keys)
	return s
}

// Workspace ranks one view after another in the same memory, since garbage
// collections hold up a server's reads. The zero value is ready.
type Workspace struct {
	main, other Standings
	buffer      sortBuffers
}

// Standings are good until the next call, and those of a main view until the next main view.
func (w *Workspace) Standings(r *Request, view count.View, partials []*count.PartialScores) *Standings {
	s := &w.other
	if view == r.MainView(view.Region) {
		s = &w.main
	}
	r.merge(s, view, partials)
	s.setPositions(s.sorted(&w.buffer))
	return s
}

// HasEnoughBuyers reports whether so many people have bought in the view that its lists tell nothing of one of them.
func (s *Standings) HasEnoughBuyers() bool { return s.hasEnoughBuyers }

// setPositions tells each entry its position among the sorted keys.
func (s *Standings) setPositions(keys []sortKey) {
	s.length = len(keys)
	parallel.EachSpan(parallel.EachInBackground, len(keys), func(start, end int) {
		for position := start; position < end; position++ {
			entry := s.entry(keys[position].ref)
			entry.position = uint32(position)
			if s.ranked != nil {
				s.ranked[position] = RankedProduct{Ref: keys[position].ref, Membership: entry.membership, Units: entry.Units}
			}
		}
	})
}

// Len returns the number of ranked products.
func (s *Standings) Len() int { return s.length }

// EachIn visits the ranked products of one part, each with its position.
func (s *Standings) EachIn(part int, visit func(id string, entry *Entry, position uint32)) {
	p := &s.parts[part]
	for number := range p.entries {
		if entry := &p.entries[number]; entry.Reason == Ranked {
			visit(p.ids.At(uint32(number)), entry, entry.position)
		}
	}
}

func (s *Standings) each(visit func(intern.Ref, *Entry)) {
	for part := range s.parts {
		for number := range s.parts[part].entries {
			visit(intern.RefOf(uint8(part), uint32(number)), &s.parts[part].entries[number])
		}
	}
}

func (s *Standings) entry(ref intern.Ref) *Entry { return &s.parts[ref.Part()].entries[ref.Number()] }
func (s *Standings) id(ref intern.Ref) string    { return s.parts[ref.Part()].ids.At(ref.Number()) }

// Find returns a product's entry, ranked or not, or nil if it has no net line in the view.
func (s *Standings) Find(id string) *Entry {
	hash := intern.HashOf(id)
	number, found := s.parts[hash.Part()].ids.Find(id, hash)
	if !found {
		return nil
	}
	return s.entry(intern.RefOf(hash.Part(), number))
}

// Breakdown counts a view's products by what became of them.
type Breakdown struct {
	ByReason [FewBuyers + 1]int
	// Unlisted counts the ranked products that the catalog lacks, and
	// TopUnlisted is the id of the best of them.
	Unlisted    int
	TopUnlisted string
}

// Breakdown counts the products that have a net line in the view.
func (s *Standings) Breakdown() (breakdown Breakdown) {
	best := uint32(s.length)
	s.each(func(ref intern.Ref, entry *Entry) {
		breakdown.ByReason[entry.Reason]++
		if entry.Reason == Ranked && entry.Product == catalog.Unlisted {
			breakdown.Unlisted++
			if entry.position < best {
				best = entry.position
				breakdown.TopUnlisted = s.id(ref)
			}
		}
	})
	return breakdown
}
