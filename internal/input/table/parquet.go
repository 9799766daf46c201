package table

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
)

// unreadCell fills a column that is too large to read. It is not UTF-8, so the reading ends if anybody asks for it.
const unreadCell = "\xff"

func (t *Table) openParquet(file *source.File) (err error) {
	defer refuseDamage("Parquet file", &err)
	done, err := AdmitParquet(file)
	if err != nil {
		return err
	}
	t.close = sync.OnceFunc(done)
	stored, err := parquet.OpenFile(file.Stored(), file.Stored().Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damaged("Parquet file", err)
	}
	t.isSwollen, err = measureColumns(file, stored, 1)
	if err != nil {
		return err
	}
	reader := parquetReader{isSwollen: t.isSwollen}
	for _, column := range leavesOf(nil, stored.Root()) {
		reader.header = append(reader.header, columnName(column.Path()))
		reader.spellers = append(reader.spellers, spellerOf(column.Type()))
	}
	if len(t.isSwollen) > 0 && !slices.Contains(t.isSwollen, false) {
		return fmt.Errorf("column %q %w", reader.header[0], errSwollenColumn)
	}

	t.Form = "Parquet"
	t.convertEachTime(func(emit func([]string) error) (err error) {
		defer refuseDamage("Parquet file", &err)
		err = emit(slices.Clone(reader.header))
		for _, group := range stored.RowGroups() {
			if err == nil {
				err = reader.readRowGroup(group, emit)
			}
		}
		return err
	})
	return nil
}

func columnName(path []string) string {
	// A list of plain values keeps the list's own name.
	name := strings.TrimSuffix(strings.TrimSuffix(strings.Join(path, "."), ".list.element"), ".list.item")
	if strings.Contains(name, ".list.") {
		name += " (nested, not read)"
	}
	return name
}

// parquetReader turns row groups into cells. Its fields go by column.
type parquetReader struct {
	header    []string
	spellers  []func(parquet.Value) string
	isSwollen []bool
}

// someColumns is a row group with only some of its columns. Their values keep the numbers of their columns.
type someColumns struct {
	parquet.RowGroup
	chunks []parquet.ColumnChunk
}

func (s someColumns) ColumnChunks() []parquet.ColumnChunk { return s.chunks }

func (p *parquetReader) readRowGroup(group parquet.RowGroup, emit func([]string) error) error {
	rows, cells := make([]parquet.Row, rowsAtOnce), make([]string, len(p.header))
	readable := someColumns{RowGroup: group}
	for column, chunk := range group.ColumnChunks() {
		if p.isSwollen[column] {
			cells[column] = unreadCell
		} else {
			readable.chunks = append(readable.chunks, chunk)
		}
	}
	reader := parquet.NewRowGroupRowReader(readable)
	defer reader.Close()
	for {
		n, err := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			if err := p.spellRow(cells, row); err != nil {
				return err
			}
			if err := emit(cells); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged("Parquet file", err)
		}
	}
}

func (p *parquetReader) spellRow(cells []string, row parquet.Row) error {
	room := source.MaxRowBytes
	var few [8]string
	for len(row) > 0 {
		column, elements := row[0].Column(), few[:0]
		for ; len(row) > 0 && row[0].Column() == column; row = row[1:] {
			value := row[0]
			if value.IsNull() {
				continue
			}
			// Spelling a decimal of many megabytes would take hours.
			if value.Kind() >= parquet.ByteArray && len(value.ByteArray()) > room {
				return errLongValues(p.header[column])
			}
			text := p.spellers[column](value)
			// A list may repeat one long value of the dictionary.
			room -= len(text)
			if room < 0 {
				return errLongValues(p.header[column])
			}
			elements = append(elements, text)
		}
		cells[column] = joinList(elements)
	}
	return nil
}

// spellerOf returns how to write a column's values so that package cell reads them exactly.
func spellerOf(columnType parquet.Type) func(parquet.Value) string {
	var logical any
	if annotation := columnType.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case *format.TimestampType:
		layout := "2006-01-02T15:04:05.999"
		if logical.IsAdjustedToUTC {
			layout += "Z"
		}
		return timeSpeller(logical.Unit, layout)
	case *format.TimeType:
		return timeSpeller(logical.Unit, "15:04:05.999")
	case *format.DateType:
		return func(v parquet.Value) string { return time.Unix(int64(v.Int32())*86400, 0).UTC().Format(time.DateOnly) }
	case *format.DecimalType:
		return decimalSpeller(int(logical.Scale))
	case *format.UUIDType:
		return func(v parquet.Value) string {
			digits := hex.EncodeToString(v.ByteArray())
			return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
		}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }
		} else if !logical.IsSigned {
			return func(v parquet.Value) string { return strconv.FormatUint(uint64(v.Uint32()), 10) }
		}
	}
	return spellPlain
}

func spellPlain(v parquet.Value) string {
	switch v.Kind() {
	case parquet.ByteArray:
		return string(v.ByteArray())
	case parquet.Int32, parquet.Int64:
		return strconv.FormatInt(wholeNumber(v), 10)
	case parquet.Float:
		return spellFloat(float64(v.Float()), 32)
	case parquet.Double:
		return spellFloat(v.Double(), 64)
	case parquet.Int96:
		// Spark's and Hive's old timestamps: nanoseconds of the day, then the Julian day.
		const julianDayOf1970 = 2440588
		words := v.Int96()
		return time.Unix((int64(words[2])-julianDayOf1970)*86400, int64(words[1])<<32|int64(words[0])).UTC().Format(time.RFC3339Nano)
	}
	return v.String()
}

// spellFloat writes a double that is too large to hold every whole number as 1.2E+17, so that it cannot pass for an id.
func spellFloat(value float64, bits int) string {
	if value >= 1<<53 {
		return strconv.FormatFloat(value, 'E', -1, bits)
	}
	return cell.Unambiguous(strconv.FormatFloat(value, 'f', -1, bits))
}

func wholeNumber(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func timeSpeller(unit format.TimeUnit, layout string) func(parquet.Value) string {
	perMs := int64(1)
	switch unit.Value.(type) {
	case *format.MicroSeconds:
		perMs = 1e3
	case *format.NanoSeconds:
		perMs = 1e6
	}
	return func(v parquet.Value) string { return time.UnixMilli(wholeNumber(v) / perMs).UTC().Format(layout) }
}

func decimalSpeller(places int) func(parquet.Value) string {
	const widest = 76
	places = min(max(places, 0), widest)
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return func(v parquet.Value) string {
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			return cell.Unambiguous(decimal.Format(wholeNumber(v), places))
		}
		twosComplement := v.ByteArray()
		value := new(big.Int).SetBytes(twosComplement)
		if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
			value.Sub(value, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(twosComplement))))
		}
		return cell.Unambiguous(decimal.FormatRatio(value, scale, places))
	}
}
