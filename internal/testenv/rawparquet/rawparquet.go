// Package rawparquet puts Parquet files together from pages, so that tests can have ones that no writer would make.
package rawparquet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Page is a header, and what is stored after it.
type Page struct {
	Header format.PageHeader
	Data   []byte
}

// Column is a top-level column of a file's one row group.
type Column struct {
	Name       string
	Type       format.Type
	Length     int32
	Repetition format.FieldRepetitionType
	Codec      format.CompressionCodec
	Pages      []Page
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Thrift encodes a header or a footer.
func Thrift(value any) []byte { return must(thrift.Marshal(new(thrift.CompactProtocol), value)) }

// DataPage returns a page of the first version, which says that it has so many values.
func DataPage(values int32, encoding format.Encoding, parts ...[]byte) Page {
	data := slices.Concat(parts...)
	header := format.DataPageHeader{
		NumValues: values, Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	}
	return Page{format.PageHeader{UncompressedPageSize: int32(len(data)), DataPageHeader: thrift.New(header)}, data}
}

// DictionaryPage returns a dictionary that says that it has so many values.
func DictionaryPage(values int32, data []byte) Page {
	header := thrift.New(format.DictionaryPageHeader{NumValues: values})
	return Page{format.PageHeader{
		Type:                 format.DictionaryPage,
		UncompressedPageSize: int32(len(data)),
		DictionaryPageHeader: header,
	}, data}
}

// Packed returns the page compressed.
func (p Page) Packed(codec format.CompressionCodec) Page {
	p.Data = must(parquet.LookupCompressionCodec(codec).Encode(nil, p.Data))
	return p
}

// Text returns a plain value of text.
func Text(text string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...)
}

// Run returns so many repeats of a level or an index.
func Run(count uint64, value byte) []byte { return append(binary.AppendUvarint(nil, count<<1), value) }

// Levels puts their length before some runs.
func Levels(runs ...[]byte) []byte { return Text(string(slices.Concat(runs...))) }

// Constant returns a column that has the same text in each row.
func Constant(name, text string, rows int32) Column {
	page := DataPage(rows, format.Plain, bytes.Repeat(Text(text), int(rows)))
	return Column{Name: name, Type: format.ByteArray, Pages: []Page{page}}
}

// Prefixed returns a valid column whose rows each repeat the whole of the row before, so that it stores only the first.
func Prefixed(name string, length, rows int32) Column {
	prefixes := slices.Repeat([]int32{length}, int(rows))
	rests := make([]int32, rows)
	prefixes[0] = 0
	rests[0] = length
	page := DataPage(rows, format.DeltaByteArray, must(parquet.DeltaBinaryPacked.EncodeInt32(nil, prefixes)),
		must(parquet.DeltaBinaryPacked.EncodeInt32(nil, rests)), bytes.Repeat([]byte("x"), int(length)))
	return Column{Name: name, Type: format.ByteArray, Codec: format.Zstd, Pages: []Page{page.Packed(format.Zstd)}}
}

// Parts returns the start of a file and its metadata, which Join makes a file of.
func Parts(rows int64, columns ...Column) ([]byte, *format.FileMetaData) {
	content := []byte("PAR1")
	group := format.RowGroup{NumRows: rows}
	schema := []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}
	for _, c := range columns {
		chunk := format.ColumnMetaData{
			Type:           c.Type,
			PathInSchema:   []string{c.Name},
			Codec:          c.Codec,
			NumValues:      rows,
			DataPageOffset: int64(len(content)),
		}
		for _, page := range c.Pages {
			page.Header.CompressedPageSize = int32(len(page.Data))
			content = append(append(content, Thrift(&page.Header)...), page.Data...)
		}
		chunk.TotalCompressedSize = int64(len(content)) - chunk.DataPageOffset
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
		element := format.SchemaElement{Name: c.Name, Type: thrift.New(c.Type), RepetitionType: thrift.New(c.Repetition)}
		if c.Length > 0 {
			element.TypeLength = thrift.New(c.Length)
		}
		schema = append(schema, element)
	}
	return content, &format.FileMetaData{Version: 1, Schema: schema, NumRows: rows, RowGroups: []format.RowGroup{group}}
}

// Join ends a file with its footer.
func Join(content, footer []byte) []byte {
	return slices.Concat(content, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

// File returns a file of one row group.
func File(rows int64, columns ...Column) []byte {
	content, metadata := Parts(rows, columns...)
	return Join(content, Thrift(metadata))
}
