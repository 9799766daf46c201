package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	raw "github.com/brisk/brisk/internal/testenv/rawparquet"
)

// refusalOf reads a file that must be refused before much is allocated for it.
func refusalOf(t *testing.T, content []byte) string {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := cellsOf(content, input.Options{})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
		t.Errorf("a file of %d bytes took %d MiB", len(content), allocated>>20)
	}
	if err == nil {
		t.Fatal("the file was read")
	}
	return err.Error()
}

func TestParquetPagesThatSwellAreRefused(t *testing.T) {
	const many, tooLarge = 1 << 30, "limit of 128 MiB"
	texts := func(pages ...raw.Page) raw.Column { return raw.Column{Type: format.ByteArray, Pages: pages} }
	with := func(column raw.Column, change func(*raw.Column)) raw.Column {
		change(&column)
		return column
	}
	one, dictionary := raw.DataPage(1, format.Plain, raw.Text("a")), raw.DictionaryPage(1, raw.Text("a"))
	// A block of 128 values in 4 miniblocks, the number of values, and the first.
	deltas := func(count uint64) []byte { return append(binary.AppendUvarint([]byte{0x80, 1, 4}, count), 0) }
	oneIndex := raw.DataPage(1, format.RLEDictionary, []byte{1}, raw.Run(1, 0))
	const elements = 10_000_000

	for name, c := range map[string]struct {
		column raw.Column
		want   string
	}{
		"repeated prefixes":        {raw.Prefixed("", 500_000, 4000), tooLarge},
		"a stated number of texts": {texts(raw.DataPage(many, format.Plain, raw.Text("a"))), tooLarge},
		"a stated size": {with(texts(one.Packed(format.Zstd)), func(c *raw.Column) {
			c.Codec, c.Pages[0].Header.UncompressedPageSize = format.Zstd, math.MaxInt32
		}), tooLarge},
		"a dictionary's stated number of values": {texts(raw.DictionaryPage(many, raw.Text("a")), oneIndex), tooLarge},
		"a run of indexes": {
			texts(dictionary, raw.DataPage(1, format.RLEDictionary, []byte{1}, raw.Run(many, 0))), tooLarge,
		},
		"indexes without a dictionary": {texts(oneIndex), "no dictionary"},
		"a run of nulls": {with(texts(raw.DataPage(1, format.Plain, raw.Levels(raw.Run(many, 0)))), func(c *raw.Column) {
			c.Repetition = format.Optional
		}), tooLarge},
		"a run of booleans": {raw.Column{Type: format.Boolean, Pages: []raw.Page{
			raw.DataPage(1, format.RLE, raw.Levels(raw.Run(many, 1))),
		}}, tooLarge},
		"a list of one value": {with(texts(dictionary, raw.DataPage(elements, format.RLEDictionary,
			raw.Levels(raw.Run(1, 0), raw.Run(elements-1, 1)), raw.Levels(raw.Run(elements, 1)), []byte{1}, raw.Run(elements, 0),
		)), func(c *raw.Column) { c.Repetition = format.Repeated }), tooLarge},
		"differences of numbers": {raw.Column{Type: format.Int64, Pages: []raw.Page{
			raw.DataPage(1, format.DeltaBinaryPacked, deltas(many)),
		}}, tooLarge},
		"lengths of texts":    {texts(raw.DataPage(1, format.DeltaLengthByteArray, deltas(many))), tooLarge},
		"lengths of prefixes": {texts(raw.DataPage(1, format.DeltaByteArray, deltas(many), deltas(1))), tooLarge},
		"lengths of rests":    {texts(raw.DataPage(1, format.DeltaByteArray, deltas(1), deltas(many))), tooLarge},
		"a fixed length": {raw.Column{Type: format.FixedLenByteArray, Length: many, Pages: []raw.Page{
			raw.DataPage(1, format.ByteStreamSplit),
		}}, tooLarge},
		"more rows than the row group": {texts(one, one), "2 rows where its row group has 1"},
	} {
		t.Run(name, func(t *testing.T) {
			c.column.Name = "id"
			rows := int64(1)
			if name == "repeated prefixes" {
				rows = 4000
			}
			if got := refusalOf(t, raw.File(rows, c.column)); !strings.Contains(got, c.want) || !strings.Contains(got, `"id"`) {
				t.Errorf("got %q, want the column and %q", got, c.want)
			}
		})
	}
}

