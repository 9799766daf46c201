package catalog

import (
	"encoding/binary"

	"github.com/brisk/brisk/internal/base/prefetch"
	"github.com/brisk/brisk/internal/order"
)

// chunk is rows on their way to one part, packed end to end.
type chunk []byte

// stagedRow is a Row with one of its categories resolved.
type stagedRow struct {
	id, parentID string
	texts        [textFields]string
	label        label
	mark         mark
	nameRank     int64
	line         int
	// released is the time plus one.
	released order.Time
}

const (
	maxChunkBytes = 16 << 10
	// A row starts with the id's length less one (1 byte), the marks (1), the name's length (2), the label (4) and the
	// name's rank (8).
	headBytes = 16
	// With rareMark there follow the line (8), the release (8), and the parent's id and the links, each after its length
	// (2).
	rareBytes      = 22
	rareMark  mark = 1 << 7
)

func (r *stagedRow) rareTexts() [3]*string {
	return [...]*string{&r.parentID, &r.texts[urlText], &r.texts[imageText]}
}

func (r *stagedRow) rareTextBytes() int {
	return len(r.parentID) + len(r.texts[urlText]) + len(r.texts[imageText])
}
func (r *stagedRow) hasRare() bool { return r.rareTextBytes() > 0 || r.released > 0 }

func (r *stagedRow) maxBytes() int {
	return headBytes + rareBytes + len(r.id) + len(r.texts[nameText]) + r.rareTextBytes()
}

func (c chunk) fits(row *stagedRow) bool { return cap(c)-len(c) >= row.maxBytes() }

// successor returns an empty chunk. Chunks start small, since most parts of a small catalog stay so.
func (c chunk) successor(first *stagedRow) chunk {
	return make(chunk, 0, max(min(2*cap(c), maxChunkBytes), 4*first.maxBytes()))
}

func (c *chunk) append(row *stagedRow) {
	marks := row.mark
	if row.hasRare() {
		marks |= rareMark
	}
	le := binary.LittleEndian
	rows := le.AppendUint64(*c,
		uint64(len(row.id)-1)|uint64(marks)<<8|uint64(len(row.texts[nameText]))<<16|uint64(row.label)<<32)
	rows = append(append(le.AppendUint64(rows, uint64(row.nameRank)), row.id...), row.texts[nameText]...)
	if marks&rareMark != 0 {
		rows = le.AppendUint64(le.AppendUint64(rows, uint64(row.line)), uint64(row.released))
		for _, text := range row.rareTexts() {
			rows = append(le.AppendUint16(rows, uint16(len(*text))), *text...)
		}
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
	row.id = view(c[headBytes:idEnd])
	row.texts = [textFields]string{view(c[idEnd:nameEnd])}
	row.parentID = ""
	row.released = 0
	row.label = label(head >> 32)
	row.mark = marks &^ rareMark
	row.nameRank = int64(le.Uint64(c[8:]))
	c = c[nameEnd:]
	if marks&rareMark == 0 {
		return c
	}
	row.line = int(le.Uint64(c))
	row.released = order.Time(le.Uint64(c[8:]))
	c = c[16:]
	for _, text := range row.rareTexts() {
		end := 2 + int(le.Uint16(c))
		*text = view(c[2:end])
		c = c[end:]
	}
	return c
}
