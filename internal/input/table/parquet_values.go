package table

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
)

const secondsPerDay = 24 * 60 * 60

// formatterOf returns how to write a column's values so that package cell reads them exactly.
func formatterOf(columnType parquet.Type) func(parquet.Value) string {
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
		return timeFormatter(logical.Unit, layout)
	case *format.TimeType:
		return timeFormatter(logical.Unit, "15:04:05.999")
	case *format.DateType:
		return func(v parquet.Value) string {
			return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().Format(time.DateOnly)
		}
	case *format.DecimalType:
		return decimalFormatter(int(logical.Scale))
	case *format.UUIDType:
		return func(v parquet.Value) string {
			digits := hex.EncodeToString(v.ByteArray())
			return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
		}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }
		}
		if !logical.IsSigned {
			return func(v parquet.Value) string { return strconv.FormatUint(uint64(v.Uint32()), 10) }
		}
	}
	return formatPlain
}

func formatPlain(v parquet.Value) string {
	switch v.Kind() {
	case parquet.ByteArray:
		return string(v.ByteArray())
	case parquet.Int32, parquet.Int64:
		return strconv.FormatInt(wholeNumber(v), 10)
	case parquet.Float:
		return formatFloat(float64(v.Float()), 32)
	case parquet.Double:
		return formatFloat(v.Double(), 64)
	case parquet.Int96:
		// Spark's and Hive's old timestamps: nanoseconds of the day, then the Julian day.
		const julianDayOf1970 = 2440588
		words := v.Int96()
		days := int64(words[2]) - julianDayOf1970
		nanoseconds := int64(words[1])<<32 | int64(words[0])
		return time.Unix(days*secondsPerDay, nanoseconds).UTC().Format(time.RFC3339Nano)
	}
	return v.String()
}

// formatFloat writes a double that is too large to hold every whole number as 1.2E+17, so that it cannot pass for an
// id.
func formatFloat(value float64, bits int) string {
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

func timeFormatter(unit format.TimeUnit, layout string) func(parquet.Value) string {
	perMs := int64(1)
	switch unit.Value.(type) {
	case *format.MicroSeconds:
		perMs = 1e3
	case *format.NanoSeconds:
		perMs = 1e6
	}
	return func(v parquet.Value) string { return time.UnixMilli(wholeNumber(v) / perMs).UTC().Format(layout) }
}

func decimalFormatter(places int) func(parquet.Value) string {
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
