package catalog

import (
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
)

// link is a row's claim that its product has a parent.
type link struct {
	child uint32
	line  int
}

// linkFamilies gives each variant its topmost ancestor. Of several faults it
// returns the one on the first line.
func (b *Builder) linkFamilies() error {
	c := b.catalog
	var first *RowError
	fault := func(line int, format string, args ...any) {
		if first == nil || line < first.Line {
			first = &RowError{Line: line, Problem: fmt.Sprintf(format, args...)}
		}
	}
	for i := range b.builders {
		if p := &c.parts[i]; len(b.builders[i].links) > 0 {
			p.families = make([]Product, p.ids.Len())
			for number := range p.families {
				p.families[number] = intern.RefOf(uint8(i), uint32(number))
			}
		}
	}

	b.eachLink(func(child Product, family *Product, parentID string, line int) {
		switch parent := c.Find(parentID, intern.HashOf(parentID)); {
		case parent == Unlisted && isNoParent(parentID):
		case parent == Unlisted:
			fault(line, "product %q has the unknown parent %q; add a row for it, or empty the parent_id", c.ID(child),
				parentID)
		case *family != child && *family != parent:
			fault(line, "product %q has two parents, %q and %q; keep one", c.ID(child), c.ID(*family), parentID)
		default:
			*family = parent
		}
	})
	// Heads are stored only after every chain is checked, so that a shortcut cannot hide a long one.
	var heads []Product
	b.eachLink(func(child Product, _ *Product, _ string, line int) {
		head := child
		steps := 0
		for ; c.Family(head) != head && steps <= MaxDepth; steps++ {
			head = c.Family(head)
		}
		if steps > MaxDepth {
			fault(line, "the parents of product %q form a cycle, or pass the limit of %d levels; correct its parent_id",
				c.ID(child), MaxDepth)
		}
		heads = append(heads, head)
	})
	if first != nil {
		return first
	}
	b.eachLink(func(child Product, family *Product, _ string, _ int) {
		if p := &c.parts[child.Part()]; *family != heads[0] && p.parents == nil {
			p.parents = slices.Clone(p.families)
		}
		*family = heads[0]
		heads = heads[1:]
	})
	return nil
}

func (b *Builder) eachLink(visit func(child Product, family *Product, parentID string, line int)) {
	for i := range b.builders {
		d := &b.builders[i]
		for j, l := range d.links {
			visit(intern.RefOf(uint8(i), l.child), &b.catalog.parts[i].families[l.child], d.parentIDs.At(uint32(j)), l.line)
		}
	}
}
