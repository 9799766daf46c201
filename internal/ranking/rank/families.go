package rank

import (
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Families returns which ids the request ranks as one product, for counting that needs to know.
func (r *Request) Families() *count.Families {
	return &count.Families{Catalog: r.Catalog, IsLeftOut: r.excludesVariant}
}

// Family is a ranked product with all the ids that it has been counted under.
type Family struct {
	ID      string
	Product catalog.Product
	ids     []string
}

// HeadOf returns the id that a counted one is ranked under, and tells the request's Members, which must not be nil.
func (r *Request) HeadOf(id string) string {
	head, _ := r.Catalog.Ranked(id)
	if head != id {
		r.Members.Add(head, id)
	}
	return head
}

// FamilyOf returns the family of an id that is ranked itself, as far as the request's Members know it.
func (r *Request) FamilyOf(head string) Family {
	return Family{
		ID:      head,
		Product: r.Catalog.Find(head, intern.HashOf(head)),
		ids:     r.Members.AppendMembers([]string{head}, head),
	}
}

// EntryFrom adds up and qualifies one product, as Standings does all of them. It also returns the product's buyers, in
// the memory of the given ones. The partial scores must be those of a count.Stack, and have been through count.RollUp.
func (r *Request) EntryFrom(
	family *Family, view count.View, partials []*count.PartialScores, buyers []uint64,
) (Entry, []uint64) {
	entry := Entry{Product: family.Product}
	enough := r.Board.BuyersToCount(view.Region)
	buyers = buyers[:0]
	for _, partial := range partials {
		parts := partial.Views[view]
		for _, id := range family.ids {
			hash := intern.HashOf(id)
			tallies := &parts[hash.Part()]
			number, found := tallies.Find(id, hash)
			if !found {
				continue
			}
			entry.Score = entry.Score.Add(tallies.Scores[number])
			entry.Units += tallies.Units[number]
			for _, buyer := range tallies.Buyers(number) {
				buyers = count.AddBuyer(buyers, buyer, enough)
			}
		}
	}
	entry.Buyers = uint16(len(buyers))
	entry.Reason = r.qualify(family.ID, &entry)
	return entry, buyers
}

// HasEnoughBuyers is Standings.HasEnoughBuyers for partial scores as EntryFrom takes them. It stops at the first
// products that have enough between them, so it is quick in a large region as in a small one.
func (r *Request) HasEnoughBuyers(view count.View, partials []*count.PartialScores) bool {
	if view.Region == "" {
		return true
	}
	var distinct, own []uint64
	for id := range count.IDs(view, partials...) {
		var entry Entry
		head, _ := r.Catalog.Ranked(id)
		entry, own = r.EntryFrom(new(r.FamilyOf(head)), view, partials, own)
		if entry.Reason != Ranked {
			continue
		}
		for _, buyer := range own {
			distinct = count.AddBuyer(distinct, buyer, board.MinRegionBuyers)
		}
		if len(distinct) == board.MinRegionBuyers {
			return true
		}
	}
	return false
}
