package rank

import (
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/parallel"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Standings is one view's products in rank order. Every category's list is a
// selection from it, so a product's position here orders it in all of them.
type Standings struct {
	View   count.View
	parts  *[intern.Parts]unitedPart
	ranked []Placed
}

// Placed repeats what the pass over the categories needs, so that the pass reads memory in order.
type Placed struct {
	Ref        intern.Ref
	Membership catalog.Membership
	Units      order.Units
}

// Standings unites the hand-overs' tallies for one view, and orders the products.
func (r *Request) Standings(view count.View, handovers ...*count.Handover) *Standings {
	s := &Standings{View: view, parts: r.unite(view, handovers)}
	keys := s.sorted()

	const batch = 1 << 16
	s.ranked = make([]Placed, len(keys))
	parallel.Each((len(keys)+batch-1)/batch, func(_ *struct{}, index int) {
		for position := index * batch; position < min((index+1)*batch, len(keys)); position++ {
			entry := s.entry(keys[position].ref)
			entry.position = uint32(position)
			s.ranked[position] = Placed{keys[position].ref, entry.membership, entry.Units}
		}
	})
	return s
}

// Len returns the number of ranked products.
func (s *Standings) Len() int { return len(s.ranked) }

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

// Census counts a view's products by what became of them.
type Census struct {
	ByReason [FewBuyers + 1]int
	// Unlisted counts the ranked products that the catalog lacks, and
	// TopUnlisted is the id of the best of them.
	Unlisted    int
	TopUnlisted string
}

// Census counts the products that have a net line in the view.
func (s *Standings) Census() (census Census) {
	best := uint32(len(s.ranked))
	s.each(func(ref intern.Ref, entry *Entry) {
		census.ByReason[entry.Reason]++
		if entry.Reason == Ranked && entry.Product == catalog.Unlisted {
			if census.Unlisted++; entry.position < best {
				best, census.TopUnlisted = entry.position, s.id(ref)
			}
		}
	})
	return census
}
