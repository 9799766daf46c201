package typed

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits of one message.
const (
	maxJSONBytes    = 16 << 20
	maxNesting      = 64
	maxDecimalBytes = 512
	maxScale        = 1000
)

var (
	errTooLarge = fmt.Errorf("as JSON it is past the limit of %d MiB", maxJSONBytes>>20)
	errTooDeep  = fmt.Errorf("it is nested past the limit of %d levels", maxNesting)
	errDecimal  = fmt.Errorf("a decimal is past the limit of %d bytes or %d places", maxDecimalBytes, maxScale)
)

// writer builds a document. Both formats write their values through it, so that each kind has one spelling.
type writer struct {
	Document
	isType func(name string) bool
}

// checkLimits is called before each value, since a few bytes can stand for any number of empty ones.
func (w *writer) checkLimits(depth int) error {
	if len(w.JSON) > maxJSONBytes {
		return errTooLarge
	}
	if depth > maxNesting {
		return errTooDeep
	}
	return nil
}

func (w *writer) raw(text string) { w.JSON = append(w.JSON, text...) }

// separate writes a comma, unless a list or an object has just begun.
func (w *writer) separate() {
	if last := w.JSON[len(w.JSON)-1]; last != '[' && last != '{' {
		w.raw(",")
	}
}

func (w *writer) key(name string) {
	w.separate()
	w.text(name)
	w.raw(":")
}

// text keeps a string invalid if it is, so that it is refused where it is used, and two ids never become one.
func (w *writer) text(text string) {
	quoted, err := jsontext.AppendQuote(w.JSON, text)
	if err != nil {
		w.raw("\"\xff\"")
		return
	}
	w.JSON = quoted
}

func (w *writer) binary(data []byte) { w.text(base64.StdEncoding.EncodeToString(data)) }

func (w *writer) float(number float64, bits int) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		w.text(strconv.FormatFloat(number, 'f', -1, bits))
		return
	}
	w.JSON = strconv.AppendFloat(w.JSON, number, 'f', -1, bits)
}

// variableScaleDecimal is Debezium's record for a numeric column that has no fixed scale.
const variableScaleDecimal = "VariableScaleDecimal"

// decimal takes the digits as a big-endian number in two's complement.
func (w *writer) decimal(digits []byte, scale int64) error {
	if len(digits) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		return errDecimal
	}
	number := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	w.raw(scaled(number, int(scale)))
	return nil
}

// scaled returns number / 10^scale, without zeros at the end of its fraction.
func scaled(number *big.Int, scale int) string {
	if number.Sign() == 0 || scale == 0 {
		return number.String()
	}
	if scale < 0 {
		return number.String() + strings.Repeat("0", -scale)
	}
	digits, isNegative := strings.CutPrefix(number.String(), "-")
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	point := len(digits) - scale
	text := strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
	if isNegative {
		return "-" + text
	}
	return text
}

// The layouts of times. Those without a zone are read as JSON's are.
const (
	utcLayout   = time.RFC3339Nano
	localLayout = "2006-01-02T15:04:05.999999999"
	clockLayout = "15:04:05.999999999"
)

// time writes null for what programs put for "never". As a date, a cancelled_at of 0 would cancel its order.
func (w *writer) time(at time.Time, layout string) {
	if layout != clockLayout && (at.IsZero() || at.Equal(time.Unix(0, 0))) {
		w.raw("null")
		return
	}
	w.JSON = append(at.UTC().AppendFormat(append(w.JSON, '"'), layout), '"')
}

// timeType is a whole number that counts from 1970, or from midnight.
type timeType struct {
	toTime func(int64) time.Time
	layout string
}

func fromDays(days int64) time.Time   { return time.Unix(days*24*60*60, 0) }
func fromNanos(nanos int64) time.Time { return time.Unix(0, nanos) }

// timeTypes has Avro's logical types, and the named types of Kafka Connect and Debezium.
var timeTypes = map[string]timeType{
	"date":                   {fromDays, time.DateOnly},
	"time-millis":            {time.UnixMilli, clockLayout},
	"time-micros":            {time.UnixMicro, clockLayout},
	"timestamp-millis":       {time.UnixMilli, utcLayout},
	"timestamp-micros":       {time.UnixMicro, utcLayout},
	"timestamp-nanos":        {fromNanos, utcLayout},
	"local-timestamp-millis": {time.UnixMilli, localLayout},
	"local-timestamp-micros": {time.UnixMicro, localLayout},
	"local-timestamp-nanos":  {fromNanos, localLayout},

	"org.apache.kafka.connect.data.Date":      {fromDays, time.DateOnly},
	"org.apache.kafka.connect.data.Time":      {time.UnixMilli, clockLayout},
	"org.apache.kafka.connect.data.Timestamp": {time.UnixMilli, utcLayout},

	"io.debezium.time.Date":           {fromDays, time.DateOnly},
	"io.debezium.time.Time":           {time.UnixMilli, clockLayout},
	"io.debezium.time.MicroTime":      {time.UnixMicro, clockLayout},
	"io.debezium.time.NanoTime":       {fromNanos, clockLayout},
	"io.debezium.time.Timestamp":      {time.UnixMilli, localLayout},
	"io.debezium.time.MicroTimestamp": {time.UnixMicro, localLayout},
	"io.debezium.time.NanoTimestamp":  {fromNanos, localLayout},
}

// integer takes the name of the number's logical type, or "".
func (w *writer) integer(number int64, logical string) {
	if t, isTime := timeTypes[logical]; isTime {
		w.time(t.toTime(number), t.layout)
		return
	}
	w.JSON = strconv.AppendInt(w.JSON, number, 10)
}

// string writes a database's column of JSON as what it holds, so that it can be an order's items.
func (w *writer) string(text, logical string) {
	if logical == "io.debezium.data.Json" && jsontext.Value(text).IsValid() {
		w.JSON = append(w.JSON, bytes.TrimSpace([]byte(text))...)
		return
	}
	w.text(text)
}
