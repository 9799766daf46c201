package rank

import (
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Entry is one product's totals in a view, its variants included.
type Entry struct {
	Score   count.Score
	Units   order.Units
	Product catalog.Product
	// position is the product's rank among all, from 0, if it is ranked.
	position   uint32
	membership catalog.Membership
	// Buyers counts distinct buyers up to the board's BuyersToCount.
	Buyers uint16
	Reason Reason
}

// Reason is the rule that keeps a product out of the lists.
type Reason uint8

// The reasons, in the order they are tested.
const (
	Ranked Reason = iota
	Excluded
	Hidden
	OutOfStock
	NoUnits
	NegativeScore
	FewBuyers
)

// Code returns the name that programs know a reason by. That of Ranked is empty.
func (r Reason) Code() string {
	return [...]string{
		Excluded:      "excluded",
		Hidden:        "hidden",
		OutOfStock:    "out_of_stock",
		NoUnits:       "no_units",
		NegativeScore: "negative_score",
		FewBuyers:     "few_buyers",
	}[r]
}

// mergedPart holds the products whose hash falls to one part, with the
// shards' and the variants' tallies added up.
type mergedPart struct {
	ids     intern.Table
	entries []Entry
	// buyers holds each entry's set of buyers until the entries are qualified.
	buyers [][]uint64
	// enough is the size at which such a set stops growing.
	enough int
}

// variantTally is a variant's tally on its way to the part of its family's head.
type variantTally struct {
	head    catalog.Product
	number  uint32
	tallies *count.Tallies
}

func (v *variantTally) headID(c *catalog.Catalog) string {
	if v.head == catalog.Unlisted {
		return order.LabelOf(v.tallies.IDs.At(v.number))
	}
	return c.ID(v.head)
}

// merge adds up a view's tallies by product and by family, and qualifies the sums.
func (r *Request) merge(s *Standings, view count.View, partials []*count.PartialScores) {
	s.View = view
	merged := &s.parts
	var variants [intern.Parts][]variantTally
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, index int) {
		merged[index].reset(r, view, index, partials)
		for _, partial := range partials {
			tallies := &partial.Views[view][index]
			r.Catalog.Prefetch(uint8(index), tallies.IDs.Len())
			variants[index] = r.mergeTallies(&merged[index], tallies, variants[index])
		}
	})

	var byHead [intern.Parts][]variantTally
	for index := range variants {
		for _, variant := range variants[index] {
			part := variant.head.Part()
			if variant.head == catalog.Unlisted {
				part = intern.HashOf(variant.headID(r.Catalog)).Part()
			}
			byHead[part] = append(byHead[part], variant)
		}
	}
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, index int) {
		part := &merged[index]
		for _, variant := range byHead[index] {
			id := variant.headID(r.Catalog)
			part.add(r, id, intern.HashOf(id), variant.head, variant.tallies, variant.number)
			if r.Members != nil {
				r.Members.Add(id, variant.tallies.IDs.At(variant.number))
			}
		}
		for number := range part.entries {
			entry := &part.entries[number]
			entry.Reason = r.qualify(part.ids.At(uint32(number)), entry)
		}
	})
	s.hasEnoughBuyers = view.Region == "" || hasBuyers(merged, board.MinRegionBuyers)
	for index := range merged {
		// The sets lie in the partial scores, which must not be kept. The room is, for the next view.
		clear(merged[index].buyers)
		merged[index].buyers = merged[index].buyers[:0]
	}
}

// hasBuyers reports whether the ranked products have so many distinct buyers between them. The answer is exact
// if each product's buyers were counted up to that number, and otherwise errs only towards false.
func hasBuyers(parts *[intern.Parts]mergedPart, enough int) bool {
	var distinct []uint64
	for index := range parts {
		part := &parts[index]
		for number, buyers := range part.buyers {
			if part.entries[number].Reason != Ranked {
				continue
			}
			for _, buyer := range buyers {
				distinct = count.AddBuyer(distinct, buyer, enough)
			}
			if len(distinct) == enough {
				return true
			}
		}
	}
	return false
}

// reset leaves the part with room for a view's tallies.
func (p *mergedPart) reset(r *Request, view count.View, index int, partials []*count.PartialScores) {
	ids, size := 0, 0
	for _, partial := range partials {
		tallies := &partial.Views[view][index]
		ids += tallies.IDs.Len()
		size += tallies.IDs.Size()
	}
	p.ids.Reset(ids, size)
	p.entries = intern.Sized(p.entries, ids)[:0]
	p.enough = r.Board.BuyersToCount(view.Region)
	if p.enough > 0 {
		p.buyers = slices.Grow(p.buyers, ids)
	}
}

// mergeTallies adds tallies to their own part, except those of variants, which it appends.
func (r *Request) mergeTallies(part *mergedPart, tallies *count.Tallies, variants []variantTally) []variantTally {
	for number := range uint32(tallies.IDs.Len()) {
		id := tallies.IDs.At(number)
		hash := intern.HashOf(id)
		product := r.Catalog.Find(id, hash)
		head := r.Catalog.Family(product)
		isLineKey := false
		if product == catalog.Unlisted {
			isLineKey = order.IsLineKey(id)
			if isLineKey || r.Catalog.HasAliases() {
				head = r.Catalog.Family(r.Catalog.Resolve(id))
			}
		}
		if head == product && !isLineKey {
			part.add(r, id, hash, product, tallies, number)
		} else if !r.excludesVariant(id, head) {
			variants = append(variants, variantTally{head: head, number: number, tallies: tallies})
		}
	}
	return variants
}

// excludesVariant leaves a line that is ranked under its own label to be reported as excluded.
func (r *Request) excludesVariant(id string, head catalog.Product) bool {
	return len(r.Exclude) > 0 && head != catalog.Unlisted && r.Exclude[order.LabelOf(id)] &&
		r.Catalog.ID(head) != order.LabelOf(id)
}

func (p *mergedPart) add(
	r *Request, id string, hash intern.Hash, product catalog.Product, tallies *count.Tallies, from uint32,
) {
	number, added := p.ids.Add(id, hash)
	if added {
		p.entries = append(p.entries, Entry{Product: product, membership: r.Catalog.Membership(product)})
	}
	entry := &p.entries[number]
	entry.Score = entry.Score.Add(tallies.Scores[from])
	entry.Units += tallies.Units[from]

	enough := p.enough
	more := tallies.Buyers(from)
	if len(more) == 0 || int(entry.Buyers) >= enough {
		return
	}
	buyers := more
	if entry.Buyers > 0 {
		buyers = slices.Clone(p.buyers[number])
		for _, buyer := range more {
			buyers = count.AddBuyer(buyers, buyer, enough)
		}
	}
	p.buyers = intern.Room(p.buyers, len(p.entries)-len(p.buyers))[:len(p.entries)]
	p.buyers[number] = buyers
	entry.Buyers = uint16(len(buyers))
}

func (r *Request) qualify(id string, entry *Entry) Reason {
	switch {
	case len(r.Exclude) > 0 && r.Exclude[id]:
		return Excluded
	case !r.KeepsHidden && r.Catalog.IsHidden(entry.Product):
		return Hidden
	case r.Board.InStockOnly && r.Catalog.IsOutOfStock(entry.Product):
		return OutOfStock
	case entry.Units <= 0:
		return NoUnits
	case entry.Score.Hi < 0:
		return NegativeScore
	case r.Board.MinBuyers > 1 && int(entry.Buyers) < r.Board.MinBuyers:
		// Units above zero already prove one buyer.
		return FewBuyers
	}
	return Ranked
}
