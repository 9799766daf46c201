package catalog

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/prefetch"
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
	builders [intern.Parts]partBuilder
	expected partEstimate
	// isFlat leaves out parents and aliases, which amendments take from their base.
	isFlat bool

	treeMutex  sync.Mutex
	declared   bool
	undeclared []string
	labels     map[intern.Hash]label
	aliases    [][2]string
}

// partBuilder is what a part needs only until Build.
type partBuilder struct {
	mutex        sync.Mutex
	waiting      []chunk
	waitingBytes int
	textRanks    [textFields][]int64
	// extraLabels holds a product's number above each label that it has besides its first.
	extraLabels map[uint64]struct{}
	links       []link
	parentIDs   intern.Strings
}

// NewBuilder starts a catalog on a tree, which grows by the paths that rows name.
func NewBuilder(tree *Tree) *Builder {
	built := &Catalog{Tree: tree, derived: &derived{}}
	b := &Builder{catalog: built, declared: tree.Len() > 1, labels: map[intern.Hash]label{}}
	b.addLabel("", pathLabel, Root)
	return b
}

// Expect tells the builder, before any row, about how many products will come, in at most how much text.
func (b *Builder) Expect(products int, size int64) {
	b.expected = partEstimate{
		products: min(products, MaxProducts) / intern.Parts * 105 / 100,
		size:     int(size / intern.Parts),
	}
}

// partEstimate is what one part can expect.
type partEstimate struct{ products, size int }

// Undeclared returns the category ids that rows named and the declared tree lacked, sorted.
func (b *Builder) Undeclared() []string { return slices.Sorted(slices.Values(b.undeclared)) }

func (b *Builder) add(index uint8, rows chunk) error {
	p := &b.catalog.parts[index]
	d := &b.builders[index]
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if p.ids.Len() > maxPartProducts {
		return errTooManyProducts
	}
	d.waiting = append(d.waiting, rows)
	d.waitingBytes += len(rows)
	if d.waitingBytes > maxWaitingBytes {
		p.applyWaiting(d, b.expected)
	}
	return nil
}

// applyWaiting moves the waiting rows into the part's columns.
func (p *part) applyWaiting(d *partBuilder, expected partEstimate) {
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
				p.memberships = append(intern.Room(p.memberships, 1), Membership(row.label))
			} else {
				p.addLabel(d, number, row.label)
			}
			if row.texts[nameText] != "" {
				p.addText(d, nameText, number, &row)
			}
			if row.mark != 0 || row.hasRare() {
				p.addRare(d, number, &row)
			}
		}
	}
	d.waiting = nil
	d.waitingBytes = 0
}

// reserve sizes the columns for so many products like the first ones, so that they need not grow.
func (p *part) reserve(d *partBuilder, expected partEstimate) {
	const enough = 256
	count := expected.products
	var row stagedRow
	seen := 0
	idBytes := 0
	nameBytes := 0
	for _, rows := range d.waiting {
		for ; len(rows) > 0 && seen < enough; seen++ {
			rows = rows.next(&row)
			idBytes += len(row.id)
			nameBytes += len(row.texts[nameText])
		}
	}
	p.ids.Reserve(count, min(count*idBytes/max(seen, 1), expected.size))
	p.memberships = intern.Room(p.memberships, count)
	if nameBytes > 0 {
		names := &p.texts[nameText]
		names.text = intern.Room(names.text, min(count*nameBytes/seen, expected.size))
		names.spans = intern.Room(names.spans, count)
		d.textRanks[nameText] = intern.Room(d.textRanks[nameText], count)
	}
}

// lengthened pads a column with zeros. Columns never shrink, so spare capacity is still zero.
func lengthened[T any](column []T, n int) []T { return intern.Room(column, n-len(column))[:n] }

func (p *part) addLabel(d *partBuilder, number uint32, l label) {
	switch first := &p.memberships[number]; {
	case *first == Membership(noLabel):
		*first = Membership(l)
	case *first != Membership(l) && l != noLabel:
		if d.extraLabels == nil {
			d.extraLabels = map[uint64]struct{}{}
		}
		d.extraLabels[uint64(number)<<32|uint64(l)] = struct{}{}
	}
}

func (p *part) addText(d *partBuilder, field int, number uint32, row *stagedRow) {
	column := &p.texts[field]
	text := row.texts[field]
	column.spans = lengthened(column.spans, p.ids.Len())
	d.textRanks[field] = lengthened(d.textRanks[field], p.ids.Len())
	old := column.spans[number].of(column.text)
	rank := &d.textRanks[field][number]
	if old != "" && (row.nameRank < *rank || row.nameRank == *rank && text >= old) {
		return
	}
	*rank = row.nameRank
	if text != old {
		column.spans[number] = span(len(column.text))<<16 | span(len(text))
		column.text = append(intern.Room(column.text, len(text)), text...)
	}
}

func (p *part) addRare(d *partBuilder, number uint32, row *stagedRow) {
	for _, field := range [...]int{urlText, imageText} {
		if row.texts[field] != "" {
			p.addText(d, field, number, row)
		}
	}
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
	parallel.Each(intern.Parts, func(_ *struct{}, i int) { b.finishPart(i) })
	for i := range b.builders {
		b.catalog.groupLabels(&b.catalog.parts[i], slices.Sorted(maps.Keys(b.builders[i].extraLabels)))
	}
	b.sortAliases()
	if err := b.linkFamilies(); err != nil {
		return nil, err
	}
	return b.catalog, nil
}

// finishPart takes a part that will get no more rows.
func (b *Builder) finishPart(index int) {
	b.catalog.parts[index].applyWaiting(&b.builders[index], b.expected)
	clear(b.builders[index].textRanks[:])
}

func (c *Catalog) groupLabels(p *part, extra []uint64) {
	for _, pair := range extra {
		membership := &p.memberships[pair>>32]
		if *membership&groupBit == 0 {
			first := label(*membership)
			*membership = groupBit | Membership(len(c.groups))
			c.groups = append(c.groups, 1, first)
		}
		c.groups[*membership&^groupBit]++
		c.groups = append(c.groups, label(pair))
	}
}
