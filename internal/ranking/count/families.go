package count

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
)

// Families says which product ids are ranked as one product: its own, its variants', its aliases and its line keys.
// The id of that product is the family's head. With a nil *Families each id stands alone.
type Families struct {
	Catalog *catalog.Catalog
	// IsLeftOut, if not nil, keeps an id out of the family that the catalog gives it.
	IsLeftOut func(id string, head catalog.Product) bool
	// IsSplit is set where a family's ids may lie on several shards. Their lines are then deferred to RollUp.
	IsSplit bool
	// HasLineKeys is set if any of those shards has a line key, which may stand for any product.
	HasLineKeys bool

	// original, if not nil, is what On has made these of.
	original  *Families
	findHeads sync.Once
	heads     *catalog.ProductSet
}

// On returns the same families on a catalog that ranks every id under the same product as theirs does.
func (f *Families) On(other *catalog.Catalog) *Families {
	if other == f.Catalog {
		return f
	}
	return &Families{
		Catalog:     other,
		IsLeftOut:   f.IsLeftOut,
		IsSplit:     f.IsSplit,
		HasLineKeys: f.HasLineKeys,
		original:    f.identity(),
	}
}

// identity is the same for families that On has made of each other.
func (f *Families) identity() *Families {
	if f == nil || f.original == nil {
		return f
	}
	return f.original
}

// Head returns the id that a sale of the given one is ranked under.
func (f *Families) Head(id string) string {
	if f == nil {
		return id
	}
	head, product := f.Catalog.Ranked(id)
	if f.IsLeftOut != nil && f.IsLeftOut(id, product) {
		return id
	}
	return head
}

// scopeOf returns the scope of the lines of one id.
func (f *Families) scopeOf(id string) scope {
	if f == nil || !f.IsSplit {
		return oneID
	}
	if f.HasLineKeys {
		return partOfFamily
	}
	f.findHeads.Do(func() { f.heads = f.Catalog.Heads() })
	if head, product := f.Catalog.Ranked(id); head != id || f.heads.Has(product) {
		return partOfFamily
	}
	return oneID
}

// memberIndex finds the ids that have lines in a stack by their family's head, for a stack that has whole families.
// A nil *memberIndex has each id stand alone.
type memberIndex struct {
	families *Families
	// members has no head as its own member.
	members intern.Groups
}

func newMemberIndex(families *Families, layers []*Layer) *memberIndex {
	if families == nil || families.IsSplit {
		return nil
	}
	x := &memberIndex{families: families}
	x.addLayers(layers)
	return x
}

func (x *memberIndex) addLayers(layers []*Layer) {
	parallel.EachInBackground(intern.Parts, func(r *layerReader, part int) {
		r.products(layers, part, func(id string, _ []lineRange) {
			if head := x.families.Head(id); head != id {
				x.members.Add(head, id)
			}
		})
	})
}

// membersOf returns the sorted ids of a head's family, its own among them.
func (x *memberIndex) membersOf(head string) []string {
	ids := []string{head}
	if x == nil {
		return ids
	}
	ids = x.members.AppendMembers(ids, head)
	slices.Sort(ids)
	return ids
}

// appendRanges appends the lines that some layers have of the given ids, with each id's place among those.
func appendRanges(dst []lineRange, layers []*Layer, ids []string) []lineRange {
	for member, id := range ids {
		part := intern.HashOf(id).Part()
		for _, layer := range layers {
			if found, has := layer.parts[part].find(id); has {
				found.member = uint32(member)
				dst = append(dst, found)
			}
		}
	}
	return dst
}

// products calls visit for each ranked product of a part, in the order of their ids.
func (x *memberIndex) products(r *layerReader, s Stack, part int, visit func(id string, ranges []lineRange, of scope)) {
	if x == nil {
		r.products(s.Layers, part, func(id string, ranges []lineRange) { visit(id, ranges, s.Families.scopeOf(id)) })
		return
	}
	heads := x.members.In(part)
	var family []lineRange
	visitNextFamily := func() {
		family = appendRanges(family[:0], s.Layers, x.membersOf(heads[0]))
		visit(heads[0], family, wholeFamily)
		heads = heads[1:]
	}
	r.products(s.Layers, part, func(id string, ranges []lineRange) {
		for len(heads) > 0 && heads[0] < id {
			visitNextFamily()
		}
		isHead := len(heads) > 0 && heads[0] == id
		if !isHead && x.families.Head(id) == id {
			visit(id, ranges, oneID)
		}
	})
	for len(heads) > 0 {
		visitNextFamily()
	}
}
