package catalog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// The limits of one patch. The second also keeps a part's text within what intern.Strings can hold.
const (
	MaxChanges     = 1_000_000
	maxChangeBytes = 2 << 30
)

var (
	errManyChanges = fmt.Errorf("there are more than the limit of %d changes; replace the whole catalog", MaxChanges)
	errLongChanges = errors.New("the changes are past the limit of 2 GiB of text; send fewer at a time")
)

// Changes holds the rows of a patch, packed into little more than their text. The zero value is empty and ready.
type Changes struct {
	// parts hold the rows by the part of their product, in the order in which they came.
	parts      [intern.Parts]intern.Strings
	rows, size int
	// removedAlias has each alias that a product loses, with the product's id.
	removedAlias map[[2]string]bool
	buffer       []byte
}

// Len returns the number of rows.
func (c *Changes) Len() int { return c.rows }

// Add takes a row of a patch that a user has sent, and keeps none of its strings.
func (c *Changes) Add(row *Row) error {
	if c.rows == MaxChanges {
		return errManyChanges
	}
	if c.size > maxChangeBytes {
		return errLongChanges
	}
	c.add(row)
	return nil
}

// ChangesOf packs rows that are in memory already, and so has no limits.
func ChangesOf(rows []Row) *Changes {
	c := &Changes{}
	for i := range rows {
		c.add(&rows[i])
	}
	return c
}

func (c *Changes) add(row *Row) {
	c.rows++
	if row.removedAlias != "" {
		if c.removedAlias == nil {
			c.removedAlias = map[[2]string]bool{}
		}
		c.removedAlias[[2]string{row.removedAlias, row.ID}] = true
		return
	}
	c.buffer = packRow(c.buffer[:0], *row)
	c.size += len(c.buffer)
	c.parts[intern.HashOf(row.ID).Part()].Append(view(c.buffer))
}

// rowsIn yields the rows of one part, each of which is valid until the next.
func (c *Changes) rowsIn(part int) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		var row Row
		for i := range uint32(c.parts[part].Len()) {
			packedRow(c.parts[part].At(i)).unpack(&row)
			if !yield(&row) {
				return
			}
		}
	}
}

func (r *Row) texts() [10]*string {
	return [...]*string{
		&r.ID, &r.Name, &r.ParentID, &r.URL, &r.Image, &r.Category, &r.SparePath,
		&r.Facets[Collection], &r.Facets[Brand], &r.Facets[Tag],
	}
}

func (r *Row) flags() [7]*bool {
	return [...]*bool{&r.CategoryIsID, &r.OnePath, &r.Hidden, &r.Shown, &r.InStock, &r.OutOfStock, &r.HasRelease}
}

// packRow appends a row's flags, its numbers, its texts and then its aliases. Each text follows its length.
func packRow(dst []byte, row Row) []byte {
	row.Name = CutName(row.Name)
	var flags byte
	for i, flag := range row.flags() {
		if *flag {
			flags |= 1 << i
		}
	}
	dst = append(dst, flags, byte(row.FromShop))
	for _, number := range [...]int64{int64(row.Released), row.NameRank, int64(row.Line)} {
		dst = binary.AppendVarint(dst, number)
	}
	for _, text := range row.texts() {
		dst = packText(dst, *text)
	}
	for _, alias := range row.Aliases {
		dst = packText(dst, alias)
	}
	return dst
}

func packText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// packedRow is the rest of what packRow has written.
type packedRow string

// unpack fills in a row, whose strings then lie in the packed one.
func (p packedRow) unpack(row *Row) {
	*row = Row{FromShop: ShopFields(p[1]), Aliases: row.Aliases[:0]}
	for i, flag := range row.flags() {
		*flag = p[0]&(1<<i) != 0
	}
	p = p[2:]
	row.Released = order.Time(p.number())
	row.NameRank = p.number()
	row.Line = int(p.number())
	for _, text := range row.texts() {
		*text = p.text()
	}
	for p != "" {
		row.Aliases = append(row.Aliases, p.text())
	}
}

func (p *packedRow) number() int64 {
	value, size := binary.Varint([]byte((*p)[:min(len(*p), binary.MaxVarintLen64)]))
	*p = (*p)[size:]
	return value
}

func (p *packedRow) text() string {
	length := p.number()
	text := (*p)[:length]
	*p = (*p)[length:]
	return string(text)
}
