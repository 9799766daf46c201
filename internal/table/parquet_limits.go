package table

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/source"
)

const (
	// rowsAtOnce are read together, and keep their pages in memory.
	rowsAtOnce = 256
	// usualPagesBytes is allowed in a file of any size. DuckDB ends a page at 100 MB, and most writers at 1 MB.
	usualPagesBytes = 128 << 20
	// elementBytes is charged for each further element of a list, since a run of them takes no room in a page.
	elementBytes = 4
)

var errSwollenPages = errors.New("its pages and lists unpack past the limit of 128 MiB and 32 times its own size; leave out the largest columns, or write smaller pages")

func errLongValues(column string) error {
	return fmt.Errorf("column %q has values past the limit of 1 MiB for a row; leave it out", column)
}

// CheckParquet refuses, before anything is unpacked, a file whose stated sizes show that reading it would fill memory.
func CheckParquet(file *parquet.File) (err error) {
	defer refuseDamage("Parquet file", &err)
	for _, group := range file.Metadata().RowGroups {
		if err := checkRowGroup(file, &group, usualPagesBytes+32*file.Size()); err != nil {
			return err
		}
	}
	return nil
}

func checkRowGroup(file io.ReaderAt, group *format.RowGroup, room int64) error {
	// A dictionary may have values that no row has.
	const spareValues = 16
	var whole int64
	for i := range group.Columns {
		chunk := &group.Columns[i].MetaData
		if chunk.TotalUncompressedSize/source.MaxRowBytes > chunk.NumValues+spareValues {
			return errLongValues(strings.Join(chunk.PathInSchema, "."))
		}
		whole += chunk.TotalUncompressedSize
		room -= elementBytes * max(chunk.NumValues-group.NumRows, 0)
	}
	if whole <= room {
		return nil
	}
	for i := range group.Columns {
		held, err := mostHeld(file, &group.Columns[i].MetaData)
		if err != nil {
			return damaged("Parquet file", err)
		}
		if room -= held; room < 0 {
			return errSwollenPages
		}
	}
	return nil
}

// mostHeld returns, by the pages' headers, about how much of a chunk is unpacked at one time.
func mostHeld(file io.ReaderAt, chunk *format.ColumnMetaData) (int64, error) {
	pages := bufio.NewReader(io.NewSectionReader(file, cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset), chunk.TotalCompressedSize))
	headers := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(pages))
	var dictionary, most, held, values int64
	for {
		if _, err := pages.Peek(1); err == io.EOF {
			return dictionary + most, nil
		}
		var header format.PageHeader
		if err := headers.Decode(&header); err != nil {
			return 0, err
		}
		if header.Type == format.DictionaryPage {
			dictionary += int64(header.UncompressedPageSize)
		} else {
			held += int64(header.UncompressedPageSize)
			most = max(most, held)
			if values += int64(header.DataPageHeader.V.NumValues) + int64(header.DataPageHeaderV2.V.NumValues); values >= rowsAtOnce {
				held, values = 0, 0
			}
		}
		if _, err := pages.Discard(int(header.CompressedPageSize)); err != nil {
			return 0, err
		}
	}
}
