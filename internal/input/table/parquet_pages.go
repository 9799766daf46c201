package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/bitpacked"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/input"
)

const (
	// maxPageHeaderBytes has room for the statistics of long values.
	maxPageHeaderBytes = 16 << 20
	// emptyPageBytes is what any page takes.
	emptyPageBytes = 512
	// elementBytes is what an element of a list takes in a row, with the room that a row grows by.
	elementBytes = 48
)

// errNoRoom ends the measuring of a chunk that is too large by itself.
var errNoRoom = errors.New("no room")

// pageMeter works out how much memory the library will take to read a column chunk. It holds one goroutine's buffers.
type pageMeter struct {
	file *io.SectionReader
	room int64

	pages                    bufio.Reader
	header                   bytes.Buffer
	packed, unpacked, levels []byte
	lengths                  []int32

	// The rest is about the current chunk.
	column *parquet.Column
	chunk  chunkSize
	// page is what the current page takes so far.
	page int64
}

// chunkSize is what the pages of a chunk so far come to.
type chunkSize struct {
	dictionary int64
	// held is the size of the pages that the current rowsAtOnce rows lie in.
	held int64
	// maxHeld is the most that held has been.
	maxHeld int64
	rows    int64
	// elements counts those of all lists.
	elements int64
	// inRow counts the elements of the current row.
	inRow int64
	// longestRow is the most that inRow has been.
	longestRow int64
}

func (c *chunkSize) total() int64 {
	return c.dictionary + c.maxHeld + elementBytes*min(c.elements, rowsAtOnce*c.longestRow)
}

// measureGroup returns the memory that each column of a row group takes. One that is past the room has just over that.
func (m *pageMeter) measureGroup(group *format.RowGroup, columns []*parquet.Column) (sizes []int64, err error) {
	defer refuseDamage("Parquet file", &err)
	sizes = make([]int64, len(columns))
	for i, column := range columns {
		m.column = column
		m.chunk = chunkSize{}
		err := m.measureChunk(&group.Columns[i].MetaData, group.NumRows)
		switch {
		case errors.Is(err, errNoRoom):
			sizes[i] = m.room + 1
		case err != nil:
			return nil, damaged("Parquet file", fmt.Errorf("column %q: %w", input.Shorten(columnName(column.Path())), err))
		default:
			sizes[i] = m.chunk.total()
		}
	}
	return sizes, nil
}

func (m *pageMeter) measureChunk(chunk *format.ColumnMetaData, rows int64) error {
	// Some writers give an empty row group offsets that lead nowhere.
	if rows == 0 && chunk.NumValues == 0 {
		return nil
	}
	start := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	m.pages.Reset(io.NewSectionReader(m.file, start, chunk.TotalCompressedSize))
	for {
		_, err := m.pages.Peek(1)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if err := m.measurePage(chunk.TotalCompressedSize); err != nil {
			return err
		}
	}
	// The library would end the row group with its shortest column, without a word.
	if m.chunk.rows != rows {
		return fmt.Errorf("it has %d rows where its row group has %d", m.chunk.rows, rows)
	}
	return nil
}

// take adds to the current page's size. Every allocation must pass it first.
func (m *pageMeter) take(size int64) error {
	if size < 0 {
		return errors.New("a page has a negative size")
	}
	if size > m.room-m.page {
		return errNoRoom
	}
	m.page += size
	return nil
}

func (m *pageMeter) readHeader() (*format.PageHeader, error) {
	var protocol thrift.CompactProtocol
	m.header.Reset()
	copying := io.TeeReader(io.LimitReader(&m.pages, maxPageHeaderBytes), &m.header)
	walk := thriftWalk{Reader: protocol.NewReader(copying), room: m.room}
	if err := walk.skip(thrift.STRUCT, 0); err != nil {
		return nil, err
	}
	header := &format.PageHeader{}
	return header, thrift.Unmarshal(&protocol, m.header.Bytes(), header)
}

func (m *pageMeter) measurePage(chunkBytes int64) error {
	header, err := m.readHeader()
	if err != nil {
		return err
	}
	if min(header.CompressedPageSize, header.UncompressedPageSize) < 0 || int64(header.CompressedPageSize) > chunkBytes {
		return errors.New("a page does not fit its column")
	}
	m.page = emptyPageBytes
	if err := m.take(int64(max(header.CompressedPageSize, header.UncompressedPageSize))); err != nil {
		return err
	}
	m.packed = intern.Sized(m.packed, int(header.CompressedPageSize))
	if _, err := io.ReadFull(&m.pages, m.packed); err != nil {
		return err
	}

	c := &m.chunk
	batch := c.rows / rowsAtOnce
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		err = m.measureDictionary(header)
		c.dictionary += m.page
		m.page = 0
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		err = m.measureDataV1(header)
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		err = m.measureDataV2(header)
	default:
		err = errors.New("a page is of an unknown kind")
	}
	if err != nil {
		return err
	}
	c.held += m.page
	c.maxHeld = max(c.maxHeld, c.held)
	if c.rows/rowsAtOnce > batch {
		c.held = 0
	}
	if c.total() > m.room {
		return errNoRoom
	}
	return nil
}