func TestAParquetPageMayNotUnpackToMoreThanItSays(t *testing.T) {
	page := raw.DataPage(1, format.Plain, raw.Text("a"), make([]byte, 1<<20))
	page.Header.UncompressedPageSize = 5
	for _, codec := range []format.CompressionCodec{format.Snappy, format.Gzip, format.Brotli, format.Zstd, format.Lz4Raw, format.Lz4} {
		t.Run(codec.String(), func(t *testing.T) {
			packer := codec
			if codec == format.Lz4 {
				packer = format.Lz4Raw
			}
			column := raw.Column{Name: "id", Type: format.ByteArray, Codec: codec, Pages: []raw.Page{page.Packed(packer)}}
			if got := refusalOf(t, raw.File(1, column)); !strings.Contains(got, "it says") {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestParquetMetadataThatSwellsIsRefused(t *testing.T) {
	changed := func(change func(*format.FileMetaData)) []byte {
		content, metadata := raw.Parts(1000, raw.Constant("id", "a", 1000))
		change(metadata)
		return raw.Join(content, raw.Thrift(metadata))
	}
	group := func(name string, children int32) format.SchemaElement {
		return format.SchemaElement{Name: name, NumChildren: thrift.New(children)}
	}
	// The byte 0xfc begins a struct in a field that Parquet does not have, and also a long list of structs.
	nested := bytes.Repeat([]byte{0xfc}, 12<<20)
	emptyGroups := slices.Concat([]byte{0x49, 0xfc}, binary.AppendUvarint(nil, 4<<20), make([]byte, 4<<20+1))
	deepHeader, metadata := raw.Parts(1, raw.Constant("id", strings.Repeat("a", len(nested)), 1))
	copy(deepHeader[4:], nested)

	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"structs in structs":       {raw.Join([]byte("PAR1"), nested), "limit of 64 levels"},
		"the same in a page":       {raw.Join(deepHeader, raw.Thrift(metadata)), "limit of 64 levels"},
		"millions of empty groups": {raw.Join([]byte("PAR1"), emptyGroups), "its metadata unpacks past the limit"},
		"groups in groups": {changed(func(m *format.FileMetaData) {
			m.Schema = slices.Insert(m.Schema, 1, slices.Repeat([]format.SchemaElement{group("g", 1)}, 20_000)...)
		}), "limit of 64 levels"},
		"a long name above many columns": {changed(func(m *format.FileMetaData) {
			m.Schema = slices.Concat(m.Schema[:1], []format.SchemaElement{group(strings.Repeat("g", 100_000), 10_000)},
				slices.Repeat(m.Schema[1:], 10_000))
		}), "names of the columns"},
		"row groups on the same bytes": {changed(func(m *format.FileMetaData) {
			m.RowGroups = slices.Repeat(m.RowGroups, 1000)
		}), "larger than the file"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := refusalOf(t, c.content); !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCompressingAParquetFileGivesItNoMoreRoom(t *testing.T) {
	content, metadata := raw.Parts(400, raw.Prefixed("id", 500_000, 400))
	padded := raw.Join(append(content, make([]byte, 4<<20)...), raw.Thrift(metadata))
	if got := refusalOf(t, []byte(gzipped(string(padded)))); !strings.Contains(got, "limit of 128 MiB") {
		t.Errorf("got %q", got)
	}
}

func TestEveryParquetEncodingAndCodecIsWithinTheLimits(t *testing.T) {
	type row struct {
		ID     string   `parquet:"id,delta"`
		Count  int64    `parquet:"count,delta"`
		Name   *string  `parquet:"name,optional,dict"`
		Price  float64  `parquet:"price,split"`
		IsNew  bool     `parquet:"new"`
		Labels []string `parquet:"labels,list"`
	}
	var rows []row
	var want []string
	for i := range 3000 {
		rows = append(rows, row{fmt.Sprint("product-", i), int64(i * i), new("tea"), 2, true, []string{"x", fmt.Sprint(i)}})
		want = append(want, fmt.Sprintf("product-%d¦%d¦tea¦2¦true¦x|%d", i, i*i, i))
	}
	for _, codec := range []compress.Codec{
		&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw,
	} {
		for _, version := range []int{1, 2} {
			t.Run(fmt.Sprint(codec, " in pages of version ", version), func(t *testing.T) {
				var saved bytes.Buffer
				check(t, parquet.Write(&saved, rows, parquet.Compression(codec), parquet.DataPageVersion(version),
					parquet.PageBufferSize(8<<10), parquet.MaxRowsPerRowGroup(2000)))
				if got, err := cellsOf(saved.Bytes(), input.Options{}); err != nil || got != strings.Join(want, "\n") {
					t.Errorf("got %.200q, %v", got, err)
				}
			})
		}
	}
}

func TestALargeParquetColumnOfSmallPagesIsWithinTheLimits(t *testing.T) {
	const pages, rows = 256, 1024
	page := raw.DataPage(rows, format.Plain, bytes.Repeat(raw.Text(strings.Repeat("x", 1<<10)), rows)).Packed(format.Zstd)
	content := raw.File(pages*rows, raw.Column{
		Name: "id", Type: format.ByteArray, Codec: format.Zstd, Pages: slices.Repeat([]raw.Page{page}, pages),
	})
	file, err := source.Received(t.Context(), "file", bytes.NewReader(content), int64(len(content)), "")
	check(t, err)
	opened, err := parquet.OpenFile(file.Stored(), int64(len(content)))
	check(t, err)
	if size := int64(page.Header.UncompressedPageSize) * pages; size <= parquetRoom(file) {
		t.Fatalf("the column has only %d bytes, so it would fit whole", size)
	}
	check(t, CheckParquet(file, opened, 2))
}
