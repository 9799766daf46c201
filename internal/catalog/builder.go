package catalog

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/parallel"
	"github.com/brisk/brisk/internal/prefetch"
)

// MaxProducts is the most products that a catalog holds.
const MaxProducts = 200_000_000

const (
	// A part takes its share of MaxProducts and a margin for uneven hashing.
	maxPartProducts = MaxProducts / intern.Parts * 102 / 100
	// Rows wait until there are enough to be worth bringing their part into the cache.
	maxWaitingBytes = 1 << 20
)

var errTooManyProducts = fmt.Errorf("the catalog is past the limit of %d products", MaxProducts)

// Builder makes a Catalog from rows in any order. Several Writers may fill it at once.
type Builder struct {
	catalog  *Catalog
	drafts   [intern.Parts]draft
	expected share

	treeMutex  sync.Mutex
	declared   bool
	undeclared []string
}

// draft is what a part needs only until Build.
type draft struct {
	mutex        sync.Mutex
	waiting      []chunk
	waitingBytes int
	nameRanks    []int64
	// further holds a product's number above each category that it has besides its first.
	further   map[uint64]struct{}
	links     []link
	parentIDs intern.Strings
}

// NewBuilder starts a catalog on a tree, which grows by the paths that rows name.
func NewBuilder(tree *Tree) *Builder {
	return &Builder{catalog: &Catalog{Tree: tree}, declared: tree.Len() > 1}
}

// Expect tells the builder, before any row, about how many products will come, in at most how much text.
func (b *Builder) Expect(products int, size int64) {
	b.expected = share{min(products, MaxProducts) / intern.Parts * 105 / 100, int(size / intern.Parts)}
}

// share is what one part can expect.
type share struct{ products, size int }

// Undeclared returns the category ids that rows named and the declared tree lacked, sorted.
func (b *Builder) Undeclared() []string { return slices.Sorted(slices.Values(b.undeclared)) }

func (b *Builder) resolve(text string, isID bool) (Category, error) {
	b.treeMutex.Lock()
	defer b.treeMutex.Unlock()
	category, made, err := b.catalog.Tree.resolve(text, isID)
	if made && isID && b.declared {
		b.undeclared = append(b.undeclared, b.catalog.Tree.ID(category))
	}
	return category, err
}

func (b *Builder) add(index uint8, rows chunk) error {
	p, d := &b.catalog.parts[index], &b.drafts[index]
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if p.ids.Len() > maxPartProducts {
		return errTooManyProducts
	}
	if d.waiting, d.waitingBytes = append(d.waiting, rows), d.waitingBytes+len(rows); d.waitingBytes > maxWaitingBytes {
		p.absorb(d, b.expected)
	}
	return nil
}

// absorb moves the waiting rows into the part's columns.
func (p *part) absorb(d *draft, expected share) {
	var row stagedRow
	if p.ids.Len() == 0 && expected.products > 0 {
		p.reserve(d, expected)
	}
	p.ids.Prefetch()
	for _, rows := range d.waiting {
		for prefetch.All(rows); len(rows) > 0; {
			rows = rows.next(&row)
			number, added := p.ids.Add(row.id, intern.HashOf(row.id))
			if added {
				p.memberships = append(intern.Room(p.memberships, 1), Membership(row.category))
			} else {
				p.addCategory(d, number, row.category)
			}
			if row.name != "" {
				p.addName(d, number, row.name, row.nameRank)
			}
			if row.mark != 0 || row.parentID != "" || row.released > 0 {
				p.addRare(d, number, &row)
			}
		}
	}
	d.waiting, d.waitingBytes = nil, 0
}

// reserve sizes the columns for so many products like the first ones, so that they need not grow.
func (p *part) reserve(d *draft, expected share) {
	const enough = 256
	count := expected.products
	var row stagedRow
	seen, idBytes, nameBytes := 0, 0, 0
	for _, rows := range d.waiting {
		for ; len(rows) > 0 && seen < enough; seen++ {
			rows = rows.next(&row)
			idBytes, nameBytes = idBytes+len(row.id), nameBytes+len(row.name)
		}
	}
	p.ids.Reserve(count, min(count*idBytes/max(seen, 1), expected.size))
	p.memberships = intern.Room(p.memberships, count)
	if nameBytes > 0 {
		p.names = intern.Room(p.names, min(count*nameBytes/seen, expected.size))
		p.nameSpans, d.nameRanks = intern.Room(p.nameSpans, count), intern.Room(d.nameRanks, count)
	}
}

// lengthened pads a column with zeros. Columns never shrink, so spare capacity is still zero.
func lengthened[T any](column []T, n int) []T { return intern.Room(column, n-len(column))[:n] }

func (p *part) addCategory(d *draft, number uint32, category Category) {
	switch first := &p.memberships[number]; {
	case *first == Membership(Root):
		*first = Membership(category)
	case *first != Membership(category) && category != Root:
		if d.further == nil {
			d.further = map[uint64]struct{}{}
		}
		d.further[uint64(number)<<32|uint64(category)] = struct{}{}
	}
}

func (p *part) addName(d *draft, number uint32, name string, rank int64) {
	p.nameSpans, d.nameRanks = lengthened(p.nameSpans, p.ids.Len()), lengthened(d.nameRanks, p.ids.Len())
	old := p.nameSpans[number].of(p.names)
	if old != "" && (rank < d.nameRanks[number] || rank == d.nameRanks[number] && name >= old) {
		return
	}
	if d.nameRanks[number] = rank; name != old {
		p.nameSpans[number] = span(len(p.names))<<16 | span(len(name))
		p.names = append(intern.Room(p.names, len(name)), name...)
	}
}

func (p *part) addRare(d *draft, number uint32, row *stagedRow) {
	if row.mark != 0 {
		p.marks = lengthened(p.marks, p.ids.Len())
		p.marks[number] |= row.mark
	}
	if row.parentID != "" {
		d.links = append(d.links, link{child: number, line: row.line})
		d.parentIDs.Append(row.parentID)
	}
	if row.released > 0 {
		p.releases = lengthened(p.releases, p.ids.Len())
		if earlier := p.releases[number]; earlier == 0 || row.released < earlier {
			p.releases[number] = row.released
		}
	}
}

// Build finishes the catalog, once every Writer is flushed. Its errors are of type *RowError.
func (b *Builder) Build() (*Catalog, error) {
	parallel.Each(intern.Parts, func(_ *struct{}, i int) {
		b.catalog.parts[i].absorb(&b.drafts[i], b.expected)
		b.drafts[i].nameRanks = nil
	})
	for i := range b.drafts {
		b.catalog.groupCategories(&b.catalog.parts[i], slices.Sorted(maps.Keys(b.drafts[i].further)))
	}
	if err := b.linkFamilies(); err != nil {
		return nil, err
	}
	return b.catalog, nil
}

func (c *Catalog) groupCategories(p *part, further []uint64) {
	for _, pair := range further {
		membership := &p.memberships[pair>>32]
		if *membership&several == 0 {
			first := Category(*membership)
			*membership = several | Membership(len(c.groups))
			c.groups = append(c.groups, 1, first)
		}
		c.groups[*membership&^several]++
		c.groups = append(c.groups, Category(pair))
	}
}
