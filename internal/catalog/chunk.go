package catalog

import (
	"encoding/binary"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/prefetch"
)

// chunk is rows on their way to one part, packed end to end.
type chunk []byte

// stagedRow is a Row with one of its categories resolved.
type stagedRow struct {
	id, name, parentID string
	category           Category
	mark               mark
	nameRank           int64
	line               int
	// released is the time plus one.
	released order.Time
}

const (
	maxChunkBytes = 16 << 10
	// A row starts with the id's length less one (1 byte), the marks (1), the name's length (2), the category (4) and the name's rank (8).
	headBytes = 16
	// With rareMark there follow the line (8), the release (8) and the parent id's length (2).
	rareBytes      = 18
	rareMark  mark = 1 << 7
)

func (r *stagedRow) maxBytes() int {
	return headBytes + rareBytes + len(r.id) + len(r.name) + len(r.parentID)
}

func (c chunk) fits(row *stagedRow) bool { return cap(c)-len(c) >= row.maxBytes() }

// successor returns an empty chunk. Chunks start small, since most parts of a small catalog stay so.
func (c chunk) successor(first *stagedRow) chunk {
	return make(chunk, 0, max(min(2*cap(c), maxChunkBytes), 4*first.maxBytes()))
}

func (c *chunk) append(row *stagedRow) {
	marks := row.mark
	if row.parentID != "" || row.released > 0 {
		marks |= rareMark
	}
	le := binary.LittleEndian
	rows := le.AppendUint64(*c, uint64(len(row.id)-1)|uint64(marks)<<8|uint64(len(row.name))<<16|uint64(row.category)<<32)
	rows = append(append(le.AppendUint64(rows, uint64(row.nameRank)), row.id...), row.name...)
	if marks&rareMark != 0 {
		rows = le.AppendUint64(le.AppendUint64(rows, uint64(row.line)), uint64(row.released))
		rows = append(le.AppendUint16(rows, uint16(len(row.parentID))), row.parentID...)
	}
	prefetch.Beyond(rows)
	*c = (*c)[:len(rows)]
}

// next reads the first row, and returns the rest.
func (c chunk) next(row *stagedRow) chunk {
	le := binary.LittleEndian
	head := le.Uint64(c)
	idEnd := headBytes + int(uint8(head)) + 1
	nameEnd := idEnd + int(uint16(head>>16))
	marks := mark(head >> 8)
	row.id, row.name, row.parentID, row.released = view(c[headBytes:idEnd]), view(c[idEnd:nameEnd]), "", 0
	row.category, row.mark, row.nameRank = Category(head>>32), marks&^rareMark, int64(le.Uint64(c[8:]))
	if c = c[nameEnd:]; marks&rareMark == 0 {
		return c
	}
	end := rareBytes + int(le.Uint16(c[16:]))
	row.line, row.released, row.parentID = int(le.Uint64(c)), order.Time(le.Uint64(c[8:])), view(c[rareBytes:end])
	return c[end:]
}
