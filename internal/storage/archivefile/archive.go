// Package archivefile is the Parquet form of accepted events, and of the hourly table beside them.
// docs/reference/archive.md describes both.
package archivefile

import (
	"fmt"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// Table says what a Parquet file holds.
type Table string

// The tables. Any other program's file is Foreign.
const (
	Foreign Table = ""
	Events  Table = "events"
	Hourly  Table = "sales_hourly"
)

// Extension ends the name of each file.
const Extension = ".parquet"

const (
	tableKey, versionKey = "brisk.table", "brisk.version"
	// newestVersion is that of Events. Hourly is still at 1.
	newestVersion = 3
	// groupRows is where a row group ends, which is what a reader can skip and a writer must hold.
	groupRows = 1 << 17
)

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// newWriter keeps to the oldest encodings where it can, which every reader has.
func newWriter[Row any](out io.Writer, table Table, version int) *parquet.GenericWriter[Row] {
	return parquet.NewGenericWriter[Row](out, parquet.KeyValueMetadata(tableKey, string(table)),
		parquet.KeyValueMetadata(versionKey, strconv.Itoa(version)),
		parquet.Compression(codec), parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray,
			&parquet.Plain), parquet.DataPageStatistics(false))
}

// File is an open Parquet file.
type File struct {
	Table Table
	Span  Span
	file  *parquet.File
}

// Open reads a file's footer.
func Open(data io.ReaderAt, size int64) (_ *File, err error) {
	defer refuseDamage(&err)
	file, err := parquet.OpenFile(data, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.FileCompressionCodecs(codec))
	if err != nil {
		return nil, damaged(err)
	}
	table, _ := file.Lookup(tableKey)
	written, _ := file.Lookup(versionKey)
	version, _ := strconv.Atoi(written)
	if version > newestVersion {
		return nil, fmt.Errorf("has format version %d, above %d, so it %w", version, newestVersion, stored.ErrNewer)
	}
	// A program that rewrites a file may copy its metadata.
	if Table(table) == Events && !parquet.EqualNodes(file.Schema(), eventSchemaOf(version)) {
		return nil, damaged("its columns are not those of Brisk's archive")
	}
	return &File{Table(table), spanOf(file), file}, nil
}

// Parquet returns the file as any other program's would be opened.
func (f *File) Parquet() *parquet.File { return f.file }

func damaged(cause any) error { return fmt.Errorf("%w: %v", stored.ErrDamaged, cause) }

// refuseDamage is deferred around the library, which panics on some malformed files.
func refuseDamage(err *error) {
	if fault := recover(); fault != nil {
		*err = damaged(fault)
	}
}

// soldAs splits the id of a line that has only a SKU and a name into what people call it, and the key that the catalog
// settles.
func soldAs(id string) (label, lineKey string) {
	if order.IsLineKey(id) {
		return order.LabelOf(id), id
	}
	return id, ""
}