func (m *pageMeter) unpack(packed []byte, header *format.PageHeader) ([]byte, error) {
	codec := m.column.Compression().CompressionCodec()
	if codec == format.Uncompressed {
		return packed, nil
	}
	m.unpacked = intern.Sized(m.unpacked, int(header.UncompressedPageSize))
	return unpackPage(codec, m.unpacked[:len(m.unpacked):len(m.unpacked)], packed)
}

func (m *pageMeter) measureDictionary(header *format.PageHeader) error {
	data, err := m.unpack(m.packed, header)
	if err != nil {
		return err
	}
	page := &header.DictionaryPageHeader.V
	if page.Encoding != format.Plain && page.Encoding != plainDictionary {
		return errors.New("a dictionary has an unknown encoding")
	}
	return m.measureValues(format.Plain, int64(page.NumValues), data)
}

// measureDataV1 takes a page that is compressed whole, and has its levels each after their length.
func (m *pageMeter) measureDataV1(header *format.PageHeader) error {
	data, err := m.unpack(m.packed, header)
	if err != nil {
		return err
	}
	page := &header.DataPageHeader.V
	var levels [2][]byte
	for i, highest := range [...]int{m.column.MaxRepetitionLevel(), m.column.MaxDefinitionLevel()} {
		if highest == 0 {
			continue
		}
		if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.LittleEndian.Uint32(data))
		levels[i] = data[4:end]
		data = data[end:]
	}
	count := int64(page.NumValues)
	if err := m.measureRepetitions(page.RepetitionLevelEncoding, count, levels[0]); err != nil {
		return err
	}
	if err := m.measureLevels(page.DefinitionLevelEncoding, m.column.MaxDefinitionLevel(), count, levels[1]); err != nil {
		return err
	}
	return m.measureValues(page.Encoding, count, data)
}

// measureDataV2 takes a page whose levels come first, and are not compressed.
func (m *pageMeter) measureDataV2(header *format.PageHeader) (err error) {
	page := &header.DataPageHeaderV2.V
	first := int64(page.RepetitionLevelsByteLength)
	second := int64(page.DefinitionLevelsByteLength)
	if min(first, second) < 0 || first+second > int64(len(m.packed)) {
		return io.ErrUnexpectedEOF
	}
	count := int64(page.NumValues)
	data := m.packed[first+second:]
	if err := m.measureRepetitions(format.RLE, count, m.packed[:first]); err != nil {
		return err
	}
	if err := m.measureLevels(format.RLE, m.column.MaxDefinitionLevel(), count, m.packed[first:][:second]); err != nil {
		return err
	}
	if !page.IsCompressed.Valid || page.IsCompressed.V {
		data, err = m.unpack(data, header)
		if err != nil {
			return err
		}
	}
	return m.measureValues(page.Encoding, count, data)
}

// measureLevels takes a byte for each level, whichever of the header and the content has more of them.
func (m *pageMeter) measureLevels(form format.Encoding, highest int, count int64, data []byte) error {
	if highest == 0 {
		return nil
	}
	found := 8 * int64(len(data))
	if form == format.RLE {
		found = countRuns(data, bits.Len(uint(highest)))
	}
	return m.take(max(count, found))
}

// measureRepetitions counts a page's rows, and the elements of its lists.
func (m *pageMeter) measureRepetitions(form format.Encoding, count int64, data []byte) (err error) {
	c := &m.chunk
	highest := m.column.MaxRepetitionLevel()
	if count < 0 {
		return errors.New("a page has a negative number of values")
	}
	if highest == 0 {
		c.rows += count
		return nil
	}
	if err := m.measureLevels(form, highest, count, data); err != nil {
		return err
	}
	var decoder encoding.Encoding = &rle.Encoding{BitWidth: bits.Len(uint(highest))}
	if form != format.RLE {
		decoder = &bitpacked.Encoding{BitWidth: bits.Len(uint(highest))}
	}
	m.levels, err = decoder.DecodeLevels(m.levels[:0], data)
	if err != nil {
		return err
	}
	if int64(len(m.levels)) < count {
		return io.ErrUnexpectedEOF
	}
	for _, level := range m.levels[:count] {
		if level == 0 {
			c.rows++
			c.inRow = 0
		}
		c.inRow++
		c.longestRow = max(c.longestRow, c.inRow)
	}
	c.elements += count
	return nil
}
