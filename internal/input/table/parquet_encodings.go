package table

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const plainDictionary = format.PlainDictionary //nolint:staticcheck // many writers still use it

// measureValues takes what a page's values need beyond its unpacked bytes. count is the number that its header
// states. The library allocates by that, and then decodes as many as the content has.
func (m *pageMeter) measureValues(form format.Encoding, count int64, data []byte) error {
	// An index into the dictionary takes 4 bytes, and so does the place of a text.
	const indexBytes = 4
	if count < 0 {
		return errors.New("a page has a negative number of values")
	}
	width := int64(indexBytes)
	if kind := m.column.Type().Kind(); kind != parquet.ByteArray {
		width = max(int64(m.column.Type().EstimateSize(1)), 1)
	}
	// Each factor is cut so that no product overflows.
	sizeOf := func(found int64) int64 { return min(max(count, found), math.MaxInt32) * min(width, math.MaxInt32) }

	switch form {
	case format.Plain, format.ByteStreamSplit:
		if m.column.Type().Kind() == parquet.ByteArray {
			return m.take(sizeOf(0))
		}
		return m.take(max(sizeOf(0)-int64(len(data)), 0))
	case plainDictionary, format.RLEDictionary:
		if m.chunk.dictionary == 0 {
			return errors.New("a page has no dictionary")
		}
		if len(data) > 0 {
			count = max(count, countRuns(data[1:], int(data[0])))
		}
		return m.take(indexBytes * count)
	case format.RLE:
		if m.column.Type().Kind() == parquet.Boolean {
			return m.take(sizeOf(countRuns(data[min(4, len(data)):], 1)))
		}
	case format.ALP:
		// Its header has three bytes, and then the number of values.
		if len(data) >= 7 {
			return m.take(sizeOf(int64(binary.LittleEndian.Uint32(data[3:]))))
		}
		return m.take(sizeOf(0))
	case format.DeltaBinaryPacked:
		return m.take(sizeOf(readDeltaHeader(data).count))
	case format.DeltaLengthByteArray:
		return m.take(2 * sizeOf(readDeltaHeader(data).count))
	case format.DeltaByteArray:
		if err := m.take(sizeOf(0)); err != nil {
			return err
		}
		return m.measurePrefixes(data)
	}
	return errors.New("a page has an unknown encoding")
}

// measurePrefixes takes values that each repeat the start of the one before. They are stored as the lengths of those
// prefixes, the lengths of the rests, and the rests.
func (m *pageMeter) measurePrefixes(data []byte) (err error) {
	const lengthBytes = 4
	prefixes := readDeltaHeader(data)
	if prefixes.count == 0 && len(data) == 0 {
		return nil
	}
	if err := m.take(lengthBytes * prefixes.count); err != nil {
		return err
	}
	m.lengths, err = parquet.DeltaBinaryPacked.DecodeInt32(m.lengths[:0], data)
	if err != nil {
		return err
	}
	rest, err := prefixes.skipBlocks()
	if err != nil {
		return err
	}
	// Each value has the length of its rest, and its place.
	size := 2 * lengthBytes * readDeltaHeader(rest).count
	for _, length := range m.lengths {
		size += int64(max(length, 0))
	}
	return m.take(size)
}

// countRuns returns the number of values in Parquet's mix of repeated and bit-packed runs, or over 2^32 of them.
func countRuns(data []byte, bitWidth int) (count int64) {
	for len(data) > 0 && count <= math.MaxUint32 {
		header, size := binary.Uvarint(data)
		if size <= 0 {
			break // The library stops here too.
		}
		length := int64(min(header>>1, math.MaxUint32))
		stored := int64(size)
		switch {
		case length == 0:
		case header&1 == 0:
			count += length
			stored += int64(bitWidth+7) / 8
		default:
			count += 8 * length
			stored += length * int64(bitWidth)
		}
		data = data[min(stored, int64(len(data))):]
	}
	return count
}

// deltaHeader begins some numbers that are stored as differences, in blocks of bit-packed miniblocks.
type deltaHeader struct {
	blockValues, miniblocks, count int64
	blocks                         []byte
}

// readDeltaHeader gives zeros for what is cut off, which the library refuses before it allocates.
func readDeltaHeader(data []byte) (h deltaHeader) {
	var first int64
	for _, field := range [...]*int64{&h.blockValues, &h.miniblocks, &h.count, &first} {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			return deltaHeader{}
		}
		*field = int64(min(value, math.MaxInt32))
		data = data[size:]
	}
	h.blocks = data
	return h
}

// skipBlocks returns what follows the numbers, which the library must have decoded without an error.
func (h deltaHeader) skipBlocks() ([]byte, error) {
	data := h.blocks
	perMiniblock := h.blockValues / h.miniblocks
	// The first value is in the header.
	for left := h.count - 1; left > 0; {
		_, size := binary.Uvarint(data)
		if size <= 0 || int64(len(data)-size) < h.miniblocks {
			return nil, io.ErrUnexpectedEOF
		}
		bitWidths := data[size:][:h.miniblocks]
		data = data[size+len(bitWidths):]
		for i := 0; i < len(bitWidths) && left > 0; i++ {
			data = data[min(perMiniblock*int64(bitWidths[i])/8, int64(len(data))):]
			left -= perMiniblock
		}
	}
	return data, nil
}
