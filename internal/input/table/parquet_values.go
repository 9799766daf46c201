package table

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"time"
	"unsafe"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
)

const secondsPerDay = 24 * 60 * 60

// formatter appends a value to some text. It serves one goroutine.
type formatter func(text []byte, v *parquet.Value) []byte

// formatterOf returns how to write a column's values so that package cell reads them exactly.
func formatterOf(columnType parquet.Type) formatter {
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
		return func(text []byte, v *parquet.Value) []byte {
			return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().AppendFormat(text, time.DateOnly)
		}
	case *format.DecimalType:
		return decimalFormatter(int(logical.Scale))
	case *format.UUIDType:
		return func(text []byte, v *parquet.Value) []byte {
			digits := hex.EncodeToString(v.ByteArray())
			return append(text, digits[:8]+"-"+digits[8:12]+"-"+digits[12:16]+"-"+digits[16:20]+"-"+digits[20:]...)
		}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return func(text []byte, v *parquet.Value) []byte { return strconv.AppendUint(text, v.Uint64(), 10) }
		}
		if !logical.IsSigned {
			return func(text []byte, v *parquet.Value) []byte { return strconv.AppendUint(text, uint64(v.Uint32()), 10) }
		}
	}
	return appendPlain
}

func appendPlain(text []byte, v *parquet.Value) []byte {
	switch v.Kind() {
	case parquet.ByteArray:
		return append(text, v.ByteArray()...)
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(text, wholeNumber(v), 10)
	case parquet.Float:
		return appendFloat(text, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(text, v.Double(), 64)
	case parquet.Int96:
		// Spark's and Hive's old timestamps: nanoseconds of the day, then the Julian day.
		const julianDayOf1970 = 2440588
		words := v.Int96()
		days := int64(words[2]) - julianDayOf1970
		nanoseconds := int64(words[1])<<32 | int64(words[0])
		return time.Unix(days*secondsPerDay, nanoseconds).UTC().AppendFormat(text, time.RFC3339Nano)
	}
	return append(text, v.String()...)
}

// appendFloat writes a double that is too large to hold every whole number as 1.2E+17, so that it cannot pass for an
// id.
func appendFloat(text []byte, value float64, bits int) []byte {
	if value >= 1<<53 {
		return strconv.AppendFloat(text, value, 'E', -1, bits)
	}
	return withUnambiguous(strconv.AppendFloat(text, value, 'f', -1, bits), len(text))
}

// withUnambiguous applies cell.Unambiguous to the number that ends a text.
func withUnambiguous(text []byte, start int) []byte {
	number := unsafe.String(&text[start], len(text)-start)
	return append(text, cell.Unambiguous(number)[len(number):]...)
}

func wholeNumber(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func timeFormatter(unit format.TimeUnit, layout string) formatter {
	perMs := int64(1)
	switch unit.Value.(type) {
	case *format.MicroSeconds:
		perMs = 1e3
	case *format.NanoSeconds:
		perMs = 1e6
	}
	// The lines of an order have one time.
	var last int64
	var lastText []byte
	return func(text []byte, v *parquet.Value) []byte {
		if lastText == nil || wholeNumber(v) != last {
			last = wholeNumber(v)
			lastText = time.UnixMilli(last/perMs).UTC().AppendFormat(lastText[:0], layout)
		}
		return append(text, lastText...)
	}
}

func decimalFormatter(places int) formatter {
	const widest = 76
	places = min(max(places, 0), widest)
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return func(text []byte, v *parquet.Value) []byte {
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			return withUnambiguous(decimal.Append(text, wholeNumber(v), places), len(text))
		}
		twosComplement := v.ByteArray()
		value := new(big.Int).SetBytes(twosComplement)
		if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
			value.Sub(value, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(twosComplement))))
		}
		return append(text, cell.Unambiguous(decimal.FormatRatio(value, scale, places))...)
	}
}
