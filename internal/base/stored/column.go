package stored

import (
	"encoding/binary"
	"math/bits"
)

// Column is a list of 64-bit numbers, each kept as its distance from the
// least, in as many bytes as the greatest distance needs.
type Column struct {
	data       []byte
	base, mask uint64
	width      int
}

// At returns number i.
func (c *Column) At(i int) uint64 { return c.base + le.Uint64(c.data[i*c.width:])&c.mask }

// AppendColumns writes a table of equally long columns.
func AppendColumns(dst []byte, columns [][]uint64) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(columns[0])))
	for _, values := range columns {
		var least, greatest int64
		if len(values) > 0 {
			least = int64(values[0])
			greatest = int64(values[0])
		}
		for _, value := range values {
			least = min(least, int64(value))
			greatest = max(greatest, int64(value))
		}
		width := (bits.Len64(uint64(greatest-least)) + 7) / 8
		if width == word {
			least = 0
		}
		dst = append(binary.AppendVarint(dst, least), byte(width))
		start := len(dst)
		dst = append(dst, make([]byte, len(values)*width+word)...)
		for i, value := range values {
			le.PutUint64(dst[start+i*width:], value-uint64(least))
		}
		dst = dst[:len(dst)-word]
	}
	// At loads a whole word, even for the last number.
	return append(dst, make([]byte, word)...)
}

// ReadColumns finds the columns of a table that has passed its checksum. It returns their length and what follows them.
func ReadColumns(data []byte, columns ...*Column) (length int, rest []byte) {
	count, size := binary.Uvarint(data)
	data = data[size:]
	for _, c := range columns {
		least, size := binary.Varint(data)
		c.base = uint64(least)
		c.width = int(data[size])
		c.data = data[size+1:]
		c.mask = 1<<(8*c.width) - 1
		data = c.data[int(count)*c.width:]
	}
	return int(count), data[word:]
}

// Search returns the first place from start to end with a number of at least
// target. The numbers there must be sorted, and are fastest found if they are hashes.
func (c *Column) Search(start, end int, target uint64) int {
	low := uint64(0)
	high := ^uint64(0)
	// Interpolation takes a few cache misses where halving takes twenty.
	for guesses := 4; start < end; guesses-- {
		at := (start + end) / 2
		if guesses > 0 {
			at = start + min(int(float64(target-low)/(float64(high-low)+1)*float64(end-start)), end-start-1)
		}
		value := c.At(at)
		if value < target {
			start = at + 1
			low = value
		} else {
			end = at
			high = value
		}
	}
	return start
}
